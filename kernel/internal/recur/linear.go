package recur

import (
	"math"
	"math/bits"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
)

// Linear is a linear map on vectors of Size entries.
type Linear struct {
	Size int
	// Work is what one Step costs, in multiplies.
	Work float64
	Step func(next, x []float64)
}

const (
	// denseSize is the largest map that is squared as a matrix. Larger ones go step by step,
	denseSize = 100
	// for at most maxWork multiplies: under a minute.
	maxWork = 4e11
)

// Reach is the last time at which Powers gives a value.
func (l Linear) Reach() float64 {
	if l.Size <= denseSize {
		return math.Inf(1)
	}
	return maxWork / l.Work
}

// Seconds estimates the cost of Powers.
func (l Linear) Seconds(times []uint64) float64 {
	if l.Size <= denseSize {
		size := float64(l.Size + 16)
		return size * size * (size + 2*float64(len(times))) * 1e-9
	}
	steps := 0.0
	for _, t := range times {
		if float64(t) <= l.Reach() {
			steps = float64(t)
		}
	}
	return steps * l.Work * 1e-10
}

// Powers calls visit with x and e such that x·2^e is the map applied t times to start, for each of
// the rising times within Reach. A value does not depend on the other times. It reports whether
// the pacer let it finish. The caller must keep what it has been given in its snapshots.
func (l Linear) Powers(
	pacer *job.Pacer, start []float64, times []uint64, visit func(k int, x []float64, e float64),
) bool {
	if l.Size <= denseSize {
		l.squared(start, times, visit)
		return true
	}
	x := linalg.Padded(start)
	next := linalg.Vector(l.Size)
	e := normalise(x)
	now := uint64(0)
	k := 0
	defer pacer.Loops.Keep("powers", func(tape *job.Tape) { tape.Hold(&k, &now, &e, x) })()
	for ; k < len(times) && float64(times[k]) <= l.Reach(); k++ {
		for now < times[k] {
			now++
			l.Step(next, x)
			x, next = next, x
			e += normalise(x)
			if !pacer.CountAtSavePoint(int(l.Work)) {
				return false
			}
		}
		visit(k, x, e)
	}
	return true
}

func (l Linear) squared(start []float64, times []uint64, visit func(k int, x []float64, e float64)) {
	m := linalg.New(l.Size, l.Size)
	basis := linalg.Vector(l.Size)
	for i := range l.Size {
		basis[i] = 1
		l.Step(m.Row(i), basis)
		basis[i] = 0
	}
	powers := []*linalg.Matrix{m}
	exponents := []float64{normalise(m.Data)}
	for k := 1; k < bits.Len64(times[len(times)-1]); k++ {
		m = linalg.Product(m, m)
		powers = append(powers, m)
		exponents = append(exponents, 2*exponents[k-1]+normalise(m.Data))
	}
	for k, t := range times {
		x := start
		e := 0.0
		for ; t != 0; t &= t - 1 {
			bit := bits.TrailingZeros64(t)
			x = powers[bit].Combine(x)
			e += exponents[bit] + normalise(x)
		}
		visit(k, x, e)
	}
}

// normalise scales x by a power of two if it has drifted far from 1, and returns the exponent
// taken out. It flushes entries that are about to turn subnormal, which some processors find slow.
func normalise(x []float64) float64 {
	largest := 0.0
	for i, v := range x {
		v = math.Abs(v)
		if v > largest {
			largest = v
		} else if v < 0x1p-1000 {
			x[i] = 0
		}
	}
	_, e := math.Frexp(largest)
	if -20 < e && e < 20 {
		return 0
	}
	e = max(e, -1000)
	scale := math.Ldexp(1, -e)
	for i := range x {
		x[i] *= scale
	}
	return float64(e)
}
