package linear

import (
	"math"
	"math/cmplx"
	"slices"
)

// canonical rewrites a constant step in states that depend on what it does, and not on its spelling: the result, its
// change in a step without a gradient, that without its fastest mode, and so on to the slowest mode alone. States that
// neither a gradient nor the start reaches, or that nothing reads, become 0. Each new coefficient is rounded once.
func canonical(s Step) {
	k := len(s.B)
	a := slices.Collect(slices.Chunk(widened(s.A), k))
	closeLeaks(a, s)

	// Keep to the states that a gradient or the start reaches.
	reached := spanOf(transposed(a), nil, widened(s.B), widened(s.Initial))
	_, b := reached.split(widened(s.B))
	_, initial := reached.split(widened(s.Initial))
	a = transposed(reached.step)
	c, o := reached.apply(widened(s.C)), reached.apply(widened(s.O))

	for _, x := range [][]float64{s.A, s.B, s.C, s.Initial} {
		clear(x)
	}
	seen := spanOf(a, nil, o).step
	if len(seen) == 0 {
		return // the result stays at 0
	}
	read := spanOf(a, shiftsOf(seen), o, c)
	for p, row := range read.step {
		copy(s.A[p*k:], rounded(row))
		s.B[p] = wideDot(read.basis[p], b).near
		s.Initial[p] = wideDot(read.basis[p], initial).near
	}
	_, ahead := read.split(c)
	copy(s.C, rounded(ahead))
}

// shiftsOf takes the step of a span with one start and shifts of 1. It returns 1, and then about the real parts of
// the eigenvalues but the greatest, rising. Any shifts give the same method, so they need not be accurate.
func shiftsOf(step [][]wide) []float64 {
	n := len(step)
	// The eigenvalues less 1 solve xⁿ = Σ terms_q·x^q. Weierstrass's iteration finds all at once.
	terms := rounded(step[n-1])
	terms[n-1] = step[n-1][n-1].plus(widen(-1)).near
	roots := []complex128{1}
	for len(roots) < n {
		roots = append(roots, roots[len(roots)-1]*(0.4+0.9i))
	}
	for range 100 {
		for i, x := range roots {
			value, others := complex(1, 0), complex(1, 0)
			for q, other := range roots {
				value = value*x - complex(terms[n-1-q], 0)
				if q != i {
					others *= x - other
				}
			}
			if next := x - value/others; cmplx.Abs(next) < math.MaxFloat64 {
				roots[i] = next
			}
		}
	}
	shifts := []float64{1}
	for _, x := range roots {
		shifts = append(shifts, 1+real(x))
	}
	slices.Sort(shifts[1:])
	return shifts[:n]
}

// closeLeaks makes the rows of a keep the rest exactly where only rounding keeps them from it, as with 0.9 + 0.1.
func closeLeaks(a [][]wide, s Step) {
	k := len(a)
	rest := findRest(s)
	near := rounded(rest)
	for p, row := range a {
		largest := 0
		for q := range row {
			if math.Abs(row[q].near*near[q]) > math.Abs(row[largest].near*near[largest]) {
				largest = q
			}
		}
		if Excess(s.A[p*k:][:k], near, near[p]) == 0 {
			leak := wideDot(row, rest).plus(rest[p].negated())
			row[largest] = row[largest].plus(leak.over(rest[largest]).negated())
		}
	}
}

func transposed(a [][]wide) [][]wide {
	out := make([][]wide, len(a))
	for q := range out {
		out[q] = make([]wide, len(a))
		for p, row := range a {
			out[q][p] = row[q]
		}
	}
	return out
}

// span is the least space of rows that has some given ones, and that a matrix maps to itself.
type span struct {
	// Row p of basis, times the matrix, is row p of step in that basis.
	basis, step [][]wide
	// echelon has a row for each of basis, which is 0 at the pivots of those before. sources has it in that basis.
	echelon, sources [][]wide
	pivots           []int
}

// spanOf follows each start through the matrix a. After row p of the basis, x, comes x·a − shifts[p]·x. Shifts that
// are not given are 1.
func spanOf(a [][]wide, shifts []float64, starts ...[]wide) *span {
	s := &span{}
	shifts = append(shifts, slices.Repeat([]float64{1}, len(a))...)
	for _, x := range starts {
		for s.add(x) {
			next := make([]wide, len(a))
			for p, row := range a {
				addMultiple(next, x[p], row)
			}
			addMultiple(next, widen(-shifts[len(s.step)]), x)
			s.step = append(s.step, next)
			x = next
		}
	}
	for p, next := range s.step {
		_, s.step[p] = s.split(next)
		s.step[p][p] = s.step[p][p].plus(widen(shifts[p]))
	}
	return s
}

// split returns the part of x outside the span, and the rest of it in the basis.
func (s *span) split(x []wide) (outside, inside []wide) {
	outside = slices.Clone(x)
	inside = make([]wide, len(s.basis))
	for i, row := range s.echelon {
		factor := outside[s.pivots[i]].over(row[s.pivots[i]])
		addMultiple(outside, factor.negated(), row)
		outside[s.pivots[i]] = wide{}
		addMultiple(inside, factor, s.sources[i])
	}
	return outside, inside
}

// add makes x a row of the basis, unless it is in the span.
func (s *span) add(x []wide) bool {
	outside, inside := s.split(x)
	pivot, largest := -1, 0.0
	for q, v := range outside {
		if size := math.Abs(v.near); size > largest {
			pivot, largest = q, size
		}
	}
	if pivot < 0 {
		return false
	}
	for i, v := range inside {
		inside[i] = v.negated()
	}
	s.basis = append(s.basis, x)
	s.echelon = append(s.echelon, outside)
	s.sources = append(s.sources, append(inside, widen(1)))
	s.pivots = append(s.pivots, pivot)
	return true
}

// apply returns the product of each row of the basis with x.
func (s *span) apply(x []wide) []wide {
	out := make([]wide, len(s.basis))
	for p, row := range s.basis {
		out[p] = wideDot(row, x)
	}
	return out
}
