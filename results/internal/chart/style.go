package chart

import (
	"image/color"
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Color is red, green and blue, as in 0xRRGGBB.
type Color uint32

// Neutral is the grey of reference lines, and of a key that stands for every colour.
const Neutral Color = 0x555555

// A reader can tell apart so many colours that have no order, and so many that have one.
const (
	DistinctColors = len(okabeIto)
	OrderedColors  = 12
)

// Distinct is the k-th colour of the Okabe-Ito palette.
func Distinct(k int) Color { return Color(okabeIto[k%DistinctColors]) }

// Ordered is the k-th of n colours from dark to light: viridis, short of the yellow that is faint on white.
func Ordered(k, n int) Color {
	ink := shade(min(0.9, 0.3*float64(n)) * float64(k) / float64(max(n-1, 1)))
	return Color(ink.R)<<16 | Color(ink.G)<<8 | Color(ink.B)
}

// Yellow is faint on white, so it comes last.
var okabeIto = [...]uint32{0x0072B2, 0xD55E00, 0x009E73, 0xE69F00, 0xCC79A7, 0x56B4E9, 0x000000, 0xF0E442}

var (
	black, white = rgb(0), rgb(0xFFFFFF)
	frameLine    = draw.LineStyle{Color: rgb(0x222222), Width: 0.6}
	gridLine     = draw.LineStyle{Color: rgb(0xE8E8E8), Width: 0.4}
)

func rgb(v uint32) color.NRGBA {
	return color.NRGBA{R: uint8(v >> 16), G: uint8(v >> 8), B: uint8(v), A: 0xFF}
}

func (c Color) ink() color.NRGBA { return rgb(uint32(c)) }

// Line is how a series' points are joined.
type Line int

// The kinds of line.
const (
	NoLine Line = iota
	Solid
	Dashed
	Dotted
	DashDotted
	// Hairline and its dashed kinds are for what is not data.
	Hairline
	DashedHairline
	DottedHairline
)

// Marker is what stands at each point.
type Marker int

// The kinds of marker. Arrow is also drawn where a series leaves its panel, and Cross on a marked tile.
const (
	NoMarker Marker = iota
	Dot
	Square
	Diamond
	Wedge
	Arrow
	Cross
)

// Style is how a series looks.
type Style struct {
	Color  Color
	Line   Line
	Marker Marker
	// Thin lines are also pale, so that many can cross.
	Thin bool
}

func (s Style) line() draw.LineStyle {
	if s.Thin {
		line := Style{Line: s.Line}.line()
		ink := s.Color.ink()
		ink.A = 0x80
		line.Color = ink
		line.Width *= 0.4
		return line
	}
	switch s.Line {
	case Dashed:
		return draw.LineStyle{Color: s.Color.ink(), Width: 1.1, Dashes: []vg.Length{4.5, 2.5}}
	case Dotted:
		return draw.LineStyle{Color: s.Color.ink(), Width: 2.2, Dashes: []vg.Length{1.2, 2.6}}
	case DashDotted:
		return draw.LineStyle{Color: s.Color.ink(), Width: 1.1, Dashes: []vg.Length{6, 1.8, 1.2, 1.8}}
	case Hairline:
		return draw.LineStyle{Color: s.Color.ink(), Width: 0.5}
	case DashedHairline:
		return draw.LineStyle{Color: s.Color.ink(), Width: 0.6, Dashes: []vg.Length{3, 2}}
	case DottedHairline:
		return draw.LineStyle{Color: s.Color.ink(), Width: 0.6, Dashes: []vg.Length{0.8, 1.4}}
	}
	return draw.LineStyle{Color: s.Color.ink(), Width: 1.1}
}

// mark draws a marker. Only Dot and Arrow are filled, so that one shows through another.
func mark(c draw.Canvas, m Marker, ink color.Color, at vg.Point) { markEnlarged(c, m, ink, at, 0) }

// markEnlarged adds some growth to a marker's radius.
func markEnlarged(c draw.Canvas, m Marker, ink color.Color, at vg.Point, growth vg.Length) {
	var path vg.Path
	polygon := func(corners int, radius vg.Length, turn float64) {
		radius += growth
		for k := range corners {
			sin, cos := math.Sincos(turn + 2*math.Pi*float64(k)/float64(corners))
			if corner := at.Add(vg.Point{X: radius * vg.Length(sin), Y: radius * vg.Length(cos)}); k == 0 {
				path.Move(corner)
			} else {
				path.Line(corner)
			}
		}
		path.Close()
	}
	switch m {
	case NoMarker:
		return
	case Dot:
		path.Move(at.Add(vg.Point{X: 1.8 + growth}))
		path.Arc(at, 1.8+growth, 0, 2*math.Pi)
		path.Close()
	case Square:
		polygon(4, 2.7, math.Pi/4)
	case Diamond:
		polygon(4, 3, 0)
	case Wedge:
		polygon(3, 3, math.Pi)
	case Arrow:
		polygon(3, 3.6, 0)
	case Cross:
		fill(c, markedTile, box(at.X-4, at.Y-4, at.X+4, at.Y+4))
		path = cross(path, at, 2.5)
	}
	if c.SetLineStyle(draw.LineStyle{Color: ink, Width: 0.8}); m == Dot || m == Arrow {
		c.Fill(path)
	} else {
		c.Stroke(path)
	}
}

func cross(path vg.Path, at vg.Point, arm vg.Length) vg.Path {
	for _, rise := range []vg.Length{arm, -arm} {
		path.Move(at.Sub(vg.Point{X: arm, Y: rise}))
		path.Line(at.Add(vg.Point{X: arm, Y: rise}))
	}
	return path
}

func fill(c draw.Canvas, ink color.Color, r vg.Rectangle) {
	c.SetColor(ink)
	c.Fill(r.Path())
}

func outline(c draw.Canvas, r vg.Rectangle) {
	c.SetLineStyle(frameLine)
	c.Stroke(r.Path())
}
