package problem

import (
	"math"
	"testing"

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
