package sample

import (
	"slices"
	"testing"

	"github.com/sgdsweep/sgdsweep/kernel/internal/random"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

func TestEpochsTakeEveryRowOnceAndShuffleWhenTheirSamplingSays(t *testing.T) {
	const n = 20
	for sampling, want := range map[pb.Sampling][2]bool{
		pb.Sampling_SAMPLING_CYCLIC: {false, false}, pb.Sampling_SAMPLING_SHUFFLE_ONCE: {true, false},
		pb.Sampling_SAMPLING_RESHUFFLE: {true, true},
	} {
		p := kinds[sampling].newPicker()
		p.Seed(random.Address{1, 2, 3, 4}, 0, n)
		rows := make([]uint32, 2*n)
		p.Fill(rows[:7])
		p.Fill(rows[7:])
		first, second := rows[:n], rows[n:]
		shuffled := [2]bool{!slices.IsSorted(first), !slices.Equal(first, second)}
		slices.Sort(first)
		slices.Sort(second)
		if shuffled != want || !slices.Equal(rows, slices.Repeat(random.Identity(n), 2)) {
			t.Errorf("%v: the epochs are shuffled %v, and have the rows %v", sampling, shuffled, rows)
		}
	}
}
