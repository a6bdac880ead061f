package problem

import (
	"cmp"
	"math"

	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Shape returns the rows of the training set, 0 if there is none, and the dimension that the kernels see.
func Shape(p *pb.Problem) (n, d float64) {
	n = float64(cmp.Or(p.GetN(), p.GetData().GetRows()))
	d = float64(p.GetD())
	if p.GetData() != nil {
		d = min(d, float64(p.GetData().GetRows())+1)
	}
	return n, d
}

// ExpectsGram guesses whether a problem's datasets will have a [Basis.Gram].
func ExpectsGram(p *pb.Problem) bool {
	n, d := Shape(p)
	return n > 0 && n <= d && steepness(p, n, d) <= 0.5
}

// Cost returns the seconds that it takes to prepare a dataset for a family with these features, and its bytes.
func Cost(p *pb.Problem, used feature.Set) (seconds, bytes float64) {
	n, d := Shape(p)
	seconds, bytes = 5e-6+d*2e-7, 250*d+min(2048*d, 1<<21)
	if rank := min(n, d); n > 0 {
		seconds, bytes = decompositionCost(n, d, steepness(p, n, d)), 8*(3*(n+8)*(d+8)+4*rank*rank)
		if !decomposable.Covers(used) {
			seconds = drawingCost(n, d)
		}
	}
	if used.HasAny(decomposable &^ rotatable) {
		bytes *= 2 // a start has its own nodes or rows
	}
	if latent := float64(p.GetLatent()); latent > 0 {
		seconds += decompositionCost(latent, d, steepness(p, latent, d))
		bytes += 8 * (3*(latent+8)*(d+8) + 4*d*d)
	}
	return seconds, bytes
}

// drawingCost is the seconds that it takes to draw an n × d matrix.
func drawingCost(n, d float64) float64 { return (1.5e4 + 20*n + 8*n*d) * 1e-9 }

// decompositionCost is the seconds that it takes to draw and decompose an n × d matrix of some [steepness].
func decompositionCost(n, d, steep float64) float64 {
	rank := min(n, d)
	squared := 0.05*n*d*rank + 0.25*rank*rank*rank + 100*rank*rank
	direct := 0.6*n*d*rank + 1.2*rank*rank*rank
	return drawingCost(n, d) + (squared+steep*direct)*1e-9
}

// steepness guesses the chance that an n × d matrix drawn with a problem's spectrum is too ill-conditioned to be
// decomposed through its square, whose condition number must stay under 1e8. Real data is taken to be mild.
func steepness(p *pb.Problem, n, d float64) float64 {
	variances := p.GetSpectrum().GetValues()
	rank := min(n, d)
	if len(variances) == 0 {
		return 0
	}
	first, last := variances[0], variances[min(int(rank), len(variances))-1]
	// Sampling lowers the least singular value by this factor (Marchenko and Pastur), down to about 1/rank.
	edge := max(1-math.Sqrt(rank/max(n, d)), 0.5/rank)
	condition := max(first, last, 1e-300) / min(first, last) / (edge * edge)
	return min(max(math.Log10(condition)-7.5, 0), 1)
}

// TableCost estimates the decomposition of real data with d inputs, whose held-out rows get up to two of their own.
func TableCost(rows, held, d float64) job.Cost {
	rank := min(rows, d)
	seconds := decompositionCost(rows, d, 0) + (20+0.1*rank)*(rows+held)*d*1e-9
	if held > 0 {
		seconds += decompositionCost(held, d, 0)
	}
	return job.Cost{Setup: seconds, Shared: 32*(rows+held)*(d+8) + 32*rank*rank}
}
