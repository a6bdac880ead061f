package results

import (
	"fmt"
	"math"
	"slices"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/chart"
)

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

// curves fills a figure with panels of curves, and ends its title with what they are against.
// seriesOf returns a cell's curves against t.
func (r *reading) curves(f *figure, x, y chart.Axis, seriesOf func(*cell) []chart.Series) error {
	inLegend := r.lineColumns()
	groups, inTitle := r.groupsApartFrom(inLegend)
	groups = spread(groups, maxPanels)
	defer f.roundTitles()
	if along, ok := r.profileSide(inLegend, groups); ok {
		return r.profiles(f, along, groups, inTitle, y, seriesOf)
	}
	f.title += " against steps"
	var names []string
	for g := range groups {
		groups[g] = spread(groups[g], maxLines)
		for _, i := range groups[g] {
			if name := r.name(i, inLegend); !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	labels, shown, thinned, runaway := rounded(names, 4), 0, false, false
	for _, cells := range groups {
		panel := chart.Panel{Title: r.name(cells[0], inTitle), X: x, Y: y}
		for k, i := range cells {
			c, err := r.cell(i)
			if err != nil {
				return err
			}
			// While the palette lasts, a name has one colour in every panel.
			name, color := slices.Index(names, r.name(i, inLegend)), chart.Color(k)
			if len(names) <= maxLines {
				color = chart.Color(name)
			}
			if labels[name] != "" {
				panel.Legend = append(panel.Legend, chart.Entry{Label: labels[name], Style: chart.Style{Color: color, Line: chart.Solid}})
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

// profileSide returns the one numeric parameter that tells a panel's cells apart, if they have no
// curve against t to show.
func (r *reading) profileSide(inLegend func(*pb.Column) bool, groups [][]int) (along side, ok bool) {
	var columns []int
	for k, column := range r.sweep.GetColumns() {
		if r.varying[k] && inLegend(column) {
			columns = append(columns, k)
		}
	}
	if len(columns) != 1 || r.severalCheckpoints() {
		return along, false
	}
	along = r.sideOf(columns[0], slices.Concat(groups...))
	return along, along.numbers != nil
}

// profiles draws cells of one checkpoint against a parameter.
func (r *reading) profiles(f *figure, along side, groups [][]int, inTitle func(*pb.Column) bool, y chart.Axis, seriesOf func(*cell) []chart.Series) error {
	const maxMarkers = 50
	x := chart.Axis{Label: r.sweep.GetColumns()[along.column].GetName()}
	// Values whose median is far below their midpoint were spaced by factors.
	value := func(k int) float64 { return along.numbers[along.values[k]] }
	last, shown := len(along.values)-1, 0
	x.Log = value(0) > 0 && value(last) >= 10*value(0) && value(last/2) < value(last)/3
	for _, cells := range groups {
		panel := chart.Panel{Title: r.name(cells[0], inTitle), X: x, Y: y}
		for _, i := range spread(cells, maxMarkers) {
			c, err := r.cell(i)
			if err != nil {
				return err
			}
			for _, s := range seriesOf(c) {
				if s.Points != nil {
					s.Points[0].X = along.numbers[r.sweep.GetCells()[i].GetLabels()[along.column]]
					panel.Series = append(panel.Series, s)
				}
			}
			shown++
		}
		f.Panels = append(f.Panels, panel)
	}
	f.title += " against " + x.Label
	f.caption += " Each cell has one checkpoint; one that diverges beyond the panel is a triangle." + r.selection(shown)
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

// curveStyles are those of an estimate, of what it is compared with, and of its exact value. Where
// no cell has two checkpoints there are no lines to draw, so they are markers.
func (r *reading) curveStyles() (estimate, rival, exact chart.Style) {
	if r.severalCheckpoints() {
		return chart.Style{Line: chart.Solid}, chart.Style{Line: chart.Dashed}, chart.Style{Line: chart.Dotted}
	}
	return chart.Style{Marker: chart.Dot}, chart.Style{Marker: chart.Square}, chart.Style{Marker: chart.Diamond}
}

func (r *reading) severalCheckpoints() bool {
	return slices.ContainsFunc(r.sweep.GetFamilies(), func(f *pb.Family) bool { return len(f.GetCheckpoints()) > 1 })
}
