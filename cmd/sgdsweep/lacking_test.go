package main

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestPlanSaysWhenSnapshotsWillBeRarer(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.write("s.yaml", "{experiment: mixing, repeats: 1, grid: {d: 40, eta: 0.001, beta: 0.5, t: 1e6}}")
	for particles, want := range map[string]bool{"1000": false, "1e6": true} {
		text := l.ok("plan", "s.yaml", "--set", "grid.particles="+particles)
		if strings.Contains(text, "the interval lengthens") != want {
			t.Errorf("with %s particles:\n%s", particles, text)
		}
	}
}

func TestPlanAndStatusCountWhatAFolderLacks(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.write("s.yaml", "{experiment: risk, repeats: 8, grid: {n: 9, d: 4, eta: 0.01, t: 1000}}")
	wantSteps := func(steps string, args ...string) {
		t.Helper()
		text := l.ok(append([]string{"plan", "s.yaml", "--out", "o"}, args...)...)
		if !strings.Contains(text, "steps      "+steps+"\n") {
			t.Errorf("want %s steps in\n%s", steps, text)
		}
	}
	wantSteps("8e+03")
	l.ok("run", "s.yaml", "--out", "o")
	wantSteps("0")
	wantSteps("1.6e+04", "--set", "repeats=12", "--set", "grid.eta=[0.01, 0.02]")
	var status statusJSON
	if err := json.Unmarshal([]byte(l.ok("status", "o", "--json")), &status); err != nil {
		t.Fatal(err)
	}
	if status.Fraction != 1 || status.Left == nil || *status.Left != 0 {
		t.Errorf("a finished sweep has the status %+v", status)
	}
}
