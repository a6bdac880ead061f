package main

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

const (
	unstableSteps = "n: 200, d: 10, spectrum: i^-2, wstar: 1, noise_sd: 0, eta: [0.4, 0.5, 0.6, 0.7], t: 200"
	luckyWinner   = "a winner that the exact risk does not bear out"
	figureEdge    = "on the edge of the grid, where it still improves"
)

func TestAWrongWinnerOnATrainingSetIsNamed(t *testing.T) {
	for _, law := range []string{"gaussian", "laplace"} {
		wrong := 0
		for seed := 1; seed <= 6; seed++ {
			l := newLab(t)
			grid := "law: " + law + ", " + unstableSteps
			l.write("s.yaml", fmt.Sprintf("{experiment: risk, seed: %d, grid: {%s}}", seed, grid))
			summary := l.start("run", "s.yaml").exit(0).stderr.String()
			eta := rows(l.read("out/s/best.csv"), "method=sgd")[0]["eta"]
			if shown := rows(l.read("out/s/curves.csv"))[0]["exact_risk"]; shown != "" {
				t.Fatalf("exact_risk is %s without exact: true", shown)
			}
			l.start("run", "s.yaml", "--set", "exact=true").exit(0)
			if eta == rows(l.read("out/s/best.csv"), "method=sgd")[0]["eta"] {
				continue
			}
			wrong++
			exact, err := strconv.ParseFloat(rows(l.read("out/s/curves.csv"), "eta="+eta)[0]["exact_risk"], 64)
			named := fmt.Sprintf("(at eta = %s, t = 200, exact_risk is %.3g,", eta, exact)
			if err != nil || !strings.Contains(summary, named) || strings.Contains(summary, "try a larger eta") {
				t.Errorf("%s, seed %d: want %q in\n%s", law, seed, named, summary)
			}
		}
		if wrong == 0 {
			t.Errorf("%s: no seed has a wrong winner", law)
		}
	}
}

func TestAFiguresWinnerIsHeldAgainstItsExactRisk(t *testing.T) {
	summary := newLab(t).runRisk("grid: {"+unstableSteps+"}, figures: {"+
		"f: {x: n, y: risk, best: {over: eta}}, g: {x: n, y: gd_risk, best: {over: eta}}}",
		"figure f has "+luckyWinner, "(eta = 0.6, t = 200: exact_risk is 0.0268, not 0.0033)")
	if strings.Contains(summary, "figure g has "+luckyWinner) {
		t.Errorf("GD has no tails:\n%s", summary)
	}
}

func TestChanceAloneCastsNoDoubtOnManyMildWinners(t *testing.T) {
	summary := newLab(t).runRisk("repeats: 8, " +
		"grid: {n: {from: 20, to: 90, step: 1}, d: 10, spectrum: i^-2, eta: [0.05, 0.1], t: 1000}")
	if strings.Contains(summary, luckyWinner) {
		t.Error(summary)
	}
}

func TestAFigureNamesAnEdgeOnceAndOnlyWhereItMatters(t *testing.T) {
	const (
		ridge    = "d: 50, wstar: 1/sqrt(d), noise_sd: 0.5, eta: 0.01, t: 1e10, "
		byRidge  = "{x: n, y: gd_risk, best: {over: ridge}"
		frontier = "sampling: fresh, latent: 400, spectrum: i^-2, wstar: 1, noise_sd: 0, eta: 0.1, d: [5, 10, 20], " +
			"t: {from: 1, to: 1e6, points: 19, scale: log}"
		steps = "sampling: fresh, d: 4, wstar: 1, noise_sd: 0, batch: [1, 2], t: {from: 1, to: 400, step: 1}, "
		first = "{x: batch, y: t, where: exact_risk < 0.01, best: {over: [eta, t]}}"
	)
	for _, c := range []struct{ grid, figure, advice string }{
		{ridge + "n: 50, ridge: [1e-4, 1e-3, 1e-2]", byRidge + "}", "(ridge = 0.01 at x = 50); try a larger ridge"},
		{ridge + "n: [40, 50], ridge: [1, 2]", byRidge + "}", "try a smaller ridge"},
		{ridge + "n: 50, ridge: [1e-2, 0.25, 10]", byRidge + "}", ""},
		// The edge matters at n = 50, which is not the last x but may lie within a fit.
		{ridge + "n: [50, 1000], ridge: [1e-4, 1e-3, 1e-2]", byRidge + "}", ""},
		{ridge + "n: [50, 1000], ridge: [1e-4, 1e-3, 1e-2]", byRidge + ", fit: true}", "x = 50); try a larger"},
		{ridge + "n: 50, ridge: [1e-4, 1e-3, 1e-2]", "{x: n, y: gd_risk, best: {over: ridge, by: -1/gd_risk}}",
			"try a larger ridge"},
		{frontier, "{x: t*d, y: exact_risk, best: {over: d}, fit: {from: 1e4, to: 1e6}}", "try a larger d"},
		// Some 300 early winners lie on the edge, and the last of them would gain nothing by a larger step.
		{"sampling: fresh, d: 4, wstar: 1, noise_sd: 1, eta: [1e-5, 0.001, 0.002], t: {from: 12, to: 12000, step: 12}",
			"{x: t, y: exact_risk, best: {over: eta}, fit: true}", "try a larger eta"},
		{steps + "eta: [0.01, 0.02]", first, "try a larger eta"},
		// The larger step never meets the condition, but the grid does not end before it.
		{steps + "eta: [0.01, 0.02, 5]", first, ""},
		{"sampling: fresh, d: [8, 16, 32], wstar: 1, noise_sd: 0, eta: 0.01, t: [50, 100]",
			"{x: d, y: exact_risk, best: {over: t}, fit: true}", "try a larger t"},
	} {
		keys := "datasets: 4, repeats: 0, grid: {" + c.grid + "}, figures: {f: " + c.figure + "}"
		if c.grid == frontier {
			keys += ", model: random-features"
		}
		summary := newLab(t).runRisk(keys, c.advice)
		if strings.Count(summary, figureEdge) != min(len(c.advice), 1) {
			t.Errorf("%v:\n%s", c, summary)
		}
	}
}

func TestASlowFallInTIsNamedWhereASlopeRestsOnIt(t *testing.T) {
	const grid = "d: 2000, spectrum: i^-1.1, wstar: 1, noise_sd: 0, eta: 0.1, t: [500, 1000]"
	newLab(t).runRisk("repeats: 0, grid: {n: [100, 200], "+grid+"}", "t = 1000; try a larger t")
	if summary := newLab(t).runRisk("repeats: 0, grid: {n: 200, " + grid + "}"); strings.Contains(summary, "warning") {
		t.Errorf("without a slope:\n%s", summary)
	}
}
