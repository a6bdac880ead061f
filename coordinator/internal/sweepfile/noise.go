package sweepfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sgdsweep/sgdsweep/proto/parameter"
)

// linkNoise decides whether noise_law is the parameter, and if so looks up its words. It is an axis like any other if
// a formula reads it and it holds no draw and no word.
func (f *File) linkNoise() error {
	uses, err := f.uses()
	if err != nil {
		return err
	}
	p, _ := parameter.Lookup("noise_law")
	isLaw := func(item *Item) bool {
		word := strings.ToLower(item.Text)
		return item.draws() || p.Word(word) > 0 && !slices.Contains(f.Names, word)
	}
	entries := slices.DeleteFunc(f.entries(), func(e *Entry) bool { return e.Name != p.Name })
	f.hasNoiseLaw = slices.ContainsFunc(entries, func(e *Entry) bool {
		return !slices.Contains(uses, p.Name) || slices.ContainsFunc(e.Items, isLaw)
	})
	if !f.hasNoiseLaw {
		return nil
	}
	for _, e := range entries {
		e.Uses = nil
		for _, item := range e.Items {
			if err := linkNoiseItem(p, item); err != nil {
				return err
			}
			e.Uses = union(e.Uses, item.Uses)
		}
	}
	return nil
}

func (item *Item) draws() bool { return item.Formula != nil && item.Formula.Draws > 0 }

func linkNoiseItem(p parameter.Parameter, item *Item) error {
	text := strings.ToLower(item.Text)
	if word := p.Word(text); word > 0 {
		*item = Item{Place: item.Place, Text: text, Number: float64(word)}
	} else if !item.draws() {
		otherwise := "use one of " + strings.Join(p.Words, ", ") + ", or a formula of draws such as student(3)"
		return item.Errorf("noise_law cannot be %s; %s", quote(cmp.Or(item.Text, "{...}")),
			Suggest(text, p.Words, otherwise))
	}
	return nil
}
