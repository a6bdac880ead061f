package mixing

import (
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Exact returns a cell's values that need no sampling, or nil if the pacer stops it.
func (Experiment) Exact(pacer *job.Pacer, ds *problem.Dataset, f *pb.Family, r *pb.Rule, _ bool) *pb.Exact {
	nan := math.NaN()
	e := &pb.MixingExact{
		Log10Distance:  slices.Repeat([]float64{nan}, len(f.GetCheckpoints())),
		SpectralRadius: nan, PseudospectralRadius: nan, BlockRadius: nan, Lemma7Bound: nan,
	}
	exact := &pb.Exact{Experiment: &pb.Exact_Mixing{Mixing: e}}
	if _, ok := recursion(f.GetProblem()); !ok {
		return exact
	}
	o := newOperator(ds.Population, f.GetBatch())
	v, exponent := start(ds.Population, f)
	linear, state, stride := o.moments(r, v)
	defer pacer.Loops.Keep("distances", func(tape *job.Tape) { tape.Hold(e.GetLog10Distance()) })()
	if !linear.Powers(pacer, state, f.GetCheckpoints(), func(k int, x []float64, scale float64) {
		sum := 0.0
		for i := range v {
			m := x[i*stride:]
			sum += 2*(m[0]-m[1]) + m[2] // v² + (v − m)²
		}
		e.Log10Distance[k] = math.Log10(max(sum, 0)) + (scale+2*exponent)*(math.Ln2/math.Ln10)
	}) {
		return nil
	}
	rate := o.rate(r)
	e.Rate = &rate
	e.SpectralRadius = math.Exp(-rate)
	if ds.Table == nil {
		e.BlockRadius = o.blockRadius(r)
		e.Lemma7Bound = e.GetBlockRadius() + f.GetEpsilon() +
			3*(1+r.GetAlpha())*(1+r.GetAlpha())/float64(o.batch)*couplingNorm(r.GetEta(), o.spectrum)
		if hasPseudospectrum(f.GetProblem()) {
			e.PseudospectralRadius = pseudospectralRadius(o.dense(r), e.GetSpectralRadius(), f.GetEpsilon())
		}
	}
	return exact
}

// ExactRate is −ln ρ, negative where the chains diverge in mean square, and NaN past the stated size.
func ExactRate(p *problem.Population, f *pb.Family, r *pb.Rule) float64 {
	if _, ok := recursion(f.GetProblem()); !ok {
		return math.NaN()
	}
	return newOperator(p, f.GetBatch()).rate(r)
}

// storedRate is the exact rate. A record may hold only the radius.
func storedRate(e *pb.MixingExact) float64 {
	if e != nil && e.Rate != nil {
		return e.GetRate()
	}
	return 0 - math.Log(e.GetSpectralRadius())
}

// blockRadius is the largest ρ(J_i).
func (o operator) blockRadius(r *pb.Rule) (largest float64) {
	// The ends of the spectrum usually decide, and then one test clears each other coordinate.
	for i := range o.spectrum {
		test, floor := o.block((i + len(o.spectrum) - 1) % len(o.spectrum)).above(r)
		if !test(math.Nextafter(largest, math.Inf(1))) {
			largest = max(largest, threshold(test, max(floor, largest), 0))
		}
	}
	return largest
}

// couplingNorm is ‖σσᵀ − diag(σ)²‖₂ for σ = η·spectrum, which is free of units.
// It is the Perron root, the z with Σ σ_i²/(z + σ_i²) = 1.
func couplingNorm(eta float64, spectrum []float64) float64 {
	return threshold(func(z float64) bool {
		sum := 0.0
		for _, s := range spectrum {
			s *= eta
			sum += s * s / (z + s*s)
		}
		return sum <= 1
	}, 0, 0)
}
