package update

import (
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/linear"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Shape returns a linear update as a method that cannot be started, which is enough to price it.
func Shape(u *pb.Update, a program.Analysis) linear.Method {
	m := linear.Method{Constant: !a.Varies, BySpectrum: a.ReadsSpectrum}
	for k := range u.GetNext() {
		if a.States[k] == program.Linear {
			m.Size++
		}
	}
	for _, kind := range a.Values {
		m.Filling += 15e-9
		if kind == program.Linear {
			m.FillingEach += 8e-9 * float64(m.Size+1)
		}
	}
	return m
}

// Linear returns a linear update as a method. variances are the problem's, and schedule, which may be nil,
// multiplies eta.
func Linear(u *pb.Update, variances []float64, eta float64, schedule *pb.Program, hasStart bool) linear.Method {
	a := program.Analyse(u)
	m := Shape(u, a)
	m.Constant = m.Constant && !program.Varies(schedule)
	m.HasStart = hasStart
	m.Breaks = func() []float64 {
		return breaks(u, a, variances, eta*OneByOne(schedule, nil)(), program.Varies(schedule))
	}
	m.Start = func(nodes []float64, state *job.Variables) func([]linear.Step) {
		if !a.ReadsSpectrum {
			nodes = []float64{0}
		}
		p := newProbe(u, a, nodes, m.Size+1)
		if slices.ContainsFunc(p.instructions, isDot) {
			p.whole = newProbe(u, a, variances, 0)
		}
		factor := OneByOne(schedule, state)
		step := 0.0
		state.Add(&step)
		for kept := p; kept != nil; kept = kept.whole {
			for _, x := range kept.states {
				state.Add(x)
			}
		}
		return func(steps []linear.Step) {
			step++
			p.run(step, eta*factor())
			p.read(steps, hasStart)
		}
	}
	return m.Rebased()
}

func isDot(in *pb.Instruction) bool { return in.GetOperation() == pb.Operation_OPERATION_DOT }

// probe runs a linear update on unit vectors. A number is one value, and a factor one for each variance. A linear
// vector has, for each variance, its coefficient of every linear state and then of the gradient.
type probe struct {
	program.Analysis
	update       *pb.Update
	instructions []*pb.Instruction
	variances    []float64
	// columns is the number of those coefficients. With none, only numbers and factors are computed.
	columns        int
	values, states [][]float64
	// linear lists the linear states, and ahead is the instruction at which the gradient is taken.
	linear []int
	ahead  uint32
	// whole is a probe on all the problem's variances, for the sums over them.
	whole *probe
}

func newProbe(u *pb.Update, a program.Analysis, variances []float64, columns int) *probe {
	p := &probe{Analysis: a, update: u, instructions: u.GetProgram().GetInstructions(), variances: variances}
	p.columns = columns
	room := func(kind program.Kind) []float64 {
		return make([]float64, [...]int{program.Number: 1, program.Factor: len(variances),
			program.Linear: len(variances) * columns}[kind])
	}
	for _, kind := range a.Values {
		p.values = append(p.values, room(kind))
	}
	for k, kind := range a.States {
		p.states = append(p.states, room(kind))
		if kind == program.Linear {
			p.setUnit(p.states[k], len(p.linear))
			p.linear = append(p.linear, k)
		}
	}
	return p
}

func (p *probe) setUnit(x []float64, column int) {
	for at := column; at < len(x); at += p.columns {
		x[at] = 1
	}
}

// at returns the entry of an instruction's value that goes with one coefficient of one variance.
func (p *probe) at(instruction uint32, j, column int) float64 {
	switch x := p.values[instruction]; p.Values[instruction] {
	case program.Number:
		return x[0]
	case program.Factor:
		return x[j]
	default:
		return x[j*p.columns+column]
	}
}

func (p *probe) run(step, stepSize float64) {
	if p.whole != nil {
		p.whole.run(step, stepSize)
	}
	for i, in := range p.instructions {
		out := p.values[i]
		switch op := in.GetOperation(); {
		case len(out) == 0:
		case op == pb.Operation_OPERATION_CONSTANT:
			out[0] = in.GetNumber()
		case op == pb.Operation_OPERATION_INPUT:
			p.input(out, int(in.GetNumber()), step, stepSize)
		case op == pb.Operation_OPERATION_GRADIENT:
			p.ahead = in.GetOperands()[0]
			p.setUnit(out, p.columns-1)
		case isDot(in) && p.whole != nil:
			out[0] = p.whole.values[i][0]
		default:
			p.compute(out, in, p.Values[i])
		}
	}
	for k, next := range p.update.GetNext() {
		for j := 0; p.States[k] != program.Linear && j < len(p.states[k]); j++ {
			p.states[k][j] = p.at(next, j, 0)
		}
	}
}

func (p *probe) input(out []float64, k int, step, stepSize float64) {
	switch k {
	case program.Step:
		out[0] = step
	case program.Eta:
		out[0] = stepSize
	case program.Spectrum:
		copy(out, p.variances)
	default:
		copy(out, p.states[k-program.FirstState])
	}
}

func (p *probe) compute(out []float64, in *pb.Instruction, kind program.Kind) {
	x, y := in.GetOperands()[0], in.GetOperands()[len(in.GetOperands())-1]
	if isDot(in) {
		out[0] = 0
		for j := range p.variances {
			out[0] += p.at(x, j, 0) * p.at(y, j, 0)
		}
		return
	}
	f := function(in.GetOperation())
	if kind.IsVector() {
		f = program.OnEntries(in.GetOperation())
	}
	columns := 1
	if kind == program.Linear {
		columns = p.columns
	}
	for j := range len(out) / columns {
		for column := range columns {
			v := p.at(x, j, column)
			switch {
			case in.GetOperation() == pb.Operation_OPERATION_SELECT && p.at(x, j, 0) != 0:
				v = p.at(in.GetOperands()[1], j, column)
			case in.GetOperation() == pb.Operation_OPERATION_SELECT:
				v = p.at(y, j, column)
			case f != nil:
				v = f(v, p.at(y, j, column))
			}
			out[j*columns+column] = v
		}
	}
}

func (p *probe) read(steps []linear.Step, hasStart bool) {
	k := len(p.linear)
	for j, s := range steps {
		for row, state := range p.linear {
			next := p.values[p.update.GetNext()[state]][j*p.columns:]
			copy(s.A[row*k:], next[:k])
			s.B[row] = next[k]
			s.Initial[row] = 0
			if hasStart && (state == 0 || state == int(p.update.GetWeights())) {
				s.Initial[row] = 1
			}
		}
		copy(s.C, p.values[p.ahead][j*p.columns:][:k])
		s.O[0] = 1
	}
}
