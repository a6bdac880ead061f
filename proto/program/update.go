package program

import (
	"errors"
	"fmt"
	"math"
	"slices"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// These are the inputs of an update. State k is input FirstState + k.
const (
	Step = iota
	Eta
	Spectrum
	FirstState
)

// MaxVectors is the most vectors that an update may keep from one step to the next.
const MaxVectors = 12

const (
	broadcast      = pb.Operation_OPERATION_BROADCAST
	gradient       = pb.Operation_OPERATION_GRADIENT
	dot            = pb.Operation_OPERATION_DOT
	mean           = pb.Operation_OPERATION_MEAN
	sampleGradient = pb.Operation_OPERATION_SAMPLE_GRADIENT
)

// State is a value that an update keeps from one step to the next.
type State struct {
	Next   Value
	Vector bool
}

// Update returns the update whose result is one of some states. It leaves out all that the result does not need,
// and numbers the states as it meets them, so that their names and order do not matter.
func (b *Builder) Update(states []State, result int) *pb.Update {
	return b.UpdateKeeping(states, []int{result})
}

// UpdateKeeping is [Builder.Update] for some different states, which come first in its numbering. The first is the
// result.
func (b *Builder) UpdateKeeping(states []State, kept []int) *pb.Update {
	u := &pb.Update{Program: &pb.Program{}}
	emitted := map[Value]uint32{}
	met := slices.Clone(kept)
	for k := 0; k < len(met); k++ {
		before := len(u.GetProgram().GetInstructions())
		u.Next = append(u.Next, b.emit(u.GetProgram(), emitted, states[met[k]].Next))
		u.Vector = append(u.Vector, states[met[k]].Vector)
		for _, in := range u.GetProgram().GetInstructions()[before:] {
			state := int(in.GetNumber()) - FirstState
			if in.GetOperation() != input || state < 0 {
				continue
			}
			if !slices.Contains(met, state) {
				met = append(met, state)
			}
			in.Number = float64(FirstState + slices.Index(met, state))
		}
	}
	if b.line > 0 {
		u.Lines = make([]uint32, len(emitted))
		for v, index := range emitted {
			u.Lines[index] = b.lines[v]
		}
	}
	return u
}

// Kind is how a value of an update depends on the iterates.
type Kind int

// The kinds, from the simplest.
const (
	// Number and Factor depend on none. A factor is a vector, made of numbers and the spectrum.
	Number Kind = iota
	Factor
	// Linear is a sum of vectors, each times a number or factor.
	Linear
	// NonlinearNumber and NonlinearVector are all the rest.
	NonlinearNumber
	NonlinearVector
)

// IsVector reports whether a value of this kind has a coordinate for each input.
func (k Kind) IsVector() bool { return k != Number && k != NonlinearNumber }

// Analysis is what can be told of an update without running it.
type Analysis struct {
	// Values follows the instructions.
	Values, States []Kind
	// Gradients counts the different points at which it takes one.
	Gradients int
	// Varies is set if its numbers and factors may differ from one step to the next, even with a constant eta.
	Varies, ReadsSpectrum bool
}

// IsLinear reports whether the update takes one gradient and keeps only linear vectors, numbers and factors.
func (a Analysis) IsLinear() bool {
	return a.Gradients == 1 && a.States[0] == Linear && slices.Max(a.Values) == Linear
}

// Analyse classes the values of a checked update.
func Analyse(u *pb.Update) Analysis {
	instructions := u.GetProgram().GetInstructions()
	a := Analysis{Values: make([]Kind, len(instructions)), States: make([]Kind, len(u.GetNext()))}
	points := make([]bool, len(instructions))
	for _, in := range instructions {
		if op := in.GetOperation(); (op == gradient || op == sampleGradient) && !points[in.GetOperands()[0]] {
			points[in.GetOperands()[0]] = true
			a.Gradients++
		}
		a.Varies = a.Varies || in.GetOperation() == input && in.GetNumber() == Step
		a.ReadsSpectrum = a.ReadsSpectrum || in.GetOperation() == input && in.GetNumber() == Spectrum
	}
	moved := movedByGradient(u)
	for k, vector := range u.GetVector() {
		a.States[k] = kindOf(vector, moved[k], vector)
		a.Varies = a.Varies || !moved[k]
	}
	for i, in := range instructions {
		a.Values[i] = a.classify(instructions, in)
	}
	return a
}

func kindOf(vector, moved, linear bool) Kind {
	switch {
	case !moved && vector:
		return Factor
	case !moved:
		return Number
	case linear && vector:
		return Linear
	case vector:
		return NonlinearVector
	}
	return NonlinearNumber
}

// movedByGradient marks the states that a gradient reaches, in however many steps.
func movedByGradient(u *pb.Update) []bool {
	states := make([]bool, len(u.GetNext()))
	values := make([]bool, len(u.GetProgram().GetInstructions()))
	for changed := true; changed; {
		for i, in := range u.GetProgram().GetInstructions() {
			state := int(in.GetNumber()) - FirstState
			values[i] = in.GetOperation() == gradient || signatures[in.GetOperation()].nonlinear ||
				in.GetOperation() == input && state >= 0 && states[state] ||
				slices.ContainsFunc(in.GetOperands(), func(k uint32) bool { return values[k] })
		}
		changed = false
		for k, next := range u.GetNext() {
			changed = changed || states[k] != values[next]
			states[k] = values[next]
		}
	}
	return states
}

// signature is the types of an operation that is no arithmetic on numbers.
type signature struct {
	// operands has true for each that must be a vector.
	operands []bool
	vector   bool
	// nonlinear is set if its value makes an update so, whatever its operands are.
	nonlinear bool
	// inUpdates and inMeasures say where it may stand.
	inUpdates, inMeasures bool
}

var signatures = map[pb.Operation]signature{
	broadcast: {operands: []bool{false}, vector: true, inUpdates: true, inMeasures: true},
	dot:       {operands: []bool{true, true}, inUpdates: true, inMeasures: true},
	gradient:  {operands: []bool{true}, vector: true, inUpdates: true},

	pb.Operation_OPERATION_COORDINATES: {vector: true, nonlinear: true, inUpdates: true, inMeasures: true},
	pb.Operation_OPERATION_TARGET:      {vector: true, nonlinear: true, inUpdates: true, inMeasures: true},
	pb.Operation_OPERATION_ENTRY: {
		operands: []bool{true, false}, nonlinear: true, inUpdates: true, inMeasures: true,
	},
	pb.Operation_OPERATION_FULL_GRADIENT: {
		operands: []bool{true}, vector: true, nonlinear: true, inUpdates: true, inMeasures: true,
	},
	pb.Operation_OPERATION_RESULT:     {vector: true, nonlinear: true, inMeasures: true},
	pb.Operation_OPERATION_RISK:       {nonlinear: true, inMeasures: true},
	pb.Operation_OPERATION_TRAIN_LOSS: {nonlinear: true, inMeasures: true},

	pb.Operation_OPERATION_NORMAL:   {operands: []bool{false}, nonlinear: true, inUpdates: true},
	pb.Operation_OPERATION_UNIFORM:  {operands: []bool{false}, nonlinear: true, inUpdates: true},
	pb.Operation_OPERATION_STUDENT:  {operands: []bool{false, false}, nonlinear: true, inUpdates: true},
	pb.Operation_OPERATION_NORMALS:  {operands: []bool{false}, vector: true, nonlinear: true, inUpdates: true},
	pb.Operation_OPERATION_UNIFORMS: {operands: []bool{false}, vector: true, nonlinear: true, inUpdates: true},
	pb.Operation_OPERATION_STUDENTS: {operands: []bool{false, false}, vector: true, nonlinear: true, inUpdates: true},

	mean: {operands: []bool{false}, nonlinear: true, inUpdates: true}, // or a vector, if it is given one

	pb.Operation_OPERATION_SAMPLE_INPUT: {vector: true, nonlinear: true, inUpdates: true},
	pb.Operation_OPERATION_SAMPLE_LABEL: {nonlinear: true, inUpdates: true},
	pb.Operation_OPERATION_SAMPLE_LOSS:  {operands: []bool{true}, nonlinear: true, inUpdates: true},
	sampleGradient:                      {operands: []bool{true}, vector: true, nonlinear: true, inUpdates: true},
}

// classify takes every vector that a gradient reaches for linear. If one is not, its new value shows it.
func (a Analysis) classify(instructions []*pb.Instruction, in *pb.Instruction) Kind {
	op, operands := in.GetOperation(), in.GetOperands()
	switch k := int(in.GetNumber()); {
	case op == constant, op == input && k < Spectrum:
		return Number
	case op == input && k == Spectrum:
		return Factor
	case op == input:
		return a.States[k-FirstState]
	case op == mean:
		return kindOf(a.Values[operands[0]].IsVector(), true, false)
	case signatures[op].nonlinear:
		return kindOf(signatures[op].vector, true, false)
	}
	vector, moved := false, op == gradient
	for _, k := range operands {
		vector = vector || a.Values[k].IsVector()
		moved = moved || a.Values[k] >= Linear
	}
	if s, ok := signatures[op]; ok {
		vector = s.vector
	}
	x, y := a.Values[operands[0]], a.Values[operands[len(operands)-1]]
	linear := false
	switch op {
	case pb.Operation_OPERATION_ADD, pb.Operation_OPERATION_SUBTRACT, pb.Operation_OPERATION_NEGATE, gradient:
		linear = x == Linear && y == Linear
	case pb.Operation_OPERATION_MULTIPLY:
		linear = min(x, y) < Linear && max(x, y) == Linear
	case pb.Operation_OPERATION_DIVIDE:
		linear = x == Linear && y < Linear
	case choose:
		linearOrZero := func(k uint32) bool { return a.Values[k] == Linear || isZero(instructions, k) }
		linear = x < Linear && linearOrZero(operands[1]) && linearOrZero(operands[2])
	}
	return kindOf(vector, moved, linear)
}

func isZero(instructions []*pb.Instruction, k uint32) bool {
	if instructions[k].GetOperation() == broadcast {
		k = instructions[k].GetOperands()[0]
	}
	return instructions[k].GetOperation() == constant && instructions[k].GetNumber() == 0
}

// checkTypes returns why a program is not one of an update or a measure with those states, and else its analysis.
func checkTypes(u *pb.Update, allowed func(signature) bool) (Analysis, error) {
	arities := map[pb.Operation]int{}
	for op, s := range signatures {
		if allowed(s) {
			arities[op] = len(s.operands)
		}
	}
	if err := check(u.GetProgram(), FirstState+len(u.GetVector()), arities); err != nil {
		return Analysis{}, err
	}
	instructions := u.GetProgram().GetInstructions()
	if len(u.GetNext()) == 0 || len(u.GetVector()) != len(u.GetNext()) || !u.GetVector()[0] ||
		int(slices.Max(u.GetNext())) >= len(instructions) {
		return Analysis{}, errors.New("each state needs an instruction and a type, and the first must be a vector")
	}
	a := Analyse(u)
	for k, in := range instructions {
		for position, vector := range signatures[in.GetOperation()].operands {
			if a.Values[in.GetOperands()[position]].IsVector() != vector && in.GetOperation() != mean {
				return a, fmt.Errorf("instruction %d, %v, has an operand of the wrong type", k, in)
			}
		}
	}
	return a, nil
}

// PerSample marks the instructions whose values are those of one sample, and so differ within a batch.
func PerSample(p *pb.Program) []bool {
	marks := make([]bool, len(p.GetInstructions()))
	for i, in := range p.GetInstructions() {
		op := in.GetOperation()
		marks[i] = op >= pb.Operation_OPERATION_SAMPLE_INPUT && op <= pb.Operation_OPERATION_SAMPLE_LOSS ||
			op != mean && slices.ContainsFunc(in.GetOperands(), func(k uint32) bool { return marks[k] })
	}
	return marks
}

// CheckEntries returns why a checked program of an update or a measure names a coordinate that d inputs do not have.
func CheckEntries(p *pb.Program, d int) error {
	for _, in := range p.GetInstructions() {
		if in.GetOperation() != pb.Operation_OPERATION_ENTRY {
			continue
		}
		switch k := p.GetInstructions()[in.GetOperands()[1]]; {
		case k.GetOperation() != constant:
			return errors.New("the number of a coordinate must be the same at every step of a cell")
		case !(k.GetNumber() >= 1 && k.GetNumber() <= float64(d)) || k.GetNumber() != math.Trunc(k.GetNumber()):
			return fmt.Errorf("there is no coordinate %v; they are the whole numbers from 1 to d = %d",
				k.GetNumber(), d)
		}
	}
	return nil
}

// CheckMeasure returns why a measure cannot be evaluated on the states of a checked update, or for nil on w.
func CheckMeasure(m *pb.Measure, u *pb.Update) error {
	types := u.GetVector()
	if u == nil {
		types = []bool{true}
	}
	asUpdate := &pb.Update{Program: m.GetProgram(), Next: make([]uint32, len(types)), Vector: types}
	a, err := checkTypes(asUpdate, func(s signature) bool { return s.inMeasures })
	if err == nil && a.Values[len(a.Values)-1].IsVector() != m.GetVector() {
		return errors.New("it gives a value of the other type")
	}
	return err
}

// CheckUpdate returns why an update cannot be run. An [InstructionError] comes only if nothing else is wrong.
func CheckUpdate(u *pb.Update) error {
	a, err := checkTypes(u, func(s signature) bool { return s.inUpdates })
	if err != nil {
		return err
	}
	vectors := 0
	for k, next := range u.GetNext() {
		if a.Values[next].IsVector() != u.GetVector()[k] {
			return fmt.Errorf("state %d gets a value of the other type", k)
		}
		if u.GetVector()[k] {
			vectors++
		}
	}
	if vectors > MaxVectors {
		return fmt.Errorf("it keeps %d vectors from one step to the next, and the limit is %d", vectors, MaxVectors)
	}
	if w := int(u.GetWeights()); w >= len(u.GetVector()) || !u.GetVector()[w] {
		return fmt.Errorf("its weights are state %d, which is not one of its vectors", w)
	}
	if err := checkSamples(u); err != nil {
		return err
	}
	return checkDraws(u.GetProgram())
}
