package problem

import (
	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Inputs is the number of coordinates of an iterate.
func (ds *Dataset) Inputs() int {
	if ds.X != nil {
		return ds.X.Cols
	}
	return len(ds.Spectrum)
}

// rotatable is what gives the same risks in any orthonormal coordinates. An update that takes signs, say, does not.
var rotatable = feature.Problems | feature.Samplings | feature.LinearMethods | feature.UpdateOfSpectrum |
	feature.Named("batch_schedule", "noise_formula")

// decomposable is what has a use for the [Basis]. A start is not rotatable, since it may leave the span of the axes.
var decomposable = rotatable | feature.Named("start")

// For returns the dataset in the coordinates that a family with these features is to run in.
func (ds *Dataset) For(used feature.Set) *Dataset {
	switch isOwn := ds.Table == nil && ds.features == nil; {
	case !decomposable.Covers(used):
		return ds.inOwnCoordinates()
	case isOwn || rotatable.Covers(used):
		return ds.withBasis()
	default:
		return ds.ownWithBasis()
	}
}

// Own returns the dataset in the user's own coordinates. Unless it is in those already, basis has its present axes as
// rows.
func (ds *Dataset) Own() (own *Dataset, basis *linalg.Matrix) {
	switch {
	case ds.inOwnCoordinates == nil:
		return ds, nil
	case ds.Table != nil:
		return ds.inOwnCoordinates(), ds.Table.vectors
	case ds.features != nil:
		return ds.inOwnCoordinates(), ds.features
	}
	return ds, nil
}

// native returns the dataset in the user's own coordinates, with what a simulation in the primal form needs.
func (ds *Dataset) native() *Dataset {
	own := &Dataset{Population: ds.Population, Y: ds.Y, Noise: ds.Noise, DrawnTarget: ds.Wstar}
	switch {
	case ds.Table != nil:
		t := ds.Table.native()
		own.X = choose(t.x, ds.rows)
		own.Measure, own.Wstar = t.Measure, t.solution
		own.LeastLoss = t.loss
	case ds.features != nil:
		v := ds.features
		own.Measure = Measure{Weights: ds.Weights[:v.Rows], Axes: v, Floor: ds.Floor}
		own.Wstar = v.Combine(ds.Wstar)
		if ds.X == nil {
			own.Rotation = v
			break
		}
		spanned := *ds.X
		spanned.Cols = v.Rows
		own.X = linalg.Product(&spanned, v)
	case ds.X != nil:
		own.X, own.Measure, own.Wstar = ds.X, ds.Measure, ds.Wstar
	default:
		return ds
	}
	return own
}

// nativeTable is the training rows as the file has them, and the fit to the rows that risk is measured on.
type nativeTable struct {
	x *linalg.Matrix
	fit
}

// choose returns some rows of x, or x itself for nil.
func choose(x *linalg.Matrix, rows []uint32) *linalg.Matrix {
	if rows == nil {
		return x
	}
	chosen := linalg.New(len(rows), x.Cols)
	for i, row := range rows {
		copy(chosen.Row(i), x.Row(int(row)))
	}
	return chosen
}

// Start returns a family's w at step 0 or nil if that is 0. [Dataset.For] keeps such a family in the user's own
// coordinates.
func (ds *Dataset) Start(f *pb.Family) []float64 { return f.GetStart().GetValues() }
