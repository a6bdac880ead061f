package accelerator

import (
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simulate/stepping"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// gramSGD runs plain SGD on the residuals XXᵀa − y and the coefficients a, at n multiplies a step.
var gramSGD = stepping.Path{
	Name: "Gram SGD", Accepts: onAnyProblem | feature.Named("schedule", "average"), Suits: hasGram,
	Form: problem.Coefficients,
	Cost: func(c *stepping.Case, _ *pb.Rule) (float64, float64) { return gramNanoseconds(c), 64 * (c.N + 8) },
	Runners: func(s *stepping.Shared, rules []int) (runners []stepping.Runner) {
		w := newWorkspace(s, problem.Coefficients)
		for len(rules) > 0 {
			size := min(8, len(rules))
			if size < 7 {
				bundles := (size + len(simd.On.GramRows) - 1) / len(simd.On.GramRows)
				size = (size + bundles - 1) / bundles
			}
			for some := range slices.Chunk(s.Trajectories(rules[:size]), size*Interleaved(w.model.Width)) {
				runners = append(runners, w.gramBundles(some, size))
			}
			rules = rules[size:]
		}
		return runners
	},
}

func gramNanoseconds(c *stepping.Case) float64 { return 1.5 + 0.036*c.N }

// Interleaved is how many repeats a Gram kernel takes in turn, so that one computes while another waits for its last
// result. They are few enough to stay in the cache.
func Interleaved(n int) int {
	switch {
	case n <= 64:
		return 4
	case n <= 256:
		return 2
	}
	return 1
}

// gramBundles takes trajectories that come in runs of size with the same repeat.
func (w *workspace) gramBundles(all []stepping.Trajectory, size int) *runner {
	m := &w.model
	scheduled := w.averaged || w.Family.GetSchedule() != nil
	kernel, rowKernels := simd.On.GramLanes, simd.On.GramRows
	if scheduled {
		kernel, rowKernels = simd.On.ScheduledLanes, simd.On.ScheduledRows
	}
	index, vectors, coefficientStep := simd.LaneIndex, 8, 8
	if size <= len(rowKernels) {
		kernel = rowKernels[size-1]
		index = func(k, j int) int { return k*m.Stride + j }
		vectors, coefficientStep = size, 4
	}
	if scheduled {
		coefficientStep *= 2
	}
	r := w.newRunner(all)
	r.scaledLags = w.averaged
	bundles := w.newBundles(all, size, vectors, coefficientStep)
	for i, t := range all {
		b, k, v := &bundles[i/size], i%size, &r.views[i]
		b.Gain[k] = -w.Rules[t.Rule].GetEta()
		v[position] = laidOut(b.R, index, k)
		v[coefficients] = strided(b.A[k:], coefficientStep)
		v[bulk] = contiguous(make([]float64, m.Width))
		if w.averaged {
			v[lag] = strided(b.A[coefficientStep/2+k:], coefficientStep)
		}
	}
	r.kernel = func(steps int) { kernel(m, bundles, w.wholeBlocks(bundles, steps)) }
	return r
}

// newBundles makes one for each run of size trajectories, with so many vectors of residuals and of coefficients.
func (w *workspace) newBundles(all []stepping.Trajectory, size, residuals, coefficients int) []simd.Bundle {
	bundles := make([]simd.Bundle, len(all)/size)
	for n := range bundles {
		bundles[n].R = simd.Floats(residuals * w.model.Stride)
		bundles[n].A = simd.Floats(coefficients * w.model.Stride)
		bundles[n].Picks = w.Samples.Picks[all[n*size].Repeat][1:]
	}
	return bundles
}

// wholeBlocks fills the last block of steps with the row of zeros, and returns the steps with those.
func (w *workspace) wholeBlocks(bundles []simd.Bundle, steps int) int {
	for n := range bundles {
		fill(bundles[n].Picks, steps, uint32(w.model.Width))
	}
	return (steps + simd.GramBlock - 1) / simd.GramBlock * simd.GramBlock
}
