// Package risk is the experiment of Zou, Wu, Braverman, Gu and Kakade: the excess risk of
// multi-pass SGD on least squares, beside that of GD.
//
// [Experiment] hands the engine's requests to the packages simulate and exact. [Pool] makes the estimates.
package risk

import (
	"fmt"

	"github.com/sgdsweep/sgdsweep/kernel/internal/exact"
	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/observe"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simulate"
	"github.com/sgdsweep/sgdsweep/kernel/internal/summary"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Experiment is the risk experiment as the engine sees it.
type Experiment struct{}

// Check refuses what is not implemented, and an exact recursion that would not finish.
func (Experiment) Check(f *pb.Family, askedExact bool) error {
	used := feature.Of(f)
	if err := simulate.Check(used); err != nil {
		return err
	}
	return exact.For(used).Check(f, askedExact)
}

// Treat says what a cell gets.
func (Experiment) Treat(f *pb.Family, r *pb.Rule, askedExact bool) job.Treatment {
	c := simulate.NewChooser(f)
	formulas := exact.For(c.Features | feature.OfRule(r))
	return job.Treatment{
		Path: c.Path(r).Name, Linear: !c.Features.HasAny(feature.NonlinearUpdate),
		ExactRisk: formulas.Fresh || formulas.Finite && askedExact,
		ExactRate: likeMixing.Covers(c.Features | feature.OfRule(r)),
	}
}

// likeMixing is what leaves the distance between two trajectories that of the mixing experiment.
var likeMixing = feature.Problems&^feature.Named("n", "latent") |
	feature.Named("sampling: fresh", "alpha", "beta", "ridge", "batch", "average")

// Gaps says why exact values that a family would have are empty.
func (Experiment) Gaps(f *pb.Family) []string {
	switch used := feature.Of(f); {
	case used.HasAny(feature.NonlinearUpdate):
		return []string{"gd_risk, fluctuation and exact_risk are empty for an update that is not linear, " +
			"since its mean is no iterate of GD; its risk is a plain mean over the repeats"}
	case exact.For(used).GD:
		return nil
	case f.GetProblem().GetNoiseFormula() != nil && f.GetProblem().GetN() == 0:
		return []string{"gd_risk, fluctuation and exact_risk are empty for a formula in noise_law on fresh samples, " +
			"since its mean and variance are not known; risk is a plain mean over the repeats"}
	case used.HasAny(feature.UpdateOfSpectrum):
		return []string{"gd_risk and fluctuation are empty for an update that reads spectrum on a training set; " +
			"its risk is a plain mean over the repeats"}
	default:
		return []string{fmt.Sprintf("gd_risk, fluctuation and exact_risk have no formula with %v; "+
			"risk is a plain mean over the repeats", exact.Beyond(used))}
	}
}

// Cost estimates the work of some cells of a family.
func (Experiment) Cost(f *pb.Family, rules []*pb.Rule, askedExact bool) job.Cost {
	c := simulate.NewChooser(f)
	cost := job.Cost{Steps: float64(job.Last(f))}
	cost.Setup, cost.Shared = problem.Cost(f.GetProblem(), c.Features)
	exact.For(c.Features).AddCost(&cost, f, rules, askedExact)
	c.AddCost(&cost, rules)
	return cost
}

// Quantities is the length of a summary.
func (Experiment) Quantities(f *pb.Family) int { return observe.RecordOf(f).Len() }

// Exact returns a cell's values that need no sampling, or nil if the pacer stops it.
func (Experiment) Exact(pacer *job.Pacer, ds *problem.Dataset, f *pb.Family, r *pb.Rule, askedExact bool) *pb.Exact {
	return exact.Values(pacer, ds, f, r, askedExact)
}

// Fits reports whether exact values have the shape that a cell's must.
func (Experiment) Fits(f *pb.Family, r *pb.Rule, e *pb.Exact) bool {
	hasCurve := len(e.GetRisk().GetGdRisk()) == len(f.GetCheckpoints())
	return e.GetRisk() != nil && (hasCurve || !exact.For(feature.Of(f)|feature.OfRule(r)).GD)
}

// Simulate adds a task's repeats to the tree, or the first of them if the pacer stops it.
func (Experiment) Simulate(pacer *job.Pacer, ds *problem.Dataset, task *pb.Task, tree *summary.Tree) {
	simulate.Repeats(pacer, ds, task, tree)
}
