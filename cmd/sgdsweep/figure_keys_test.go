//go:build unix

package main

import (
	"math"
	"strings"
	"testing"
)

func TestBandsRatiosAndErrorsOfFormulasFollowFromTheTable(t *testing.T) {
	l := newLab(t)
	l.write("s.yaml", tunedSweep+`
  band: {y: risk, band: [gd_risk, 2*exact_risk], where: eta < 1, group: eta, colour: batch}
  gain: {y: risk, best: {over: eta, show: true}, relative_to: {batch: 2.0}}
  root: {y: [sqrt(batch*risk), risk/exact_risk, risk*fluctuation], where: eta == 0.1}
  aside: {y: risk, where: eta == 0.1, ylim: [1e3, 1e4]}
`)
	l.start("run", "s.yaml", "--out", "o").exit(0, "figure aside has no point of risk: ylim leaves out all its values")
	table := l.read("o/curves.csv")
	rowOf := func(p record) record { return rows(table, "batch="+p["batch"], "eta="+p["eta"], "t="+p["t"])[0] }
	pointsOf := func(figure string, count int) []record {
		points := rows(l.read("o/figures/" + figure + ".csv"))
		if len(points) != count {
			t.Fatalf("figure %s has %d points, want %d", figure, len(points), count)
		}
		return points
	}
	for _, p := range pointsOf("band", 4*3*3) {
		if r := rowOf(p); p["low"] != r["gd_risk"] || p.number("high") != 2*r.number("exact_risk") {
			t.Errorf("the band of %v is not that of %v", p, r)
		}
	}
	if !strings.Contains(l.read("o/report.html"), "risk relative to") {
		t.Error("the axis of a ratio does not say what it is relative to")
	}
	for _, p := range pointsOf("gain", 4*3) {
		least := math.Inf(1)
		for _, r := range rows(table, "batch=2", "t="+p["t"]) {
			least = min(least, r.number("risk"))
		}
		if want := rowOf(p).number("risk") / least; p.number("y") != want || p["y_se"] != "" {
			t.Errorf("got %v, want the ratio %g without an error", p, want)
		}
	}
	for _, p := range pointsOf("root", 3*4*3) {
		r := rowOf(p)
		want, hasError := map[string]float64{
			"sqrt(batch*risk)": r.number("risk_se") * math.Sqrt(r.number("batch")/r.number("risk")) / 2,
			"risk/exact_risk":  r.number("risk_se") / r.number("exact_risk"),
		}[p["series"]]
		if hasError != (p["y_se"] != "") || hasError && math.Abs(p.number("y_se")/want-1) > 1e-8 {
			t.Errorf("got %v, want the error %g", p, want)
		}
	}
	if !strings.Contains(l.read("o/report.html"), "Thin curves are the competitors.") {
		t.Error("the page does not show the competitors")
	}
}

func TestSurvivalPoolsRepeatsAndDatasets(t *testing.T) {
	l := newLab(t)
	l.write("s.yaml", `experiment: risk
datasets: 3
repeats: 10
keep: all
grid: {n: 8, d: 2, eta: [0.1, 0.2], t: [5, 20]}
figures:
  runs: {table: runs, y: risk, group: [repeat, dataset]}
  tail: {table: runs, x: t*risk, y: survival}
`)
	l.ok("run", "s.yaml", "--out", "o")
	points := rows(l.read("o/figures/tail.csv"))
	if len(points) != 2*2*30 {
		t.Fatalf("%d points, want one for each of 120 runs", len(points))
	}
	runs := l.read("o/figures/runs.csv")
	for _, p := range points {
		above := 0.0
		for _, run := range rows(runs, "eta="+p["eta"], "t="+p["t"]) {
			if run.number("t")*run.number("y") >= p.number("x") {
				above++
			}
		}
		if p.number("y") != above/30 || p["y_se"] != "" {
			t.Errorf("got %v, want %v of 30 runs, and no error since they share datasets", p, above)
		}
	}
}
