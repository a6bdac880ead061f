package results

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sgdsweep/sgdsweep/results/internal/chart"
)

func riskFigures(r *reading) ([]figure, error) {
	curves, err := r.riskCurvesFigure()
	if err != nil {
		return nil, err
	}
	heat, err := r.riskHeatMap()
	return []figure{
		curves,
		r.scalingFigure(),
		r.complexityFigure(stepsFigure, func(_ *group, _ method, t uint64) float64 { return float64(t) }),
		r.complexityFigure(gradientsFigure, (*group).gradients),
		heat,
	}, err
}

// riskCeiling is the risk above which a figure takes a cell to diverge, though it may not have
// overflowed yet: 10,000 times the larger of its risk at t = 0 and its noise variance.
func riskCeiling(c *cell) float64 {
	noise := c.family.GetProblem().GetNoiseSd()
	usual := noise * noise
	for _, o := range c.datasets {
		usual = max(usual, o.Exact.GetRisk().GetInitialRisk())
	}
	if usual == 0 {
		return math.MaxFloat64
	}
	return 1e4 * usual
}

func (r *reading) riskCurvesFigure() (figure, error) {
	f := figure{name: riskFigure, title: "Risk", caption: "Excess risk."}
	if r.sweep.GetRepeats() > 1 || r.sweep.GetDatasets() > 1 {
		f.caption = "Mean excess risk, ± 2 standard errors."
	}
	estimate, rival, exact := r.curveStyles()
	zero := false
	err := r.curves(&f, chart.Axis{Label: "steps t", Log: true}, chart.Axis{Label: "excess risk", Log: true}, func(c *cell) []chart.Series {
		points, ceiling := r.riskCurve(c), riskCeiling(c)
		series := []chart.Series{
			trace(c, rival, func(k int) (float64, float64) {
				if c.repeats > 0 {
					return points[k].GD.Value, 0 // a second band would muddy SGD's
				}
				return gd.risk(points[k])
			}),
			trace(c, estimate, func(k int) (float64, float64) { return sgd.risk(points[k]) }),
			trace(c, exact, func(k int) (float64, float64) { return points[k].Exact, 0 }),
		}
		// Without noise in its gradients, GD can fall hundreds of decades below SGD.
		series[0].Sinking = true
		for i, s := range series {
			series[i].Runaway = slices.ContainsFunc(s.Points, func(p chart.Point) bool { return p.Y > ceiling })
			zero = zero || len(s.Points) > 1 && slices.ContainsFunc(s.Points, func(p chart.Point) bool { return p.X == 0 || p.Y == 0 })
		}
		return series
	})
	if zero {
		f.caption += " A log axis leaves out t = 0 and a risk of 0."
	}
	f.explain("SGD", estimate)
	f.explain("GD", rival)
	f.explain("SGD, exact", exact)
	return f, err
}

func (m method) style(color chart.Color) chart.Style {
	if m == gd {
		return chart.Style{Color: color, Line: chart.Dashed, Marker: chart.Square}
	}
	return chart.Style{Color: color, Line: chart.Solid, Marker: chart.Dot}
}

// complexityFigure shows the cost of reaching each target. Its name is the unit of that cost.
func (r *reading) complexityFigure(name figureName, cost func(*group, method, uint64) float64) figure {
	f := figure{name: name, title: fmt.Sprintf("Fewest %s to reach a risk", name)}
	f.caption = fmt.Sprintf("The %s up to the first checkpoint at which any step size and momentum of the grid meets the target. "+
		"A target that is never met, or is met at t = 0, is left out.", name)
	for _, g := range r.risk.groups[:min(maxPanels, len(r.risk.groups))] {
		panel := chart.Panel{Title: r.name(g.first, groupColumn), X: chart.Axis{Label: "target risk", Log: true}, Y: chart.Axis{Label: string(name), Log: true}}
		for _, m := range r.methods() {
			s := chart.Series{Style: m.style(chart.Color(sgd - m))}
			for k, c := range g.reached[m] {
				if count := cost(&g, m, c.t); count > 0 {
					s.Points = append(s.Points, chart.Point{X: g.targets[k], Y: count})
				}
			}
			if s.Points != nil {
				slices.SortFunc(s.Points, byX)
				s.Points = chart.Thin(s.Points, true)
				panel.Series = append(panel.Series, s)
				panel.Legend = append(panel.Legend, chart.Entry{Label: strings.ToUpper(m.String()), Style: s.Style})
			}
		}
		if panel.Series != nil {
			f.Panels = append(f.Panels, panel)
		}
	}
	if f.roundTitles(); len(r.risk.groups) > maxPanels {
		f.caption += fmt.Sprintf(" Showing the first %d of %s; complexity.csv has them all.", maxPanels, plural(len(r.risk.groups), "group"))
	}
	return f
}

func byX(a, b chart.Point) int { return cmp.Compare(a.X, b.X) }

func (r *reading) scalingFigure() figure {
	f := figure{name: scalingFigure, title: "Best risk against the number of samples"}
	f.caption = "The least risk over step size, momentum and t at each n, ± 2 standard errors, and the least-squares line on log axes."
	panel := chart.Panel{X: chart.Axis{Label: "samples n", Log: true}, Y: chart.Axis{Label: "best excess risk", Log: true}}
	for _, fit := range r.risk.fits {
		style := fit.method.style(chart.Color(fit.series))
		values, line := chart.Series{Style: style}, chart.Series{Style: style}
		values.Style.Line, line.Style.Marker = chart.NoLine, chart.NoMarker
		for i, n := range fit.n {
			values.Points = append(values.Points, chart.Point{X: n, Y: fit.risk[i], Err: 2 * fit.riskSE[i]})
		}
		slices.SortFunc(values.Points, byX)
		values.Points = chart.Thin(values.Points, true)
		for _, n := range []float64{slices.Min(fit.n), slices.Max(fit.n)} {
			line.Points = append(line.Points, chart.Point{X: n, Y: math.Exp(fit.intercept + fit.slope*math.Log(n))})
		}
		panel.Series = append(panel.Series, line, values)
		panel.Legend = append(panel.Legend, chart.Entry{Label: fit.name + ": slope " + withError(fit.slope, fit.se), Style: style})
	}
	if panel.Series != nil {
		f.Panels = []chart.Panel{panel}
	}
	if r.risk.series > maxLines {
		f.caption += fmt.Sprintf(" Showing the first %d of %s; scaling.csv has them all.", maxLines, plural(r.risk.series, "setting"))
	}
	return f
}

func (r *reading) riskHeatMap() (figure, error) {
	m := r.methods()[len(r.methods())-1]
	label := strings.ToUpper(m.String()) + " risk"
	f := figure{caption: label + " at the last checkpoint. A cell is crossed out if its risk overflowed, " +
		"or passed 10,000 times both its value at t = 0 and the noise variance."}
	err := r.heatMap(&f, "Risk", chart.Axis{Label: label, Log: true}, layer{tile: func(i int) (chart.Tile, error) {
		c, err := r.cell(i)
		if err != nil {
			return chart.Tile{}, err
		}
		var tile chart.Tile
		ceiling := riskCeiling(c)
		for _, p := range r.riskCurve(c) {
			tile.Value, _ = m.risk(p)
			tile.Marked = tile.Marked || tile.Value > ceiling
		}
		return tile, nil
	}})
	return f, err
}
