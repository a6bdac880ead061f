package main

import (
	"strings"
	"testing"
)

func TestKeptRunsAreTheSameHoweverTheyAreComputed(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.write("s.yaml", "{experiment: risk, repeats: 3000, keep: 2500, "+
		"grid: {n: 30, d: 5, noise_sd: 1, eta: [0.01, 0.02], t: [10, 10000]}}")
	l.ok("run", "s.yaml", "--out", "want", "--threads", "1")
	want := l.ok("export", "want", "--table", "runs")
	if lines := strings.Count(want, "\n"); lines != 1+2*2*2500 {
		t.Fatalf("the runs have %d lines", lines)
	}
	for _, part := range []string{"1", "2", "3"} {
		l.ok("run", "s.yaml", "--out", "part"+part, "--part", part+"/3")
	}
	l.ok("merge", "part3", "part1", "part2", "--out", "merged")
	p := l.start("run", "s.yaml", "--out", "killed", "--threads", "3")
	awaitWrites(p, l.path("killed/store.db"), 7)
	_ = p.Process.Kill() // it may just have ended
	<-p.ended
	l.ok("run", "s.yaml", "--out", "killed", "--threads", "5")
	l.ok("run", "s.yaml", "--out", "raised", "--set", "keep=77")
	l.ok("run", "s.yaml", "--out", "raised")
	for _, dir := range []string{"merged", "killed", "raised"} {
		l.same(dir, "want")
		if l.ok("export", dir, "--table", "runs") != want {
			t.Errorf("%s has other runs", dir)
		}
	}
}
