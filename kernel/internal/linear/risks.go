package linear

import (
	"math"
	"math/bits"
	"slices"
	"sort"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
)

const (
	// tolerance is how near two levels of nodes must come, relatively, for the finer to be believed.
	tolerance = 1e-10
	// maxSeconds bounds the modelled time of taking every step on one level, and maxSquared the size of a map that
	// is squared instead: two matrices of half a gigabyte.
	maxSeconds = 7200
	maxSquared = 8192
	// lastResortSeconds bounds the modelled time of a walk that is taken because squaring lost its digits.
	lastResortSeconds = 60
	// deepFall is the share of the first risk under which squaring may lose digits even in good states, as it does
	// near critical damping.
	deepFall = 1e-8
)

// Noise is what makes a gradient on fresh samples differ from its mean.
type Noise struct {
	// Labels is the variance of the labels' noise, and Batch the number of samples in a gradient.
	Labels, Batch float64
	// Batches is nil, or starts the sequence of a batch that changes from step to step.
	Batches func(state *job.Variables) (next func() float64)
}

// Curves has the risk of the mean iterate, and the mean risk on fresh samples, at each time. A value is +Inf after an
// overflow, and NaN for one of two reasons.
type Curves struct {
	GD, Exact []float64
	// OutOfReach is set if some value would take too long, and LostDigits if rounding spoils one.
	OutOfReach, LostDigits bool
}

// Risks returns the curves at some rising times; no value depends on the other times. It reports whether the pacer let
// it finish.
func Risks(pacer *job.Pacer, m Method, s *Spectrum, noise Noise, times []uint64) (Curves, bool) {
	if noise.Batches != nil && m.Constant {
		m = m.stepByStep()
	}
	means, risks := newRefinement(len(times)), newRefinement(len(times))
	attempts := attemptsFor(m, s.levelsFor(m))
	at := 0
	defer pacer.Loops.Keep("levels", func(tape *job.Tape) {
		tape.Hold(&at, means.values, means.settled, risks.values, risks.settled)
	})()
	for ; at < len(attempts) && means.open(len(times))+risks.open(len(times)) > 0; at++ {
		a := attempts[at]
		e := evaluation{pacer: pacer, method: a.method, nodes: a.nodes(), noise: noise}
		reach := len(times)
		if a.lastResort {
			step := priceOf(a.method, float64(len(e.nodes.all))).step
			reach = sort.Search(reach, func(k int) bool { return float64(times[k])*step > lastResortSeconds })
		}
		if !e.run(times[:means.open(reach)], times[:risks.open(reach)]) {
			return Curves{}, false
		}
		trusted := a.trustedShare
		if trusted > 0 {
			trusted *= e.firstRisk()
		}
		means.take(e.gd, times, trusted)
		risks.take(e.exact, times, trusted)
	}
	c := Curves{GD: means.values, Exact: risks.values}
	for _, r := range []refinement{means, risks} {
		for k, settled := range r.settled {
			if !settled {
				c.LostDigits = true
				r.values[k] = math.NaN()
			} else if math.IsNaN(r.values[k]) {
				c.OutOfReach = true
			}
		}
	}
	return c, true
}

// attempt is one way to compute the curves. A value stands once two in a row agree on it.
type attempt struct {
	method Method
	nodes  func() *nodes
	// A value of at least this share of the first risk needs no second attempt. With NaN, all do.
	trustedShare float64
	lastResort   bool
}

// attemptsFor takes ever finer levels. Where rounding may matter, every other one is in other units, the last is taken
// in both, and so is a walk in place of squaring.
func attemptsFor(m Method, l ladder) []attempt {
	levels := l.levels
	if m.Constant {
		levels = levels[l.shallow:] // only a walk sees when they stop being enough
	}
	var attempts []attempt
	checked := m.doubtful || m.Constant && m.Size > 1
	add := func(m Method, level func() *nodes, lastResort bool) {
		if checked && len(attempts)%2 == 1 {
			m = m.rescaled()
		}
		attempts = append(attempts, attempt{m, level, math.NaN(), lastResort})
	}
	for _, level := range levels {
		add(m, level, false)
	}
	last := len(levels) - 1
	if !checked {
		attempts[last].trustedShare = 0
		return attempts
	}
	if !m.doubtful {
		attempts[last].trustedShare = deepFall
	}
	add(m, levels[last], false)
	if m.Constant {
		add(m.stepByStep(), levels[last], true)
		add(m.stepByStep(), levels[last], true)
	}
	return attempts
}

// refinement has one quantity at each time, from ever finer levels.
type refinement struct {
	values  []float64
	settled []bool
}

func newRefinement(times int) refinement {
	return refinement{slices.Repeat([]float64{math.NaN()}, times), make([]bool, times)}
}

// open counts the times up to the last that is not settled, of the first count.
func (r refinement) open(count int) int {
	for count > 0 && r.settled[count-1] {
		count--
	}
	return count
}

// take compares a finer level's first values, of which NaN is one that was out of reach, with the last. A value of
// at least trusted stands by itself.
func (r refinement) take(finer []float64, times []uint64, trusted float64) {
	for k := range times {
		if r.settled[k] {
			continue
		}
		if k >= len(finer) {
			r.values[k] = math.NaN()
			continue
		}
		v := finer[k]
		// Each of many steps rounds too.
		slack := (tolerance + 1e-18*float64(min(times[k], 1e9))) * math.Abs(v)
		near := v == r.values[k] || !math.IsInf(v, 0) && math.Abs(v-r.values[k]) <= slack+1e-260
		r.settled[k] = near || max(v, 0) >= trusted || math.IsNaN(v)
		r.values[k] = max(v, 0)
	}
}

// evaluation is the risks on one level of nodes.
type evaluation struct {
	pacer     *job.Pacer
	method    Method
	nodes     *nodes
	noise     Noise
	gd, exact []float64
	// found counts the first of exact that are known.
	found int
	// outgrown is set once the walk has ended early, so that it is not taken again after a snapshot.
	outgrown bool
}

func (e *evaluation) run(meanTimes, riskTimes []uint64) bool {
	shallow := e.nodes.lumped > 0
	if shallow && len(meanTimes) > len(riskTimes) {
		riskTimes = meanTimes
	}
	e.gd = slices.Repeat([]float64{math.NaN()}, len(meanTimes))
	e.exact = slices.Repeat([]float64{math.NaN()}, len(riskTimes))
	moves := func(n node) bool { return n.target != 0 || n.offset != 0 }
	if e.noise.Labels == 0 && !slices.ContainsFunc(e.nodes.all, moves) {
		clear(e.gd) // with nothing to learn, not even an unstable method moves
		clear(e.exact)
		return true
	}
	defer e.pacer.Loops.Keep("level", func(tape *job.Tape) { tape.Hold(&e.found, &e.outgrown, e.gd, e.exact) })()
	price := priceOf(e.method, float64(len(e.nodes.all)))
	walked := sort.Search(len(riskTimes), func(k int) bool { return !price.walks(riskTimes[k]) })
	if !e.walk(riskTimes[:walked]) {
		return false
	}
	if shallow {
		reached := min(e.found, len(e.gd))
		if e.method.HasStart && !e.descend(meanTimes[:reached]) {
			return false
		}
		e.gd, e.exact = e.gd[:reached], e.exact[:e.found]
		return true
	}
	if e.found < len(riskTimes) && price.squares {
		if !newSystem(e.method, e.nodes, e.noise).risks(e.pacer, riskTimes[walked:], e.exact[walked:]) {
			return false
		}
		for k := walked; k < len(riskTimes); k++ {
			e.exact[k] = orInf(e.exact[k])
		}
		e.found = len(riskTimes)
	}
	if !e.method.Constant {
		meanTimes = meanTimes[:sort.Search(len(meanTimes), func(k int) bool { return !price.walks(meanTimes[k]) })]
	}
	return e.walkFindsGD() && len(meanTimes) <= walked || e.descend(meanTimes)
}

// walkFindsGD reports whether GD's risk is taken from the means of the walk. With a start those hold only part of it.
func (e *evaluation) walkFindsGD() bool { return !e.method.Constant && !e.method.HasStart }

// descend finds GD's risk at the first times.
func (e *evaluation) descend(times []uint64) bool {
	from := origin{target: 1}
	if e.method.HasStart {
		from.start = 1
	}
	visit := func(k int, errors []float64) { e.gd[k] = e.bias(errors) }
	return len(times) == 0 || follow(e.pacer, e.method, e.nodes.variances(), times, from, visit)
}

// walk finds both risks at the first times, or at those that come before it outgrows its nodes.
func (e *evaluation) walk(times []uint64) bool {
	if e.found >= len(times) || e.outgrown {
		return true
	}
	w := newFullWalk(e.method, e.nodes, e.noise)
	defer e.pacer.Loops.Keep("walk", w.hold)()
	for ; e.found < len(times); e.found++ {
		k := e.found
		if !w.advance(e.pacer, times[k]) {
			return false
		}
		if w.outgrown || w.lumpHasMoved() {
			e.outgrown = true
			break
		}
		bias, variance := w.squares()
		if k < len(e.gd) && e.walkFindsGD() {
			e.gd[k] = bias
		}
		e.exact[k] = orInf(bias + variance)
	}
	return true
}

// bias is the risk of the mean, given each node's error in units of w*. With a start that is from w₀ = w*, and what
// each unit of w₀ − w* adds follows.
func (e *evaluation) bias(errors []float64) (sum float64) {
	for j, n := range e.nodes.all {
		x := errors[j]
		if n.target != 0 && n.weight != 0 { // such a node stays at 0, even if its steps are unstable
			sum += n.weight * n.target * x * x / 2
		}
		if e.method.HasStart && n.offset != 0 && n.weight != 0 {
			y := errors[len(e.nodes.all)+j]
			sum += n.weight * y * (n.cross*x + n.offset*y/2)
		}
	}
	return orInf(sum)
}

func (e *evaluation) firstRisk() (sum float64) {
	for _, n := range e.nodes.all {
		sum += n.weight * n.offset / 2
	}
	return orInf(sum)
}

// orInf reads NaN as what made it: an overflow.
func orInf(x float64) float64 {
	if math.IsNaN(x) || math.IsInf(x, -1) {
		return math.Inf(1)
	}
	return x
}

// price is the modelled seconds of the two routes on some nodes. It decides the route, so it is part of the numerics.
type price struct {
	step, squaring float64
	squares        bool
	size           float64
}

func priceOf(m Method, nodes float64) price {
	k := float64(m.Size)
	p := price{step: (20 + nodes*(0.3+0.45*k*k)) * 1e-9, size: nodes * k * (k + 1) / 2}
	if m.Ridge != 0 {
		p.size += nodes * k
	}
	if m.HasStart {
		p.step *= 2 // a walk has two nodes for each
	}
	if !m.Constant {
		p.step += 60e-9
		if m.BySpectrum {
			p.step += nodes * 200e-9
		}
	}
	p.squares = m.Constant && p.size <= maxSquared
	p.squaring = (1000 + p.size*p.size*(6+0.04*p.size)) * 1e-9
	return p
}

// walks reports whether the risk at time t is found by taking every step.
func (p price) walks(t uint64) bool {
	walking := float64(t) * p.step
	return walking <= maxSeconds && (!p.squares || walking <= p.squaring*float64(bits.Len64(t)))
}

// ExtraStepSeconds is what a step of a walk on some nodes takes for its formulas, and for having more states than the
// vector kernels. A [price] leaves that out, and cannot take it in without changing the route and so the last digits.
func (m Method) ExtraStepSeconds(nodes float64, covariances bool) (seconds float64) {
	if !m.Constant {
		seconds = m.Filling + m.FillingEach
		if m.BySpectrum {
			seconds += nodes * m.FillingEach
		}
	}
	if m.Size <= simd.NodeStates {
		return seconds
	}
	k := float64(m.Size)
	each := 3.5 * k * k
	if covariances {
		each = k * k * (9 + 1.2*k)
	}
	if m.HasStart {
		nodes *= 2
	}
	return seconds + nodes*each*1e-9
}

// Cost estimates the seconds and bytes of [Risks], for d variances that span the given ratio.
func Cost(m Method, d, ratio float64, times []uint64) (seconds, bytes float64) {
	octaves := min(math.Log2(ratio), deepest)
	if !m.Constant && len(times) > 0 {
		// This guesses at the shallow level that will do.
		octaves = min(octaves, 2+math.Log2(float64(times[len(times)-1]+1))/2)
	}
	levels := []float64{d}
	if ratio == 1 {
		levels = []float64{1}
	} else if fine := 15 * max(octaves, 1); 4*fine < 3*d {
		levels = []float64{0.8 * fine, fine}
	}
	for _, nodes := range levels {
		p := priceOf(m, nodes)
		walked := sort.Search(len(times), func(k int) bool { return !p.walks(times[k]) })
		if walked > 0 {
			seconds += (p.step + m.ExtraStepSeconds(nodes, true)) * float64(times[walked-1])
		}
		if walked > 0 && m.HasStart && !m.Constant {
			// GD has a walk of its own.
			seconds += (p.step/2 + m.ExtraStepSeconds(nodes, false)) * float64(times[walked-1])
		}
		if walked < len(times) && p.squares {
			seconds += p.squaring * float64(bits.Len64(times[len(times)-1]))
			bytes = 16 * p.size * (p.size + float64(min(len(times), rowsAtOnce)))
		}
		seconds += 2e-6 + nodes*(5e-7+6e-8*float64(len(times)*m.Size))
	}
	return seconds, bytes
}
