package update

import (
	"testing"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

func TestMomentumTakesOnePassBesideItsResidual(t *testing.T) {
	layout := Layout{D: 3, Across: true, Groups: 2, OneRule: true, RowsPerStep: 1}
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
