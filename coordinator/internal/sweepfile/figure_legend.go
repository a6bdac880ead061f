package sweepfile

import "slices"

const maxLegend = 200

// LegendEntry is the text that a figure shows for a value, an axis or a series.
type LegendEntry struct {
	Name
	Shown string
}

// GuideFile is a guide that is two columns of a file.
type GuideFile struct {
	Place
	File, X, Y, Label string
}

func readLegend(legend field) (entries []LegendEntry, err error) {
	if legend.value.kind != mapping {
		return nil, legend.Errorf("legend is %s; give a text for each value or axis, as in legend: {sgd: SGD}",
			legend.value.describe())
	}
	if count := len(legend.value.fields); count > maxLegend {
		return nil, legend.Errorf("legend has %d texts and the limit is %d; remove some", count, maxLegend)
	}
	for _, key := range legend.value.fields {
		if key.value.kind == empty {
			return nil, key.Errorf("legend has no text for %s; put text with a comma in quotes", quote(key.typed))
		}
		shown, err := readLine(key)
		if err != nil {
			return nil, err
		}
		entries = append(entries, LegendEntry{Name{key.Place, key.typed}, shown})
	}
	return entries, nil
}

func (g *Figure) readGuides(guides field) error {
	if count := len(guides.value.items); count > maxGuides {
		return guides.Errorf("guides has %d formulas and the limit is %d; make two figures", count, maxGuides)
	}
	for _, item := range guides.each() {
		if item.value.kind == mapping {
			file, err := readGuideFile(item)
			if err != nil {
				return err
			}
			g.GuideFiles = append(g.GuideFiles, file)
			continue
		}
		r, err := readRowFormula(item)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(g.Guides, func(other *RowFormula) bool { return other.Text == r.Text }) {
			return item.Errorf("guides has %s twice; keep one", quote(r.Text))
		}
		g.Guides = append(g.Guides, r)
	}
	return nil
}

func readGuideFile(guide field) (file GuideFile, err error) {
	const example = "{file: ode.csv, x: t, y: risk, label: ODE}"
	file.Place = guide.Place
	texts := map[string]*string{"file": &file.File, "x": &file.X, "y": &file.Y, "label": &file.Label}
	for _, key := range guide.value.fields {
		read := readText
		switch {
		case texts[key.key] == nil:
			return file, key.Errorf("a guide has no key %s; write a formula, or %s", quote(key.typed), example)
		case key.key == "label":
			read = readLine
		}
		if *texts[key.key], err = read(key); err != nil {
			return file, err
		}
	}
	if file.File == "" || file.X == "" || file.Y == "" {
		return file, guide.Errorf("a guide from a file needs file, x and y, as in %s", example)
	}
	return file, nil
}
