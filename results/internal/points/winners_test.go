package points_test

import (
	"testing"

	"github.com/sgdsweep/sgdsweep/results/internal/plan"
	"github.com/sgdsweep/sgdsweep/results/internal/tables"
)

// countingSource counts the readings of its source.
type countingSource struct {
	plan.Source
	readings int
}

func (s *countingSource) Find(read func(func(plan.Key) plan.Stored) error) error {
	s.readings++
	return s.Source.Find(read)
}

func TestACellThatWinsAtEveryXIsReadOnce(t *testing.T) {
	const checkpoints = 200
	layout, stored := computeAll(t, 1, 1, `repeats: 256
grid: {sampling: fresh, d: 10, eta: 0.001, t: {from: 1, to: 200, step: 1}}`)
	source := &countingSource{Source: stored}
	check := tables.NewSet(layout, source).NewTailCheck(t.Context())
	for step := uint64(checkpoints); step > 0; step-- {
		if doubt := check.Doubt(0, step); doubt != "" {
			t.Errorf("a mild step is in doubt at t = %d: %s", step, doubt)
		}
	}
	// The second reading is for an exact risk, if some checkpoint is skewed.
	if source.readings > 2 {
		t.Errorf("the cell was read %d times for %d checkpoints", source.readings, checkpoints)
	}
}
