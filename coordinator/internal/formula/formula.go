package formula

import (
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
)

// maxLength bounds the work of one evaluation.
const maxLength = 4096

// Formula is a checked expression.
type Formula struct {
	// Names are the variables that it reads: in lower case, once each, in order of appearance.
	Names []string
	// Comparisons are those anywhere in it.
	Comparisons []Comparison
	// Draws counts its calls of normal, uniform and student.
	Draws int
	// SampleWords has x and y, if a mean in it reads them. They are then not among the Names.
	SampleWords []string

	root *term
}

// Comparison is the outline of one comparison, for callers that give some names a type other than number.
type Comparison struct {
	Operator    string
	Left, Right Side
}

// Side is one side of a comparison.
type Side struct {
	// Names leaves out those of the comparisons inside it.
	Names []string
	// Bare is set if it is a name and nothing else.
	Bare bool
}

// typeset undoes what a formula picks up when it is copied from a paper.
var typeset = strings.NewReplacer("−", "-", "–", "-", "×", "*", "·", "*", "≤", "<=", "≥", ">=", "≠", "!=")

// Dialect is what the formulas in one place may use beyond those in all.
type Dialect struct {
	// Condition asks for comparisons joined by and, or and not. A quoted word then counts as a name.
	Condition bool
	// Words abbreviate other formulas.
	Words map[string]*Formula
	// Calls are further functions, each with its number of arguments, at least 1.
	Calls map[string]int
	// Entries allows u[k].
	Entries bool
	// Draws allows normal, uniform and student, whose calls are numbered from FirstDraw in the order of the text.
	Draws     bool
	FirstDraw int
}

// Parse reads a formula whose value is a number.
func Parse(text string) (*Formula, error) { return Dialect{}.Parse(text) }

// ParseCondition reads a condition.
func ParseCondition(text string) (*Formula, error) { return Dialect{Condition: true}.Parse(text) }

// Constant is the formula of a number.
func Constant(x float64) *Formula { return &Formula{root: literal(x)} }

// Summand returns the text of f, if a name stands for sum(f).
func Summand(name string) (text string, ok bool) {
	text, ok = strings.CutPrefix(name, "sum(")
	return strings.TrimSuffix(text, ")"), ok
}

// Parse reads a formula of the dialect.
func (d Dialect) Parse(text string) (*Formula, error) {
	if len(text) > maxLength {
		return nil, fmt.Errorf("it has %d characters and the limit is %d; name some of its parts", len(text), maxLength)
	}
	text = strings.ToLower(typeset.Replace(text))
	// The parser would skip these as comments, and n // 2 would silently be n.
	if strings.Contains(text, "//") {
		return nil, errors.New("// is not an operator; for a whole quotient write floor(a/b)")
	}
	if strings.Contains(text, "/*") {
		return nil, errors.New("/* is not an operator; a comment starts with #")
	}
	tree, err := parser.ParseWithConfig(text, &conf.Config{DisableIfOperator: true})
	if err != nil {
		return nil, syntaxError(text, err)
	}
	r := &reader{Dialect: d}
	read := r.number
	if d.Condition {
		read = r.condition
	}
	root, err := read(tree.Node)
	if err != nil {
		return nil, err
	}
	return &Formula{
		Names: root.names(nil), Comparisons: r.comparisons, Draws: r.draws, SampleWords: r.sampleWords, root: root,
	}, nil
}

func syntaxError(text string, err error) error {
	what := err.Error()
	if e, ok := errors.AsType[*file.Error](err); ok {
		what = e.Message
	}
	switch {
	case strings.Count(text, "(") != strings.Count(text, ")"):
		return errors.New("its brackets do not match; close each ( with a )")
	case strings.Contains(what, `Operator("=")`):
		return errors.New("= is not an operator; compare with ==")
	case strings.Contains(what, "EOF"):
		return errors.New("it ends too soon; complete it")
	case strings.Contains(what, "integer literal"):
		return errors.New("a number in it has too many digits; write it with an exponent, as in 1e20")
	}
	return fmt.Errorf("%s; write every operator out, as in 2*n or i^-(1+r)", what)
}
