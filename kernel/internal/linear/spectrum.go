package linear

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"sync"
)

// refinements are tried in turn, before every coordinate is taken. Each has so many nodes to an octave. The later
// ones count octaves from the least variance, which nearly doubles them but follows the late exponential fall of a
// noiseless risk. No two in a row have the same nodes, or their errors would cancel.
var refinements = [...]struct {
	order     int
	fromLeast bool
}{{12, false}, {15, false}, {13, true}, {17, true}, {32, true}, {64, true}, {128, true}, {256, true}}

// deepest is how many octaves below the largest variance are told apart. No run is long enough to feel the rest.
const deepest = 64

// shallows are fewer octaves than that, which are enough until the variances below them have had time to move.
var shallows = [...]int{6, 12, 18, 24}

// Coordinate is one independent input of a problem.
type Coordinate struct {
	Variance, Kurtosis float64
	// Target is its w*, Start its w₀, and Weight the variance that risk is measured under.
	Target, Start, Weight float64
}

// node stands for coordinates of one law and about one variance. A coordinate's moments are w*² times one smooth
// function of its variance plus another, so a node needs only the sums of w*² and of 1. They may be negative.
type node struct {
	variance, kurtosis float64
	target, count      float64
	// With a start the moments are quadratic in w* and e = w₀ − w*. So offset is the sum of e², and cross that of w*·e.
	offset, cross float64
	// weight is that of its moments in the risk.
	weight float64
}

// add adds a multiple of another node's sums.
func (n *node) add(other *node, factor float64) {
	n.target += factor * other.target
	n.count += factor * other.count
	n.offset += factor * other.offset
	n.cross += factor * other.cross
}

// nodes stands for all coordinates. The first are those whose errors feed the gradient's noise; any others are there
// to measure the risk under another covariance.
type nodes struct {
	all     []node
	feeding int
	// In a shallow level, the variances under lumped are taken as one octave. Otherwise it is 0.
	lumped float64
}

// newNodes takes nodes whose weights include the variance, which the recursion multiplies by itself.
func newNodes(sampled, measured []node, shifted bool, lumped float64) *nodes {
	all := slices.Concat(sampled, measured)
	for j := range sampled {
		all[j].target /= all[j].variance
		all[j].count /= all[j].variance
		all[j].offset /= all[j].variance
		all[j].cross /= all[j].variance
		all[j].weight = 0
		if !shifted {
			all[j].weight = all[j].variance
		}
	}
	return &nodes{all, len(sampled), lumped}
}

func (n *nodes) variances() []float64 {
	variances := make([]float64, len(n.all))
	for j := range n.all {
		variances[j] = n.all[j].variance
	}
	return variances
}

// Spectrum is a problem's coordinates, made ready for the recursions. Threads may share it.
type Spectrum struct {
	// measured is empty unless the risk is shifted, which is to say measured under another covariance.
	sampled, measured []node
	shifted           bool
	// plain serves the methods that do not read the spectrum, and smooth those that do and have no breaks.
	plain, smooth func() ladder
}

// ladder has ever finer levels, of which the last is exact. The first few are shallow.
type ladder struct {
	levels  []func() *nodes
	shallow int
}

// NewSpectrum takes one pass over the coordinates, and uses them up.
func NewSpectrum(coordinates []Coordinate) *Spectrum {
	slices.SortStableFunc(coordinates, func(a, b Coordinate) int {
		return cmp.Or(cmp.Compare(a.Kurtosis, b.Kurtosis), cmp.Compare(b.Variance, a.Variance))
	})
	s := &Spectrum{sampled: merge(coordinates, func(c Coordinate) float64 { return c.Variance })}
	s.shifted = slices.ContainsFunc(coordinates, func(c Coordinate) bool { return c.Weight != c.Variance })
	if s.shifted {
		s.measured = merge(coordinates, func(c Coordinate) float64 { return c.Weight })
	}
	s.plain = sync.OnceValue(func() ladder { return s.newLadder(true, nil) })
	s.smooth = sync.OnceValue(func() ladder { return s.newLadder(false, nil) })
	return s
}

func (s *Spectrum) levelsFor(m Method) ladder {
	if !m.BySpectrum {
		return s.plain()
	}
	if breaks := m.Breaks(); len(breaks) > 0 {
		return s.newLadder(false, breaks)
	}
	return s.smooth()
}

// newLadder lumps the small variances only if they are slow to move, which under a preconditioner they need not be.
func (s *Spectrum) newLadder(slow bool, breaks []float64) ladder {
	sampled, measured, shifted := s.sampled, s.measured, s.shifted
	least, most := extremes(sampled)
	floor := 0.0
	if slow {
		_, mostMeasured := extremes(measured)
		floor = math.Ldexp(max(most, mostMeasured), -deepest)
	}
	split := func(all []node, fromLeast bool) [][]node { return cut(octaves(all, fromLeast, floor), breaks) }
	parts := map[bool][][]node{false: split(sampled, false), true: split(sampled, true)}
	compressed := func(order int, fromLeast bool) func() ([]node, []node) {
		return sync.OnceValues(func() ([]node, []node) {
			return compress(parts[fromLeast], order), compress(split(measured, fromLeast), order)
		})
	}
	var tried []func() ([]node, []node)
	for _, r := range refinements {
		// Two runs on nearly as many nodes as there are values cost more than one on the values.
		if 4*size(parts[r.fromLeast], max(r.order, 16)) >= 3*len(sampled) {
			break
		}
		tried = append(tried, compressed(r.order, r.fromLeast))
	}
	var l ladder
	for _, depth := range shallows {
		lumped := math.Ldexp(1, math.Ilogb(most)-depth)
		if !slow || len(tried) < 2 || lumped < 16*least {
			break
		}
		// Nodes stand for their coordinates in any polynomial under their order, so they can be compressed again.
		for i, r := range refinements[:2] {
			lump := func(all []node) []node { return compress(octaves(all, false, lumped/2), r.order) }
			l.levels = append(l.levels, sync.OnceValue(func() *nodes {
				sampled, measured := tried[i]()
				return newNodes(lump(sampled), lump(measured), shifted, lumped)
			}))
		}
	}
	l.shallow = len(l.levels)
	for _, level := range append(tried, compressed(math.MaxInt, false)) {
		l.levels = append(l.levels, sync.OnceValue(func() *nodes {
			sampled, measured := level()
			return newNodes(sampled, measured, shifted, 0)
		}))
	}
	return l
}

// merge returns a node for each distinct law and variance of sorted coordinates, with weighted sums.
func merge(coordinates []Coordinate, weight func(Coordinate) float64) []node {
	merged := make([]node, 0, len(coordinates))
	for _, c := range coordinates {
		w := weight(c)
		if w == 0 {
			continue
		}
		if n := len(merged) - 1; n < 0 || merged[n].variance != c.Variance || merged[n].kurtosis != c.Kurtosis {
			merged = append(merged, node{variance: c.Variance, kurtosis: c.Kurtosis, weight: 1})
		}
		last := &merged[len(merged)-1]
		last.target += w * c.Target * c.Target
		last.count += w
		e := c.Start - c.Target
		last.offset += w * e * e
		last.cross += w * c.Target * e
	}
	return merged
}

func extremes(all []node) (least, most float64) {
	least = math.Inf(1)
	for _, n := range all {
		least = min(least, n.variance)
		most = max(most, n.variance)
	}
	return least, most
}

// octaves splits sorted nodes by their law and by the octave of their variance, or of that less the least. All under
// floor share its octave.
func octaves(sorted []node, fromLeast bool, floor float64) (parts [][]node) {
	origin := 0.0
	if fromLeast {
		origin, _ = extremes(sorted)
	}
	octave := func(n node) int { return math.Ilogb(max(n.variance-origin, floor)) }
	first := 0
	for j := 1; j <= len(sorted); j++ {
		a, b := sorted[first], sorted[min(j, len(sorted)-1)]
		if j == len(sorted) || a.kurtosis != b.kurtosis || octave(a) != octave(b) {
			parts = append(parts, sorted[first:j])
			first = j
		}
	}
	return parts
}

// cut splits falling octaves below each of the rising breaks.
func cut(octaves [][]node, breaks []float64) (parts [][]node) {
	for _, octave := range octaves {
		for len(octave) > 0 {
			end := len(octave)
			above := sort.Search(len(breaks), func(i int) bool { return breaks[i] > octave[0].variance })
			if above > 0 {
				end = sort.Search(end, func(j int) bool { return octave[j].variance < breaks[above-1] })
			}
			parts = append(parts, octave[:end])
			octave = octave[end:]
		}
	}
	return parts
}

func size(octaves [][]node, order int) (count int) {
	for _, octave := range octaves {
		count += min(len(octave), order)
	}
	return count
}

// compress replaces each octave that has more values than the order by so many Chebyshev nodes.
func compress(octaves [][]node, order int) (all []node) {
	for _, octave := range octaves {
		if len(octave) <= order {
			all = append(all, octave...)
		} else {
			all = append(all, chebyshev(octave, order)...)
		}
	}
	return all
}

// chebyshev turns Σ a_i·f(σ_i) into Σ_j (Σ_i a_i·L_j(σ_i))·f(node_j), where the Lagrange basis is
//
//	L_j(x) = (2/n)·h_j·Σ_m h_m·T_m(x_j)·T_m(x),   x_j = cos(πj/n),   j and m = 0 … n = order − 1,
//
// and h is ½ at 0 and n, and otherwise 1. The octave's ends are nodes, since an end is the first to be unstable and the
// last to converge, and nodes of two orders that left it out would agree without it.
func chebyshev(octave []node, order int) []node {
	low := octave[len(octave)-1].variance
	half := (octave[0].variance - low) / 2
	sums := make([]node, order)
	for _, n := range octave {
		x := (n.variance-low)/half - 1
		now, before := 1.0, x
		for m := range sums {
			sums[m].add(&n, now)
			now, before = 2*x*now-before, now
		}
	}
	out := make([]node, order)
	last := order - 1
	halved := func(m int) float64 {
		if m == 0 || m == last {
			return 0.5
		}
		return 1
	}
	for j := range out {
		angle := math.Pi * float64(j) / float64(last)
		n := node{variance: low + half*(1+math.Cos(angle)), kurtosis: octave[0].kurtosis, weight: 1}
		for m := range sums {
			factor := 2 * halved(j) * halved(m) * math.Cos(float64(m)*angle) / float64(last)
			n.add(&sums[m], factor)
		}
		out[j] = n
	}
	out[0].variance = octave[0].variance
	return out
}
