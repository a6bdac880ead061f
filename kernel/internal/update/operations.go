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
		return value{number: c.constant(in.GetNumber())}
	case op == pb.Operation_OPERATION_INPUT && in.GetNumber() == program.Spectrum:
		return vectorOf(c.one, c.constantVector(c.setting.Spectrum))
	case op == pb.Operation_OPERATION_INPUT:
		return c.inputs[int(in.GetNumber())]
	case op == pb.Operation_OPERATION_BROADCAST:
		return value{terms: []term{c.single(operands[0])}}
	case op == pb.Operation_OPERATION_GRADIENT:
		return c.gradient(c.formed(operands[0]))
	case op == pb.Operation_OPERATION_DOT:
		x, y := c.single(operands[0]), c.single(operands[1])
		return value{number: c.times(c.times(x.factor, y.factor), c.dot(x.vector, y.vector))}
	case op >= pb.Operation_OPERATION_SAMPLE_INPUT && op <= pb.Operation_OPERATION_SAMPLE_LOSS:
		return c.ofSample(op, operands)
	case op == pb.Operation_OPERATION_SELECT:
		return c.choose(operands[0], operands[1], operands[2])
	case op == pb.Operation_OPERATION_COORDINATES:
		numbers := make([]float64, c.D)
		for j := range numbers {
			numbers[j] = float64(j + 1)
		}
		return vectorOf(c.one, c.constantVector(numbers))
	case op == pb.Operation_OPERATION_TARGET:
		return vectorOf(c.one, c.constantVector(c.setting.Target))
	case op == pb.Operation_OPERATION_ENTRY:
		return value{number: c.entry(c.single(operands[0]), int(operands[1].number.Data[0])-1)}
	case op == pb.Operation_OPERATION_FULL_GRADIENT:
		return c.fullGradient(c.formed(operands[0]))
	case slices.ContainsFunc(operands, func(x *value) bool { return x.terms != nil }):
		return c.onVectors(op, operands[0], operands[len(operands)-1])
	default:
		return value{number: c.arithmetic(op, operands[0].number, operands[len(operands)-1].number)}
	}
}

// function returns an operation as one of two numbers. One that takes a single operand has it as both.
func function(op pb.Operation) func(x, y float64) float64 {
	unary, binary := program.Function(op)
	if unary != nil {
		return func(x, _ float64) float64 { return unary(x) }
	}
	return binary
}

// arithmetic is an operation on numbers. One that takes a single operand has it as both.
func (c *compiler) arithmetic(op pb.Operation, x, y *number) *number {
	switch {
	case op == pb.Operation_OPERATION_NEGATE:
		return c.negated(x)
	case op == pb.Operation_OPERATION_MULTIPLY && x == c.one:
		return y
	case (op == pb.Operation_OPERATION_MULTIPLY || op == pb.Operation_OPERATION_DIVIDE) && y == c.one:
		return x
	}
	kernels := map[pb.Operation]simd.Kernel{
		pb.Operation_OPERATION_ADD: simd.On.NumberSum, pb.Operation_OPERATION_SUBTRACT: simd.On.NumberDifference,
		pb.Operation_OPERATION_MULTIPLY: simd.On.NumberProduct, pb.Operation_OPERATION_DIVIDE: simd.On.NumberQuotient,
		pb.Operation_OPERATION_MIN: simd.On.NumberLeast, pb.Operation_OPERATION_MAX: simd.On.NumberGreatest,
		pb.Operation_OPERATION_SQRT: simd.On.NumberRoot,
	}
	out := c.onNumbers(function(op), kernels[op], x, y)
	if last := len(c.list) - 1; op == pb.Operation_OPERATION_MULTIPLY && last >= 0 && c.list[last].sum == out {
		c.list[last].role = product
	}
	return out
}

// onNumbers applies a function to two numbers. kernel is nil, or does the same on those of every group.
func (c *compiler) onNumbers(f func(x, y float64) float64, kernel simd.Kernel, x, y *number) *number {
	out := c.newNumber(x.dependence | y.dependence)
	switch {
	case out.Stride == 0:
		kernel = func(in *simd.Instruction, _ *simd.Shape) { setNumber(in.Out, 0, f(in.A.Data[0], in.B.Data[0])) }
	case kernel != nil:
	case c.Across:
		kernel = simd.OnNumbers(f)
	default:
		kernel = func(in *simd.Instruction, s *simd.Shape) {
			for g := range s.Groups {
				setNumber(in.Out, g, f(in.A.Number(g)[0], in.B.Number(g)[0]))
			}
		}
	}
	c.emit(pending{kernel: kernel, role: arithmetic, sum: out, a: x, b: y})
	return out
}

// entry is coordinate j of a term, from 0.
func (c *compiler) entry(x term, j int) *number {
	out, across := c.newNumber(onTrajectory), c.Across
	c.emit(pending{sum: out, u: x.vector, kernel: func(in *simd.Instruction, s *simd.Shape) {
		for g := range s.Groups {
			if across {
				copy(in.Out.Number(g)[:], in.U.Vector(g, s)[simd.Unit*j:])
			} else {
				setNumber(in.Out, g, in.U.Vector(g, s)[j])
			}
		}
	}})
	return c.times(x.factor, out)
}

func (c *compiler) sum(x, y *number) *number { return c.arithmetic(pb.Operation_OPERATION_ADD, x, y) }

func (c *compiler) times(x, y *number) *number {
	return c.arithmetic(pb.Operation_OPERATION_MULTIPLY, x, y)
}

func (c *compiler) over(x, y *number) *number {
	return c.arithmetic(pb.Operation_OPERATION_DIVIDE, x, y)
}

func (c *compiler) negated(x *number) *number { return c.times(x, c.constant(-1)) }

// residual is u·v less the label of v, which only a sample has.
func (c *compiler) residual(u, v *vector) *number {
	sum := c.newNumber(onTrajectory)
	c.emit(pending{kernel: c.Residual(), role: residual, sum: sum, u: u, v: v, a: c.one})
	return sum
}

func (c *compiler) dot(u, v *vector) *number {
	if v == c.row {
		u, v = v, u
	}
	if v != c.row {
		return c.residual(u, v)
	}
	c.NeedsSquares = true // which are found once for all trajectories
	return c.lookUp(c.one, func(s *Samples) []float64 { return s.LessSquares })
}

// lookUp gives 0 less the present row's entry in a list, times a factor. Across the lanes, that is a residual of
// no coordinates.
func (c *compiler) lookUp(factor *number, list func(*Samples) []float64) *number {
	m, sum := c.Machine, c.newNumber(onTrajectory)
	if !c.Across {
		c.emit(pending{sum: sum, kernel: func(_ *simd.Instruction, s *simd.Shape) {
			entries := list(m.samples)
			for g, pick := range m.row.Picks[:s.Groups] {
				setNumber(&sum.Register, g, (0-entries[pick])*factor.Number(g)[0])
			}
		}})
		return sum
	}
	kernel := c.Residual()
	rows := &simd.Register{Data: c.ones.register.Data, Picks: m.row.Picks}
	in := &simd.Instruction{Out: &sum.Register, U: rows, V: rows, A: &factor.Register}
	empty := &simd.Shape{}
	c.emit(pending{sum: sum, kernel: func(_ *simd.Instruction, s *simd.Shape) {
		rows.Labels, empty.Groups = list(m.samples), s.Groups
		kernel(in, empty)
	}})
	return sum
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
		root := c.pointwise(on.Root, x.vector, nil, x.factor, nil)
		root.rootOf = &x
		return vectorOf(c.one, root)
	case pb.Operation_OPERATION_ABS:
		return vectorOf(c.arithmetic(op, x.factor, x.factor), c.pointwise(on.Magnitude, x.vector, nil, nil, nil))
	case pb.Operation_OPERATION_SIGN:
		return vectorOf(c.arithmetic(op, x.factor, x.factor), c.pointwise(on.Signs, x.vector, nil, nil, nil))
	}
	switch y := c.single(right); op {
	case pb.Operation_OPERATION_ADD:
		return value{terms: []term{x, y}}
	case pb.Operation_OPERATION_SUBTRACT:
		return value{terms: []term{x, {c.negated(y.factor), y.vector}}}
	case pb.Operation_OPERATION_MULTIPLY:
		return value{terms: []term{c.product(x, y)}}
	case pb.Operation_OPERATION_MIN:
		return vectorOf(c.one, c.pointwise(on.Least, x.vector, y.vector, x.factor, y.factor))
	case pb.Operation_OPERATION_MAX:
		least := c.pointwise(on.Least, x.vector, y.vector, c.negated(x.factor), c.negated(y.factor))
		return vectorOf(c.negated(c.one), least)
	}
	return c.entryByEntry(program.OnEntries(op), left, right)
}

// entryByEntry takes an operation that has no vector instruction.
func (c *compiler) entryByEntry(f func(x, y float64) float64, left, right *value) value {
	x, y := c.single(left), c.single(right)
	kernel := simd.Pointwise(func(u, v, a, b float64) float64 { return f(a*u, b*v) })
	return vectorOf(c.one, c.pointwise(kernel, x.vector, y.vector, x.factor, y.factor))
}

func (c *compiler) product(x, y term) term {
	factor := c.times(x.factor, y.factor)
	switch {
	case x.vector == c.ones:
		return term{factor, y.vector}
	case y.vector == c.ones:
		return term{factor, x.vector}
	}
	both := c.pointwise(simd.On.Times, x.vector, y.vector, nil, nil)
	if x.vector == y.vector {
		both.squareOf = x.vector
	}
	return term{factor, both}
}

// quotient takes a divisor of the form a·v + b or √(a·v) + b in the same instruction.
func (c *compiler) quotient(x term, divisor *value) value {
	if t := divisor.terms; len(t) == 2 && (t[0].vector == c.ones || t[1].vector == c.ones) {
		scaled, shift := t[0], t[1]
		if scaled.vector == c.ones {
			scaled, shift = shift, scaled
		}
		if square := scaled.vector.rootOf; square != nil && scaled.factor == c.one {
			return vectorOf(x.factor, c.fusable(overRoot, x.vector, square.vector, square.factor, shift.factor))
		}
		return vectorOf(x.factor, c.pointwise(simd.On.Quotient, x.vector, scaled.vector, scaled.factor, shift.factor))
	}
	y := c.single(divisor)
	if y.vector == c.ones {
		return vectorOf(c.over(x.factor, y.factor), x.vector)
	}
	return vectorOf(x.factor, c.pointwise(simd.On.Quotient, x.vector, y.vector, y.factor, c.zero))
}

func (c *compiler) power(base, exponent *value) value {
	p := math.NaN()
	if exponent.terms == nil && exponent.number.dependence == 0 {
		p = exponent.number.Data[0]
	}
	size := math.Abs(p)
	var result value
	switch {
	case size == 0.5:
		result = c.onVectors(pb.Operation_OPERATION_SQRT, base, base)
	case quickPower(p):
		x := c.single(base)
		result.terms = []term{x}
		for range int(size) - 1 {
			result.terms[0] = c.product(result.terms[0], x)
		}
	default:
		return c.entryByEntry(math.Pow, base, exponent)
	}
	if p < 0 {
		return c.quotient(term{c.one, c.ones}, &result)
	}
	return result
}
