package random

import (
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// pairs is the number of draws that a law's kernel makes at a time.
const pairs = 2 * simd.Lanes

// Wide draws the samples of one repeat with their coordinates across the lanes. All coordinates have one law.
type Wide struct {
	// Stride is the length of a row, which ends in zeros.
	Stride int

	law run
	// scales has one for each coordinate.
	scales     []float64
	generators simd.Generators

	// The labels' noise and the χ² draws have generators of their own.
	others  simd.Generators
	normals [pairs]float64
	used    int
	uniform Stream
}

// NewWide returns a sampler that has yet to be seeded.
func NewWide(coordinates []Coordinate, ternary float64) *Wide {
	law := coordinates[0].Law
	w := &Wide{Stride: (len(coordinates) + pairs - 1) / pairs * pairs}
	w.law = run{law, Kurtosis(law, ternary), slices.Repeat([]float64{1}, w.Stride/pairs)}
	w.scales = simd.Floats(w.Stride)
	for j, c := range coordinates {
		w.scales[j] = c.scale(ternary)
	}
	return w
}

// Seed starts a repeat's sequence.
func (w *Wide) Seed(a Address, repeat uint64) {
	first := repeat * 4 * simd.Lanes
	w.generators = a.lanes(first)
	w.others = a.lanes(first + simd.Lanes)
	w.uniform = a.Stream(first + 2*simd.Lanes)
	w.used = pairs
}

// Row draws the next inputs.
func (w *Wide) Row(row []float64) {
	if w.law.law == pb.Law_LAW_GAUSSIAN {
		simd.On.GaussianRow(&w.generators, row[:w.Stride], w.scales)
		return
	}
	const piece = 16 * pairs // it stays in the first cache through all three passes
	for from := 0; from < w.Stride; from += piece {
		x := row[from:min(from+piece, w.Stride)]
		simd.On.Bits(&w.generators, x)
		run{w.law.law, w.law.kurtosis, w.law.scales[:len(x)/pairs]}.shape(x)
		simd.On.Multiply(w.scales[from:][:len(x)], x)
	}
}

// Normal draws from N(0, 1).
func (w *Wide) Normal() float64 {
	if w.used == pairs {
		simd.On.Bits(&w.others, w.normals[:])
		simd.On.Gaussian(w.normals[:], w.law.scales[:1])
		w.used = 0
	}
	w.used++
	return w.normals[w.used-1]
}

// ChiSquare draws with a whole number of degrees of freedom: from 2 on by
// the rejection method of Marsaglia and Tsang (2000).
func (w *Wide) ChiSquare(degrees float64) float64 {
	if degrees == 1 {
		x := w.Normal()
		return x * x
	}
	d := degrees/2 - 1.0/3
	c := 1 / math.Sqrt(9*d)
	for {
		x := w.Normal()
		u := w.uniform.Float()
		v := 1 + c*x
		v *= v * v
		if v > 0 && (u < 1-0.0331*x*x*x*x || math.Log(u) < x*x/2+d*(1-v+math.Log(v))) {
			return 2 * d * v
		}
	}
}
