//go:build unix

package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestSameBytesOnAnyThreadsAndKernelPath(t *testing.T) {
	t.Parallel()
	eachSweep(t, 1000, func(l lab) {
		for i, path := range []string{"avx512", "avx2", "neon", "generic"} {
			forced := l.with("SGDSWEEP_KERNEL=" + path)
			if p := forced.start("version"); !bytes.Contains(finished(p), []byte("kernel "+path)) {
				l.Log("this processor lacks", path)
				continue
			}
			forced.ok("run", "s.yaml", "--out", path, "--threads", fmt.Sprint(2+3*i))
			l.same(path, "want")
		}
	})
}

func finished(p *process) []byte {
	<-p.ended
	return p.stdout.Bytes()
}

// awaitWrites returns on seeing a store's file change so many times. A commit writes its pages and
// then its root, with a sync after each, so this lands within commits as well as just after them.
func awaitWrites(p *process, store string, writes int) {
	var last time.Time
	for first := true; writes > 0 && p.running(); first = false {
		if info, err := os.Stat(store); err == nil && !info.ModTime().Equal(last) {
			last = info.ModTime()
			if !first {
				writes--
			}
		}
		time.Sleep(50 * time.Microsecond)
	}
}

func TestKillAroundCommitsLosesNothing(t *testing.T) {
	t.Parallel()
	eachSweep(t, 60_000, func(l lab) {
		r, durable, interrupted := rand.New(rand.NewPCG(1, 2)), uint64(0), 0
		for kill := range 8 {
			p := l.start("run", "s.yaml", "--threads", "3")
			awaitWrites(p, l.path("out/s/store.db"), kill+r.IntN(2))
			p.kill()
			s := l.status("out/s")
			if s.Done < durable || s.Done > durable && s.Done != durable+s.Computed {
				l.Fatalf("%d repeats were durable, and after another run: %+v", durable, s)
			}
			durable = s.Done
			if s.State == "interrupted" {
				interrupted++
			}
		}
		l.ok("run", "s.yaml")
		l.same("out/s", "want")
		if s := l.status("out/s"); s.State != "done" || s.Computed != s.Total-durable || interrupted == 0 {
			l.Errorf("after %d interruptions and %d durable repeats: %+v", interrupted, durable, s)
		}
	})
}

func TestExtensionComputesOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	eachSweep(t, 1000, func(l lab) {
		args, before := []string{"run", "s.yaml"}, l.status("want").Done
		for i, change := range []string{
			"title=again", "repeats=237", "grid.eta=[0.2, 0.1, 0.05]",
			"datasets=3", "grid.batch=[1, 2]", "precision=0.001",
		} {
			text := l.read("s.yaml")
			if strings.HasPrefix(change, "datasets") &&
				(strings.Contains(text, "mixing") || strings.Contains(text, "precision")) ||
				strings.HasPrefix(change, "precision") && !strings.Contains(text, "precision") {
				continue // under precision, another dataset may let a cell stop sooner
			}
			args = append(args, "--set", change)
			l.ok(append(args, "--out", "want")...)
			l.ok(append(args, "--out", fmt.Sprint(i))...)
			l.same("want", fmt.Sprint(i))
			s := l.status("want")
			if s.Computed != s.Done-before || s.Done != l.status(fmt.Sprint(i)).Computed {
				l.Fatalf("%s: %d repeats were stored, and then %+v", change, before, s)
			}
			before = s.Done
		}
		// The longer run does not move the shorter one.
		l.ok("run", "s.yaml", "--out", "want")
		l.ok("run", "s.yaml")
		l.same("want", "out/s")
	})
}

func TestMergedPartsEqualOneRun(t *testing.T) {
	t.Parallel()
	eachSweep(t, 1000, func(l lab) {
		l.ok("run", "s.yaml", "--part", "1/3")
		l.with("SLURM_ARRAY_TASK_ID=2").ok("run", "s.yaml", "--part", "auto/3")
		l.with("JOB_COMPLETION_INDEX=2").ok("run", "s.yaml", "--part", "auto/3")
		l.ok("run", "s.yaml", "--part", "2/3", "--set", "seed=5", "--out", "foreign")
		part := func(k int) string { return fmt.Sprintf("out/s/part-%d-of-3", k) }
		l.start("merge", "--out", "out/s", part(3), "foreign", part(1)).exit(2, "foreign: of another sweep")
		l.start("merge", "--out", "out/s", part(3), part(2)).exit(2, "missing or unfinished: part 1 of 3")
		for range 2 {
			l.ok("merge", "--out", "out/s", part(2), part(1), part(3))
			l.same("out/s", "want")
		}
	})
}

// endless has no end within a test, and its repeats are short.
const endless = "{experiment: risk, repeats: 1e9, grid: {n: 12, d: 20, eta: 0.01, t: [10, 20000]}}"

func TestSignalsHandInWhatIsFinished(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.write("s.yaml", endless)
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		p := l.start("run", "s.yaml", "--threads", "1")
		l.await("a result", func() bool { s := l.status("out/s"); return s.State == "running" && s.Computed > 0 })
		live := l.status("out/s")
		p.signal(signal).exit(code, "carries on")
		if s := l.status("out/s"); s.State != "interrupted" || s.Done < live.Done || live.Workers[0].Speed <= 0 {
			t.Errorf("%+v became %+v", live, s)
		}
	}
	l.start("run", "s.yaml", "--threads", "0")
	l.await("the coordinator", func() bool { return l.status("out/s").State == "running" })
	w := l.start("worker", "out/s/join.json", "--threads", "1")
	l.await("a result", func() bool { return l.status("out/s").Computed > 0 })
	before := l.status("out/s").Computed
	w.signal(syscall.SIGTERM).exit(143)
	if after := l.status("out/s").Computed; after <= before {
		t.Errorf("the worker handed in nothing beyond %d repeats", before)
	}
}

func TestLiveExportAndSecondCoordinator(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.write("s.yaml", endless)
	p := l.start("run", "s.yaml", "--threads", "1")
	l.await("a result", func() bool { return l.status("out/s").Done > 0 })
	live := l.start("export", "out/s").exit(0, "incomplete").stdout.String()
	l.start("export", "out/s", "--table", "rates").exit(2, "choose from curves")
	l.start("run", "s.yaml").exit(1, "locked by another coordinator")
	p.kill()
	l.ok("run", "s.yaml", "--out", "want", "--set", "repeats="+rows(live)[0]["repeats"])
	if want := l.read("want/curves.csv"); live != want {
		t.Errorf("got\n%swant\n%s", live, want)
	}
}

func TestWorkersAndCoordinatorMayDieOrPause(t *testing.T) {
	t.Parallel()
	l, away := newLab(t), newLab(t)
	l.writeTable()
	l.write("s.yaml", "{experiment: risk, repeats: 1500, datasets: 2, data: {file: table.csv, test: 0.2}, "+
		"grid: {n: 50, eta: [0.1, 0.2], t: [10, 3e5]}}")
	l.ok("run", "s.yaml", "--out", "want")
	serve := func() *process { return l.start("run", "s.yaml", "--threads", "0", "--lease", "500ms") }
	workers := func(n int) func() bool { return func() bool { return len(l.status("out/s").Workers) == n } }

	// These start first, in a folder that will only ever have a copy of the join file.
	doomed := away.start("worker", "join.json", "--threads", "1")
	sleeper := away.start("worker", "join.json", "--threads", "1")
	head := serve()
	l.await("the coordinator", func() bool { return l.status("out/s").State == "running" })
	if mode := must(os.Stat(l.path("out/s/join.json"))).Mode(); mode != 0o600 {
		t.Errorf("the join file has mode %v", mode)
	}
	away.write("join.json", l.read("out/s/join.json"))
	l.await("both workers", workers(2))
	doomed.kill()
	sleeper.signal(syscall.SIGSTOP)
	l.await("the leases to end", workers(0))
	before := l.status("out/s").Done
	sleeper.signal(syscall.SIGCONT)
	l.await("the paused worker's result", func() bool { return l.status("out/s").Done > before })
	head.kill()
	if s := l.status("out/s"); s.State != "interrupted" {
		t.Fatalf("the sweep is too short for this test: %+v", s)
	}
	serve().exit(0)
	sleeper.exit(0)
	l.same("out/s", "want")
	away.start("worker", "join.json", "--wait", "200ms").exit(1, "without contact")
}

func TestFullDiskFailsCleanlyAndTheNextRunCarriesOn(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.write("s.yaml", "{experiment: risk, repeats: 3, datasets: 1500, "+
		"grid: {n: 3, d: 4, eta: [0.1, 0.2], t: [1, 2, 30]}}")
	l.ok("run", "s.yaml", "--out", "want")
	// A limit on the size of files fails a write as a full disk does: at creation, early, and late.
	for _, blocks := range []int{8, 200, 2200} {
		l.spawn("sh", "-c", fmt.Sprintf(`ulimit -f %d; exec "$0" run s.yaml`, blocks), binary).exit(1, "file too large")
	}
	l.ok("run", "s.yaml")
	l.same("out/s", "want")
}

func TestCheckAndRepair(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.write("s.yaml", fmt.Sprintf(sweeps["plain"], 1000))
	l.ok("run", "s.yaml", "--set", "datasets=40")
	want := l.tables("out/s")
	l.ok("check", "out/s")
	l.write("out/s/store.db", l.read("out/s/store.db")[:90_000])
	for _, command := range [][]string{
		{"check", "out/s"}, {"export", "out/s"}, {"status", "out/s"}, {"run", "s.yaml"},
	} {
		l.start(command...).exit(1, "is damaged", "check --repair")
	}
	l.start("check", "out/s", "--repair").exit(0, "store.db.damaged-1")
	l.ok("run", "s.yaml", "--set", "datasets=40")
	if s := l.status("out/s"); l.tables("out/s") != want || s.Computed == 0 || s.Computed == s.Total {
		t.Errorf("after the repair the tables differ, or the run was not of the lost part alone: %+v", s)
	}
}
