package update

import (
	"cmp"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/random"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Setting is what a machine is made for.
type Setting struct {
	Layout
	// Batch is the number of samples that a gradient is the mean of.
	Batch int
	// BuiltIn is a rule whose built-in update this is, or nil for a typed one.
	BuiltIn *pb.Rule
	// These say what the cells have.
	Ridge, Schedule, Average bool
	// Spectrum has the variances of the coordinates, and Target is the w* that risk is measured from.
	Spectrum, Target []float64
	// FullGradient is as in package problem. Unless it is nil, it cannot be used across the lanes.
	FullGradient func(out, z []float64)
	// Origin, unless nil, is taken from the first state, and so from every point at which a gradient is found. The
	// samples' labels must allow for that.
	Origin []float64
	// Gaussian is set for Gaussian batches.
	Gaussian *Gaussian
	// Rotation is nil, or has as rows the directions along which samples are drawn. It cannot be used across the lanes.
	Rotation *linalg.Matrix
}

// Gaussian is what the gradient of a Gaussian batch depends on besides its draws and the spectrum.
type Gaussian struct {
	// Target is w*, or nil if that is the origin.
	Target        []float64
	NoiseVariance float64
}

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
}

type compiler struct {
	*Machine
	setting Setting
	list    []pending
	// inOrder and noLabels are the picks and the labels of a register that has a vector for each group.
	inOrder   []uint32
	noLabels  []float64
	one, zero *number
	ones, row *vector
	inputs    []value
	penalty   *number
}

// Compile makes a machine for a checked update.
func Compile(u *pb.Update, setting Setting) *Machine {
	m := &Machine{Layout: setting.Layout, shape: setting.Shape(), alone: newAlone(setting)}
	c := &compiler{Machine: m, setting: setting, inOrder: random.Identity(m.Groups)}
	c.noLabels = make([]float64, simd.Unit*m.Groups)
	c.one, c.zero = c.constant(1), c.constant(0)
	c.ones = c.constantVector(slices.Repeat([]float64{1}, m.D))
	m.row = &simd.Register{Picks: make([]uint32, m.Groups)}
	c.row = &vector{register: m.row}
	c.declareInputs(u)
	values := make([]value, len(u.GetProgram().GetInstructions()))
	for i, in := range u.GetProgram().GetInstructions() {
		var operands []*value
		for _, k := range in.GetOperands() {
			operands = append(operands, &values[k])
		}
		values[i] = c.instruction(in, operands)
	}
	var results []*vector
	for k, next := range u.GetNext() {
		results = append(results, c.keep(k, &values[next], results))
	}
	if setting.Average {
		results = append(results, c.average(cmp.Or(results[0], c.inputs[program.FirstState].terms[0].vector)))
	}
	c.scaleResiduals()
	c.allocate(results)
	m.always = fuse(m.always)
	return m
}

func (c *compiler) declareInputs(u *pb.Update) {
	input := func(d dependence, register **simd.Register) *number {
		n := c.newNumber(d)
		*register = &n.Register
		return n
	}
	eta := input(onRule, &c.eta)
	c.penalty = input(onRule, &c.ridge)
	if c.setting.Schedule {
		eta = c.times(eta, input(onFactors, &c.schedule))
	}
	c.inputs = []value{program.Step: {number: input(onStep, &c.step)}, program.Eta: {number: eta}, program.Spectrum: {}}
	for _, isVector := range u.GetVector() {
		c.inputs = append(c.inputs, c.newState(isVector))
	}
	if origin := c.setting.Origin; origin != nil {
		c.states[0].start = c.Constant(origin).Data
		for j := range c.states[0].start {
			c.states[0].start[j] *= -1
		}
	}
}

func (c *compiler) newState(isVector bool) value {
	if isVector {
		old := &vector{register: c.vectorRegister(nil), lastUse: -1}
		c.states = append(c.states, state{old: old.register, vector: true})
		return vectorOf(c.one, old)
	}
	old := c.newNumber(onTrajectory)
	c.states = append(c.states, state{old: &old.Register})
	return value{number: old}
}

// keep makes a value the next one of state k. If that is a new vector, it returns one that no other state takes.
func (c *compiler) keep(k int, x *value, taken []*vector) *vector {
	if old := c.inputs[program.FirstState+k]; old.number == x.number && slices.Equal(old.terms, x.terms) {
		c.states[k].next = c.states[k].old
		return nil
	}
	if !c.states[k].vector {
		next := c.newNumber(onTrajectory)
		c.emit(pending{kernel: simd.On.NumberProduct, sum: next, a: x.number, b: c.one})
		c.states[k].next = &next.Register
		return nil
	}
	next := c.formed(x)
	if !next.temporary || slices.Contains(taken, next) {
		return c.pointwise(simd.On.Scale, next, nil, c.one, nil)
	}
	return next
}

// average adds the state that follows the result with a lag.
func (c *compiler) average(result *vector) *vector {
	old := c.newState(true)
	c.inputs = append(c.inputs, old)
	c.states[len(c.states)-1].start = c.states[0].start
	retain := c.newNumber(onFactors)
	c.retain = &retain.Register
	weight := c.arithmetic(pb.Operation_OPERATION_SUBTRACT, c.one, retain)
	return c.pointwise(simd.On.Combine, old.terms[0].vector, result, retain, weight)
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
	for _, operand := range []**number{&p.a, &p.b} {
		switch n := *operand; {
		case n == nil:
			*operand = c.zero
		case n.dependence == onStep && (p.sum == nil || p.sum.dependence != onStep) &&
			!slices.Contains(c.tabulated, &n.Register):
			c.tabulated = append(c.tabulated, &n.Register)
		}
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
