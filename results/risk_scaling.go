package results

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"
)

var repeatedN = concern{6, "scaling row", "left without a slope, since it has the same n twice; give what differs its own axis, as in ratio: [2, 4] and d: ratio*n"}

// fit is the line through a method's best risks on log axes.
type fit struct {
	name string
	// series numbers the rows that the methods share.
	series               int
	method               method
	n, risk, riskSE      []float64
	intercept, slope, se float64
}

func (r *reading) riskScaling(scaling *sheet) {
	groups := r.risk.groups
	for series, members := range partition(r.sweep, len(groups), func(i int) int { return groups[i].first }, scalingColumn) {
		first := groups[members[0]].first
		r.risk.series++
		for _, m := range r.methods() {
			f := fit{series: series, method: m, slope: math.NaN(), se: math.NaN()}
			for _, i := range members {
				if c, n := groups[i].best[m], groups[i].family.GetProblem().GetN(); c.risk > 0 && n > 0 {
					f.n, f.risk, f.riskSE = append(f.n, float64(n)), append(f.risk, c.risk), append(f.riskSE, c.se)
				}
			}
			if len(slices.Compact(slices.Sorted(slices.Values(f.n)))) < len(f.n) {
				r.note(repeatedN, first, scalingColumn)
			} else if len(f.n) > 1 {
				f.solve(r.sweep.GetDatasets() > 1)
				if series < maxLines {
					f.name = strings.TrimPrefix(r.name(first, scalingColumn)+", "+strings.ToUpper(m.String()), ", ")
					r.risk.fits = append(r.risk.fits, f)
				}
			}
			scaling.row(first).text(m.String()).whole(uint64(len(f.n))).number(f.slope, f.se).end()
		}
	}
}

// solve fits by least squares. The slope is Σ w_i·ln(risk_i), and datasets of different n are
// independent, so its variance is Σ w_i²·(se_i/risk_i)². One dataset tells nothing of that.
func (f *fit) solve(severalDatasets bool) {
	x, y := make([]float64, len(f.n)), make([]float64, len(f.n))
	for i := range x {
		x[i], y[i] = math.Log(f.n[i]), math.Log(f.risk[i])
	}
	f.intercept, f.slope = stat.LinearRegression(x, y, nil, false)
	if severalDatasets {
		mean, variance := stat.PopMeanVariance(x, nil)
		f.se = 0
		for i := range x {
			f.se = math.Hypot(f.se, (x[i]-mean)/(variance*float64(len(x)))*f.riskSE[i]/f.risk[i])
		}
	}
}
