package problem

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

func TestBothCoordinatesOfATableGiveTheSameRisk(t *testing.T) {
	data := &pb.Data{D: 3}
	for k := range 4 * 7 {
		data.Values = append(data.Values, math.Sin(float64(k*k)))
	}
	p := &pb.Problem{Experiment: pb.Experiment_EXPERIMENT_RISK, D: 3, N: 5, Data: &pb.DataRef{Rows: 7}}
	rotated := NewDataset(p, 0, NewTable(data))
	own := rotated.For(feature.NonlinearUpdate)
	if rotated.For(feature.LinearMethods) != rotated || own.X.Row(0)[0] != data.GetValues()[4*rotated.rows[0]] {
		t.Fatal("only an update that is not linear is to see the file's own rows")
	}
	w := []float64{0.3, -1, 2}
	got := rotated.Risk(rotated.Table.Rotate(w), rotated.Wstar)
	if want := own.Risk(linalg.Padded(w), own.Wstar); math.Abs(got-want) > 1e-12*want {
		t.Errorf("the risk is %v when rotated, and %v when not", got, want)
	}
}

func drawn(n, d int) *Dataset {
	return Draw(&pb.Problem{
		Experiment: pb.Experiment_EXPERIMENT_RISK, N: uint32(n), D: uint32(d), NoiseSd: 1, PriorSd: 1,
		Spectrum: &pb.Vector{Values: slices.Repeat([]float64{1}, d)}, Laws: []pb.Law{pb.Law_LAW_GAUSSIAN},
	}, 0, nil)
}

func TestOnlyAFamilyThatNeedsItDecomposes(t *testing.T) {
	ds := drawn(9, 4)
	if own := ds.For(feature.NonlinearUpdate); own.V != nil || ds.V != nil || own.X != ds.X {
		t.Error("an update that is not linear is to get the rows, and no decomposition")
	}
	if rank := len(ds.For(feature.LinearMethods).Values); rank != 4 {
		t.Errorf("a linear method sees the rank %d, want 4", rank)
	}
}

func TestBothLossFormsGiveTheSumOverTheRows(t *testing.T) {
	const n, d = 1200, 300
	ds := drawn(n, d)
	w := linalg.Vector(d + 1)
	for j := range d {
		w[j] = math.Sin(float64(j))
	}
	w[d] = -1
	want := 0.0
	for i := range n {
		want += math.Pow(floats.Dot(ds.X.Row(i)[:d], w[:d])-ds.Y[i], 2)
	}
	for steps, columns := range map[uint64]int{10: d + 1, 4 * n: n} {
		form := ds.LossForm(&pb.Family{Batch: 1, Checkpoints: []uint64{steps}})
		residuals := form.Combine(w)
		if got := floats.Dot(residuals, residuals); form.Cols != columns || math.Abs(got-want) > 1e-12*want {
			t.Errorf("t = %d: %d columns give %v, want %d and %v", steps, form.Cols, got, columns, want)
		}
	}
}
