package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/sgdsweep/sgdsweep/coordinator"
	"github.com/sgdsweep/sgdsweep/results"
)

// The files that a submission writes in the output folder.
const (
	coordinatorFile = "slurm/coordinator.sh"
	workerFile      = "slurm/worker.sh"
	programFile     = "slurm/sgdsweep"
	recordPrefix    = "slurm/workers-of-"
)

// limitWarning has Slurm signal a script before its time limit. Stopping takes up to 10 s. Slurm looks every
// 30 s and signals early rather than late, so a longer warning could leave nothing of a one-minute job.
const limitWarning = "--signal=B:USR1@20"

type slurmOptions struct {
	source
	out                string
	workers            int
	coordinatorOptions []string
	snapshot           time.Duration
	print              bool
}

func slurmCommand() *cobra.Command {
	var o slurmOptions
	c := &cobra.Command{
		Use:   "slurm SWEEP --workers N [flags] [-- SBATCH_OPTIONS]",
		Short: "Submit a coordinator and an array of workers to Slurm",
		Long: `Slurm submits two jobs that go on through time limits and pre-emption, and end together. The options
after -- go to sbatch for both, and the coordinator's own override them. The sweep file and DIR must be on
a filesystem that the nodes share. DIR/slurm gets the logs, and a copy of this program for the jobs to run.`,
		Example: `  sgdsweep slurm study.yaml --workers 50 -- --cpus-per-task=16 --time=4:00:00
  sgdsweep slurm study.yaml --workers 50 --coordinator-option=--partition=stable -- --partition=spot`,
		Args: func(c *cobra.Command, args []string) error {
			if dash := c.ArgsLenAtDash(); dash >= 0 {
				args = args[:dash]
			}
			return cobra.ExactArgs(1)(c, args)
		},
		RunE: func(c *cobra.Command, args []string) error { return o.submit(c.Context(), args[0], args[1:]) },
	}
	o.register(c)
	f := c.Flags()
	f.IntVar(&o.workers, "workers", 0, "number of worker jobs")
	f.StringVar(&o.out, "out", "", "output folder `DIR` (default out/NAME)")
	f.StringArrayVar(&o.coordinatorOptions, "coordinator-option", nil,
		"an sbatch `OPT` for the coordinator alone; may be repeated")
	registerSnapshot(c, &o.snapshot)
	f.BoolVar(&o.print, "print", false, "only show the commands and scripts")
	cobra.CheckErr(c.MarkFlagRequired("workers"))
	return c
}

func (o *slurmOptions) submit(ctx context.Context, path string, shared []string) error {
	if o.workers < 1 {
		return badInput("--workers %d: give at least 1", o.workers)
	}
	l, err := o.load(ctx, path)
	if err != nil {
		return err
	}
	dir, err := filepath.Abs(outputFolder(o.out, path))
	if err == nil && !strings.HasPrefix(path, examplePrefix) {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return err
	}
	if strings.Contains(dir, "\\") {
		return badInput("%s: Slurm cannot write logs under a path with a backslash; choose another --out", dir)
	}
	program := filepath.Join(dir, programFile)
	run := []string{program, "run", path, "--out", dir}
	if o.snapshot != 0 {
		run = append(run, "--snapshot", o.snapshot.String())
	}
	for _, override := range o.overrides {
		run = append(run, "--set", override)
	}
	work := []string{program, "worker", filepath.Join(dir, coordinator.JoinFile)}
	logs := filepath.Join(dir, "slurm")
	common := func(role, log string) []string {
		return append([]string{
			"--parsable", "--requeue", limitWarning, "--nodes=1", "--open-mode=append", "--job-name=sgdsweep-" + role,
			"--output=" + filepath.Join(strings.ReplaceAll(logs, "%", "%%"), log),
		}, shared...)
	}
	coordinatorJob := slurmJob{
		options: slices.Concat(common("coordinator", "coordinator-%j.log"), o.coordinatorOptions),
		script:  slurmScript(coordinatorFile, dir, run),
	}
	workersJob := func(head jobID) slurmJob {
		return slurmJob{
			options: slices.Concat(common("worker", "worker-%A-%a.log"), head.where(),
				[]string{"--array=1-" + strconv.Itoa(o.workers), "--dependency=after:" + head.number}),
			script:   slurmScript(workerFile, dir, work),
			argument: []string{head.number},
		}
	}
	if o.print {
		fmt.Fprintf(dataOutput(), "%s\n%s", coordinatorJob, workersJob(jobID{number: "COORDINATOR_JOB"}))
		fmt.Fprintf(stderr, "To submit these scripts by hand, first copy this program to %s.\n", program)
		return nil
	}
	if err := coordinator.RefuseLive(ctx, dir); err != nil {
		return err
	}
	outputs := coordinator.Config{Sweep: l.sweep, Dir: dir, Inputs: &l.inputs}.Outputs()
	outputs.Others = append(outputs.Others, coordinatorFile, workerFile, programFile)
	if err := outputs.Check(ctx); err != nil {
		return err
	}
	if err := copyProgram(dir); err != nil {
		return err
	}
	for name, job := range map[string]slurmJob{coordinatorFile: coordinatorJob, workerFile: workersJob(jobID{})} {
		if err := results.WriteInFolder(dir, name, 0o666, []byte(job.script)); err != nil {
			return err
		}
	}
	coordinatorID, err := coordinatorJob.submit(filepath.Join(dir, coordinatorFile))
	if err != nil {
		return err
	}
	workersID, err := workersJob(coordinatorID).submit(filepath.Join(dir, workerFile))
	if err != nil {
		return errors.Join(err, coordinatorID.cancel())
	}
	fmt.Fprintf(stdout, "Submitted the coordinator as job %s and %s as job %s.\n",
		coordinatorID.number, count(uint64(o.workers), "worker"), workersID.number)
	cancel := append(coordinatorID.where(), coordinatorID.number, workersID.number)
	fmt.Fprintf(stderr, "Follow it with \"sgdsweep status %s\"; stop it with \"scancel %s\".\n",
		shellescape.Quote(dir), shellescape.QuoteCommand(cancel))
	return results.WriteInFolder(dir, recordPrefix+coordinatorID.number, 0o666, []byte(workersID.number+"\n"))
}

// copyProgram puts this program in an output folder. The original may be gone or rebuilt by the time a job starts.
func copyProgram(dir string) error {
	path, err := os.Executable()
	if err != nil {
		return err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return results.WriteInFolder(dir, programFile, 0o777, content)
}
