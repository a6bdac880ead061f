package program

import (
	"errors"
	"fmt"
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
	broadcast = pb.Operation_OPERATION_BROADCAST
	gradient  = pb.Operation_OPERATION_GRADIENT
	dot       = pb.Operation_OPERATION_DOT
)

// State is a value that an update keeps from one step to the next.
type State struct {
	Next   Value
	Vector bool
}

// Update returns the update whose result is one of some states. It leaves out all that the result does not need,
// and numbers the states as it meets them, so that their names and order do not matter.
func (b *Builder) Update(states []State, result int) *pb.Update {
	u := &pb.Update{Program: &pb.Program{}}
	emitted := map[Value]uint32{}
	met := []int{result}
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
	for _, in := range instructions {
		if in.GetOperation() == gradient {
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
		a.Values[i] = a.classify(in)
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
			values[i] = in.GetOperation() == gradient || in.GetOperation() == input && state >= 0 && states[state] ||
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

// classify takes every vector that a gradient reaches for linear. If one is not, its new value shows it.
func (a Analysis) classify(in *pb.Instruction) Kind {
	op := in.GetOperation()
	switch k := int(in.GetNumber()); {
	case op == constant, op == input && k < Spectrum:
		return Number
	case op == input && k == Spectrum:
		return Factor
	case op == input:
		return a.States[k-FirstState]
	}
	x := a.Values[in.GetOperands()[0]]
	y := a.Values[in.GetOperands()[len(in.GetOperands())-1]]
	linear := false
	switch op {
	case pb.Operation_OPERATION_ADD, pb.Operation_OPERATION_SUBTRACT, pb.Operation_OPERATION_NEGATE, gradient:
		linear = x == Linear && y == Linear
	case pb.Operation_OPERATION_MULTIPLY:
		linear = min(x, y) < Linear && max(x, y) == Linear
	case pb.Operation_OPERATION_DIVIDE:
		linear = x == Linear && y < Linear
	}
	vector := op == broadcast || op == gradient || op != dot && (x.IsVector() || y.IsVector())
	return kindOf(vector, op == gradient || max(x, y) >= Linear, linear)
}

// onVectors are the operations that may have one as an operand.
var onVectors = []pb.Operation{
	pb.Operation_OPERATION_ADD, pb.Operation_OPERATION_SUBTRACT, pb.Operation_OPERATION_MULTIPLY,
	pb.Operation_OPERATION_DIVIDE, pb.Operation_OPERATION_POWER, pb.Operation_OPERATION_NEGATE,
	pb.Operation_OPERATION_MIN, pb.Operation_OPERATION_MAX, pb.Operation_OPERATION_SQRT,
	pb.Operation_OPERATION_ABS, pb.Operation_OPERATION_SIGN, gradient, dot,
}

// CheckUpdate returns why an update cannot be run.
func CheckUpdate(u *pb.Update) error {
	states := len(u.GetNext())
	arities := map[pb.Operation]int{broadcast: 1, gradient: 1, dot: 2}
	if err := check(u.GetProgram(), FirstState+states, arities); err != nil {
		return err
	}
	instructions := u.GetProgram().GetInstructions()
	if states == 0 || len(u.GetVector()) != states || !u.GetVector()[0] ||
		int(slices.Max(u.GetNext())) >= len(instructions) {
		return errors.New("each state needs an instruction and a type, and the first must be a vector")
	}
	a := Analyse(u)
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
	for k, in := range instructions {
		for _, operand := range in.GetOperands() {
			op, vector := in.GetOperation(), a.Values[operand].IsVector()
			if vector && !slices.Contains(onVectors, op) || !vector && (op == gradient || op == dot) {
				return fmt.Errorf("instruction %d, %v, has an operand of the wrong type", k, in)
			}
		}
	}
	return nil
}
