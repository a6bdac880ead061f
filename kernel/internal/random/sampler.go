package random

import (
	"math"
	"math/bits"
	"sync"

	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Coordinate is the law and standard deviation of one independent input.
type Coordinate struct {
	Law pb.Law
	SD  float64
}

// Kurtosis is E ξ⁴ for a law of unit variance; that of the ternary law is the user's.
func Kurtosis(law pb.Law, ternary float64) float64 {
	switch law {
	case pb.Law_LAW_RADEMACHER:
		return 1
	case pb.Law_LAW_UNIFORM:
		return 1.8
	case pb.Law_LAW_LAPLACE:
		return 6
	case pb.Law_LAW_TERNARY:
		return ternary
	case pb.Law_LAW_GAUSSIAN:
		return 3
	}
	panic("no kurtosis is known for " + law.String())
}

// Nanoseconds is about what a [Sampler] takes for one coordinate of one repeat.
func Nanoseconds(laws []pb.Law) float64 {
	if len(laws) == 1 && laws[0] != pb.Law_LAW_GAUSSIAN && laws[0] != pb.Law_LAW_LAPLACE {
		return 0.3
	}
	return 0.95
}

// Sampler draws input vectors for every lane, a block at a time. The size of a block depends on
// the dimension and the group size alone, so nothing else can change a lane's sequence.
type Sampler struct {
	// X and Stride are as in [simd.Samples]. A block has Count samples.
	X             []float64
	Stride, Count int

	generators simd.Generators
	runs       []run
	rows       *linalg.Matrix
}

// run is consecutive coordinates of one law.
type run struct {
	law      pb.Law
	kurtosis float64
	scales   []float64
}

// resize makes blocks of about 16 KiB, or about the most samples wanted, in whole groups and whole pairs.
func (s *Sampler) resize(d, group, most int) {
	evenGroup := group << (group & 1)
	s.Count = max(1, min(most, 128/d)/evenGroup) * evenGroup
	s.Stride = s.Count * simd.Lanes
	if len(s.X) != d*s.Stride {
		s.X = simd.Floats(d * s.Stride)
	}
}

// Independent returns a sampler of independent coordinates, to be used group samples at a time.
func Independent(coordinates []Coordinate, ternary float64, group int) *Sampler {
	s := &Sampler{}
	s.setIndependent(coordinates, ternary, group, math.MaxInt)
	return s
}

func (s *Sampler) setIndependent(coordinates []Coordinate, ternary float64, group, most int) {
	s.resize(len(coordinates), group, most)
	s.runs = s.runs[:0]
	for j, c := range coordinates {
		if j == 0 || c.Law != coordinates[j-1].Law {
			s.runs = append(s.runs, run{law: c.Law, kurtosis: Kurtosis(c.Law, ternary)})
		}
		r := &s.runs[len(s.runs)-1]
		scale := c.scale(ternary)
		for range s.Count / 2 {
			r.scales = append(r.scales, scale)
		}
	}
}

// scale is what the law's kernel must be given for the coordinate to have its standard deviation.
func (c Coordinate) scale(ternary float64) float64 {
	switch c.Law {
	case pb.Law_LAW_UNIFORM:
		return c.SD * math.Sqrt(3)
	case pb.Law_LAW_LAPLACE:
		return c.SD / math.Sqrt2
	case pb.Law_LAW_TERNARY:
		return c.SD * math.Sqrt(ternary)
	}
	return c.SD
}

// Rows returns a sampler of a table's rows, with replacement.
func Rows(rows *linalg.Matrix, group int) *Sampler {
	s := &Sampler{rows: rows}
	s.resize(rows.Cols, group, math.MaxInt)
	return s
}

// Seed gives lane l the stream of repeat first + l.
func (s *Sampler) Seed(a Address, first uint64) { s.generators = a.lanes(first) }

// Next draws a block.
func (s *Sampler) Next() {
	if s.rows != nil {
		s.gather()
		return
	}
	simd.On.Bits(&s.generators, s.X)
	rest := s.X
	for _, r := range s.runs {
		x := rest[:2*simd.Lanes*len(r.scales)]
		rest = rest[len(x):]
		r.shape(x)
	}
}

// shape turns random words into draws.
func (r run) shape(x []float64) {
	switch r.law {
	case pb.Law_LAW_UNIFORM:
		simd.On.Uniform(x, r.scales)
	case pb.Law_LAW_LAPLACE:
		simd.On.Laplace(x, r.scales)
	case pb.Law_LAW_RADEMACHER, pb.Law_LAW_TERNARY:
		simd.On.Ternary(x, r.scales, uint64(math.Round((1<<52)/r.kurtosis)))
	case pb.Law_LAW_GAUSSIAN:
		simd.On.Gaussian(x, r.scales)
	default:
		panic("there is no way to draw from " + r.law.String())
	}
}

// gather scales a whole word to each row, which is uniform to within rows/2^64.
func (s *Sampler) gather() {
	simd.On.Bits(&s.generators, s.X[:s.Stride])
	for k, w := range s.X[:s.Stride] {
		i, _ := bits.Mul64(math.Float64bits(w), uint64(s.rows.Rows))
		for j, v := range s.rows.Row(int(i))[:s.rows.Cols] {
			s.X[j*s.Stride+k] = v
		}
	}
}

var spareSamplers = sync.Pool{New: func() any { return &Sampler{} }}

// Matrix draws n rows of independent coordinates.
func Matrix(a Address, n int, coordinates []Coordinate, ternary float64) *linalg.Matrix {
	s := spareSamplers.Get().(*Sampler)
	defer spareSamplers.Put(s)
	s.setIndependent(coordinates, ternary, 1, n/simd.Lanes)
	x := linalg.New(n, len(coordinates))
	s.Seed(a, 0)
	for i := range n {
		if i%s.Stride == 0 {
			s.Next()
		}
		row := x.Row(i)
		for j := range x.Cols {
			row[j] = s.X[j*s.Stride+i%s.Stride]
		}
	}
	return x
}

// normalBlock is where [Normals] draws a pair of values in each lane.
type normalBlock struct {
	generators simd.Generators
	x          [2 * simd.Lanes]float64
	scale      [1]float64
}

var normalBlocks = sync.Pool{New: func() any { return &normalBlock{} }}

// Normals draws n values of N(0, sd²), padded.
func Normals(a Address, n int, sd float64) []float64 {
	b := normalBlocks.Get().(*normalBlock)
	defer normalBlocks.Put(b)
	b.generators = a.lanes(0)
	b.scale[0] = sd
	x := make([]float64, simd.Pad(n))
	for first := 0; first < n; first += len(b.x) {
		simd.On.Bits(&b.generators, b.x[:])
		simd.On.Gaussian(b.x[:], b.scale[:])
		copy(x[first:n], b.x[:])
	}
	return x
}
