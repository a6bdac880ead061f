package exact

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

func startedFamily(n, latent uint32) *pb.Family {
	p := &pb.Problem{
		Experiment: pb.Experiment_EXPERIMENT_RISK, D: 4, N: n, Latent: latent, NoiseSd: 0.5, PriorSd: 1,
		Spectrum: &pb.Vector{Values: []float64{1, 0.5, 0.2, 0.1, 0.1}[:max(4, latent)]},
		Laws:     []pb.Law{pb.Law_LAW_GAUSSIAN},
	}
	return &pb.Family{Problem: p, Batch: 1, Start: &pb.Vector{Values: []float64{1, -2, 0.5, 3}}}
}

func near(x, y float64) bool { return math.Abs(x-y) <= 1e-9*y }

// Step k takes k of three rows, so three steps have 3⁶ outcomes.
func TestAStartAndAGrowingBatchGiveTheMeanOverAllChoicesOfRows(t *testing.T) {
	const outcomes = 729
	data := &pb.Data{D: 4, TestRows: 2, Values: []float64{
		1, 0, 2, -1, 1, 0, 1, 1, 2, -1, 1, 1, 0, 0, 2, 2, 0, 1, 1, 0, -1, 1, 1, 0, 1,
	}}
	for _, table := range []*problem.Table{nil, problem.NewTable(data)} {
		for _, latent := range []uint32{0, 5} {
			var b program.Builder
			f := startedFamily(3, latent)
			f.Sampling, f.Checkpoints = pb.Sampling_SAMPLING_REPLACEMENT, []uint64{3}
			f.Batch, f.BatchSchedule = 3, b.Program(b.Input(0))
			r := &pb.Rule{Eta: 0.2, Beta: 0.5, Ridge: 0.3}
			ds := problem.NewDataset(f.GetProblem(), 0, table)
			own := ds.For(feature.NonlinearUpdate)
			want := own.Floor
			for picks := range outcomes {
				w, velocity := slices.Clone(f.GetStart().GetValues()), make([]float64, 4)
				for batch := 1; batch <= 3; batch++ {
					floats.Scale(r.GetBeta(), velocity)
					floats.AddScaled(velocity, -r.GetEta()*r.GetRidge(), w)
					for range batch {
						x, y := own.X.Row(picks % 3)[:4], own.Y[picks%3]
						floats.AddScaled(velocity, -r.GetEta()*(floats.Dot(x, w)-y)/float64(batch), x)
						picks /= 3
					}
					floats.Add(w, velocity)
				}
				want += own.Risk(w, own.Wstar) / outcomes
			}
			got := Values(job.NewPacer(t.Context()), ds, f, r, true).GetRisk().GetExactRisk()
			if !near(got[0], want) {
				t.Errorf("data %v, latent %d: exact_risk is %v, want %v", table != nil, latent, got, want)
			}
		}
	}
}

// The result, w and the gradient's last step are three states, of which the first two begin at the start.
func TestAStartedUpdateHasTheValuesOfTheRuleThatItSpells(t *testing.T) {
	const add, multiply = pb.Operation_OPERATION_ADD, pb.Operation_OPERATION_MULTIPLY
	var b, weight program.Builder
	sum := func(a float64, x program.Value, c float64, y program.Value) program.Value {
		return b.Apply(add, b.Apply(multiply, x, b.Constant(a)), b.Apply(multiply, y, b.Constant(c)))
	}
	average, w, v := b.Input(program.FirstState), b.Input(program.FirstState+1), b.Input(program.FirstState+2)
	v = sum(0.9, v, -0.01, b.Apply(pb.Operation_OPERATION_GRADIENT, w))
	w = b.Apply(add, w, v)
	states := []program.State{{Next: sum(0.75, average, 0.25, w)}, {Next: w}, {Next: v}}
	for k := range states {
		states[k].Vector = true
	}
	typed, builtIn := startedFamily(0, 0), startedFamily(0, 0)
	typed.Update = b.Update(states, 0)
	typed.Update.Weights = 1
	builtIn.Average = weight.Program(weight.Constant(0.25))
	values := func(f *pb.Family, r *pb.Rule) []float64 {
		f.Sampling, f.Checkpoints = pb.Sampling_SAMPLING_FRESH, []uint64{0, 1, 20, 500, 1e6}
		e := Values(job.NewPacer(t.Context()), problem.NewDataset(f.GetProblem(), 0, nil), f, r, false).GetRisk()
		return append(e.GetGdRisk(), e.GetExactRisk()...)
	}
	got := values(typed, &pb.Rule{Eta: 1, Ridge: 0.1})
	want := values(builtIn, &pb.Rule{Eta: 0.01, Beta: 0.9, Ridge: 0.1})
	if len(got) != 10 || !slices.EqualFunc(got, want, near) {
		t.Errorf("the update has\n%v, and the built-in rule\n%v", got, want)
	}
}

func TestAFormulaForTheNoiseKeepsTheExactValuesOnlyOnATrainingSet(t *testing.T) {
	noisy := feature.Named("spectrum", "noise_formula")
	if got := For(noisy | feature.Named("sampling: fresh")); got != (Formulas{}) {
		t.Errorf("fresh samples have %+v", got)
	}
	if got := For(noisy | feature.Named("n", "sampling: replacement")); !got.GD || !got.Finite || got.Bounds {
		t.Errorf("a training set has %+v", got)
	}
}
