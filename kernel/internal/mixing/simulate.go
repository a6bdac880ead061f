package mixing

import (
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/lanes"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/random"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/summary"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Simulate adds a task's repeats to the tree, or the first of them if the pacer stops it. The
// quantities of a cell are the distance at each checkpoint and then the repeat's own rate e.
func (Experiment) Simulate(pacer *job.Pacer, ds *problem.Dataset, task *pb.Task, tree *summary.Tree) {
	f := task.GetFamily()
	rules := task.GetRules()
	if f.GetParticles() > 1 {
		simulateParticles(pacer, ds.Population, task, tree)
		return
	}
	d := len(ds.Spectrum)
	batch := int(f.GetBatch())
	times := f.GetCheckpoints()
	chains := lanes.New(ds.Sampler(batch), rules, d, batch)
	periods := make([]uint64, len(rules))
	for i, r := range rules {
		periods[i] = period(ds.Population, r)
	}
	from, _ := window(times)
	atFrom := simd.Blocks(len(rules))
	longest := slices.Max(periods)
	run := lanes.Run{
		Chains: chains, Address: random.At(f.GetProblem(), 0, random.Steps), Checkpoints: times,
		Period: slices.Min(periods), Kept: atFrom,
		Rescale: func(t uint64) {
			if t&(longest-1) == 0 {
				simd.On.Rescale(chains.Tiles, d)
				return
			}
			for i, p := range periods {
				if t&(p-1) == 0 {
					simd.On.Rescale(chains.Tiles[i:i+1], d)
				}
			}
		},
		Observe: func(q int, out []simd.Block) {
			simd.On.Measure(chains.Tiles, d, out)
			if q == from {
				copy(atFrom, out)
			}
			if q == len(times) {
				simd.On.Rates(atFrom, out, span(times))
			}
		},
	}
	run.Start, run.Exponent = start(ds.Population, f)
	run.Repeats(pacer, tree, task.GetEnd())
}

// span is the length of the window. It is 1 for a window of one checkpoint, whose rate is never read.
func span(times []uint64) float64 {
	from, _ := window(times)
	return float64(max(1, times[len(times)-1]-times[from]))
}

// start returns v with v·2^exponent the chains' first difference, in the population's coordinates.
func start(p *problem.Population, f *pb.Family) (v []float64, exponent float64) {
	v = slices.Clone(f.GetStart().GetValues())
	_, e := math.Frexp(max(slices.Max(v), -slices.Min(v)))
	for j := range v {
		v[j] = math.Ldexp(v[j], -e)
	}
	if p.Table != nil {
		v = p.Table.Rotate(v)
	}
	return v, float64(e)
}

// period is how many steps a rule's chains can take before they must be rescaled. One step grows
// them by a bounded factor. It shrinks them by at most 2^-53 unless it ends at 0, and only discrete
// inputs or a ridge can keep up that much cancellation.
func period(p *problem.Population, r *pb.Rule) uint64 {
	// The largest ξ² is 650, of the Laplace law, unless the ternary law's or a table's is larger.
	extreme := max(650, p.Ternary)
	smooth := r.GetRidge() == 0
	if p.Table != nil {
		extreme = float64(p.Table.X.Rows)
		smooth = false
	}
	for _, c := range p.Coordinates {
		smooth = smooth && c.Law != pb.Law_LAW_RADEMACHER && c.Law != pb.Law_LAW_TERNARY
	}
	growth := math.Log2(2 + math.Abs(r.GetBeta()) +
		r.GetEta()*(1+math.Abs(r.GetAlpha()))*(extreme*p.Trace()+r.GetRidge()))
	switch {
	case smooth && growth < 15:
		return 64
	case growth < 60:
		return 16
	}
	return 1
}
