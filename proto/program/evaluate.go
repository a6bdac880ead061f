package program

import (
	"slices"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Evaluator runs a checked program on a block of inputs at a time, which spreads the cost of interpreting it.
type Evaluator struct {
	instructions []*pb.Instruction
	functions    []operation
	// values has a block for each instruction.
	values [][]float64
}

// NewEvaluator makes room for blocks up to the given length.
func NewEvaluator(p *pb.Program, block int) *Evaluator {
	e := &Evaluator{instructions: p.GetInstructions()}
	for _, in := range e.instructions {
		e.functions = append(e.functions, operations[in.GetOperation()])
		e.values = append(e.values, slices.Repeat([]float64{in.GetNumber()}, block))
	}
	return e
}

// Run fills out with the program's value, where inputs[k][j] is input k for out[j].
func (e *Evaluator) Run(out []float64, inputs ...[]float64) {
	for k, in := range e.instructions {
		to := e.values[k][:len(out)]
		switch f := e.functions[k]; {
		case f.unary != nil:
			for j, x := range e.values[in.GetOperands()[0]][:len(to)] {
				to[j] = f.unary(x)
			}
		case f.binary != nil:
			right := e.values[in.GetOperands()[1]][:len(to)]
			for j, x := range e.values[in.GetOperands()[0]][:len(to)] {
				to[j] = f.binary(x, right[j])
			}
		case in.GetOperation() == choose:
			for j, condition := range e.values[in.GetOperands()[0]][:len(to)] {
				to[j] = e.values[in.GetOperands()[2-int(truth(condition != 0))]][j]
			}
		case in.GetOperation() == input:
			copy(to, inputs[int(in.GetNumber())])
		}
	}
	copy(out, e.values[len(e.values)-1])
}
