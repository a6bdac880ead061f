package update

import (
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// maxWholePower is the largest that is taken by multiplying.
const maxWholePower = 8

// quickPower reports whether a vector is raised to this power by vector instructions.
func quickPower(p float64) bool {
	size := math.Abs(p)
	return size == 0.5 || size == math.Trunc(size) && size >= 1 && size <= maxWholePower
}

func (c *compiler) instruction(in *pb.Instruction, operands []*value) value {
	switch op := in.GetOperation(); {
	case op == pb.Operation_OPERATION_CONSTANT:
		return value{number: c.newNumber(in.GetNumber(), never)}
	case op == pb.Operation_OPERATION_INPUT:
		return c.input(int(in.GetNumber()))
	case op == pb.Operation_OPERATION_BROADCAST:
		return value{terms: []term{c.single(operands[0])}}
	case op == pb.Operation_OPERATION_GRADIENT:
		return c.gradient(c.formed(operands[0]))
	case op == pb.Operation_OPERATION_DOT:
		m := c.Machine
		x, y := c.single(operands[0]), c.single(operands[1])
		dot := c.sum(x.vector, y.vector, func(u, v []float64) float64 {
			// The sample's row has a clean padding, and other threads are reading it.
			if x.vector != sampleRow {
				m.trimmed(u)
			}
			if y.vector != sampleRow {
				m.trimmed(v)
			}
			return simd.On.LongDot(u, v)
		})
		return value{number: c.times(c.times(x.factor, y.factor), dot)}
	case slices.ContainsFunc(operands, func(x *value) bool { return x.terms != nil }):
		return c.onVectors(op, operands[0], operands[len(operands)-1])
	default:
		return value{number: c.number(op, operands[0].number, operands[len(operands)-1].number)}
	}
}

func (c *compiler) input(k int) value {
	switch k {
	case program.Step:
		return value{number: stepNumber}
	case program.Eta:
		return value{number: eta}
	case program.Spectrum:
		return vectorOf(one, spectrum)
	}
	if k -= program.FirstState; c.update.GetVector()[k] {
		return vectorOf(one, c.states[k].old)
	}
	return value{number: c.states[k].old}
}

func (c *compiler) times(x, y int) int { return c.number(pb.Operation_OPERATION_MULTIPLY, x, y) }

func (c *compiler) negated(x int) int { return c.number(pb.Operation_OPERATION_NEGATE, x) }

// gradient leaves that of one row as its residual times the row, which is never formed unless it has to be.
func (c *compiler) gradient(z int) value {
	m := c.Machine
	var g term
	if c.OneRow {
		g.vector = sampleRow
		g.factor = c.sum(z, sampleRow, func(z, x []float64) float64 {
			return simd.On.LongDot(m.trimmed(z), x) - m.sample.Y
		})
	} else {
		g = term{one, c.emit(z, z, func(out, z, _ int) func() {
			return func() { m.sample.Gradient(m.vectors[out], m.trimmed(m.vectors[z])) }
		})}
	}
	if c.Ridge {
		return value{terms: []term{g, {ridge, z}}}
	}
	return value{terms: []term{g}}
}

// onVectors is an operation of which some operand is a vector. One that takes a single operand has it as both.
func (c *compiler) onVectors(op pb.Operation, left, right *value) value {
	on := simd.On
	x := c.single(left)
	switch op {
	case pb.Operation_OPERATION_DIVIDE:
		return c.quotient(x, right)
	case pb.Operation_OPERATION_POWER:
		return c.power(left, right)
	case pb.Operation_OPERATION_NEGATE:
		return vectorOf(c.negated(x.factor), x.vector)
	case pb.Operation_OPERATION_SQRT:
		root := c.pointwise(on.Root, x.vector, ones, x.factor, zero)
		c.roots[root] = x
		return vectorOf(one, root)
	case pb.Operation_OPERATION_ABS:
		return vectorOf(c.number(op, x.factor), c.pointwise(on.Magnitude, x.vector, ones, zero, zero))
	case pb.Operation_OPERATION_SIGN:
		return vectorOf(c.number(op, x.factor), c.pointwise(on.Signs, x.vector, ones, zero, zero))
	}
	y := c.single(right)
	switch op {
	case pb.Operation_OPERATION_ADD:
		return value{terms: []term{x, y}}
	case pb.Operation_OPERATION_SUBTRACT:
		return value{terms: []term{x, {c.negated(y.factor), y.vector}}}
	case pb.Operation_OPERATION_MIN:
		return vectorOf(one, c.pointwise(on.Least, x.vector, y.vector, x.factor, y.factor))
	case pb.Operation_OPERATION_MAX:
		least := c.pointwise(on.Least, x.vector, y.vector, c.negated(x.factor), c.negated(y.factor))
		return vectorOf(c.negated(one), least)
	}
	return value{terms: []term{c.product(x, y)}}
}

func (c *compiler) product(x, y term) term {
	factor := c.times(x.factor, y.factor)
	switch {
	case x.vector == ones:
		return term{factor, y.vector}
	case y.vector == ones:
		return term{factor, x.vector}
	}
	product := c.pointwise(simd.On.Times, x.vector, y.vector, zero, zero)
	if x.vector == y.vector {
		c.squares[product] = x.vector
	}
	return term{factor, product}
}

// quotient takes a divisor of the form a·v + b or √(a·v) + b in the same instruction.
func (c *compiler) quotient(x term, divisor *value) value {
	if t := divisor.terms; len(t) == 2 && (t[0].vector == ones || t[1].vector == ones) {
		scaled, shift := t[0], t[1]
		if scaled.vector == ones {
			scaled, shift = shift, scaled
		}
		kernel := simd.On.Quotient
		if square, ok := c.roots[scaled.vector]; ok && scaled.factor == one {
			kernel = simd.On.OverRoot
			scaled = square
		}
		return vectorOf(x.factor, c.pointwise(kernel, x.vector, scaled.vector, scaled.factor, shift.factor))
	}
	y := c.single(divisor)
	if y.vector == ones {
		return vectorOf(c.number(pb.Operation_OPERATION_DIVIDE, x.factor, y.factor), x.vector)
	}
	return vectorOf(x.factor, c.pointwise(simd.On.Quotient, x.vector, y.vector, y.factor, zero))
}

func (c *compiler) power(base, exponent *value) value {
	p := math.NaN()
	if exponent.terms == nil && c.paces[exponent.number] == never {
		p = c.numbers[exponent.number]
	}
	size := math.Abs(p)
	var result value
	switch {
	case size == 0.5:
		result = c.onVectors(pb.Operation_OPERATION_SQRT, base, base)
	case quickPower(p):
		x := c.single(base)
		product := x
		for range int(size) - 1 {
			product = c.product(product, x)
		}
		result.terms = []term{product}
	default:
		return vectorOf(one, c.pointwise(powers, c.formed(base), c.formed(exponent), zero, zero))
	}
	if p < 0 {
		return c.quotient(term{one, ones}, &result)
	}
	return result
}

func powers(out, u, v []float64, _, _ float64) {
	for j := range out {
		out[j] = math.Pow(u[j], v[j])
	}
}
