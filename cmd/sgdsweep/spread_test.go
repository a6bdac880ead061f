package main

import (
	"math"
	"slices"
	"strings"
	"testing"
)

const spreadSweep = `experiment: risk
repeats: 21
datasets: 4
updates: {counted: "total = total + 1\nw = w - eta*grad(w)"}
measures: {steps: total, error: (w - wstar)^2, distance: norm(w - wstar)^2, broken: log(step)}
quantiles: [0.025, 0.5]
grid: {sampling: [fresh, replacement], n: 8, d: 2, update: [sgd, counted], eta: 0.1, t: [0, 5, 20]}
figures:
  median: {y: risk_q50, fit: true}
  directions: {table: coordinates, x: i, y: error, where: t == 20}
  paths: {table: runs, y: distance, where: repeat <= 2 and dataset == 1}
`

func TestMeansAndQuantilesFollowFromTheRuns(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.write("s.yaml", spreadSweep)
	l.start("run", "s.yaml", "--out", "o").exit(0, "whose broken is not finite", "too few finite runs", "at 0.025")
	runs := l.ok("export", "o", "--table", "runs")
	datasets := l.ok("export", "o", "--table", "datasets")
	near := func(what string, got, want float64) {
		if !(math.Abs(got-want) <= 1e-12*math.Abs(want)) {
			t.Errorf("%s is %v, want %v", what, got, want)
		}
	}
	column := func(from []record, name string) (sorted []float64, sum float64) {
		for _, r := range from {
			sorted = append(sorted, r.number(name))
			sum += r.number(name)
		}
		slices.Sort(sorted)
		return sorted, sum
	}
	last := rows(l.read("o/curves.csv"), "t=20")
	if len(last) != 4 {
		t.Fatalf("%d cells have the last checkpoint", len(last))
	}
	for _, cell := range last {
		where := []string{"t=20", "sampling=" + cell["sampling"], "update=" + cell["update"]}
		own := rows(runs, where...)
		for name, filled := range map[string]bool{
			"risk": true, "distance": true, "train_loss": cell["sampling"] != "fresh", "steps": cell["update"] != "sgd",
		} {
			if !filled {
				if text := cell[name] + cell[name+"_q50"] + own[0][name]; text != "" {
					t.Errorf("%v has %s in %s", where, text, name)
				}
				continue
			}
			sorted, _ := column(own, name)
			near(name+"_q50", cell.number(name+"_q50"), (sorted[41]+sorted[42])/2)
			near(name+"_q2_5", cell.number(name+"_q2_5"), 0.925*sorted[2]+0.075*sorted[3])
		}
		_, sum := column(own, "distance")
		near("the mean", cell.number("distance"), sum/84)
		_, sum = column(rows(datasets, where...), "distance")
		near("the mean over datasets", cell.number("distance"), sum/4)
		_, sum = column(rows(l.read("o/coordinates.csv"), where...), "error")
		near("the sum over coordinates", cell.number("distance"), sum)
	}
	for figure, points := range map[string]int{"median": 12, "directions": 8, "paths": 24} {
		drawn := rows(l.read("o/figures/" + figure + ".csv"))
		if len(drawn) != points || (drawn[0]["y_se"] == "") != (figure == "paths") {
			t.Errorf("the figure %s has the points %v", figure, drawn)
		}
	}
	if fits := l.read("o/fits.csv"); !(rows(fits)[0].number("slope_sampling_se") > 0) {
		t.Errorf("the slope of a median has no error over datasets:\n%s", strings.TrimSpace(fits))
	}
}
