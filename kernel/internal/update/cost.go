package update

import (
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Nanoseconds is what a step of an update costs in d dimensions, given what any instruction and each kind of
// gradient do.
func Nanoseconds(u *pb.Update, d, instruction, gradient, fullGradient float64) float64 {
	a := program.Analyse(u)
	sum := 2 * instruction
	perSample := program.PerSample(u.GetProgram())
	for i, in := range u.GetProgram().GetInstructions() {
		sum += instruction / 2
		if perSample[i] {
			sum += gradient / 2
			continue
		}
		switch op := in.GetOperation(); {
		case !a.Values[i].IsVector() || op == pb.Operation_OPERATION_INPUT:
		case op == pb.Operation_OPERATION_FULL_GRADIENT:
			sum += fullGradient
		case op == pb.Operation_OPERATION_GRADIENT:
			sum += gradient
		case op == pb.Operation_OPERATION_SQRT, op == pb.Operation_OPERATION_DIVIDE:
			sum += 0.12 * d
		case op == pb.Operation_OPERATION_POWER && !hasQuickExponent(u, in):
			sum += 40 * d
		case op >= pb.Operation_OPERATION_LOG && op <= pb.Operation_OPERATION_EQUAL, op == pb.Operation_OPERATION_MOD:
			sum += 8 * d // they have no vector instruction
		default:
			sum += 0.015 * d
		}
	}
	return sum
}

func hasQuickExponent(u *pb.Update, in *pb.Instruction) bool {
	exponent := u.GetProgram().GetInstructions()[in.GetOperands()[1]]
	return exponent.GetOperation() == pb.Operation_OPERATION_CONSTANT && quickPower(exponent.GetNumber())
}
