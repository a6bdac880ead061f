package linear

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
)

// rule is heavy ball with extrapolation. Its step falls like step^-decay, and its average has the weight
// 1/step if uniform is set, and else that of ema.
type rule struct {
	eta, alpha, beta, ridge, decay, ema float64
	uniform, hasStart                   bool
}

func (r rule) weight(step float64) float64 {
	if r.uniform {
		return 1 / step
	}
	return 1 - r.ema
}

func (r rule) method() Method {
	m := Method{Size: 2, Ridge: r.ridge, Constant: r.decay == 0, Rest: []float64{1, 0}, HasStart: r.hasStart}
	if r.alpha == 0 && r.beta == 0 {
		m.Size, m.Rest = 1, m.Rest[:1]
	}
	m.Start = func([]float64, *job.Variables) func([]Step) {
		step := 0.0
		return func(steps []Step) {
			step++
			b := -r.eta * math.Pow(step, -r.decay)
			copy(steps[0].A, []float64{1, r.beta, 0, r.beta})
			copy(steps[0].B, []float64{b, b})
			copy(steps[0].C, []float64{1, r.alpha})
			steps[0].O[0] = 1
			if r.hasStart {
				steps[0].Initial[0] = 1
			}
		}
	}
	if !r.uniform && r.ema == 0 {
		return m
	}
	return m.Averaged(!r.uniform, func(*job.Variables) func() float64 {
		step := 0.0
		return func() float64 {
			step++
			return r.weight(step)
		}
	})
}

// full is the recursion for every coordinate, on (w − w*, velocity, average − w*).
func full(r rule, all []Coordinate, noise Noise, times []uint64) (gd, exact []float64) {
	type moments struct {
		mean       [3]float64
		covariance [3][3]float64
	}
	states := make([]moments, len(all))
	for i, c := range all {
		states[i].mean = [3]float64{c.Start - c.Target, 0, c.Start - c.Target}
	}
	ahead := func(s *moments) float64 {
		z, c := s.mean[0]+r.alpha*s.mean[1], &s.covariance
		return z*z + c[0][0] + r.alpha*(2*c[0][1]+r.alpha*c[1][1])
	}
	nextBatch := func() float64 { return noise.Batch }
	if noise.Batches != nil {
		nextBatch = noise.Batches(nil)
	}
	for t := uint64(1); len(gd) < len(times); t++ {
		batch := nextBatch()
		eta, rho := r.eta*math.Pow(float64(t), -r.decay), r.weight(float64(t))
		b := [3]float64{-eta, -eta, -eta * rho}
		residual := noise.Labels
		for i, c := range all {
			residual += c.Variance * ahead(&states[i])
		}
		var bias, variance float64
		for i, c := range all {
			h := eta * (c.Variance + r.ridge)
			keep := r.beta - r.alpha*h
			m := [3][3]float64{{1 - h, keep, 0}, {-h, keep, 0}, {rho * (1 - h), rho * keep, 1 - rho}}
			old := &states[i]
			added := c.Variance * (residual + (c.Kurtosis-2)*c.Variance*ahead(old)) / batch
			var next moments
			for p := range 3 {
				next.mean[p] = dot(m[p][:], old.mean[:]) + b[p]*r.ridge*c.Target
				var row [3]float64
				for q := range 3 {
					row[q] = dot(m[p][:], old.covariance[q][:])
				}
				for q := range 3 {
					next.covariance[p][q] = dot(row[:], m[q][:]) + b[p]*b[q]*added
				}
			}
			*old = next
			bias += c.Weight * next.mean[2] * next.mean[2] / 2
			variance += c.Weight * next.covariance[2][2] / 2
		}
		if t == times[len(gd)] {
			gd, exact = append(gd, bias), append(exact, bias+variance)
		}
	}
	return gd, exact
}

func problem(r *rand.Rand, d int, variance func(i float64) float64) (all []Coordinate, trace float64) {
	for i := range d {
		v := variance(float64(i + 1))
		all = append(all, Coordinate{Variance: v, Kurtosis: 3, Target: r.NormFloat64(), Weight: v})
		trace += v
	}
	return all, trace
}

func curves(t *testing.T, m Method, s *Spectrum, noise Noise, times []uint64) (gd, exact []float64) {
	t.Helper()
	c, _ := Risks(job.NewPacer(t.Context()), m, s, noise, times)
	return c.GD, c.Exact
}

func agree(t *testing.T, what string, got, want []float64) {
	t.Helper()
	for k := range want {
		if got[k] != want[k] && !(math.Abs(got[k]-want[k]) <= 1e-9*min(want[k], math.MaxFloat64)+1e-260) {
			t.Errorf("%s at checkpoint %d is %v, want %v", what, k, got[k], want[k])
		}
	}
}

func TestAStartAndAChangingBatchFollowTheFullRecursion(t *testing.T) {
	for seed := range uint64(80) {
		r := rand.New(rand.NewPCG(seed, 24))
		either := func(x float64) float64 { return x * float64(r.IntN(2)) }
		all, trace := problem(r, []int{3, 600}[seed%2], func(i float64) float64 { return 1 / (i * i) })
		ofTarget, ofNoise, kept, shift := either(1), either(2), min(float64(r.IntN(4)), 1), either(0.5)
		for i := range all {
			c := &all[i]
			c.Target *= kept
			c.Start = ofTarget*c.Target + ofNoise*r.NormFloat64()
			c.Weight *= math.Pow(float64(i+1), shift)
		}
		m := rule{eta: 0.1 / trace, beta: either(0.5), ridge: either(0.01), decay: either(0.3), hasStart: true}
		m.alpha, m.uniform = either(m.beta), r.IntN(4) == 0
		noise := Noise{Labels: either(0.3), Batch: 2}
		if r.IntN(3) == 0 {
			noise.Batches = func(*job.Variables) func() float64 {
				step := 0
				return func() float64 {
					step++
					return float64(1 + step/3)
				}
			}
		}
		times := [][]uint64{{1, 2, 30, 3000}, {1, 2, 300}}[seed%2]
		wantGD, want := full(m, all, noise, times)
		first := 0.0
		for _, c := range all {
			first += c.Weight * (c.Start - c.Target) * (c.Start - c.Target) / 2
		}
		gd, exact := curves(t, m.method(), NewSpectrum(all), noise, append([]uint64{0}, times...))
		agree(t, fmt.Sprintf("seed %d: GD", seed), gd, append([]float64{first}, wantGD...))
		agree(t, fmt.Sprintf("seed %d: the risk", seed), exact, append([]float64{first}, want...))
	}
}

func TestCompressedRecursionFollowsTheFullOne(t *testing.T) {
	const d = 1000
	compressed := 0
	for name, variance := range map[string]func(i float64) float64{
		"equal":    func(float64) float64 { return 1 },
		"flat":     func(i float64) float64 { return 1 + i/d },
		"ramp":     func(i float64) float64 { return (i - 1) / d },
		"power":    func(i float64) float64 { return math.Pow(i, -1.3) },
		"steep":    func(i float64) float64 { return math.Exp(-i / 3) },
		"clusters": func(i float64) float64 { return math.Pow(1e-4, math.Mod(i, 2)) * (1 + i/(9*d)) },
	} {
		r := rand.New(rand.NewPCG(uint64(len(name)), 2))
		all, trace := problem(r, d, variance)
		top := slices.MaxFunc(all, func(a, b Coordinate) int { return int(math.Copysign(1, a.Variance-b.Variance)) })
		for k, c := range []struct {
			rule
			Noise
		}{
			{rule{eta: r.Float64() / trace, decay: 0.5, uniform: true}, Noise{Labels: 0.3, Batch: 1}},
			{
				rule{eta: 0.1 / trace, alpha: 1, beta: 0.8, ridge: 0.01 * r.Float64(), ema: 0.9},
				Noise{Labels: 1, Batch: 2},
			},
			{rule{eta: 0.5 / top.Variance, beta: 0.99 + 0.009*r.Float64()}, Noise{Batch: 1e6}},
			{rule{eta: 1.99 / (trace + 2*top.Variance)}, Noise{Labels: 0.01, Batch: 1}}, // near divergence
			// far into the fall, if the spectrum lets it
			{rule{eta: 0.5 / top.Variance}, Noise{Batch: 1e4}},
		} {
			varied := slices.Clone(all)
			for i := 0; k < 2 && i < d; i++ {
				varied[i].Kurtosis = []float64{1, 6}[i%2]
				if k == 0 {
					varied[i].Weight = r.Float64()
				}
			}
			times := []uint64{1, 30, 250, 600}
			wantGD, want := full(c.rule, varied, c.Noise, times)
			spectrum := NewSpectrum(varied)
			compressed += min(1, len(spectrum.plain().levels)-1)
			gd, exact := curves(t, c.method(), spectrum, c.Noise, times)
			agree(t, fmt.Sprint(name, " ", k, " gd"), gd, wantGD)
			agree(t, fmt.Sprint(name, " ", k, " exact"), exact, want)
		}
	}
	if compressed < 18 {
		t.Errorf("only %d spectra were compressed", compressed)
	}
}

func TestShallowLevelsServeOnlyUntilTheirLumpMoves(t *testing.T) {
	all, _ := problem(rand.New(rand.NewPCG(7, 8)), 800, func(i float64) float64 { return math.Pow(i, -2.5) })
	times := []uint64{10, 200, 1500, 4000}
	noise := Noise{Labels: 0.01, Batch: 1e4}
	for _, c := range []rule{{eta: 1, decay: 0.5}, {eta: 1, decay: 0.01, beta: 0.999}, {eta: 0.1, uniform: true}} {
		spectrum := NewSpectrum(slices.Clone(all))
		wantGD, want := full(c, all, noise, times)
		gd, exact := curves(t, c.method(), spectrum, noise, times)
		agree(t, fmt.Sprint(c, " gd"), gd, wantGD)
		agree(t, fmt.Sprint(c, " exact"), exact, want)

		shallowest := spectrum.plain().levels[1]()
		first := evaluation{pacer: job.NewPacer(t.Context()), method: c.method(), nodes: shallowest, noise: noise}
		first.run(times, times)
		if len(first.exact) == 0 || len(first.exact) == len(times) {
			t.Fatalf("%v: the shallowest level gave %d values", c, len(first.exact))
		}
		agree(t, fmt.Sprint(c, " shallow"), first.exact, want[:len(first.exact)])
	}
}

func TestSquaringFollowsTheFullRecursion(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for trial := range 24 {
		all, trace := problem(r, 1+r.IntN(6), func(i float64) float64 { return math.Pow(i, -2) })
		c := rule{eta: 0.02 * r.Float64() / trace, ridge: float64(trial % 2 * r.IntN(2))}
		c.ema = 0.99 * float64(trial/2%2)
		if trial/4%2 == 1 {
			c.alpha, c.beta = r.Float64(), 0.9
		}
		all[0].Weight += float64(trial / 8 % 2)
		noise := Noise{Labels: float64(trial % 3 / 2), Batch: 2}
		times := []uint64{1, 77, 5000, 20_000}
		_, want := full(c, all, noise, times)
		got := make([]float64, len(times))
		newSystem(c.method(), NewSpectrum(all).plain().levels[0](), noise).risks(job.NewPacer(t.Context()), times, got)
		agree(t, fmt.Sprint("trial ", trial), got, want)
	}
}

// One Gaussian coordinate has the closed form v_t = a^t·(1 − v) + v, with a = 1 − 2η + 3η² and v = η²s²/(1 - a).
func TestAnyTimeKeepsItsDigits(t *testing.T) {
	for _, c := range [][3]float64{{1e-12, 0, 1e12}, {3e-10, 0, 1e12}, {1e-11, 4, 1e12}, {1e-7, 1, 1e7}} {
		eta, labels, steps := c[0], c[1], c[2]
		spectrum := NewSpectrum([]Coordinate{{Variance: 1, Kurtosis: 3, Target: 1, Weight: 1}})
		noise := Noise{Labels: labels, Batch: 1}
		gd, exact := curves(t, rule{eta: eta}.method(), spectrum, noise, []uint64{uint64(steps)})
		fall, stationary := eta*(2-3*eta), eta*labels/(2-3*eta)
		agree(t, "gd", gd, []float64{math.Exp(2*steps*math.Log1p(-eta)) / 2})
		agree(t, "exact", exact, []float64{(math.Exp(steps*math.Log1p(-fall))*(1-stationary) + stationary) / 2})
	}
}

func TestAValueDoesNotDependOnTheOtherTimes(t *testing.T) {
	all, _ := problem(rand.New(rand.NewPCG(5, 6)), 3000, func(i float64) float64 { return i / 3000 })
	spectrum := NewSpectrum(all)
	times := []uint64{3, 100, 900}
	for _, c := range []rule{{eta: 0.5, beta: 0.99}, {eta: 0.5, beta: 0.99, uniform: true}} {
		gd, exact := curves(t, c.method(), spectrum, Noise{Batch: 1e6}, times)
		for k := range times {
			ownGD, own := curves(t, c.method(), spectrum, Noise{Batch: 1e6}, times[k:k+1])
			if ownGD[0] != gd[k] || own[0] != exact[k] {
				t.Errorf("%v at %d: %v and %v alone, but %v and %v", c, times[k], ownGD, own, gd[k], exact[k])
			}
		}
	}
}
