package problem

import (
	"math"

	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/random"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// project turns a problem with latent coordinates into the Gaussian one that its learner faces, in the
// eigenvectors of the features' covariance.
//
// With W the projection and A = H^½W, the features have the covariance AᵀA, the best weights solve Aθ ≈ H^½w* by
// least squares, and what they leave over is independent of the features. So it is both a floor of the risk and
// more noise in the labels.
func (ds *Dataset) project(p *pb.Problem, index uint32) {
	d, latent := int(p.GetD()), int(p.GetLatent())
	// A fit takes a mean over the rows, which this scale makes a sum.
	scales := linalg.Vector(latent)
	for i, variance := range p.GetSpectrum().GetValues() {
		scales[i] = math.Sqrt(variance * float64(latent))
	}
	entries := make([]random.Coordinate, d)
	for j := range entries {
		entries[j] = random.Coordinate{Law: pb.Law_LAW_GAUSSIAN, SD: 1 / math.Sqrt(float64(d))}
	}
	a := random.Matrix(random.At(p, index, random.Projection), latent, entries, 0).ScaleRows(scales)
	labels := target(p, index, latent)
	simd.On.Multiply(scales, labels)
	best := gradedFit(a, labels, scales)

	spectrum := make([]float64, d)
	copy(spectrum, best.Weights)
	ds.Population = independent(p, spectrum)
	ds.Measure = Measure{Weights: spectrum}
	ds.features = best.Axes
	if len(best.Weights) < latent {
		ds.Floor = best.loss
	}
	ds.Wstar = linalg.Vector(d)
	copy(ds.Wstar, best.along)
	ds.Noise = math.Sqrt(p.GetNoiseSd()*p.GetNoiseSd() + 2*ds.Floor)
}

// leastSubtracted is the least share of the labels' square that is still accurate as what a fit leaves over.
const leastSubtracted = 1e-8

// gradedFit is leastSquares for random rows times the scales. Its loss keeps its digits, however small it is.
func gradedFit(x *linalg.Matrix, y, scales []float64) fit {
	if b, ok := fromSquare(x, y); ok {
		f := fitIn(b, x, y)
		if len(b.Values) == x.Rows || 2*float64(x.Rows)*f.loss >= leastSubtracted*simd.On.Dot(y, y) {
			return f
		}
	}
	svd := linalg.DecomposeGraded(x, y, scales)
	f := fitIn(fromSVD(svd, x), x, y)
	f.loss = svd.Unfitted / float64(2*x.Rows)
	return f
}

// target returns the w* of a synthetic problem.
func target(p *pb.Problem, index uint32, coordinates int) []float64 {
	if p.GetWstar() != nil {
		return linalg.Padded(p.GetWstar().GetValues())
	}
	return random.Normals(random.At(p, index, random.Target), coordinates, p.GetPriorSd())
}
