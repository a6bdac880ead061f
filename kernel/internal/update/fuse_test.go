package update

import (
	"testing"

	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

func TestMomentumTakesOnePassBesideItsResidual(t *testing.T) {
	layout := Layout{D: MostAcross, Across: true, Groups: 2, OneRule: true, RowsPerStep: 1}
	m := Compile(Of(&pb.Family{}, &pb.Rule{Beta: 0.9}), Setting{Layout: layout, Batch: 1})
	passes := 0
	for _, in := range m.always {
		if !in.onNumbers() {
			passes++
		}
	}
	if passes != 2 || m.states[0].old != m.states[0].next {
		t.Errorf("a step takes %d passes, and moves w from %p to %p", passes, m.states[0].old, m.states[0].next)
	}
}

func TestATypedStepOfSGDIsOneInstruction(t *testing.T) {
	var b program.Builder
	w := b.Input(program.FirstState)
	gradient := b.Apply(pb.Operation_OPERATION_GRADIENT, w)
	descent := b.Apply(pb.Operation_OPERATION_MULTIPLY, b.Input(program.Eta), gradient)
	sgd := b.Update([]program.State{{Next: b.Apply(pb.Operation_OPERATION_SUBTRACT, w, descent), Vector: true}}, 0)
	m := Compile(sgd, Setting{Layout: Layout{D: 3, Across: true, Groups: 2, OneRule: true, RowsPerStep: 1}, Batch: 1})
	want := 1
	if simd.On.PlainStep == nil {
		want = 2 // the residual and the step
	}
	if len(m.always) != want {
		t.Errorf("a step takes %d instructions, want %d", len(m.always), want)
	}
}
