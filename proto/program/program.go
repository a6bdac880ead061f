// Package program builds, checks and evaluates the small programs that formulas are compiled to.
//
// A [Builder] folds constants and computes nothing twice, so formulas that differ only in their names or spacing
// give equal programs. [Check] makes a program from elsewhere safe to run, and an [Evaluator] runs one on many
// inputs at a time. [Function] is the one definition of each operation. A [Prover] shows that a program of the step
// stays in a range, without visiting every step.
package program

import (
	"errors"
	"fmt"
	"math"
	"slices"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const (
	constant = pb.Operation_OPERATION_CONSTANT
	input    = pb.Operation_OPERATION_INPUT
	choose   = pb.Operation_OPERATION_SELECT
	// maxInstructions is well above what the longest formula gives.
	maxInstructions = 1 << 14
)

// Value names what a [Builder] has been asked to compute.
type Value int

// node is an instruction that can be a key.
type node struct {
	operation pb.Operation
	operands  [3]Value
	arity     int
	bits      uint64
}

// Builder makes programs. The zero value is ready to use.
type Builder struct {
	nodes []node
	known map[node]Value
	// lines has that of each node, and line is for those still to come.
	lines []uint32
	line  uint32
}

// AtLine says which line of the sweep file the next values come from.
func (b *Builder) AtLine(line int) { b.line = uint32(line) }

func (b *Builder) add(n node) Value {
	v, ok := b.known[n]
	if !ok {
		if b.known == nil {
			b.known = map[node]Value{}
		}
		v = Value(len(b.nodes))
		b.nodes = append(b.nodes, n)
		b.lines = append(b.lines, b.line)
		b.known[n] = v
	}
	return v
}

// Constant is a number.
func (b *Builder) Constant(x float64) Value {
	return b.add(node{operation: constant, bits: math.Float64bits(x)})
}

// Input is the k-th input, from 0.
func (b *Builder) Input(k int) Value {
	return b.add(node{operation: input, bits: math.Float64bits(float64(k))})
}

// Known returns a value's number, if it depends on no input.
func (b *Builder) Known(v Value) (x float64, ok bool) {
	return math.Float64frombits(b.nodes[v].bits), b.nodes[v].operation == constant
}

var (
	commutes = map[pb.Operation]bool{
		pb.Operation_OPERATION_ADD: true, pb.Operation_OPERATION_MULTIPLY: true,
		pb.Operation_OPERATION_MIN: true, pb.Operation_OPERATION_MAX: true,
	}
	keptByOne = map[pb.Operation]bool{
		pb.Operation_OPERATION_MULTIPLY: true, pb.Operation_OPERATION_DIVIDE: true, pb.Operation_OPERATION_POWER: true,
	}
)

// Apply is an operation on as many values as it takes. It simplifies only where that changes no bit. Stored
// identities are made of programs, so another simplification would hide the results of some cells.
func (b *Builder) Apply(op pb.Operation, operands ...Value) Value {
	if len(operands) == 0 {
		return b.add(node{operation: op})
	}
	x, xKnown := b.Known(operands[0])
	y, yKnown := b.Known(operands[len(operands)-1])
	switch f := operations[op]; {
	case xKnown && op == choose:
		return operands[2-int(truth(x != 0))]
	case xKnown && f.unary != nil:
		return b.Constant(f.unary(x))
	case xKnown && yKnown && f.binary != nil:
		return b.Constant(f.binary(x, y))
	}
	switch {
	case xKnown && commutes[op]:
		return b.Apply(op, operands[1], operands[0])
	case yKnown && y == 1 && keptByOne[op]:
		return operands[0]
	case yKnown && y == 0 && op == pb.Operation_OPERATION_POWER:
		return b.Constant(1)
	}
	n := node{operation: op, arity: len(operands)}
	copy(n.operands[:], operands)
	return b.add(n)
}

// Inline adds a checked program of one input, and returns its value at that one.
func (b *Builder) Inline(p *pb.Program, at Value) Value {
	var values []Value
	for _, in := range p.GetInstructions() {
		var operands []Value
		for _, k := range in.GetOperands() {
			operands = append(operands, values[k])
		}
		switch in.GetOperation() {
		case constant:
			values = append(values, b.Constant(in.GetNumber()))
		case input:
			values = append(values, at)
		default:
			values = append(values, b.Apply(in.GetOperation(), operands...))
		}
	}
	return values[len(values)-1]
}

// Program returns the instructions that a value needs, in an order that follows from the value alone.
func (b *Builder) Program(v Value) *pb.Program {
	p := &pb.Program{}
	b.emit(p, map[Value]uint32{}, v)
	return p
}

func (b *Builder) emit(p *pb.Program, emitted map[Value]uint32, v Value) uint32 {
	if index, ok := emitted[v]; ok {
		return index
	}
	n := b.nodes[v]
	instruction := &pb.Instruction{Operation: n.operation, Number: math.Float64frombits(n.bits)}
	for _, operand := range n.operands[:n.arity] {
		instruction.Operands = append(instruction.Operands, b.emit(p, emitted, operand))
	}
	emitted[v] = uint32(len(p.GetInstructions()))
	p.Instructions = append(p.Instructions, instruction)
	return emitted[v]
}

// Varies reports whether a program reads an input. A nil one does not.
func Varies(p *pb.Program) bool {
	return slices.ContainsFunc(p.GetInstructions(), func(i *pb.Instruction) bool { return i.GetOperation() == input })
}

// Check returns why a program is not arithmetic on so many inputs.
func Check(p *pb.Program, inputs int) error { return check(p, inputs, nil) }

// check also allows the operations that have their number of operands in others.
func check(p *pb.Program, inputs int, others map[pb.Operation]int) error {
	if n := len(p.GetInstructions()); n == 0 || n > maxInstructions {
		return fmt.Errorf("it has %d instructions; it needs from 1 to %d", n, maxInstructions)
	}
	for k, in := range p.GetInstructions() {
		if err := checkInstruction(in, k, inputs, others); err != nil {
			return fmt.Errorf("instruction %d, %v: %w", k, in, err)
		}
	}
	return nil
}

func checkInstruction(in *pb.Instruction, position, inputs int, others map[pb.Operation]int) error {
	arity := 0
	otherArity, isOther := others[in.GetOperation()]
	switch op, x := in.GetOperation(), in.GetNumber(); {
	case operations[op].unary != nil:
		arity = 1
	case operations[op].binary != nil:
		arity = 2
	case op == choose:
		arity = 3
	case isOther:
		arity = otherArity
	case op == input && (x != math.Trunc(x) || x < 0 || x >= float64(inputs)):
		return errors.New("there is no such input")
	case op != input && op != constant:
		return errors.New("there is no such operation here")
	}
	later := func(operand uint32) bool { return int(operand) >= position }
	if len(in.GetOperands()) != arity || slices.ContainsFunc(in.GetOperands(), later) {
		return fmt.Errorf("it needs %d earlier instructions as operands", arity)
	}
	return nil
}

// All lists the programs of a family. Those that it lacks are nil.
func All(f *pb.Family) []*pb.Program {
	all := []*pb.Program{
		f.GetUpdate().GetProgram(), f.GetSchedule(), f.GetAverage(), f.GetBatchSchedule(),
		f.GetProblem().GetNoiseFormula(),
	}
	for _, m := range f.GetMeasures().GetMeasures() {
		all = append(all, m.GetProgram())
	}
	return all
}
