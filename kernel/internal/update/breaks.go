package update

import (
	"slices"

	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// smooth lists the operations that keep a factor smooth in the spectrum. Any other may make a jump or a corner.
var smooth = []pb.Operation{
	pb.Operation_OPERATION_INPUT, pb.Operation_OPERATION_BROADCAST, pb.Operation_OPERATION_ADD,
	pb.Operation_OPERATION_SUBTRACT, pb.Operation_OPERATION_MULTIPLY, pb.Operation_OPERATION_DIVIDE,
	pb.Operation_OPERATION_NEGATE, pb.Operation_OPERATION_POWER, pb.Operation_OPERATION_SQRT,
}

// breaks returns the rising variances at which a factor of a linear update may leave the smooth piece that the
// variance below is on. Where a break can move from step to step, that is all of them.
func breaks(u *pb.Update, a program.Analysis, variances []float64, eta float64, scheduled bool) (found []float64) {
	instructions := u.GetProgram().GetInstructions()
	varies := make([]bool, len(instructions))
	var rough []uint32
	for i, in := range instructions {
		k := int(in.GetNumber())
		varies[i] = in.GetOperation() == pb.Operation_OPERATION_INPUT &&
			k != program.Spectrum && (k != program.Eta || scheduled) ||
			slices.ContainsFunc(in.GetOperands(), func(operand uint32) bool { return varies[operand] })
		if a.Values[i] == program.Factor && !slices.Contains(smooth, in.GetOperation()) {
			rough = append(rough, uint32(i))
		}
	}
	if len(rough) == 0 {
		return nil
	}
	sorted := slices.Sorted(slices.Values(variances))
	if slices.ContainsFunc(rough, func(i uint32) bool { return varies[i] }) {
		return sorted
	}
	p := newProbe(u, a, sorted, 0)
	p.run(1, eta)
	for j := 1; j < len(sorted); j++ {
		if slices.ContainsFunc(rough, func(i uint32) bool { return !p.continues(i, j) }) {
			found = append(found, sorted[j])
		}
	}
	return found
}

// continues reports whether an instruction does at the j-th variance what it does at the one before: it passes on the
// same operand with the same sign, or else gives the same number.
func (p *probe) continues(instruction uint32, j int) bool {
	before, now := p.at(instruction, j-1, 0), p.at(instruction, j, 0)
	passes := false
	for _, operand := range p.instructions[instruction].GetOperands() {
		for _, sign := range [...]float64{1, -1} {
			same := now == sign*p.at(operand, j, 0)
			if same != (before == sign*p.at(operand, j-1, 0)) {
				return false
			}
			passes = passes || same
		}
	}
	return passes || now == before
}
