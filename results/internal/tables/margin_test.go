package tables

import (
	"math"
	"slices"
	"testing"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/plan"
)

// freshCell runs 30 steps of 0.05 on fresh samples in 8 dimensions. Unless wstar is given, each dataset draws its own.
func freshCell(t *testing.T, seed uint64, datasets int, repeats uint64, wstar *pb.Vector) *cell {
	t.Helper()
	problem := &pb.Problem{
		Experiment: pb.Experiment_EXPERIMENT_RISK, Seed: seed, D: 8, NoiseSd: 1, PriorSd: 1,
		Spectrum: ones(), Laws: []pb.Law{pb.Law_LAW_GAUSSIAN}, Wstar: wstar,
	}
	family := &pb.Family{Problem: problem, Checkpoints: []uint64{30}, Batch: 1, Sampling: pb.Sampling_SAMPLING_FRESH}
	c := &plan.Cell{Family: family, Rule: &pb.Rule{Eta: 0.05}, Repeats: repeats, Datasets: datasets}
	c.Risk = kernel.NewRiskPool(family, datasets)
	for k := range uint32(datasets) {
		task := &pb.Task{Family: family, Rules: []*pb.Rule{c.Rule}, Dataset: k, End: repeats, Exact: true}
		result := kernel.Prepare(problem, k, nil).Run(t.Context(), task).GetCells()[0]
		c.Risk.Add(kernel.Outcome{Exact: result.GetExact(), Summary: result.GetSummaries()[0]})
	}
	return &cell{Cell: c}
}

func ones() *pb.Vector { return kernel.NewVector(slices.Repeat([]float64{1}, 8)) }

func TestIntervalsCoverTheTruthWithFewDatasets(t *testing.T) {
	const seeds = 1000
	// The risk is linear in each w*_i², whose mean is 1.
	fixed := freshCell(t, 0, 1, 1, ones())
	truth := fixed.Risk.Curve()[0].Exact
	for _, datasets := range []int{2, 5, 20} {
		var byStudent, byTwoErrors, falseAlarms int
		for seed := range uint64(seeds) {
			c := freshCell(t, seed, datasets, 4, nil)
			p := c.Risk.Curve()[0]
			miss := math.Abs(p.Risk.Value - truth)
			if miss <= Margin(p.Risk.SE, freedom(c)) {
				byStudent++
			}
			if miss <= 2*p.Risk.SE {
				byTwoErrors++
			}
			if isOutlier(math.Abs(p.Risk.Value-p.Exact), p.RepeatSE, c.Repeats) {
				falseAlarms++
			}
		}
		t.Logf("%d datasets: Student's t covers %d of %d, two errors %d", datasets, byStudent, seeds, byTwoErrors)
		if byStudent < 920 || byStudent > 980 || falseAlarms > 0 {
			t.Errorf("%d datasets: %d of %d covered, with %d false alarms", datasets, byStudent, seeds, falseAlarms)
		}
	}
}

func TestMarginsAreThoseOfStudentsT(t *testing.T) {
	// With 1 and 2 degrees of freedom the quantile has a closed form, and with many it is the normal one.
	for freedom, want := range map[float64]float64{
		1: math.Tan(0.475 * math.Pi), 2: 0.95 * math.Sqrt(2/(1-0.95*0.95)), 1e12: math.Sqrt2 * math.Erfinv(0.95),
	} {
		if got := Margin(3, freedom); !(math.Abs(got-3*want) < 1e-3) {
			t.Errorf("with %g degrees of freedom the margin is %g, want %g", freedom, got, 3*want)
		}
	}
}
