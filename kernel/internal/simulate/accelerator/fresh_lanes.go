package accelerator

import (
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/sample"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simulate/stepping"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// freshLanes runs a constant rule on narrow draws, with a repeat in each vector lane.
var freshLanes = stepping.Path{
	Name: "fresh lanes", Accepts: onAnyProblem | feature.Named("alpha", "beta", "ridge", "batch"),
	Suits: func(c *stepping.Case, _ *pb.Rule) bool { return c.Scheme == sample.NarrowDraws },
	Form:  problem.Errors, ReadsLanes: true,
	Cost: func(c *stepping.Case, _ *pb.Rule) (float64, float64) {
		return float64(c.Family.GetBatch()) * (0.3*c.D + 0.4), 32 * (c.D + 8)
	},
	Runners: func(s *stepping.Shared, rules []int) (runners []stepping.Runner) {
		w := newWorkspace(s, problem.Errors)
		// Tiles take each step in turn, so only as many go together as stay in the first cache.
		for some := range slices.Chunk(rules, max(2, min(8, 32/int(s.D)))) {
			runners = append(runners, w.tiles(some))
		}
		return runners
	},
}

func (w *workspace) tiles(rules []int) *runner {
	batch := int(w.Family.GetBatch())
	tiles := make([]simd.Tile, len(rules))
	for k, i := range rules {
		r := w.Rules[i]
		tiles[k].Coefficients = simd.NewCoefficients(r.GetEta(), r.GetAlpha(), r.GetBeta(), r.GetRidge(), batch)
		tiles[k].State = simd.Floats(2 * simd.Lanes * w.model.Width)
	}
	r := w.newRunner(w.Trajectories(rules))
	for i, t := range r.trajectories {
		lane := tiles[i%len(rules)].State[t.Repeat:]
		r.views[i][position] = strided(lane, 2*simd.Lanes)
		r.views[i][velocity] = strided(lane[simd.Lanes:], 2*simd.Lanes)
	}
	samples := &simd.Samples{
		D: int(w.D), Stride: w.Samples.LaneStride, Noisy: 1, Target: w.Dataset.Wstar,
		Dots: simd.Floats(simd.Lanes * batch),
	}
	r.kernel = func(steps int) {
		samples.X = w.Samples.Lanes
		simd.On.ChainsFull(samples, tiles, steps)
	}
	return r
}
