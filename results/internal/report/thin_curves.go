package report

import (
	"fmt"
	"slices"
	"strings"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/chart"
	"github.com/sgdsweep/sgdsweep/results/internal/points"
)

// This file has the curves that are drawn thin and have no entry in a legend: those of a group, and the competitors
// under best.

// checkGroup refuses more curves of a group than a panel shows.
func checkGroup(sweep *pb.Sweep, spec *pb.Figure, curves []points.Curve) error {
	most := len(curves) * len(spec.GetY())
	if spec.GetGroup() == nil || most <= points.MostThin {
		return nil
	}
	if most <= points.MostThin*mostPanels {
		panels := assign(needed(sweep, columnTraits(sweep, spec, curves), len(curves)), len(curves))[byPanel]
		counts := make([]int, len(panels.first))
		for _, panel := range panels.of {
			counts[panel] += len(spec.GetY())
		}
		if slices.Max(counts) <= points.MostThin {
			return nil
		}
	}
	return fmt.Errorf("group puts more than the limit of %d curves on a panel; keep fewer values of %s with where, "+
		"as in where: %s <= 20", points.MostThin, strings.Join(spec.GetGroup(), " and "), spec.GetGroup()[0])
}

// oneOfEachGroup keeps the first of the curves that differ only in the axes of group.
func oneOfEachGroup(spec *pb.Figure, curves []points.Curve) []points.Curve {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(curves), func(c points.Curve) bool {
		var key string
		for k, name := range spec.GetSeparating() {
			if !slices.Contains(spec.GetGroup(), name) {
				key += c.Key[k] + "\x00"
			}
		}
		known := seen[key]
		seen[key] = true
		return known
	})
}

// addCompetitors draws the curves that competed for a curve. They share a panel's room evenly with those of others.
func (s *curveFigure) addCompetitors(i int) {
	all := s.curves[i].Competitors
	shown := spread(all, max(1, points.MostThin*len(s.Panels)/len(s.curves)))
	panel := &s.Panels[s.way[byPanel].of[i]]
	for _, competitor := range shown {
		series := chart.Series{Style: s.style(i), Behind: true}
		series.Style.Marker = chart.NoMarker
		series.Style.Thin = true
		for _, p := range competitor {
			series.Points = append(series.Points, chart.Point{X: p.X, Y: p.Y})
		}
		series.Points = chart.Thin(series.Points, s.X.Log)
		panel.Series = append(panel.Series, series)
		s.note("Thin curves are the competitors.")
	}
	if len(shown) < len(all) {
		s.note(fmt.Sprintf("A panel shows about %d of them.", points.MostThin))
	}
}
