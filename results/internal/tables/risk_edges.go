package tables

import (
	"fmt"
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
)

var atEdge = concern{21, "group", "had the best risk on the edge of the grid, where it still falls"}

// slopeShare takes the place of notableShare for the t behind a fitted slope. Where a risk falls slowly in t it also
// falls slowly in n, so a small gain is a large part of the slope.
const slopeShare = 0.03

// Edge is a parameter in which a winner has the least or the largest of several values.
type Edge struct {
	parameter string
	// inside is at another value of it, to tell the trend by.
	best, inside Trial
}

// Trial is the least score at one value of a parameter. Noise is the part of its error that more repeats would remove.
type Trial struct{ At, Score, Noise float64 }

func (c choice) trial(at float64) Trial { return Trial{at, c.risk, c.repeatSE} }

// FindEdge returns an edge if the trials lie all on one side of the best. To see past noise, it tells the
// trend by the nearest one that is a factor of 2 away, or else by the farthest.
func FindEdge(parameter string, best Trial, trials []Trial) []Edge {
	at := best.At
	below := slices.ContainsFunc(trials, func(t Trial) bool { return t.At < at })
	above := slices.ContainsFunc(trials, func(t Trial) bool { return t.At > at })
	if below == above {
		return nil
	}
	isFar := func(t Trial) bool { return t.At != at && (t.At >= 2*at || t.At <= at/2) }
	inside := best
	for _, t := range trials {
		further := math.Abs(t.At-at) - math.Abs(inside.At-at)
		lower := !math.IsNaN(t.Score) && !(t.Score >= inside.Score)
		if !isFar(inside) && further > 0 || isFar(t) && (further < 0 || further == 0 && lower) {
			inside = t
		}
	}
	return []Edge{{parameter, best, inside}}
}

// edgeInT looks among the checkpoints of the best choice's cell.
func (m Method) edgeInT(c *cell, points []kernel.RiskPoint, best choice) []Edge {
	trials := make([]Trial, len(points))
	for k := range points {
		at, _ := m.choiceAt(c, points, k)
		trials[k] = at.trial(float64(at.t))
	}
	return FindEdge("t", best.trial(float64(best.t)), trials)
}

// edgeInEta looks among the step sizes tried with the best choice's other tuned parameters, or if that is
// only its own, among all in the group.
func edgeInEta(cellBests []choice, best choice) []Edge {
	if best.rule == nil {
		return nil
	}
	eta := tuned[0].Number
	other := func(c choice) bool { return eta(c.rule) != eta(best.rule) }
	alike := func(c choice) bool { return other(c) && alikeButForEta(c.rule, best.rule) }
	if !slices.ContainsFunc(cellBests, alike) {
		alike = other
	}
	var trials []Trial
	for _, c := range cellBests {
		if alike(c) {
			trials = append(trials, c.trial(eta(c.rule)))
		}
	}
	return FindEdge(tuned[0].Name, best.trial(eta(best.rule)), trials)
}

// counts are the parameters that cannot be halved below 1.
var counts = []string{"t", "batch", "d", "n"}

// Advice says which way to widen the grid, or is "" unless a factor of 2 would lower the score materially
// if the trend went on. Upwards the trend is a power law. Downwards it is a line, as SGD's fluctuation is in eta.
// The score at t = 0 is initial, or +Inf if it is not known. If fitted is set, a slope rests on the winner.
func (e Edge) Advice(initial float64, fitted bool) string {
	best := e.best
	notable := notableShare * math.Abs(best.Score)
	if fitted && e.parameter == "t" {
		notable = slopeShare * math.Abs(best.Score)
	}
	// How far a diverging neighbour has come tells nothing.
	rise := initial
	if isFinite(e.inside.Score) {
		rise = min(rise, e.inside.Score-best.Score)
	}
	if noise := 2 * math.Hypot(best.Noise, e.inside.Noise); isFinite(noise + e.inside.Score) {
		rise = min(rise, e.inside.Score-best.Score-noise)
	}
	if best.At < e.inside.At {
		gain := rise * best.At / 2 / (e.inside.At - best.At)
		if gain > notable && (best.At > 1 || !slices.Contains(counts, e.parameter)) {
			return "a smaller " + e.parameter
		}
		return ""
	}
	from := e.inside.At
	if e.parameter == "t" {
		from = max(from, 0.5) // t = 0 has no logarithm
	}
	doublings := math.Log2(best.At / from)
	gain := best.Score * (1 - math.Pow(1+rise/best.Score, -1/doublings))
	if best.Score < 0 {
		gain = rise / doublings // a power law cannot pass through 0
	}
	// Early in a descent the gain is small beside the risk, so it is also compared with the descent so far.
	if gain > notable || best.Score < initial && gain > (initial-best.Score)/4 {
		return "a larger " + e.parameter
	}
	return ""
}

// hasSeveralN reports whether the scaling table may have a slope.
func hasSeveralN(sweep *pb.Sweep) bool {
	families := sweep.GetFamilies()
	return slices.ContainsFunc(families, func(f *pb.Family) bool {
		return f.GetProblem().GetN() != families[0].GetProblem().GetN()
	})
}

// checkEdges notes a group whose best risk a wider grid would probably lower.
func (s *stream) checkEdges(g *group, cells int, fitted bool) {
	for _, m := range slices.Backward(g.comparedMethods()) {
		best := g.best[m]
		if best.risk < roundingFloor*g.initial || m == GD && g.samples() == 0 {
			continue
		}
		// On fresh samples only one constant step has a plateau. Otherwise more samples would always help.
		falls := g.samples() == 0 && (cells > 1 || g.family.GetAverage() != nil || g.family.GetSchedule() != nil)
		for _, e := range g.edges[m] {
			if falls && e.parameter == "t" && e.best.At > e.inside.At {
				continue
			}
			if advice := e.Advice(g.initial, fitted); advice != "" {
				detail := fmt.Sprintf("%s%s; try %s", g.prefix(m), best.place(), advice)
				s.noteWith(atEdge, g.first, naming.OfGroup, detail)
				return
			}
		}
	}
}
