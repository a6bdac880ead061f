package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sgdsweep/sgdsweep/coordinator"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
	"github.com/sgdsweep/sgdsweep/results/phase"
)

const maxThreads = 1 << 14

type runOptions struct {
	source
	coordinator.Config
	threads int
	part    string
}

func runCommand() *cobra.Command {
	var o runOptions
	c := &cobra.Command{
		Use:   "run SWEEP",
		Short: "Compute what a sweep's folder lacks, then write its tables and report",
		Long: `Run coordinates a sweep and works on it with local threads. SWEEP is a file or example:NAME.
Stop it at any moment: the same command carries on. Add grid values, repeats or datasets
and run it again: only the new work is done.`,
		Example: `  sgdsweep run example:figure1
  sgdsweep run study.yaml --set repeats=1000 --set 'grid.eta=[0.1, 0.2]'
  sgdsweep run study.yaml --threads 0 --listen :7070
  sgdsweep run study.yaml --part 2/8`,
		Args:        cobra.ExactArgs(1),
		Annotations: longRunning,
		RunE:        func(c *cobra.Command, args []string) error { return o.run(c.Context(), args[0]) },
	}
	o.register(c)
	f := c.Flags()
	f.StringVar(&o.Dir, "out", "", "output folder `DIR` (default out/NAME)")
	f.IntVar(&o.threads, "threads", defaultThreads(), "local threads; 0 leaves the work to remote workers")
	f.StringVar(&o.Listen, "listen", "",
		"`HOST:PORT` to serve workers on (default loopback, on the last port if that is free)")
	f.StringVar(&o.Advertise, "advertise", "",
		"`HOST` that the join file tells workers to call (default the one listened on)")
	f.DurationVar(&o.Lease, "lease", 30*time.Second, "how long a silent worker keeps its shards")
	registerSnapshot(c, &o.Snapshot)
	f.StringVar(&o.part, "part", "",
		"compute only part `K/N`, from 1; auto/N takes K from Slurm or Kubernetes, and writes to DIR/part-K-of-N")
	return c
}

// registerSnapshot leaves every at 0, which asks for the default, unless the flag is given.
func registerSnapshot(c *cobra.Command, every *time.Duration) {
	const usage = "`duration` between saves of a long repeat's state (default 1m, or longer for large states)"
	c.Flags().Func("snapshot", usage, func(text string) (err error) {
		if *every, err = time.ParseDuration(text); err == nil && *every < 100*time.Millisecond {
			return errors.New("give at least 100ms")
		}
		return err
	})
}

func (o *runOptions) check(path string) (err error) {
	if o.threads < 0 || o.threads > maxThreads {
		return badInput("--threads %d: give a number from 0 to %d", o.threads, maxThreads)
	}
	if o.Lease < 100*time.Millisecond {
		return badInput("--lease %s: give at least 100ms", o.Lease)
	}
	if o.Listen != "" {
		_, port, err := net.SplitHostPort(o.Listen)
		if _, badPort := net.LookupPort("tcp", port); err != nil || badPort != nil {
			return badInput("--listen %q: give HOST:PORT, or :PORT for every interface", o.Listen)
		}
	}
	folder := outputFolder(o.Dir, path)
	if o.part != "" {
		if o.Part, err = parsePart(o.part); err != nil {
			return err
		}
		// With auto, every part is given the same command, and so the same --out.
		if o.Dir == "" || strings.HasPrefix(o.part, "auto/") {
			folder = filepath.Join(folder, fmt.Sprintf("part-%d-of-%d", o.Part.GetIndex(), o.Part.GetCount()))
		}
	}
	if info, err := os.Stat(folder); err == nil && !info.IsDir() {
		return badInput("%s is a file; give --out a folder", folder)
	}
	o.Dir = folder
	return nil
}

func parsePart(text string) (*pb.Part, error) {
	k, n, _ := strings.Cut(text, "/")
	count, badCount := strconv.ParseUint(n, 10, 31)
	index, badIndex := strconv.ParseUint(k, 10, 31)
	if k == "auto" && badCount == nil && count > 0 {
		if index, badIndex = automaticPart(count); badIndex != nil {
			return nil, badInput("--part %s: %v", text, badIndex)
		}
	}
	if badIndex != nil || badCount != nil || index < 1 || index > count {
		return nil, badInput("--part %s: give K/N with K from 1 to N, as in 2/8, or auto/N", text)
	}
	return &pb.Part{Index: uint32(index), Count: uint32(count)}, nil
}

// automaticPart is the part that belongs to this task of a Slurm array or a Kubernetes Job. It follows from the
// task's own index alone, so a task that is submitted again without the others computes the same part.
func automaticPart(count uint64) (uint64, error) {
	if text := os.Getenv("SLURM_ARRAY_TASK_ID"); text != "" {
		index, err := strconv.ParseUint(text, 10, 31)
		if err != nil || index > count {
			return 0, fmt.Errorf("SLURM_ARRAY_TASK_ID is %s; submit with --array=1-%d", text, count)
		}
		return cmp.Or(index, count), nil
	}
	if text := os.Getenv("JOB_COMPLETION_INDEX"); text != "" {
		index, err := strconv.ParseUint(text, 10, 31)
		if err != nil || index >= count {
			return 0, fmt.Errorf("JOB_COMPLETION_INDEX is %s; give the Job %d completions", text, count)
		}
		return index + 1, nil
	}
	return 0, errors.New("neither SLURM_ARRAY_TASK_ID nor JOB_COMPLETION_INDEX is set; give K/N")
}

func (o *runOptions) run(ctx context.Context, path string) error {
	began := time.Now()
	if err := o.check(path); err != nil {
		return err
	}
	l, err := o.load(ctx, path)
	if err != nil {
		return err
	}
	o.Sweep, o.Data = l.sweep, l.data
	o.Inputs = &l.inputs
	o.Log = logger()
	var computing *phase.Phase
	outcome, err := coordinator.Run(ctx, coordinator.RunConfig{
		Config: o.Config, Threads: o.threads, RemoteOnly: o.threads == 0, Name: path, Version: version(),
		Progress: func(p coordinator.Progress) {
			if computing == nil {
				o.printStart(p)
				computing = phase.Begin("computing")
			}
			computing.Reach(p.Status.GetFractionDone(), 1)
			computing.Say(statusDetail(p.Status))
			if p.Computed {
				computing.End()
				o.printComputed(p.Status, time.Since(began))
			}
		},
	})
	if len(outcome.Summary.Files) > 0 {
		printSummary(outcome.Summary, o.Dir)
	}
	return err
}

func (o *runOptions) printStart(p coordinator.Progress) {
	if p.Superseded != 0 {
		fmt.Fprintf(stderr, "%s was computed with numerics %d, and this release has numerics %d. "+
			"Results of the two are never mixed, so the sweep is computed anew.\n",
			o.Dir, p.Superseded, o.Sweep.GetNumerics())
	}
	if o.threads == 0 || o.Listen != "" {
		fmt.Fprintf(stderr, "Serving workers at %s; start them with: sgdsweep worker %s\n",
			p.Address, filepath.Join(o.Dir, coordinator.JoinFile))
	}
}

// statusDetail is what follows the share done in the line of progress.
func statusDetail(s *pb.StatusResponse) string {
	text := "exact values"
	if s.GetRepeatsTotal() > 0 {
		text = comma(s.GetRepeatsDone()) + " of " + count(s.GetRepeatsTotal(), "repeat")
	}
	if n := len(s.GetWorkers()); n != 1 {
		text += ", " + count(uint64(n), "worker")
	}
	if s.SecondsLeft != nil {
		text += ", " + duration(s.GetSecondsLeft()) + " left"
	}
	return text
}

func (o *runOptions) printComputed(status *pb.StatusResponse, took time.Duration) {
	computed := status.GetRepeatsComputed()
	done := fmt.Sprintf("computed %s and reused %s", count(computed, "repeat"), comma(status.GetRepeatsDone()-computed))
	if o.Sweep.GetRepeats() == 0 {
		done = "completed the exact values"
	}
	fmt.Fprintf(stderr, "%s: %s in %s.\n", oneLine(o.Sweep.GetTitle()), done, duration(took.Seconds()))
	if o.Part != nil {
		fmt.Fprintf(stderr, "Part %d of %d is in %s; \"sgdsweep merge\" joins the parts and writes the tables.\n",
			o.Part.GetIndex(), o.Part.GetCount(), o.Dir)
	}
}

func printSummary(s results.Summary, dir string) {
	for _, finding := range s.Findings {
		fmt.Fprintln(stderr, finding)
	}
	for _, warning := range s.Warnings {
		fmt.Fprintln(stderr, "warning:", warning)
	}
	fmt.Fprintf(stderr, "Wrote to %s: %s\n", dir, strings.Join(s.Files, ", "))
}

func comma(n uint64) string { return humanize.Comma(int64(min(n, math.MaxInt64))) }

func count(n uint64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return comma(n) + " " + noun
}

func duration(seconds float64) string {
	for _, unit := range []struct {
		seconds float64
		name    string
	}{{365.25 * 86400, "years"}, {86400, "days"}, {3600, "h"}, {60, "min"}} {
		if seconds >= 2*unit.seconds {
			return fmt.Sprintf("%.1f %s", seconds/unit.seconds, unit.name)
		}
	}
	return fmt.Sprintf("%.1f s", seconds)
}
