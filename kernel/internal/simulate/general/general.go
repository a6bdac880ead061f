// Package general is the path that takes every cell. It runs the cell's update with the machine of package update, on
// blocks of trajectories. The built-in rule is one more update to it.
package general

import (
	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/sample"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simulate/stepping"
	"github.com/sgdsweep/sgdsweep/kernel/internal/update"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// anyRule is what the machine takes with any update.
var anyRule = feature.Named("start", "batch_schedule", "noise_formula")

// Path runs on w itself. It lists all that is implemented, and a family with any other feature is refused.
var Path = stepping.Path{
	Name: "general",
	Accepts: feature.Problems | feature.Samplings | feature.LinearMethods | feature.NonlinearUpdate |
		feature.UpdateOfSpectrum | feature.SeveralGradients | feature.FullGradient | feature.Draws | feature.Mean |
		anyRule,
	Suits: func(*stepping.Case, *pb.Rule) bool { return true },
	Form:  problem.Weights, Cost: cost, Runners: runners(problem.Weights),
}

// OnErrors is the same machine on w − w*. On drawn samples that needs no labels, and tiny risks keep their digits.
var OnErrors = stepping.Path{
	Name: "general on errors", Accepts: feature.SyntheticProblems | feature.Samplings | feature.BuiltInRule | anyRule,
	Suits: func(c *stepping.Case, _ *pb.Rule) bool { return !isRotated(c) },
	Form:  problem.Errors, Cost: cost, Runners: runners(problem.Errors),
}

// These are the most values in a block's vector, so that the few which an update keeps stay in the first cache. Across
// the lanes, the samples take as much room as any of them, unless several rules share them.
const valuesAcross, valuesShared, valuesAlong = 512, 1280, 1024

// Together is how many repeats of a family fill the blocks.
func Together(c *stepping.Case) int {
	if d := int(c.Family.GetProblem().GetD()); mayLieAcross(c, d) {
		return simd.Lanes * min(max(1, valuesAcross/(simd.Lanes*d)), 8)
	}
	if c.Scheme == sample.NarrowDraws {
		return simd.Lanes
	}
	return 8
}

// mayLieAcross reports whether trajectories are quicker across the lanes, if there are enough of them.
func mayLieAcross(c *stepping.Case, d int) bool {
	// Beyond these, a batch is quicker by matrix products, or its rows would leave the cache.
	const mostWithBatches, largestBatch = 16, 256
	rotated := isRotated(c)
	switch batch := c.Family.GetBatch(); c.Scheme {
	case sample.NarrowDraws:
		return d <= update.MostAcross && batch <= largestBatch && !rotated
	case sample.TrainingRows:
		if hasFullGradient(c.Family) {
			return false
		}
		byProducts := d > mostWithBatches && !c.Features.HasAny(feature.Mean)
		return d <= update.MostAcross && (batch == 1 || !byProducts && batch <= largestBatch)
	default:
		return false
	}
}

func hasFullGradient(f *pb.Family) bool {
	return f.GetUpdate() != nil && feature.Uses(update.Of(f, nil).GetProgram(), pb.Operation_OPERATION_FULL_GRADIENT)
}

// isRotated reports whether fresh samples are drawn in other coordinates than those of the update.
func isRotated(c *stepping.Case) bool {
	p := c.Family.GetProblem()
	ownCoordinates := problem.NeedsOwnCoordinates(c.Features) || c.Family.GetMeasures().GetUpdate() != nil
	return p.GetLatent() > 0 && p.GetN() == 0 && ownCoordinates
}

// LiesAcross reports whether the repeats that run together will.
func LiesAcross(s *stepping.Shared) bool {
	return len(s.Samples.Picks) >= simd.Unit/2 && mayLieAcross(s.Case, s.Dataset.Inputs())
}

// layoutOf lays out so many rules, and says how many of them share a block. Along the lanes a block has the
// trajectories of one repeat after another, so that neighbours share their rows.
func layoutOf(s *stepping.Shared, rules int) (l update.Layout, sharing int) {
	l = update.Layout{D: s.Dataset.Inputs(), Across: LiesAcross(s), RowsPerStep: s.Scheme.RowsPerStep(s.Family)}
	repeats, length := len(s.Samples.Picks), l.Shape().Length
	most := max(2, min(16, valuesAlong/length))
	switch sharing = rules; {
	case l.Across:
		// Few groups would wait on each other's results, and fetch the rows again for every rule.
		groups := min((repeats+simd.Unit-1)/simd.Unit, Together(s.Case)/simd.Unit)
		sharing = 1
		if repeats == groups*simd.Unit && groups < 8 {
			sharing = max(1, min(rules, 8/groups, valuesShared/(groups*length)))
		}
		l.Groups = groups * sharing
	case l.RowsPerStep > 1:
		l.Groups = min(rules*repeats, min(rules, 32)*max(1, most/rules))
	default:
		l.Groups = min(rules*repeats, most)
	}
	l.OneRule = sharing == 1
	return l, sharing
}

func cost(c *stepping.Case, r *pb.Rule) (nanoseconds, bytes float64) {
	u := update.Of(c.Family, r)
	p := c.Family.GetProblem()
	d := float64(p.GetD())
	rows := c.Scheme.MeanRows(c.Family)
	instruction, gradient := 2.0, rows*(2+0.05*d)
	if mayLieAcross(c, int(d)) {
		instruction, gradient = 0.08, rows*(0.3+0.08*d)
	}
	full := min(2*c.N, d) * (3 + 0.06*d)
	if isRotated(c) {
		gradient += 0.3 * d * d // for the rotation
		full = 0.3 * d * d
	}
	return update.Nanoseconds(u, d, instruction, gradient, full), 8 * (d + 8) * float64(len(u.GetNext())+2)
}
