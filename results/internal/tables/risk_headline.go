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

func (s *stream) headlineBest(leading []*group, groups int) {
	for _, g := range leading {
		text := "Best risk"
		if name := s.Name(g.first, naming.OfGroup); name != "" {
			text += " for " + name
		}
		var parts []string
		for _, m := range g.comparedMethods() {
			name := g.prefix(m)
			if m == SGD && g.exact {
				name += "(exact) "
			}
			parts = append(parts, name+g.best[m].String())
		}
		s.headline = append(s.headline, text+": "+cmp.Or(strings.Join(parts, "; "), "not known")+".")
	}
	if more := groups - len(leading); more > 0 {
		s.headline = append(s.headline, fmt.Sprintf("best.csv has %s.", naming.Plural(more, "more group")))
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
	if m == SGD && g.family.GetUpdate() != nil && len(g.comparedMethods()) == 1 {
		return ""
	}
	return m.Label() + " "
}

func (c choice) String() string {
	if c.rule == nil {
		return "not finite in any cell"
	}
	if c.doubt != "" {
		return "seems best " + c.place() + ", but its " + c.doubt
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
	s.headline = append(s.headline, text)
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
