package simulate

import (
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/observe"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/summary"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// This file tells a typed update that overflows from one that computes something like 0/0.

// partial are the operations that may have no finite value on moderate operands.
var partial = []pb.Operation{
	pb.Operation_OPERATION_DIVIDE, pb.Operation_OPERATION_POWER, pb.Operation_OPERATION_SQRT,
	pb.Operation_OPERATION_LOG, pb.Operation_OPERATION_LOG2, pb.Operation_OPERATION_LOG10,
	pb.Operation_OPERATION_MOD,
}

// explainFailures finds the cause for each rule whose first diverged repeat is among those that have just run. It
// reports whether the pacer let it.
func (s *simulation) explainFailures(pacer *job.Pacer, tree *summary.Tree, out []simd.Moments) bool {
	last, _ := observe.RecordOf(s.Family).Index(observe.SampledRisk, len(s.Family.GetCheckpoints())-1)
	for rule := 0; s.Family.GetUpdate() != nil && rule < len(s.Rules); rule++ {
		k := slices.IndexFunc(out, func(m simd.Moments) bool { return m.At(last*len(s.Rules)+rule).Overflowed > 0 })
		if k < 0 || tree.Failures[rule].Found {
			continue
		}
		failure, ok := s.replay(pacer, s.Rules[rule], tree.End()+uint64(k))
		if !ok {
			return false
		}
		tree.Failures[rule] = failure
	}
	return true
}

// replay takes a repeat again, a step at a time, with the partial operations and their operands as further states.
func (s *simulation) replay(pacer *job.Pacer, r *pb.Rule, repeat uint64) (summary.Failure, bool) {
	own := s.Family.GetUpdate()
	u := proto.CloneOf(own)
	kinds := program.Analyse(u).Values
	perSample := program.PerSample(u.GetProgram())
	var watched []uint32
	// A mean is watched as a whole, and is blamed if the last result was moderate.
	last := uint32(len(kinds))
	u.Program.Instructions = append(u.Program.Instructions,
		&pb.Instruction{Operation: pb.Operation_OPERATION_INPUT, Number: program.FirstState})
	kinds = append(kinds, program.NonlinearVector)
	for i, in := range own.GetProgram().GetInstructions() {
		operands := []uint32{last}
		switch op := in.GetOperation(); {
		case slices.Contains(partial, op) && !perSample[i]:
			operands = in.GetOperands()
		case op != pb.Operation_OPERATION_MEAN:
			continue
		}
		watched = append(watched, uint32(i))
		for _, value := range []uint32{uint32(i), operands[0], operands[len(operands)-1]} {
			u.Next = append(u.Next, value)
			u.Vector = append(u.Vector, kinds[value].IsVector())
		}
	}
	c := &Chooser{*s.Case}
	c.Family = proto.CloneOf(s.Family)
	c.Family.Update, c.Family.Measures = u, nil
	if s.Dataset.Rotation != nil {
		c.Features |= feature.NonlinearUpdate // which keeps the layout of rotated samples
	}
	again := newSimulation(c, s.Dataset, &pb.Task{Family: c.Family, Dataset: s.task.GetDataset(), Rules: []*pb.Rule{r}})
	again.start(repeat, 1)
	failure := summary.Failure{Found: true, Repeat: repeat}
	d := s.Dataset.Inputs()
	lost := func(state []float64) bool { return slices.ContainsFunc(state[:min(d, len(state))], isLost) }
	var at observe.Iterate
	for watched != nil && again.Done < job.Last(s.Family) {
		if !again.advance(pacer, 1) {
			return failure, false
		}
		again.runners[0].Read(0, &at)
		if states := len(own.GetNext()); slices.ContainsFunc(at.States[:states], lost) {
			if k := firstUndefined(at.States[states:], d); k >= 0 {
				failure.Step, failure.Instruction = again.Done, watched[k]
			}
			break
		}
	}
	return failure, true
}

func isLost(x float64) bool { return x-x != 0 }

// firstUndefined takes the value and the two operands of some operations. It returns the first that made a NaN of
// moderate operands, or else the first that made an infinity of them, or else −1.
func firstUndefined(values [][]float64, d int) int {
	const moderate = 1e30
	for _, undefined := range []func(float64) bool{math.IsNaN, isLost} {
		for k := range len(values) / 3 {
			result, x, y := values[3*k], values[3*k+1], values[3*k+2]
			for j, value := range result[:min(d, len(result))] {
				if undefined(value) && max(math.Abs(x[j%len(x)]), math.Abs(y[j%len(y)])) < moderate {
					return k
				}
			}
		}
	}
	return -1
}
