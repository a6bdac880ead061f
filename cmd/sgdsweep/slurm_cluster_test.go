//go:build cluster && linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// realSlurm is a lab with a Slurm of one node, in a network of its own.
type realSlurm struct {
	lab
	script string
}

// startSlurm makes an awkward site: sbatch prints a banner, and the user's defaults hide every job.
func startSlurm(l lab) realSlurm {
	state := l.TempDir()
	must(0, os.Chmod(filepath.Dir(state), 0o755)) // munge wants its socket within everyone's reach
	l.fake("sbatch", "echo 'Your balance is'; echo 1000; "+must(exec.LookPath("sbatch"))+` "$@" && echo 1`)
	s := realSlurm{l.with("SLURM_LAB=" + state), must(filepath.Abs("testdata/slurm-local.sh"))}
	s.cleanUp(s.script, "stop")
	s.tool(s.script, "start")
	return s
}

func (s realSlurm) inside(args ...string) string {
	s.Helper()
	return s.tool(s.script, append([]string{"run"}, args...)...)
}

func (s realSlurm) submit(args ...string) (head, crew string) {
	site := []string{"env", s.fakePath(), "SQUEUE_PARTITION=other", "SCANCEL_PARTITION=other"}
	site = append(site, binary, "slurm", "s.yaml")
	jobs := regexp.MustCompile(`job (\d+)`).FindAllStringSubmatch(s.inside(append(site, args...)...), -1)
	return jobs[0][1], jobs[1][1]
}

// says reports whether the status, seen from the cluster's network, matches.
func (s realSlurm) says(dir, pattern string) func() bool {
	return func() bool {
		return regexp.MustCompile(pattern).Match(finished(s.spawn(s.script, "run", binary, "status", dir, "--json")))
	}
}

// awaitEnd waits until some jobs have left the queue. Only the test's own timeout ends it.
func (s realSlurm) awaitEnd(jobs ...string) {
	for s.inside("squeue", "--noheader", "--jobs="+strings.Join(jobs, ",")) != "" {
		time.Sleep(time.Second)
	}
}

func (s realSlurm) wantInLog(dir, job string, texts ...string) string {
	s.Helper()
	log := s.read(dir + "/slurm/" + job + ".log")
	for _, text := range texts {
		if !strings.Contains(log, text) {
			s.Errorf("the log of %s lacks %q:\n%s", job, text, log)
		}
	}
	return log
}

func TestClusterSlurmSurvivesRequeue(t *testing.T) {
	const dir = "out/it's 100%"
	s := startSlurm(clusterLab(t, 4000))
	// Each job takes two of the node's eight processors, so some workers never leave the queue.
	head, crew := s.submit("--workers", "6", "--out", dir, "--", "--ntasks=2", "--cpus-per-task=1")
	s.await("three workers and the coordinator's own", s.says(dir, `"repeats_done":[1-9].*("threads":2.*){4}`))
	s.inside("scontrol", "requeue", crew+"_1")
	s.inside("scontrol", "requeue", head)
	s.await("the coordinator to stop", s.says(dir, "interrupted"))
	s.awaitEnd(head, crew)
	s.same(dir, "want")
	s.wantInLog(dir, "worker-"+crew+"-1", "stopped by a signal")

	// The workers of a cancelled coordinator leave.
	head, crew = s.submit("--workers", "9", "--out", "cancelled", "--set", "repeats=1e9")
	s.await("a result", s.says("cancelled", `"repeats_done":[1-9]`))
	s.inside("scancel", head)
	s.awaitEnd(head, crew)
}

func TestClusterSlurmGoesOnThroughTimeLimits(t *testing.T) {
	const sample = 200
	s := startSlurm(clusterLab(t, 1))
	run := func(repeats string) *process {
		return s.start("run", "s.yaml", "--out", "want", "--threads", "1", "--set", repeats).exit(0)
	}
	trial := run(fmt.Sprint("repeats=", sample))
	// This is two minutes of work, with a margin for the trial's start-up.
	repeats := fmt.Sprint("repeats=", int(sample*140/trial.ProcessState.UserTime().Seconds()))
	head, crew := s.submit("--workers", "1", "--set", repeats, "--", "--time=1")
	plain := run(repeats)
	s.awaitEnd(head, crew)
	s.same("out/s", "want")
	log := s.wantInLog("out/s", "coordinator-"+head, "the time limit is near", "Wrote to")
	log += s.wantInLog("out/s", "worker-"+crew+"-1", "threads=1", "job "+crew+"_1 goes back into the queue")
	t.Logf("%s of work:\n%s", plain.ProcessState.UserTime(), log)
}

func TestClusterSlurmWorkerGivesUpBehindAFirewall(t *testing.T) {
	s := startSlurm(clusterLab(t, 1))
	s.inside("ip", "route", "add", "prohibit", "10.77.0.0/24")
	s.fake("scontrol", "echo NodeAddr=10.77.0.1")
	head, crew := s.submit("--workers", "1", "--set", "repeats=1e9")
	s.awaitEnd(crew)
	s.wantInLog("out/s", "worker-"+crew+"-1", "permission denied", "cannot reach it", "--part")
	states := s.inside("squeue", "--noheader", "--states=all", "--sort=i", "--format=%T", "--jobs="+head+","+crew)
	if states != "RUNNING\nFAILED\n" {
		t.Errorf("the coordinator and the worker are\n%s", states)
	}
}

// queued is what squeue says of a job in a format, whatever its state.
func (s realSlurm) queued(job, format string) string {
	return strings.TrimSpace(s.inside("squeue", "--noheader", "--states=all", "--format="+format, "--jobs="+job))
}

// awaitQueued waits until squeue says so. Only the test's own timeout ends it.
func (s realSlurm) awaitQueued(job, format, want string) {
	for s.queued(job, format) != want {
		time.Sleep(time.Second)
	}
}

func TestClusterSlurmWorkersWaitInTheQueueForAHeldCoordinator(t *testing.T) {
	s := startSlurm(clusterLab(t, 1))
	head, crew := s.submit("--workers", "1", "--set", "repeats=1e9")
	const both = `"running".*("threads":1.*){2}`
	s.await("the worker", s.says("out/s", both))
	hold := func() {
		s.inside("scontrol", "requeuehold", head)
		s.awaitQueued(crew, "%T", "PENDING")
		// Slurm would otherwise keep a requeued job waiting for some time in any case.
		s.inside("scontrol", "update", "JobId="+crew+"_1", "StartTime=now")
		s.awaitQueued(crew, "%T %r", "PENDING Dependency")
	}
	hold()
	s.wantInLog("out/s", "worker-"+crew+"-1", "the coordinator is held")
	s.inside("scontrol", "release", head)
	s.await("the worker to come back", s.says("out/s", both))
	hold()
	s.inside("scancel", head)
	s.awaitEnd(crew)
	s.wantInLog("out/s", "worker-"+crew+"-1", "job "+head+", has ended")
}

func TestClusterSlurmWorkersLeaveASuspendedCoordinator(t *testing.T) {
	s := startSlurm(clusterLab(t, 1))
	head, crew := s.submit("--workers", "1", "--set", "repeats=1e9", "--", "--time=1")
	s.await("the worker", s.says("out/s", `"running".*("threads":1.*){2}`))
	s.inside("scontrol", "suspend", head)
	s.awaitEnd(crew)
	s.wantInLog("out/s", "worker-"+crew+"-1", "job "+head+", is suspended")
	s.inside("scancel", head)
}

func TestClusterSlurmEndsAJobThatCannotAdvance(t *testing.T) {
	l := newLab(t)
	l.write("s.yaml", "{experiment: risk, repeats: 1, grid: {n: 300, d: 40, eta: 0.001, t: 1e11}}")
	l.ok("run", "s.yaml", "--set", "repeats=0") // or the job would advance by storing the exact values
	// The run removes this snapshot, which is of no use to it, and so changes the folder without advancing.
	const stale = "out/s/snapshots/0123456789abcdef0123456789abcdef.snapshot"
	must(0, os.MkdirAll(l.path(filepath.Dir(stale)), 0o777))
	l.write(stale, "damaged")
	s := startSlurm(l)
	head, crew := s.submit("--workers", "1", "--", "--time=1")
	s.await("the snapshot to go", func() bool { return !s.has(stale) })
	// From now on no snapshot can be saved.
	s.inside("mount", "-t", "tmpfs", "-o", "ro", "tmpfs", s.path("out/s/snapshots"))
	s.awaitEnd(head, crew)
	log := s.wantInLog("out/s", "coordinator-"+head, "stored no result and no snapshot")
	if state := s.queued(head, "%T"); state != "FAILED" || strings.Contains(log, "back into the queue") {
		t.Errorf("the job is %s, or was requeued:\n%s", state, log)
	}
}

func TestClusterSlurmRunsOneTaskOfAnArrayAgain(t *testing.T) {
	s := startSlurm(clusterLab(t, 40))
	array := func(tasks string) {
		s.awaitEnd(strings.TrimSpace(s.inside("sbatch", "--parsable", "--array="+tasks, "--output=task-%a.log",
			"--wrap", binary+" run s.yaml --part auto/4")))
	}
	array("0-3")
	// What task 2 wrote is lost.
	lost := regexp.MustCompile(`part-\d-of-4`).FindString(s.read("task-2.log"))
	must(0, os.RemoveAll(s.path("out/s/"+lost)))
	s.start("merge", "--out", "whole", "out/s").exit(2, "part 2 of 4")
	array("2,5")
	s.ok("merge", "--out", "whole", "out/s")
	s.same("whole", "want")
	if log := s.read("task-5.log"); !strings.Contains(log, "--array=1-4") {
		t.Errorf("a task past the last part said:\n%s", log)
	}
}
