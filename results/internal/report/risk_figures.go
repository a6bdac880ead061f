package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/chart"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
	"github.com/sgdsweep/sgdsweep/results/internal/points"
	"github.com/sgdsweep/sgdsweep/results/internal/tables"
)

func riskDrawings(set *tables.Set) []drawing {
	return []drawing{
		riskCurvesDrawing(set),
		scalingDrawing(set),
		complexityDrawing(set, stepsFigure, "t"),
		complexityDrawing(set, gradientsFigure, "gradients"),
		riskHeatDrawing(grid{set.Grid}),
	}
}

func riskCurvesDrawing(set *tables.Set) drawing {
	const gdSeries = 1
	gd := columnFormula("gd_risk", "GD")
	name := tables.SGD.LabelIn(set.Grid)
	exact := columnFormula("exact_risk", name+", exact")
	spec := &pb.Figure{Name: string(riskFigure), YAxis: &pb.FigureAxis{Label: "excess risk"}}
	spec.Y = []*pb.RowFormula{exact, gd}
	hasEstimates := set.Sweep.GetRepeats() > 0
	if hasEstimates {
		spec.Y = []*pb.RowFormula{columnFormula("risk", name), gd, exact}
	}
	b := cellCurves(set, spec, "Risk")
	// Without noise in its gradients, GD can fall hundreds of decades below SGD.
	b.mayExitBelow = gd
	return drawing{[]tables.Consumer{b.consumer()}, func() figure {
		b.collect()
		// Only the estimate has a band, since others would overlap it.
		for _, c := range b.curves {
			for k := 0; hasEstimates && c.Series >= gdSeries && k < len(c.Points); k++ {
				c.Points[k].SE = math.NaN()
			}
		}
		b.caption = "Mean excess risk." + b.caption
		return b.draw()
	}}
}

func methodOf(text string) tables.Method {
	if text == tables.GD.String() {
		return tables.GD
	}
	return tables.SGD
}

// firstFew picks the rows of the first so many sets of cells that agree in the shared parameters.
type firstFew struct {
	grid
	shared naming.Filter
	most   int
	// places numbers all the sets, as their rows arrive.
	places map[string]int
}

func (f *firstFew) place(cell int) int {
	key := f.AppendKey(nil, cell, f.shared)
	if _, seen := f.places[string(key)]; !seen {
		f.places[string(key)] = len(f.places)
	}
	return f.places[string(key)]
}

func (f *firstFew) shows(row tables.Row) bool { return f.place(row.Cell) < f.most }

// selection is the sentence that says how many sets are shown, if not all are.
func (f *firstFew) selection(noun, table string) string {
	if len(f.places) <= f.most {
		return ""
	}
	return fmt.Sprintf(" Showing the first %d of %s; %s.csv has them all.",
		f.most, naming.Plural(len(f.places), noun), table)
}

// methodCurves completes a specification that has a curve for each method, in a few sets of cells.
func methodCurves(set *tables.Set, spec *pb.Figure, shared naming.Filter, most int) (*builtIn, *firstFew) {
	few := &firstFew{grid{set.Grid}, shared, most, map[string]int{}}
	spec.Where = spec.GetY()[0] // which a log axis cannot show at 0
	spec.Separating = append([]string{"method"}, few.axes(shared)...)
	spec.Colour = []string{"method"}
	for cell := range set.Sweep.GetCells() {
		if !slices.Equal(few.AppendKey(nil, cell, shared), few.AppendKey(nil, 0, shared)) {
			spec.Dash = spec.GetColour()
			spec.Colour = nil
			break
		}
	}
	return newBuiltIn(set, spec, few.shows), few
}

// nameMethods gives the curves of methodCurves their methods' labels. SGD comes first, so that it is solid.
func nameMethods(cells *naming.Grid, curves []points.Curve) {
	for _, c := range curves {
		c.Key[0] = methodOf(c.Key[0]).LabelIn(cells)
	}
	slices.SortStableFunc(curves, func(a, b points.Curve) int {
		return trueFirst(a.Key[0] != tables.GD.Label(), b.Key[0] != tables.GD.Label())
	})
}

// complexityDrawing shows the cost of reaching each target, from a column. Its name is the unit of that cost.
func complexityDrawing(set *tables.Set, name figureName, column string) drawing {
	b, groups := methodCurves(set, &pb.Figure{
		Name:  string(name),
		Table: "complexity",
		X:     columnFormula("target", "target risk"),
		Y:     []*pb.RowFormula{columnFormula(column, string(name))},
	}, naming.OfGroup, maxPanels)
	return drawing{[]tables.Consumer{b.consumer()}, func() figure {
		b.collect()
		if len(b.curves) == 0 {
			return figure{}
		}
		nameMethods(set.Grid, b.curves)
		b.title = fmt.Sprintf("Fewest %s to reach a risk", name)
		b.caption = fmt.Sprintf("The %s up to the first checkpoint at which any step size and momentum of the grid "+
			"meets the target. A target that is never met, or is met at t = 0, is left out.", name)
		b.caption += groups.selection("group", "complexity")
		return b.draw()
	}}
}

// scalingDrawing takes its lines from the scaling table, whose errors are over datasets and not the regression's.
func scalingDrawing(set *tables.Set) drawing {
	b, settings := methodCurves(set, &pb.Figure{
		Name:  string(scalingFigure),
		Table: "best",
		X:     columnFormula("samples", "samples n"),
		Y:     []*pb.RowFormula{columnFormula("risk", "best excess risk")},
	}, naming.OfScaling, tables.NamedSettings)
	var lines [tables.NamedSettings][2]*points.Line
	inWords := map[*points.Line]string{}
	takeFit := func(row tables.Row) {
		if settings.shows(row) && !math.IsNaN(row.Number("slope")) {
			line := &points.Line{Slope: row.Number("slope"), Intercept: row.Number("intercept"), Most: math.Inf(1)}
			lines[settings.place(row.Cell)][methodOf(row.Text("method"))] = line
			inWords[line] = row.Text("in_words")
		}
	}
	b.slope = func(line *points.Line) string { return inWords[line] }
	return drawing{[]tables.Consumer{b.consumer(), {Table: "scaling", Take: takeFit}}, func() figure {
		b.collect()
		for i, c := range b.curves {
			b.curves[i].Fit = lines[settings.place(c.Points[0].Cell)][methodOf(c.Key[0])]
		}
		b.curves = slices.DeleteFunc(b.curves, func(c points.Curve) bool { return c.Fit == nil })
		if len(b.curves) == 0 {
			return figure{}
		}
		nameMethods(set.Grid, b.curves)
		b.title = "Best risk against the number of samples"
		b.caption = "The least risk over step size, momentum and t at each n."
		b.caption += settings.selection("setting", "scaling")
		return b.draw()
	}}
}

// sgdRisk is exact where that is known, and otherwise the estimate.
func sgdRisk(row tables.Row) float64 {
	if exact := row.Number("exact_risk"); !math.IsNaN(exact) {
		return exact
	}
	return row.Number("risk")
}

// riskHeatDrawing maps SGD's risk, and GD's if some cells have nothing else.
func riskHeatDrawing(g grid) drawing {
	diverged := func(row tables.Row, risk float64) bool { return risk > row.Number("divergence_ceiling") }
	sgd := layer{value: sgdRisk, diverged: diverged, shown: true}
	gd := layer{value: func(row tables.Row) float64 { return row.Number("gd_risk") }, diverged: diverged, shown: true}
	withExact := 0
	for _, family := range g.Sweep.GetFamilies() {
		if tables.ExpectsExact(g.Sweep, family) {
			withExact++
		}
	}
	var label string
	var h *heatMap
	switch {
	case g.Sweep.GetRepeats() > 0 || withExact == len(g.Sweep.GetFamilies()):
		label = tables.SGD.LabelIn(g.Grid) + " risk"
		h = newHeatMap(g, sgd)
	case withExact == 0:
		label = "GD risk"
		h = newHeatMap(g, gd)
	default:
		label = "Excess risk"
		sgd.name = tables.SGD.LabelIn(g.Grid)
		gd.name = tables.GD.Label()
		h = newHeatMap(g, sgd, gd)
	}
	return drawing{[]tables.Consumer{{Table: "curves", Take: h.take}}, func() (f figure) {
		f.caption = strings.ToUpper(label[:1]) + label[1:] + " at the last checkpoint"
		if withExact > 0 {
			f.caption += ", from exact_risk where a cell has it"
		}
		f.caption += ". A cell is crossed out if its risk overflowed, " +
			"or passed 10,000 times both its value at t = 0 and the noise variance."
		h.fill(&f, "Risk", chart.Axis{Label: label, Log: true})
		return f
	}}
}
