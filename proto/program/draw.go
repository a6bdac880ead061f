package program

import (
	"errors"
	"fmt"
	"math"
	"slices"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// InstructionError is a mistake at one instruction of a program that is otherwise well formed.
type InstructionError struct {
	Position int
	Reason   string
}

func (e *InstructionError) Error() string { return e.Reason }

func isDraw(in *pb.Instruction) bool {
	return in.GetOperation() >= pb.Operation_OPERATION_NORMAL && in.GetOperation() <= pb.Operation_OPERATION_STUDENTS
}

// CheckNoise returns why a program is no law of label noise.
func CheckNoise(p *pb.Program) error {
	arities := map[pb.Operation]int{
		pb.Operation_OPERATION_NORMAL: 1, pb.Operation_OPERATION_UNIFORM: 1, pb.Operation_OPERATION_STUDENT: 2,
	}
	if err := check(p, 0, arities); p != nil && err != nil {
		return err
	}
	if !slices.ContainsFunc(p.GetInstructions(), isDraw) {
		return errors.New("it draws nothing, so every label would get the same noise; " +
			"use normal(), uniform() or student(df), and for no noise write noise_sd: 0")
	}
	return checkDraws(p)
}

// checkDraws returns an [InstructionError] for the first draw of a checked program whose operands are not sound.
func checkDraws(p *pb.Program) error {
	for k, in := range p.GetInstructions() {
		if !isDraw(in) {
			continue
		}
		number := p.GetInstructions()[in.GetOperands()[0]]
		x := number.GetNumber()
		if number.GetOperation() != constant || x != math.Trunc(x) || x < 0 || x > math.MaxUint32 {
			return &InstructionError{k, "the number of a draw must be a whole constant, 0 or more"}
		}
		if len(in.GetOperands()) == 1 {
			continue
		}
		switch df := p.GetInstructions()[in.GetOperands()[1]]; {
		case df.GetOperation() != constant:
			return &InstructionError{k, "the df of student must be the same at every draw of a cell; " +
				"write a number or an axis, as in student(3)"}
		case !(df.GetNumber() > 0) || math.IsInf(df.GetNumber(), 0):
			return &InstructionError{k, fmt.Sprintf("the df of student is %v; "+
				"it must be a finite number above 0, as in student(3)", df.GetNumber())}
		}
	}
	return nil
}

// checkSamples refuses one sample's value where only that of the whole batch can stand.
func checkSamples(u *pb.Update) error {
	perSample := PerSample(u.GetProgram())
	for k, next := range u.GetNext() {
		if perSample[next] {
			return fmt.Errorf("state %d gets the value of one sample; it needs their mean", k)
		}
	}
	for k, in := range u.GetProgram().GetInstructions() {
		if op := in.GetOperation(); perSample[k] && (op == gradient || op == pb.Operation_OPERATION_FULL_GRADIENT) {
			return fmt.Errorf("instruction %d, %v, takes the value of one sample", k, in)
		}
	}
	return nil
}
