package problem

import (
	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
)

// FullGradient returns a function that adds to out the gradient at z over the training set, or without one over the
// population. It is nil where that is Spectrum times z − w*, entry by entry.
func (ds *Dataset) FullGradient() func(out, z []float64) {
	switch x := ds.X; {
	case x == nil && ds.Rotation == nil:
		return nil
	case x == nil:
		return func(out, z []float64) {
			for k := range ds.Rotation.Rows {
				axis := ds.Rotation.Row(k)
				simd.On.Axpy(ds.Spectrum[k]*(simd.On.LongDot(axis, z)-ds.DrawnTarget[k]), axis, out)
			}
		}
	case 2*x.Rows <= x.Cols:
		return func(out, z []float64) {
			for i := range x.Rows {
				simd.On.Axpy((simd.On.LongDot(x.Row(i), z)-ds.Y[i])/float64(x.Rows), x.Row(i), out)
			}
		}
	}
	return func(out, z []float64) {
		m := &ds.moments
		m.once.Do(func() {
			m.square = linalg.New(ds.X.Cols, ds.X.Cols).MulSymmetric(ds.X.T(), ds.X)
			m.correlation = ds.X.Combine(ds.Y)
		})
		for j := range m.square.Rows {
			out[j] += (simd.On.LongDot(m.square.Row(j), z) - m.correlation[j]) / float64(ds.X.Rows)
		}
	}
}
