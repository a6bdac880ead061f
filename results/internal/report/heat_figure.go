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
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
	"github.com/sgdsweep/sgdsweep/results/internal/tables"
)

// These bound a heat map's share of the page and of the time to write it.
const maxSide, maxTiles = 100, 20_000

const aboutTiles = " Tiles are of one size however the values are spaced, and white where there is no result."

var divergedLegend = []chart.Legend{
	{Entries: []chart.Entry{{Label: "diverged", Style: chart.Style{Color: chart.Neutral, Marker: chart.Cross}}}},
}

// layer is one quantity to map.
type layer struct {
	name string
	// value is read from each of a cell's rows, and the last is shown. The tile is crossed out if any diverged.
	value    func(tables.Row) float64
	diverged func(row tables.Row, value float64) bool
	// shown is set from the start, or else by the first row of any cell that has a value.
	shown bool
}

// side is a varying parameter and its values, as indexes of labels.
type side struct {
	column int
	values []uint32
	// numbers has each label's value, and is nil if one is a word.
	numbers map[uint32]float64
}

// sideOf lists the values of a column in some cells: numbers rising, words in the file's order.
func (g grid) sideOf(column int, cells []int) side {
	s := side{column: column}
	numbers := map[uint32]float64{}
	numeric := true
	for _, i := range cells {
		label := g.Sweep.GetCells()[i].GetLabels()[column]
		if _, seen := numbers[label]; !seen {
			v, err := strconv.ParseFloat(g.Sweep.GetLabels()[label], 64)
			s.values = append(s.values, label)
			numbers[label] = v
			numeric = numeric && err == nil
		}
	}
	if numeric {
		s.numbers = numbers
		slices.SortStableFunc(s.values, func(a, b uint32) int { return cmp.Compare(numbers[a], numbers[b]) })
	}
	return s
}

// byMostValues orders sides whatever the order of the file's keys. On a tie, a step size comes before the problem.
func (g grid) byMostValues(a, b side) int {
	first, second := g.Sweep.GetColumns()[a.column], g.Sweep.GetColumns()[b.column]
	return cmp.Or(len(b.values)-len(a.values), trueFirst(first.GetName() == "eta", second.GetName() == "eta"),
		trueFirst(first.GetTuning(), second.GetTuning()), cmp.Compare(first.GetName(), second.GetName()))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func (g grid) tickLabels(s side) []string { return naming.Rounded(g.labelsOf(s), 3, g.Labels...) }

func (g grid) labelsOf(s side) (labels []string) {
	for _, value := range s.values {
		labels = append(labels, cmp.Or(g.Sweep.GetLabels()[value], "none"))
	}
	return labels
}

// tileSide returns short labels for the tiles of a side, and their numbers unless one is a word.
func (g grid) tileSide(texts []string) (labels []string, numbers []float64) {
	for _, text := range texts {
		v, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return naming.Rounded(texts, 3, g.Labels...), nil
		}
		numbers = append(numbers, v)
	}
	return naming.Rounded(texts, 4, g.Labels...), numbers
}

// heatColumns picks the two parameters with the most values. Among more than two that vary, a map
// is only worth its room if they have three values each.
func (g grid) heatColumns() (x, y int, ok bool) {
	sides := g.varyingSides()
	if len(sides) < 2 || len(sides) > 2 && len(sides[1].values) < 3 {
		return 0, 0, false
	}
	x, y = sides[0].column, sides[1].column
	// Formulas and words are long, and there is more room for them below a map than beside it.
	long := func(label string) bool { return len(label) > 8 }
	if slices.ContainsFunc(g.tickLabels(sides[1]), long) {
		x, y = y, x
	}
	return x, y, true
}

// heatMap draws a panel for each layer and each setting of the other parameters. It has none unless two
// parameters vary independently.
type heatMap struct {
	grid
	layers     []layer
	across, up *pb.Column
	// settings[n] are those that there is room for if n layers are shown.
	settings map[int][]heatSetting
	// tiles has each layer's tile, for the cells of those settings.
	tiles map[int][]chart.Tile
}

// heatSetting is the cells that differ only in the map's two parameters.
type heatSetting struct {
	name   string
	x, y   side
	places []tilePlace
}

// newHeatMap chooses the cells to show.
func newHeatMap(g grid, layers ...layer) *heatMap {
	h := &heatMap{grid: g, layers: layers, settings: map[int][]heatSetting{}, tiles: map[int][]chart.Tile{}}
	xColumn, yColumn, ok := g.heatColumns()
	if !ok {
		return h
	}
	h.across, h.up = g.Sweep.GetColumns()[xColumn], g.Sweep.GetColumns()[yColumn]
	groups, inTitle := g.groupsApartFrom(func(c *pb.Column) bool { return c == h.across || c == h.up })
	largest := slices.MaxFunc(groups, func(a, b []int) int { return len(a) - len(b) })
	width, height := len(g.sideOf(xColumn, largest).values), len(g.sideOf(yColumn, largest).values)
	if len(largest) <= max(width, height) {
		return h
	}
	panels := min(maxPanels, maxTiles/(min(width, maxSide)*min(height, maxSide)))
	for n := 1; n <= len(layers); n++ {
		for _, cells := range spread(groups, max(1, panels/n)) {
			x, y := g.sideOf(xColumn, cells), g.sideOf(yColumn, cells)
			x.values, y.values = spread(x.values, maxSide), spread(y.values, maxSide)
			s := heatSetting{name: g.Name(cells[0], inTitle), x: x, y: y, places: g.tilePlaces(x, y, cells)}
			h.settings[n] = append(h.settings[n], s)
			for _, p := range s.places {
				h.tiles[p.cell] = make([]chart.Tile, len(layers))
			}
		}
	}
	return h
}

func (h *heatMap) take(row tables.Row) {
	tiles := h.tiles[row.Cell]
	for i := range h.layers {
		l := &h.layers[i]
		l.shown = l.shown || !math.IsNaN(l.value(row))
		if tiles != nil {
			tiles[i].Value = l.value(row)
			tiles[i].Marked = tiles[i].Marked || l.diverged(row, tiles[i].Value)
		}
	}
}

// fill adds the panels to a figure, and names it.
func (h *heatMap) fill(f *figure, subject string, bar chart.Axis) {
	var layers []int
	for i, l := range h.layers {
		if l.shown {
			layers = append(layers, i)
		}
	}
	var peers []*chart.HeatMap
	shown := 0
	for _, s := range h.settings[len(layers)] {
		for _, i := range layers {
			m := &chart.HeatMap{Bar: bar}
			m.Columns, m.Xs = h.tileSide(h.labelsOf(s.x))
			m.Rows, m.Ys = h.tileSide(h.labelsOf(s.y))
			m.Tiles = slices.Repeat([]chart.Tile{{Value: math.NaN()}}, len(s.x.values)*len(s.y.values))
			for _, p := range s.places {
				m.Tiles[p.tile] = h.tiles[p.cell][i]
				if m.Tiles[p.tile].Marked && f.Legends == nil {
					f.Legends = divergedLegend
				}
			}
			title := strings.Trim(h.layers[i].name+", "+s.name, ", ")
			f.Panels = append(f.Panels, chart.Panel{Title: title, Map: m})
			peers = append(peers, m)
		}
		shown += len(s.places)
	}
	f.roundTitles(h.grid)
	for _, m := range peers {
		m.Peers = peers
	}
	f.name = heatMapFigure
	f.X.Label = h.across.GetName()
	f.Y.Label = h.up.GetName()
	f.title = fmt.Sprintf("%s over %s and %s", subject, h.across.GetName(), h.up.GetName())
	f.caption += aboutTiles
	f.caption += h.selection(shown)
}

type tilePlace struct{ cell, tile int }

// tilePlaces finds the tiles of those cells whose values are on both sides.
func (g grid) tilePlaces(x, y side, cells []int) (places []tilePlace) {
	for _, i := range cells {
		labels := g.Sweep.GetCells()[i].GetLabels()
		column, row := slices.Index(x.values, labels[x.column]), slices.Index(y.values, labels[y.column])
		if column >= 0 && row >= 0 {
			places = append(places, tilePlace{i, row*len(x.values) + column})
		}
	}
	return places
}
