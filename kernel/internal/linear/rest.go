package linear

import (
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
)

// stepsForRest is how many steps of a method that varies decide where it rests.
const stepsForRest = 4

// Rebased returns the same method in states that keep the digits of its moments, however it was spelt. The result of m
// must be its first state, and it needs no Rest.
//
// In (w, the w before), say, all second moments are nearly equal, and the speed is lost in their differences. So the
// new states are the result, and others that are 0 at rest. That leaves no choice of a second state but its scale.
// A constant method with more first gets its [canonical] ones.
func (m Method) Rebased() Method {
	rebased := m
	rebased.Rest = make([]float64, m.Size)
	rebased.Rest[0] = 1
	if m.Size == 1 {
		return rebased
	}
	rebased.doubtful = true
	rebased.Start = func(variances []float64, state *job.Variables) func([]Step) {
		next := m.Start(variances, state)
		if m.Constant {
			return func(steps []Step) {
				next(steps)
				for _, s := range steps {
					if m.Size > 2 && s.finite() {
						canonical(s)
					}
					s.measureFrom(rounded(findRest(s)))
				}
			}
		}
		rests := m.rests(variances)
		return func(steps []Step) {
			next(steps)
			for j, s := range steps {
				s.measureFrom(rests[j])
			}
		}
	}
	return rebased
}

// rests has one for each entry of [Method.Steps].
func (m Method) rests(variances []float64) [][]float64 {
	next := m.Start(variances, nil)
	var first [stepsForRest][]Step
	for t := range first {
		first[t] = m.Steps(len(variances))
		next(first[t])
	}
	rests := make([][]float64, len(first[0]))
	for j := range rests {
		var own [stepsForRest]Step
		for t := range own {
			own[t] = first[t][j]
		}
		rests[j] = rounded(findRest(own[:]...))
	}
	return rests
}

func (s Step) finite() bool {
	sum := dot(s.A, s.A) + dot(s.B, s.B) + dot(s.C, s.C)
	return sum <= math.MaxFloat64
}

// equation says that termsᵀrest = 0. sizes has what each term was summed from, and scale the sum of the first sizes.
type equation struct {
	terms []wide
	sizes []float64
	scale float64
}

// newEquation says that rowᵀrest is the given entry of rest.
func newEquation(row []float64, entry int) equation {
	e := equation{terms: widened(row), sizes: make([]float64, len(row))}
	e.terms[entry] = e.terms[entry].plus(widen(-1))
	e.sizes[entry] = 1
	for q, v := range row {
		e.sizes[q] += math.Abs(v)
		e.scale += e.sizes[q]
	}
	return e
}

// findRest returns the state, with a first entry of 1, that the steps leave as it is and at which they take the
// gradient at 1. Where there is none, as under weight decay, the equations that rounding touches least are met.
func findRest(steps ...Step) []wide {
	k := len(steps[0].B)
	var equations []equation
	for _, s := range steps {
		if !s.finite() {
			continue
		}
		equations = append(equations, newEquation(s.C, 0))
		for p := range k {
			equations = append(equations, newEquation(s.A[p*k:][:k], p))
		}
	}
	solvedBy := slices.Repeat([]int{-1}, k)
	for {
		row, column := bestPivot(equations, solvedBy)
		if row < 0 {
			break
		}
		solvedBy[column] = row
		pivot := equations[row]
		for i, e := range equations {
			if i == row {
				continue
			}
			factor := e.terms[column].over(pivot.terms[column])
			addMultiple(e.terms, factor.negated(), pivot.terms)
			for q, size := range pivot.sizes {
				e.sizes[q] += math.Abs(factor.near) * size
			}
		}
	}
	rest := make([]wide, k)
	rest[0] = widen(1)
	for q, row := range solvedBy {
		if row >= 0 {
			rest[q] = equations[row].terms[0].over(equations[row].terms[q]).negated()
		}
	}
	return rest
}

// bestPivot returns the largest term that is more than rounding, of the unused equations and unknowns, or row -1.
func bestPivot(equations []equation, solvedBy []int) (row, column int) {
	row = -1
	best := 0.0
	for i, e := range equations {
		for q := 1; q < len(solvedBy) && !slices.Contains(solvedBy, i); q++ {
			size := math.Abs(e.terms[q].near)
			if solvedBy[q] < 0 && size > roundingShare*e.sizes[q] && size/e.scale > best {
				row, column, best = i, q, size/e.scale
			}
		}
	}
	return row, column
}

// measureFrom takes rest[p] times the first state from each other state p.
func (s Step) measureFrom(rest []float64) {
	k := len(rest)
	s.C[0] = 1 + Excess(s.C, rest, 1)
	for p, own := range rest {
		s.A[p*k] = Excess(s.A[p*k:][:k], rest, own)
	}
	for p := 1; p < k; p++ {
		for q := range k {
			s.A[p*k+q] = math.FMA(-rest[p], s.A[q], s.A[p*k+q])
		}
		s.B[p] = math.FMA(-rest[p], s.B[0], s.B[p])
		s.Initial[p] = math.FMA(-rest[p], s.Initial[0], s.Initial[p])
	}
	s.A[0]++
}

// rescaled returns the same method with its states but the first in other units, so that every product rounds
// differently.
func (m Method) rescaled() Method {
	units := make([]float64, m.Size)
	scaled := m
	scaled.Rest = slices.Clone(m.Rest)
	for p := range units {
		units[p] = math.Sqrt(1 + 0.7*float64(p))
		scaled.Rest[p] *= units[p]
	}
	scaled.Start = func(variances []float64, state *job.Variables) func([]Step) {
		next := m.Start(variances, state)
		own := m.Steps(len(variances))
		return func(steps []Step) {
			next(own)
			for j, s := range own {
				for p, unit := range units {
					steps[j].B[p] = s.B[p] * unit
					steps[j].Initial[p] = s.Initial[p] * unit
					steps[j].C[p] = s.C[p] / unit
					steps[j].O[p] = s.O[p] / unit
					for q, other := range units {
						steps[j].A[p*m.Size+q] = s.A[p*m.Size+q] * (unit / other)
					}
				}
			}
		}
	}
	return scaled
}
