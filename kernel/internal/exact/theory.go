package exact

import (
	"math"
	"slices"
	"sort"

	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// addTheory fills in the theory table, which is about plain GD on a training set.
func addTheory(e *pb.RiskExact, ds *problem.Dataset, f *pb.Family, formulas Formulas, r *pb.Rule) {
	if !formulas.MinNorm {
		return
	}
	interpolator := ds.Interpolator()
	e.DoubtfulRank = ds.Doubtful
	if !ds.Doubtful {
		e.MinNormRisk = ds.Risk(ds.V.Combine(interpolator), ds.Wstar)
	}
	if !formulas.Filters {
		return
	}
	p := f.GetProblem()
	addFilters(e, ds, f, r.GetEta())
	if !formulas.Bounds {
		return
	}
	b := newTheorems(ds, p)
	b.norm = dot(interpolator, interpolator)
	b.fit = dot(interpolator, ds.Correlation)
	for _, t := range f.GetCheckpoints() {
		kStar, gd, sgd := b.corollary(r.GetEta(), float64(t))
		e.KStar = append(e.KStar, kStar)
		e.BoundFluctuation = append(e.BoundFluctuation, b.fluctuation(r.GetEta(), float64(t)))
		if ds.Table == nil && p.GetWstar() == nil {
			e.BoundGd = append(e.BoundGd, gd)
			e.BoundSgd = append(e.BoundSgd, sgd)
		}
	}
}

// addFilters fills in GD's bias and variance, and the risk of the ridge regression that goes with each time.
func addFilters(e *pb.RiskExact, ds *problem.Dataset, f *pb.Family, eta float64) {
	p := f.GetProblem()
	rank := len(ds.Values)
	synthetic := ds.Table == nil
	// The bias is averaged over the prior where that has a closed form.
	prior := synthetic && p.GetWstar() == nil && p.GetLatent() == 0
	// exposure[j] = ½ v_jᵀHv_j.
	exposure := make([]float64, rank)
	zero := linalg.Vector(len(ds.Spectrum))
	for j := 0; synthetic && j < rank; j++ {
		exposure[j] = ds.Risk(ds.V.Row(j), zero)
	}
	target := ds.V.Apply(ds.Wstar)
	for times := range slices.Chunk(f.GetCheckpoints(), timesAtOnce) {
		learnt := linalg.New(len(times), rank)
		ridge := linalg.New(len(times), rank)
		// leaks is what noise of unit variance adds at each time.
		leaks := make([]float64, len(times))
		for k, whole := range times {
			t := float64(whole)
			bias := 0.0
			for j, s := range ds.Values {
				left, gained := decay(eta*s, t)
				bias += left * left * exposure[j]
				leaks[k] += gained * gained * (exposure[j] / s) / float64(ds.X.Rows)
				learnt.Row(k)[j] = gained * target[j]
				ridge.Row(k)[j] = ds.Correlation[j] / (s + 1/(eta*t))
			}
			if prior {
				e.GdBias = append(e.GdBias, orInf(p.GetPriorSd()*p.GetPriorSd()*(ds.Unseen()+bias)))
			}
			if synthetic && p.GetNoiseFormula() == nil {
				e.GdVariance = append(e.GdVariance, orInf(p.GetNoiseSd()*p.GetNoiseSd()*leaks[k]))
			}
		}
		e.RidgeRisk = appendRisks(e.RidgeRisk, ds, linalg.Product(ridge, ds.V), ds.Wstar)
		// Under held-out rows, w* is not what made the training labels.
		if !prior && p.GetData().GetTestRows() == 0 {
			for k, bias := range appendRisks(nil, ds, linalg.Product(learnt, ds.V), ds.Wstar) {
				// What random features cannot fit acts as noise, even where the labels have none.
				e.GdBias = append(e.GdBias, orInf(bias+scaled(leaks[k], 2*ds.Floor)))
			}
		}
	}
}

// decay returns (1 − h)^t and one minus that.
func decay(h, t float64) (left, gained float64) {
	if h < 1 {
		x := t * math.Log1p(-h)
		return math.Exp(x), -math.Expm1(x)
	}
	left = math.Pow(1-h, t)
	return left, 1 - left
}

// theorems evaluates the bounds of Zou et al. with their hidden constants set to 1.
type theorems struct {
	n, prior, noise float64
	// norm and fit are ‖ŵ‖² and ‖ŵ‖²_Σ of the minimum-norm solution.
	norm, fit float64
	// sorted is the spectrum, falling. Entry k of the others is Σ_{i≤k} 1/λ_i, Σ_{i>k} λ_i and Σ_{i>k} λ_i².
	sorted, inverse, tail, squares []float64
}

func newTheorems(ds *problem.Dataset, p *pb.Problem) theorems {
	d := len(ds.Spectrum)
	b := theorems{
		n: float64(ds.X.Rows), prior: p.GetPriorSd() * p.GetPriorSd(), noise: p.GetNoiseSd() * p.GetNoiseSd(),
		sorted: slices.Clone(ds.Spectrum), inverse: make([]float64, d+1), tail: make([]float64, d+1),
		squares: make([]float64, d+1),
	}
	slices.Sort(b.sorted)
	slices.Reverse(b.sorted)
	for k := range d {
		b.inverse[k+1] = b.inverse[k] + 1/b.sorted[k]
		i := d - 1 - k
		b.tail[i] = b.tail[i+1] + b.sorted[i]
		b.squares[i] = b.squares[i+1] + b.sorted[i]*b.sorted[i]
	}
	return b
}

// bracket is t times the first factor of Theorem 4.2, at k† = k.
func (b *theorems) bracket(eta, t float64, k int) float64 {
	logN := math.Log(b.n)
	spread := logN * logN * math.Sqrt(logN/b.n)
	return math.Log(t)*(b.tail[0]*logN+float64(k)*spread) + spread*t*eta*b.tail[k]
}

// fluctuation is Theorem 4.2 at its best k†, which counts the λ_i above ln t/(ηt). It needs t ≥ 2.
func (b *theorems) fluctuation(eta, t float64) float64 {
	if t < 2 {
		return math.NaN()
	}
	level := math.Log(t) / (eta * t)
	k := sort.Search(len(b.sorted), func(i int) bool { return b.sorted[i] <= level })
	return b.bracket(eta, t, k) / t * min(b.norm, t*eta*b.fit)
}

// corollary returns k* and the bounds of Theorem 4.3 and Corollary 4.4.
func (b *theorems) corollary(eta, t float64) (kStar, gd, sgd float64) {
	if t == 0 {
		return math.NaN(), math.NaN(), math.NaN()
	}
	k := 0
	ridge := b.n / (eta * t)
	for k < len(b.sorted) && b.n*b.sorted[k] > ridge+b.tail[k] {
		k++
	}
	level := (ridge + b.tail[k]) / b.n
	gd = b.prior*(level*level*b.inverse[k]+b.tail[k]) + b.noise*(float64(k)+b.squares[k]/(level*level))/b.n
	return float64(k), gd, gd + (b.prior*b.tail[0]+b.noise)*eta*b.bracket(eta, t, k)
}
