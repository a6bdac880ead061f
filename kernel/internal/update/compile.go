package update

import (
	"cmp"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/random"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Setting is what a machine is made for.
type Setting struct {
	Layout
	// Batch is the most samples that a gradient is the mean of.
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
	// Start is nil, or w at step 0.
	Start []float64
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

type compiler struct {
	*Machine
	setting Setting
	list    []pending
	// inOrder and noLabels are the picks and the labels of a register that has a vector for each group.
	inOrder               []uint32
	noLabels              []float64
	one, zero             *number
	ones, row             *vector
	inputs                []value
	penalty, shareOfBatch *number
	// guard is that of the instruction that is being compiled.
	guard guard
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
	values := c.values(u.GetProgram(), u.GetNext())
	var results []*vector
	for k, next := range u.GetNext() {
		results = append(results, c.keep(k, &values[next], results))
	}
	if setting.Average {
		results = append(results, c.average(cmp.Or(results[0], c.inputs[program.FirstState].terms[0].vector)))
	}
	c.scaleResiduals()
	c.allocate(results)
	m.always = m.nestLoops(m.fuseResiduals(fuse(m.always)))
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
	if c.setting.Origin != nil || c.setting.Start != nil {
		start := make([]float64, c.D)
		copy(start, c.setting.Start)
		for j := 0; c.setting.Origin != nil && j < c.D; j++ {
			start[j] -= c.setting.Origin[j]
		}
		c.states[0].start = c.Constant(start).Data
		c.states[u.GetWeights()].start = c.states[0].start
	}
}

// values compiles the instructions of a program, but for those of one sample, which each mean compiles for itself.
func (c *compiler) values(p *pb.Program, kept []uint32) []value {
	values := make([]value, len(p.GetInstructions()))
	perSample, branches := program.PerSample(p), branchesOf(p, kept)
	for i, in := range p.GetInstructions() {
		c.guard = guard{}
		if b := branches[i]; b.within && b.condition < i {
			c.guard = guard{values[b.condition].number, b.taken}
		}
		switch kind := slices.Index(feature.DrawOperations, in.GetOperation()); {
		case perSample[i]:
		case kind >= 0:
			values[i] = c.draw(i, kind >= 3)
		case in.GetOperation() == pb.Operation_OPERATION_MEAN:
			values[i] = c.mean(p, values, perSample, in.GetOperands()[0])
		default:
			values[i] = c.instruction(in, operandsOf(in, values))
		}
	}
	return values
}

func operandsOf(in *pb.Instruction, values []value) (operands []*value) {
	for _, k := range in.GetOperands() {
		operands = append(operands, &values[k])
	}
	return operands
}

// draw reads the values of the instruction of that index.
func (c *compiler) draw(index int, isVector bool) value {
	m := c.Machine
	if isVector {
		drawn := &simd.Register{Picks: make([]uint32, c.Groups), Labels: c.noLabels}
		pickRows := func(*simd.Instruction, *simd.Shape) {
			all := &m.samples.Draws[index]
			drawn.Data, drawn.Stride, drawn.Labels = all.Data, all.Stride, all.Labels
			picks, t := drawn.Picks[:len(m.block.DrawnAt)], m.t
			for g, first := range m.block.DrawnAt {
				picks[g] = uint32(first + t)
			}
		}
		c.emit(pending{role: arithmetic, sum: c.newNumber(onTrajectory), kernel: pickRows})
		return vectorOf(c.one, &vector{register: drawn})
	}
	drawn := c.newNumber(onTrajectory)
	c.emit(pending{sum: drawn, kernel: func(in *simd.Instruction, s *simd.Shape) {
		for g := range s.Groups {
			*in.Out.Number(g) = *m.samples.Draws[index].Number(m.block.DrawnAt[g] + m.t)
		}
	}})
	return value{number: drawn}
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
