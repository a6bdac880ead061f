// Package exact computes the values of a risk cell that need no sampling: GD's curve, the expected risk of SGD and
// the theory table.
//
// Each formula lists the features that it holds for, and [For] picks those of a cell. Where none holds, the column is
// empty. The recursions on a cell's steps are in package linear, but for that of a training set in finite.go.
package exact

import (
	"fmt"

	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/linear"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Formulas says which hold for a cell.
type Formulas struct {
	// GD is set where the iterates on the full gradient can be computed.
	GD bool
	// Fresh is the second moments of each coordinate by itself, which are cheap enough to be computed always.
	// Finite is those of whole matrices, for rows drawn with replacement, and is computed only for exact: true.
	Fresh, Finite bool
	// These are the parts of the theory table: min_norm_risk; gd_bias, gd_variance and ridge_risk; and the bounds.
	MinNorm, Filters, Bounds bool
}

// These are the features that each formula holds for.
var (
	startAndBatches = feature.Named("start", "batch_schedule")

	fresh = feature.SyntheticProblems | feature.Named("sampling: fresh") | feature.LinearMethods |
		feature.UpdateOfSpectrum | startAndBatches
	// Once the labels are drawn, the law of their noise does not matter.
	rows = feature.Problems | feature.Named("noise_formula")
	// On a training set, the variances are not along the eigenvectors that GD is followed on.
	gdOnRows = rows | feature.Samplings | feature.LinearMethods | startAndBatches
	finite   = rows | feature.Named("sampling: replacement", "sampling: fresh") | feature.BuiltInRule | startAndBatches
	filters  = rows | feature.Samplings&^feature.Named("sampling: fresh") | feature.Named("batch", "batch_schedule")
	minNorm  = filters | feature.Named("schedule", "average")
	// The theorems are about the risk on the population that is sampled, with nothing left out, Gaussian noise and
	// one batch.
	bounds = filters &^ (feature.Named("test_spectrum", "latent", "noise_formula", "batch_schedule") |
		feature.HeldOutRows | feature.NoiseWords)
	trainingSet = feature.Named("n", "data")
)

// For returns the formulas that hold for a cell with those features.
func For(used feature.Set) Formulas {
	hasRows := used.HasAny(trainingSet)
	return Formulas{
		GD: fresh.Covers(used) || hasRows && gdOnRows.Covers(used), Fresh: fresh.Covers(used),
		Finite:  hasRows && finite.Covers(used),
		MinNorm: minNorm.Covers(used), Filters: filters.Covers(used), Bounds: bounds.Covers(used),
	}
}

// Beyond returns the features that no formula for GD holds for.
func Beyond(used feature.Set) feature.Set { return used &^ (fresh | gdOnRows) }

// maxFiniteWork bounds the multiplies of the finite recursion for one cell and dataset: some minutes.
const maxFiniteWork = 4e12

// maxVaryingSteps bounds t where the exact values have to take every step: at most some hours.
const maxVaryingSteps = 1e9

// batchChanges reports whether the recursion on fresh samples takes every step for the sake of the batch.
func (formulas Formulas) batchChanges(f *pb.Family) bool {
	return formulas.Fresh && f.GetBatchSchedule() != nil
}

// Check refuses a recursion that would not finish.
func (formulas Formulas) Check(f *pb.Family, askedExact bool) error {
	if job.Last(f) > maxVaryingSteps && formulas.GD && (!MethodOf(nil, f, nil).Constant || formulas.batchChanges(f)) {
		return fmt.Errorf("t is %d, and the limit is %.0e where one step differs from the next, "+
			"as under a schedule, an average other than ema, or a batch or linear update that reads step; lower t",
			job.Last(f), maxVaryingSteps)
	}
	n, d := problem.Shape(f.GetProblem())
	reach := maxFiniteWork / finiteWork(n, min(n, d))
	if askedExact && formulas.Finite && float64(job.Last(f)) > reach {
		return fmt.Errorf("exact: true would need the recursion up to t = %d, "+
			"but at n = %.0f and d = %.0f its limit is t = %.0f "+
			"(%.0e multiplies); lower t, n or d, or leave exact out", job.Last(f), n, d, reach, maxFiniteWork)
	}
	return nil
}

// AddCost adds that of the exact values of some cells, and that of GD's iterates for a simulation of them.
func (formulas Formulas) AddCost(c *job.Cost, f *pb.Family, rules []*pb.Rule, askedExact bool) {
	if !formulas.GD {
		c.Exact += 3e-6
		return
	}
	n, d := problem.Shape(f.GetProblem())
	variances := f.GetProblem().GetSpectrum().GetValues()
	checkpoints := float64(len(f.GetCheckpoints()))
	// Each task carries the problem's vectors, and up to some sixteen cells share one.
	c.Exact += 1e-7 * float64(len(variances)) / float64(min(max(len(rules), 1), 16))
	var last *pb.Rule // they are sorted, so it has the most to it
	if len(rules) > 0 {
		last = rules[len(rules)-1]
	}
	method := MethodOf(nil, f, last)
	if formulas.Fresh {
		// The ends of the spectrum are usually its extremes.
		ratio := max(variances[0], variances[len(variances)-1], 1e-300) / min(variances[0], variances[len(variances)-1])
		if f.GetProblem().GetLatent() > 0 {
			ratio *= 8 // a projection spreads even equal variances
		}
		risks := method
		risks.Constant = method.Constant && !formulas.batchChanges(f)
		seconds, bytes := linear.Cost(risks, d, ratio, f.GetCheckpoints())
		c.Exact += seconds
		c.Fixed += bytes
		c.Once += meansCost(f, method, d)
		c.PerRepeating += 8 * checkpoints * (d + 8)
		return
	}
	rank := min(n, d)
	c.Exact += (3e3 + 2*rank*d + checkpoints*(200+80*rank+3*d+0.15*rank*d)) * 1e-9
	if !method.Constant {
		c.Once += meansCost(f, method, rank)
		c.Exact += meansCost(f, method, rank)
	}
	if askedExact && formulas.Finite {
		c.Exact += c.Steps * finiteWork(n, rank) * 6e-11
	}
	c.Fixed += 8 * (4*timesAtOnce + 8) * (d + 8)
	c.PerCell += 8 * checkpoints * (rank + 8)
}

// meansCost is the seconds that GD's iterates take along so many eigenvalues.
func meansCost(f *pb.Family, method linear.Method, values float64) float64 {
	k := float64(method.Size)
	if method.HasStart {
		values *= 2
	}
	if method.Constant {
		return values * k * (200 + 40*k*float64(len(f.GetCheckpoints()))) * 1e-9
	}
	return float64(job.Last(f)) * ((80+values*0.12*k)*1e-9 + method.ExtraStepSeconds(values, false))
}
