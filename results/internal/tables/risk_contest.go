package tables

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sgdsweep/sgdsweep/kernel"
	"github.com/sgdsweep/sgdsweep/proto/parameter"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
)

// This file finds the winner among groups that compete: those with the same problem and the same last checkpoint, which
// differ in how they train.

// setting is what competing groups have in common.
type setting struct {
	problem kernel.ID
	last    uint64
}

// contest has the groups of every setting. The findings speak of the last setting in which several compete, which is
// usually the largest or the longest.
type contest struct {
	settings map[setting][]int
	chosen   []int
	ranking
}

// newContest takes the cells of each group. If no groups compete, none is chosen.
func (s *stream) newContest(groups [][]int) *contest {
	c := &contest{settings: map[setting][]int{}}
	ofTraining := func(column *pb.Column) bool {
		p, _ := parameter.Lookup(column.GetName())
		return naming.OfGroup(column) && p.Level != parameter.OfProblem
	}
	if s.Name(0, ofTraining) == "" {
		return c
	}
	for i, cells := range groups {
		f := s.familyOf(cells[0])
		key := setting{kernel.ProblemID(f.GetProblem()), slices.Max(f.GetCheckpoints())}
		c.settings[key] = append(c.settings[key], i)
		if len(c.settings[key]) > 1 {
			c.chosen = c.settings[key]
		}
	}
	return c
}

// headlineContest names the winner, says whether its lead is sure, and lists those that follow.
func (s *stream) headlineContest(c *contest, groups []groupBest) {
	labels := func(group int) []uint32 { return s.Sweep.GetCells()[groups[group].first].GetLabels() }
	differs := map[*pb.Column]bool{}
	for k, column := range s.Sweep.GetColumns() {
		other := func(group int) bool { return labels(group)[k] != labels(c.chosen[0])[k] }
		differs[column] = naming.OfGroup(column) && slices.ContainsFunc(c.chosen, other)
	}
	name := func(cell int) string { return s.Name(cell, func(column *pb.Column) bool { return differs[column] }) }
	winner := c.leading[0]
	text := "Best"
	shared := s.Name(winner.first, func(column *pb.Column) bool { return naming.OfGroup(column) && !differs[column] })
	if shared != "" {
		text += " for " + shared
	}
	entry := func(g *group) string {
		if g.rankedMethod() == GD {
			return name(g.first) + ", GD " + g.describe(GD)
		}
		return name(g.first) + ", " + g.describe(SGD)
	}
	text += ": " + entry(winner) + "." + lead(winner.ranked(), c.leading[1].ranked())
	if wins, others := c.winsElsewhere(groups, name); others > 0 {
		text += fmt.Sprintf(" It is also best in %d of %s.", wins, naming.Plural(others, "other setting"))
	}
	var rest []string
	for _, g := range c.leading[1:] {
		rest = append(rest, entry(g))
	}
	if more := c.count - len(c.leading); more > 0 {
		rest = append(rest, fmt.Sprintf("and %d more in best.csv", more))
	}
	s.headline = append(s.headline, text, "Then: "+strings.Join(rest, "; ")+".")
}

// lead compares the gap with the errors of both. Groups that share their samples differ more surely than that.
func lead(first, second choice) string {
	margin := func(c choice) float64 {
		if m := Margin(c.se, c.freedom); m > 0 {
			return m
		}
		return 0 // it is exact, or has no error to go by
	}
	switch both := math.Hypot(margin(first), margin(second)); {
	case first.doubt != "" || second.rule == nil || math.IsNaN(second.risk):
		return ""
	case second.risk == first.risk:
		return " It ties with the next."
	case both == 0:
		return ""
	case second.risk-first.risk > both:
		return " Its lead is beyond the errors."
	}
	return " Its lead is within the errors."
}

// winsElsewhere counts the other settings in which several groups compete, and those whose best has the winner's name.
func (c *contest) winsElsewhere(groups []groupBest, name func(cell int) string) (wins, others int) {
	risk := func(group int) float64 {
		g := groups[group]
		r := g.risk[GD]
		if g.known[SGD] {
			r = g.risk[SGD]
		}
		if math.IsNaN(r) {
			return math.Inf(1)
		}
		return r
	}
	for _, members := range c.settings {
		if len(members) < 2 || members[0] == c.chosen[0] {
			continue
		}
		others++
		best := slices.MinFunc(members, func(a, b int) int { return cmp.Compare(risk(a), risk(b)) })
		if name(groups[best].first) == name(c.leading[0].first) {
			wins++
		}
	}
	return wins, others
}
