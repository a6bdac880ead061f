package update

import (
	"cmp"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
)

// This file has the values that the compiler works with, and the list of instructions that make them.

// dependence has a bit for each thing that a number changes with.
type dependence int

const (
	onStep dependence = 1 << iota
	onRule
	// onFactors is for the schedule and the average.
	onFactors
	onTrajectory
)

// number is a register that holds one.
type number struct {
	simd.Register
	dependence
}

// vector is one that the machine reads or makes. A temporary one gets its register last.
type vector struct {
	register  *simd.Register
	temporary bool
	// lastUse is the index of the last instruction that reads it, and −1 if none does.
	lastUse, readers int
	// These are set if it is the root of a term or the square of a vector, so that a reader can take that instead.
	rootOf   *term
	squareOf *vector
}

// term is a number times a vector.
type term struct {
	factor *number
	vector *vector
}

// value is a number, or else a vector that has yet to be formed: the sum of one or two terms. Putting that off lets
// a·u + b·v be one instruction, and gathers the numbers of a product.
type value struct {
	number *number
	terms  []term
}

// pending is an instruction whose vectors have no registers yet. It gives a vector or a number.
type pending struct {
	kernel    simd.Kernel
	role      role
	out, u, v *vector
	sum, a, b *number
	// apart is set if out may not share the register of an operand.
	apart bool
	// addsTo is set for one that gives no new value, but adds to that vector.
	addsTo *vector
}

func vectorOf(factor *number, v *vector) value { return value{terms: []term{{factor, v}}} }

// newNumber returns one that all groups share if it can.
func (c *compiler) newNumber(d dependence) *number {
	if d&onTrajectory == 0 && (d&onRule == 0 || c.OneRule) {
		return &number{simd.Register{Data: simd.Floats(simd.Unit)}, d}
	}
	return &number{simd.Register{Data: simd.Floats(simd.Unit * c.Groups), Stride: simd.Unit}, d}
}

func (c *compiler) constant(x float64) *number {
	n := c.newNumber(0)
	setNumber(&n.Register, 0, x)
	return n
}

func (c *compiler) constantVector(values []float64) *vector {
	return &vector{register: c.Constant(values)}
}

func (c *compiler) vectorRegister(data []float64) *simd.Register {
	return &simd.Register{Data: data, Stride: c.shape.Length, Picks: c.inOrder, Labels: c.noLabels}
}

// emit adds an instruction to the list that is run as often as its result changes. A constant is computed at once.
func (c *compiler) emit(p pending) {
	p.a, p.b = cmp.Or(p.a, c.zero), cmp.Or(p.b, c.zero)
	if p.sum == nil || p.sum.dependence != onStep {
		c.tabulate(p.a)
		c.tabulate(p.b)
	}
	if p.sum == nil || p.sum.dependence&^onRule != 0 && p.sum.dependence != onStep {
		c.list = append(c.list, p)
		return
	}
	in := instruction{kernel: p.kernel}
	in.Out, in.A, in.B = &p.sum.Register, &p.a.Register, &p.b.Register
	switch p.sum.dependence {
	case onStep:
		c.ofStep = append(c.ofStep, in)
	case onRule:
		c.ofBlock = append(c.ofBlock, in)
	default:
		c.execute([]instruction{in})
	}
}

// tabulate makes sure that a number is there at every step, if it depends on the step alone.
func (c *compiler) tabulate(n *number) {
	if n.dependence == onStep && !slices.Contains(c.tabulated, &n.Register) {
		c.tabulated = append(c.tabulated, &n.Register)
	}
}

// pointwise adds an instruction that gives a new vector. The operands that it does not read are nil.
func (c *compiler) pointwise(kernel simd.Kernel, u, v *vector, a, b *number) *vector {
	out := &vector{temporary: true, lastUse: -1}
	c.emit(pending{kernel: kernel, out: out, u: u, v: v, a: a, b: b})
	return out
}

// single returns a value as one term, and forms it once and for all if it has two.
func (c *compiler) single(x *value) term {
	switch len(x.terms) {
	case 0:
		return term{x.number, c.ones}
	case 2:
		*x = vectorOf(c.one, c.combined(x.terms[0], x.terms[1]))
	}
	return x.terms[0]
}

func (c *compiler) combined(x, y term) *vector {
	switch {
	case y.vector.squareOf != nil:
		return c.fusable(plusSquare, x.vector, y.vector.squareOf, x.factor, y.factor)
	case x.factor == c.one:
		return c.fusable(addScaled, x.vector, y.vector, nil, y.factor)
	}
	return c.fusable(combine, x.vector, y.vector, x.factor, y.factor)
}

// formed returns a value as one vector.
func (c *compiler) formed(x *value) *vector {
	t := c.single(x)
	if t.factor == c.one {
		return t.vector
	}
	return c.pointwise(simd.On.Scale, t.vector, nil, t.factor, nil)
}
