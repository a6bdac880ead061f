package exact

import (
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/linear"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Iterates returns GD's iterates in some form, a row for each checkpoint, or nil if the pacer stops it.
func Iterates(pacer *job.Pacer, ds *problem.Dataset, form problem.Form, f *pb.Family, r *pb.Rule) (all *linalg.Matrix) {
	descend(pacer, ds, f, MethodOf(ds, f, r), form, len(f.GetCheckpoints()), func(m *linalg.Matrix) { all = m })
	return all
}

// directions are the eigenvectors along which GD moves, each by itself.
type directions struct {
	// axes has them as rows, or is nil if they are the coordinates.
	axes *linalg.Matrix
	// targets has the least solution along each, and starts the start if there is one.
	variances, targets, starts []float64
	// outside is nil, or the part of the start that no gradient sees. One more variance, 0, then stands for it.
	outside []float64
}

func directionsOf(ds *problem.Dataset, start []float64) directions {
	d := directions{variances: ds.Spectrum, targets: ds.DrawnTarget, starts: start}
	switch {
	case ds.X != nil:
		d.axes, d.variances, d.targets = ds.V, ds.Values, ds.Interpolator()
	case ds.Rotation != nil:
		d.axes, d.variances = ds.Rotation, ds.Spectrum[:ds.Rotation.Rows]
	}
	d.targets = d.targets[:len(d.variances)]
	if start == nil || d.axes == nil {
		return d
	}
	d.starts = d.axes.Apply(linalg.Padded(start))
	if len(d.variances) < len(start) {
		d.outside = linalg.Padded(start)
		simd.On.Axpy(-1, d.axes.Combine(d.starts), d.outside)
		d.variances = append(slices.Clip(d.variances), 0)
	}
	return d
}

// descend calls visit with GD's iterates in some form: a row for each checkpoint, so many at once.
func descend(
	pacer *job.Pacer, ds *problem.Dataset, f *pb.Family, m linear.Method, form problem.Form, atOnce int,
	visit func(*linalg.Matrix),
) bool {
	d := directionsOf(ds, ds.Start(f))
	times := f.GetCheckpoints()
	follow := linear.Means
	if form == problem.Errors {
		follow = linear.Errors
	}
	var along *linalg.Matrix
	// left has the share of d.outside in each row.
	var left []float64
	return follow(pacer, m, d.variances, times, func(k int, means []float64) {
		if k%atOnce == 0 {
			along, left = linalg.New(min(atOnce, len(times)-k), len(d.targets)), nil
		}
		row := along.Row(k % atOnce)
		for j, target := range d.targets {
			row[j] = scaled(means[j], target)
			if m.HasStart {
				row[j] += scaled(means[len(d.variances)+j], d.starts[j])
			}
		}
		if d.outside != nil {
			left = append(left, means[len(means)-1])
		}
		if k%atOnce < along.Rows-1 {
			return
		}
		iterates := d.inForm(ds, along, form)
		for i, share := range left {
			simd.On.Axpy(share, d.outside, iterates.Row(i))
		}
		visit(iterates)
	})
}

// inForm turns rows of components along the directions into a form, and uses them up.
func (d directions) inForm(ds *problem.Dataset, along *linalg.Matrix, form problem.Form) *linalg.Matrix {
	if d.axes == nil {
		return along
	}
	if form != problem.Coefficients {
		return linalg.Product(along, d.axes)
	}
	for j, s := range ds.Values {
		singular := math.Sqrt(s * float64(ds.X.Rows))
		for k := range along.Rows {
			along.Row(k)[j] /= singular
		}
	}
	return linalg.Product(along, ds.U)
}

// scaled multiplies by a target. With none a component stays at 0, even where its steps are unstable.
func scaled(x, target float64) float64 {
	if target == 0 {
		return 0
	}
	return x * target
}
