package datafile

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
)

// HeldOut says which rows are kept from training. The zero value keeps none.
type HeldOut struct {
	// Path is a second file with the same columns.
	Path string
	// Share, without a Path, is the part of the table's own rows that are drawn from Seed.
	Share float64
	Seed  uint64
}

// readSplit returns the training rows and the held-out ones, which are nil if none are asked for.
func readSplit(path string, options Options, held HeldOut) (train, test *Table, err error) {
	options.paired = held.Path != ""
	train, err = Read(path, options)
	switch {
	case err != nil:
		return nil, nil, err
	case held.Share > 0:
		test, err = train.draw(held.Share, held.Seed)
		return train, test, err
	case held.Path == "":
		return train, nil, nil
	}
	// A LIBSVM file omits its zeros, so two of them have the features that either names.
	options.features = train.features
	testOptions := options
	testOptions.trainingTarget = &train.columns[train.Width()-1]
	if test, err = Read(held.Path, testOptions); err != nil {
		return nil, nil, fmt.Errorf("test: %w", err)
	}
	if train.features != nil && test.features != nil && *train.features != *test.features {
		options.features = test.features
		if train, err = Read(path, options); err != nil {
			return nil, nil, err
		}
	}
	for _, name := range options.Drop {
		if train.absent[name] != nil && test.absent[name] != nil {
			return nil, nil, train.absent[name]
		}
	}
	if err := test.matchColumns(train); err != nil {
		return nil, nil, err
	}
	test.doubtFirstIndex(train)
	if err := (&source{name: test.name}).checkSize(0, train.rows()+test.rows(), train.Width()-1); err != nil {
		return nil, nil, fmt.Errorf("with the training rows, %w", err)
	}
	name := printable(filepath.Base(test.name))
	for k, note := range test.Notes {
		test.Notes[k] = name + ": " + note
	}
	test.Notes = slices.Insert(test.Notes, 0, heldOutNote(test.rows(), "from "+name))
	return train, test, nil
}

// doubtFirstIndex warns if only one of two LIBSVM files shows that it counts from 0.
func (t *Table) doubtFirstIndex(train *Table) {
	if t.features == nil || train.features == nil || t.namesZero == train.namesZero {
		return
	}
	with, without := t, train
	if train.namesZero {
		with, without = train, t
	}
	t.Warnings = append(t.Warnings, fmt.Sprintf("%s has the index 0 and %s has not, but both are read as counted "+
		"from 0; if the latter counts from 1, renumber it, and if not, write 0:0 in one of its rows",
		printable(filepath.Base(with.name)), printable(filepath.Base(without.name))))
}

func heldOutNote(rows int, origin string) string {
	return fmt.Sprintf("held out: %s %s; risk is measured there, and any scaling is that of the training rows",
		plural(rows, "more row"), origin)
}

// draw moves a share of the rows to a new table. Both keep the file's order.
//
// The rows drawn are part of a cell's identity, so this relies on nothing but the raw bits of PCG.
func (t *Table) draw(share float64, seed uint64) (*Table, error) {
	left := t.rows()
	wanted := int(math.Round(share * float64(left)))
	if wanted == 0 || wanted == left {
		return nil, fmt.Errorf("test is %g, which holds out %d of the %s of %s; "+
			"choose a share that leaves rows both to train on and to test on",
			share, wanted, plural(left, "row"), printable(t.name))
	}
	test := &Table{name: t.name, columns: t.columns, Values: make([]float64, 0, wanted*t.Width())}
	test.Notes = []string{heldOutNote(wanted, fmt.Sprintf("drawn from seed %d", seed))}
	generator := rand.NewPCG(seed, 0x9e3779b97f4a7c15)
	kept := t.Values[:0]
	for row := range slices.Chunk(t.Values, t.Width()) {
		if pick, _ := bits.Mul64(generator.Uint64(), uint64(left)); pick < uint64(wanted) {
			test.Values = append(test.Values, row...)
			wanted--
		} else {
			kept = append(kept, row...)
		}
		left--
	}
	t.Values = kept
	return test, nil
}

func (t *Table) hasHeader() bool {
	return slices.ContainsFunc(t.columns, func(c column) bool { return c.number > 0 && c.name != "" })
}

// matchColumns puts the columns in the order of another table's: by name if both have headers, and else as they come.
func (t *Table) matchColumns(train *Table) error {
	if !t.hasHeader() || !train.hasHeader() {
		if t.Width() != train.Width() {
			return fmt.Errorf("test: %s has %s and %s has %d; a test file needs the same columns, the target included",
				printable(t.name), plural(t.Width()-1, "input"), printable(train.name), train.Width()-1)
		}
		return nil
	}
	places := map[string][]int{}
	for k, c := range t.columns {
		places[foldedName(c.name)] = append(places[foldedName(c.name)], k)
	}
	var order []int
	var lacking, extra []column
	for _, c := range train.columns {
		name := foldedName(c.name)
		if len(places[name]) == 0 {
			lacking = append(lacking, c)
			continue
		}
		order = append(order, places[name][0])
		places[name] = places[name][1:]
	}
	for k, c := range t.columns {
		if slices.Contains(places[foldedName(c.name)], k) {
			extra = append(extra, c)
		}
	}
	var faults []string
	if lacking != nil {
		faults = append(faults, fmt.Sprintf("lacks %s of %s", some(lacking), printable(train.name)))
	}
	if extra != nil {
		faults = append(faults, fmt.Sprintf("has %s, which %s lacks", some(extra), printable(train.name)))
	}
	if faults != nil {
		return fmt.Errorf("test: %s %s; give both files the same columns, or add %s under data",
			printable(t.name), strings.Join(faults, ", and "), dropAdvice(slices.Concat(lacking, extra)...))
	}
	asRead := make([]float64, t.Width())
	for row := range slices.Chunk(t.Values, t.Width()) {
		copy(asRead, row)
		for k, from := range order {
			row[k] = asRead[from]
		}
	}
	t.columns = train.columns
	return nil
}

// checkHeldOut refuses scaled values whose squares would overflow, as in a test file with other units.
func checkHeldOut(name string, values []float64) error {
	const most = 1e60
	if k := slices.IndexFunc(values, func(x float64) bool { return math.Abs(x) > most }); k >= 0 {
		return fmt.Errorf("test: a held-out value of %s is %g once scaled, and the limit is %g; "+
			"give it the units of the training rows", printable(name), values[k], most)
	}
	return nil
}
