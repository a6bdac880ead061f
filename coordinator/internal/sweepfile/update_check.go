package sweepfile

import (
	"errors"
	"slices"
	"sort"

	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// This file finds the mistakes that show in what an update is compiled to.

// checkForAnyCell refuses what is wrong whatever the constants are.
func (u *Update) checkForAnyCell() error {
	// With step in the place of every constant, both branches of each if stay. A df waits for its cell.
	step := func(b *program.Builder, _ string) program.Value { return b.Input(program.Step) }
	compiled, err := u.build(step, []string{u.result()})
	if _, waits := errors.AsType[*program.InstructionError](err); err != nil && !waits {
		return u.errorAt(u.Place, "%w; make it smaller", err)
	}
	if err := u.checkLearns(compiled); err != nil {
		return err
	}
	return u.checkDrawnNumbers(compiled)
}

func (u *Update) checkLearns(compiled *pb.Update) error {
	seesData := func(in *pb.Instruction) bool {
		op := in.GetOperation()
		return op == pb.Operation_OPERATION_GRADIENT || op == pb.Operation_OPERATION_MEAN ||
			op == pb.Operation_OPERATION_FULL_GRADIENT
	}
	if !slices.ContainsFunc(compiled.GetProgram().GetInstructions(), seesData) {
		return u.errorAt(u.Place, "%s depends on no call of grad, mean or fullgrad, so it would learn nothing; "+
			"use the gradient, as in w = w - eta*grad(w)", u.result())
	}
	return nil
}

// checkDrawnNumbers refuses a drawn number that is added to a vector, where a vector of draws is almost surely meant.
func (u *Update) checkDrawnNumbers(compiled *pb.Update) error {
	kinds := program.Analyse(compiled).Values
	drawn := make([]bool, len(kinds))
	for k, in := range compiled.GetProgram().GetInstructions() {
		op := in.GetOperation()
		takesDrawn := slices.ContainsFunc(in.GetOperands(), func(operand uint32) bool { return drawn[operand] })
		if !kinds[k].IsVector() {
			drawn[k] = takesDrawn || op >= pb.Operation_OPERATION_NORMAL && op <= pb.Operation_OPERATION_STUDENT
		} else if takesDrawn && (op == pb.Operation_OPERATION_ADD || op == pb.Operation_OPERATION_SUBTRACT) {
			return u.errorAt(u.placeOf(compiled, k), "a drawn number is added to a vector, so all coordinates would "+
				"get the same draw; write normal(d), uniform(d) or student(df, d), "+
				"or if you do mean one draw, multiply it by (i > 0)")
		}
	}
	return nil
}

// CheckEntries refuses a coordinate that d inputs do not have, in what the update was compiled to.
func (u *Update) CheckEntries(compiled *pb.Update, d int) error {
	if program.CheckEntries(compiled.GetProgram(), d) == nil {
		return nil
	}
	instructions := compiled.GetProgram().GetInstructions()
	first := sort.Search(len(instructions), func(k int) bool {
		return program.CheckEntries(&pb.Program{Instructions: instructions[:k+1]}, d) != nil
	})
	return u.errorAt(u.placeOf(compiled, first), "%w", program.CheckEntries(compiled.GetProgram(), d))
}
