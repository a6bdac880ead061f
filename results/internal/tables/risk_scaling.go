package tables

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
)

var (
	repeatedN = concern{22, "scaling row", "left without a slope, since it has the same n twice; " +
		"give what differs its own axis, as in ratio: [2, 4] and d: ratio*n"}
	poorFit = concern{23, "scaling row", "had best risks that a line does not fit, so slope is no scaling law; " +
		"look at the figure, and narrow n to where it is straight"}
)

// LeastNormal is the least float64 that has all its digits. A fit on a log axis leaves out what is smaller.
const LeastNormal = 0x1p-1022

// fit is the line through a method's best risks on log axes.
type fit struct {
	method               Method
	n, risk, riskSE      []float64
	intercept, slope, se float64
	freedom              float64
	// rSquared is the share of the variance of ln(risk) that the line explains.
	rSquared float64
	poorFit  bool
}

var scalingTable = &declaration[fit]{
	name:       "scaling",
	parameters: naming.OfScaling,
	columns: []column[fit]{
		{name: "method", value: func(f *fit) field { return word(f.method.String()) }},
		countColumn("points", func(f *fit) uint64 { return uint64(len(f.n)) }),
		numberColumn("slope", func(f *fit) float64 { return f.slope }),
		numberColumn("slope_se", func(f *fit) float64 { return f.se }),
		hiddenColumn("intercept", func(f *fit) float64 { return f.intercept }),
		hiddenColumn(freedomColumn, func(f *fit) float64 { return f.freedom }),
		{name: "in_words", hidden: true, value: func(f *fit) field { return word(f.String()) }},
	},
}

// NamedSettings is how many settings of the scaling table, from the first, the findings and the figure draw on.
// The figure has a colour for each.
const NamedSettings = 8

// FitName names a row of the scaling table.
func FitName(grid *naming.Grid, cell int, m Method) string {
	return strings.TrimPrefix(grid.Name(cell, naming.OfScaling)+", "+m.LabelIn(grid), ", ")
}

// produceScaling fits a line for each method and setting, which is the groups that differ only in size.
func (s *stream) produceScaling(groups []groupBest) error {
	emit := scalingTable.emitter(s)
	headlines := 0
	asked, lacksPoints := asksForSlopes(s.Sweep), false
	settings := s.Partition(len(groups), func(i int) int { return groups[i].first }, naming.OfScaling)
	for setting, members := range settings {
		if err := context.Cause(s.ctx); err != nil {
			return err
		}
		first := groups[members[0]].first
		for _, m := range methodsOf(s.Sweep, s.familyOf(first)) {
			f := fit{method: m, intercept: math.NaN(), slope: math.NaN(), se: math.NaN()}
			f.freedom = float64(s.Sweep.GetDatasets()) - 1
			for _, i := range members {
				g := groups[i]
				if n := s.familyOf(g.first).GetProblem().GetN(); g.risk[m] >= LeastNormal && n > 0 {
					f.n = append(f.n, float64(n))
					f.risk = append(f.risk, g.risk[m])
					f.riskSE = append(f.riskSE, g.se[m])
				}
			}
			switch {
			case len(slices.Compact(slices.Sorted(slices.Values(f.n)))) < len(f.n):
				s.note(repeatedN, first, naming.OfScaling)
			case len(f.n) > 1:
				f.solve(s.Sweep.GetDatasets() > 1)
				if f.poorFit && asked {
					detail := fmt.Sprintf("%s, R² = %.2f", m.LabelIn(s.Grid), f.rSquared)
					s.noteWith(poorFit, first, naming.OfScaling, detail)
				}
				if asked && setting < NamedSettings && headlines < maxHeadlines {
					headlines++
					s.headline = append(s.headline, fmt.Sprintf("Slope of the best risk against n (%s): %s.",
						FitName(s.Grid, first, m), &f))
				}
			case groups[members[0]].known[m] && len(members) > 1 && s.familyOf(first).GetProblem().GetN() > 0:
				lacksPoints = true
			}
			emit(first, &f)
		}
	}
	if lacksPoints && asked {
		s.headline = append(s.headline,
			"No slope in scaling.csv where fewer than two n have a finite best risk above 0.")
	}
	return nil
}

// asksForSlopes reports whether the findings are to speak of them. A file with figures of its own shows by them
// what it is about.
func asksForSlopes(sweep *pb.Sweep) bool {
	return len(sweep.GetFigures()) == 0 || slices.ContainsFunc(sweep.GetFigures(), func(f *pb.Figure) bool {
		return f.GetFit() != nil || f.GetTable() == scalingTable.name
	})
}

// String gives the slope for a sentence or a legend.
func (f *fit) String() string {
	if f.poorFit {
		return fmt.Sprintf("%.4g, but a line does not fit", f.slope)
	}
	return naming.WithError(f.slope, Margin(f.se, f.freedom))
}

// solve fits by least squares. The slope is Σ w_i·ln(risk_i), and datasets of different n are
// independent, so its variance is Σ w_i²·(se_i/risk_i)². One dataset tells nothing of that.
func (f *fit) solve(severalDatasets bool) {
	x, y := make([]float64, len(f.n)), make([]float64, len(f.n))
	for i := range x {
		x[i], y[i] = math.Log(f.n[i]), math.Log(f.risk[i])
	}
	f.intercept, f.slope = stat.LinearRegression(x, y, nil, false)
	f.rSquared = stat.RSquared(x, y, nil, f.intercept, f.slope)
	// R² alone would condemn a flat line, or a noisy one. So some point must also miss it by more than its noise.
	for i := range x {
		miss := math.Abs(y[i] - f.intercept - f.slope*x[i])
		if f.riskSE[i] > 0 {
			miss -= 2 * f.riskSE[i] / f.risk[i]
		}
		f.poorFit = f.poorFit || miss > math.Ln2 || miss > notableShare && f.rSquared < 0.9
	}
	if severalDatasets {
		mean, variance := stat.PopMeanVariance(x, nil)
		f.se = 0
		fourthPowers := 0.0
		for i := range x {
			term := (x[i] - mean) / (variance * float64(len(x))) * f.riskSE[i] / f.risk[i]
			f.se = math.Hypot(f.se, term)
			fourthPowers += math.Pow(term, 4)
		}
		// Each n brings its own degrees of freedom, which add up by the rule of Welch and Satterthwaite.
		// The rule fails with one each, where the interval covers 99%, so then there is none.
		if f.freedom == 1 {
			f.freedom = 0
		} else if fourthPowers > 0 {
			f.freedom *= max(1, math.Pow(f.se, 4)/fourthPowers)
		}
	}
}
