package accelerator

import (
	"math"
	"slices"
)

// part names one vector of a trajectory's state.
type part int

const (
	// position is w, or in the Gram form the residuals.
	position part = iota
	velocity
	// coefficients are the a of the Gram form, less their bulk.
	coefficients
	coefficientVelocity
	// lag is how far the average is behind w, or in the Gram form behind a.
	lag
	// bulk holds most of a, so that the kernel adds to a small rest and loses no small steps to rounding.
	bulk
	parts
)

// view is a vector where a kernel keeps it. It is empty if the kernel has no such vector.
type view struct {
	data []float64
	// These lead from an even entry to the next, to the next pair, and to the next block of eight.
	step, pairStep, blockStep int
}

func contiguous(x []float64) view { return strided(x, 1) }

func strided(x []float64, step int) view { return view{x, step, 2 * step, 8 * step} }

// laidOut is the view of the k-th vector in one of package simd's layouts.
func laidOut(x []float64, index func(k, j int) int, k int) view {
	return view{x[index(k, 0):], index(0, 1), index(0, 2), index(0, 8)}
}

func (v view) at(j int) *float64 { return &v.data[j>>3*v.blockStep+j>>1&3*v.pairStep+j&1*v.step] }

func (v view) read(to []float64) {
	switch {
	case v.data == nil:
		clear(to)
	case v.blockStep == 8:
		copy(to, v.data)
	default:
		for block := range len(to) / 8 {
			x := v.data[block*v.blockStep:]
			y := (*[8]float64)(to[8*block:])
			for pair := range 4 {
				y[2*pair] = x[pair*v.pairStep]
				y[2*pair+1] = x[pair*v.pairStep+v.step]
			}
		}
	}
}

func (v view) write(from []float64) {
	for j := 0; v.data != nil && j < len(from); j++ {
		*v.at(j) = from[j]
	}
}

func (v view) scale(by float64, length int) {
	for j := range length {
		*v.at(j) *= by
	}
}

// views shows where a kernel keeps each vector of a trajectory.
type views [parts]view

// state is a copy of a trajectory's vectors, with zeros for those that it lacks.
type state [parts][]float64

func newState(width int) (s state) {
	all := make([]float64, int(parts)*width)
	for p := range s {
		s[p] = all[p*width:][:width]
	}
	return s
}

func (s *state) load(t *views) {
	for p, v := range t {
		v.read(s[p])
	}
}

func (s *state) store(t *views) {
	for p, v := range t {
		v.write(s[p])
	}
}

// addToBulk moves the coefficients to their bulk, but for what rounding leaves over (Kahan's summation).
func (s *state) addToBulk() {
	for j, before := range s[bulk] {
		s[bulk][j] += s[coefficients][j]
		s[coefficients][j] -= s[bulk][j] - before
	}
}

// stop ends the motion of a trajectory that has converged.
func (s *state) stop() {
	for j, a := range s[coefficients] {
		s[bulk][j] += a
	}
	for _, p := range []part{position, velocity, coefficients, coefficientVelocity} {
		clear(s[p])
	}
}

// negligible is where a residual is flushed to 0: its square has underflowed, and soon it would be subnormal, which
// some processors handle very slowly.
const negligible = 0x1p-540

func overflowed(x []float64) bool { return slices.ContainsFunc(x, math.IsNaN) }

func vanished(x []float64) bool {
	return !slices.ContainsFunc(x, func(v float64) bool { return !(math.Abs(v) < negligible) })
}
