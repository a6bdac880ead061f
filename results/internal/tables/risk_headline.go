package tables

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
)

// maxHeadlines is the most groups, and the most slopes, that the findings spell out.
const maxHeadlines = 4

// ranking keeps the groups with the least risks, the best first.
type ranking struct {
	leading []*group
	count   int
}

func (r *ranking) add(g *group) {
	r.count++
	place := slices.IndexFunc(r.leading, func(other *group) bool { return g.ranked().beats(other.ranked()) })
	if place < 0 {
		place = len(r.leading)
	}
	r.leading = slices.Insert(r.leading, place, g)
	r.leading = r.leading[:min(len(r.leading), maxHeadlines)]
}

// rankedMethod is the one by which a group competes with others.
func (g *group) rankedMethod() Method {
	if g.known[SGD] {
		return SGD
	}
	return GD
}

func (g *group) ranked() choice { return g.best[g.rankedMethod()] }

// headlineBest names the best groups, where none of them competes with another.
func (s *stream) headlineBest(r ranking) {
	for _, g := range r.leading {
		text := "Best risk"
		if name := s.Name(g.first, naming.OfGroup); name != "" {
			text += " for " + name
		}
		var parts []string
		for _, m := range g.comparedMethods() {
			parts = append(parts, g.prefix(m)+g.describe(m))
		}
		s.headline = append(s.headline, text+": "+cmp.Or(strings.Join(parts, "; "), "not known")+".")
	}
	if more := r.count - len(r.leading); more > 0 {
		s.headline = append(s.headline, "best.csv has "+naming.Plural(more, "more group")+", with higher risks.")
	}
}

// comparedMethods are the methods that the findings speak of: those with values. On the population GD has no noise
// and falls for ever, so its best says nothing beside SGD's.
func (g *group) comparedMethods() []Method {
	if g.samples() == 0 && g.known[SGD] {
		return []Method{SGD}
	}
	return slices.DeleteFunc(slices.Clone(g.methods), func(m Method) bool { return !g.known[m] })
}

// prefix is what stands before a method's choice. A typed update with no rival goes by the name of its group.
func (g *group) prefix(m Method) string {
	switch {
	case m == GD || g.family.GetUpdate() == nil:
		return m.Label() + " "
	case len(g.comparedMethods()) > 1:
		return stochastic + " "
	}
	return ""
}

// describe gives a method's best choice.
func (g *group) describe(m Method) string {
	c := g.best[m]
	switch {
	case c.rule == nil:
		return "not finite in any cell"
	case c.doubt != "":
		return "seems best " + c.place() + ", but its " + c.doubt
	case m == SGD && g.exact:
		return naming.WithError(c.risk, Margin(c.se, c.freedom)) + " (exact) " + c.place()
	}
	return naming.WithError(c.risk, Margin(c.se, c.freedom)) + " " + c.place()
}

// place says where in its group a choice lies.
func (c choice) place() string {
	text := fmt.Sprintf("at %s, t = %d", ruleText(c.rule), c.t)
	if c.label != "" {
		return "by " + c.label + " " + text
	}
	return text
}

// headlineMargins says what ± means, if the findings have one, and what a single draw leaves out.
func (s *stream) headlineMargins(groups []groupBest) {
	projected := hasFeatures(s.Sweep)
	if s.Sweep.GetDatasets() == 1 && projected {
		s.headline = append(s.headline,
			"With one dataset, all values are conditional on one projection; set datasets to average over several.")
	}
	if !slices.ContainsFunc(groups, func(g groupBest) bool { return g.se[GD] > 0 || g.se[SGD] > 0 }) {
		return
	}
	drawn := func(g groupBest) bool {
		p := s.familyOf(g.first).GetProblem()
		return p.GetN() > 0 || p.GetWstar() == nil
	}
	text := "A risk's ± is its standard error times Student's t."
	if s.Sweep.GetDatasets() == 1 && !projected && slices.ContainsFunc(groups, drawn) {
		text += " With one dataset, the errors are conditional on it; set datasets to average over several."
	}
	s.headline[len(s.headline)-1] += " " + text
}

// ruleText gives the step size, and the other tuned parameters unless all of them are 0.
func ruleText(rule *pb.Rule) string {
	shown := tuned
	if alikeButForEta(rule, &pb.Rule{}) {
		shown = tuned[:1]
	}
	var parts []string
	for _, p := range shown {
		parts = append(parts, p.Name+" = "+FormatNumber(p.Number(rule)))
	}
	return naming.Rounded([]string{strings.Join(parts, ", ")}, 4)[0]
}
