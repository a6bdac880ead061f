//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
)

const (
	tinyRisk   = "{experiment: risk, repeats: 4, grid: {n: 4, d: 2, eta: 0.1, t: 5}}"
	tinyMixing = "{experiment: mixing, repeats: 4, grid: {d: 1, eta: 0.1, t: [0, 5, 10]}}"
	tinyData   = "a,b,y\n1,2,3\n2,1,5\n4,4,4\n0,7,1\n"
)

func filesLab(t *testing.T) lab {
	t.Parallel()
	l := newLab(t)
	l.write("s.yaml", tinyRisk)
	l.write("m.yaml", tinyMixing)
	l.write("d.yaml", "{experiment: risk, repeats: 4, data: {file: rates.csv}, grid: {n: 3, eta: 0.1, t: 5}}")
	return l
}

func (l lab) has(pattern string) bool { return len(must(filepath.Glob(l.path(pattern)))) > 0 }

func (l lab) holds(name, want string) {
	l.Helper()
	if got := l.read(name); got != want {
		l.Errorf("%s holds %.80q, want %.80q", name, got, want)
	}
}

func TestAUsersFileInTheWayIsRefusedBeforeComputing(t *testing.T) {
	l := filesLab(t)
	l.ok("run", "s.yaml", "--part", "1/1", "--out", "part")
	for _, name := range []string{"best.csv", "report.html", "join.json", "owner.json", "slurm/worker.sh"} {
		dir := "with-" + filepath.Base(name)
		must(0, os.MkdirAll(l.path(dir+"/slurm"), 0o777))
		l.write(dir+"/"+name, "{}")
		command := []string{"run", "s.yaml"}
		switch name {
		case "report.html":
			command = []string{"merge", "part"}
		case "slurm/worker.sh":
			command = []string{"slurm", "s.yaml", "--workers", "1"}
		}
		l.with("PATH=").start(append(command, "--out", dir)...).exit(2, name+" is in the way", "move or delete it")
		l.holds(dir+"/"+name, "{}")
		if l.has(dir + "/store.db") {
			t.Errorf("a store was made beside %s", name)
		}
	}
}

func TestOnlyFilesAsTheyWereWrittenAreRemoved(t *testing.T) {
	l := filesLab(t)
	l.write("rates.csv", tinyData)
	l.write("curves.csv.tmp", "mine")
	l.ok("run", "d.yaml", "--out", ".")
	l.holds("rates.csv", tinyData)
	l.holds("curves.csv.tmp", "mine")
	l.ok("report", ".")
	l.write("figures/risk.svg", "retouched")
	l.start("report", ".").exit(2, "risk.svg is in the way")

	must(0, os.Remove(l.path("rates.csv")))
	l.write("best.csv", "annotated")
	l.ok("run", "m.yaml", "--out", ".")
	l.ok("report", ".")
	l.holds("best.csv", "annotated")
	l.holds("figures/risk.svg", "retouched")
	if l.has("scaling.csv") || l.has("figures/risk.png") {
		t.Error("the earlier sweep's files are still there")
	}
}

func TestNoOutputReplacesAnInputOrTheStore(t *testing.T) {
	l := filesLab(t)
	l.write("rates.csv", tinyData)
	l.ok("run", "d.yaml", "--out", "o")
	store := l.read("o/store.db")
	must(0, os.Symlink("o/store.db", l.path("link")))
	for _, name := range []string{
		"o/store.db", "link", "o/identity.pem", "o/join.json", "o/owner.json", "rates.csv", "d.yaml",
	} {
		l.start("export", "o", "-o", name).exit(2, "name another file")
	}
	l.holds("o/store.db", store)
	l.holds("rates.csv", tinyData)

	must(0, os.Rename(l.path("rates.csv"), l.path("o/best.csv")))
	must(0, os.Symlink("o/best.csv", l.path("rates.csv")))
	l.start("run", "d.yaml", "--out", "o").exit(2, "would replace the input rates.csv")
	l.write("theory.csv", tinyRisk)
	l.start("run", "theory.csv", "--out", ".").exit(2, "would replace the input theory.csv")
}

func TestWritersHarmNoOtherFileAndDoNotCollide(t *testing.T) {
	l := filesLab(t)
	l.ok("run", "s.yaml", "--out", "o")
	l.write("keep.csv", "old")
	l.write("keep.csv.tmp", "mine")
	var writers []*process
	for range 3 {
		writers = append(writers, l.start("export", "o", "-o", "keep.csv"), l.start("report", "o"))
	}
	for _, p := range writers {
		p.exit(0)
	}
	l.holds("keep.csv", l.read("o/curves.csv"))
	l.holds("keep.csv.tmp", "mine")
	if mode := must(os.Stat(l.path("keep.csv"))).Mode(); mode != 0o600 {
		t.Errorf("the mode became %v", mode)
	}
	l.spawn("sh", "-c", `"$0" export o -o /dev/stdout >> keep.csv.tmp`, binary).exit(0)
	l.holds("keep.csv.tmp", "mine"+l.read("o/curves.csv"))
}

func TestStoppedTablesAreOfOneSweepAndNotDone(t *testing.T) {
	l := filesLab(t)
	l.ok("run", "s.yaml", "--out", "o")
	before := l.tables("o")
	// The store stays small, and complexity.csv is large.
	l.write("big.yaml", "{experiment: risk, repeats: 0, targets: {from: 1, to: 9, points: 3000, scale: log}, "+
		"grid: {n: {from: 4, to: 60, step: 1}, d: 2, eta: 0.1, t: 5}}")
	stopped := func(how string) {
		if state := l.status("o").State; l.tables("o") != before || state != "interrupted" {
			t.Errorf("after %s the tables have changed, or the state is %s", how, state)
		}
	}
	l.spawn("sh", "-c", `ulimit -f 2000; exec "$0" run big.yaml --out o`, binary).exit(1, "cannot write the tables")
	stopped("a full disk")
	p := l.start("run", "big.yaml", "--out", "o")
	for p.running() && len(must(filepath.Glob(l.path("o/.*.tmp")))) < 3 {
		continue
	}
	p.kill()
	if l.has("o/.*.tmp") { // or else the kill came too late
		stopped("a kill")
	}
	l.ok("run", "s.yaml", "--out", "o")
	if state := l.status("o").State; state != "done" || l.has("o/.*.tmp") {
		t.Errorf("the state is %s, or temporaries are left", state)
	}
	must(0, os.Remove(l.path("o/best.csv")))
	if state := l.status("o").State; state != "interrupted" {
		t.Errorf("without a table the state is %s", state)
	}
}

func TestALostStoreEndsTheRun(t *testing.T) {
	l := filesLab(t)
	l.ok("run", "m.yaml", "--out", "other")
	l.write("s.yaml", endless)
	for dir, lose := range map[string]func(){
		"deleted": func() { must(0, os.Remove(l.path("deleted/store.db"))) },
		"gone":    func() { must(0, os.RemoveAll(l.path("gone"))) },
		"copied":  func() { l.write("copied/store.db", l.read("other/store.db")) },
		"moved": func() {
			l.write("copy", l.read("moved/store.db"))
			must(0, os.Rename(l.path("copy"), l.path("moved/store.db")))
		},
	} {
		p := l.start("run", "s.yaml", "--out", dir, "--threads", "0")
		l.await("the coordinator", func() bool { return l.status(dir).State == "running" })
		lose()
		p.exit(1, "deleted or replaced")
	}
}

func TestRepairClearsUpAfterKilledWriters(t *testing.T) {
	l := filesLab(t)
	l.ok("run", "s.yaml", "--out", "o")
	// An export waits with its temporary open while the store is locked.
	store := must(os.Open(l.path("o/store.db")))
	must(0, syscall.Flock(int(store.Fd()), syscall.LOCK_EX))
	p := l.start("export", "o", "-o", "o/mine.csv")
	l.await("the temporary", func() bool { return l.has("o/.*.tmp") })
	must(0, results.WriteFile(l.path("o/other"), 0o666, func(*os.File) error { return nil }))
	p.kill()
	must(0, store.Close())
	if !l.has("o/.*.tmp") {
		t.Fatal("the temporary of a live writer was removed")
	}
	l.write("o/store.db.repaired.new-12-1790000000000000000", "")
	l.write("o/store.db.repaired", "mine")
	l.write("o/store.db", l.read("o/store.db")[:9000])
	l.ok("check", "o", "--repair")
	l.holds("o/store.db.repaired", "mine")
	if l.has("o/.*.tmp") || l.has("o/*.new-*") {
		t.Error("temporaries are left")
	}
}

func TestControlCharactersDoNotReachTheTerminal(t *testing.T) {
	l := newLab(t)
	l.write("s.yaml", tinyRisk)
	const escapes = "\x1b]0;x\a\r\u009b"
	said := l.start("run", "s.yaml", "--out", "o"+escapes, "--set", `title="a\e[2J\nb"`).
		exit(0, "a␛[2J␊b: computed").stderr.String()
	said += l.ok("check", "o"+escapes) + l.start("run", escapes).exit(2).stderr.String()
	saved := stdout
	var status strings.Builder
	stdout = messageWriter{&status}
	must(0, printStatus(&pb.StatusResponse{Workers: []*pb.WorkerStatus{{Host: escapes, Kernel: escapes}}}, false))
	stdout = saved
	if said += status.String(); strings.ContainsAny(said, "\x1b\a\r\u009b") || status.Len() == 0 {
		t.Errorf("the terminal got %q", said)
	}
}

func TestAFolderOfTheFirstReleaseIsMergedAndComputedAnew(t *testing.T) {
	for _, experiment := range []string{"risk", "mixing"} {
		t.Run(experiment, func(t *testing.T) {
			l := filesLab(t)
			must(0, os.CopyFS(l.path("old"), os.DirFS("testdata/format-1-"+experiment)))
			must(0, os.CopyFS(l.path("old"), os.DirFS("testdata/first-release-report")))
			l.write("old/join.json", "{\n  \"address\": \"127.0.0.1:0\",\n  \"fingerprint\": \"00\"\n}\n")
			l.ok("report", "old")
			l.ok("merge", "--out", "merged", "old")
			l.holds("merged/curves.csv", l.read("old/curves.csv"))
			l.holds("merged/theory.csv", l.read("old/theory.csv"))
			l.start("run", "s.yaml", "--out", "old").exit(0, "computed anew", "reused 0",
				fmt.Sprintf("numerics 1, and this release has numerics %d", kernel.NumericsVersion))
			again := l.start("run", "s.yaml", "--out", "old").exit(0)
			if strings.Contains(again.stderr.String(), "anew") {
				t.Error("the second run computes anew as well")
			}
			l.ok("report", "old")
			if l.has("old/rates.csv") || l.has("old/figures/rates.*") {
				t.Error("a file of the earlier sweep is still there")
			}
			must(0, os.CopyFS(l.path("edited"), os.DirFS("testdata/format-1-"+experiment)))
			l.write("edited/best.csv", tinyData)
			l.start("run", "s.yaml", "--out", "edited").exit(2, "best.csv is in the way")
		})
	}
}

func TestMergeNeverReplacesTablesOfOtherNumericsInSilence(t *testing.T) {
	for _, fixture := range []string{"format-1-risk", "format-1-numerics-2-held-out"} {
		t.Run(fixture, func(t *testing.T) {
			l := filesLab(t)
			must(0, os.CopyFS(l.path("old"), os.DirFS("testdata/"+fixture)))
			l.ok("run", "s.yaml", "--out", "new")
			want := l.read("new/curves.csv")
			l.start("merge", "--out", "new", "old").exit(2, "older numerics", "another folder")
			l.holds("new/curves.csv", want)
			if l.ok("export", "new") != want {
				t.Errorf("%s: the refused merge changed the store", fixture)
			}
			l.start("merge", "--out", "old", "new").exit(0, "old held results of numerics")
			l.holds("old/curves.csv", want)
		})
	}
}
