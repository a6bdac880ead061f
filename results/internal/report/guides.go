package report

import (
	"math"
	"slices"
	"sort"

	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/chart"
	"github.com/sgdsweep/sgdsweep/results/internal/points"
)

func (s *curveFigure) addGuides() {
	var legend chart.Legend
	add := func(label string, inPanel func(panel int) func(float64) float64) {
		style := chart.Style{Color: chart.Neutral, Line: hairlines[len(legend.Entries)%len(hairlines)]}
		for i := range s.Panels {
			if f := inPanel(i); f != nil {
				s.Panels[i].Series = append(s.Panels[i].Series, chart.Series{Style: style, Function: f})
			}
		}
		legend.Entries = append(legend.Entries, chart.Entry{Label: label, Style: style})
	}
	for _, guide := range s.spec.GetGuides() {
		add(shownAs(s.spec, guide.GetText()), func(panel int) func(float64) float64 { return s.guideIn(panel, guide) })
	}
	for _, curve := range s.spec.GetGuideCurves() {
		add(curve.GetLabel(), func(int) func(float64) float64 {
			return func(x float64) float64 { return s.between(curve, x) }
		})
	}
	s.Legends = append(s.Legends, legend)
}

// guideIn returns a guide as a function of x, or nil if the cells of the panel differ in a number that it reads.
func (s *curveFigure) guideIn(panel int, guide *pb.RowFormula) func(float64) float64 {
	var cells []int
	for i, c := range s.curves {
		if s.way[byPanel].of[i] == panel {
			for _, p := range c.Points {
				cells = append(cells, p.Cell)
			}
		}
	}
	if cells == nil {
		return nil
	}
	if slices.ContainsFunc(cells, func(cell int) bool { return points.Unshared(guide, cells[0], cell) != "" }) {
		s.note("A guide is left out of a panel whose cells differ in a number that it reads.")
		return nil
	}
	return func(x float64) float64 {
		inputs := [][]float64{{x}}
		for _, input := range guide.GetInputs()[1:] {
			inputs = append(inputs, []float64{input.GetCellValues()[cells[0]]})
		}
		y := []float64{0}
		program.NewEvaluator(guide.GetProgram(), 1).Run(y, inputs...)
		return y[0]
	}
}

// between joins the points of a guide's file by lines that are straight on the figure's axes.
func (s *curveFigure) between(curve *pb.GuideCurve, x float64) float64 {
	xs, ys := curve.GetX(), curve.GetY()
	k := sort.SearchFloat64s(xs, x)
	if k == 0 || k == len(xs) {
		return math.NaN()
	}
	share := (x - xs[k-1]) / (xs[k] - xs[k-1])
	if s.X.Log {
		share = math.Log(x/xs[k-1]) / math.Log(xs[k]/xs[k-1])
	}
	if s.Y.Log {
		return ys[k-1] * math.Pow(ys[k]/ys[k-1], share)
	}
	return ys[k-1] + share*(ys[k]-ys[k-1])
}
