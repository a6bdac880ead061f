package points

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// best returns the winner at each x of some rivals.
func (c *Collector) best(rivals []candidate, series int) []Point {
	winners, slots := compete(rivals)
	points := make([]Point, len(winners))
	for slot, i := range winners {
		points[slot] = rivals[i].Point
	}
	if !c.wholeCells {
		return points
	}
	xScale, yScale := scales(c.spec)
	// A by that is not drawn has no axis, so it goes by logarithms if it can.
	byScale := yScale
	if c.by != nil && c.spec.GetBest().GetBy().GetText() != c.spec.GetY()[series].GetText() {
		byScale.linear = slices.ContainsFunc(rivals, func(r candidate) bool { return r.by <= 0 })
	}
	e := newEnvelope(points, xScale)
	for i := 1; i < len(rivals); i++ {
		from := &rivals[i-1]
		to := &rivals[i]
		first := min(slots[i-1], slots[i]) + 1
		last := max(slots[i-1], slots[i]) - 1
		if first > last || from.Cell != to.Cell || from.T >= to.T || from.Diverged && to.Diverged {
			continue
		}
		s := segment{end: i, x: e.x[slots[i-1]], by: byScale.place(from.by)}
		width := e.x[slots[i]] - s.x
		s.slope = (byScale.place(to.by) - s.by) / width
		if isFinite(width + s.slope + yScale.place(from.Y) + yScale.place(to.Y)) {
			e.add(s, first, last)
		}
	}
	for slot, i := range winners {
		s := e.lowest(slot)
		if s.end == 0 {
			continue
		}
		from := &rivals[s.end-1]
		to := &rivals[s.end]
		share := (e.x[slot] - s.x) / (e.x[slots[s.end]] - s.x)
		between := candidate{Point: from.Point, row: from.row}
		between.Diverged = false // it has a sound end
		between.by = interpolate(byScale, from.by, to.by, share)
		if between.beats(&rivals[i]) {
			between.X = points[slot].X
			between.Y = interpolate(yScale, from.Y, to.Y, share)
			between.SE = interpolate(scale{linear: yScale.linear || from.SE*to.SE == 0}, from.SE, to.SE, share)
			between.Low = interpolateEdge(yScale, from.Low, to.Low, share)
			between.High = interpolateEdge(yScale, from.High, to.High, share)
			between.T = math.NaN()
			between.Diverged = from.Diverged || to.Diverged
			points[slot] = between.Point
		}
	}
	return points
}

func interpolate(s scale, from, to, share float64) float64 {
	if from == to {
		return from
	}
	return s.number(s.place(from) + share*(s.place(to)-s.place(from)))
}

// interpolateEdge is linear where the axis cannot show an end of a band's edge.
func interpolateEdge(s scale, from, to, share float64) float64 {
	return interpolate(scale{linear: s.linear || min(from, to) <= 0}, from, to, share)
}

// compete gives a slot to each distinct x, in rising order. It returns which rival wins each slot, and the slot of
// each rival.
func compete(rivals []candidate) (winners, slots []int) {
	type entry struct {
		x     float64
		rival int
	}
	order := make([]entry, len(rivals))
	for i := range rivals {
		order[i] = entry{rivals[i].X, i}
	}
	slices.SortFunc(order, func(a, b entry) int { return cmp.Compare(a.x, b.x) })
	slots = make([]int, len(rivals))
	var x float64
	for k, e := range order {
		if k == 0 || !sameX(x, e.x) {
			x = e.x
			winners = append(winners, e.rival)
		}
		slot := len(winners) - 1
		slots[e.rival] = slot
		if rivals[e.rival].beats(&rivals[winners[slot]]) {
			winners[slot] = e.rival
		}
	}
	return winners, slots
}

// segment is the straight line, on the figure's axes, from one row of a cell to the next.
type segment struct {
	// end indexes the second row among the rivals, so it is 0 for no segment.
	end          int
	x, by, slope float64
}

func (s segment) below(other segment, x float64) bool {
	if s.end == 0 || other.end == 0 {
		return s.end != 0
	}
	mine := s.by + s.slope*(x-s.x)
	theirs := other.by + other.slope*(x-other.x)
	return mine < theirs || mine == theirs && s.end < other.end
}

// envelope finds the lowest segment at each slot without trying every cell at every x, which could take the square
// of the rows. It is a Li Chao tree: node 1 covers all slots, and nodes 2k and 2k+1 the halves of node k. A node
// keeps the segment that is lowest at its middle. Two lines cross once, so the loser matters in one half at most.
type envelope struct {
	x      []float64
	leaves int
	nodes  []segment
}

func newEnvelope(points []Point, xScale scale) *envelope {
	e := &envelope{x: make([]float64, len(points)), leaves: 1 << bits.Len(uint(len(points)))}
	e.nodes = make([]segment, 2*e.leaves)
	for slot, p := range points {
		e.x[slot] = xScale.place(p.X)
	}
	return e
}

// add enters a segment for the slots from first to last, as the widest nodes that they fill.
func (e *envelope) add(s segment, first, last int) {
	for first <= last {
		level := min(bits.TrailingZeros(uint(first)), bits.Len(uint(last-first+1))-1)
		e.insert(s, (e.leaves+first)>>level, first, 1<<level)
		first += 1 << level
	}
}

// insert enters a segment at a node that covers so many slots from the first.
func (e *envelope) insert(s segment, node, first, width int) {
	for {
		kept := &e.nodes[node]
		half := width / 2
		if s.below(*kept, e.x[first+half]) {
			s, *kept = *kept, s
		}
		switch {
		case s.below(*kept, e.x[first]):
			node = 2 * node
		case s.below(*kept, e.x[first+width-1]):
			node = 2*node + 1
			first += half
		default:
			return
		}
		width = half
	}
}

func (e *envelope) lowest(slot int) (lowest segment) {
	for node := e.leaves + slot; node > 0; node /= 2 {
		if e.nodes[node].below(lowest, e.x[slot]) {
			lowest = e.nodes[node]
		}
	}
	return lowest
}
