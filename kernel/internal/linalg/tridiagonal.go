package linalg

import (
	"math"

	"github.com/sgdsweep/sgdsweep/kernel/internal/crew"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
)

// A pass over many rows is cut into bands of equal area, with a sum each. The cuts do not depend on who helps.
const bands, manyRows = 8, 512

// tridiagonalise reduces a symmetric matrix by the reflections I − tau[k]·vvᵀ, from the last k down. It leaves each
// v in the first k entries of row k.
func tridiagonalise(a *Matrix, room *arena) (diagonal, off, tau []float64) {
	n := a.Rows
	on := simd.On
	diagonal = room.floats(n)
	off = make([]float64, n)
	tau = room.floats(n)
	sums := room.matrix(1+min(bands, n/manyRows*bands), n)
	// The update of each step waits for the pass of the next.
	pass := &simd.Reflection{V: room.floats(sums.Width()), P: room.floats(sums.Width())}
	for k := n - 1; k >= 0; k-- {
		row := a.Row(k)[:simd.Pad(k+1)]
		on.Axpy(-pass.V[k], pass.P[:len(row)], row)
		on.Axpy(-pass.P[k], pass.V[:len(row)], row)
		diagonal[k] = row[k]
		clear(a.Row(k)[k:])
		if norm := math.Sqrt(on.Dot(row, row)); norm >= 1e-100 {
			off[k-1] = -math.Copysign(norm, row[k-1])
			row[k-1] -= off[k-1]
			tau[k] = -1 / (off[k-1] * row[k-1])
		}
		pass.U = row
		p := reflectRows(a, k, pass, &sums)
		scale(p, tau[k])
		on.Axpy(-tau[k]/2*on.Dot(row, p), row, p)
		copy(pass.V, row)
		copy(pass.P, p)
	}
	return diagonal, off, tau
}

// reflectRows makes a pass over the first k rows, and returns their product with U.
func reflectRows(a *Matrix, k int, pass *simd.Reflection, sums *Matrix) []float64 {
	q := sums.Row(0)[:len(pass.U)]
	pass.Q = q
	count := 1
	if k > manyRows {
		count = bands
		edge := func(band int) int { return int(float64(k)*math.Sqrt(float64(band)/bands)) &^ 1 }
		crew.Each(bands, 2*k*k, func(band int) {
			own := *pass
			own.Q = sums.Row(band)[:len(q)]
			reflectPairs(a, edge(band), edge(band+1), &own)
		})
	} else {
		reflectPairs(a, 0, k&^1, pass)
	}
	for band := 1; band < count; band++ {
		simd.On.Axpy(1, sums.Row(band)[:len(q)], q)
	}
	if k%2 == 1 { // the last row has no partner
		spare := sums.Row(count)
		clear(spare)
		first, _ := simd.On.Reflect(pass, k-1, a.Row(k-1), spare)
		q[k-1] += first
	}
	clear(q[k:])
	return q
}

// reflectPairs makes the pass over an even number of rows, and leaves their part of the product in Q.
func reflectPairs(a *Matrix, from, end int, pass *simd.Reflection) {
	clear(pass.Q)
	for i := from; i < end; i += 2 {
		first, second := simd.On.Reflect(pass, i, a.Row(i), a.Row(i+1))
		pass.Q[i] += first
		pass.Q[i+1] += second
	}
}
