package accelerator

import (
	"math/bits"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simulate/general"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simulate/stepping"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// mostAcross is the largest d at which the general path is quicker on plain SGD, with its repeats across the lanes.
const mostAcross = 24

// primalSGD runs plain SGD on w, and makes one pass over it for a step and the next residual. Up to d = 64 it has the
// bits of the general path.
var primalSGD = stepping.Path{
	Name: "primal SGD", Accepts: onAnyProblem | feature.Named("schedule"), Suits: hasRows,
	Form: problem.Weights,
	Cost: func(c *stepping.Case, _ *pb.Rule) (float64, float64) { return 0.7 + 0.07*c.D, 16 * (c.D + 8) },
	Runners: func(s *stepping.Shared, rules []int) (runners []stepping.Runner) {
		if general.LiesAcross(s) && s.D <= mostAcross {
			return general.Path.Runners(s, rules)
		}
		w := newWorkspace(s, problem.Weights)
		for len(rules) > 0 {
			sharing := min(2, bits.Len(uint(len(rules)))-1)
			for some := range slices.Chunk(s.Trajectories(rules[:1<<sharing]), 4*inCache(w.model.Width)) {
				runners = append(runners, w.primalGroups(some, sharing))
			}
			rules = rules[1<<sharing:]
		}
		return runners
	},
}

// primalGroups takes trajectories that come in runs of 2^sharing with the same repeat.
func (w *workspace) primalGroups(all []stepping.Trajectory, sharing int) *runner {
	r := w.newRunner(all)
	groups := make([]simd.PrimalGroup, (len(all)+3)/4)
	for i := range 4 * len(groups) {
		g, k := &groups[i/4], i%4
		if k == 0 {
			g.W = simd.Floats(4 * w.model.Width)
		}
		if i >= len(all) {
			g.Picks[k] = g.Picks[k-1] // with a gain of 0 it stays at 0
			continue
		}
		g.Picks[k] = w.Samples.Picks[all[i].Repeat]
		g.Gain[k] = w.Rules[all[i].Rule].GetEta()
		r.views[i][position] = laidOut(g.W, simd.GroupIndex, k)
	}
	r.kernel = func(steps int) {
		for n := range groups {
			groups[n].Pending = [4]float64{}
			for _, picks := range groups[n].Picks {
				fill(picks[1:], steps, 0)
			}
		}
		simd.On.Primal[sharing](&w.model, groups, steps+1)
	}
	return r
}
