package linalg

import (
	"sync"

	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
)

// arena has the temporaries of a small decomposition, which would take longer to allocate than to compute. One that is
// nil or full leaves them to the heap. It serves one thread.
type arena struct {
	all  []float64
	used int
}

// mostInArena is the largest order of a matrix whose decomposition takes an arena.
const mostInArena = 16

var arenas = sync.Pool{New: func() any { return &arena{all: simd.Floats(2048)} }}

// floats is [simd.Floats], but the result lasts only until release.
func (a *arena) floats(n int) []float64 {
	if a == nil || a.used+simd.Pad(n) > len(a.all) {
		return simd.Floats(n)
	}
	x := a.all[a.used:][:n:n]
	a.used += simd.Pad(n)
	return x
}

func (a *arena) matrix(rows, cols int) Matrix {
	stride := simd.Pad(max(cols, 1))
	if stride%64 == 0 {
		stride += 8 // or a column would fall into a few cache sets
	}
	return Matrix{a.floats((rows + 3) &^ 3 * stride), rows, cols, stride}
}

func (a *arena) release() {
	clear(a.all[:a.used])
	a.used = 0
	arenas.Put(a)
}
