// Package mixing measures how fast two chains of stochastic accelerated gradient descent meet
// when they share their samples.
//
// It simulates their difference v, rescaled by powers of two, either as independent chains or as
// resampled particles. An operator gives the exact mean square and its rate, [Tune] searches that
// rate, and [Curve] makes the estimates.
package mixing

import (
	"fmt"
	"math"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/lanes"
	"github.com/sgdsweep/sgdsweep/kernel/internal/recur"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Experiment is the mixing experiment as the engine sees it.
type Experiment struct{}

const (
	// MaxTableD is the most dimensions of a data table for which exact values are computed.
	MaxTableD = 32
	// maxPseudoD is the most for the pseudospectral radius.
	maxPseudoD = 16
)

// window returns the index of t_from, the first checkpoint at or after a quarter of the last.
// There is no rate if that is the last.
func window(times []uint64) (from int, ok bool) {
	for 4*times[from] < times[len(times)-1] {
		from++
	}
	return from, from < len(times)-1
}

// recursion is the shape of the exact recursion for a problem, if it has one.
func recursion(p *pb.Problem) (recur.Linear, bool) {
	d := int(p.GetD())
	if p.GetData() == nil {
		return diagonalRecursion(d), true
	}
	return tableRecursion(d), d <= MaxTableD
}

func hasPseudospectrum(p *pb.Problem) bool { return p.GetData() == nil && p.GetD() <= maxPseudoD }

// Check has nothing to refuse: exact values past their size are left empty.
func (Experiment) Check(*pb.Family, bool) error { return nil }

// Treat says what a cell gets.
func (Experiment) Treat(f *pb.Family, _ *pb.Rule, _ bool) job.Treatment {
	_, ok := recursion(f.GetProblem())
	return job.Treatment{Path: "chains", Linear: true, ExactRate: ok}
}

// UntilOverflow is the whole cost, since chains are rescaled and never overflow.
func (Experiment) UntilOverflow(_ *pb.Task, cost job.Cost) job.Cost { return cost }

// Gaps says why values that a family would have are empty.
func (Experiment) Gaps(f *pb.Family) (gaps []string) {
	p := f.GetProblem()
	if _, ok := window(f.GetCheckpoints()); !ok {
		gaps = append(gaps, "estimated rates are empty where t has no checkpoint "+
			"from a quarter of its last value on, other than the last; add one")
	}
	switch linear, ok := recursion(p); {
	case !ok:
		gaps = append(gaps, fmt.Sprintf("exact values are empty for data with more than %d inputs", MaxTableD))
	case float64(job.Last(f)) > linear.Reach():
		gaps = append(gaps, fmt.Sprintf("exact_log10_distance is empty beyond t = %.0f at d = %d, "+
			"where its recursion takes too long", linear.Reach(), p.GetD()))
	}
	if p.GetData() != nil {
		gaps = append(gaps, "pseudospectral_radius, block_radius and lemma7_bound are empty for a data file: "+
			"they assume independent coordinates")
	} else if p.GetD() > maxPseudoD {
		gaps = append(gaps, fmt.Sprintf("pseudospectral_radius is empty where d > %d", maxPseudoD))
	}
	return gaps
}

// Fits reports whether exact values have the shape that a family's must.
func (Experiment) Fits(f *pb.Family, _ *pb.Rule, e *pb.Exact) bool {
	return len(e.GetMixing().GetLog10Distance()) == len(f.GetCheckpoints())
}

// Cost estimates the work of some cells of a family.
func (e Experiment) Cost(f *pb.Family, rules []*pb.Rule, _ bool) job.Cost {
	p := f.GetProblem()
	d := float64(p.GetD())
	t := float64(job.Last(f))
	c := job.Cost{Steps: t, Quantities: e.Quantities(f), Setup: 5e-6, Shared: 64 * d, Exact: 3e-6 * d}
	if linear, ok := recursion(p); ok {
		c.Exact += linear.Seconds(f.GetCheckpoints())
	}
	pairs := d * (d + 1) / 2
	switch {
	case p.GetData() != nil && d <= MaxTableD:
		c.Exact += 64 * pairs * pairs * (15 + pairs/30) * 1e-9
	case hasPseudospectrum(p):
		c.Exact += 6e-5 + 1e-5*d*d*d
	}
	plain := true
	for _, r := range rules {
		plain = plain && lanes.Plain(r, int(f.GetBatch()))
	}
	lanes.Cost(&c, f, plain)
	if n := float64(f.GetParticles()); n > 1 {
		padded := 16 * math.Ceil(n/16)
		c.Grain = 1
		c.Steps = n * t
		c.Draw *= padded
		c.Repeat = c.Repeat*padded + t*(60+n*(0.5+0.25*d))*1e-9
		c.Fixed = c.Fixed*padded/16 + 32*padded*(d+1)
		c.PerCell += 32 * padded * (d + 1)
	}
	return c
}

// Quantities is the length of a summary.
func (Experiment) Quantities(f *pb.Family) int { return len(f.GetCheckpoints()) + 1 }
