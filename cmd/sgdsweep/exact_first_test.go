package main

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"
)

// isotropicStep advances ‖w − w*‖² by one step of SGD, on d standard Gaussian inputs without noise.
func isotropicStep(d, eta, batch float64) float64 { return 1 - 2*eta + eta*eta*(1+(d+1)/batch) }

func TestStepsToATargetFollowTheBatchWithoutRepeats(t *testing.T) {
	for _, repeats := range []string{"0", "2"} {
		l := newLab(t)
		l.runRisk("repeats: "+repeats+", targets: [0.01], grid: {sampling: fresh, d: 50, wstar: 1, noise_sd: 0, "+
			"batch: [1, 8, 64], eta: [0.02, 0.125, 0.5], t: {from: 1, to: 500, step: 1}}", "(exact) at")
		for batch, eta := range map[float64]float64{1: 0.02, 8: 0.125, 64: 0.5} {
			step := isotropicStep(50, eta, batch)
			steps := math.Ceil(math.Log(0.01/25) / math.Log(step))
			got := rows(l.read("out/s/complexity.csv"), fmt.Sprint("batch=", batch), "method=sgd")[0]
			if got.number("t") != steps || got.number("eta") != eta || got.number("gradients") != steps*batch {
				t.Errorf("complexity is %v, want t = %v", got, steps)
			}
			best := rows(l.read("out/s/best.csv"), fmt.Sprint("batch=", batch), "method=sgd")[0]
			want := 25 * math.Pow(step, 500)
			if !(math.Abs(best.number("risk")/want-1) < 1e-9) || best["risk_se"] != "0" {
				t.Errorf("best is %v, want %v", best, want)
			}
		}
	}
}

func TestTheErrorOfAnExactBestIsOverDatasets(t *testing.T) {
	l := newLab(t)
	// With one row in the training set SGD is GD, so both methods must agree in value and error.
	l.runRisk("repeats: 0, exact: true, datasets: 5, grid: {n: [1, 4], d: 3, spectrum: i^-2, eta: 0.1, t: 7}")
	best := rows(l.read("out/s/best.csv"), "n=1")
	for _, column := range []string{"risk", "risk_se"} {
		if !(math.Abs(best[1].number(column)/best[0].number(column)-1) < 1e-9) {
			t.Errorf("%s differs in %v", column, best)
		}
	}
	exact := rows(l.read("out/s/curves.csv"))
	slope := math.Log(exact[1].number("exact_risk")/exact[0].number("exact_risk")) / math.Log(4)
	got := rows(l.read("out/s/scaling.csv"), "method=sgd")[0]
	if !(math.Abs(got.number("slope")-slope) < 1e-12) {
		t.Errorf("scaling is %v, want %v", got, slope)
	}
}

func TestACellThatDivergesOnlyInItsExactRiskIsCrossedOut(t *testing.T) {
	// The mean square grows by 1.63 a step at eta = 0.9 and batch 1, while GD and most paths converge.
	const grid = "grid: {sampling: fresh, d: 1, wstar: 1, noise_sd: 0, batch: [1, 64], eta: [0.1, 0.9], t: 200}"
	for keys, messages := range map[string][]string{
		"repeats: 0, ": {"1 cell ended with a risk over 10,000 times", "(batch = 1, eta = 0.9: t = 200)"},
		"repeats: 4, ": nil,
	} {
		l := newLab(t)
		l.runRisk(keys+grid, messages...)
		page := l.read("out/s/report.html")
		_, heatMap, _ := strings.Cut(page, `<figure id="heatmap"`)
		// The tile at eta = 0.1 and batch 1 shows SGD's risk, which is not GD's 2.49e-19.
		tile := fmt.Sprintf(">%.3g<", math.Pow(isotropicStep(1, 0.1, 1), 200)/2)
		for _, want := range []string{">diverged<", ">SGD risk<", tile} {
			if !strings.Contains(heatMap, want) {
				t.Errorf("with %s the heat map lacks %s", keys, want)
			}
		}
	}
}

var sgdValues = regexp.MustCompile(",sgd,.*")

// checkExactChoices holds the sgd rows of a grouped table against the curves of a sweep over n = 4 and 8.
func checkExactChoices(t *testing.T, name, table, curves string) {
	t.Helper()
	// least returns the least exact risk at some n, and the first t that meets a target.
	least := func(n string, target float64) (risk, first float64) {
		risk = math.Inf(1)
		first = math.Inf(1)
		for _, r := range rows(curves, "n="+n) {
			risk = min(risk, r.number("exact_risk"))
			if r.number("exact_risk") <= target*(1+1e-13) {
				first = min(first, r.number("t"))
			}
		}
		return risk, first
	}
	for _, r := range rows(table, "method=sgd") {
		var right bool
		switch name {
		case "best":
			risk, _ := least(r["n"], 0)
			right = r.number("risk") == risk
		case "complexity":
			_, first := least(r["n"], r.number("target"))
			right = r["t"] == "" && math.IsInf(first, 1) || r["t"] == fmt.Sprint(first)
		case "scaling":
			small, _ := least("4", 0)
			large, _ := least("8", 0)
			right = math.Abs(r.number("slope")-math.Log2(large/small)) < 1e-12
		}
		if !right {
			t.Errorf("%s has %v, which does not follow from exact_risk", name, r)
		}
	}
}
