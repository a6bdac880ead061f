package exact

import (
	"math"

	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/linear"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// timesAtOnce bounds the iterates held in memory together.
const timesAtOnce = 64

// Values returns a cell's values that need no sampling, or nil if the pacer stops it.
func Values(pacer *job.Pacer, ds *problem.Dataset, f *pb.Family, r *pb.Rule, askedExact bool) *pb.Exact {
	used := feature.Of(f)
	ds = ds.For(used)
	formulas := For(used | feature.OfRule(r))
	e := &pb.RiskExact{InitialRisk: ds.Risk(make([]float64, len(ds.Wstar)), ds.Wstar), MinNormRisk: math.NaN()}
	if !formulas.GD {
		addFloor(e, ds)
		return &pb.Exact{Experiment: &pb.Exact_Risk{Risk: e}, Costly: askedExact}
	}
	method := MethodOf(ds, f, r)
	var ok bool
	if formulas.Fresh {
		noise := linear.Noise{Labels: ds.Noise * ds.Noise, Batch: float64(f.GetBatch())}
		var found linear.Curves
		found, ok = linear.Risks(pacer, method, ds.Nodes(), noise, f.GetCheckpoints())
		e.GdRisk, e.ExactRisk = found.GD, found.Exact
		e.OutOfReach, e.LostDigits = found.OutOfReach, found.LostDigits
	} else {
		ok = descend(pacer, ds, method, f.GetCheckpoints(), timesAtOnce, func(along *linalg.Matrix) {
			e.GdRisk = appendRisks(e.GdRisk, ds, linalg.Product(along, ds.V), ds.Wstar)
		})
	}
	if ok && formulas.Finite && askedExact {
		e.ExactRisk, ok = exactFinite(pacer, ds, f, method, e.GetGdRisk())
	}
	if !ok {
		return nil
	}
	addTheory(e, ds, f, formulas, r)
	addFloor(e, ds)
	return &pb.Exact{Experiment: &pb.Exact_Risk{Risk: e}, Costly: askedExact}
}

// addFloor adds to every risk the part that no iterate can remove.
func addFloor(e *pb.RiskExact, ds *problem.Dataset) {
	e.Floor, e.LeastTestLoss = ds.Floor, ds.LeastLoss
	e.InitialRisk += ds.Floor
	e.MinNormRisk += ds.Floor
	for _, risks := range [][]float64{e.GetGdRisk(), e.GetExactRisk(), e.GetGdBias(), e.GetRidgeRisk()} {
		for k := range risks {
			risks[k] += ds.Floor
		}
	}
}

func appendRisks(risks []float64, ds *problem.Dataset, iterates *linalg.Matrix, centre []float64) []float64 {
	for k := range iterates.Rows {
		risks = append(risks, ds.Risk(iterates.Row(k), centre))
	}
	return risks
}

// descend calls visit with the components of GD's iterate along ds.V: a row for each time, so many times at once.
func descend(
	pacer *job.Pacer, ds *problem.Dataset, m linear.Method, times []uint64, atOnce int, visit func(*linalg.Matrix),
) bool {
	var along *linalg.Matrix
	return linear.Means(pacer, m, ds.Values, times, func(k int, means []float64) {
		if k%atOnce == 0 {
			along = linalg.New(min(atOnce, len(times)-k), len(ds.Values))
		}
		for j, s := range ds.Values {
			along.Row(k % atOnce)[j] = scaled(means[j], ds.Correlation[j]/s)
		}
		if k%atOnce == along.Rows-1 {
			visit(along)
		}
	})
}

// scaled multiplies by a target. With none a component stays at 0, even where its steps are unstable.
func scaled(x, target float64) float64 {
	if target == 0 {
		return 0
	}
	return x * target
}

// Iterates returns GD's iterates in some form, a row for each time, or nil if the pacer stops it.
func Iterates(
	pacer *job.Pacer, ds *problem.Dataset, form problem.Form, m linear.Method, times []uint64,
) *linalg.Matrix {
	var all *linalg.Matrix
	if ds.X == nil {
		follow := linear.Means
		if form == problem.Errors {
			follow = linear.Errors
		}
		all = linalg.New(len(times), len(ds.Spectrum))
		if !follow(pacer, m, ds.Spectrum, times, func(k int, values []float64) {
			for j, v := range values {
				all.Row(k)[j] = scaled(v, ds.Wstar[j])
			}
		}) {
			return nil
		}
		return all
	}
	descend(pacer, ds, m, times, len(times), func(along *linalg.Matrix) {
		if form == problem.Weights {
			all = linalg.Product(along, ds.V)
			return
		}
		for j, s := range ds.Values {
			singular := math.Sqrt(s * float64(ds.X.Rows))
			for k := range times {
				along.Row(k)[j] /= singular
			}
		}
		all = linalg.Product(along, ds.U)
	})
	return all
}

// orInf reads NaN as what made it: an overflow.
func orInf(x float64) float64 {
	if math.IsNaN(x) || math.IsInf(x, -1) {
		return math.Inf(1)
	}
	return x
}
