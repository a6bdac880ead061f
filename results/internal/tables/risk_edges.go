package tables

import (
	"fmt"
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
)

var atEdge = concern{21, "group", "had the best risk on the edge of the grid, where it still falls"}

// edge is a parameter in which a best choice has the least or the largest of several values.
type edge struct {
	parameter string
	at        float64
	// inside is another value of it, to tell the trend by.
	inside trial
}

// trial is the choice made at one value of a parameter.
type trial struct {
	value float64
	choice
}

// findEdge returns an edge if the trials lie all on one side of a value. To see past noise, it tells the
// trend by the nearest one that is a factor of 2 away, or else by the farthest.
func findEdge(parameter string, at float64, trials []trial) []edge {
	below := slices.ContainsFunc(trials, func(t trial) bool { return t.value < at })
	above := slices.ContainsFunc(trials, func(t trial) bool { return t.value > at })
	if below == above {
		return nil
	}
	inside := trial{value: at}
	for _, t := range trials {
		far := t.value >= 2*at || t.value <= at/2
		hasFar := inside.rule != nil && (inside.value >= 2*at || inside.value <= at/2)
		further := math.Abs(t.value-at) - math.Abs(inside.value-at)
		if !hasFar && further > 0 || far && (further < 0 || further == 0 && t.beats(inside.choice)) {
			inside = t
		}
	}
	return []edge{{parameter, at, inside}}
}

// edgeInT looks among the checkpoints of the best choice's cell.
func (m Method) edgeInT(c *cell, points []kernel.RiskPoint, best choice) []edge {
	trials := make([]trial, len(points))
	for k := range points {
		at, _ := m.choiceAt(c, points, k)
		trials[k] = trial{float64(at.t), at}
	}
	return findEdge("t", float64(best.t), trials)
}

// edgeInEta looks among the step sizes tried with the best choice's other tuned parameters, or if that is
// only its own, among all in the group.
func edgeInEta(cellBests []choice, best choice) []edge {
	if best.rule == nil {
		return nil
	}
	eta := tuned[0].Number
	other := func(c choice) bool { return eta(c.rule) != eta(best.rule) }
	alike := func(c choice) bool { return other(c) && alikeButForEta(c.rule, best.rule) }
	if !slices.ContainsFunc(cellBests, alike) {
		alike = other
	}
	var trials []trial
	for _, c := range cellBests {
		if alike(c) {
			trials = append(trials, trial{eta(c.rule), c})
		}
	}
	return findEdge(tuned[0].Name, eta(best.rule), trials)
}

// advice says which way to widen the grid, or is "" unless a factor of 2 would lower the risk materially
// if the trend went on. Upwards the trend is a power law. Downwards it is a line, as SGD's fluctuation is in eta.
func (e edge) advice(best choice, initial float64) string {
	// How far a diverging neighbour has come tells nothing.
	rise := initial
	if isFinite(e.inside.risk) {
		rise = min(rise, e.inside.risk-best.risk)
	}
	if noise := 2 * math.Hypot(best.repeatSE, e.inside.repeatSE); isFinite(noise) {
		rise = min(rise, e.inside.risk-best.risk-noise)
	}
	if e.at < e.inside.value {
		gain := rise * e.at / 2 / (e.inside.value - e.at)
		if gain > notableShare*best.risk && (e.parameter != "t" || e.at > 1) {
			return "a smaller " + e.parameter
		}
		return ""
	}
	from := e.inside.value
	if e.parameter == "t" {
		from = max(from, 0.5) // t = 0 has no logarithm
	}
	gain := best.risk * (1 - math.Pow(1+rise/best.risk, -1/math.Log2(e.at/from)))
	// Early in a descent the gain is small beside the risk, so it is also compared with the descent so far.
	if gain > notableShare*best.risk || best.risk < initial && gain > (initial-best.risk)/4 {
		return "a larger " + e.parameter
	}
	return ""
}

// checkEdges notes a group whose best risk a wider grid would probably lower.
func (s *stream) checkEdges(g *group, cells int) {
	for _, m := range slices.Backward(g.comparedMethods()) {
		best := g.best[m]
		if best.risk < roundingFloor*g.initial || m == GD && g.samples() == 0 {
			continue
		}
		// On fresh samples only one constant step has a plateau. Otherwise more samples would always help.
		falls := g.samples() == 0 && (cells > 1 || g.family.GetAverage() != nil || g.family.GetSchedule() != nil)
		for _, e := range g.edges[m] {
			if falls && e.parameter == "t" && e.at > e.inside.value {
				continue
			}
			if advice := e.advice(best, g.initial); advice != "" {
				detail := fmt.Sprintf("%s%s; try %s", g.prefix(m), best.place(), advice)
				s.noteWith(atEdge, g.first, naming.OfGroup, detail)
				return
			}
		}
	}
}
