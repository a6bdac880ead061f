package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

// fake puts a shell script among the commands of fakePath.
func (l lab) fake(name, script string) {
	must(0, os.MkdirAll(l.path("bin"), 0o777))
	// A child writes it: another test's fork could inherit a file that is open here, and keep it from running.
	l.spawn("sh", "-c", `printf '#!/bin/bash\n%s\n' "$1" >"$0"; chmod +x "$0"`, "bin/"+name, script).exit(0)
}

func (l lab) fakePath() string { return "PATH=" + l.path("bin") + ":" + os.Getenv("PATH") }

// fakeSlurm is a lab where the coordinator is job 7, and the workers job 8. Commands that change
// something note that in the file "calls". Like the real ones, they heed the user's defaults.
func fakeSlurm(t *testing.T) lab {
	l := newLab(t)
	l.write("s.yaml", endless)
	l.write("calls", "")
	l.write("state", "RUNNING")
	l.fake("sbatch", `echo sbatch "$@" >>calls; case $* in *--array*) echo 8 ;; *) echo 7 ;; esac`)
	l.fake("scontrol", `if [ $1 = show ]; then echo NodeAddr=127.0.0.1; else echo scontrol "$@" >>calls; fi`)
	l.fake("scancel", `[ "$SCANCEL_PARTITION" ] || echo scancel "$@" >>calls`)
	l.fake("squeue", `[ "$SQUEUE_PARTITION" ] || cat state`)
	l.fake("sleep", "until grep -q signal= calls; do :; done")
	return l.with(l.fakePath(), "SQUEUE_PARTITION=other", "SCANCEL_PARTITION=other",
		"SLURM_JOB_ID=7", "SLURM_ARRAY_JOB_ID=8", "SLURM_ARRAY_TASK_ID=2", "SLURM_CPUS_ON_NODE=1")
}

// job starts one of the scripts for s.yaml, with a shell function in place of the program.
// The edits are pairs of a text of the script and its replacement.
func (l lab) job(name, program string, edits ...string) *process {
	must(0, os.MkdirAll(l.path("out/s/slurm"), 0o777))
	l.write("out/s/"+recordPrefix+"7", "8\n")
	l.write("calls", "")
	l.write("took", "0")
	// idle stands for the program at work when a signal reaches the script.
	script := "idle() { trap 'exit 143' TERM; kill -$1 $$; while true; do :; done; }\n"
	script += "program() { " + program + "; }\n" + slurmScript(name, l.path("out/s"), []string{"program"})
	script = strings.Replace(script, "patience=30", "patience=0", 1)
	script = strings.Replace(script, "took=$((SECONDS - began))", "took=$(<took)", 1)
	l.write("job.sh", strings.NewReplacer(edits...).Replace(script))
	return l.spawn("bash", "job.sh", "7")
}

func (l lab) wantCalls(want string) {
	l.Helper()
	if got := strings.TrimSpace(l.read("calls")); got != want {
		l.Errorf("the script called\n%s\nwant\n%s", got, want)
	}
}

const warnWorkers = "scancel --batch --signal=USR1 --state=RUNNING 8\n"

func TestSlurmCoordinatorGoesOnWithMoreResults(t *testing.T) {
	t.Parallel()
	l := fakeSlurm(t)
	// The program that submits is gone before the job starts, as under "go run".
	l.spawn("cp", binary, "temporary").exit(0)
	l.spawn(l.path("temporary"), "slurm", "s.yaml", "--workers", "2").exit(0)
	must(0, os.Remove(l.path("temporary")))
	l.write("calls", "")
	p := l.spawn("bash", "out/s/"+coordinatorFile)
	l.await("a result", func() bool { return l.status("out/s").Done > 0 })
	p.signal(syscall.SIGUSR1).exit(143, "the time limit is near")
	l.wantCalls(warnWorkers + "scontrol requeue 7")

	// What the last allocation stored is no progress of this one.
	l.job(coordinatorFile, "idle USR1").exit(1, "no result and no snapshot", "--time")
	l.wantCalls(warnWorkers + "scancel 8")

	// Nor is serving.
	l.job(coordinatorFile, fmt.Sprintf(`%q run s.yaml --threads 0 & trap 'kill $!; wait $!; exit' TERM
		until [ -e "$posted" ]; do :; done; kill -USR1 $$; wait`, binary)).exit(1, "no result and no snapshot")
}

func TestSlurmTakesOnlyANewSnapshotForProgress(t *testing.T) {
	t.Parallel()
	for change, code := range map[string]int{
		"true":                   1,
		"rm a.snapshot":          1,
		"echo >.sgdsweep-1.tmp":  1,
		"echo more >a.snapshot":  143,
		"echo other >b.snapshot": 143,
	} {
		l := fakeSlurm(t)
		must(0, os.MkdirAll(l.path("out/s/snapshots"), 0o777))
		l.write("out/s/snapshots/a.snapshot", "")
		l.job(coordinatorFile, `(cd "$dir/snapshots"; `+change+"); idle USR1").exit(code)
	}
}

func TestSlurmScriptsTakeTheLimitAsTheProgramStarts(t *testing.T) {
	t.Parallel()
	// The script handles the signal after it has started the program, but before it has noted the process.
	const noted, delayed = "child=$!", `until [ "$ending" ]; do :; done; child=$!`
	const program = "trap 'exit 143' TERM; kill -USR1 $$; while kill -0 $$; do :; done"
	l := fakeSlurm(t)
	l.job(coordinatorFile, program, noted, delayed).exit(1, "no result and no snapshot")
	l.wantCalls(warnWorkers + "scancel 8")
	if !strings.Contains(l.read("job.sh"), delayed) {
		t.Errorf("the script has no %q to delay", noted)
	}
	l.job(workerFile, program, noted, delayed).exit(143, "time limit")
}

func TestSlurmScriptsEndOrGoOn(t *testing.T) {
	t.Parallel()
	const (
		snapshot = `mkdir -p "$dir/snapshots"; echo >>"$dir/snapshots/a.snapshot"; `
		serve    = `echo STATE_RUNNING >"$posted"; `
		fifthTry = "echo >>tries; (($(wc -l <tries) == 5))"
		leave    = "scancel --state=PENDING 8"
		requeue  = "scontrol requeue 8_2\nscontrol update JobId=8_2 Dependency=after:7"
	)
	for name, c := range map[string]struct {
		script, program string
		code            int
		says, calls     string
	}{
		"done":       {coordinatorFile, "true", 0, "", "scancel 8"},
		"failed":     {coordinatorFile, "exit 2", 2, "", "scancel 8"},
		"pre-empted": {coordinatorFile, "idle TERM", 143, "", ""},
		"a snapshot": {coordinatorFile, snapshot + "idle USR1", 143, "", warnWorkers + "scontrol requeue 7"},
		"an empty folder of snapshots": {
			coordinatorFile, `mkdir "$dir/snapshots"; idle USR1`, 1, "no snapshot", warnWorkers + "scancel 8",
		},
		"requeueing refused": {
			coordinatorFile, snapshot + "echo false >bin/scontrol; idle USR1",
			1, "would not requeue", warnWorkers + "scancel 8",
		},
		"worker done":        {workerFile, "true", 0, "", leave},
		"worker too small":   {workerFile, "exit 2", 2, "", ""},
		"worker's limit":     {workerFile, "idle USR1", 143, "time limit", requeue},
		"worker cancelled":   {workerFile, "idle TERM", 143, "", ""},
		"coordinator queued": {workerFile, "echo PENDING >state; false", 143, "waiting for a node", requeue},
		"coordinator ended":  {workerFile, "echo CANCELLED >state; false", 0, "job 7, has ended", leave},
		"coordinator held":   {workerFile, "echo REQUEUE_HOLD >state; false", 143, "is held", requeue},
		"held after exit":    {workerFile, "echo SPECIAL_EXIT >state; false", 143, "is held", requeue},
		"long suspension":    {workerFile, "echo SUSPENDED >state; false", 1, "is suspended", ""},
		"short suspension":   {workerFile, "echo SUSPENDED >state; " + fifthTry, 0, "", leave},
		"suspended until the limit": {
			workerFile, "grep -q SUSP state && idle USR1; echo SUSPENDED >state; false", 1, "is suspended", "",
		},
		"firewall":          {workerFile, serve + "false", 1, "run --part", ""},
		"slow start":        {workerFile, fifthTry, 0, "", leave},
		"controller silent": {workerFile, serve + "echo timed out >state; " + fifthTry, 0, "", leave},
		"outage after contact": {
			workerFile, serve + "if [ -e tries ]; then echo 0; else echo 1; fi >took; " + fifthTry, 0, "", leave,
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := fakeSlurm(t)
			l.job(c.script, c.program).exit(c.code, c.says)
			l.wantCalls(c.calls)
		})
	}
}

func TestSlurmFindsTheJobBehindABanner(t *testing.T) {
	t.Parallel()
	l := fakeSlurm(t)
	const banner = `echo sbatch "$@" >>calls; printf 'Your balance is\n1000\n7;far\nJobs left today\n12\n'; `
	l.fake("sbatch", banner)
	l.fake("squeue", `[ "$SQUEUE_PARTITION" ] || case $* in
		--clusters=far*--jobs=7) ls "$PWD"/out/s/slurm/*.sh ;; *--jobs=12) echo /home/other.sh ;; *) exit 1 ;; esac`)
	l.start("slurm", "s.yaml", "--workers", "2").exit(0, "Your balance is", "scancel --clusters=far 7 7")
	if calls := l.read("calls"); !strings.Contains(calls, "--clusters=far --array=1-2 --dependency=after:7 ") ||
		strings.Count(calls, limitWarning) != 2 {
		t.Errorf("the jobs were submitted as\n%s", calls)
	}
	l.fake("sbatch", banner+`[[ $* != *--array* ]]`)
	l.start("slurm", "s.yaml", "--workers", "2").exit(1, "sbatch refused worker.sh")
	if calls := l.read("calls"); !strings.HasSuffix(calls, "scancel --clusters=far 7\n") {
		t.Errorf("the coordinator was not cancelled:\n%s", calls)
	}
	l.fake("sbatch", "echo Submitted batch job 4711 on cluster far")
	l.start("slurm", "s.yaml", "--workers", "2").exit(0, "scancel --clusters=far 4711 4711")
	l.fake("sbatch", "echo Submitted batch job 4711")
	l.start("slurm", "s.yaml", "--workers", "2").exit(0, "scancel 4711 4711")
	l.fake("sbatch", "echo Closed today")
	l.start("slurm", "s.yaml", "--workers", "2").exit(1, "Closed today", "no job's number")
}

func TestSlurmScriptsKeepUserTextAsText(t *testing.T) {
	const hostile = `it's $(touch pwned) "%j"`
	l := fakeSlurm(t)
	l.fake("sbatch", `case ${!#} in *.sh) bash "${!#}" >&2 ;; esac; echo 7`)
	l.write(hostile+".yaml", fmt.Sprintf(sweeps["plain"], 100))
	l.start("slurm", hostile+".yaml", "--workers", "2", "--set", `title="$(touch pwned)"`).
		exit(0, "$(touch pwned): computed 800")
	l.ok("check", "out/"+hostile)
	printed := l.ok("slurm", hostile+".yaml", "--workers", "2", "--print",
		"--coordinator-option=--time=9", "--", "--time=1")
	if _, err := os.Stat(l.path("pwned")); err == nil || !strings.Contains(printed, "--time=1 --time=9") ||
		!strings.Contains(printed, "--array=1-2") {
		t.Errorf("the text was run, or the options are wrong:\n%s", printed)
	}
}
