package results

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/chart"
)

// A figure holds no more than a reader can take in. Its caption says what was left out.
const maxPanels, maxLines = 6, chart.Colors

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

// figureNames are the files that a report may write, and so may remove.
var figureNames = []figureName{riskFigure, stepsFigure, gradientsFigure, scalingFigure, distanceFigure, ratesFigure, heatMapFigure}

// figure is a chart and its words. One without panels is left out.
type figure struct {
	chart.Figure
	name           figureName
	title, caption string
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

// selection is the sentence that owns up to showing only some cells.
func (r *reading) selection(shown int) string {
	if all := len(r.sweep.GetCells()); shown < all {
		return fmt.Sprintf(" Showing %s of %s, evenly spaced through the grid; the tables have them all.", humanize.Comma(int64(shown)), plural(all, "cell"))
	}
	return ""
}

// groupsApartFrom groups the cells by their varying parameters other than the chosen ones.
func (r *reading) groupsApartFrom(chosen func(*pb.Column) bool) (groups [][]int, others func(*pb.Column) bool) {
	var columns []*pb.Column
	for k, column := range r.sweep.GetColumns() {
		if r.varying[k] && !chosen(column) {
			columns = append(columns, column)
		}
	}
	others = func(c *pb.Column) bool { return slices.Contains(columns, c) }
	return cellGroups(r.sweep, others), others
}

// explain adds a style to the key, in grey, if some series has it.
func (f *figure) explain(label string, style chart.Style) {
	style.Color = chart.Neutral
	for _, panel := range f.Panels {
		for _, s := range panel.Series {
			if s.Style.Color = chart.Neutral; s.Style == style && len(s.Points) > 0 {
				f.Key = append(f.Key, chart.Entry{Label: label, Style: style})
				return
			}
		}
	}
}

var longNumber = regexp.MustCompile(`\d+\.\d{6,}(e[-+]\d+)?`)

// rounded cuts the long numbers in some labels to the fewest digits, from those given, that keep the labels apart.
func rounded(labels []string, digits int) []string {
	distinct := func(labels []string) int { return len(slices.Compact(slices.Sorted(slices.Values(labels)))) }
	for ; digits < 17; digits++ {
		short := make([]string, len(labels))
		for i, label := range labels {
			short[i] = longNumber.ReplaceAllStringFunc(label, func(number string) string {
				v, err := strconv.ParseFloat(number, 64)
				if err != nil {
					return number
				}
				return strconv.FormatFloat(v, 'g', digits, 64)
			})
		}
		if distinct(short) == distinct(labels) {
			return short
		}
	}
	return labels
}

func (f *figure) roundTitles() {
	var titles []string
	for _, panel := range f.Panels {
		titles = append(titles, panel.Title)
	}
	for i, title := range rounded(titles, 4) {
		f.Panels[i].Title = title
	}
}
