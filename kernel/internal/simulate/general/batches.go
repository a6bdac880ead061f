package general

import (
	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/sample"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simulate/stepping"
)

// batches finds the gradient of a step's samples.
type batches struct {
	samples            *sample.Stretch
	ds                 *problem.Dataset
	size               float64
	rowsPerStep, width int
	// labels are those of the samples' rows, and rows are the present step's.
	labels []float64
	rows   []uint32
	// gradient is nil for batches of one row.
	gradient              func(out, z []float64)
	difference, variances []float64
}

func newBatches(s *stepping.Shared) *batches {
	ds := s.Dataset
	b := &batches{
		samples: s.Samples, ds: ds, size: float64(s.Family.GetBatch()), rowsPerStep: s.Scheme.RowsPerStep(s.Family),
		width: simd.Pad(ds.Inputs()), labels: s.Samples.Y,
	}
	switch {
	case s.Scheme == sample.GaussianBatches:
		b.gradient = b.gaussianGradient
		b.difference, b.variances = simd.Floats(b.width), linalg.Padded(ds.Spectrum)
	case b.size > 1 || ds.Rotation != nil:
		b.gradient = b.meanGradient
	}
	if s.Scheme != sample.TrainingRows {
		b.labels = make([]float64, len(s.Samples.Y))
	}
	if ds.Rotation != nil {
		b.gradient = rotated(ds.Rotation, b.gradient)
	}
	return b
}

func (b *batches) row(i uint32) []float64 { return b.samples.Rows[int(i)*b.samples.Stride:][:b.width] }

// label finds the labels of drawn inputs.
func (b *batches) label(steps int) {
	for _, picks := range b.samples.Picks {
		for _, i := range picks[1:][:steps*b.rowsPerStep] {
			b.labels[i] = simd.On.LongDot(b.row(i), b.ds.DrawnTarget) + b.samples.Y[i]
		}
	}
}

func (b *batches) meanGradient(out, z []float64) {
	clear(out)
	for _, i := range b.rows {
		x := b.row(i)
		simd.On.Axpy((simd.On.LongDot(z, x)-b.labels[i])/b.size, x, out)
	}
}

func (b *batches) gaussianGradient(out, z []float64) {
	i, v := b.rows[0], b.difference
	simd.On.Combine(v, z, b.ds.DrawnTarget, 1, -1)
	simd.On.Times(out, v, b.variances, 0, 0)
	residual := simd.On.LongDot(v, b.row(i)) - b.samples.Y[i]
	square := simd.On.LongDot(v, out) + float64(b.ds.Noise*b.ds.Noise)
	along, across := simd.GaussianBatch(residual, square, b.samples.Chi[i])
	simd.On.Combine(out, out, b.row(i), along/b.size, across/b.size)
}

// rotated returns the gradient in the learner's coordinates, given that along the rows of v, where samples are drawn.
func rotated(v *linalg.Matrix, gradient func(out, z []float64)) func(out, z []float64) {
	along, inner := linalg.Vector(v.Cols), linalg.Vector(v.Cols)
	return func(out, z []float64) {
		for k := range v.Rows {
			along[k] = simd.On.LongDot(z, v.Row(k))
		}
		gradient(inner, along)
		clear(out)
		for k := range v.Rows {
			simd.On.Axpy(inner[k], v.Row(k), out)
		}
	}
}
