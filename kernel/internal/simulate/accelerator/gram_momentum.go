package accelerator

import (
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simulate/stepping"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const (
	// Under leastBeta a period would be too short to pay. Past mostBeta, β/(1 − β) would cost over four digits.
	leastBeta, mostBeta = 0.1, 1 - 0x1p-13
	// longestPeriod divides [stepping.SettlePeriod], so trajectories are settled at a scale of 1.
	longestPeriod = 1024
)

// gramMomentum runs momentum in the Gram form at the cost of two plain steps.
//
// Left alone, residuals r with velocity m would come to rest at u = r + γm, where γ = β/(1 − β), and M = m/βᵗ would
// stay as it is. So a step only adds a multiple of its row to each of u and M, and changes one coefficient of each.
// The kernel keeps those, with t counted from the start of a period.
var gramMomentum = stepping.Path{
	Name: "Gram momentum", Accepts: onAnyProblem | feature.Named("alpha", "beta", "schedule"),
	Suits: func(c *stepping.Case, r *pb.Rule) bool {
		return c.HasGram && r.GetBeta() >= leastBeta && r.GetBeta() <= mostBeta
	},
	Form: problem.Coefficients,
	Cost: func(c *stepping.Case, _ *pb.Rule) (float64, float64) {
		return 2.4 * gramNanoseconds(c), 64*(c.N+8) + 18*float64(min(job.Last(c.Family), longestPeriod))
	},
	Runners: func(s *stepping.Shared, rules []int) (runners []stepping.Runner) {
		w := newWorkspace(s, problem.Coefficients)
		for some := range slices.Chunk(rules, len(simd.On.MomentumRows)) {
			runners = append(runners, w.momentumRunners(some)...)
		}
		return runners
	},
}

// momentumScales are the numbers of one β.
type momentumScales struct {
	gamma  float64
	period uint64
	// powers has βᵗ, up to the end of the period or of the run.
	powers []float64
}

func newMomentumScales(beta float64, last uint64) *momentumScales {
	s := &momentumScales{gamma: beta / (1 - beta), period: longestPeriod, powers: []float64{1}}
	_, exponent := math.Frexp(beta * beta * beta * beta)
	for s.period*uint64(1-exponent) > 4*300 { // so that βᵗ stays above 2^-300
		s.period /= 2
	}
	for t := range min(s.period, last) {
		s.powers = append(s.powers, s.powers[t]*beta)
	}
	return s
}

// tabulate puts the numbers of a rule's steps in the k-th place of a table, which starts at step 0.
func (s *momentumScales) tabulate(r *pb.Rule, table []simd.MomentumStep, k int) {
	for t := range table {
		powers := s.powers[uint64(t)%s.period:]
		copy(table[t].Read[2*k:], []float64{1, (r.GetAlpha() - s.gamma) * powers[0]})
		copy(table[t].Gain[2*k:], []float64{-r.GetEta() / (1 - r.GetBeta()), -r.GetEta() / powers[1]})
	}
}

// momentumRunners runs the rules that share a bundle.
func (w *workspace) momentumRunners(rules []int) (runners []stepping.Runner) {
	last := job.Last(w.Family)
	scales := make([]*momentumScales, len(rules))
	length := min(longestPeriod, last)
	table := make([]simd.MomentumStep, length+simd.GramBlock) // the kernel reads on to the end of its block
	for k, rule := range rules {
		scales[k] = newMomentumScales(w.Rules[rule].GetBeta(), last)
		scales[k].tabulate(w.Rules[rule], table[:length], k)
		w.Period = min(w.Period, scales[k].period)
	}
	for some := range slices.Chunk(w.Trajectories(rules), len(rules)*Interleaved(w.model.Width)) {
		runners = append(runners, w.momentumBundles(some, scales, table))
	}
	return runners
}

func (w *workspace) momentumBundles(
	all []stepping.Trajectory, scales []*momentumScales, table []simd.MomentumStep,
) *runner {
	m := &w.model
	size := len(scales)
	r := w.newRunner(all)
	bundles := w.newBundles(all, size, 2*size, 4)
	for i := range all {
		b, k, v := &bundles[i/size], i%size, &r.views[i]
		v[position] = contiguous(b.R[2*k*m.Stride:])
		v[velocity] = contiguous(b.R[(2*k+1)*m.Stride:])
		v[coefficients] = strided(b.A[2*k:], 4)
		v[coefficientVelocity] = strided(b.A[2*k+1:], 4)
		v[bulk] = contiguous(make([]float64, m.Width))
	}
	r.correct = func(i int, kept *state) {
		s := scales[i%size]
		ahead := s.gamma * s.powers[w.Done%s.period]
		simd.On.Axpy(-ahead, kept[velocity], kept[position])
		simd.On.Axpy(-ahead, kept[coefficientVelocity], kept[coefficients])
	}
	r.kernel = func(steps int) {
		for n := range bundles {
			bundles[n].Momentum = table[w.Done%longestPeriod:]
		}
		simd.On.MomentumRows[size-1](m, bundles, w.wholeBlocks(bundles, steps))
		for i := range all {
			if s := scales[i%size]; (w.Done+uint64(steps))%s.period == 0 {
				r.views[i][velocity].scale(s.powers[s.period], m.Width)
				r.views[i][coefficientVelocity].scale(s.powers[s.period], m.Width)
			}
		}
	}
	return r
}
