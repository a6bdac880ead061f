package update

import (
	"slices"
	"testing"

	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Other threads may be reading the row, so not even its padding is written.
func TestAStepWithANormOnlyReadsItsRow(t *testing.T) {
	var b program.Builder
	g := b.Apply(pb.Operation_OPERATION_GRADIENT, b.Input(program.FirstState))
	next := b.Apply(pb.Operation_OPERATION_MULTIPLY, g, b.Apply(pb.Operation_OPERATION_DOT, g, g))
	m := Compile(b.Update([]program.State{{Next: next, Vector: true}}, 0), Setting{D: 2, OneRow: true})
	row := []float64{3, 4, 0, 0, 0, 0, 0, 1e-200}
	run := m.NewTrajectory()
	m.Begin(1)
	m.Step(run, 1, 0, &Sample{X: row, Y: -2})
	if got := run.Vectors[0][:2]; !slices.Equal(got, []float64{600, 800}) || row[7] == 0 {
		t.Errorf("g·‖g‖² is %v, and the row has become %v", got, row)
	}
}
