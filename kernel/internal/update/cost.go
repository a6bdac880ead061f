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
		case lacksVectorInstruction(op):
			sum += 8 * d
		default:
			sum += 0.015 * d
		}
	}
	return sum
}

// MeasureNanoseconds is what a family's measures cost in d dimensions, given what a full gradient does.
func MeasureNanoseconds(measures *pb.Measures, d, fullGradient float64) (sum float64) {
	types := stateTypes(measures)
	for _, m := range measures.GetMeasures() {
		if m.GetProgram() != nil {
			asUpdate := &pb.Update{Program: m.GetProgram(), Next: make([]uint32, len(types)), Vector: types}
			sum += Nanoseconds(asUpdate, d, 20, 0, fullGradient)
			sum += 0.2 * d * float64(len(m.GetProgram().GetInstructions())) // one run's vectors are not in the cache
		}
	}
	return sum
}

// FactorNanoseconds is what one step's schedule, average and batch cost to evaluate.
func FactorNanoseconds(f *pb.Family) (sum float64) {
	for _, p := range []*pb.Program{f.GetSchedule(), f.GetAverage(), f.GetBatchSchedule()} {
		for _, in := range p.GetInstructions() {
			switch op := in.GetOperation(); {
			case op == pb.Operation_OPERATION_CONSTANT:
			case op == pb.Operation_OPERATION_POWER, lacksVectorInstruction(op):
				sum += 16
			default:
				sum += 3
			}
		}
	}
	return sum
}

func lacksVectorInstruction(op pb.Operation) bool {
	return op >= pb.Operation_OPERATION_LOG && op <= pb.Operation_OPERATION_EQUAL || op == pb.Operation_OPERATION_MOD
}

func hasQuickExponent(u *pb.Update, in *pb.Instruction) bool {
	exponent := u.GetProgram().GetInstructions()[in.GetOperands()[1]]
	return exponent.GetOperation() == pb.Operation_OPERATION_CONSTANT && quickPower(exponent.GetNumber())
}
