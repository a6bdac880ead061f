package linalg

import (
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/crew"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
)

const (
	// wavesAtOnce is how many waves of rotations go down a strip together, stage rows at a time. The rows that
	// they are at stay in the first cache.
	wavesAtOnce, stage = 8, 48
	// spare is the rows of zeros that a wave needs before and after each strip.
	spare = simd.Wave - 1
	// A smaller cosine is raised to leastCosine. With these, nothing overflows within a sweep.
	leastCosine, leastScale = 0x1p-80, 0x1p-400
	// So many rows take so many reflections at once, and stay in the second.
	side = 32
)

// strips holds the eigenvectors while they are rotated, cut into strips of columns that need nothing of each other.
type strips struct {
	n    int
	data []float64
	// Row i stands for its entries times scales[i]. shrunk is set once one of those is under leastScale.
	scales []float64
	shrunk bool
	// The sweeps that have yet to be applied wait in the first waves.
	waves  []wave
	sweeps int
}

// wave has the rotation of rows k and k+1 by its j-th sweep in steps[k+j][j]. Only the steps from lo to end turn any.
type wave struct {
	steps   []simd.Turns
	lo, end int
}

// newStrips multiplies out the reflections that [tridiagonalise] has left.
func newStrips(a *Matrix, tau []float64, room *arena) *strips {
	n := a.Rows
	z := &strips{n: n, scales: slices.Repeat([]float64{1}, n), waves: make([]wave, min(wavesAtOnce, 1+n/16))}
	z.data = room.floats(z.count() * (n + 2*spare) * simd.StripWidth)
	reflections := func(k int) *Matrix { return a.Part(k, min(side, n-k)).Left(min(k+side, n)) }
	grams := room.matrix(n, min(side, n))
	for k := 0; k < n; k += side {
		v := reflections(k)
		grams.Part(k, v.Rows).Dots(v, v)
	}
	crew.Each((n+side-1)/side, n*n*n, func(group int) {
		first := group * side
		rows := room.matrix(min(side, n-first), n)
		factors := room.matrix(rows.Rows, grams.Cols)
		for i := range rows.Rows {
			rows.Row(i)[first+i] = 1
		}
		for k := first; k < n; k += side {
			v := reflections(k)
			factors.Dots(rows.Left(v.Cols), v)
			for i := range rows.Rows {
				solveReflections(factors.Row(i)[:v.Rows], tau[k:], grams.Part(k, v.Rows))
			}
			rows.AddProduct(factors.Left(v.Rows), v)
		}
		for i := range rows.Rows {
			for s := range z.count() {
				copy(z.from(s, first+i)[:simd.StripWidth], rows.Row(i)[s*simd.StripWidth:])
			}
		}
	})
	return z
}

// solveReflections turns a row's inner products with some vectors v into the multiple of each that it gains by being
// reflected in them in turn. gram has their products with each other.
func solveReflections(c, tau []float64, gram *Matrix) {
	for k := range c {
		c[k] *= -tau[k]
		for j, product := range gram.Row(k)[k+1 : len(c)] {
			c[k+1+j] += c[k] * product
		}
	}
}

func (z *strips) count() int { return (z.n + simd.StripWidth - 1) / simd.StripWidth }

// from returns a strip from row i on.
func (z *strips) from(strip, i int) []float64 {
	return z.data[(strip*(z.n+2*spare)+spare+i)*simd.StripWidth:]
}

// read copies out row i at unit length. Rounding leaves a small rotation a little too long, which adds up.
func (z *strips) read(i int, row []float64) {
	for s := range z.count() {
		copy(row[s*simd.StripWidth:], z.from(s, i)[:simd.StripWidth])
	}
	scale(row[:z.n], z.scales[i])
	scale(row[:z.n], 1/math.Sqrt(simd.On.Dot(row, row)))
}

// begin starts a sweep of rotations of rows lo to hi.
func (z *strips) begin(lo, hi int) {
	if z.shrunk || z.sweeps == simd.Wave*len(z.waves) {
		z.flush()
	}
	w := &z.waves[z.sweeps/simd.Wave]
	place := z.sweeps % simd.Wave
	if place == 0 {
		*w = wave{append(w.steps[:0], make([]simd.Turns, z.n+spare)...), lo, hi}
	}
	w.lo = min(w.lo, lo+place)
	w.end = max(w.end, hi+place)
	z.sweeps++
}

// rotate takes rows x and y, the k-th and the next, to c·x − s·y and s·x + c·y. Their scales take the factor c, which
// saves half the multiplies (Gentleman, 1973).
func (z *strips) rotate(k int, c, s float64) {
	c = math.Copysign(max(math.Abs(c), leastCosine), c)
	x, y := z.scales[k], z.scales[k+1]
	z.scales[k], z.scales[k+1] = c*x, c*y
	z.shrunk = z.shrunk || min(math.Abs(c*x), math.Abs(c*y)) < leastScale
	place := (z.sweeps - 1) % simd.Wave
	z.waves[(z.sweeps-1)/simd.Wave].steps[k+place][place] = [2]float64{-s * y / (c * x), s * x / (c * y)}
}

// flush applies the waves. Each keeps behind the one before, whose results it needs.
func (z *strips) flush() {
	waves := z.waves[:(z.sweeps+spare)/simd.Wave]
	crew.Each(z.count(), 4*z.sweeps*z.n*z.n, func(strip int) {
		for front := 0; front < z.n+z.sweeps+spare; front += stage {
			for i, w := range waves {
				first := max(front-i*simd.Wave, w.lo)
				end := min(front-i*simd.Wave+stage, w.end)
				if first < end {
					simd.On.Turn(w.steps[first:end], z.from(strip, first-spare))
				}
			}
		}
	})
	for i, by := range z.scales {
		if z.shrunk && math.Abs(by) < math.Sqrt(leastScale) {
			for s := range z.count() {
				scale(z.from(s, i)[:simd.StripWidth], by)
			}
			z.scales[i] = 1
		}
	}
	z.sweeps = 0
	z.shrunk = false
}
