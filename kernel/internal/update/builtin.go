package update

import (
	"cmp"

	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Of returns a cell's update, with the states that its measures read. The built-in rule is
//
//	velocity = beta*velocity - eta*grad(w + alpha*velocity)
//	w = w + velocity
//
// without the terms that are 0.
func Of(f *pb.Family, r *pb.Rule) *pb.Update {
	if f.GetUpdate() != nil {
		return cmp.Or(f.GetMeasures().GetUpdate(), f.GetUpdate())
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

// alone is the arguments of the kernel for a block of one trajectory of the built-in rule. Each instruction of such a
// block would only wait for the last, and that kernel has the same bits at half the cost.
type alone struct {
	model simd.Model
	state simd.RuleState
}

// newAlone returns nil unless the kernel takes the setting.
func newAlone(s Setting) *alone {
	r := s.BuiltIn
	plainRows := !s.Across && s.D <= MostAcross && s.Batch == 1 && s.Rotation == nil
	if r == nil || !plainRows || s.Ridge || r.GetAlpha() != 0 && r.GetBeta() == 0 {
		return nil
	}
	return &alone{simd.Model{Width: simd.Pad(s.D)}, simd.RuleState{Alpha: r.GetAlpha() + 0, Beta: r.GetBeta()}}
}

func (a *alone) run(b *Block, rows *simd.Register, first int, schedule, retain []float64) {
	m, s := &a.model, &a.state
	m.Rows, m.Stride, m.Y, m.Factors, m.Retains = rows.Data, rows.Stride, rows.Labels, schedule, retain
	s.X, s.Gain, s.Picks = b.states[0], -b.Eta[0], b.Picks[0][first:]
	if s.Beta != 0 {
		s.Speed = b.states[1]
	}
	if b.machine.retain != nil {
		s.Lag = b.states[len(b.states)-1]
	}
	simd.On.RuleAlone(m, s, len(schedule))
}
