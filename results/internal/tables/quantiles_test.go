package tables

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// sampleOf streams values in pieces of a few runs.
func sampleOf(values []float64, datasets, series int) sample {
	each := len(values) / datasets
	return sample{datasets, each / series, series, func(visit func(int, []float64)) error {
		for dataset := range datasets {
			for piece := range slices.Chunk(values[dataset*each:][:each], 37*series) {
				visit(dataset, piece)
			}
		}
		return nil
	}}
}

func sameNumber(a, b float64) bool {
	return a == b || math.IsNaN(a) && math.IsNaN(b) || isFinite(a-b) && math.Abs(a-b) <= 1e-9*math.Abs(b)
}

// woodruffBySorting follows the definitions, for finite values.
func woodruffBySorting(values []float64, datasets int, p float64) estimate {
	sorted := slices.Sorted(slices.Values(values))
	at := func(p float64) float64 {
		rank, weight := math.Modf(p * float64(len(sorted)-1))
		below := sorted[int(rank)]
		return below + weight*(sorted[min(int(rank)+1, len(sorted)-1)]-below)
	}
	units := datasets
	if units == 1 {
		units = len(values)
	}
	shares := make([]float64, units)
	for k, v := range values {
		if v <= at(p) {
			shares[k/(len(values)/units)] += float64(units) / float64(len(values))
		}
	}
	s := stat.StdDev(shares, nil) / math.Sqrt(float64(units))
	if !(p-s > 0 && p+s < 1) || datasets > 1 && float64(datasets)*min(p, 1-p) < 1.999 {
		return estimate{at(p), math.NaN()}
	}
	return estimate{at(p), (at(p+s) - at(p-s)) / 2}
}

func TestQuantilesEqualThoseOfSortedRuns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	laws := []func() float64{
		random.NormFloat64,
		func() float64 { return math.Exp(100 * random.NormFloat64()) },
		func() float64 { return float64(random.IntN(3) - 1) },
		func() float64 { return 1 + 1e-3*random.Float64() },
		func() float64 { return min(0, random.NormFloat64()) },
	}
	levels := []float64{0.003, 0.1, 0.5, 0.9}
	for _, size := range [][2]int{{1, 1}, {1, 7}, {1, 257}, {1, 20001}, {3, 100}, {20, 1}, {20, 333}} {
		datasets, runs := size[0], size[0]*size[1]
		var values []float64
		series := make([][]float64, len(laws))
		for k := range runs * len(laws) {
			values = append(values, laws[k%len(laws)]())
			series[k%len(laws)] = append(series[k%len(laws)], values[k])
		}
		// There is room for no series, for two, and for all.
		for _, room := range []int{0, 2*runs + 1, mostHeld} {
			found, err := sampleOf(values, datasets, len(laws)).quantiles(levels, room)
			if err != nil || len(found) != len(laws)*len(levels) {
				t.Fatal(len(found), err)
			}
			for k, got := range found {
				want := woodruffBySorting(series[k/len(levels)], datasets, levels[k%len(levels)])
				if !sameNumber(got.Value, want.Value) || !sameNumber(got.SE, want.SE) {
					t.Errorf("size %v, room %d, quantile %d: got %v, want %v", size, room, k, got, want)
				}
			}
		}
	}
}

func TestAQuantileIsInfOnlyIfItGivesADivergedRunWeight(t *testing.T) {
	values := slices.Repeat([]float64{math.NaN(), math.Inf(1)}, 51)[:101]
	for k := range 8 {
		values[10*k] = float64(k)
	}
	// 100 × 0.07 is a little over 7.
	found, err := sampleOf(values, 1, 1).quantiles([]float64{0.035, 0.07, 0.071}, mostHeld)
	if err != nil {
		t.Fatal(err)
	}
	shareError := math.Sqrt(4*97/100.0) / 101
	for k, want := range []estimate{{3.5, 100 * shareError}, {7, math.NaN()}, {math.Inf(1), math.NaN()}} {
		if !sameNumber(found[k].Value, want.Value) || !sameNumber(found[k].SE, want.SE) {
			t.Errorf("got %v, want %v", found[k], want)
		}
	}
}

func TestQuantilesAreNamedByTheirPercentage(t *testing.T) {
	for level, want := range map[float64]string{0.5: "x_q50", 0.07: "x_q7", 0.025: "x_q2_5", 1e-7: "x_q0_00001"} {
		if got := quantileName("x", level); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// The runs are log-normal, and with several datasets those bring half of the variance of the logarithm.
func TestIntervalsOfQuantilesCover(t *testing.T) {
	const seeds = 1000
	levels := []float64{0.1, 0.5, 0.9}
	for _, size := range [][2]int{{1, 1000}, {1, 100}, {1, 20}, {20, 50}, {20, 5}, {5, 20}} {
		datasets, repeats := size[0], size[1]
		between, freedom := math.Sqrt(0.5), float64(datasets-1)
		if datasets == 1 {
			between, freedom = 0, float64(repeats-1)
		}
		factor := Margin(1, freedom)
		var given, covered [3]float64
		for seed := range uint64(seeds) {
			random := rand.New(rand.NewPCG(seed, 3))
			var values []float64
			for range datasets {
				shared := between * random.NormFloat64()
				for range repeats {
					values = append(values, math.Exp(shared+math.Sqrt(1-between*between)*random.NormFloat64()))
				}
			}
			found, err := sampleOf(values, datasets, 1).quantiles(levels, mostHeld)
			if err != nil {
				t.Fatal(err)
			}
			for k, e := range found {
				if !math.IsNaN(e.SE) {
					given[k]++
				}
				if math.Abs(e.Value-math.Exp(distuv.UnitNormal.Quantile(levels[k]))) <= factor*e.SE {
					covered[k]++
				}
			}
		}
		for k, level := range levels {
			share := covered[k] / given[k]
			t.Logf("%d × %d runs, level %v: %.1f%% of %v cover", datasets, repeats, level, 100*share, given[k])
			if datasets*repeats == 1000 && !(share >= 0.9 && share <= 0.98 && given[k] >= 0.99*seeds) {
				t.Error("that is not 90 to 98% of the seeds")
			}
		}
	}
}
