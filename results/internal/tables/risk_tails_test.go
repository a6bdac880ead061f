package tables

import (
	"testing"

	"github.com/sgdsweep/sgdsweep/kernel"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// The largest step that is spared the check must be far from unstable by the exact recursion too.
func TestMildStepsAreFarFromUnstable(t *testing.T) {
	const steps = 300
	for _, n := range []uint32{4, 40} {
		for _, batch := range []uint32{1, 16} {
			for _, beta := range []float64{0, 0.9} {
				problem := &pb.Problem{
					Experiment: pb.Experiment_EXPERIMENT_RISK, N: n, D: 8, Spectrum: ones(), Wstar: ones(),
					Laws: []pb.Law{pb.Law_LAW_GAUSSIAN},
				}
				f := &pb.Family{
					Problem: problem, Checkpoints: []uint64{steps}, Batch: batch,
					Sampling: pb.Sampling_SAMPLING_REPLACEMENT,
				}
				rule := &pb.Rule{Eta: 1, Beta: beta}
				for !new(TailCheck).isMild(f, rule, steps) && rule.GetEta() > 1e-4 {
					rule.Eta *= 0.95
				}
				if rule.GetEta() <= 1e-4 {
					t.Fatalf("no step is mild in %v", f)
				}
				rule.Eta *= 2
				task := &pb.Task{Family: f, Rules: []*pb.Rule{rule}, Exact: true, Costly: true}
				e := kernel.Prepare(problem, 0, nil).Run(t.Context(), task).GetCells()[0].GetExact().GetRisk()
				if !(e.GetExactRisk()[0] < e.GetInitialRisk()) {
					t.Errorf("%v in %v raises the risk to %g", rule, f, e.GetExactRisk()[0])
				}
			}
		}
	}
}

func TestAStepIsNotMildUnderHeavyTailsOrARaisingSchedule(t *testing.T) {
	var b program.Builder
	for _, c := range []struct {
		law      pb.Law
		schedule *pb.Program
		mild     bool
	}{
		{pb.Law_LAW_GAUSSIAN, b.Program(b.Constant(1)), true},
		{pb.Law_LAW_GAUSSIAN, b.Program(b.Input(0)), false},
		{pb.Law_LAW_TERNARY, nil, false},
		{pb.Law_LAW_LAPLACE, nil, false},
	} {
		f := &pb.Family{Problem: &pb.Problem{Spectrum: ones(), Laws: []pb.Law{c.law}}, Batch: 1, Schedule: c.schedule}
		if new(TailCheck).isMild(f, &pb.Rule{Eta: 0.01}, 100) != c.mild {
			t.Errorf("mild should be %v in %v", c.mild, f)
		}
	}
}
