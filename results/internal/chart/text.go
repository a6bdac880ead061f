package chart

import (
	"fmt"
	"image/color"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	labelSize, smallSize, exponentSize vg.Length = 9, 8, 6
	// middle is how far the middle of a small digit is above its baseline.
	middle vg.Length = 2.8
	// ascent is how far a label's baseline is below the top of its line.
	ascent vg.Length = 8.5
)

// alignment is the share of a text's width that lies left of its anchor.
type alignment vg.Length

const flushLeft, centred, flushRight alignment = 0, 0.5, 1

// mathematics matches text between dollar signs that is one letter, or holds a backslash, ^ or _.
var mathematics = regexp.MustCompile(`^\$(\pL|[^$\\]*([_^]|\\.)([^$\\]|\\.)*)\$`)

// splitUnits cuts text into the units that stay on one line: characters, escaped dollars and formulas. A formula
// that cannot be set is characters, and a fault. Control characters, which XML forbids, become spaces.
func splitUnits(text string) (units, faults []string) {
	const longest = 400 // more characters than fit any figure
	text = strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf("%.*s", longest, text))
	for text != "" {
		unit := mathematics.FindString(text)
		switch {
		case unit != "":
			if _, err := setMath(unit[1:len(unit)-1], labelSize); err != nil {
				faults = append(faults, fmt.Sprintf("%s stays as typed, since %v", unit, err))
				units = append(units, strings.Split(unit, "")...)
				text = text[len(unit):]
				continue
			}
		case strings.HasPrefix(text, `\$`):
			unit = `\$`
		default:
			unit = strings.SplitN(text, "", 2)[0]
		}
		units = append(units, unit)
		text = text[len(unit):]
	}
	return units, faults
}

// typeset sets units on one line. Characters that follow each other make one span.
func typeset(units []string, size vg.Length) (s setting) {
	var words strings.Builder
	flush := func() {
		if words.Len() > 0 {
			s.put(plain(words.String(), size, false), s.width, 0)
			words.Reset()
		}
	}
	for _, unit := range units {
		switch {
		case unit == `\$`:
			words.WriteByte('$')
		case unit[0] == '$' && unit != "$":
			flush()
			set, _ := setMath(unit[1:len(unit)-1], size) // splitUnits has checked it
			s.put(set, s.width, 0)
		default:
			words.WriteString(unit)
		}
	}
	flush()
	return s
}

func textWidth(text string, size vg.Length) vg.Length {
	units, _ := splitUnits(text)
	return typeset(units, size).width
}

// fitting counts the units that fit the room. The first always counts, so that a long formula is not lost.
func fitting(units []string, size, room vg.Length) int {
	for i := range units {
		if room -= typeset(units[i:i+1], size).width; room < -1e-6 && i > 0 {
			return i
		}
	}
	return len(units)
}

// shorten makes text one line that fits the room.
func shorten(text string, size, room vg.Length) string {
	units, _ := splitUnits(text)
	if fitting(units, size, room) == len(units) {
		return strings.Join(units, "")
	}
	return strings.Join(units[:fitting(units, size, room-textWidth("…", size))], "") + "…"
}

// wrap breaks text into three lines at most.
func wrap(text string, size, room vg.Length) (lines []string) {
	rest, _ := splitUnits(strings.TrimSpace(text))
	for len(rest) > 0 {
		n := fitting(rest, size, room)
		if n == len(rest) || len(lines) == 2 {
			return append(lines, shorten(strings.Join(rest, ""), size, room))
		}
		n = lineEnd(rest, n)
		lines = append(lines, strings.Join(rest[:n], ""))
		for rest = rest[n:]; len(rest) > 0 && rest[0] == " "; {
			rest = rest[1:]
		}
	}
	return lines
}

// lineEnd chooses a break among the first n units: a space that parts no name from its value, or else any
// space, or else the middle of a word.
func lineEnd(units []string, n int) int {
	end := n
	for i, anySpace := n, false; i > 0; i-- {
		switch {
		case units[i] != " ":
		case !slices.Contains(units[i-1:min(i+2, len(units))], "="):
			return i
		case !anySpace:
			end = i
			anySpace = true
		}
	}
	return end
}

func widestLine(lines []string) (widest vg.Length) {
	for _, line := range lines {
		widest = max(widest, textWidth(line, smallSize))
	}
	return widest
}

// writeLines centres the lines of a label below a point.
func writeLines(c draw.Canvas, lines []string, top vg.Point) {
	for k, line := range lines {
		write(c, line, labelSize, black, top.Sub(vg.Point{Y: ascent + lineHeight*vg.Length(k)}), centred)
	}
}

// write sets text on a baseline.
func write(c draw.Canvas, text string, size vg.Length, ink color.Color, at vg.Point, align alignment) {
	units, _ := splitUnits(text)
	set := typeset(units, size)
	at.X -= vg.Length(align) * set.width
	for _, s := range set.spans {
		start := at.Add(s.at)
		if s.text == "" {
			fill(c, ink, box(start.X, start.Y, start.X+s.rule, start.Y+0.05*s.size))
		} else {
			c.SetColor(ink)
			c.FillString(face(s.size, s.italic), start, s.text)
		}
	}
}

// writeUp sets text that reads upwards.
func writeUp(c draw.Canvas, text string, size vg.Length, at vg.Point, align alignment) {
	c.Push()
	c.Translate(at)
	c.Rotate(math.Pi / 2)
	write(c, text, size, black, vg.Point{}, align)
	c.Pop()
}
