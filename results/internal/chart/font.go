package chart

import (
	"strings"
	"sync"

	"codeberg.org/go-fonts/dejavu/dejavumathtexgyre"
	"codeberg.org/go-fonts/dejavu/dejavusans"
	"codeberg.org/go-fonts/liberation/liberationsansitalic"
	"codeberg.org/go-fonts/liberation/liberationsansregular"
	xfont "golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// Liberation Sans has Arial's widths, so an SVG looks the same where only Arial or Helvetica is installed.
// DejaVu has the symbols that it lacks. Each font is parsed when it is first needed.
var (
	uprightFont = parsed(liberationsansregular.TTF)
	italicFont  = parsed(liberationsansitalic.TTF)
	symbolFont  = parsed(dejavusans.TTF)
	scriptFont  = parsed(dejavumathtexgyre.TTF)
)

func parsed(file []byte) func() *sfnt.Font {
	return sync.OnceValue(func() *sfnt.Font { return must(sfnt.Parse(file)) })
}

// must is for reading the fonts, which are compiled in.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func face(size vg.Length, italic bool) font.Face {
	f := font.Face{Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Face: uprightFont()}
	if italic {
		f.Font.Style = xfont.StyleItalic
		f.Face = italicFont()
	}
	return f
}

// glyphOf finds a character in the first font that has it. If none has, it returns glyph 0, which is a box.
func glyphOf(buffer *sfnt.Buffer, first *sfnt.Font, r rune) (*sfnt.Font, sfnt.GlyphIndex) {
	// The characters of an exponent, or of an alphabet, match only if they come from one font.
	switch {
	case strings.ContainsRune("¹²³", r) || r >= '⁰' && r <= 'ₜ':
		first = symbolFont()
	case strings.ContainsRune(calligraphic, r):
		first = scriptFont()
	}
	for _, f := range []func() *sfnt.Font{func() *sfnt.Font { return first }, symbolFont, scriptFont} {
		if glyph := must(f().GlyphIndex(buffer, r)); glyph != 0 {
			return f(), glyph
		}
	}
	return uprightFont(), 0
}

// glyphEm is the size at which glyphs are read, to be scaled afterwards.
const glyphEm fixed.Int26_6 = 2048

func scaled(f font.Face, v fixed.Int26_6) vg.Length {
	return f.Font.Size * vg.Length(v) / vg.Length(glyphEm)
}

// advance is the width of plain text.
func advance(f font.Face, text string) vg.Length {
	var buffer sfnt.Buffer
	var width fixed.Int26_6
	for _, r := range text {
		source, glyph := glyphOf(&buffer, f.Face, r)
		width += must(source.GlyphAdvance(&buffer, glyph, glyphEm, xfont.HintingNone))
	}
	return scaled(f, width)
}

// fillOutlines draws plain text as shapes, which need no font of the reader's.
func fillOutlines(c vg.Canvas, f font.Face, at vg.Point, text string) {
	var buffer sfnt.Buffer
	var path vg.Path
	var pen vg.Point
	place := func(p fixed.Point26_6) vg.Point { return at.Add(vg.Point{X: scaled(f, p.X), Y: -scaled(f, p.Y)}) }
	for _, r := range text {
		source, glyph := glyphOf(&buffer, f.Face, r)
		for _, s := range must(source.LoadGlyph(&buffer, glyph, glyphEm, nil)) {
			from := pen
			switch s.Op {
			case sfnt.SegmentOpMoveTo:
				pen = place(s.Args[0])
				path.Move(pen)
			case sfnt.SegmentOpLineTo:
				pen = place(s.Args[0])
				path.Line(pen)
			default:
				// TrueType's curves are quadratic and PDF's cubic.
				pull := place(s.Args[0]).Scale(2.0 / 3)
				pen = place(s.Args[1])
				path.CubeTo(from.Scale(1.0/3).Add(pull), pen.Scale(1.0/3).Add(pull), pen)
			}
		}
		at.X += advance(f, string(r))
	}
	if len(path) > 0 {
		c.Fill(path)
	}
}
