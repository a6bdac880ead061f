package chart

import (
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Point is a value. If Err is positive, Y ± Err is shown: as a band about a line, and else as a bar.
type Point struct {
	X, Y, Err float64
	// Edges, if set, are shown in place of Y ± Err, and the panel makes room for them.
	Edges *Edges
	// Diverged points may lie above the panel, so that they do not flatten the others. Their error is not shown.
	Diverged bool
}

// Edges are the ends of a band or a bar.
type Edges struct{ Low, High float64 }

// Series is points in one style. If it has a line, they rise in X.
type Series struct {
	Style  Style
	Points []Point
	// MayExitBelow lets the series leave the panel if it falls three decades below the others on a log axis.
	MayExitBelow bool
	// Behind is set for a series that has no say in the ranges of its panel.
	Behind bool
	// Function, if set, takes the place of Points. It is drawn across the panel, and has no say in its ranges.
	Function func(x float64) float64
}

// MaxPoints is the most points that Thin leaves, gaps and ends aside.
const MaxPoints = 300

// Thin keeps the ends of a long curve and, of each stretch of its x axis, the lowest point, the
// highest and the first gap. An oscillation thus keeps its envelope.
func Thin(points []Point, logX bool) []Point {
	if len(points) <= MaxPoints {
		return points
	}
	x := newScale(logX)
	for _, p := range points {
		x.cover(p.X)
	}
	x.finish(0, 1e-9)
	stretch := func(i int) float64 { return math.Floor(x.unit(points[i].X) * MaxPoints / 2) }
	kept := []int{0, len(points) - 1}
	for i := 0; i < len(points); {
		low, high, gap := -1, -1, -1
		for first, here := i, stretch(i); i < len(points) && (i == first || stretch(i) == here); i++ {
			switch y := points[i].Y; {
			case !finite(y):
				if gap < 0 {
					gap = i
				}
			case low < 0:
				low, high = i, i
			case y < points[low].Y:
				low = i
			case y > points[high].Y:
				high = i
			}
		}
		kept = append(kept, low, high, gap)
	}
	slices.Sort(kept)
	var thinned []Point
	for _, i := range slices.Compact(kept) {
		if i >= 0 {
			thinned = append(thinned, points[i])
		}
	}
	return thinned
}

// scales fits the figure's axes to the series of some panels.
func (f *Figure) scales(panels []Panel) (x, y scale) {
	var all []Series
	for _, panel := range panels {
		all = append(all, panel.Series...)
	}
	all = slices.DeleteFunc(all, func(s Series) bool { return s.Behind })
	var positiveX, positiveY bool
	for _, s := range all {
		for _, point := range s.Points {
			positiveX = positiveX || point.X > 0
			positiveY = positiveY || point.Y > 0 && finite(point.Y)
		}
	}
	x, y = newScale(f.X.Log && positiveX), newScale(f.Y.Log && positiveY)
	for _, s := range all {
		for _, point := range s.Points {
			x.cover(point.X)
		}
	}
	x.finish(0.04, 0.04)
	x.limit(f.X.Limits)
	diverged, falling := y, y
	for _, s := range all {
		for _, point := range s.Points {
			switch {
			case !onAxis(x.unit(point.X)):
			case point.Diverged:
				diverged.cover(point.Y)
			case s.MayExitBelow:
				falling.cover(point.Y)
			case point.Edges != nil:
				y.cover(point.Edges.Low)
				y.cover(point.Edges.High)
				y.cover(point.Y)
			case s.Style.Line == NoLine || len(s.Points) == 1:
				y.cover(point.Y + point.Err)
				y.cover(point.Y - point.Err)
				fallthrough
			default:
				y.cover(point.Y)
			}
		}
	}
	if y.log && !y.empty() && falling.low < y.low-3 {
		falling.low = y.low - 1
	}
	y.low, y.high = min(y.low, falling.low), max(y.high, falling.high)
	headroom := 0.05
	if y.empty() {
		y = diverged
	} else {
		y.low = min(y.low, diverged.low)
		if diverged.high > y.high {
			headroom = 0.3
		}
	}
	y.finish(0.05, headroom)
	y.limit(f.Y.Limits)
	return x, y
}

func onAxis(unit float64) bool { return unit > -1e-9 && unit < 1+1e-9 }

// plotter draws series within a frame.
type plotter struct {
	draw.Canvas
	x, y scale
}

func (p plotter) draw(series []Series, labelY bool) {
	xs := spaced(p.x.ticks(), p.Size().X, func(t tick) vg.Length { return t.width() + 3 })
	ys := spaced(p.y.ticks(), p.Size().Y, func(tick) vg.Length { return 11.5 })
	if slices.ContainsFunc(series, func(s Series) bool { return len(p.runs(s)) > 0 }) {
		drawGrid(p.Canvas, xs, ys)
	} else {
		text := shorten("no finite values", labelSize, p.Size().X)
		write(p.Canvas, text, labelSize, Neutral.ink(), p.Center(), centred)
	}
	// Bands go first, so that none tints another series' line.
	for _, s := range series {
		for _, run := range p.runs(s) {
			if s.Style.Line != NoLine {
				p.band(s.Style, run)
			}
		}
	}
	drawAxes(p.Canvas, xs, ys, labelY)
	for i, s := range series {
		growth := p.growth(s, series[i+1:])
		for k := 0; s.Function != nil && k <= 100; k++ {
			x := p.x.value(float64(k) / 100)
			s.Points = append(s.Points, Point{X: x, Y: s.Function(x)})
		}
		for _, run := range p.runs(s) {
			p.trace(s.Style, run, growth)
		}
		p.markExit(s)
	}
}

func (p plotter) place(x, y float64) vg.Point {
	return vg.Point{X: p.X(p.x.unit(x)), Y: p.Y(p.y.unit(y))}
}

// runs splits a series at the points that the axes cannot show.
func (p plotter) runs(s Series) (runs [][]Point) {
	start := 0
	for i := range len(s.Points) + 1 {
		if i == len(s.Points) || !finite(p.x.level(s.Points[i].X)) || !finite(p.y.level(s.Points[i].Y)) {
			if i > start {
				runs = append(runs, s.Points[start:i])
			}
			start = i + 1
		}
	}
	return runs
}

// errorEnds returns the ends of a point's error. On a log axis, one that passes zero runs off the bottom.
func (p plotter) errorEnds(point Point) (low, high vg.Point) {
	if !finite(point.Err) || point.Diverged {
		point.Err = 0
	}
	bottom := point.Y - point.Err
	top := point.Y + point.Err
	if e := point.Edges; e != nil && !point.Diverged && !math.IsNaN(e.Low) && !math.IsNaN(e.High) {
		bottom = min(e.Low, e.High)
		top = max(e.Low, e.High)
	}
	if p.y.log {
		bottom = max(bottom, 0)
		top = max(top, 0)
	}
	return p.place(point.X, bottom), p.place(point.X, top)
}

func (p plotter) band(style Style, run []Point) {
	hasWidth := func(point Point) bool { return point.Err > 0 || point.Edges != nil }
	if len(run) < 2 || !slices.ContainsFunc(run, hasWidth) {
		return
	}
	edge := make([]vg.Point, 2*len(run))
	for i, point := range run {
		edge[len(edge)-1-i], edge[i] = p.errorEnds(point)
	}
	tint := style.Color.ink()
	tint.A = 0x30
	p.FillPolygon(tint, p.ClipPolygonXY(edge))
}

// growth is how much larger a series' markers must be, to show around the later ones that cover most of them.
func (p plotter) growth(s Series, later []Series) vg.Length {
	const near, step, most vg.Length = 1.5, 1.1, 4.4
	if s.Style.Marker == NoMarker {
		return 0
	}
	var growth vg.Length
	for _, other := range later {
		if other.Style.Marker != s.Style.Marker || other.Style.Color == s.Style.Color {
			continue
		}
		covered := 0
		for _, point := range s.Points {
			if slices.ContainsFunc(other.Points, func(over Point) bool {
				apart := p.place(point.X, point.Y).Sub(p.place(over.X, over.Y))
				return apart.Dot(apart) < near*near
			}) {
				covered++
			}
		}
		if 2*covered > len(s.Points) {
			if growth += step; growth >= most {
				break
			}
		}
	}
	return growth
}

func (p plotter) trace(style Style, run []Point, growth vg.Length) {
	places := make([]vg.Point, len(run))
	for i, point := range run {
		places[i] = p.place(point.X, point.Y)
	}
	if style.Line != NoLine && len(run) > 1 {
		p.StrokeLines(style.line(), p.ClipLinesXY(places)...)
	}
	// A lone point has no line to show it, so a marker stands in for its kind of line.
	if style.Marker == NoMarker && len(run) == 1 {
		style.Marker = [...]Marker{Solid: Dot, Dashed: Square, Dotted: Diamond, DashDotted: Wedge,
			DottedHairline: NoMarker}[style.Line]
	}
	for i := 0; style.Marker != NoMarker && i < len(run); i++ {
		if !onAxis(p.x.unit(run[i].X)) || !onAxis(p.y.unit(run[i].Y)) {
			continue
		}
		low, high := p.errorEnds(run[i])
		if (style.Line == NoLine || len(run) == 1) && high.Y-low.Y > 3 { // a shorter bar hides behind its marker
			p.StrokeLines(draw.LineStyle{Color: style.Color.ink(), Width: 0.6}, p.ClipLinesY([]vg.Point{low, high})...)
		}
		markEnlarged(p.Canvas, style.Marker, style.Color.ink(), places[i], growth)
	}
}

// markExit puts an arrow where diverged points first pass the top of the panel.
func (p plotter) markExit(s Series) {
	for i, point := range s.Points {
		if !point.Diverged || !onAxis(p.x.unit(point.X)) || !(p.y.unit(point.Y) > 1) {
			continue
		}
		at := p.place(point.X, point.Y)
		if i > 0 && finite(point.Y) {
			if from := p.place(s.Points[i-1].X, s.Points[i-1].Y); p.Contains(from) && at.Y > from.Y {
				at.X = from.X + (at.X-from.X)*(p.Max.Y-from.Y)/(at.Y-from.Y)
			}
		}
		mark(p.Canvas, Arrow, s.Style.Color.ink(), vg.Point{X: at.X, Y: p.Max.Y - 2})
		return
	}
}
