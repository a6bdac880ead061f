package main

import (
	"bufio"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sgdsweep/sgdsweep/coordinator"
	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
	"github.com/sgdsweep/sgdsweep/results/phase"
	"github.com/sgdsweep/sgdsweep/worker"
)

func planCommand() *cobra.Command {
	var src source
	var dir string
	c := &cobra.Command{
		Use:   "plan SWEEP",
		Short: "Check a sweep file and estimate what it will cost",
		Long: `Plan prints a sweep's size, its estimated core-time, memory and store size, and the cells whose exact
rate says that they will diverge (mixing, and risk on fresh samples). It says whether each of your
own updates is linear, and writes nothing.`,
		Example: "  sgdsweep plan study.yaml --set repeats=10000",
		Args:    cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			l, err := src.load(c.Context(), args[0])
			if err != nil {
				return err
			}
			return interruptible(c.Context(), func() error {
				forecast, err := planFor(l.sweep, l.data, dir)
				if err != nil {
					return err
				}
				out := bufio.NewWriter(stdout)
				printForecast(out, l.sweep, forecast)
				if dir != "" {
					fmt.Fprintf(out, "The steps and the core-time are those that %s lacks.\n", dir)
				}
				return out.Flush()
			})
		},
	}
	src.register(c)
	c.Flags().StringVar(&dir, "out", "", "price only the work that the folder `DIR` lacks")
	return c
}

func planFor(sweep *pb.Sweep, data *pb.Data, dir string) (coordinator.Forecast, error) {
	defer phase.Begin("planning").End()
	if dir == "" {
		return coordinator.Plan(sweep, data)
	}
	return coordinator.PlanRest(sweep, data, dir)
}

func printForecast(out io.Writer, sweep *pb.Sweep, f coordinator.Forecast) {
	threads := defaultThreads()
	upTo := ""
	if sweep.GetPrecision() > 0 {
		upTo = "at most "
	}
	fmt.Fprintf(out, "cells      %s, on %s, with %s%s each\n", comma(uint64(len(sweep.GetCells()))),
		count(uint64(sweep.GetDatasets()), "dataset"), upTo, count(sweep.GetRepeats(), "repeat"))
	fmt.Fprintf(out, "steps      %s%.3g\n", upTo, f.Steps)
	fmt.Fprintf(out, "core-time  %s%s (%s on %s, %s)\n", upTo, duration(f.CoreSeconds),
		duration(f.CoreSeconds/float64(threads)), count(uint64(threads), "thread"), kernel.Path())
	fmt.Fprintf(out, "memory     %s for each thread, %s for the coordinator\n",
		bytesText(f.Thread.Bytes), bytesText(f.CoordinatorBytes))
	if f.KeptBytes > f.Thread.Bytes {
		fmt.Fprintf(out, "           and up to %s, if there is room, for datasets kept between rounds\n",
			bytesText(f.KeptBytes))
	}
	fmt.Fprintf(out, "store      %s\n", bytesText(f.StoreBytes))
	printSaving(out, f)
	for _, u := range f.Updates {
		fmt.Fprintf(out, "update     %s is %s\n", u.Name, linearity(u))
	}
	if f.Rated > 0 {
		fmt.Fprintf(out, "diverging  %d of %s\n", len(f.Diverging), count(uint64(f.Rated), "cell"))
	}
	const shown = 20
	for _, d := range f.Diverging[:min(shown, len(f.Diverging))] {
		fmt.Fprintf(out, "  %s: exact_rate %.3g\n", results.Describe(sweep, d.Cell), d.Rate)
	}
	if len(f.Diverging) > shown {
		fmt.Fprintf(out, "  and %d more\n", len(f.Diverging)-shown)
	}
	if f.RepeatSeconds > 600 && sweep.GetRepeats() > 0 {
		fmt.Fprintf(stderr, "warning: one repeat would take about %s, over ten minutes; "+
			"it runs on one thread, so more workers will not shorten it\n", duration(f.RepeatSeconds))
	}
	if err := f.Fit(worker.Memory(), true); err != nil {
		fmt.Fprintln(stderr, "warning:", err)
	}
}

// printSaving says if a state may be too large to save every minute. A worker times its saves; this guesses the speed.
func printSaving(out io.Writer, f coordinator.Forecast) {
	const bytesPerSecond, share, usual = 100e6, 0.05, 60
	if every := f.Thread.Bytes / bytesPerSecond / share; every > usual && f.CoreSeconds > usual {
		fmt.Fprintf(out, "snapshots  up to %s each; to keep saving under 5%% of the time, the interval lengthens\n"+
			"           to up to %s at 100 MB/s, unless --snapshot sets it\n",
			bytesText(f.Thread.Bytes), duration(every))
	}
}

func linearity(u coordinator.PlannedUpdate) string {
	switch u.Linear {
	case u.Cells:
		return "linear"
	case 0:
		return "not linear, so it has no gd_risk, fluctuation or exact_risk"
	}
	return fmt.Sprintf("linear in %d of its %d cells", u.Linear, u.Cells)
}

func bytesText(n float64) string { return humanize.IBytes(uint64(min(n, 1<<63))) }
