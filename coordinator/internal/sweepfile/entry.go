package sweepfile

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/formula"
	"github.com/sgdsweep/sgdsweep/proto/parameter"
)

// Entry is what the grid or a case says about one name.
type Entry struct {
	Place
	Name  string
	Items []*Item
	// Several is set for a list or range, even one with a single value.
	Several bool
	// HasEach is set if some item gives a value for each coordinate.
	HasEach bool
	// HasRange is set if some item is a range.
	HasRange bool
	// Uses holds the names in all its formulas, and RangeUses those in its ranges.
	Uses, RangeUses []string
}

// Item is a number, a word, a Formula, one of those for Each coordinate, a Range or an Update.
type Item struct {
	Place
	// Text is as typed, or [a, b] for Each.
	Text string
	// Number is the value of a number, or the enum value of a word.
	Number  float64
	Formula *formula.Formula
	Each    []*Item
	Range   *Range
	Update  *Update
	// Uses holds the canonical names in its formulas.
	Uses []string
	// ReadsStep is set for a batch that is a formula of the number of the update, which is then not among its Uses.
	ReadsStep bool
}

// Range has either Points or Step.
type Range struct {
	From, To, Points, Step *Item
	Log                    bool
}

var (
	rangeKeys   = []string{"from", "to", "points", "step", "scale"}
	rangeScales = []string{"linear", "log"}

	decimal     = regexp.MustCompile(`^[-+]?(\d+(_\d+)*\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	commaNumber = regexp.MustCompile(`^[-+]?[\d.]*(,\d[\d.]*)+([eE][-+]?\d+)?$`)
	beforeComma = regexp.MustCompile(`^[-+]?\d+$`)
	afterComma  = regexp.MustCompile(`^(\d+([eE][-+]?\d+)?|\d{3}\.\d+)$`)
	leadingZero = regexp.MustCompile(`^0\d`)
)

func commaError(at Place, text string) error {
	return at.Errorf("the comma in %s is ambiguous; "+
		"write numbers as 0.01 or 1000, and a list as [1, 2] with a space after every comma", quote(text))
}

// checkCommas refuses a list in which a comma may belong to a number. [1,2,3] is plain, but not
// [1,000] with its leading zero, nor [0,1, 0,2] where other commas are followed by a space.
func checkCommas(items []*node, whole bool) error {
	spaced := slices.ContainsFunc(items, func(n *node) bool { return n.gap > 1 })
	for k := 1; k < len(items); k++ {
		left, right := items[k-1].text, items[k].text
		if items[k].gap != 1 || !beforeComma.MatchString(left) || !afterComma.MatchString(right) {
			continue
		}
		thousands := len(left) <= 3 && left != "0" && len(right) == 3
		if leadingZero.MatchString(right) || spaced && (thousands || !whole) {
			return commaError(items[k].Place, left+","+right)
		}
	}
	return nil
}

// union appends the names that the list lacks. It stops just past the number that a sweep can
// define: by then the list holds an unknown name, which will be refused.
func union(names, more []string) []string {
	for _, name := range more {
		name = Canonical(name)
		if len(names) < 2*MaxNames && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func readEntry(name string, at Place, n *node) (*Entry, error) {
	p, _ := parameter.Lookup(name)
	p.Name = name
	return readValues(p, at, n)
}

// readValues reads an entry by the rules of a parameter, which for the user's own axis has a name alone.
func readValues(p parameter.Parameter, at Place, n *node) (*Entry, error) {
	name := p.Name
	e := &Entry{Place: at, Name: name, Several: n.kind == list}
	nodes := []*node{n}
	if n.kind == list {
		nodes = n.items
		if len(nodes) == 0 {
			return nil, at.Errorf("%s is an empty list; give it a value", name)
		}
		if err := checkCommas(nodes, p.Whole); err != nil {
			return nil, err
		}
	}
	for _, n := range nodes {
		read := readItem
		if n.kind == mapping {
			read = readRange
			if n.find("each") >= 0 {
				read = readEach
			}
		}
		if p.OfStep {
			read = readStepItem
		}
		if p.IsUpdate {
			read = readUpdateItem
		}
		item, err := read(p, n)
		if err != nil {
			return nil, err
		}
		e.Items = append(e.Items, item)
		e.Uses = union(e.Uses, item.Uses)
		e.HasEach = e.HasEach || item.Each != nil
		if item.Range != nil {
			e.HasRange = true
			e.Several = true
			e.RangeUses = union(e.RangeUses, item.Uses)
		}
	}
	return e, nil
}

func readEach(p parameter.Parameter, n *node) (*Item, error) {
	values := n.fields[n.find("each")].value
	switch {
	case !p.PerCoordinate:
		return nil, n.Errorf("%s has one value in a cell, so it cannot take each; write a list, [a, b], to sweep it",
			p.Name)
	case len(n.fields) > 1 || len(values.items) == 0:
		return nil, n.Errorf("%s: each takes one list and no other key; write {each: [a, b]}", p.Name)
	}
	if err := checkCommas(values.items, false); err != nil {
		return nil, err
	}
	each := &Item{Place: n.Place}
	texts := make([]string, len(values.items))
	for k, value := range values.items {
		item, err := readItem(p, value)
		if err != nil {
			return nil, err
		}
		each.Each = append(each.Each, item)
		each.Uses = union(each.Uses, item.Uses)
		texts[k] = item.Text
	}
	each.Text = "[" + strings.Join(texts, ", ") + "]"
	return each, nil
}

func readItem(p parameter.Parameter, n *node) (*Item, error) {
	item := &Item{Place: n.Place, Text: n.text}
	switch {
	case n.kind == empty || n.kind == scalar && n.text == "":
		return nil, n.Errorf("%s has no value; give it one or remove it", p.Name)
	case n.kind == list && p.PerCoordinate:
		return nil, n.Errorf("%s has a list inside a list; for one value per coordinate write {each: [a, b]}", p.Name)
	case n.kind != scalar:
		return nil, n.Errorf("%s has %s where one value belongs; a list holds values and ranges, and they hold neither",
			p.Name, n.describe())
	case p.Words != nil:
		word := p.Word(strings.ToLower(n.text))
		if word == 0 {
			return nil, n.Errorf("%s cannot be %s; %s", p.Name, quote(n.text), oneOf(strings.ToLower(n.text), p.Words))
		}
		item.Number = float64(word)
		item.Text = p.Words[word-1]
	case decimal.MatchString(n.text):
		var err error
		if item.Number, err = strconv.ParseFloat(strings.ReplaceAll(n.text, "_", ""), 64); err != nil {
			return nil, n.Errorf("%s is %s, beyond the limit of 1.8e308; use a smaller number", p.Name, quote(n.text))
		}
		if p.Whole && item.Number != math.Trunc(item.Number) {
			return nil, n.Errorf("%s is %s; it must be a whole number", p.Name, n.text)
		}
	case commaNumber.MatchString(n.text):
		return nil, commaError(n.Place, n.text)
	case slices.Contains([]string{"inf", "nan", "infinity"}, strings.ToLower(strings.TrimLeft(n.text, "+-."))):
		return nil, n.Errorf("%s is %s; it must be a finite number", p.Name, n.text)
	case strings.Contains(n.text, ",") && !strings.Contains(n.text, "("):
		return nil, n.Errorf("%s is %s; a list goes in square brackets, as in [0.1, 0.2]", p.Name, quote(n.text))
	default:
		var err error
		if item.Formula, err = dialects[p.Name].Parse(n.text); err != nil {
			return nil, n.Errorf("%s: cannot read %s: %w", p.Name, quote(n.text), err)
		}
		item.Uses = union(nil, item.Formula.Names)
	}
	return item, nil
}

func readRange(p parameter.Parameter, n *node) (*Item, error) {
	if p.Words != nil {
		return nil, n.Errorf("%s takes words, so it cannot be a range; write a list of %s",
			p.Name, strings.Join(p.Words, ", "))
	}
	r := new(Range)
	whole := &Item{Place: n.Place, Range: r}
	parts := map[string]**Item{"from": &r.From, "to": &r.To, "points": &r.Points, "step": &r.Step}
	for _, f := range n.fields {
		if f.key == "scale" {
			scale, err := readWord(f, rangeScales)
			if err != nil {
				return nil, err
			}
			r.Log = scale == "log"
			continue
		}
		part := parts[f.key]
		if part == nil {
			return nil, f.Errorf("%s: a range has no key %s; %s",
				p.Name, quote(f.typed), oneOf(f.key, append([]string{"each"}, rangeKeys...)))
		}
		item, err := readItem(parameter.Parameter{Name: p.Name + "." + f.key, Whole: f.key == "points"}, f.value)
		if err != nil {
			return nil, err
		}
		*part = item
		whole.Uses = union(whole.Uses, item.Uses)
	}
	switch {
	case r.From == nil || r.To == nil || (r.Points == nil) == (r.Step == nil):
		return nil, n.Errorf("%s: a range needs from, to, and either points or step, "+
			"as in {from: 1, to: 100, points: 5}", p.Name)
	case r.Log && r.Step != nil:
		return nil, n.Errorf("%s: scale: log does not go with step; give points", p.Name)
	}
	return whole, nil
}
