// Package linear computes the exact values of linear methods: the built-in rule with any schedule and average, and
// whatever else can be written as a [Method].
//
// [Means] follows the mean along each eigenvalue, which is GD. [Risks] adds the second moments on fresh samples. It
// works on a [Spectrum], which stands for up to a million coordinates by some hundreds of nodes, and either takes
// every step (walk.go) or, where all steps are alike, squares the map of one (square.go). A typed update
// is first given states that keep its digits (rest.go and canonical.go).
package linear

import (
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
)

// Step is one update of a method with k state vectors s, coordinate by coordinate:
//
//	s⁺ = A·s + B·g(Cᵀs),   result = Oᵀs⁺,
//
// where g is the gradient. A is k × k, by rows. Initial is s before the first step for w₀ = 1, and is 0 unless the
// method has a start.
type Step struct{ A, B, C, O, Initial []float64 }

// NewStep returns zeros.
func NewStep(k int) Step {
	all := make([]float64, k*k+4*k)
	return Step{all[4*k:], all[:k:k], all[k : 2*k : 2*k], all[2*k : 3*k : 3*k], all[3*k : 4*k : 4*k]}
}

// distance returns entry p of the first state less the rest, for w* = 1 and some w₀.
func (s Step) distance(p int, rest []float64, start float64) float64 {
	if start == 0 {
		return -rest[p]
	}
	return start*s.Initial[p] - rest[p]
}

// Hold saves or restores the step.
func (s Step) Hold(tape *job.Tape) { tape.Hold(s.A, s.B, s.C, s.O) }

func (s Step) copyFrom(from Step) {
	copy(s.A, from.A)
	copy(s.B, from.B)
	copy(s.C, from.C)
	copy(s.O, from.O)
	copy(s.Initial, from.Initial)
}

// Method is a sequence of steps from s = 0, or from w₀ times [Step.Initial].
type Method struct {
	// Size is k.
	Size  int
	Ridge float64
	// Constant is set if all steps are alike, and BySpectrum if a step depends on the coordinate's variance.
	Constant, BySpectrum bool
	// HasStart is set if w₀ need not be 0.
	HasStart bool
	// Rest is the state, in units of w*, at which the method would stay without noise or ridge. The recursions
	// follow the distance from it, so that tiny risks keep their digits. Any other vector gives the same values but
	// for that.
	Rest []float64
	// Start returns a function that fills in update 1, then 2 and so on: for each of the variances if BySpectrum is
	// set, and otherwise once. It adds to state, which may be nil, all that the function remembers.
	Start func(variances []float64, state *job.Variables) (next func(steps []Step))
	// Breaks goes with BySpectrum. It returns the rising variances at which the steps may not be smooth: each is the
	// least of a new piece.
	Breaks func() []float64
	// Filling is the seconds that formulas take to fill in an update, and FillingEach what they add for each variance
	// if BySpectrum is set. They serve estimates, and decide nothing.
	Filling, FillingEach float64
	// doubtful is set if the states were not chosen by hand, so that rounding has to be checked.
	doubtful bool
}

// Steps makes room for one update of the method on so many variances.
func (m Method) Steps(variances int) []Step {
	if !m.BySpectrum {
		variances = 1
	}
	steps := make([]Step, variances)
	for i := range steps {
		steps[i] = NewStep(m.Size)
	}
	return steps
}

// stepByStep returns a constant method as one that cannot be squared.
func (m Method) stepByStep() Method {
	walked := m
	walked.Constant = false
	walked.Start = func(variances []float64, _ *job.Variables) func([]Step) {
		only := m.Steps(len(variances))
		m.Start(variances, nil)(only)
		return func(steps []Step) {
			for j, s := range only {
				steps[j].copyFrom(s)
			}
		}
	}
	return walked
}

// Averaged returns the method whose result is a running average of m's. weights starts the sequence of the newest
// iterate's weight, which is the same at every step if constant is set.
func (m Method) Averaged(constant bool, weights func(state *job.Variables) (next func() float64)) Method {
	k := m.Size
	averaged := m
	averaged.Size = k + 1
	averaged.Constant = m.Constant && constant
	averaged.Rest = append(slices.Clone(m.Rest), 1)
	averaged.Start = func(variances []float64, state *job.Variables) func([]Step) {
		inner := m.Steps(len(variances))
		nextStep := m.Start(variances, state)
		nextWeight := weights(state)
		return func(steps []Step) {
			nextStep(inner)
			weight := nextWeight()
			for i, s := range inner {
				s.average(steps[i], weight)
			}
		}
	}
	return averaged
}

// average fills in the step with one more state, u⁺ = (1 − weight)·u + weight·Oᵀs⁺, which is its result.
func (s Step) average(to Step, weight float64) {
	k := len(s.B)
	last := to.A[k*(k+1):]
	for p := range k {
		to.B[p] = s.B[p]
		to.C[p] = s.C[p]
		to.Initial[p] = s.Initial[p]
		sum := 0.0
		for q, o := range s.O {
			to.A[p*(k+1)+q] = s.A[p*k+q]
			sum += o * s.A[q*k+p]
		}
		last[p] = weight * sum
	}
	last[k] = 1 - weight
	to.B[k] = weight * dot(s.O, s.B)
	to.O[k] = 1
	to.Initial[k] = dot(s.O, s.Initial)
}

func dot(x, y []float64) (sum float64) {
	for i, v := range x {
		sum += v * y[i]
	}
	return sum
}

// roundingShare is how much of its terms a sum may be, and still be taken for their rounding.
const roundingShare = 0x1p-50

// Excess returns x·rest − own. It is 0 where only rounding keeps it from being so, as with 0.9 + 0.1 − 1.
func Excess(x, rest []float64, own float64) float64 {
	sum := -own
	size := math.Abs(own)
	for i, v := range x {
		sum += v * rest[i]
		size += math.Abs(v * rest[i])
	}
	if math.Abs(sum) <= roundingShare*size {
		return 0
	}
	return sum
}

// shifted is a constant step on the distance δ from a rest, for one variance and w* = 1:
//
//	δ⁺ = δ + change·δ + drive,   z − w* = Cᵀδ + ahead,   result − w* = Oᵀδ + off.
//
// The identity is left out of change, since 1 − ησ would lose the digits of a tiny ησ.
type shifted struct {
	Step
	change, drive []float64
	ahead, off    float64
}

func newShifted(k int) *shifted {
	return &shifted{change: make([]float64, k*k), drive: make([]float64, k)}
}

func (s *shifted) set(step Step, variance, ridge float64, rest []float64) {
	k := len(rest)
	s.Step = step
	s.ahead = Excess(step.C, rest, 1)
	s.off = Excess(step.O, rest, 1)
	curvature := variance + ridge
	for p, b := range step.B {
		row := step.A[p*k:][:k]
		for q, a := range row {
			if p == q {
				a--
			}
			s.change[p*k+q] = a + curvature*b*step.C[q]
		}
		s.drive[p] = Excess(row, rest, rest[p]) + b*(curvature*s.ahead+ridge)
	}
}
