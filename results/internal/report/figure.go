package report

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/chart"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
	"github.com/sgdsweep/sgdsweep/results/internal/tables"
)

// A figure holds no more than a reader can take in. Its caption says what was left out.
const maxPanels, maxLines = 6, chart.DistinctColors

// figureName is a figure's file name without extension, and its anchor in the page.
type figureName string

const (
	riskFigure      figureName = "risk"
	stepsFigure     figureName = "steps"
	gradientsFigure figureName = "gradients"
	scalingFigure   figureName = "scaling"
	distanceFigure  figureName = "distance"
	ratesFigure     figureName = "rates"
	heatMapFigure   figureName = "heatmap"
)

// figure is a chart and its words. One without panels is left out.
type figure struct {
	chart.Figure
	name           figureName
	title, caption string
}

// drawing makes one built-in figure. Its consumers keep what it shows of the rows, and once the tables
// have been streamed, finish draws it.
type drawing struct {
	consumers []tables.Consumer
	finish    func() figure
}

// drawings has each experiment's figures, in the order of the page. A new experiment adds an entry.
var drawings = map[pb.Experiment]func(*tables.Set) []drawing{
	pb.Experiment_EXPERIMENT_RISK:   riskDrawings,
	pb.Experiment_EXPERIMENT_MIXING: mixingDrawings,
}

// grid is a sweep's cells, for a figure to choose from before any row arrives.
type grid struct{ *naming.Grid }

// indexes lists 0 to n-1.
func indexes(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// spread picks at most n items, evenly spaced from the first to the last.
func spread[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	picked := make([]T, n)
	for k := range picked {
		picked[k] = items[k*(len(items)-1)/max(n-1, 1)]
	}
	return picked
}

// selection is the sentence that says how many cells are shown, if not all are.
func (g grid) selection(shown int) string {
	if all := len(g.Sweep.GetCells()); shown < all {
		return fmt.Sprintf(" Showing %s of %s, evenly spaced through the grid; the tables have them all.",
			humanize.Comma(int64(shown)), naming.Plural(all, "cell"))
	}
	return ""
}

// groupsApartFrom groups the cells by their varying parameters other than the chosen ones.
func (g grid) groupsApartFrom(chosen naming.Filter) (groups [][]int, others naming.Filter) {
	var columns []*pb.Column
	for k, column := range g.Sweep.GetColumns() {
		if g.Varying[k] && !chosen(column) {
			columns = append(columns, column)
		}
	}
	others = func(c *pb.Column) bool { return slices.Contains(columns, c) }
	return g.Groups(others), others
}

func (f *figure) roundTitles(g grid) {
	var titles []string
	for _, panel := range f.Panels {
		titles = append(titles, panel.Title)
	}
	for i, title := range naming.Rounded(titles, 4, g.Labels...) {
		f.Panels[i].Title = title
	}
}
