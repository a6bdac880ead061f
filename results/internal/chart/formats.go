package chart

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image/color"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"
)

// SVG writes one svg element, which is both a file and fit to stand inside HTML. Its text is escaped.
func (f *Figure) SVG(w io.Writer) error {
	p := f.layout()
	c := &svgCanvas{Canvas: vgsvg.New(p.width, p.height)}
	p.draw(c)
	var document strings.Builder
	if _, err := c.WriteTo(&document); err != nil {
		return err
	}
	_, element, _ := strings.Cut(document.String(), "<svg") // HTML has no place for the XML prolog
	// A label cannot match this, since its quotes are escaped.
	const family = `style="font-family:Liberation Sans`
	pieces := strings.Split(element, family)
	for i, width := range c.widths {
		pieces[i] += fmt.Sprintf(`textLength="%.2f" lengthAdjust="spacingAndGlyphs" `, width)
	}
	_, err := io.WriteString(w, "<svg"+strings.Join(pieces, family+",Arial,Helvetica,DejaVu Sans,sans-serif"))
	return err
}

// svgCanvas notes the width of each label, so that a viewer which falls back on a wider font keeps the layout.
type svgCanvas struct {
	*vgsvg.Canvas
	widths []vg.Length
}

func (c *svgCanvas) FillString(f font.Face, at vg.Point, text string) {
	c.widths = append(c.widths, advance(f, text))
	c.Canvas.FillString(f, at, text)
}

// PNG writes the figure at 300 dots an inch, and records that in the file.
func (f *Figure) PNG(w io.Writer) error {
	const dotsPerInch, metresPerInch = 300, 0.0254
	p := f.layout()
	c := vgimg.NewWith(vgimg.UseWH(p.width, p.height), vgimg.UseDPI(dotsPerInch))
	p.draw(pngCanvas{c})
	var file bytes.Buffer
	if _, err := (vgimg.PngCanvas{Canvas: c}).WriteTo(&file); err != nil {
		return err
	}
	// image/png writes no resolution. Its chunk has a length, a name, dots across and down, 1 for metres,
	// and a checksum.
	dots := binary.BigEndian.AppendUint32(nil, uint32(math.Round(dotsPerInch/metresPerInch)))
	chunk := slices.Concat([]byte("\x00\x00\x00\x09pHYs"), dots, dots, []byte{1})
	chunk = binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))
	const headerBytes = 33
	_, err := w.Write(slices.Insert(file.Bytes(), headerBytes, chunk...))
	return err
}

// pngCanvas draws text from several fonts, where vgimg knows one.
type pngCanvas struct{ *vgimg.Canvas }

func (c pngCanvas) FillString(f font.Face, at vg.Point, text string) { fillOutlines(c, f, at, text) }

// PDF writes one page of the figure's size. Its text is outlines, so it needs no font.
func (f *Figure) PDF(w io.Writer) error {
	p := f.layout()
	c := &pdfCanvas{Canvas: vgpdf.New(p.width, p.height)}
	p.draw(c)
	var file bytes.Buffer
	if _, err := c.WriteTo(&file); err != nil {
		return err
	}
	// Spaces take the place of the dates, since the file lists the offsets of what follows.
	blank := func(date []byte) []byte { return bytes.Repeat([]byte(" "), len(date)) }
	_, err := w.Write(pdfDates.ReplaceAllFunc(file.Bytes(), blank))
	return err
}

// pdfDates would make the same figure another file at every second.
var pdfDates = regexp.MustCompile(`/(Creation|Mod)Date \(D:\d+\)`)

// pdfCanvas mends two habits of vgpdf: it garbles text beyond ASCII, and darkens translucent colours.
type pdfCanvas struct{ *vgpdf.Canvas }

// straight is a colour whose channels are not multiplied by its alpha, as vgpdf takes them to be.
type straight color.NRGBA

func (s straight) RGBA() (r, g, b, a uint32) { return color.RGBA(s).RGBA() }

func (c *pdfCanvas) SetColor(ink color.Color) {
	if plain, ok := ink.(color.NRGBA); ok {
		ink = straight(plain)
	}
	c.Canvas.SetColor(ink)
}

func (c *pdfCanvas) FillString(f font.Face, at vg.Point, text string) { fillOutlines(c, f, at, text) }
