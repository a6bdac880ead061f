package update

import (
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Of returns a cell's update. The built-in rule is
//
//	velocity = beta*velocity - eta*grad(w + alpha*velocity)
//	w = w + velocity
//
// without the terms that are 0.
func Of(f *pb.Family, r *pb.Rule) *pb.Update {
	if f.GetUpdate() != nil {
		return f.GetUpdate()
	}
	const add, multiply = pb.Operation_OPERATION_ADD, pb.Operation_OPERATION_MULTIPLY
	var b program.Builder
	w, velocity := b.Input(program.FirstState), b.Input(program.FirstState+1)
	plusVelocity := func(x program.Value, factor float64) program.Value {
		if factor == 0 {
			return x
		}
		return b.Apply(add, x, b.Apply(multiply, velocity, b.Constant(factor)))
	}
	gradient := b.Apply(pb.Operation_OPERATION_GRADIENT, plusVelocity(w, r.GetAlpha()))
	descent := b.Apply(multiply, b.Apply(pb.Operation_OPERATION_NEGATE, b.Input(program.Eta)), gradient)
	step := plusVelocity(descent, r.GetBeta())
	return b.Update([]program.State{{Next: b.Apply(add, w, step), Vector: true}, {Next: step, Vector: true}}, 0)
}
