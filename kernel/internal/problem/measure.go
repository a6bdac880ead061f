package problem

import (
	"math"

	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
)

// Measure is the covariance H that risk is measured under. It need not be that of the [Population] which is sampled.
type Measure struct {
	// Weights are the eigenvalues of H. Axes has its eigenvectors as rows, or is nil if H is diagonal.
	Weights []float64
	Axes    *linalg.Matrix
	// Floor is the part of the risk that no iterate can remove. [Measure.Risk] leaves it out.
	Floor float64
}

// Risk returns ½‖w − centre‖²_H, and +Inf if that is not finite.
func (m Measure) Risk(w, centre []float64) float64 {
	sum := 0.0
	if m.Axes == nil {
		for j, weight := range m.Weights {
			e := w[j] - centre[j]
			sum += weight * e * e
		}
	} else {
		difference := linalg.Padded(w[:m.Axes.Cols])
		simd.On.Axpy(-1, centre[:len(difference)], difference)
		for k, e := range m.Axes.Apply(difference)[:len(m.Weights)] {
			sum += m.Weights[k] * e * e
		}
	}
	if math.IsNaN(sum) {
		return math.Inf(1)
	}
	return sum / 2
}

// Form returns X·H·Xᵀ.
func (m Measure) Form(x *linalg.Matrix) *linalg.Matrix {
	if m.Axes != nil {
		x = linalg.Product(x, m.Axes.T())
	}
	return linalg.New(x.Rows, x.Rows).MulSymmetric(x, x.T().ScaleRows(m.Weights))
}

// fit is least squares on some rows: the measure of their excess loss, its least solution, and the loss there.
type fit struct {
	Measure
	// solution is in the coordinates of the rows, and along is the same along the axes.
	solution, along []float64
	loss            float64
}

func leastSquares(x *linalg.Matrix, y []float64) fit { return fitIn(decompose(x, y), x, y) }

// fitIn is leastSquares, given the basis of x.
func fitIn(b Basis, x *linalg.Matrix, y []float64) fit {
	f := fit{Measure: Measure{Weights: b.Values, Axes: b.V}, along: b.Interpolator()}
	f.solution = b.V.Combine(f.along)
	residuals := x.Apply(f.solution)
	simd.On.Axpy(-1, y, residuals)
	f.loss = simd.On.Dot(residuals, residuals) / float64(2*x.Rows)
	return f
}
