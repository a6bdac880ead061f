package main

import (
	"math"
	"strings"
	"testing"
)

const heavyBall = `experiment: risk
repeats: 8
updates:
  heavy: |
    m = beta*m - eta*grad(w)
    w = w + m
  lost: w = w - eta*sqrt(grad(w) - 100)
grid: {n: 9, d: 4, update: [sgd, heavy, lost], eta: 0.01, beta: [0, 1/2], ridge: 0.1, batch: 2, average: tail, t: 20}
`

func TestATypedUpdateIsTunedLikeTheBuiltInRule(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.write("s.yaml", heavyBall)
	l.start("run", "s.yaml").exit(0, "1 cell turned NaN", "at step 1, in line 7 of",
		"empty for an update that is not linear")
	best := rows(l.read("out/s/best.csv"))
	for k, want := range best[:2] {
		got := best[2+k]
		if got.number("beta") != 0.5 || math.Abs(got.number("risk")/want.number("risk")-1) > 1e-9 {
			t.Errorf("the typed rule's best is %v, and that of sgd %v", got, want)
		}
	}
}

func TestOnlyAChangeOfWhatAnUpdateComputesIsNewWork(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.write("s.yaml", heavyBall)
	l.ok("run", "s.yaml")
	respelt := strings.NewReplacer("heavy", "ball", "m = beta*m", "u=beta * u", "+ m", "+ u # on")
	l.write("s.yaml", respelt.Replace(heavyBall))
	l.start("run", "s.yaml").exit(0, "computed 0 repeats")
	l.write("s.yaml", strings.Replace(heavyBall, "100", "101", 1))
	l.start("run", "s.yaml").exit(0, "computed 8 repeats")
}

func TestZeroOverZeroIsToldFromTooLargeAStep(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.write("s.yaml", `experiment: risk
repeats: 40
updates:
  adagrad: |
    g = grad(w)
    v = v + g^2
    w = w - eta*g/sqrt(v)
  steep: w = w - eta*1e14*grad(w)/sqrt(step)
grid: {n: 30, d: 2, law: ternary, kurtosis: 1.1, update: [adagrad, steep], eta: 1e-12, t: 900}
`)
	p := l.start("run", "s.yaml").exit(0, "1 cell turned NaN", "adagrad: at step 1, in line 7 of", "1 cell diverged")
	if strings.Contains(p.stderr.String(), "risk: has none") {
		t.Error(&p.stderr)
	}
}

func TestARunThatComesBackFromAHugePeakIsWarnedOf(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.write("s.yaml", `{experiment: risk, repeats: 1, grid: {sampling: cyclic, n: 30, d: 30, spectrum: 1/i,
  noise_sd: 0.1, schedule: linear, eta: [0.1, 0.63], t: 20000}}`)
	l.start("run", "s.yaml").exit(0, "1 cell grew to over 1e16", "eta = 0.63")
}

func TestGradientsCountsEveryDifferentGradOfAnUpdate(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.runRisk("repeats: 2, targets: [1e9], updates: {extra: 'w = w - eta*grad(w - eta*grad(w))', " +
		"same: 'w = w - eta*(grad(w) + grad(w))'}, " +
		"grid: {n: 9, d: 4, update: [sgd, extra, same], eta: 0.01, batch: 2, t: 5}")
	for _, c := range []struct {
		update, method string
		perStep        float64
	}{{"sgd", "sgd", 2}, {"extra", "sgd", 4}, {"same", "sgd", 2}, {"same", "gd", 9}} {
		got := rows(l.read("out/s/complexity.csv"), "update="+c.update, "method="+c.method)[0]
		if got.number("gradients") != 5*c.perStep {
			t.Errorf("complexity is %v, want %v gradients", got, 5*c.perStep)
		}
	}
}
