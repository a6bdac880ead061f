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

// These run the whole built-in rule, with one pass over its vectors for a step.
var (
	gramRule = wholeRule("Gram rule", problem.Coefficients, hasGram, func(c *stepping.Case, rows float64) float64 {
		return 6 + 0.17*c.N + (rows-1)*(3+0.07*c.N)
	})
	gaussianRule = wholeRule("Gaussian batches", problem.Errors,
		func(c *stepping.Case, _ *pb.Rule) bool { return c.Scheme == sample.GaussianBatches },
		func(c *stepping.Case, _ float64) float64 { return 15 + 0.2*c.D })
)

func wholeRule(
	name string, form problem.Form, suits func(*stepping.Case, *pb.Rule) bool,
	nanoseconds func(c *stepping.Case, rowsPerStep float64) float64,
) stepping.Path {
	return stepping.Path{
		Name: name, Accepts: onAnyProblem | feature.BuiltInRule, Suits: suits, Form: form,
		Cost: func(c *stepping.Case, _ *pb.Rule) (float64, float64) {
			width := c.D
			if form == problem.Coefficients {
				width = 2 * c.N
			}
			return nanoseconds(c, float64(c.Scheme.RowsPerStep(c.Family))), 32 * (width + 8)
		},
		Runners: func(s *stepping.Shared, rules []int) (runners []stepping.Runner) {
			w := newWorkspace(s, form)
			for some := range slices.Chunk(s.Trajectories(rules), inCache(w.model.Width)) {
				runners = append(runners, w.ruleStates(some))
			}
			return runners
		},
	}
}

// inCache is how many trajectories of some width take turns, so that one computes while another waits for its last
// result.
func inCache(width int) int { return max(1, min(4, 512/width)) }

func (w *workspace) ruleStates(all []stepping.Trajectory) *runner {
	r := w.newRunner(all)
	gram := w.form == problem.Coefficients
	states := make([]simd.RuleState, len(all))
	for i, t := range all {
		rule := w.Rules[t.Rule]
		vector := func(p part, needed bool) (x []float64) {
			if needed {
				x = simd.Floats(w.model.Width)
				r.views[i][p] = contiguous(x)
			}
			return x
		}
		momentum := rule.GetAlpha() != 0 || rule.GetBeta() != 0
		states[i] = simd.RuleState{
			Alpha: rule.GetAlpha() + 0, Beta: rule.GetBeta(),
			Shrink: 0 - float64(rule.GetEta()*rule.GetRidge()), Gain: -rule.GetEta() / float64(w.Family.GetBatch()),
			X: vector(position, true), Speed: vector(velocity, momentum),
			A: vector(coefficients, gram), ASpeed: vector(coefficientVelocity, gram && momentum),
			Lag: vector(lag, w.averaged), Picks: w.Samples.Picks[t.Repeat][1:],
		}
		vector(bulk, gram && rule.GetRidge() == 0) // a ridge shrinks all of a, and with it the errors
	}
	kernel := simd.On.RuleGaussian
	if gram {
		kernel = simd.On.RuleGram
	}
	c := make([]float64, w.Scheme.RowsPerStep(w.Family))
	sum := simd.Floats(w.model.Width)
	r.kernel = func(steps int) { kernel(&w.model, states, steps, c, sum) }
	return r
}
