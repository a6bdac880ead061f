package results

import (
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/chart"
)

// A figure holds no more than a reader can take in. Its caption says what was left out.
const maxPanels, maxLines = 6, chart.Colors

// figureName is a figure's file name without extension, and its anchor in the page.
type figureName string

const (
	riskFigure      figureName = "risk"
	stepsFigure     figureName = "steps"
	gradientsFigure figureName = "gradients"
	scalingFigure   figureName = "scaling"
	distanceFigure  figureName = "distance"
	ratesFigure     figureName = "rates"
	heatMapFigure   figureName = "heatmap"
)

// figureNames are the files that a report may write, and so may remove.
var figureNames = []figureName{riskFigure, stepsFigure, gradientsFigure, scalingFigure, distanceFigure, ratesFigure, heatMapFigure}

// figure is a chart and its words. One without panels is left out.
type figure struct {
	chart.Figure
	name           figureName
	title, caption string
}

// spread picks at most n items, evenly spaced from the first to the last.
func spread[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	picked := make([]T, n)
	for k := range picked {
		picked[k] = items[k*(len(items)-1)/max(n-1, 1)]
	}
	return picked
}

// selection is the sentence that owns up to showing only some cells.
func (r *reading) selection(shown int) string {
	if all := len(r.sweep.GetCells()); shown < all {
		return fmt.Sprintf(" Showing %s of %s, evenly spaced through the grid; the tables have them all.", humanize.Comma(int64(shown)), plural(all, "cell"))
	}
	return ""
}

// lineColumns picks the parameters that tell a panel's lines apart: those of the update rule, or if
// none of them varies, the last that does.
func (r *reading) lineColumns() func(*pb.Column) bool {
	var last *pb.Column
	for k, column := range r.sweep.GetColumns() {
		if r.varying[k] {
			if last = column; column.GetTuning() {
				return (*pb.Column).GetTuning
			}
		}
	}
	return func(c *pb.Column) bool { return c == last }
}

// groupsApartFrom groups the cells by their varying parameters other than the chosen ones.
func (r *reading) groupsApartFrom(chosen func(*pb.Column) bool) (groups [][]int, others func(*pb.Column) bool) {
	var columns []*pb.Column
	for k, column := range r.sweep.GetColumns() {
		if r.varying[k] && !chosen(column) {
			columns = append(columns, column)
		}
	}
	others = func(c *pb.Column) bool { return slices.Contains(columns, c) }
	return cellGroups(r.sweep, others), others
}

// curves fills a figure with panels of curves against t. seriesOf returns a cell's, which get its colour.
func (r *reading) curves(f *figure, x, y chart.Axis, seriesOf func(*cell) []chart.Series) error {
	inLegend := r.lineColumns()
	groups, inTitle := r.groupsApartFrom(inLegend)
	groups = spread(groups, maxPanels)
	var names []string
	for g := range groups {
		groups[g] = spread(groups[g], maxLines)
		for _, i := range groups[g] {
			if name := r.name(i, inLegend); !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	shown, thinned, runaway := 0, false, false
	for _, cells := range groups {
		panel := chart.Panel{Title: r.name(cells[0], inTitle), X: x, Y: y}
		for k, i := range cells {
			c, err := r.cell(i)
			if err != nil {
				return err
			}
			// While the palette lasts, a name has one colour in every panel.
			name, color := r.name(i, inLegend), chart.Color(k)
			if len(names) <= maxLines {
				color = chart.Color(slices.Index(names, name))
			}
			if name != "" {
				panel.Legend = append(panel.Legend, chart.Entry{Label: name, Style: chart.Style{Color: color, Line: chart.Solid}})
			}
			for _, s := range seriesOf(c) {
				thinned, runaway = thinned || len(s.Points) > chart.MaxPoints, runaway || s.Runaway
				s.Style.Color, s.Points = color, chart.Thin(s.Points, x.Log)
				panel.Series = append(panel.Series, s)
			}
		}
		f.Panels, shown = append(f.Panels, panel), shown+len(cells)
	}
	if runaway {
		f.caption += " A diverging curve may leave its panel, at a triangle."
	}
	if thinned {
		f.caption += fmt.Sprintf(" Long curves are thinned to about %d points, keeping their peaks and troughs.", chart.MaxPoints)
	}
	f.caption += r.selection(shown)
	return nil
}

// trace is one quantity of a cell at each checkpoint, with two standard errors. It is empty if none is known.
func trace(c *cell, style chart.Style, at func(k int) (value, se float64)) chart.Series {
	s, known := chart.Series{Style: style}, false
	for k, t := range c.family.GetCheckpoints() {
		value, se := at(k)
		s.Points, known = append(s.Points, chart.Point{X: float64(t), Y: value, Err: 2 * se}), known || !math.IsNaN(value)
	}
	if !known {
		s.Points = nil
	}
	return s
}

// explain adds a style to the key, in grey, if some series has it.
func (f *figure) explain(label string, style chart.Style) {
	style.Color = chart.Neutral
	for _, panel := range f.Panels {
		for _, s := range panel.Series {
			if s.Style.Color = chart.Neutral; s.Style == style && len(s.Points) > 0 {
				f.Key = append(f.Key, chart.Entry{Label: label, Style: style})
				return
			}
		}
	}
}

// curveStyles are those of an estimate, of what it is compared with, and of its exact value. Where
// no cell has two checkpoints there are no lines to draw, so they are markers.
func (r *reading) curveStyles() (estimate, rival, exact chart.Style) {
	if slices.ContainsFunc(r.sweep.GetFamilies(), func(f *pb.Family) bool { return len(f.GetCheckpoints()) > 1 }) {
		return chart.Style{Line: chart.Solid}, chart.Style{Line: chart.Dashed}, chart.Style{Line: chart.Dotted}
	}
	return chart.Style{Marker: chart.Dot}, chart.Style{Marker: chart.Square}, chart.Style{Marker: chart.Diamond}
}
