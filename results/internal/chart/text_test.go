package chart

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func picture(t *testing.T, f Figure) (image.Image, []byte) {
	t.Helper()
	f.Size = []float64{1.5, 1.5}
	var file bytes.Buffer
	if err := f.PNG(&file); err != nil {
		t.Fatal(err)
	}
	decoded, err := png.Decode(bytes.NewReader(file.Bytes()))
	if err != nil {
		t.Fatal(err)
	}
	return decoded, file.Bytes()
}

func countPixels(picture image.Image, ink color.Color) (n int) {
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			if color.NRGBAModel.Convert(picture.At(x, y)) == ink {
				n++
			}
		}
	}
	return n
}

func TestSymbolsLeaveTheirOwnInk(t *testing.T) {
	ink := func(title string) int {
		drawn, _ := picture(t, Figure{Title: title})
		var darkness uint32
		for y := range drawn.Bounds().Dy() {
			for x := range drawn.Bounds().Dx() {
				red, _, _, _ := drawn.At(x, y).RGBA()
				darkness += 0xFFFF - red
			}
		}
		return int(darkness / 0xFFFF)
	}
	for with, without := range map[string]string{"t⁻¹": "t¹", "‖∇f‖": "‖f‖", "$t^{-1}$": "$t^1$"} {
		box := strings.NewReplacer("⁻", "步", "∇", "步", "-", "步").Replace(with)
		if more := ink(with); more < ink(without)+10 || more == ink(box) {
			t.Errorf("%s has %d black pixels, %s has %d and %s %d", with, more, without, ink(without), box, ink(box))
		}
	}
}

func TestAPDFHasTheOutlinesOfSymbolsAndNoBoxes(t *testing.T) {
	file := func(title string) string {
		var b strings.Builder
		if err := (&Figure{Title: title, Size: []float64{1.5, 1.5}}).PDF(&b); err != nil {
			t.Fatal(err)
		}
		return b.String()
	}
	box := file("t步")
	if file("t字") != box {
		t.Fatal("two characters that no font has are drawn differently")
	}
	for _, title := range []string{"t⁻", "t∇"} {
		if drawn := file(title); drawn == box || drawn == file("t") {
			t.Errorf("%s has lost its symbol", title)
		}
	}
}

func TestPNGRecordsItsResolution(t *testing.T) {
	_, file := picture(t, Figure{})
	_, chunk, found := bytes.Cut(file, []byte("pHYs"))
	if !found {
		t.Fatal("the PNG has no resolution")
	}
	across, down := binary.BigEndian.Uint32(chunk), binary.BigEndian.Uint32(chunk[4:])
	if across != 11811 || down != 11811 || chunk[8] != 1 {
		t.Error("want 11,811 dots a metre each way")
	}
}

func TestMathematicsIsSetOrStaysAsTyped(t *testing.T) {
	for _, c := range []struct{ text, want, warning string }{
		{`step $\eta$`, "step |η", ""},
		{`$\beta_1 \le 2$`, "β|1|≤|2", ""},
		{`$\mathbb{E}\sqrt{t^{-1}}\mathcal L$`, "𝔼|√|t|−|1|ℒ", ""},
		{`$5 or $6, $d$ \$x\$`, "$5 or $6, |d| $x$", ""},
		{`$\text{<a> b}$`, "<|a|>|b", ""},
		{"t⁻¹ ‖∇f‖ " + blackboard + calligraphic, "t⁻¹ ‖∇f‖ " + blackboard + calligraphic, ""},
		{`$\frac{a}{b}$ $n$`, `$\frac{a}{b}$ |n`, `\frac is not known`},
		{`$x^{2$`, `$x^{2$`, "a { has no }"},
		{`$x^2}$`, `$x^2}$`, "a } has no {"},
		{`$x^$`, `$x^$`, "lacks its argument"},
		{`$x^2^3$`, `$x^2^3$`, "needs braces"},
		{"步", "步", `lack "步"`},
	} {
		f := Figure{Title: c.text, Size: []float64{20, 2}}
		got, warned := strings.Join(drawn(t, f), "|"), strings.Join(f.Warnings(), "\n")
		if got != c.want || !strings.Contains(warned, c.warning) || (warned == "") != (c.warning == "") {
			t.Errorf("%s is %q with the warning %q, want %q with %q", c.text, got, warned, c.want, c.warning)
		}
	}
}

func TestAnyFormulaCanBeDrawn(t *testing.T) {
	pieces := strings.Split(`$,$,$,{,},^,_,\, ,x,=,\sqrt,\hat,\mathbb,\text,\left,\log,\eta,步`, ",")
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		text := "$"
		for range random.IntN(10) {
			text += pieces[random.IntN(len(pieces))]
		}
		drawn(t, Figure{Title: text + "$", Size: []float64{1.5, 1.5}})
	}
}

func TestLinesBreakOutsideValuesAndFormulas(t *testing.T) {
	for _, end := range []string{"wstar = 1", `$\eta + \beta t$`} {
		text := "spectrum = 1/i, " + end
		got := wrap(text, labelSize, textWidth(text, labelSize)-2)
		if !slices.Equal(got, []string{"spectrum = 1/i,", end}) {
			t.Errorf("the lines are %q", got)
		}
	}
}

func TestEqualCurvesWithOneMarkerAllShow(t *testing.T) {
	for _, marker := range []Marker{Dot, Square} {
		var panel Panel
		for k := range 3 {
			style := Style{Color: Distinct(k), Line: Solid, Marker: marker}
			panel.Series = append(panel.Series, Series{Style: style, Points: []Point{{X: 1, Y: 1}, {X: 2, Y: 3}}})
		}
		drawn, _ := picture(t, Figure{Panels: []Panel{panel}})
		for k := range 3 {
			if n := countPixels(drawn, Distinct(k).ink()); n < 100 {
				t.Errorf("marker %d: curve %d has %d pixels", marker, k, n)
			}
		}
	}
}
