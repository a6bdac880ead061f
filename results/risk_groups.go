package results

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// A group is the cells that differ only in eta, alpha, beta and t.
func groupColumn(c *pb.Column) bool   { return !c.GetTuning() }
func scalingColumn(c *pb.Column) bool { return !c.GetTuning() && !c.GetSize() }

// partition groups some of a sweep's cells by the columns shown, in the order of their first members.
func partition(sweep *pb.Sweep, n int, cellOf func(int) int, shown func(*pb.Column) bool) (groups [][]int) {
	index := map[string]int{}
	var key []byte
	for i := range n {
		key = key[:0]
		for k, column := range sweep.GetColumns() {
			if shown(column) {
				key = binary.AppendUvarint(key, uint64(sweep.GetCells()[cellOf(i)].GetLabels()[k]))
			}
		}
		g, ok := index[string(key)]
		if !ok {
			g, groups = len(groups), append(groups, nil)
			index[string(key)] = g
		}
		groups[g] = append(groups[g], i)
	}
	return groups
}

func cellGroups(sweep *pb.Sweep, shown func(*pb.Column) bool) [][]int {
	return partition(sweep, len(sweep.GetCells()), func(i int) int { return i }, shown)
}

// method indexes the two ways to train.
type method int

const (
	gd method = iota
	sgd
)

func (m method) String() string { return [...]string{"gd", "sgd"}[m] }

func (m method) risk(p kernel.RiskPoint) (value, se float64) {
	if m == gd {
		return p.GD.Value, p.GD.SE
	}
	return p.Risk.Value, p.Risk.SE
}

func (r *reading) methods() []method {
	if r.sweep.GetRepeats() == 0 {
		return []method{gd}
	}
	return []method{gd, sgd}
}

// choice is a cell of a group at one checkpoint. It is empty while rule is nil.
type choice struct {
	rule     *pb.Rule
	t        uint64
	risk, se float64
	atEdge   bool
}

func (s *sheet) choice(c choice) *sheet {
	if c.rule == nil {
		return s.text("", "", "", "")
	}
	return s.number(c.rule.GetEta(), c.rule.GetAlpha(), c.rule.GetBeta()).whole(c.t)
}

// group is the outcome of one group.
type group struct {
	// first is its first cell.
	first  int
	family *pb.Family
	best   [2]choice
	// reached has the first choice of each method to meet each target.
	targets []float64
	reached [2][]choice
}

// gradients is what a method computes in t steps, NaN for GD on the population.
func (g *group) gradients(m method, t uint64) float64 {
	switch {
	case m == sgd:
		return float64(g.family.GetBatch()) * float64(t)
	case g.family.GetProblem().GetN() == 0:
		return math.NaN()
	}
	return float64(g.family.GetProblem().GetN()) * float64(t)
}

// riskFindings is what the figures need of the groups. Targets are kept for the first few only.
type riskFindings struct {
	groups []group
	// fits are those of the first few of the series in the scaling table.
	fits   []fit
	series int
}

func riskGroups(r *reading, sheets []*sheet) error {
	best, complexity := sheets[0], sheets[1]
	for _, cells := range cellGroups(r.sweep, groupColumn) {
		g, err := r.readGroup(cells)
		if err != nil {
			return err
		}
		for _, m := range r.methods() {
			c, edge := g.best[m], ""
			if c.rule != nil {
				edge = strconv.FormatBool(c.atEdge)
			}
			best.row(g.first).text(m.String()).choice(c).number(c.risk, c.se).text(edge).end()
		}
		if g.best[gd].atEdge || g.best[sgd].atEdge {
			r.note(atEdge, g.first, groupColumn)
		}
		for k, target := range g.targets {
			for _, m := range r.methods() {
				c, gradients := g.reached[m][k], ""
				if count := g.gradients(m, c.t); c.rule != nil && !math.IsNaN(count) {
					gradients = strconv.FormatFloat(count, 'f', -1, 64)
				}
				complexity.row(g.first).text(m.String()).number(target).choice(c).text(gradients).end()
			}
		}
		if len(r.risk.groups) >= maxPanels {
			g.targets, g.reached = nil, [2][]choice{}
		}
		r.risk.groups = append(r.risk.groups, g)
	}
	r.riskScaling(sheets[2])
	r.riskHeadline()
	return nil
}

func (r *reading) readGroup(cells []int) (group, error) {
	nan := math.NaN()
	g := group{first: cells[0], best: [2]choice{{risk: nan, se: nan}, {risk: nan, se: nan}}}
	initial, several := 0.0, false
	for _, i := range cells {
		c, err := r.cell(i)
		if err != nil {
			return g, err
		}
		g.family, several = c.family, several || len(c.family.GetCheckpoints()) > 1
		points := r.riskCurve(c)
		for _, m := range r.methods() {
			g.consider(m, c, points)
		}
		if i == g.first {
			for _, o := range c.datasets {
				initial += o.Exact.GetRisk().GetInitialRisk() / float64(len(c.datasets))
			}
		}
	}
	for _, m := range r.methods() {
		g.best[m].atEdge = g.best[m].atEdge || r.etaAtEdge(cells, g.best[m].rule)
	}
	if g.targets = r.sweep.GetTargets(); g.targets == nil && several {
		g.targets = defaultTargets(g.best, initial)
	}
	return g, r.reach(&g, cells)
}

// consider ranks a cell's checkpoints, unless the method has diverged in it.
func (g *group) consider(m method, c *cell, points []kernel.RiskPoint) {
	if slices.ContainsFunc(points, func(p kernel.RiskPoint) bool { risk, _ := m.risk(p); return risk-risk != 0 }) {
		return
	}
	for k, p := range points {
		if risk, se := m.risk(p); !(risk >= g.best[m].risk) {
			g.best[m] = choice{c.rule, c.family.GetCheckpoints()[k], risk, se, len(points) > 1 && (k == 0 || k == len(points)-1)}
		}
	}
}

// etaAtEdge reports whether a rule has the least or the largest of several step sizes: of those
// tried with its alpha and beta, or if that is only its own, of all in the group.
func (r *reading) etaAtEdge(cells []int, best *pb.Rule) bool {
	for _, alike := range []bool{true, false} {
		var below, above bool
		for _, i := range cells {
			if rule := r.sweep.GetCells()[i].GetRule(); !alike || rule.GetAlpha() == best.GetAlpha() && rule.GetBeta() == best.GetBeta() {
				below, above = below || rule.GetEta() < best.GetEta(), above || rule.GetEta() > best.GetEta()
			}
		}
		if below || above {
			return best != nil && below != above
		}
	}
	return false
}

// defaultTargets are 20, log-spaced from the best risk of either method to the risk at t = 0.
func defaultTargets(best [2]choice, initial float64) []float64 {
	least := best[gd].risk
	if !(least <= best[sgd].risk) && best[sgd].rule != nil {
		least = best[sgd].risk
	}
	if !(least < initial) {
		return nil
	}
	least = max(least, initial*1e-32) // a risk of 0 has no logarithm
	targets := make([]float64, 20)
	for k := range targets {
		targets[k] = least * math.Pow(initial/least, float64(k)/19)
	}
	targets[19] = initial
	return targets
}

// reach finds the first checkpoint at which any cell meets each target. Of several cells, the lower risk wins.
func (r *reading) reach(g *group, cells []int) error {
	if g.targets == nil {
		return nil
	}
	g.reached = [2][]choice{make([]choice, len(g.targets)), make([]choice, len(g.targets))}
	for _, i := range cells {
		c, err := r.cell(i)
		if err != nil {
			return err
		}
		points := r.riskCurve(c)
		for _, m := range r.methods() {
			lowest := math.Inf(1)
			for k, p := range points {
				risk, _ := m.risk(p)
				if !(risk < lowest) {
					continue
				}
				for j, target := range g.targets {
					old, t := g.reached[m][j], c.family.GetCheckpoints()[k]
					// The slack lets the risk at t = 0 meet itself, however its datasets were averaged.
					if risk <= target*(1+1e-13) && (old.rule == nil || t < old.t || t == old.t && risk < old.risk) {
						g.reached[m][j] = choice{rule: c.rule, t: t, risk: risk}
					}
				}
				lowest = risk
			}
		}
	}
	return nil
}

func (r *reading) riskHeadline() {
	const most = 4
	for _, g := range r.risk.groups[:min(most, len(r.risk.groups))] {
		text := "Best risk"
		if name := r.name(g.first, groupColumn); name != "" {
			text += " for " + name
		}
		for _, m := range r.methods() {
			text += [...]string{": GD ", "; SGD "}[m]
			if c := g.best[m]; c.rule == nil {
				text += "has none"
			} else {
				text += fmt.Sprintf("%s at %s, t = %d", withError(c.risk, c.se), ruleText(c.rule), c.t)
			}
		}
		r.headline = append(r.headline, text+".")
	}
	if more := len(r.risk.groups) - most; more > 0 {
		r.headline = append(r.headline, fmt.Sprintf("best.csv has %s.", plural(more, "more group")))
	}
	for _, f := range r.risk.fits[:min(most, len(r.risk.fits))] {
		r.headline = append(r.headline, fmt.Sprintf("Slope of the best risk against n (%s): %s.", f.name, withError(f.slope, f.se)))
	}
	if r.sweep.GetDatasets() == 1 && r.sweep.GetRepeats() > 0 {
		r.headline = append(r.headline, "With one dataset, the standard errors are conditional on it; set datasets to average over several.")
	}
}

func withError(value, se float64) string {
	if se > 0 {
		return fmt.Sprintf("%.4g ± %.2g", value, se)
	}
	return fmt.Sprintf("%.4g", value)
}

func ruleText(rule *pb.Rule) string {
	if rule.GetAlpha() == 0 && rule.GetBeta() == 0 {
		return fmt.Sprintf("eta = %.4g", rule.GetEta())
	}
	return fmt.Sprintf("eta = %.4g, alpha = %.4g, beta = %.4g", rule.GetEta(), rule.GetAlpha(), rule.GetBeta())
}
