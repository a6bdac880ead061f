package results

import (
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel"
	"github.com/sgdsweep/sgdsweep/results/internal/chart"
)

// maxRates is the most cells in the figure of rates. More markers would only cover one another.
const maxRates = 500

func mixingFigures(r *reading) ([]figure, error) {
	distance, err := r.distanceFigure()
	if err != nil {
		return nil, err
	}
	heat, err := r.mixingHeatMap()
	return []figure{distance, r.ratesFigure(), heat}, err
}

func (r *reading) distanceFigure() (figure, error) {
	f := figure{name: distanceFigure, title: "Distance"}
	f.caption = "The logarithm of the mean squared distance between two chains that see the same samples, ± 2 standard errors, and its exact value."
	estimate, _, exact := r.curveStyles()
	err := r.curves(&f, chart.Axis{Label: "steps t"}, chart.Axis{Label: "log10 distance"}, func(c *cell) []chart.Series {
		points, rates := kernel.MixingCurve(c.family, c.datasets[0])
		series := []chart.Series{
			trace(c, exact, func(k int) (float64, float64) { return points[k].Exact, 0 }),
			trace(c, estimate, func(k int) (float64, float64) { return points[k].Log10Distance, points[k].SE }),
		}
		// Typical paths of an unstable cell may still meet, so each curve is judged by where it ends.
		for i, s := range series {
			if n := len(s.Points); n > 0 && !(rates.Exact >= 0) {
				series[i].Runaway = s.Points[n-1].Y > min(s.Points[0].Y, 0)+2
			}
		}
		return series
	})
	f.explain("estimate", estimate)
	f.explain("exact", exact)
	return f, err
}

var rateEstimators = []struct {
	chart.Entry
	of func(kernel.MixingRates) (rate, se float64)
}{
	{
		chart.Entry{Label: "lyapunov_rate", Style: chart.Style{Color: 2, Marker: chart.Diamond}},
		func(r kernel.MixingRates) (float64, float64) { return r.Lyapunov, r.LyapunovSE },
	}, {
		chart.Entry{Label: "empirical_rate", Style: chart.Style{Color: 1, Marker: chart.Square}},
		func(r kernel.MixingRates) (float64, float64) { return r.Empirical, 0 },
	}, {
		chart.Entry{Label: "mean_square_rate", Style: chart.Style{Color: 0, Marker: chart.Dot}},
		func(r kernel.MixingRates) (float64, float64) { return r.MeanSquare, r.MeanSquareSE },
	},
}

// ratesFigure gives the unstable cells their own panel, since their rates dwarf the others.
func (r *reading) ratesFigure() figure {
	rates := spread(r.mixing.rates, maxRates)
	f := figure{name: ratesFigure, title: "Estimated against exact rates"}
	f.caption = "Each cell's estimates, ± 2 standard errors where they have one. mean_square_rate estimates the exact rate; " +
		"lyapunov_rate is that of a typical pair of chains; empirical_rate is the slope of the estimated distance." + r.selection(len(rates))
	const stable = "stable cells"
	diagonal := chart.Entry{Label: "estimate = exact", Style: chart.Style{Color: chart.Neutral, Line: chart.Dashed}}
	for _, title := range []string{stable, "diverging cells"} {
		panel := chart.Panel{Title: title, X: chart.Axis{Label: "exact rate"}, Y: chart.Axis{Label: "estimated rate"}}
		low, high := math.Inf(1), math.Inf(-1)
		for _, e := range rateEstimators {
			s := chart.Series{Style: e.Style}
			for _, cell := range rates {
				if rate, se := e.of(cell); isFinite(rate) && isFinite(cell.Exact) && (cell.Exact >= 0) == (title == stable) {
					s.Points = append(s.Points, chart.Point{X: cell.Exact, Y: rate, Err: 2 * se})
					low, high = min(low, cell.Exact, rate), max(high, cell.Exact)
				}
			}
			if s.Points != nil {
				panel.Series, panel.Legend = append(panel.Series, s), append(panel.Legend, e.Entry)
			}
		}
		if panel.Series != nil {
			panel.Series = append(panel.Series, chart.Series{Style: diagonal.Style, Points: []chart.Point{{X: low, Y: low}, {X: high, Y: high}}})
			panel.Legend = append(panel.Legend, diagonal)
			f.Panels = append(f.Panels, panel)
		}
	}
	if len(f.Panels) == 1 && f.Panels[0].Title == stable {
		f.Panels[0].Title = ""
	}
	return f
}

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// estimatedRate is a cell's best estimate of its exact rate.
func estimatedRate(r kernel.MixingRates) float64 {
	if math.IsNaN(r.MeanSquare) {
		return r.Empirical
	}
	return r.MeanSquare
}

func (r *reading) mixingHeatMap() (figure, error) {
	f := figure{caption: "The rate at which two chains meet; higher is faster. A cell is crossed out if its rate is negative."}
	var layers []layer
	add := func(name string, of func(kernel.MixingRates) float64) bool {
		known := slices.ContainsFunc(r.mixing.rates, func(rates kernel.MixingRates) bool { return !math.IsNaN(of(rates)) })
		if known {
			layers = append(layers, layer{name, func(i int) (chart.Tile, error) {
				rate := of(r.mixing.rates[i])
				return chart.Tile{Value: rate, Marked: rate < 0}, nil
			}})
		}
		return known
	}
	add("exact", func(rates kernel.MixingRates) float64 { return rates.Exact })
	if add("estimated", estimatedRate) {
		f.caption += " The estimate is mean_square_rate with particles, and empirical_rate without."
	}
	err := r.heatMap(&f, "Mixing rate", chart.Axis{Label: "rate"}, layers...)
	return f, err
}
