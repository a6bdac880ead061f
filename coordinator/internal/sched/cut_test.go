package sched

import (
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

func TestPiecesHaveSmallResultsAndMakeUpTheirTask(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 100 {
		f := &pb.Family{
			Sampling: pb.Sampling_SAMPLING_FRESH, Checkpoints: make([]uint64, 1+r.IntN(1<<r.IntN(21))),
		}
		first := r.Uint64N(100)
		whole := &pb.Task{
			Family: f, Rules: make([]*pb.Rule, 1+r.IntN(20)), First: first, End: first + 1 + r.Uint64N(2000),
			Keep: r.Uint64N(2000),
		}
		quantities := 1 + r.IntN(MaxQuantities>>r.IntN(10))
		cost := kernel.Cost{Repeat: 1e-9, Grain: 64, PerCell: 1, Quantities: quantities}
		var repeats uint64
		for b := (&backlog{[]*pb.Task{whole}}); len(b.tasks) > 0; {
			piece := b.takePiece(cost, 1, 1)
			cells, size := uint64(len(piece.GetRules())), piece.GetEnd()-piece.GetFirst()
			repeats += cells * size
			tooManyRuns := float64(cells)*KeptValues(piece) > MaxKept && cells*size > 1
			oneNode := bits.OnesCount64(size) == 1 && piece.GetFirst()%size == 0
			tooManyNodes := quantities > maxValues && (!oneNode || (bits.Len64(size)-1)*quantities > 2*MaxQuantities)
			if size == 0 || piece.GetKeep() != whole.GetKeep() || tooManyRuns || tooManyNodes {
				t.Fatalf("a piece has %d cells and repeats %d to %d, with %d quantities and %d values in a run",
					cells, piece.GetFirst(), piece.GetEnd(), quantities, RunValues(f))
			}
		}
		if want := uint64(len(whole.GetRules())) * (whole.GetEnd() - first); repeats != want {
			t.Fatalf("the pieces have %d repeats, want %d", repeats, want)
		}
	}
}
