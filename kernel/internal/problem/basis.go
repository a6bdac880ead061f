package problem

import (
	"math"

	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
)

const (
	// mildCondition is the largest ratio of eigenvalues at which XXᵀ or XᵀX serves. It leaves them 8 digits.
	mildCondition = 1e8
	// nullShare is how much of any column a combination of rows may leave, and still be 0 but for rounding.
	nullShare = 1e-11
)

// Basis is the singular value decomposition of an n × d matrix X, cut at its numerical rank, with the labels y.
type Basis struct {
	// Values are the eigenvalues of XᵀX/n that are not 0, falling.
	Values []float64
	// V has the right singular vectors as rows.
	V *linalg.Matrix
	// Correlation has the components of Xᵀy/n along V.
	Correlation []float64
	// U has the left ones, and Gram is XXᵀ with a spare row and column. Both are nil unless XXᵀ is invertible and
	// of mild condition.
	U, Gram *linalg.Matrix
	// Doubtful is set if float64 cannot resolve the least singular values.
	Doubtful bool
}

// decompose takes the eigenvectors of the smaller of XXᵀ and XᵀX where it can. That is several times faster than
// working on X, but squares the condition number.
func decompose(x *linalg.Matrix, y []float64) Basis {
	if b, ok := fromSquare(x, y); ok {
		return b
	}
	return fromSVD(linalg.Decompose(x, y), x)
}

func fromSquare(x *linalg.Matrix, y []float64) (Basis, bool) {
	quick := fromColumns
	if x.Rows <= x.Cols {
		quick = fromRows
	}
	b, ok := quick(x, y)
	return b.perRow(x), ok
}

func fromSVD(svd linalg.SVD, x *linalg.Matrix) Basis {
	b := Basis{V: svd.V, Correlation: svd.Uy, Doubtful: svd.Doubtful}
	for k, s := range svd.Singular {
		b.Values = append(b.Values, s*s)
		b.Correlation[k] *= s
	}
	return b.perRow(x)
}

// perRow turns sums over the rows of x into means.
func (b Basis) perRow(x *linalg.Matrix) Basis {
	for k := range b.Values {
		b.Values[k] /= float64(x.Rows)
		b.Correlation[k] /= float64(x.Rows)
	}
	return b
}

// Interpolator returns the components of X⁺y along V.
func (b Basis) Interpolator() []float64 {
	components := make([]float64, len(b.Values))
	for k, s := range b.Values {
		components[k] = b.Correlation[k] / s
	}
	return components
}

// mild counts the first of some falling eigenvalues that are accurate.
func mild(values []float64) (count int) {
	for count < len(values) && values[count] > values[0]/mildCondition {
		count++
	}
	return count
}

// fromColumns decomposes XᵀX, and does not divide by n.
func fromColumns(x *linalg.Matrix, y []float64) (Basis, bool) {
	values, vectors, ok := linalg.Eigen(linalg.New(x.Cols, x.Cols).MulSymmetric(x.T(), x))
	if !ok || mild(values) < x.Cols {
		return Basis{}, false
	}
	return Basis{Values: values, V: vectors, Correlation: vectors.Apply(x.Combine(y))}, true
}

// fromRows decomposes XXᵀ, and does not divide by n. Repeated or centred rows do not stop it.
func fromRows(x *linalg.Matrix, y []float64) (Basis, bool) {
	n := x.Rows
	gram := linalg.New(simd.Pad(n)+1, simd.Pad(n)+1)
	gram.Rows = n
	gram.Cols = n
	values, vectors, ok := linalg.Eigen(gram.MulSymmetric(x, x.T()))
	rank := mild(values)
	if !ok || !annihilate(vectors, rank, x) {
		return Basis{}, false
	}
	u := vectors.Top(rank)
	b := Basis{Values: values[:rank], Correlation: u.Apply(y)}
	inverse := make([]float64, rank)
	for k, a := range b.Values {
		b.Correlation[k] *= math.Sqrt(a)
		inverse[k] = 1 / math.Sqrt(a)
	}
	b.V = linalg.Product(u, x).ScaleRows(inverse)
	if rank == n {
		b.U = u
		b.Gram = gram
	}
	return b, true
}

// annihilate reports whether the vectors from the first-th on all combine the rows of x to 0, column by column.
func annihilate(vectors *linalg.Matrix, first int, x *linalg.Matrix) bool {
	if first == vectors.Rows {
		return true
	}
	sizes := make([]float64, x.Cols)
	for i := range x.Rows {
		for j, v := range x.Row(i)[:x.Cols] {
			sizes[j] = max(sizes[j], math.Abs(v))
		}
	}
	for k := first; k < vectors.Rows; k++ {
		for j, v := range x.Combine(vectors.Row(k))[:x.Cols] {
			if math.Abs(v) > nullShare*sizes[j] {
				return false
			}
		}
	}
	return true
}
