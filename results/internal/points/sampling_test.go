package points_test

import (
	"flag"
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/sgdsweep/sgdsweep/coordinator"
	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/plan"
	"github.com/sgdsweep/sgdsweep/results/internal/points"
	"github.com/sgdsweep/sgdsweep/results/internal/tables"
)

// inMemory is a source that has all of a sweep's results, each with its repeats in one summary.
type inMemory map[plan.Key]outcome

func (m inMemory) Find(read func(func(plan.Key) plan.Stored) error) error {
	return read(func(k plan.Key) plan.Stored { return m[k] })
}

type outcome struct{ *pb.CellResult }

func (o outcome) Exact(bool) (*pb.Exact, error)       { return o.GetExact(), nil }
func (outcome) Missing(plan.Span, uint64) []plan.Span { return nil }
func (outcome) Reach(limit uint64) uint64             { return limit }

func (outcome) MissingRuns(plan.Span) []plan.Span              { return nil }
func (outcome) Runs(want plan.Span) (uint64, []float64, error) { return want.First, nil, nil }

func (o outcome) Summary(limit uint64) (*pb.Summary, error) {
	if limit == 0 {
		return nil, nil
	}
	return o.GetSummaries()[0], nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// compute runs a risk sweep, whose repeats must be 0 or a power of 2.
func compute(t *testing.T, seed, datasets int, text string) *tables.Set {
	t.Helper()
	return tables.NewSet(computeAll(t, seed, datasets, text))
}

func computeAll(t *testing.T, seed, datasets int, text string) (*plan.Layout, plan.Source) {
	t.Helper()
	text = fmt.Sprintf("experiment: risk\nseed: %d\ndatasets: %d\n%s", seed, datasets, text)
	sweep, _, err := coordinator.Load(coordinator.Source{Name: "sweep.yaml", Text: strings.NewReader(text)})
	must(t, err)
	layout, err := plan.NewLayout(t.Context(), sweep, nil)
	must(t, err)
	source := inMemory{}
	for _, c := range sweep.GetCells() {
		family := sweep.GetFamilies()[c.GetFamily()]
		task := &pb.Task{Family: family, Rules: []*pb.Rule{c.GetRule()}, End: sweep.GetRepeats(), Exact: true}
		id := layout.CellsOf(task)[0]
		for task.Dataset = range uint32(datasets) {
			result := kernel.Prepare(family.GetProblem(), task.GetDataset(), nil).Run(t.Context(), task)
			source[id.Key(task.GetDataset())] = outcome{result.GetCells()[0]}
		}
	}
	return layout, source
}

// firstCurve returns the first curve of a sweep's one figure, and the findings and warnings as one text.
func firstCurve(t *testing.T, set *tables.Set, more ...tables.Consumer) (points.Curve, string) {
	t.Helper()
	spec := set.Sweep.GetFigures()[0]
	collector := points.New(set, spec)
	sampling := points.NewSampling(set)
	findings, err := set.Stream(t.Context(), append(more, collector.Consumer(), sampling.Consumer()))
	must(t, err)
	curves, warnings := collector.Curves()
	must(t, sampling.SetErrors(t.Context(), []*points.Collector{collector}, [][]points.Curve{curves}))
	return curves[0], fmt.Sprint(findings.Headlines, points.Slopes(spec, curves), warnings)
}

const (
	exactFrontier = `model: random-features
repeats: 0
grid: {sampling: fresh, d: [4, 8, 16], latent: 4*d, spectrum: i^-1.4, wstar: i^-0.7, noise_sd: 0, eta: 0.5/trace,
  t: {from: 32/d, to: 1024/d, points: 6, scale: log}}
figures: {f: {x: t*d, y: exact_risk, best: {over: d}, fit: true}}`
	tunedEstimates = `repeats: 2
grid: {sampling: reshuffle, n: 16, d: 8, spectrum: 1/i, noise_sd: 0.1, eta: [0.05, 0.1, 0.2], t: [4, 8, 16, 32, 64]}
figures: {f: {y: risk, best: {over: eta}, fit: true}}`
	againstN = `repeats: 0
grid: {n: [8, 16, 32], d: 8, spectrum: 1/i, noise_sd: 0.5, eta: 0.2, t: [10, 40, 160]}
figures: {f: {table: best, x: n, y: risk, fit: true}}`
)

var fullCoverage = flag.Bool("full", false, "measure the coverage of slopes for the manual's whole table")

func TestIntervalsOfSlopesCoverTheTruth(t *testing.T) {
	// The true slope is that of the mean over all datasets, for which many stand.
	seeds, many, counts := 200, 400, []int{4}
	if *fullCoverage {
		seeds, many, counts = 400, 4000, []int{2, 3, 4, 10, 30}
	}
	sweeps := map[string]string{"exact": exactFrontier, "estimated": tunedEstimates, "scaling": againstN}
	for name, text := range sweeps {
		t.Run(name, func(t *testing.T) {
			truth, _ := firstCurve(t, compute(t, seeds, many, text))
			for _, datasets := range counts {
				var covered, byScatter int
				for seed := range seeds {
					curve, _ := firstCurve(t, compute(t, seed, datasets, text))
					line := curve.Fit
					miss := math.Abs(line.Slope - truth.Fit.Slope)
					if miss <= line.Margin() {
						covered++
					}
					if miss <= tables.Margin(line.SlopeSE, float64(line.Points-2)) {
						byScatter++
					}
				}
				t.Logf("%d datasets: %d of %d covered, and by slope_se %d", datasets, covered, seeds, byScatter)
				if covered < seeds*90/100 || covered > seeds*98/100 {
					t.Errorf("with %d datasets that is not 90 to 98%%", datasets)
				}
			}
		})
	}
}

func TestTheSamplingErrorIsTheJackknifeThroughBestAndTheFit(t *testing.T) {
	steps := []float64{4, 8, 16, 32, 64}
	for _, datasets := range []int{2, 7, 23} {
		parts := min(datasets, 20)
		// sums has the sum of the risks without each part, by cell and step. A slope is the same for their means.
		sums := make([][3][5]float64, parts)
		add := func(row tables.Row) {
			for part := range sums {
				if int(row.Number("dataset")-1)%parts != part {
					sums[part][row.Cell][int(math.Log2(row.Number("t")/4))] += row.Number("risk")
				}
			}
		}
		set := compute(t, 1, datasets, tunedEstimates)
		curve, said := firstCurve(t, set, tables.Consumer{Table: "datasets", Take: add})
		var slopes []float64
		for _, sum := range sums {
			var x, y []float64
			for k, step := range steps {
				x = append(x, math.Log(step))
				y = append(y, math.Log(min(sum[0][k], sum[1][k], sum[2][k])))
			}
			_, slope := stat.LinearRegression(x, y, nil, false)
			slopes = append(slopes, slope)
		}
		freedom := float64(parts - 1)
		want := stat.StdDev(slopes, nil) * freedom / math.Sqrt(float64(parts))
		if got := curve.Fit.Sampling; !(math.Abs(got.SE-want) < 1e-12) || got.Freedom != freedom {
			t.Errorf("%d datasets give %+v, want %g", datasets, got, want)
		}
		finding := fmt.Sprintf("± %.2g through 5 points", tables.Margin(want, freedom))
		if !strings.Contains(said, finding) {
			t.Errorf("%s lacks %q", said, finding)
		}
	}
}

func TestASlopeOfTheScalingTableHasOneInterval(t *testing.T) {
	overT := strings.Replace(againstN, "table: best, x: n, y: risk", "x: n, y: gd_risk, best: {over: t}", 1)
	for _, text := range []string{againstN, overT} {
		curve, said := firstCurve(t, compute(t, 1, 5, text))
		if slope := fmt.Sprintf("%.4g ± %.2g", curve.Fit.Slope, curve.Fit.Margin()); strings.Count(said, slope) != 2 {
			t.Errorf("want %s twice in %s", slope, said)
		}
	}
}

func TestASlopeHasNoIntervalWithoutASamplingError(t *testing.T) {
	withoutFeatures := strings.NewReplacer("model: random-features\n", "", "latent: 4*d,", "")
	for _, c := range []struct {
		why      string
		datasets int
		text     string
	}{
		{"one dataset", 1, tunedEstimates},
		{"y jumps with the winner", 5, strings.Replace(tunedEstimates, "over: eta", "over: eta, by: gd_risk", 1)},
		{"t is chosen", 5, strings.Replace(againstN, "y: risk", "y: t", 1)},
		{"nothing is drawn", 5, withoutFeatures.Replace(exactFrontier)},
	} {
		curve, said := firstCurve(t, compute(t, 1, c.datasets, c.text))
		if curve.Fit.Margin() != 0 || !strings.Contains(said, fmt.Sprintf("%.4g through", curve.Fit.Slope)) {
			t.Errorf("%s, but the fit is %+v and the findings are %s", c.why, curve.Fit, said)
		}
	}
}

func TestValuesThatHaveLostTheirDigitsDoNotBendAFit(t *testing.T) {
	curve, _ := firstCurve(t, compute(t, 0, 1, `repeats: 0
grid: {sampling: fresh, d: 1, wstar: 1, eta: 0.3, t: {from: 20, to: 2000, step: 20}}
figures: {f: {y: gd_risk, xscale: linear, fit: true}}`))
	if want := 2 * math.Log(0.7); math.Abs(curve.Fit.Slope-want) > 1e-12 || curve.Fit.Doubt != "" {
		t.Errorf("the fit is %+v, want a slope of %g", curve.Fit, want)
	}
}
