package exact

import (
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/linear"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// finiteWork is the multiplies in one step of exactFinite.
func finiteWork(n, rank float64) float64 { return 2*n*(rank+8)*(rank+16) + 100*rank*rank + 4000 }

// finiteRecursion follows a linear method that draws rows with replacement. In the span of the rows it keeps the mean
// of the states and their covariance about it, which holds whether or not GD can interpolate.
type finiteRecursion struct {
	ds    *problem.Dataset
	k     int
	ridge float64
	batch float64
	// x is the training set along ds.V.
	x, xT *linalg.Matrix
	// means has k entries for each direction i, and covariances k × k for each pair i ≤ j, at i·rank + j.
	means, covariances []float64

	// The rest is scratch: the mean and covariance of z, the moments of a gradient, and the mean step along each i.
	ahead                []float64
	z, weighted, second  *linalg.Matrix
	maps, row, unchanged []float64
}

// exactFinite returns the expected risk of sampling with replacement, given GD's.
func exactFinite(pacer *job.Pacer, ds *problem.Dataset, f *pb.Family, m linear.Method, gd []float64) ([]float64, bool) {
	risks := slices.Clone(gd)
	n, rank, k := ds.X.Rows, len(ds.Values), m.Size
	if rank == 0 {
		return risks, true
	}
	s := &finiteRecursion{
		ds: ds, k: k, ridge: m.Ridge, x: linalg.Product(ds.X, ds.V.T()),
		means: make([]float64, rank*k), covariances: make([]float64, rank*rank*k*k), ahead: linalg.Vector(rank),
		z: linalg.New(rank, rank), weighted: linalg.New(n, rank), second: linalg.New(rank, rank),
		maps: make([]float64, rank*k*k), row: make([]float64, k), unchanged: make([]float64, k*k),
	}
	s.xT = s.x.T()
	h := ds.Form(ds.V)
	steps := m.Steps(1)
	t := uint64(0)
	c := 0
	state := job.Variables{&c, &t, risks, s.means, s.covariances, steps[0].O}
	next := m.Start(nil, &state)
	nextBatch := batchesOf(f)(&state)
	defer pacer.Loops.Keep("finite", func(tape *job.Tape) { tape.Hold(state...) })()
	for ; c < len(risks); c++ {
		for t < f.GetCheckpoints()[c] {
			t++
			next(steps)
			if t == 1 && m.HasStart {
				s.begin(ds.Start(f), steps[0].Initial)
			}
			s.batch = nextBatch()
			s.gradientMoments(steps[0].C)
			s.step(steps[0])
			if !pacer.CountAtSavePoint(int(finiteWork(float64(n), float64(rank)))) {
				return nil, false
			}
		}
		s.project(steps[0].O)
		for i := range rank {
			risks[c] += simd.On.Dot(h.Row(i), s.z.Row(i)) / 2
		}
		risks[c] = orInf(risks[c])
	}
	return risks, true
}

func dot(x, y []float64) (sum float64) {
	for i, v := range x {
		sum += v * y[i]
	}
	return sum
}

// begin puts the means at a start. Its part outside the span of the rows meets no sample, and so only moves GD.
func (s *finiteRecursion) begin(start, initial []float64) {
	for i, along := range s.ds.V.Apply(linalg.Padded(start))[:len(s.ds.Values)] {
		for p, v := range initial {
			s.means[i*s.k+p] = along * v
		}
	}
}

func (s *finiteRecursion) pair(i, j int) []float64 {
	return s.covariances[(i*len(s.ds.Values)+j)*s.k*s.k:][:s.k*s.k]
}

// project sets ahead and z to the mean and covariance of a combination of the states.
func (s *finiteRecursion) project(c []float64) {
	for i := range s.ds.Values {
		s.ahead[i] = dot(c, s.means[i*s.k:])
		for j := i; j < len(s.ds.Values); j++ {
			pair, sum := s.pair(i, j), 0.0
			for p, v := range c {
				sum += v * dot(c, pair[p*s.k:])
			}
			s.z.Row(i)[j] = sum
			s.z.Row(j)[i] = sum
		}
	}
}

// gradientMoments sets second to the mean of E (xᵀz − y)²·xxᵀ over the rows.
func (s *finiteRecursion) gradientMoments(c []float64) {
	s.project(c)
	s.weighted.Mul(s.x, s.z)
	for i := range s.x.Rows {
		x, weighted := s.x.Row(i), s.weighted.Row(i)
		residual := simd.On.Dot(x, s.ahead) - s.ds.Y[i]
		square := residual*residual + simd.On.Dot(x, weighted)
		clear(weighted)
		simd.On.Axpy(square/float64(s.x.Rows), x, weighted)
	}
	s.second.MulSymmetric(s.xT, s.weighted)
}

func (s *finiteRecursion) step(step linear.Step) {
	k, values := s.k, s.ds.Values
	gradient := func(i int) float64 { return values[i]*s.ahead[i] - s.ds.Correlation[i] }
	for i, value := range values {
		mean := s.means[i*k:][:k]
		copy(s.row, mean)
		for p, b := range step.B {
			mean[p] = dot(s.row, step.A[p*k:]) + b*(gradient(i)+s.ridge*s.ahead[i])
			for q, c := range step.C {
				s.maps[(i*k+p)*k+q] = step.A[p*k+q] + (value+s.ridge)*b*c
			}
		}
	}
	for i := range values {
		for j := i; j < len(values); j++ {
			noise := s.second.Row(i)[j] - values[i]*values[j]*s.z.Row(i)[j] - gradient(i)*gradient(j)
			s.stepPair(s.pair(i, j), s.maps[i*k*k:], s.maps[j*k*k:], step.B, noise/s.batch)
		}
	}
}

// stepPair sets pair = left·pair·rightᵀ + noise·bbᵀ.
func (s *finiteRecursion) stepPair(pair, left, right, b []float64, noise float64) {
	k := s.k
	copy(s.unchanged, pair)
	for p := range k {
		clear(s.row)
		for l, v := range left[p*k:][:k] {
			for q := range s.row {
				s.row[q] += v * s.unchanged[l*k+q]
			}
		}
		for q := range k {
			pair[p*k+q] = dot(s.row, right[q*k:]) + noise*b[p]*b[q]
		}
	}
}
