package main

import (
	"fmt"
	"math"
	"testing"
)

func isWithin(got, want, tolerance float64) bool { return math.Abs(got/want-1) <= tolerance }

func TestTypedMethodsHaveTheExactRisksOfTheirBuiltInTwins(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ update, grid string }{
		{
			`new = w + beta*(w - old) - eta*grad(w)\nold = w\nw = new`,
			"noise_sd: 0.1, beta: [0.99, 0.999], eta: 1e-6, t: [1e4, 1e9]",
		},
		{`z = z + grad(w)\nw = -eta*z`, "noise_sd: 0, eta: 0.3, t: [1e4, 1e5]"},
	} {
		l := newLab(t)
		l.runRisk(fmt.Sprintf(`repeats: 0, updates: {typed: "%s"}, `+
			"grid: {sampling: fresh, d: 10, spectrum: i^-3, wstar: 1, update: [sgd, typed], %s}", c.update, c.grid))
		builtIn := rows(l.read("out/s/curves.csv"), "update=sgd")
		typed := rows(l.read("out/s/curves.csv"), "update=typed")
		for k, want := range builtIn {
			if !isWithin(typed[k].number("exact_risk"), want.number("exact_risk"), 2e-9) {
				t.Errorf("got %v, want %v", typed[k], want)
			}
		}
	}
}

func TestTheLargestVarianceIsLeftAtTheEdgeOfStability(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.runRisk("repeats: 0, grid: {sampling: fresh, d: 2000, spectrum: i, wstar: 1, batch: 1e6, eta: 2/lmax, t: 30000}")
	// The last coordinate only changes its sign, and all the others have died away.
	if got := rows(l.read("out/s/curves.csv"))[0].number("gd_risk"); !isWithin(got, 1000, 1e-9) {
		t.Errorf("gd_risk is %v, want 1000", got)
	}
}

func TestATinyApproximationErrorKeepsFallingWithD(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.write("s.yaml", "{experiment: risk, model: random-features, repeats: 0, grid: {sampling: fresh, d: [200, 400], "+
		"latent: 4*d, spectrum: i^-12, wstar: i^-0.5, noise_sd: 0, eta: 0.5, t: 10}}")
	l.ok("run", "s.yaml")
	for k, want := range []float64{7.70e-28, 2.10e-31} {
		if got := rows(l.read("out/s/curves.csv"))[k].number("approx_error"); !isWithin(got, want, 0.005) {
			t.Errorf("approx_error is %v, want %v", got, want)
		}
	}
}
