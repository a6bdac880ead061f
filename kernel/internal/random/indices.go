package random

import (
	"sync"

	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
)

// Indices draws from 0 to n−1, exactly uniformly by Lemire's rejection. The sequence is the same
// however it is cut into calls.
type Indices struct {
	generators simd.Generators
	n          uint32
	buffer     [16 * simd.Lanes]uint32
	ready      []uint32
}

// Seed starts a repeat's sequence.
func (s *Indices) Seed(a Address, repeat uint64, n uint32) {
	s.generators = a.lanes(repeat * simd.Lanes)
	s.n = n
	s.ready = nil
}

// Fill draws the next indices.
func (s *Indices) Fill(out []uint32) {
	for len(out) > 0 {
		if len(s.ready) == 0 {
			s.draw()
		}
		taken := copy(out, s.ready)
		out = out[taken:]
		s.ready = s.ready[taken:]
	}
}

var wordBlocks = sync.Pool{New: func() any { return &[8 * simd.Lanes]float64{} }}

func (s *Indices) draw() {
	words := wordBlocks.Get().(*[8 * simd.Lanes]float64)
	defer wordBlocks.Put(words)
	simd.On.Bits(&s.generators, words[:])
	s.ready = s.buffer[:]
	least := simd.On.Reduce(words[:], s.ready, uint64(s.n))
	if least >= s.n {
		return
	}
	s.ready = s.buffer[:0]
	for i, index := range s.buffer {
		if uint32(simd.Half(words[:], i))*s.n >= -s.n%s.n {
			s.ready = append(s.ready, index)
		}
	}
}
