package sweepfile

import (
	"slices"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/formula"
)

// maxSums keeps the Uses of an entry whole: see union.
const maxSums = 32

// Sum returns the entry of what a name such as sum(i^2) adds up. It is nil for other names.
func Sum(name string, at Place) (*Entry, error) {
	summand, ok := formula.Summand(name)
	if !ok {
		return nil, nil
	}
	f, err := formula.Parse(summand)
	if err != nil {
		return nil, at.Errorf("cannot read %s: %w", quote(name), err)
	}
	item := &Item{Place: at, Formula: f, Uses: union(nil, f.Names)}
	return &Entry{Place: at, Name: name, Items: []*Item{item}, Uses: item.Uses}, nil
}

// entries lists those of the grid and of all cases.
func (f *File) entries() []*Entry {
	entries := slices.Clone(f.Grid.Entries)
	for _, block := range f.Cases {
		entries = append(entries, block.Entries...)
	}
	return entries
}

// uses lists the names that the file's formulas read, inside sums too.
func (f *File) uses() ([]string, error) {
	var uses []string
	entries := f.entries()
	if f.Where != nil {
		entries = append(entries, &Entry{Place: f.Where.Place, Name: "where", Uses: f.Where.Uses})
	}
	for _, u := range f.updates {
		entries = append(entries, &Entry{Place: u.Place, Name: u.Name, Uses: u.Uses})
	}
	for _, m := range f.Measures {
		entries = append(entries, &Entry{Place: m.Place, Name: m.Name, Uses: m.Uses})
	}
	for k := 0; k < len(entries); k++ {
		e := entries[k]
		sums := 0
		for _, name := range e.Uses {
			sum, err := Sum(name, e.Place)
			switch {
			case err != nil:
				return nil, err
			case sum == nil:
				uses = union(uses, []string{name})
			default:
				entries = append(entries, sum)
				sums++
			}
		}
		if sums > maxSums {
			return nil, e.Errorf("%s has more different sums than the limit of %d; write one, with an axis in it",
				e.Name, maxSums)
		}
	}
	return uses, nil
}
