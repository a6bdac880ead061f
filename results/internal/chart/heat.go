package chart

import (
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// HeatMap is a grid of equal tiles with a colour bar.
type HeatMap struct {
	// Columns run from the left and Rows from the bottom. Neither may be empty.
	Columns, Rows []string
	// Xs and Ys, if set, are the rising numbers that Columns and Rows stand for.
	Xs, Ys []float64
	// Tiles are in rows.
	Tiles []Tile
	// Bar names the value. It is logarithmic only if every value is positive.
	Bar Axis
	// Peers are maps that the colour scale also covers, so that their colours can be compared.
	Peers []*HeatMap
}

// Tile is blank if its value is NaN. A marked one is crossed out, and takes no part in the colour scale.
type Tile struct {
	Value  float64
	Marked bool
}

const (
	// wordPitch is the least distance between labels that stand side by side, and longestWord the most room for one.
	wordPitch, longestWord vg.Length = 9.5, 110
	// shades is few enough for neighbouring tiles to merge, which keeps a large map's file small.
	shades = 96
	// overlap hides the seams that antialiasing leaves between tiles.
	overlap vg.Length = 0.4
)

var markedTile = rgb(0xE4E4E4)

// viridis rises evenly in lightness, so it reads in grey and with any colour vision.
var viridis = [...]uint32{0x440154, 0x472D7B, 0x3B528B, 0x2C728E, 0x21918C, 0x28AE80, 0x5EC962, 0xADDC30, 0xFDE725}

func shade(unit float64) color.NRGBA {
	at := math.Round(max(0, min(unit, 1))*(shades-1)) / (shades - 1) * float64(len(viridis)-1)
	k := min(int(at), len(viridis)-2)
	a, b := rgb(viridis[k]), rgb(viridis[k+1])
	mix := func(a, b uint8) uint8 { return uint8(math.Round(float64(a) + (float64(b)-float64(a))*(at-float64(k)))) }
	return color.NRGBA{R: mix(a.R, b.R), G: mix(a.G, b.G), B: mix(a.B, b.B), A: 0xFF}
}

func (m *HeatMap) scale() scale {
	linear, log := newScale(false), newScale(true)
	for _, peer := range slices.Concat(m.Peers, []*HeatMap{m}) {
		for _, t := range peer.Tiles {
			if !t.Marked {
				linear.cover(t.Value)
				log.cover(t.Value)
			}
		}
	}
	log.limit(m.Bar.Limits)
	linear.limit(m.Bar.Limits)
	if m.Bar.Log && linear.low > 0 {
		return log
	}
	return linear
}

func (m *HeatMap) draw(c draw.Canvas) {
	s := m.scale()
	coloured := !s.empty()
	s.finish(0, 0)
	ink := func(t Tile) color.NRGBA {
		switch {
		case t.Marked:
			return markedTile
		case math.IsNaN(t.Value):
			return white
		case math.IsInf(t.Value, -1), s.log && t.Value <= 0:
			return shade(0) // it has no logarithm
		}
		return shade(s.unit(t.Value))
	}
	width, height := c.Size().X/vg.Length(len(m.Columns)), c.Size().Y/vg.Length(len(m.Rows))
	for i := 0; i < len(m.Tiles); {
		column, row := i%len(m.Columns), i/len(m.Columns)
		n := 1
		here := ink(m.Tiles[i])
		for column+n < len(m.Columns) && ink(m.Tiles[i+n]) == here {
			n++
		}
		left, bottom := c.Min.X+width*vg.Length(column), c.Min.Y+height*vg.Length(row)
		right := min(left+width*vg.Length(n)+overlap, c.Max.X)
		fill(c, here, box(left, bottom, right, min(bottom+height+overlap, c.Max.Y)))
		i += n
	}
	var crosses vg.Path
	arm := min(width, height, 12) * 0.3
	for i, t := range m.Tiles {
		column, row := i%len(m.Columns), i/len(m.Columns)
		at := c.Min.Add(vg.Point{X: width * (vg.Length(column) + 0.5), Y: height * (vg.Length(row) + 0.5)})
		if t.Marked {
			crosses = cross(crosses, at, arm)
		} else if width > 38 && height > 11 && !math.IsNaN(t.Value) {
			contrast := black
			if s.unit(t.Value) < 0.55 {
				contrast = white
			}
			text := strconv.FormatFloat(t.Value, 'g', 3, 64)
			write(c, text, smallSize, contrast, at.Sub(vg.Point{Y: middle}), centred)
		}
	}
	if len(crosses) > 0 {
		c.SetLineStyle(draw.LineStyle{Color: Neutral.ink(), Width: min(0.8, arm/3)})
		c.Stroke(crosses)
	}
	if coloured {
		m.drawBar(c, s)
	}
	xs := tileTicks(m.Columns, m.Xs, width, widestLabel(m.Columns)+4)
	for i := range xs {
		xs[i].upright = m.upright(c.Size().X)
	}
	drawAxes(c, xs, tileTicks(m.Rows, m.Ys, height, 13), true)
}

// hasWords tells labels that must all be shown from numbers, of which a reader can fill in some.
func hasWords(labels []string) bool {
	return slices.ContainsFunc(labels, func(label string) bool {
		_, err := strconv.ParseFloat(label, 64)
		return err != nil
	})
}

// wordRoom is the least length of a side with these labels.
func wordRoom(labels []string) vg.Length {
	if hasWords(labels) {
		return wordPitch * vg.Length(len(labels))
	}
	return 0
}

func widestLabel(labels []string) vg.Length { return min(widestLine(labels), longestWord) }

// upright tells whether the columns have words that are too wide for their tiles.
func (m *HeatMap) upright(width vg.Length) bool {
	return hasWords(m.Columns) && (widestLabel(m.Columns)+4)*vg.Length(len(m.Columns)) > width
}

// tileTicks labels tiles of some size: all if they have words, and else some that are at least spacing apart.
func tileTicks(labels []string, numbers []float64, size, spacing vg.Length) (ticks []tick) {
	if round := roundTicks(numbers, size, spacing); round != nil {
		return round
	}
	if hasWords(labels) {
		spacing = size
	}
	stride := int(math.Ceil(float64(spacing/size) - 1e-9))
	if stride > 2 {
		stride = (stride + 4) / 5 * 5 // every fifth value of a range tends to be round
	}
	for i := 0; i < len(labels); i += stride {
		at := (float64(i) + 0.5) / float64(len(labels))
		ticks = append(ticks, tick{at: at, text: shorten(labels[i], smallSize, longestWord)})
	}
	return ticks
}

// barRoom is the width of the colour bar with its labels.
func (m *HeatMap) barRoom() vg.Length {
	s := m.scale()
	s.finish(0, 0)
	return widestTick(s.ticks()) + 32
}

func (m *HeatMap) drawBar(c draw.Canvas, s scale) {
	left, right := c.Max.X+5, c.Max.X+12
	for k := range shades {
		top := min(c.Y(float64(k+1)/shades)+overlap, c.Max.Y)
		fill(c, shade(float64(k)/(shades-1)), box(left, c.Y(float64(k)/shades), right, top))
	}
	outline(c, box(left, c.Min.Y, right, c.Max.Y))
	for _, t := range s.ticks() {
		c.StrokeLine2(frameLine, right, c.Y(t.at), right+t.length(), c.Y(t.at))
		t.write(c, vg.Point{X: right + 4.5, Y: c.Y(t.at) - middle}, flushLeft)
	}
	writeUp(c, shorten(m.Bar.Label, smallSize, c.Size().Y), smallSize,
		vg.Point{X: c.Max.X + m.barRoom() - 5, Y: c.Center().Y}, centred)
}
