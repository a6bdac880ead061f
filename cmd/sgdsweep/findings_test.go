package main

import (
	"strings"
	"testing"
)

// runRisk runs a risk sweep, given its other keys, and returns its summary.
func (l lab) runRisk(keys string, messages ...string) string {
	l.Helper()
	l.write("s.yaml", "{experiment: risk, seed: 1, "+keys+"}")
	return l.start("run", "s.yaml").exit(0, messages...).stderr.String()
}

func TestDoubtfulRisksAreNamedByCellAndCheckpoint(t *testing.T) {
	for keys, messages := range map[string][]string{
		"repeats: 500, grid: {sampling: fresh, d: 1, wstar: 1, noise_sd: 0, eta: [0.01, 0.5], t: [1, 200]}": {
			"1 cell had a risk over 5 standard errors from exact_risk", "use exact_risk (eta = 0.5: t = 200)",
		},
		"precision: 0.1, repeats: 1e6, grid: {sampling: fresh, d: 1, wstar: 1, eta: 0.6, t: 20}": {
			"cannot be believed (t = 20)",
		},
		"repeats: 4, grid: {n: 32, d: 4, noise_sd: [0, 1], eta: 0.1, t: [0, 10, 5000, 6000]}": {
			"rounding noise; read it as 0 (noise_sd = 0: t = 5000 to 6000)",
		},
		"repeats: 4, grid: {n: 16, d: 8, eta: [0.01, 1], t: [0, 100, 1e4, 2e4]}": {"(eta = 1: from t = 10000)"},
		"repeats: 4, grid: {n: 16, d: 8, eta: [0.01, 1], t: [0, 100]}":           {"divergence (eta = 1: t = 100)"},
	} {
		newLab(t).runRisk(keys, messages...)
	}
}

func TestAnEmptyMinimumNormRiskHasItsReason(t *testing.T) {
	l := newLab(t)
	l.runRisk("repeats: 0, grid: {r: [2, 990], n: 9, d: 2, spectrum: i^-r, eta: 0.1, t: 10}",
		"1 cell had min_norm_risk left empty", "(r = 990)")
	theory := rows(l.read("out/s/theory.csv"))
	if theory[0]["min_norm_risk"] == "" || theory[1]["min_norm_risk"] != "" {
		t.Errorf("theory is %v", theory)
	}
}

func TestADistanceFarFromItsExactValueIsNamed(t *testing.T) {
	l := newLab(t)
	l.write("s.yaml", "{experiment: mixing, seed: 1, repeats: 500, grid: {d: 1, eta: [0.01, 0.5], t: [1, 200]}}")
	l.start("run", "s.yaml").exit(0, "1 cell had a low ess, or a log10_distance over 5 standard errors",
		"mean-square rate (eta = 0.5: t = 200)")
	// Ten repeats cannot have a low ess, so here the gap alone gives the warning.
	l.start("run", "s.yaml", "--set", "repeats=10").exit(0, "mean-square rate (eta = 0.5: t = 200)")
}

func TestSoundSweepsEndWithoutAWarning(t *testing.T) {
	const times = "t: {from: 1, to: 3000, points: 30, scale: log}"
	for _, keys := range []string{
		// A smaller step wins, but by a hair.
		"repeats: 32, grid: {n: 32, d: 64, spectrum: i^-2, eta: [0.02, 0.04], " + times + "}",
		// Two repeats are often 5 of their errors from the truth.
		"repeats: 2, exact: true, grid: {n: 32, d: 64, spectrum: i^-2, eta: 0.05, " + times + "}",
		// The repeats are all equal, so only rounding parts them from the exact risk.
		"grid: {sampling: fresh, d: 1, law: rademacher, noise_sd: 0, eta: 0.3, t: [1, 2, 7], wstar: 0}",
		"exact: true, grid: {n: 1, d: 3, spectrum: i^-2, eta: 0.1, t: 7}",
		// Few repeats have moved at t = 1, but hardly.
		"repeats: 400, grid: {sampling: fresh, d: 1, law: ternary, kurtosis: 200, wstar: 1, eta: 0.001, t: 1}",
		// GD on the population falls below any floor.
		"repeats: 400, grid: {sampling: fresh, d: 4, eta: 0.05, " + times + "}",
		// A flat line fits, whatever its R².
		"repeats: 0, datasets: 4, grid: {n: [64, 128, 256], d: 2, wstar: 1, eta: 0.001, t: 1}",
	} {
		if summary := newLab(t).runRisk(keys); strings.Contains(summary, "warning") {
			t.Errorf("%s:\n%s", keys, summary)
		}
	}
}

func TestAnEdgeIsNamedWhereAWiderGridWouldHelp(t *testing.T) {
	for grid, advice := range map[string]string{
		"n: 128, d: 8, eta: 0.02, t: [10, 20, 40]":              "SGD at eta = 0.02, t = 40; try a larger t",
		"n: 128, d: 8, eta: 1e-6, t: [1, 2]":                    "try a larger t",
		"n: 128, d: 8, eta: [0.005, 0.01], t: 50":               "try a larger eta",
		"sampling: fresh, d: 8, eta: [0.02, 0.04], t: 1000":     "try a smaller eta",
		"n: 32, d: 32, spectrum: i^-2, eta: 0.1, t: [2e4, 4e4]": "try a smaller t",
	} {
		newLab(t).runRisk("repeats: 200, grid: {"+grid+"}", "edge of the grid", advice)
	}
}

func TestBestAndComplexityCountACheckpointBeforeAnOverflow(t *testing.T) {
	l := newLab(t)
	l.runRisk("repeats: 0, targets: [0.17], " +
		"grid: {n: 128, d: 256, spectrum: i^-2, eta: [1e-6, 2.2], t: [1, 2, 3, 4, 10, 1e4]}")
	best := rows(l.read("out/s/best.csv"))[0]
	first := rows(l.read("out/s/complexity.csv"))[0]
	want := rows(l.read("out/s/curves.csv"), "eta=2.2", "t=4")[0]
	if best["risk"] != want["gd_risk"] || best["eta"] != "2.2" || first["eta"] != "2.2" {
		t.Errorf("best is %v and complexity %v, want %v", best, first, want)
	}
}

func TestScalingSaysWhenALineDoesNotFitOrIsMissing(t *testing.T) {
	for grid, messages := range map[string][]string{
		"n: [8, 16, 32, 64, 128], d: 32, eta: 0.1, t: 1e7": {"but a line does not fit", "(GD, R² = 0.47)"},
		"n: [8, 16], d: 2, eta: 100, t: 1e4":               {"fewer than two n have a finite best risk"},
	} {
		newLab(t).runRisk("repeats: 0, datasets: 10, grid: {"+grid+"}", messages...)
	}
}

func TestAPoorFitDoesNotCallATypedUpdateSGD(t *testing.T) {
	newLab(t).runRisk("repeats: 1, datasets: 10, updates: {own: w = w - eta*grad(w)}, "+
		"grid: {n: [2, 4, 8, 16, 32], d: 8, update: own, eta: 0.05, t: 1e4}", "stochastic, R² = ")
}

func TestFindingsLeaveOutWhatASweepIsNotAbout(t *testing.T) {
	for _, keys := range []string{
		"grid: {sampling: fresh, d: 2, eta: 0.1, t: 1000}", "grid: {n: 8, d: 2, eta: 0.1, t: 10}",
		"repeats: 0, grid: {n: [8, 16, 32, 64, 128], d: 32, eta: 0.1, t: 1e7}, figures: {f: {x: n, y: gd_risk}}",
	} {
		if summary := newLab(t).runRisk(keys, "Best risk"); strings.Contains(strings.ToLower(summary), "slope") {
			t.Errorf("%s:\n%s", keys, summary)
		}
	}
}

func TestFindingsNameTheWinnerFirstAndJudgeItsLead(t *testing.T) {
	const updates = "updates: {a: w = w - eta*sign(grad(w))/99, b: w = w - eta*grad(w)/99, " +
		"c: w = w - eta*grad(w)/50, e: w = w - eta*grad(w)/20, last: w = w - eta*sign(grad(w))/4, " +
		"twin: w = w - eta*sign(grad(w))/4.0001}, "
	const grid = "grid: {sampling: fresh, d: [2, 3], wstar: 1, eta: 0.1, t: 100, update: "
	l := newLab(t)
	l.runRisk(updates+"targets: [1e-9], "+grid+"[a, b, c, e, last]}", "Best for d = 3: update = last, 0.",
		"lead is beyond the errors. It is also best in 1 of 1 other setting.", "Then: update = e, ", "(exact) at",
		"and 1 more in best.csv", "No cell meets the target in 10 rows")
	if page := l.read("out/s/report.html"); strings.Contains(page, ">SGD") {
		t.Error("a legend calls a typed update SGD")
	}
	l.runRisk(updates+grid+"[last, twin]}", "lead is within the errors")
}

func TestLabelsNameCasesInFindingsAndLegends(t *testing.T) {
	l := newLab(t)
	l.runRisk("repeats: 0, grid: {sampling: fresh, d: 2, wstar: 1, t: [10, 1e4]}, "+
		"cases: [{label: <slow>, eta: 0.01}, {label: wild, eta: 2, beta: 0.9}]",
		"by <slow> at eta = 0.01, t = 10000", "(wild: from t = 10000)")
	page := l.read("out/s/report.html")
	if !strings.Contains(page, ">&lt;slow&gt;<") || strings.Contains(page, ">eta = ") {
		t.Error("the legend does not go by the labels")
	}
}
