package grid

import (
	"slices"
	"strings"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/formula"
	"github.com/sgdsweep/sgdsweep/coordinator/internal/sweepfile"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// tableWords has the values of the tables' own columns that hold words.
var tableWords = map[string][]string{"method": {"gd", "sgd"}, "at_edge": {"true", "false"}}

func (f *figure) compileAll() (err error) {
	compile := func(r *sweepfile.RowFormula) (out *pb.RowFormula) {
		if r != nil && err == nil {
			out, err = f.compile(r)
		}
		return out
	}
	f.out.X = compile(f.spec.X)
	for _, y := range f.spec.Y {
		if f.out.GetSurvival() {
			f.out.Y = append(f.out.Y, &pb.RowFormula{Text: y.Text})
		} else {
			f.out.Y = append(f.out.Y, compile(y))
		}
	}
	f.out.Z = compile(f.spec.Z)
	f.out.Where = compile(f.spec.Where)
	if f.spec.Over != nil {
		f.out.Best = &pb.Best{By: compile(f.spec.By), Show: f.spec.ShowCompetitors}
	}
	for _, guide := range f.spec.Guides {
		f.out.Guides = append(f.out.Guides, compile(guide))
	}
	return err
}

// rowCompiler turns one formula into a program. Each word that a condition asks for has a number from 1, and a
// column of words is the number of the one that it holds, or 0.
type rowCompiler struct {
	*figure
	typed   *sweepfile.RowFormula
	builder program.Builder
	inputs  []*pb.RowInput
	values  map[string]program.Value
	words   []string
	// asked has the words that each column is compared with.
	asked map[string][]string
}

func (f *figure) compile(typed *sweepfile.RowFormula) (*pb.RowFormula, error) {
	c := &rowCompiler{figure: f, typed: typed, values: map[string]program.Value{}, asked: map[string][]string{}}
	if typed.Key == "guides" {
		c.values["x"] = c.input(&pb.RowInput{Column: "x"})
	}
	for _, comparison := range typed.Formula.Comparisons {
		if err := c.readWords(comparison); err != nil {
			return nil, err
		}
	}
	result, err := typed.Formula.Build(&c.builder, func(name string, _ []program.Value) (program.Value, error) {
		if v, known := c.values[name]; known {
			return v, nil
		}
		v, err := c.meaning(sweepfile.Canonical(name))
		c.values[name] = v
		return v, err
	})
	if err != nil {
		return nil, err
	}
	return &pb.RowFormula{Text: typed.Text, Program: c.builder.Program(result), Inputs: c.inputs}, nil
}

func (c *rowCompiler) input(in *pb.RowInput) program.Value {
	c.inputs = append(c.inputs, in)
	return c.builder.Input(len(c.inputs) - 1)
}

// wordsOf returns what a name may be compared with, or nil if it is a number.
func (f *figure) wordsOf(name string) []string {
	if f.has(name) && tableWords[name] != nil {
		return tableWords[name]
	}
	p, _ := f.file.Parameter(name)
	words := f.texts[name]
	if words == nil && p.Default != "" && (p.Words != nil || isMethod(p)) {
		words = []string{p.Default}
	}
	if isText(words) || name == "label" && f.file.Labelled {
		return slices.Concat(words, p.Words)
	}
	return nil
}

// readWords notes a comparison such as sampling == fresh, and refuses any other that has a column of words.
func (c *rowCompiler) readWords(comparison formula.Comparison) error {
	names := slices.Concat(comparison.Left.Names, comparison.Right.Names)
	k := slices.IndexFunc(names, func(name string) bool { return c.wordsOf(name) != nil })
	if k < 0 {
		return nil
	}
	column := names[k]
	words := c.wordsOf(column)
	choices := `"` + strings.Join(slices.Compact(slices.Sorted(slices.Values(words))), `", "`) + `"`
	equality := comparison.Operator == "==" || comparison.Operator == "!="
	if !equality || !comparison.Left.Bare || !comparison.Right.Bare {
		return c.errorAt(c.typed.Place, "%s is text, and compares only by == or != with one of %s; change %q",
			column, choices, c.typed.Text)
	}
	name := names[1-k]
	typed, quoted := c.typed.Quoted[name]
	if !quoted {
		typed = name
	}
	at := slices.Index(words, asText(typed))
	if at < 0 {
		at = slices.IndexFunc(words, func(word string) bool { return loosely(word) == loosely(asText(typed)) })
	}
	if at < 0 {
		return c.errorAt(c.typed.Place, "%s is never %q; use one of %s", column, typed, choices)
	}
	c.values[name] = c.numberOf(words[at])
	if !slices.Contains(c.asked[column], words[at]) {
		c.asked[column] = append(c.asked[column], words[at])
	}
	return nil
}

// loosely drops what may differ between two spellings of a word or a formula.
func loosely(word string) string {
	return strings.NewReplacer(" ", "", "_", "-").Replace(strings.ToLower(word))
}

func (c *rowCompiler) numberOf(word string) program.Value {
	if !slices.Contains(c.words, word) {
		c.words = append(c.words, word)
	}
	return c.builder.Constant(float64(slices.Index(c.words, word) + 1))
}

func (c *rowCompiler) meaning(name string) (program.Value, error) {
	b := &c.builder
	at := c.typed.Place
	text, quoted := c.typed.Quoted[name]
	switch {
	case quoted:
		return 0, c.errorAt(at, "%q is text, and compares only with a column of text; change %q", text, c.typed.Text)
	case c.typed.Key == "guides":
		return c.guideNumber(name)
	case c.isColumn(name) && !c.has(name):
		return 0, c.missing(at, c.typed.Key, name)
	case c.asked[name] != nil && !c.has(name):
		return c.numberOf(c.wordsOf(name)[0]), nil // its default
	case c.asked[name] != nil:
		sum := b.Constant(0)
		for _, word := range c.asked[name] {
			holds := c.input(&pb.RowInput{Column: name, Word: &word})
			term := b.Apply(pb.Operation_OPERATION_MULTIPLY, holds, c.numberOf(word))
			sum = b.Apply(pb.Operation_OPERATION_ADD, sum, term)
		}
		return sum, nil
	case c.wordsOf(name) != nil:
		return 0, c.errorAt(at, "%s uses %s, which is text such as %q and not a number; "+
			"put it under colour, dash or panel", c.typed.Key, name, c.wordsOf(name)[0])
	case c.has(name):
		return c.input(&pb.RowInput{Column: name}), nil
	}
	x, err := c.constant(name)
	return b.Constant(x), err
}

// constant returns a number that is no column and that all cells share, such as a default or the d of a data file.
func (c *rowCompiler) constant(name string) (float64, error) {
	var values []float64
	err := c.eachScope(func(s *scope) error {
		v := s.vars[name]
		if v == nil || !v.set() || name == "t" {
			return c.missing(c.typed.Place, c.typed.Key, name)
		}
		x := v.get()
		values = append(values, x.number)
		if v.axes != 0 || x.err == nil && (x.number != values[0] || x.vector != nil && x.vector.min != x.vector.max) {
			return c.errorAt(c.typed.Place, "%s uses %s, which varies and is no column of the table; "+
				"use the axes that it follows", c.typed.Key, name)
		}
		return x.err
	})
	if err != nil {
		return 0, err
	}
	return values[0], nil
}
