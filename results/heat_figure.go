package results

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/chart"
)

// These bound a heat map's share of the page and of the time to write it.
const maxSide, maxTiles = 100, 20_000

// layer is one quantity to map.
type layer struct {
	name string
	tile func(cell int) (chart.Tile, error)
}

// side is a varying parameter and its values, as indexes of labels.
type side struct {
	column int
	values []uint32
	// numbers has each label's value, and is nil if one is a word.
	numbers map[uint32]float64
}

// sideOf lists the values of a column in some cells: numbers rising, words in the file's order.
func (r *reading) sideOf(column int, cells []int) side {
	s, numbers, numeric := side{column: column}, map[uint32]float64{}, true
	for _, i := range cells {
		label := r.sweep.GetCells()[i].GetLabels()[column]
		if _, seen := numbers[label]; !seen {
			v, err := strconv.ParseFloat(r.sweep.GetLabels()[label], 64)
			s.values, numbers[label], numeric = append(s.values, label), v, numeric && err == nil
		}
	}
	if numeric {
		s.numbers = numbers
		slices.SortStableFunc(s.values, func(a, b uint32) int { return cmp.Compare(numbers[a], numbers[b]) })
	}
	return s
}

func (r *reading) tickLabels(s side) []string {
	var labels []string
	for _, value := range s.values {
		labels = append(labels, cmp.Or(r.sweep.GetLabels()[value], "none"))
	}
	return rounded(labels, 3)
}

// heatColumns picks the two parameters with the most values. Among more than two that vary, a map
// is only worth its room if they have three values each.
func (r *reading) heatColumns() (x, y int, ok bool) {
	all := make([]int, len(r.sweep.GetCells()))
	for i := range all {
		all[i] = i
	}
	var sides []side
	for k, varies := range r.varying {
		if varies {
			sides = append(sides, r.sideOf(k, all))
		}
	}
	slices.SortStableFunc(sides, func(a, b side) int { return len(b.values) - len(a.values) })
	if len(sides) < 2 || len(sides) > 2 && len(sides[1].values) < 3 {
		return 0, 0, false
	}
	x, y = min(sides[0].column, sides[1].column), max(sides[0].column, sides[1].column)
	// Formulas and words are long, and there is more room for them below a map than beside it.
	long := func(label string) bool { return len(label) > 8 }
	if slices.ContainsFunc(r.tickLabels(r.sideOf(y, spread(all, maxSide))), long) {
		x, y = y, x
	}
	return x, y, true
}

// heatMap fills a figure with a panel for each layer and each setting of the other parameters. It
// leaves it empty unless two parameters vary independently.
func (r *reading) heatMap(f *figure, subject string, bar chart.Axis, layers ...layer) error {
	xColumn, yColumn, ok := r.heatColumns()
	if !ok || len(layers) == 0 {
		return nil
	}
	across, up := r.sweep.GetColumns()[xColumn], r.sweep.GetColumns()[yColumn]
	groups, inTitle := r.groupsApartFrom(func(c *pb.Column) bool { return c == across || c == up })
	largest := slices.MaxFunc(groups, func(a, b []int) int { return len(a) - len(b) })
	width, height := len(r.sideOf(xColumn, largest).values), len(r.sideOf(yColumn, largest).values)
	if len(largest) <= max(width, height) {
		return nil
	}
	room := max(1, min(maxPanels, maxTiles/(min(width, maxSide)*min(height, maxSide)))/len(layers))
	var peers []*chart.HeatMap
	shown := 0
	for _, cells := range spread(groups, room) {
		x, y := r.sideOf(xColumn, cells), r.sideOf(yColumn, cells)
		x.values, y.values = spread(x.values, maxSide), spread(y.values, maxSide)
		places := r.tilePlaces(x, y, cells)
		for _, l := range layers {
			m := &chart.HeatMap{Columns: r.tickLabels(x), Rows: r.tickLabels(y), Bar: bar}
			m.Tiles = slices.Repeat([]chart.Tile{{Value: math.NaN()}}, len(x.values)*len(y.values))
			for _, p := range places {
				var err error
				if m.Tiles[p.tile], err = l.tile(p.cell); err != nil {
					return err
				}
				if m.Tiles[p.tile].Marked && f.Key == nil {
					f.Key = []chart.Entry{{Label: "diverged", Style: chart.Style{Color: chart.Neutral, Marker: chart.Cross}}}
				}
			}
			title := strings.Trim(l.name+", "+r.name(cells[0], inTitle), ", ")
			f.Panels = append(f.Panels, chart.Panel{Title: title, X: chart.Axis{Label: across.GetName()}, Y: chart.Axis{Label: up.GetName()}, Map: m})
			peers = append(peers, m)
		}
		shown += len(places)
	}
	f.roundTitles()
	for _, m := range peers {
		m.Peers = peers
	}
	f.name, f.title = heatMapFigure, fmt.Sprintf("%s over %s and %s", subject, across.GetName(), up.GetName())
	f.caption += " Tiles are of one size however the values are spaced, and white where there is no result." + r.selection(shown)
	return nil
}

type tilePlace struct{ cell, tile int }

// tilePlaces finds the tiles of those cells whose values are on both sides.
func (r *reading) tilePlaces(x, y side, cells []int) (places []tilePlace) {
	for _, i := range cells {
		labels := r.sweep.GetCells()[i].GetLabels()
		if column, row := slices.Index(x.values, labels[x.column]), slices.Index(y.values, labels[y.column]); column >= 0 && row >= 0 {
			places = append(places, tilePlace{i, row*len(x.values) + column})
		}
	}
	return places
}
