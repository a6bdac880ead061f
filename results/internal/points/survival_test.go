package points

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSurvivalOfManyRunsHasFewPointsThatAreExact(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	runs := []float64{math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1)}
	for range 100_000 {
		runs = append(runs, random.NormFloat64()/random.NormFloat64())
	}
	survival := func() []Point {
		h := histogram{bins: map[uint64]bin{}}
		for _, x := range runs {
			h.add(x)
		}
		return h.points(true)
	}
	points := survival()
	if len(points) > mostBins || len(points) < mostBins/2 {
		t.Fatalf("%d points, want between half of %d and all", len(points), mostBins)
	}
	slices.Sort(runs)
	for _, p := range points {
		below, found := slices.BinarySearch(runs, p.X)
		if want := float64(len(runs)-below) / float64(len(runs)); !found || p.Y != want {
			t.Fatalf("the share from %g is %g, want %g", p.X, p.Y, want)
		}
	}
	if !slices.Equal(points, survival()) {
		t.Error("the points depend on the order of the runs")
	}
}
