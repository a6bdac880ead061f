package linear

import (
	"math"
	"math/bits"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
)

// timesAtOnce bounds the means held in memory together.
const timesAtOnce = 64

// mostGiven bounds the means that are kept for a snapshot.
const mostGiven = 1 << 22

// Means calls visit with the mean result at each of the rising times, along each of some eigenvalues and in units
// of w*, from w₀ = 0. If the method has a start, as many values follow: what each unit of w₀ adds. It reports whether
// the pacer let it finish.
func Means(pacer *job.Pacer, m Method, variances []float64, times []uint64, visit func(k int, means []float64)) bool {
	m.Rest = make([]float64, m.Size)
	return follow(pacer, m, variances, times, origin{}, visit)
}

// Errors is [Means] less w*, without the loss of digits.
func Errors(pacer *job.Pacer, m Method, variances []float64, times []uint64, visit func(k int, errors []float64)) bool {
	return follow(pacer, m, variances, times, origin{target: 1}, visit)
}

// origin has the w₀ that a mean begins at, and the target that is taken from its result, both in units of w*.
type origin struct{ start, target float64 }

// follow is [Means] from any origin.
func follow(
	pacer *job.Pacer, m Method, variances []float64, times []uint64, from origin, visit func(int, []float64),
) bool {
	if len(variances) == 0 {
		for k := range times {
			visit(k, nil)
		}
		return true
	}
	driven := len(variances)
	if m.HasStart {
		variances = slices.Concat(variances, variances)
	}
	if m.Constant {
		return squareMeans(pacer, m, variances, driven, times, from, visit)
	}
	w := newWalk(m, variances, driven, from.start)
	values := make([]float64, len(variances))
	// A resumed walk gives its earlier values again, so it keeps them unless they are too many.
	var given []float64
	keeps := len(times)*len(values) <= mostGiven
	if keeps {
		defer pacer.Loops.Keep("means", func(tape *job.Tape) {
			job.Length(tape, &given)
			tape.Hold(given)
			w.hold(tape)
		})()
	} else {
		defer pacer.Loops.Skip()()
	}
	for k, t := range times {
		if k*len(values) < len(given) {
			visit(k, given[k*len(values):][:len(values)])
			continue
		}
		if !w.advance(pacer, t) {
			return false
		}
		for j := range values {
			values[j] = w.mean(j, from.target)
		}
		if keeps {
			given = append(given, values...)
		}
		visit(k, values)
	}
	return true
}

// squareMeans squares repeatedly, since the formula by roots fails near a double root. The variances after the first
// driven have w* = 0 and w₀ = 1.
func squareMeans(
	pacer *job.Pacer, m Method, variances []float64, driven int, times []uint64, from origin,
	visit func(int, []float64),
) bool {
	steps := m.Steps(len(variances))
	m.Start(variances, nil)(steps)
	step := newShifted(m.Size)
	initial := make([]float64, m.Size)
	p := newPowers(m.Size, bits.Len64(times[len(times)-1]))
	values := make([]float64, min(len(times), timesAtOnce)*len(variances))
	for first := 0; first < len(times); first += timesAtOnce {
		some := times[first:min(first+timesAtOnce, len(times))]
		for j, variance := range variances {
			step.set(steps[min(j, len(steps)-1)], variance, m.Ridge, m.Rest)
			off, atZero := Excess(step.O, m.Rest, from.target), -(from.target - from.start)
			for i := range initial {
				initial[i] = step.distance(i, m.Rest, from.start)
			}
			if j >= driven {
				off, atZero = 0, 1
				clear(step.drive)
				copy(initial, step.Initial)
			}
			p.set(step)
			for k, t := range some {
				values[k*len(variances)+j] = atZero
				if t > 0 {
					values[k*len(variances)+j] = dot(step.O, p.apply(initial, t)) + off
				}
			}
			if !pacer.Count(1000 * len(some)) {
				return false
			}
		}
		for k := range some {
			visit(first+k, values[k*len(variances):][:len(variances)])
		}
	}
	return true
}

// powers has the affine maps of 1, 2, 4, … steps. Row p of each is k entries, the drive, and a 1 or 0 that is added
// to the diagonal entry: 1 while that is small, or t steps would multiply the rounding of 1 + entry by t.
type powers struct {
	k       int
	maps    [][]float64
	x, next []float64
}

func newPowers(k, count int) *powers {
	size := k * (k + 2)
	all := make([]float64, max(count, 1)*size)
	return &powers{k, slices.Collect(slices.Chunk(all, size)), make([]float64, k), make([]float64, k)}
}

func (p *powers) set(s *shifted) {
	k := p.k
	for i := range k {
		row := p.maps[0][i*(k+2):]
		copy(row, s.change[i*k:][:k])
		row[k] = s.drive[i]
		row[k+1] = 1
	}
	for n, from := range p.maps {
		for i := range k {
			if row := from[i*(k+2):]; math.Abs(row[i]) > 0.5 {
				row[i] += row[k+1]
				row[k+1] = 0
			}
		}
		if n+1 < len(p.maps) {
			p.square(p.maps[n+1], from)
		}
	}
}

func (p *powers) square(to, from []float64) {
	k := p.k
	for i := range k {
		row := from[i*(k+2):][:k+2]
		for j := range k + 1 {
			ones := row[k+1] + 1 // the drive multiplies a constant
			if j < k {
				ones = row[k+1] + from[j*(k+2)+k+1]
			}
			sum := 0.0
			for l, v := range row[:k] {
				sum += v * from[l*(k+2)+j]
			}
			to[i*(k+2)+j] = sum + ones*row[j]
		}
		to[i*(k+2)+k+1] = row[k+1]
	}
}

// apply returns the distance from rest after t steps from an initial one. It is valid until the next call.
func (p *powers) apply(initial []float64, t uint64) []float64 {
	k := p.k
	x, next := p.x, p.next
	copy(x, initial)
	for ; t != 0; t &= t - 1 {
		power := p.maps[bits.TrailingZeros64(t)]
		for i := range next {
			row := power[i*(k+2):][:k+2]
			next[i] = dot(x, row) + row[k] + row[k+1]*x[i]
		}
		x, next = next, x
	}
	return x
}
