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
	if start := ds.Start(f); start != nil {
		e.InitialRisk, e.ZeroRisk = ds.Risk(start, ds.Wstar), e.GetInitialRisk()
	}
	if !formulas.GD {
		addFloor(e, ds)
		return &pb.Exact{Experiment: &pb.Exact_Risk{Risk: e}, Costly: askedExact}
	}
	method := MethodOf(ds, f, r)
	var ok bool
	if formulas.Fresh {
		noise := linear.Noise{Labels: ds.Noise * ds.Noise, Batch: float64(f.GetBatch())}
		if f.GetBatchSchedule() != nil {
			noise.Batches = batchesOf(f)
		}
		var found linear.Curves
		found, ok = linear.Risks(pacer, method, ds.NodesFrom(ds.Start(f)), noise, f.GetCheckpoints())
		e.GdRisk, e.ExactRisk = found.GD, found.Exact
		e.OutOfReach, e.LostDigits = found.OutOfReach, found.LostDigits
	} else {
		ok = descend(pacer, ds, f, method, problem.Weights, timesAtOnce, func(iterates *linalg.Matrix) {
			e.GdRisk = appendRisks(e.GdRisk, ds, iterates, ds.Wstar)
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

// orInf reads NaN as what made it: an overflow.
func orInf(x float64) float64 {
	if math.IsNaN(x) || math.IsInf(x, -1) {
		return math.Inf(1)
	}
	return x
}
