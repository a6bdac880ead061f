package update

import (
	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Run is what the measures may read of one trajectory at a checkpoint.
type Run struct {
	// States are those of the update of the measures, or else w alone. One that is a number has the length 1.
	States                            [][]float64
	Result                            []float64
	Step, Eta, Ridge, Risk, TrainLoss float64
}

// Measurer evaluates the measures of a family. They are one update, whose states are first what it reads of a run and
// then their values.
type Measurer struct {
	block *Block
	// own counts the states of a run, and outputs has the state of each measure.
	own     int
	outputs []int
	room    []float64
}

// These states follow those of the run.
const (
	resultState = iota
	stepState
	riskState
	lossState
	firstOutput
)

// stateTypes has true for each vector among the states that the measures may read.
func stateTypes(measures *pb.Measures) []bool {
	if u := measures.GetUpdate(); u != nil {
		return u.GetVector()
	}
	return []bool{true}
}

// NewMeasurer takes checked measures, and of the setting only what describes the problem.
func NewMeasurer(measures *pb.Measures, setting Setting) *Measurer {
	types := stateTypes(measures)
	m := &Measurer{own: len(types), room: linalg.Vector(setting.D)}
	var b program.Builder
	var states []program.State
	for k := range m.own + firstOutput {
		isVector := k == m.own+resultState || k < m.own && types[k]
		states = append(states, program.State{Next: b.Input(program.FirstState + k), Vector: isVector})
	}
	for _, measure := range measures.GetMeasures() {
		m.outputs = append(m.outputs, len(states))
		if measure.GetProgram() != nil {
			states = append(states, program.State{Next: m.build(&b, measure.GetProgram()), Vector: measure.GetVector()})
		}
	}
	all := make([]int, len(states))
	for k := range all {
		all[k] = k
	}
	setting.Groups, setting.OneRule, setting.Ridge = 1, true, true
	m.block = Compile(b.UpdateKeeping(states, all), setting).NewBlock(1)
	m.block.Picks[0] = []uint32{0}
	return m
}

// build adds a measure's program, with states in place of the words that only measures have.
func (m *Measurer) build(b *program.Builder, p *pb.Program) program.Value {
	words := map[pb.Operation]int{
		pb.Operation_OPERATION_RESULT: resultState, pb.Operation_OPERATION_RISK: riskState,
		pb.Operation_OPERATION_TRAIN_LOSS: lossState,
	}
	var values []program.Value
	for _, in := range p.GetInstructions() {
		var operands []program.Value
		for _, k := range in.GetOperands() {
			operands = append(operands, values[k])
		}
		var v program.Value
		state, isWord := words[in.GetOperation()]
		switch op := in.GetOperation(); {
		case isWord:
			v = b.Input(program.FirstState + m.own + state)
		case op == pb.Operation_OPERATION_INPUT && in.GetNumber() == program.Step:
			v = b.Input(program.FirstState + m.own + stepState)
		case op == pb.Operation_OPERATION_INPUT:
			v = b.Input(int(in.GetNumber()))
		case op == pb.Operation_OPERATION_CONSTANT:
			v = b.Constant(in.GetNumber())
		default:
			v = b.Apply(op, operands...)
		}
		values = append(values, v)
	}
	return values[len(values)-1]
}

// Evaluate finds the measures of a run.
func (m *Measurer) Evaluate(r *Run) {
	b := m.block
	for k := range m.own {
		b.Write(k, 0, r.States[k])
	}
	b.Write(m.own+resultState, 0, r.Result)
	for k, x := range [...]float64{r.Step, r.Risk, r.TrainLoss} {
		m.room[0] = x
		b.Write(m.own+stepState+k, 0, m.room[:1])
	}
	b.Eta[0], b.Ridge[0] = r.Eta, r.Ridge
	b.Run(&noSamples, 0, m.room[:1], nil)
}

var noSamples Samples

// Value returns that of a measure that is not empty, until the next call.
func (m *Measurer) Value(measure int) []float64 { return m.block.Read(m.outputs[measure], 0, m.room) }
