package main

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"
)

// Each method of the manual's table runs on a problem where the mean of some measure can be worked out by hand.
func TestTheKnownMethodsOfTheManualDoWhatTheyShould(t *testing.T) {
	t.Parallel()
	const (
		// At w = 0 every sample's gradient has four independent coordinates of ±1.
		firstStep = "sampling: fresh, law: rademacher, wstar: 0, noise_law: rademacher, eta: 1, t: 1, "
		// The risk starts at 2.
		noiseless = "sampling: fresh, wstar: 1, noise_sd: 0, "
		// The labels have no mean, so SGD does not converge.
		cauchy = "sampling: fresh, wstar: 1, noise_law: student(1), eta: 0.5, schedule: step^-0.75, t: 2000, "
		// At a constant step SGD stays at its noise.
		noisyRows = "n: 40, eta: 0.02, t: 3000, "
	)
	facts := map[string]struct {
		grid, measure string
		mean          float64
	}{
		"Langevin":  {noiseless + "eta: 0.1, temperature: 0.5, t: 100", "risk", 0.5 * 4 / (2 - 0.1*(4+2))},
		"Private":   {firstStep + "batch: 8, c: 1, sigma: 2", "dot(w, w)", 1.0/8 + 4*(2.0/8)*(2.0/8)},
		"Kaczmarz":  {noiseless + "eta: 1, t: 5", "risk", 2 * math.Pow(1-1.0/4, 5)},
		"Polyak's":  {noiseless + "eta: 1e6, t: 5", "risk", 2 * math.Pow(1-0.75/4, 5)},
		"Least":     {cauchy, "risk < 0.1", 1},
		"Huber's":   {cauchy + "c: 1", "risk < 0.1", 1},
		"SVRG":      {noisyRows + "epoch: 80", "norm(fullgrad(w)) < 1e-6", 1},
		"PAGE":      {noisyRows + "p: 0.1", "norm(fullgrad(w)) < 1e-6", 1},
		"Random":    {firstStep + "p: 0.25", "dot(w, w)", 4 / 0.25},
		"QSGD":      {firstStep + "levels: 1", "dot(w, w)", 4 * 0.5 * 2 * 2},
		"Signs":     {noiseless + "eta: 0.05, t: 1000", "risk < 1e-12", 1},
		"Forward":   {firstStep, "dot(w, w)", (4 + 2) * 4},
		"Sharpness": {firstStep + "rho: 0.5", "dot(w, w)", 4 * (1 + 2*0.5) * (1 + 2*0.5)},
	}
	_, section, _ := strings.Cut(string(must(os.ReadFile("../../docs/updates.md"))), "## Known methods")
	section, _, _ = strings.Cut(section, "\n## ")
	table := regexp.MustCompile("(?m)^\\| ([\\w']+)[^|]*\\| `([^|]*)` \\|").FindAllStringSubmatch(section, -1)
	if len(table) != len(facts) {
		t.Fatalf("the manual has %d methods, and the test %d", len(table), len(facts))
	}
	for _, row := range table {
		t.Run(row[1], func(t *testing.T) {
			fact := facts[row[1]]
			l := newLab(t)
			const sweep = "repeats: 1000, updates: {known: %q}, measures: {fact: %q}, grid: {d: 4, update: known, %s}"
			l.runRisk(fmt.Sprintf(sweep, strings.ReplaceAll(row[2], "`<br>`", "\n"), fact.measure, fact.grid))
			got := rows(l.read("out/s/curves.csv"))[0]
			if !(math.Abs(got.number("fact")-fact.mean) <= min(4*got.number("fact_se"), fact.mean/5)+1e-12) {
				t.Errorf("%s has the mean %s ± %s, want %v", fact.measure, got["fact"], got["fact_se"], fact.mean)
			}
		})
	}
}

func TestSamplesAndGradientsAddUpAChangingBatch(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.runRisk("repeats: 2, targets: [1e9], updates: {extra: 'w = w - eta*grad(w - eta*grad(w))', " +
		"absolute: 'w = w - eta*mean(sign(dot(x, w) - y)*x)', full: 'w = w - eta*(grad(w) + fullgrad(w))'}, " +
		"figures: {seen: {x: samples, y: risk, colour: update, dash: batch}}, " +
		"grid: {n: 9, d: 2, update: [sgd, extra, absolute, full], eta: 0.01, batch: [3, step], t: [4, 1500]}")
	for _, c := range []struct{ table, update, batch, t, column, want string }{
		{"curves", "sgd", "3", "1500", "samples", "4500"},
		{"curves", "sgd", "step", "4", "samples", "10"},
		{"curves", "extra", "step", "1500", "samples", "1125750"},
		{"complexity", "extra", "step", "4", "gradients", "20"},
		{"complexity", "absolute", "step", "4", "gradients", "10"},
		{"complexity", "absolute", "3", "4", "gradients", "12"},
		{"complexity", "full", "3", "4", "gradients", ""},
	} {
		found := rows(l.read("out/s/"+c.table+".csv"), "update="+c.update, "batch="+c.batch, "t="+c.t)
		if got := found[len(found)-1]; got[c.column] != c.want {
			t.Errorf("%s has %v, want the %s %q", c.table, got, c.column, c.want)
		}
	}
	if got := rows(l.read("out/s/figures/seen.csv"), "update=sgd", "batch=step", "t=4")[0]; got.number("x") != 10 {
		t.Errorf("the figure has the point %v, want it at 10 samples", got)
	}
}

func TestSamplesIsAFreeNameUnlessTheBatchChanges(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.runRisk("repeats: 2, grid: {n: 9, d: 2, eta: 0.01, t: 3, samples: 2, batch: samples}")
	for _, keys := range []string{
		"grid: {n: 9, d: 2, eta: 0.01, t: 3, samples: 2, batch: samples*step}",
		"measures: {samples: 2*risk}, grid: {n: 9, d: 2, eta: 0.01, t: 3, batch: step}",
	} {
		l.write("s.yaml", "{experiment: risk, "+keys+"}")
		l.start("plan", "s.yaml").exit(2, "samples", "a file whose batch reads step")
	}
}
