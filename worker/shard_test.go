package worker

import (
	"testing"
	"time"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

func TestSlowSavingLengthensOnlyTheDefaultInterval(t *testing.T) {
	for _, c := range []struct {
		share      float64
		took, want time.Duration
	}{
		{0.05, time.Second, time.Minute},
		{0.05, 10 * time.Second, 190 * time.Second},
		{0, 10 * time.Second, time.Minute},
	} {
		under := computation{every: time.Minute, lease: &pb.LeaseResponse{SavingShare: c.share}}
		if got := under.pauseAfter(c.took).Round(time.Millisecond); got != c.want {
			t.Errorf("a share of %g and a save of %s give %s, not %s", c.share, c.took, got, c.want)
		}
	}
}
