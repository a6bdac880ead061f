package chart

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image/png"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// drawn returns the texts of a figure's SVG, which must be sound XML with finite coordinates.
func drawn(t *testing.T, f Figure) (texts []string) {
	t.Helper()
	var svg bytes.Buffer
	if err := f.SVG(&svg); err != nil {
		t.Fatal(err)
	}
	if bad := regexp.MustCompile(`="[^"]*(NaN|Inf)[^"]*"`).Find(svg.Bytes()); bad != nil {
		t.Fatalf("%+v has the attribute %s", f, bad)
	}
	for d := xml.NewDecoder(&svg); ; {
		token, err := d.Token()
		if errors.Is(err, io.EOF) {
			return texts
		} else if err != nil {
			t.Fatal(err)
		}
		if text, ok := token.(xml.CharData); ok && len(bytes.TrimSpace(text)) > 0 {
			texts = append(texts, string(text))
		}
	}
}

func TestAnyPairOfValuesCanBeDrawn(t *testing.T) {
	values := []float64{
		0, 1, 1 + 1e-15, -30000, 30000, 5e-324, math.MaxFloat64, -math.MaxFloat64,
		math.Inf(1), math.Inf(-1), math.NaN(),
	}
	for _, log := range []bool{false, true} {
		for i, a := range values {
			for _, b := range values[i:] {
				axis := Axis{Log: log}
				points := []Point{{X: 1, Y: a, Err: b}, {X: 2, Y: b, Err: a}, {X: 3, Y: a}}
				for _, panel := range []Panel{
					{Series: []Series{{Style: Style{Line: Solid}, Points: points}}},
					{Series: []Series{
						{Style: Style{Marker: Dot}, Points: []Point{{X: a, Y: b, Err: a}, {X: b, Y: a, Err: b}}},
					}},
					{Series: []Series{
						{Points: []Point{{X: 1, Y: 1}}},
						{Style: Style{Line: Dashed}, Points: []Point{
							{X: 1, Y: a, Err: b, Diverged: true}, {X: 2, Y: b, Err: a, Diverged: true}}},
						{Style: Style{Line: Hairline}, Function: func(x float64) float64 { return a*x + b }},
					}},
					{Map: &HeatMap{
						Columns: []string{"a", "b"}, Rows: []string{"c"},
						Tiles: []Tile{{Value: a}, {Value: b}}, Bar: axis,
					}},
				} {
					drawn(t, Figure{X: axis, Y: axis, Panels: []Panel{panel}})
					drawn(t, Figure{X: axis, Y: Axis{Log: log, Limits: []float64{a, b}}, Panels: []Panel{panel}})
				}
			}
		}
	}
}

func TestExtremeSeriesDoNotFlattenTheOthers(t *testing.T) {
	f := Figure{Y: Axis{Log: true}}
	p := Panel{Series: []Series{
		{Points: []Point{{X: 1, Y: 1}, {X: 2, Y: 0.1}}},
		{Points: []Point{{X: 1, Y: 1, Diverged: true}, {X: 2, Y: 1e200, Diverged: true}}},
		{Points: []Point{{X: 1, Y: 1}, {X: 2, Y: 1e-200}}, MayExitBelow: true},
	}}
	if _, y := f.scales([]Panel{p}); y.unit(1)-y.unit(0.1) < 0.3 || y.unit(1) > 1 || y.unit(0.1) < 0 {
		t.Errorf("the axis runs from 1e%g to 1e%g", y.low, y.high)
	}
	p.Series = p.Series[1:2]
	if _, y := f.scales([]Panel{p}); y.unit(1e200) > 1 {
		t.Errorf("a lone diverging series is cut at 1e%g", y.high)
	}
}

func TestTicksAreRoundAndRightlyPlaced(t *testing.T) {
	for want, s := range map[string]scale{
		"10^−2 10^−1 10^0 10^1":    {true, -2, 1},
		"0.1 0.2 0.5 1 2":          {true, -1, 0.5},
		"−30000 −20000 −10000 0":   {false, -30000, 3000},
		"0 2×10^5 4×10^5 6×10^5":   {false, 0, 7e5},
		"0.1 0.2 0.3 0.4 0.5":      {false, 0.1, 0.5},
		"10^0 10^50 10^100 10^150": {true, 0, 170},
	} {
		var got []string
		ticks := s.ticks()
		for _, tick := range ticks {
			if tick.text != "" {
				got = append(got, strings.TrimSuffix(tick.text+"^"+tick.exponent, "^"))
			}
		}
		if strings.Join(got, " ") != want || math.Abs(ticks[0].at) > 1e-9 {
			t.Errorf("%v has ticks %v from %g, want %s from 0", s, got, ticks[0].at, want)
		}
	}
}

func TestPanelsShareTheirRanges(t *testing.T) {
	f := Figure{Panels: []Panel{
		{Series: []Series{{Points: []Point{{X: 1, Y: 1}, {X: 2, Y: 2}}}}},
		{Series: []Series{{Points: []Point{{X: 5, Y: 70}, {X: 9, Y: 90}}}}},
	}}
	if p := f.layout(); p.xs[0] != p.xs[1] || p.ys[0] != p.ys[1] || p.ys[0].low > 1 || p.ys[0].high < 90 {
		t.Errorf("the ranges are %v and %v", p.xs, p.ys)
	}
	f.Y.Limits = []float64{0, 50}
	f.Size = []float64{3.25, 2.5}
	if p := f.layout(); p.ys[1] != (scale{false, 0, 50}) || p.width != 234 || p.height != 180 {
		t.Errorf("y is %v, on %v by %v points", p.ys[1], p.width, p.height)
	}
}

func TestHeatMapsShowEveryWordAndWholeNumbers(t *testing.T) {
	var words []string
	for k := range 40 {
		words = append(words, "schedule "+strconv.Itoa(k))
	}
	numbers := []string{"0.000502", "0.00123"}
	for _, m := range []HeatMap{{Columns: words, Rows: numbers}, {Columns: numbers, Rows: words}} {
		m.Tiles = make([]Tile, 80)
		texts := drawn(t, Figure{Panels: []Panel{{Map: &m}}})
		for _, label := range slices.Concat(words, numbers) {
			if !slices.Contains(texts, label) {
				t.Errorf("the map lacks %q", label)
			}
		}
	}
}

func TestThinKeepsEndsPeaksAndGaps(t *testing.T) {
	points := make([]Point, 100_000)
	for i := range points {
		points[i] = Point{X: float64(i), Y: 1}
	}
	points[54_321].Y, points[60_000].Y, points[70_001].Y = 9, -9, math.Inf(1)
	for _, log := range []bool{false, true} {
		thinned := Thin(points, log)
		for _, i := range []int{0, 54_321, 60_000, 70_001, 99_999} {
			if !slices.Contains(thinned, points[i]) || len(thinned) > MaxPoints {
				t.Errorf("log %v: want point %d among at most %d, got %d points", log, i, MaxPoints, len(thinned))
			}
		}
	}
}

func TestLabelsStayTextInEveryFormat(t *testing.T) {
	const label = `</text><script>"η" & 步`
	f := Figure{X: Axis{Label: "a\x00b\xff"}, Panels: []Panel{{Title: label}}}
	f.Legends = []Legend{{Entries: []Entry{{Label: strings.Repeat("λ", 1000)}}}}
	texts := drawn(t, f)
	if !slices.Contains(texts, label) || !slices.Contains(texts, "a b\uFFFD") ||
		!strings.HasSuffix(texts[len(texts)-1], "λ…") {
		t.Errorf("the SVG says %q", texts)
	}
	var pdf, bare, picture bytes.Buffer
	if err := errors.Join(f.PDF(&pdf), f.PNG(&picture), (&Figure{Panels: []Panel{{}}}).PDF(&bare)); err != nil {
		t.Fatal(err)
	}
	if bytes.Contains(pdf.Bytes(), []byte("Date")) {
		t.Error("the PDF is dated, so its bytes depend on the clock")
	}
	if !bytes.HasPrefix(pdf.Bytes(), []byte("%PDF-")) || bytes.Contains(pdf.Bytes(), []byte("/BaseFont")) ||
		pdf.Len() < bare.Len()+5000 {
		t.Errorf("want a PDF with outlines for text, got %d bytes against %d without labels", pdf.Len(), bare.Len())
	}
	if config, err := png.DecodeConfig(&picture); err != nil || config.Width != 975 {
		t.Errorf("the PNG is %d wide (%v), want 3.25 inches at 300 dpi", config.Width, err)
	}
}
