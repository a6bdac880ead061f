package tables

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/sgdsweep/sgdsweep/kernel"
	"github.com/sgdsweep/sgdsweep/proto/parameter"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
)

// Method is one of the two ways to train.
type Method int

// The methods, in the order of their rows.
const (
	GD Method = iota
	SGD
)

// String returns the method as its column has it.
func (m Method) String() string { return [...]string{"gd", "sgd"}[m] }

// Label returns the method as a sentence or a legend has it.
func (m Method) Label() string { return strings.ToUpper(m.String()) }

// stochastic stands for SGD where some cells run another update.
const stochastic = "stochastic"

// LabelIn is [Method.Label] for a figure of a whole sweep.
func (m Method) LabelIn(grid *naming.Grid) string {
	if m == SGD && grid.HasUpdate {
		return stochastic
	}
	return m.Label()
}

func (m Method) hasValue(p kernel.RiskPoint) bool {
	return m == GD && !math.IsNaN(p.GD.Value) || m == SGD && !math.IsNaN(p.Risk.Value)
}

// choiceAt is the number that stands for the method at a cell's k-th checkpoint, in every table of groups.
// The checkpoint counts if that number is finite, whatever happens later.
func (m Method) choiceAt(c *cell, points []kernel.RiskPoint, k int) (at choice, counts bool) {
	at = choice{rule: c.Rule, t: c.Family.GetCheckpoints()[k], freedom: freedom(c)}
	estimate := points[k].GD
	if m == SGD {
		estimate = points[k].Risk
		at.repeatSE = points[k].RepeatSE
		at.skewed = c.isSkewed(points[k])
	}
	at.risk = estimate.Value
	at.se = estimate.SE
	return at, isFinite(at.risk)
}

// choice is a cell of a group at one checkpoint. It is empty while rule is nil.
type choice struct {
	rule     *pb.Rule
	t        uint64
	risk, se float64
	// freedom has the degrees of freedom of se, and repeatSE is the repeats' share of se.
	freedom, repeatSE float64
	// seen has the samples that SGD draws in t steps. Only a choice that meets a target has it.
	seen uint64
	// skewed is set if the repeats show heavy tails.
	skewed bool
	// Only the best of a cell has the rest: that cell, the label of its case, and what a [TailCheck] found.
	cell         int
	label, doubt string
}

// noChoice loses to every other.
var noChoice = choice{risk: math.NaN(), se: math.NaN()}

// tuned are the parameters of the rule that a group's cells compete over. The first is the step size.
var tuned = parameter.Tuned()

// choiceRow is a method's choice in a group: its best, or its first to meet a target.
type choiceRow struct {
	choice
	group  *group
	method Method
	target float64
}

// ifChosen is a column that is empty if there is no choice.
func ifChosen(name string, value func(*choiceRow) field) column[choiceRow] {
	return column[choiceRow]{name: name, value: func(r *choiceRow) field {
		if r.rule == nil {
			return empty
		}
		return value(r)
	}}
}

// choiceColumns are the tuned parameters and t.
func choiceColumns() (columns []column[choiceRow]) {
	for _, p := range tuned {
		columns = append(columns, ifChosen(p.Name, func(r *choiceRow) field { return number(p.Number(r.rule)) }))
	}
	return append(columns, ifChosen("t", func(r *choiceRow) field { return count(r.t) }))
}

var methodColumn = column[choiceRow]{name: "method", value: func(r *choiceRow) field { return word(r.method.String()) }}

var bestTable = &declaration[choiceRow]{
	name:       "best",
	parameters: naming.OfGroup,
	columns: slices.Concat([]column[choiceRow]{methodColumn}, choiceColumns(), []column[choiceRow]{
		numberColumn("risk", func(r *choiceRow) float64 { return r.risk }),
		numberColumn("risk_se", func(r *choiceRow) float64 { return r.se }),
		ifChosen("at_edge", func(r *choiceRow) field {
			return word(strconv.FormatBool(r.group.edges[r.method] != nil))
		}),
		hiddenColumn(freedomColumn, func(r *choiceRow) float64 { return r.freedom }),
		hiddenColumn("samples", func(r *choiceRow) float64 { return r.group.samples() }),
	}),
}

var complexityTable = &declaration[choiceRow]{
	name:       "complexity",
	parameters: naming.OfGroup,
	columns: slices.Concat(
		[]column[choiceRow]{methodColumn, numberColumn("target", func(r *choiceRow) float64 { return r.target })},
		choiceColumns(),
		[]column[choiceRow]{ifChosen("gradients", gradients)},
	),
}

// gradients is how many the method computes in t steps. It is empty for GD on the population, and with fullgrad,
// whose cost depends on the branches that a run takes.
func gradients(r *choiceRow) field {
	update := r.group.family.GetUpdate()
	isFull := func(in *pb.Instruction) bool { return in.GetOperation() == pb.Operation_OPERATION_FULL_GRADIENT }
	if r.method == GD && r.group.samples() == 0 || slices.ContainsFunc(update.GetProgram().GetInstructions(), isFull) {
		return empty
	}
	total := float64(r.seen)
	if r.method == GD {
		total = r.group.samples() * float64(r.t)
	}
	total *= float64(max(1, program.Analyse(update).Gradients))
	return field{number: total, text: strconv.FormatFloat(total, 'f', -1, 64)}
}

// group is the outcome of the cells that differ only in the tuned parameters and t.
type group struct {
	// first is its first cell.
	first  int
	family *pb.Family
	// methods are those that get rows, and known marks those that have any value.
	// If exact is set, SGD's values are exact_risk and not estimates.
	methods []Method
	known   [2]bool
	exact   bool
	// initial is the risk at t = 0.
	initial float64
	best    [2]choice
	// rivals has SGD's best choice in each cell.
	rivals []choice
	// edges are those of the grid on which each method's best lies.
	edges [2][]Edge
	// reached has the first choice of each method to meet each target.
	targets []float64
	reached [2][]choice
}

// samples is n, which is 0 for the population.
func (g *group) samples() float64 { return float64(g.family.GetProblem().GetN()) }

func produceRiskGroups(s *stream) error {
	emitBest := bestTable.emitter(s)
	emitComplexity := complexityTable.emitter(s)
	var row choiceRow
	var all ranking
	var unmet examples
	groups := s.Groups(naming.OfGroup)
	bests := make([]groupBest, len(groups))
	contest := s.newContest(groups)
	fitted := hasSeveralN(s.Sweep)
	for i, cells := range groups {
		g, err := s.readGroup(cells)
		if err != nil {
			return err
		}
		for _, m := range g.methods {
			row = choiceRow{choice: g.best[m], group: g, method: m}
			emitBest(g.first, &row)
		}
		if !s.checkTails(g) {
			s.checkEdges(g, len(cells), fitted)
		}
		for k, target := range g.targets {
			for _, m := range g.methods {
				row = choiceRow{choice: g.reached[m][k], group: g, method: m, target: target}
				emitComplexity(g.first, &row)
				if row.rule == nil && s.Sweep.GetTargets() != nil && slices.Contains(g.comparedMethods(), m) {
					unmet.count++
					if unmet.names == nil {
						name := fmt.Sprintf("%s, %starget %.4g", s.Name(g.first, naming.OfGroup), g.prefix(m), target)
						unmet.names = []string{strings.TrimPrefix(name, ", ")}
					}
				}
			}
		}
		all.add(g)
		if _, competes := slices.BinarySearch(contest.chosen, i); competes {
			contest.add(g)
		}
		bests[i] = groupBest{g.first, g.known, [2]float64{g.best[GD].risk, g.best[SGD].risk},
			[2]float64{g.best[GD].se, g.best[SGD].se}}
	}
	if contest.chosen != nil {
		s.headlineContest(contest, bests)
	} else {
		s.headlineBest(all)
	}
	s.headlineMargins(bests)
	if unmet.count > 0 {
		s.headline = append(s.headline, fmt.Sprintf("No cell meets the target in %s of complexity.csv, "+
			"so figures have no point there (first: %s).", naming.Plural(unmet.count, "row"), unmet.names[0]))
	}
	return s.produceScaling(bests)
}

// groupBest is the little that is kept of every group, of which there may be a million.
type groupBest struct {
	first    int
	known    [2]bool
	risk, se [2]float64
}

func (s *stream) readGroup(cells []int) (*group, error) {
	g := &group{first: cells[0], best: [2]choice{noChoice, noChoice}}
	g.family = s.familyOf(g.first)
	g.methods = methodsOf(s.Sweep, g.family)
	var err error
	g.exact, err = s.allExact(g, cells)
	if err != nil {
		return nil, err
	}
	several := false
	// cellBests has each method's best choice in each cell.
	cellBests := [2][]choice{make([]choice, 0, len(cells)), make([]choice, 0, len(cells))}
	for _, i := range cells {
		c, err := s.cell(i)
		if err != nil {
			return nil, err
		}
		several = several || len(c.Family.GetCheckpoints()) > 1
		if i == g.first {
			g.initial = c.initialRisk
		}
		points := s.groupCurve(g, c)
		for _, m := range g.methods {
			g.known[m] = g.known[m] || slices.ContainsFunc(points, m.hasValue)
			best := m.bestOf(c, points)
			best.cell = i
			best.label = s.Label(i)
			cellBests[m] = append(cellBests[m], best)
			if best.beats(g.best[m]) {
				g.best[m] = best
				g.edges[m] = m.edgeInT(c, points, best)
			}
		}
	}
	for _, m := range g.methods {
		g.edges[m] = append(g.edges[m], edgeInEta(cellBests[m], g.best[m])...)
	}
	g.rivals = cellBests[SGD]
	g.targets = s.Sweep.GetTargets()
	if g.targets == nil && several {
		g.targets = defaultTargets(g.best, g.initial)
	}
	return g, s.findFirstToMeetTargets(g, cells)
}

func (c choice) beats(other choice) bool { return !math.IsNaN(c.risk) && !(c.risk >= other.risk) }

// bestOf returns the method's least risk in a cell, which is NaN if no checkpoint counts.
func (m Method) bestOf(c *cell, points []kernel.RiskPoint) choice {
	best := noChoice
	best.rule = c.Rule
	for k := range points {
		if at, counts := m.choiceAt(c, points, k); counts && at.beats(best) {
			best = at
		}
	}
	return best
}

func alikeButForEta(a, b *pb.Rule) bool {
	return !slices.ContainsFunc(tuned[1:], func(p parameter.Parameter) bool { return p.Number(a) != p.Number(b) })
}

// defaultTargets are 20, log-spaced from the best risk of either method to the risk at t = 0.
func defaultTargets(best [2]choice, initial float64) []float64 {
	least := best[GD].risk
	if !(least <= best[SGD].risk) && best[SGD].rule != nil {
		least = best[SGD].risk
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

// findFirstToMeetTargets sets g.reached. If several cells meet a target at the same t, the lower risk wins.
func (s *stream) findFirstToMeetTargets(g *group, cells []int) error {
	if g.targets == nil {
		return nil
	}
	var lows []choice
	g.reached = [2][]choice{make([]choice, len(g.targets)), make([]choice, len(g.targets))}
	for _, i := range cells {
		c, err := s.cell(i)
		if err != nil {
			return err
		}
		points := s.groupCurve(g, c)
		for _, m := range g.methods {
			lows = m.appendRecordLows(lows[:0], c, points)
			for j, target := range g.targets {
				// The slack lets the risk at t = 0 meet itself, however its datasets were averaged.
				k := sort.Search(len(lows), func(k int) bool { return lows[k].risk <= target*(1+1e-13) })
				if k == len(lows) {
					continue
				}
				at, old := &lows[k], &g.reached[m][j]
				if old.rule == nil || at.t < old.t || at.t == old.t && at.beats(*old) {
					*old = *at
					if old.seen, err = s.samplesSeen(i, at.t); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

// appendRecordLows appends the checkpoints of a cell at which the method's risk is lower than ever before.
func (m Method) appendRecordLows(lows []choice, c *cell, points []kernel.RiskPoint) []choice {
	lowest := math.Inf(1)
	for k := range points {
		if at, counts := m.choiceAt(c, points, k); counts && at.risk < lowest {
			lows = append(lows, at)
			lowest = at.risk
		}
	}
	return lows
}
