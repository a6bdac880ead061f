package linalg

import (
	"cmp"
	"math"
	"runtime"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
)

const (
	// leastSquare is the least squared norm that a column may have left and still count. Below it the squares of
	// its entries underflow.
	leastSquare = 1e-280
	// doubtfulShare is where so little of a column is its own that rounding moves that part by a millionth.
	doubtfulShare = 1e-10
	maxSweeps     = 60
	rowsHeld      = 16
)

// SVD is the singular value decomposition X = UᵀSV, cut at the numerical rank, with U applied to one vector.
type SVD struct {
	// Singular is the diagonal of S, falling.
	Singular []float64
	// V has the right singular vectors as rows.
	V *Matrix
	// Uy has the components of y along the left ones.
	Uy []float64
	// Doubtful is set if float64 cannot tell the rank, or the least singular values.
	Doubtful bool
	// Unfitted is the squared norm of the part of y outside the span of X.
	Unfitted float64
}

// Decompose factors X without squaring it, so that columns of very different sizes lose no digits, and judges its
// rank as if they had equal norms. It takes a pivoted QR factorisation, an LQ factorisation of R, and then rotates
// the rows of L until they are orthogonal (Drmač and Veselić, 2008).
func Decompose(x *Matrix, y []float64) SVD {
	// A column with less than this share outside the span of the others is rounding error.
	return decompose(x, y, 64*math.Sqrt(float64(max(x.Rows, x.Cols)))*Epsilon)
}

// DecomposeGraded is [Decompose] for a matrix of full rank whose rows are multiplied by sizes, however different.
// With the largest rows first, the reflections keep the digits of each (Cox and Higham, 1998).
func DecomposeGraded(x *Matrix, y, sizes []float64) SVD {
	order := make([]int, x.Rows)
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(sizes[j], sizes[i]) })
	sorted, labels := New(x.Rows, x.Cols), Vector(x.Rows)
	for k, i := range order {
		copy(sorted.Row(k), x.Row(i))
		labels[k] = y[i]
	}
	return decompose(sorted, labels, 0)
}

func decompose(x *Matrix, y []float64, dependent float64) SVD {
	r, qy, doubtful := triangulate(x, y, dependent)
	uy := qy[:r.Rows]
	l := Compress(r)
	converged := orthogonalise(l, uy)
	norms := make([]float64, l.Rows)
	order := make([]int, l.Rows)
	for k := range order {
		order[k] = k
		norms[k] = math.Sqrt(simd.On.LongDot(l.Row(k), l.Row(k)))
		// Compress has left r with orthogonal rows, which are not yet of unit length.
		scale(r.Row(k), 1/math.Sqrt(simd.On.LongDot(r.Row(k), r.Row(k))))
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(norms[j], norms[i]) })
	svd := SVD{Uy: Vector(l.Rows), Doubtful: doubtful || !converged}
	for _, v := range qy[r.Rows:] {
		svd.Unfitted += v * v
	}
	sorted := New(l.Rows, l.Rows)
	for k, i := range order {
		svd.Singular = append(svd.Singular, norms[i])
		svd.Uy[k] = uy[i]
		simd.On.Axpy(1/norms[i], l.Row(i), sorted.Row(k))
	}
	svd.V = Product(sorted, r)
	return svd
}

func scale(x []float64, by float64) {
	for j := range x {
		x[j] *= by
	}
}

// column is one of X's on its way through the reflections.
type column struct {
	values []float64
	index  int
	// whole is its squared norm, and left that of its part outside the span of the pivots so far.
	whole, left float64
}

// triangulate returns Qᵀy and as many rows of R as X has rank, for X = QR, by Householder reflections that take the
// longest remaining column first. R's columns stay in X's order. A column with less than the dependent share outside
// the span of the others does not count.
func triangulate(x *Matrix, y []float64, dependent float64) (r *Matrix, qy []float64, doubtful bool) {
	transposed := x.T()
	var live []column
	for j := range x.Cols {
		values := transposed.Row(j)
		if slices.ContainsFunc(values, func(v float64) bool { return v != 0 }) {
			whole := simd.On.LongDot(values, values)
			live = append(live, column{values, j, whole, whole})
		}
	}
	r = New(min(x.Rows, x.Cols), x.Cols)
	qy = Padded(y[:x.Rows])
	reflector := Vector(x.Rows)
	rank := 0
	for ; rank < r.Rows; rank++ {
		live = slices.DeleteFunc(live, func(c column) bool {
			lost := c.left < leastSquare && c.left >= dependent*dependent*c.whole
			doubtful = doubtful || lost
			return lost || c.left < dependent*dependent*c.whole
		})
		if len(live) == 0 {
			break
		}
		pivot := slices.MaxFunc(live, func(a, b column) int { return cmp.Compare(a.left, b.left) })
		doubtful = doubtful || pivot.left < doubtfulShare*doubtfulShare*pivot.whole
		from := rank &^ 7
		v := reflector[from:]
		copy(v, pivot.values[from:])
		scale(v, 1/math.Sqrt(pivot.left))
		reflector[rank] += math.Copysign(1, reflector[rank])
		weight := -1 / math.Abs(reflector[rank])
		for i := range live {
			c := &live[i]
			rest := c.values[from:]
			simd.On.Axpy(weight*simd.On.LongDot(v, rest), v, rest)
			r.Row(rank)[c.index] = c.values[rank]
			c.values[rank] = 0
			c.left = simd.On.LongDot(rest, rest)
		}
		simd.On.Axpy(weight*simd.On.LongDot(v, qy[from:]), v, qy[from:])
		live = slices.DeleteFunc(live, func(c column) bool { return c.index == pivot.index })
		runtime.Gosched()
	}
	return r.Top(rank), qy[:x.Rows], doubtful
}

// orthogonalise rotates pairs of rows, and the same pairs of y's entries, until all rows are orthogonal. It reports
// whether they became so.
//
// A short row's angle to a long one must be smaller than rounding by the ratio of their lengths, or the long one's
// direction would carry error into the solution. So it also takes rotations that leave the cosine as it is, and
// stops only after two sweeps that needed no others.
func orthogonalise(m *Matrix, y []float64) bool {
	tolerance := 4 * math.Sqrt(float64(m.Cols)) * Epsilon
	squares := make([]float64, m.Rows)
	quiet := 0
	turn := func(i, j int) {
		cross := simd.On.LongDot(m.Row(i), m.Row(j))
		if math.Abs(cross) <= tolerance*min(squares[i], squares[j]) {
			return
		}
		if !(math.Abs(cross) <= tolerance*math.Sqrt(squares[i])*math.Sqrt(squares[j])) {
			quiet = 0
		}
		half := (squares[j] - squares[i]) / 2
		tangent := cross / (half + math.Copysign(math.Hypot(half, cross), half))
		c := 1 / math.Sqrt(1+tangent*tangent)
		s := c * tangent
		simd.On.Rotate(c, s, m.Row(i), m.Row(j))
		y[i], y[j] = c*y[i]-s*y[j], s*y[i]+c*y[j]
		squares[i] = math.Abs(squares[i] - tangent*cross)
		squares[j] = math.Abs(squares[j] + tangent*cross)
	}
	for sweep := 0; sweep < maxSweeps && quiet < 2; sweep++ {
		quiet++
		for i := range m.Rows {
			squares[i] = simd.On.LongDot(m.Row(i), m.Row(i))
		}
		// Each row meets the others in order, but a few at a time stay in the cache while the rest go by.
		for first := 0; first < m.Rows; first += rowsHeld {
			for j := first + 1; j < m.Rows; j++ {
				for i := first; i < min(first+rowsHeld, j); i++ {
					turn(i, j)
				}
			}
			runtime.Gosched()
		}
	}
	return quiet == 2
}
