package linear

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
)

// randomRule is w with up to three velocities. All its numbers are powers of 2, or 1 less one. The second result is the
// same method, but perhaps with a velocity that is a copy of the first or that nothing reads.
func randomRule(r *rand.Rand) (s, redundant Step, rest []float64) {
	k := 2 + r.IntN(3)
	s, redundant, rest = NewStep(k), NewStep(k), make([]float64, k)
	exponents := r.Perm(14)
	s.A[0], s.C[0], s.O[0], rest[0] = 1, 1, 1, 1
	for p := 1; p < k; p++ {
		exponent := 1 + exponents[p] // β is up to 0.99994
		s.A[p*k+p] = 1 - math.Ldexp(1, -exponent)
		s.A[p] = -math.Ldexp(1, -exponent-4-r.IntN(16))
		s.B[p] = 1
		s.C[p] = s.A[p] * float64(r.IntN(2))
	}
	s.B[0] = s.A[1] * float64(r.IntN(2))
	redundant.copyFrom(s)
	if last := k - 1; last > 1 && r.IntN(2) == 0 {
		if r.IntN(2) == 0 {
			redundant.A[last*k+last] = s.A[k+1]
			s.A[1] += s.A[last]
			s.C[1] += s.C[last]
		} else {
			redundant.A[last*k+last], redundant.A[last], redundant.C[last] = 1, 0, 0
		}
		s.B[last] = 0
	}
	return s, redundant, rest
}

func repeated(s Step, rest []float64, constant bool) Method {
	return Method{Size: len(rest), Constant: constant, Rest: rest, Start: func([]float64, *job.Variables) func([]Step) {
		return func(steps []Step) { steps[0].copyFrom(s) }
	}}
}

// respelt adds small whole multiples of the states to each other, but leaves the result as the first.
func respelt(r *rand.Rand, from Step) Step {
	k := len(from.B)
	s := NewStep(k)
	s.copyFrom(from)
	for range 2 * k {
		p, q, factor := 1+r.IntN(k-1), r.IntN(k), float64(r.IntN(5)-2)
		if p == q {
			continue
		}
		s.B[p] += factor * s.B[q]
		s.C[q] -= factor * s.C[p]
		for l := range k {
			s.A[p*k+l] += factor * s.A[q*k+l]
		}
		for l := range k {
			s.A[l*k+q] -= factor * s.A[l*k+p]
		}
	}
	return s
}

func TestAChangeOfStatesChangesNoValue(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	times := []uint64{1, 50, 1e4, 1e6, 1e9, 1e12}
	for trial := range 100 {
		all, _ := problem(r, 1+r.IntN(4), func(i float64) float64 { return math.Pow(i, -3) })
		spectrum := NewSpectrum(all)
		noise := Noise{Labels: float64(trial % 2), Batch: 2}
		step, redundant, rest := randomRule(r)
		natural, typed := repeated(step, rest, true), repeated(respelt(r, redundant), rest, true).Rebased()
		if trial%5 == 0 {
			natural.Ridge, typed.Ridge = 0.01, 0.01
		}
		wantGD, want := curves(t, natural, spectrum, noise, times)
		gd, exact := curves(t, typed, spectrum, noise, times)
		agree(t, fmt.Sprint(trial, step, " gd"), gd, wantGD)
		agree(t, fmt.Sprint(trial, step, " exact"), exact, want)

		means := func(m Method) (found []float64) {
			Means(job.NewPacer(t.Context()), m, []float64{0.3}, times, func(_ int, x []float64) {
				found = append(found, orInf(x[0]*x[0]))
			})
			return found
		}
		agree(t, fmt.Sprint(trial, step, " means"), means(typed), means(natural))
	}
}

// textbook is r's heavy ball in the states w and the w before.
func (r rule) textbook() Method {
	return Method{Size: 2, Constant: r.decay == 0, Start: func([]float64, *job.Variables) func([]Step) {
		step := 0.0
		return func(steps []Step) {
			step++
			b := -r.eta * math.Pow(step, -r.decay)
			w := []float64{1, 0}
			steps[0].copyFrom(Step{A: []float64{1 + r.beta, -r.beta, 1, 0}, B: []float64{b, 0}, C: w, O: w})
		}
	}}
}

func TestTextbookMomentumIsTheBuiltInRule(t *testing.T) {
	all, _ := problem(rand.New(rand.NewPCG(1, 2)), 10, func(i float64) float64 { return math.Pow(i, -3) })
	spectrum := NewSpectrum(all)
	for _, beta := range []float64{0.1, 0.9, 0.99, 0.999, 0.9999} {
		for decay, times := range map[float64][]uint64{0: {1e4, 1e6, 1e9, 1e12}, 0.1: {10, 1e5}} {
			c := rule{eta: 1e-3 * (1 - beta), beta: beta, decay: decay}
			wantGD, want := curves(t, c.method(), spectrum, Noise{Labels: 0.01, Batch: 1}, times)
			gd, exact := curves(t, c.textbook().Rebased(), spectrum, Noise{Labels: 0.01, Batch: 1}, times)
			agree(t, fmt.Sprint(c, " gd"), gd, wantGD)
			agree(t, fmt.Sprint(c, " exact"), exact, want)
		}
	}
}

func TestDualAveragingFallsAsFarAsSGD(t *testing.T) {
	all, _ := problem(rand.New(rand.NewPCG(1, 2)), 5, func(i float64) float64 { return math.Pow(i, -2) })
	const eta = 0.3
	times := []uint64{100, 10_000}
	wantGD, want := full(rule{eta: eta}, all, Noise{Batch: 1}, times)
	dual := Step{A: []float64{0, -eta, 0, 1}, B: []float64{-eta, 1}, C: []float64{1, 0}, O: []float64{1, 0}}
	for _, constant := range []bool{true, false} {
		gd, exact := curves(t, repeated(dual, []float64{0, 0}, constant).Rebased(), NewSpectrum(slices.Clone(all)),
			Noise{Batch: 1}, times)
		agree(t, "gd", gd, wantGD)
		agree(t, "exact", exact, want)
	}
}

// At critical damping, η = (1 − √β)², the error is (1 + (1 − √β)·t)·√β^t.
func TestADeepFallAtCriticalDampingKeepsItsDigits(t *testing.T) {
	const gap, steps = 0x1p-12, 1e6
	c := rule{eta: gap * gap, beta: (1 - gap) * (1 - gap)}
	left := (1 + gap*steps) * math.Exp(steps*math.Log1p(-gap))
	for _, m := range []Method{c.method(), c.textbook().Rebased()} {
		spectrum := NewSpectrum([]Coordinate{{Variance: 1, Kurtosis: 3, Target: 1, Weight: 1}})
		gd, exact := curves(t, m, spectrum, Noise{Batch: 1e30}, []uint64{steps})
		agree(t, "gd", gd, []float64{left * left / 2})
		agree(t, "exact", exact, []float64{left * left / 2})
	}
}

func TestAValueThatRoundingSpoilsIsEmpty(t *testing.T) {
	m := rule{eta: 1e-6, beta: 0.9}.textbook()
	m.Rest, m.doubtful = []float64{1, 1}, true
	spectrum := NewSpectrum([]Coordinate{
		{Variance: 1, Kurtosis: 3, Target: 1, Weight: 1}, {Variance: 0.01, Kurtosis: 3, Target: 1, Weight: 0.01},
	})
	c, _ := Risks(job.NewPacer(t.Context()), m, spectrum, Noise{Labels: 0.01, Batch: 1}, []uint64{2, 1e10})
	if math.IsNaN(c.Exact[0]) || !math.IsNaN(c.Exact[1]) || !c.LostDigits || c.OutOfReach {
		t.Errorf("got %+v, want the first risk, and the second left empty for its digits", c)
	}
}
