package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/chart"
	"github.com/sgdsweep/sgdsweep/results/internal/points"
	"github.com/sgdsweep/sgdsweep/results/internal/tables"
)

// drawMap makes the heat map of a specification. Each curve is a row of tiles.
func drawMap(g grid, spec *pb.Figure, rows []points.Curve) figure {
	f := figure{name: figureName(spec.GetName()), title: cmp.Or(spec.GetTitle(), spec.GetName())}
	f.Title = spec.GetTitle()
	f.Size = spec.GetSize()
	f.X.Label = cmp.Or(spec.GetXAxis().GetLabel(), spec.GetX().GetText())
	f.Y.Label = cmp.Or(spec.GetYAxis().GetLabel(), texts(spec.GetY()))
	f.caption = describe(spec) + aboutTiles
	panels := split(needed(g.Sweep, columnTraits(g.Sweep, spec, rows), len(rows)), len(rows))
	if len(panels.first) > mostPanels {
		f.caption += fmt.Sprintf(" Showing %d of %d panels.", mostPanels, len(panels.first))
	}
	var peers []*chart.HeatMap
	thinned := false
	for _, first := range spread(panels.first, mostPanels) {
		var own []points.Curve
		var xs, ys []float64
		for i, row := range rows {
			if panels.of[i] == panels.of[first] {
				own = append(own, row)
				ys = append(ys, row.MapY)
				for _, p := range row.Points {
					xs = append(xs, p.X)
				}
			}
		}
		xs, ys = sideValues(xs, spec.GetXAxis()), sideValues(ys, spec.GetYAxis())
		if len(xs) == 0 || len(ys) == 0 {
			continue
		}
		thinned = thinned || max(len(xs), len(ys)) > maxSide
		m := g.tileRows(own, spread(xs, maxSide), spread(ys, maxSide))
		m.Bar = axisOf(spec.GetZAxis(), spec.GetZ())
		if slices.ContainsFunc(m.Tiles, func(t chart.Tile) bool { return t.Marked }) {
			f.Legends = divergedLegend
		}
		f.Panels = append(f.Panels, chart.Panel{Title: panels.name(first), Map: m})
		peers = append(peers, m)
	}
	for _, m := range peers {
		m.Peers = peers
	}
	if thinned {
		f.caption += fmt.Sprintf(" A side shows %d evenly spaced values; the figure's CSV has them all.", maxSide)
	}
	return f
}

// nearest12 drops the rounding by which 3 × 0.1 differs from 0.3.
func nearest12(v float64) float64 {
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 12, 64), 64)
	return v
}

// sideValues returns the distinct values within the limits of an axis, rising.
func sideValues(all []float64, axis *pb.FigureAxis) (values []float64) {
	limits := axis.GetLimits()
	slices.Sort(all)
	for _, v := range slices.Compact(all) {
		if v = nearest12(v); len(limits) == 0 || limits[0] <= v && v <= limits[1] {
			values = append(values, v)
		}
	}
	return slices.Compact(values)
}

func (g grid) tileRows(rows []points.Curve, xs, ys []float64) *chart.HeatMap {
	m := &chart.HeatMap{}
	m.Columns, m.Xs = g.tileSide(sideLabels(xs))
	m.Rows, m.Ys = g.tileSide(sideLabels(ys))
	m.Tiles = slices.Repeat([]chart.Tile{{Value: math.NaN()}}, len(xs)*len(ys))
	for _, row := range rows {
		up, shown := slices.BinarySearch(ys, nearest12(row.MapY))
		if !shown {
			continue
		}
		for _, p := range row.Points {
			if across, shown := slices.BinarySearch(xs, nearest12(p.X)); shown {
				m.Tiles[up*len(xs)+across] = chart.Tile{Value: p.Y, Marked: p.Diverged}
			}
		}
	}
	return m
}

func sideLabels(values []float64) (labels []string) {
	for _, v := range values {
		labels = append(labels, tables.FormatNumber(v))
	}
	return labels
}

// checkMap refuses a heat map with more panels than can be drawn. Each curve stands for one.
func checkMap(spec *pb.Figure, panels []points.Curve) error {
	if len(panels) <= mostPanels {
		return nil
	}
	return fmt.Errorf("a heat map has a panel for each value of %s, which makes %d, and the limit is %d; "+
		"put an axis under best, or keep fewer with where",
		strings.Join(spec.GetSeparating(), " and "), len(panels), mostPanels)
}
