package chart

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/image/font/sfnt"
)

// Warnings names the mathematics that cannot be set, and the characters that no font has.
func (f *Figure) Warnings() (warnings []string) {
	var buffer sfnt.Buffer
	var lacking []string
	for _, text := range f.texts() {
		units, faults := splitUnits(text)
		for _, fault := range faults {
			if !slices.Contains(warnings, fault) {
				warnings = append(warnings, fault)
			}
		}
		for _, r := range strings.Join(units, "") {
			if _, glyph := glyphOf(&buffer, uprightFont(), r); glyph == 0 && !slices.Contains(lacking, string(r)) {
				lacking = append(lacking, string(r))
			}
		}
	}
	if lacking != nil {
		warnings = append(warnings, fmt.Sprintf("the fonts lack %.40q, so PNG and PDF show boxes; the SVG has the text",
			strings.Join(lacking, "")))
	}
	return warnings
}

func (f *Figure) texts() []string {
	texts := []string{f.Title, f.X.Label, f.Y.Label}
	for _, panel := range f.Panels {
		texts = append(texts, panel.Title)
		if m := panel.Map; m != nil {
			texts = slices.Concat(texts, m.Columns, m.Rows, []string{m.Bar.Label})
		}
	}
	for _, legend := range f.Legends {
		texts = append(texts, legend.Title)
		for _, entry := range legend.Entries {
			texts = append(texts, entry.Label)
		}
	}
	return texts
}
