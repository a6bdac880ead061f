package report

import (
	"slices"

	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
	"github.com/sgdsweep/sgdsweep/results/internal/points"
	"github.com/sgdsweep/sgdsweep/results/internal/tables"
)

// maxMarkers is the most cells on a curve that is drawn against a parameter.
const maxMarkers = 50

// columnFormula reads one column, and goes by the given text in a figure.
func columnFormula(column, text string) *pb.RowFormula {
	var b program.Builder
	return &pb.RowFormula{Text: text, Program: b.Program(b.Input(0)), Inputs: []*pb.RowInput{{Column: column}}}
}

// axes names those of the sweep's axes that a filter picks.
func (g grid) axes(picked naming.Filter) (names []string) {
	for _, c := range g.Sweep.GetColumns() {
		if c.GetAxis() && picked(c) {
			names = append(names, c.GetName())
		}
	}
	return names
}

// builtIn is a default specification, which sees only the rows that shows picks, so that a large sweep stays cheap.
type builtIn struct {
	curveFigure
	collector *points.Collector
	shows     func(tables.Row) bool
}

func newBuiltIn(set *tables.Set, spec *pb.Figure, shows func(tables.Row) bool) *builtIn {
	return &builtIn{curveFigure{grid: grid{set.Grid}, spec: spec}, points.New(set, spec), shows}
}

func (b *builtIn) consumer() tables.Consumer {
	all := b.collector.Consumer()
	return tables.Consumer{Table: all.Table, Take: func(row tables.Row) {
		if b.shows(row) {
			all.Take(row)
		}
	}}
}

// collect ends the stream. The collector's warnings are advice on a specification, which here is not the user's.
func (b *builtIn) collect() { b.curves, _ = b.collector.Curves() }

// cellCurves completes a specification that has a curve of each y for each cell, and chooses the cells to show.
// Its x is t, or a parameter if no cell has two checkpoints.
func cellCurves(set *tables.Set, spec *pb.Figure, subject string) *builtIn {
	g := grid{set.Grid}
	spec.Table = "curves"
	spec.X = columnFormula("t", "steps t")
	spec.Separating = g.axes(naming.Every)
	against := "steps"
	ofLine := g.lineColumns()
	most := maxLines
	if along, ok := g.profileSide(); ok {
		against = g.Sweep.GetColumns()[along.column].GetName()
		ofLine = func(c *pb.Column) bool { return c.GetName() == against }
		most = maxMarkers
		spec.X = columnFormula(against, against)
		spec.XAxis = &pb.FigureAxis{Linear: !along.spacedByFactors()}
		spec.Separating = g.axes(func(c *pb.Column) bool { return !ofLine(c) })
	}
	shown := map[int]bool{}
	groups, _ := g.groupsApartFrom(ofLine)
	for _, cells := range spread(groups, maxPanels) {
		for _, cell := range spread(cells, most) {
			shown[cell] = true
		}
	}
	b := newBuiltIn(set, spec, func(row tables.Row) bool { return shown[row.Cell] })
	b.title = subject + " against " + against
	b.caption = g.selection(len(shown))
	return b
}

// varyingSides lists the parameters that vary, from the one with the most values.
func (g grid) varyingSides() (sides []side) {
	all := indexes(len(g.Sweep.GetCells()))
	for k, varies := range g.Varying {
		if varies {
			sides = append(sides, g.sideOf(k, all))
		}
	}
	slices.SortFunc(sides, g.byMostValues)
	return sides
}

// lineColumns picks the parameters of which the most values are shown: the label and those of the update rule,
// or if none of them varies, the one that varies most.
func (g grid) lineColumns() naming.Filter {
	sides := g.varyingSides()
	columns := g.Sweep.GetColumns()
	if len(sides) == 0 || slices.ContainsFunc(sides, func(s side) bool { return columns[s.column].GetTuning() }) {
		return (*pb.Column).GetTuning
	}
	return func(c *pb.Column) bool { return c == columns[sides[0].column] }
}

// profileSide returns the numeric parameter with the most values that varies on its own, if cells have no
// curve against t to show.
func (g grid) profileSide() (along side, ok bool) {
	if slices.ContainsFunc(g.Sweep.GetFamilies(), func(f *pb.Family) bool { return len(f.GetCheckpoints()) > 1 }) {
		return along, false
	}
	for _, s := range g.varyingSides() {
		if s.numbers == nil {
			continue
		}
		groups, _ := g.groupsApartFrom(func(c *pb.Column) bool { return c == g.Sweep.GetColumns()[s.column] })
		if len(groups) < len(g.Sweep.GetCells()) {
			return s, true
		}
	}
	return along, false
}

// spacedByFactors tells whether a numeric side's median is far below its midpoint.
func (s side) spacedByFactors() bool {
	value := func(k int) float64 { return s.numbers[s.values[k]] }
	last := len(s.values) - 1
	return value(0) > 0 && value(last) >= 10*value(0) && value(last/2) < value(last)/3
}
