package points

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-9*max(math.Abs(a), math.Abs(b)) }

func rival(row, cell int, t, x, y float64) candidate {
	return candidate{Point: Point{X: x, Y: y, SE: math.NaN(), Cell: cell, T: t}, by: y, row: row}
}

// naiveFrontier tries every row, and every pair of neighbouring rows, at one x.
func naiveFrontier(rows []candidate, x float64, linear bool) (y float64, cell int) {
	y = math.Inf(1)
	for i, b := range rows {
		a := rows[max(i-1, 0)]
		value := math.Inf(1)
		switch {
		case b.X == x:
			value = b.Y
		case a.Cell != b.Cell || x <= min(a.X, b.X) || x >= max(a.X, b.X):
		case linear:
			value = a.Y + (b.Y-a.Y)*(x-a.X)/(b.X-a.X)
		default:
			value = a.Y * math.Pow(x/a.X, math.Log(b.Y/a.Y)/math.Log(b.X/a.X))
		}
		if value < y {
			y = value
			cell = b.Cell
		}
	}
	return y, cell
}

func TestFrontierIsTheLeastOfAllCellsThatSpanEachX(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 300 {
		axis := &pb.FigureAxis{Linear: trial%2 == 0}
		c := &Collector{spec: &pb.Figure{XAxis: axis, YAxis: axis}, wholeCells: true}
		var rows []candidate
		var xs []float64
		for cell := range 1 + random.IntN(20) {
			x := 0.0
			for step := range 1 + random.IntN(8) {
				x += float64(1 + random.IntN(60))
				at := x
				if trial%3 == 0 {
					at = 500 - x // x may fall as t rises
				}
				rows = append(rows, rival(len(rows), cell, float64(step), at, math.Exp(random.NormFloat64())))
				xs = append(xs, at)
			}
		}
		slices.Sort(xs)
		xs = slices.Compact(xs)
		got := c.best(rows, 0)
		if len(got) != len(xs) {
			t.Fatalf("trial %d has %d points, want %d", trial, len(got), len(xs))
		}
		for i, x := range xs {
			y, cell := naiveFrontier(rows, x, axis.GetLinear())
			own := slices.ContainsFunc(rows, func(r candidate) bool { return r.Cell == cell && r.X == x })
			if p := got[i]; p.X != x || !near(p.Y, y) || p.Cell != cell || math.IsNaN(p.T) == own {
				t.Fatalf("trial %d: %+v, want %g of cell %d at %g", trial, p, y, cell, x)
			}
		}
	}
}

func TestFirstRowWinsATieAndADivergedOneNeverBeatsAValue(t *testing.T) {
	rows := []candidate{
		rival(0, 0, 1, math.Nextafter(0.3, 1), 2), rival(1, 1, 1, 0.3, 2),
		rival(2, 2, 1, 5, 1), rival(3, 3, 1, 5, 9),
		rival(4, 4, 1, 5.0000001, 10),
	}
	rows[2].Diverged = true
	var cells []int
	for _, p := range (&Collector{}).best(rows, 0) {
		cells = append(cells, p.Cell)
	}
	if want := []int{0, 3, 4}; !slices.Equal(cells, want) {
		t.Errorf("the winners are %v, want %v", cells, want)
	}
}

func TestFitIsTheClosedFormAndSaysWhenItIsPoor(t *testing.T) {
	fitOf := func(least, most float64, logs ...float64) *Line {
		var points []Point
		for i, y := range logs {
			points = append(points, Point{X: math.Exp(float64(i)), Y: math.Exp(y)})
		}
		return fit(&pb.Figure{Fit: &pb.Fit{Least: least, Most: most}}, points)
	}
	// Through (0, 1), (1, 3), (2, 2), (3, 5): Sxx = 5, Sxy = 5.5, Syy = 8.75, and the squared misses add up to 2.7.
	line := fitOf(1, math.Exp(3), 1, 3, 2, 5, 100)
	got := []float64{float64(line.Points), line.Slope, line.Intercept, line.SlopeSE, line.R2}
	if want := []float64{4, 1.1, 1.1, math.Sqrt(2.7 / 2 / 5), 1 - 2.7/8.75}; !slices.EqualFunc(got, want, near) {
		t.Errorf("the fit is %v, want %v", got, want)
	}
	if line := fitOf(2, 3, 1, 2, 3); line != nil {
		t.Errorf("one point has the fit %+v", line)
	}
	for _, c := range []struct {
		doubt string
		logs  []float64
	}{
		{"", []float64{0, -0.5, -1, -1.5}},
		{"", []float64{1, 1, 1}},
		{"", []float64{0, 1e-15, -1e-15, 1e-15, 0}},
		{"R² is only 0.64", []float64{0, 0.02, 0.01, 0.04, 0.03 + 1e-6}},
		{"only 2 points", []float64{0, 1}},
		{"R² is only", []float64{0, 2, 0, 2, 0, 2}},
		{"from a slope of about 2 to 10", []float64{1, 4, 9, 16, 25}},
	} {
		doubt := fitOf(0, math.Inf(1), c.logs...).Doubt
		if !strings.Contains(doubt, c.doubt) || (doubt == "") != (c.doubt == "") {
			t.Errorf("%v has the doubt %q, want %q", c.logs, doubt, c.doubt)
		}
	}
}
