package report

import (
	"slices"

	"github.com/sgdsweep/sgdsweep/results/internal/chart"
	"github.com/sgdsweep/sgdsweep/results/internal/points"
)

// setBand gives the points of a curve, which have their errors, the band that the figure asks for.
func (s *curveFigure) setBand(c points.Curve, all []chart.Point) {
	band := s.spec.GetBand()
	// On a log axis an interval that comes near 0 would fill the panel below its curve.
	floods := s.Y.Log && slices.ContainsFunc(all, func(p chart.Point) bool {
		return !p.Diverged && p.Y > 0 && p.Err > 0.9*p.Y
	})
	for k := range all {
		p := &all[k]
		switch {
		case band.GetLow() != nil && c.Series == 0:
			p.Edges = &chart.Edges{Low: c.Points[k].Low, High: c.Points[k].High}
			p.Err = 0
		case band != nil:
			p.Err = 0
		case floods && p.Err > 0:
			p.Edges = &chart.Edges{Low: p.Y / (1 + p.Err/p.Y), High: p.Y + p.Err}
		}
	}
	if band.GetLow() != nil {
		s.note("Bands run from " + band.GetLow().GetText() + " to " + band.GetHigh().GetText() + ".")
	}
	if slices.ContainsFunc(all, func(p chart.Point) bool { return p.Err > 0 }) {
		s.note("Bands and bars are " + intervals + ".")
		if floods {
			s.note("Where a curve's intervals come near 0, their lower ends are drawn as mirrors of the upper ones.")
		}
	}
}
