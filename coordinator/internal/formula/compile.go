package formula

import (
	"slices"

	"github.com/sgdsweep/sgdsweep/proto/program"
)

// Func computes a value from the present values of its names. A condition gives 1 or 0.
type Func func() float64

// Compile returns the formula as a function. It asks bind for the source of each name. The right side of and and or,
// and a branch of if, are computed only if they matter. A formula with the calls of a [Dialect] needs [Formula.Build].
func (f *Formula) Compile(bind func(name string) Func) Func { return f.root.compile(bind) }

func (t *term) compile(bind func(name string) Func) Func {
	switch t.operation {
	case constant:
		return func() float64 { return t.number }
	case input:
		return bind(t.text)
	default:
	}
	one, two := program.Function(t.operation)
	x := t.operands[0].compile(bind)
	if one != nil {
		return func() float64 { return one(x()) }
	}
	y := t.operands[1].compile(bind)
	switch {
	case t.operation == choose:
		return either(x, y, t.operands[2].compile(bind))
	case t.text == "and":
		return unless(0, x, y)
	case t.text == "or":
		return unless(1, x, y)
	case t.swapped:
		x, y = y, x
	}
	return func() float64 { return two(x(), y()) }
}

func either(condition, yes, no Func) Func {
	return func() float64 {
		if condition() != 0 {
			return yes()
		}
		return no()
	}
}

// unless gives y, unless x has the value that decides.
func unless(decisive float64, x, y Func) Func {
	return func() float64 {
		if x() == decisive {
			return decisive
		}
		return y()
	}
}

// Meaning gives the value of a name, which has no arguments, or of one of the calls of a [Dialect].
type Meaning func(name string, arguments []program.Value) (program.Value, error)

// Build adds the formula to a program and returns its value, which for a condition is 1 or 0.
// Its errors are those of meaning.
func (f *Formula) Build(b *program.Builder, meaning Meaning) (program.Value, error) {
	return f.root.build(b, meaning)
}

func (t *term) build(b *program.Builder, meaning Meaning) (program.Value, error) {
	var operands []program.Value
	for _, operand := range t.operands {
		v, err := operand.build(b, meaning)
		if err != nil {
			return 0, err
		}
		operands = append(operands, v)
	}
	if t.swapped {
		slices.Reverse(operands)
	}
	if t.twice {
		operands = append(operands, operands[0])
	}
	switch t.operation {
	case constant:
		return b.Constant(t.number), nil
	case input, dialectCall:
		return meaning(t.text, operands)
	default:
	}
	v := b.Apply(t.operation, operands...)
	if _, folded := b.Known(v); folded && t.vector { // as u^0 is
		v = b.Apply(broadcast, v)
	}
	return v, nil
}
