package points

import (
	"testing"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

func TestOnlyAStartThatRoundingMakesIsEarly(t *testing.T) {
	// A large model takes its first step at x = 800. The smaller and better one starts at the given x.
	for start, want := range map[float64]int{400: 0, 800: 0, 1000: 1, 1600: 0} {
		rivals := []candidate{
			rival(0, 0, 1, 800, 9), rival(1, 0, 4, 3200, 5),
			rival(2, 1, start/25, start, 2), rival(3, 1, 128, 3200, 1),
		}
		c := &Collector{spec: &pb.Figure{}, wholeCells: true}
		if got := early(c.best(rivals, 0), rivals); got != want {
			t.Errorf("with a rival from x = %g, %d points are early, want %d", start, got, want)
		}
	}
}
