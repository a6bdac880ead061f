package risk

import (
	"fmt"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/observe"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/summary"
	"github.com/sgdsweep/sgdsweep/proto/parameter"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

func smallTask() *pb.Task {
	p := &pb.Problem{
		Experiment: pb.Experiment_EXPERIMENT_RISK, N: 5, D: 3, NoiseSd: 1, PriorSd: 1, Kurtosis: 3,
		Spectrum: &pb.Vector{Values: []float64{1, 0.5, 0.2, 0.1}[:3]}, Laws: []pb.Law{pb.Law_LAW_TERNARY},
	}
	f := &pb.Family{Problem: p, Checkpoints: []uint64{12}, Batch: 1, Sampling: pb.Sampling_SAMPLING_REPLACEMENT}
	return &pb.Task{Family: f, Rules: []*pb.Rule{{Eta: 0.1}}, End: 1}
}

func sampledRisk(t *testing.T, task *pb.Task) float64 {
	f := task.GetFamily()
	if err := (Experiment{}).Check(f, false); err != nil {
		t.Fatal(err)
	}
	tree := summary.NewTree(1, observe.RecordOf(f).Len(), 0)
	Experiment{}.Simulate(job.NewPacer(t.Context()), problem.NewDataset(f.GetProblem(), 0, nil), task, tree)
	return summary.Of(tree.Summaries(0)[0], 0).Average()
}

// variants returns the small task with each word of a parameter, or else as it is and with another value.
func variants(p parameter.Parameter) []*pb.Task {
	tasks := []*pb.Task{smallTask(), smallTask()}
	for len(tasks) < len(p.Words) {
		tasks = append(tasks, smallTask())
	}
	message := func(k int) proto.Message {
		f := tasks[k].GetFamily()
		return []proto.Message{f.GetProblem(), f, tasks[k].GetRules()[0]}[p.Level-parameter.OfProblem]
	}
	var b program.Builder
	f := tasks[1].GetFamily()
	switch {
	case p.Words != nil:
		for k, task := range tasks {
			if p.Name == "law" {
				task.Family.Problem.Laws[0] = pb.Law(k + 1)
			} else {
				p.SetNumber(message(k), float64(k+1))
			}
			if task.GetFamily().GetSampling() == pb.Sampling_SAMPLING_FRESH {
				task.Family.Problem.N = 0
			}
		}
	case p.Name == "t":
		f.Checkpoints[0]++
	case p.Name == "d":
		f.Problem.D, f.Problem.Spectrum.Values = 4, f.GetProblem().GetSpectrum().GetValues()[:4]
	case p.IsUpdate:
		next := b.Apply(pb.Operation_OPERATION_GRADIENT, b.Input(program.FirstState))
		p.SetMessage(message(1), b.Update([]program.State{{Next: next, Vector: true}}, 0))
	case p.OfStep:
		p.SetMessage(message(1), b.Program(b.Constant(0.5)))
	case p.PerCoordinate:
		p.SetMessage(message(1), &pb.Vector{Values: []float64{0.3, 0.6, 0.9}})
	case p.Whole:
		p.SetNumber(message(1), p.Number(message(1))+3)
	default:
		p.SetNumber(message(1), p.Number(message(1))+0.25)
	}
	return tasks
}

// A parameter or a word that is declared and has no arithmetic is refused, or gives the same risk as another.
func TestEveryDeclaredParameterAndWordIsImplemented(t *testing.T) {
	for _, p := range parameter.All() {
		if !p.In(pb.Experiment_EXPERIMENT_RISK) {
			continue
		}
		var risks []float64
		for k, task := range variants(p) {
			risk := sampledRisk(t, task)
			if same := slices.Index(risks, risk); same >= 0 {
				t.Errorf("%s: its values number %d and %d give the same risk, %v", p.Name, same+1, k+1, risk)
			}
			risks = append(risks, risk)
		}
	}
}

func TestAFeatureWithoutArithmeticIsRefused(t *testing.T) {
	f := smallTask().GetFamily()
	f.Particles = 2
	if err := (Experiment{}).Check(f, false); fmt.Sprint(err) != "experiment risk has no arithmetic for particles" {
		t.Errorf("got %v", err)
	}
}
