package main

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

func TestThreadsFollowTheAllocation(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(16))
	for name, c := range map[string]struct {
		onNode, perTask, tasks string
		want                   int
	}{
		"outside Slurm":         {"", "", "", 16},
		"sbatch":                {"1", "", "0", 1},
		"sbatch -n4 -c2":        {"8", "2", "0", 8},
		"srun -n4 -c2":          {"8", "2", "0,1,2,3", 2},
		"srun --overcommit -n3": {"1", "", "0,1,2", 1},
		"a narrower mask":       {"64", "64", "0", 16},
	} {
		t.Setenv("SLURM_CPUS_ON_NODE", c.onNode)
		t.Setenv("SLURM_CPUS_PER_TASK", c.perTask)
		t.Setenv("SLURM_GTIDS", c.tasks)
		run, work := runCommand().Flag("threads").DefValue, workerCommand().Flag("threads").DefValue
		if run != fmt.Sprint(c.want) || work != run {
			t.Errorf("%s: run has %s threads and worker %s, want %d", name, run, work, c.want)
		}
	}
}

func TestAutomaticPartFollowsTheTasksOwnIndex(t *testing.T) {
	for _, c := range []struct{ array, least, completion, want string }{
		{"3", "0", "", "part 3"},
		{"3", "3", "", "part 3"},
		{"0", "0", "", "part 8"},
		{"8", "1", "", "part 8"},
		{"9", "1", "", "SLURM_ARRAY_TASK_ID is 9; submit with --array=1-8"},
		{"", "", "0", "part 1"},
		{"", "", "7", "part 8"},
		{"", "", "8", "JOB_COMPLETION_INDEX is 8; give the Job 8 completions"},
	} {
		t.Setenv("SLURM_ARRAY_TASK_ID", c.array)
		t.Setenv("SLURM_ARRAY_TASK_MIN", c.least)
		t.Setenv("JOB_COMPLETION_INDEX", c.completion)
		part, err := parsePart("auto/8")
		got := fmt.Sprint("part ", part.GetIndex())
		if err != nil {
			got = err.Error()
		}
		if !strings.HasSuffix(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAutomaticPartsHaveAFolderEach(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.write("s.yaml", fmt.Sprintf(sweeps["plain"], 100))
	l.ok("run", "s.yaml", "--out", "want")
	for index := range 2 {
		l.with(fmt.Sprint("JOB_COMPLETION_INDEX=", index)).ok("run", "s.yaml", "--part", "auto/2", "--out", "o")
	}
	l.ok("merge", "--out", "whole", "o")
	l.same("whole", "want")
	l.ok("merge", "--out", "o", "o/part-1-of-2", "o/part-2-of-2")
	l.same("o", "want")
}

func TestStatusOfARunThatCannotBeCalled(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.write("s.yaml", endless)
	l.start("run", "s.yaml", "--part", "1/2", "--out", "o", "--threads", "0")
	l.await("the run", func() bool { return l.status("o").State == "running" })
	want := l.status("o")
	// From now on the run seems to be on another node, with no way to call it.
	must(0, os.Remove(l.path("o/join.json")))
	l.write("moved", regexp.MustCompile(`"host":"[^"]*"`).ReplaceAllString(l.read("o/owner.json"), `"host":"far"`))
	must(0, os.Rename(l.path("moved"), l.path("o/owner.json")))
	readers := []*process{l.start("export", "o"), l.start("check", "o"), l.start("merge", "--out", "whole", "o")}
	if got := l.status("o"); got.State != "running" || got.Total != want.Total {
		t.Errorf("got %+v, want %+v", got, want)
	}
	for _, p := range readers {
		p.exit(1, "on another host", "on far")
	}
}
