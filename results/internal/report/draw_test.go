package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
	"github.com/sgdsweep/sgdsweep/results/internal/points"
)

// drawKeys draws a curve for each key, whose words are the values of the separating columns.
// The k-th curve starts at y = k+1, with a standard error of 0.1 on 3 degrees of freedom.
func drawKeys(spec *pb.Figure, keys ...string) figure {
	sweep := &pb.Sweep{}
	for _, name := range spec.GetSeparating() {
		column := &pb.Column{Name: name, Axis: true, Label: name == "label", Tuning: name == "eta" || name == "beta"}
		sweep.Columns = append(sweep.Columns, column)
	}
	var curves []points.Curve
	for k, key := range keys {
		cell := &pb.Cell{}
		for word := range strings.FieldsSeq(key) {
			if !slices.Contains(sweep.GetLabels(), word) {
				sweep.Labels = append(sweep.Labels, word)
			}
			cell.Labels = append(cell.Labels, uint32(slices.Index(sweep.GetLabels(), word)))
		}
		sweep.Cells = append(sweep.Cells, cell)
		start := points.Point{X: 1, Y: float64(k + 1), SE: 0.1, Freedom: 3, Cell: k}
		curves = append(curves, points.Curve{Key: strings.Fields(key), Points: []points.Point{start}})
	}
	spec.X = columnFormula("t", "t")
	spec.Y = []*pb.RowFormula{columnFormula("risk", "risk")}
	return draw(grid{naming.NewGrid(sweep)}, spec, curves)
}

// words gives a figure's panel titles and legends.
func words(f figure) string {
	var parts []string
	for _, p := range f.Panels {
		parts = append(parts, "["+p.Title+"]")
	}
	for _, l := range f.Legends {
		if l.Title != "" {
			parts = append(parts, l.Title+":")
		}
		for _, e := range l.Entries {
			parts = append(parts, e.Label)
		}
	}
	return strings.Join(parts, " ")
}

func TestCurvesAreNamedBriefly(t *testing.T) {
	for _, c := range []struct{ columns, keys, want string }{
		{"sampling", "fresh,cyclic,reshuffle", "[] fresh cyclic reshuffle"},
		{"eta beta label", "0.1 0 SGD,0.2 0.9 ASGD", "[] SGD ASGD"},
		{"eta", "0.30000000000000004,0.1", "[] eta: 0.1 0.3"},
		{"sampling n", "fresh 4,fresh 8,cyclic 4,cyclic 8", "[n = 4] [n = 8] fresh cyclic"},
	} {
		f := drawKeys(&pb.Figure{Separating: strings.Fields(c.columns)}, strings.Split(c.keys, ",")...)
		if got := words(f); got != c.want {
			t.Errorf("%s: got %q, want %q", c.columns, got, c.want)
		}
	}
}

func TestALegendHasEveryAxisThatTheFigureNames(t *testing.T) {
	both := []string{"alpha", "beta"}
	f := drawKeys(&pb.Figure{Separating: both, Colour: both}, "0 0", "2 0.9")
	if got, want := words(f), "[] alpha = 0, beta = 0 alpha = 2, beta = 0.9"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALegendShowsTheLineThatIsFitted(t *testing.T) {
	// Student's t on 28 degrees of freedom has its 97.5% point at 2.048.
	curve := points.Curve{Fit: &points.Line{Slope: -1.002, SlopeSE: 5, Points: 30}}
	curve.Fit.Sampling = points.SamplingError{SE: 0.01, Freedom: 28}
	for k := range 30 {
		curve.Points = append(curve.Points, points.Point{X: float64(k + 1), Y: 1 / float64(k+1)})
	}
	second := curve
	second.Series = 1
	spec := &pb.Figure{X: columnFormula("t", "t")}
	spec.Y = []*pb.RowFormula{columnFormula("risk", "risk"), columnFormula("gd_risk", "gd_risk")}
	for _, curves := range [][]points.Curve{{curve}, {curve, second}} {
		f := draw(grid{naming.NewGrid(&pb.Sweep{})}, spec, curves)
		entries := f.Legends[0].Entries
		if got, want := entries[len(entries)-1].Style, f.Panels[0].Series[1].Style; got != want {
			t.Errorf("the legend ends with %v, and the fit is drawn as %v", got, want)
		}
		if !strings.Contains(words(f), "slope −1.002 ± 0.02 at 95%") {
			t.Errorf("got %q", words(f))
		}
	}
}

func TestAValueHasOneColourInAllPanels(t *testing.T) {
	spec := &pb.Figure{Separating: []string{"n", "eta"}, Panel: []string{"n"}}
	f := drawKeys(spec, "4 0.5", "4 2", "8 0.1", "8 0.5")
	left, right := f.Panels[0].Series, f.Panels[1].Series
	if left[0].Style != right[1].Style || left[0].Style == right[0].Style || left[1].Style == right[1].Style {
		t.Errorf("the panels have %v and %v", left, right)
	}
	// Student's t on 3 degrees of freedom has its 97.5% point at 3.1824.
	if margin := left[0].Points[0].Err; math.Abs(margin-0.31824) > 1e-5 {
		t.Errorf("the margin is %g", margin)
	}
}

func TestTooManyCurvesAreOwnedUpTo(t *testing.T) {
	// The first curve is the one that finds no room.
	f := drawKeys(&pb.Figure{Separating: []string{"n"}, Dash: []string{"n"}}, "4", "1", "2", "3", "5")
	if words(f) != "[] n: 1 2 3 5" || !strings.Contains(f.caption, "Showing 4 of 5 curves") {
		t.Errorf("got %q, with the caption %q", words(f), f.caption)
	}
	var keys []string
	for k := range 30 {
		keys = append(keys, fmt.Sprint(k))
	}
	if f := drawKeys(&pb.Figure{Separating: []string{"eta"}}, keys...); len(f.Panels[0].Series) != 12 {
		t.Errorf("got %q", words(f))
	}
}
