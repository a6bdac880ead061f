package results_test

import (
	"testing"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Trying each target at each checkpoint would make this test many times slower.
func TestManyTargetsAreMetAmongManyCheckpoints(t *testing.T) {
	const text = "{experiment: risk, repeats: 0, targets: {from: 0.001, to: 0.4, points: 3e4}, " +
		"grid: {sampling: fresh, d: 1, wstar: 1, noise_sd: 0, eta: 1e-4, t: {from: 1, to: 1e5, step: 1}}}"
	s := reportStore(t, t.TempDir(), text, false)
	var tasks []*pb.Task
	reportCheck(t, s.Pending(func(some []*pb.Task) { tasks = some }))
	result := kernel.Prepare(tasks[0].GetFamily().GetProblem(), 0, nil).Run(t.Context(), tasks[0])
	reportCheck(t, s.Commit(tasks, []*pb.TaskResult{result}, nil, nil))
	rows := allRows(t, s, "complexity")
	if len(rows) != 2*3e4 {
		t.Fatalf("%d rows", len(rows))
	}
	exact := result.GetCells()[0].GetExact().GetRisk()
	curves := map[string][]float64{"gd": exact.GetGdRisk(), "sgd": exact.GetExactRisk()}
	for _, row := range rows {
		target, steps := row.Number("target"), int(row.Number("t"))
		if curve := curves[row.Text("method")]; steps < 2 || curve[steps-1] > target || curve[steps-2] <= target {
			t.Fatalf("%v is not the first checkpoint to meet its target", row)
		}
	}
}
