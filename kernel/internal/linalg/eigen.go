package linalg

import (
	"cmp"
	"math"
	"slices"
)

// Epsilon is the spacing of float64 at 1.
const Epsilon = 0x1p-52

// Eigen returns the eigenvalues of a symmetric matrix, falling, and its unit eigenvectors as rows.
// It reduces the matrix by Householder reflections and finishes by implicit QR with Wilkinson's
// shift (Golub and Van Loan, section 8.3). It fails on a matrix that is not finite.
func Eigen(symmetric *Matrix) (values []float64, vectors *Matrix, ok bool) {
	a := symmetric.Clone()
	n := symmetric.Rows
	largest := 0.0
	for _, v := range a.Data {
		largest = max(largest, math.Abs(v))
	}
	_, exponent := math.Frexp(largest)
	scale := math.Ldexp(1, min(-exponent, 1000))
	for i := range a.Data {
		a.Data[i] *= scale
	}
	var room *arena
	if n <= mostInArena {
		room = arenas.Get().(*arena)
		defer room.release()
	}
	diagonal, off, tau := tridiagonalise(a, room)
	z := newStrips(a, tau, room)
	sweeps := 0
	for hi := n - 1; hi > 0 && sweeps < 60*n; {
		lo := hi
		for lo > 0 && math.Abs(off[lo-1]) > Epsilon/2*(math.Abs(diagonal[lo-1])+math.Abs(diagonal[lo])+1e-3) {
			lo--
		}
		if lo == hi {
			hi--
			continue
		}
		chase(diagonal, off, z, lo, hi)
		sweeps++
	}
	z.flush()
	order := make([]int, 0, mostInArena)
	for i := range n {
		order = append(order, i)
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(diagonal[j], diagonal[i]) })
	for k, i := range order {
		off[k] = diagonal[i] / scale
		z.read(i, a.Row(k))
	}
	return off, a, sweeps < 60*n && largest <= math.MaxFloat64
}

// chase is one QR step on rows lo to hi. It hands its rotations to z.
func chase(diagonal, off []float64, z *strips, lo, hi int) {
	z.begin(lo, hi)
	half := (diagonal[hi-1] - diagonal[hi]) / 2
	last := off[hi-1]
	shift := diagonal[hi] - last*last/(half+math.Copysign(math.Hypot(half, last), half))
	x := diagonal[lo] - shift
	bulge := off[lo]
	for k := lo; k < hi; k++ {
		r := math.Hypot(x, bulge)
		c, s := 1.0, 0.0
		if r != 0 {
			c, s = x/r, -bulge/r
		}
		if k > lo {
			off[k-1] = r
		}
		a, b := diagonal[k], diagonal[k+1]
		f := off[k]
		moved := s * (s*(a-b) + 2*c*f)
		diagonal[k], diagonal[k+1] = a-moved, b+moved
		off[k] = c*s*(a-b) + (c*c-s*s)*f
		if k+1 < hi {
			x = off[k]
			bulge = -s * off[k+1]
			off[k+1] = c * off[k+1]
		}
		z.rotate(k, c, s)
	}
}
