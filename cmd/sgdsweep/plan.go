package main

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sgdsweep/sgdsweep/coordinator"
	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
	"github.com/sgdsweep/sgdsweep/worker"
)

func planCommand() *cobra.Command {
	var src source
	c := &cobra.Command{
		Use:   "plan SWEEP",
		Short: "Check a sweep file and estimate what it will cost",
		Long: `Plan prints a sweep's size, its estimated core-time, memory and store size, and the cells whose exact
rate says that they will diverge (mixing, and risk on fresh samples). It writes nothing.`,
		Example: "  sgdsweep plan study.yaml --set repeats=10000",
		Args:    cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			l, err := src.load(c.Context(), args[0])
			if err != nil {
				return err
			}
			return interruptible(c.Context(), func() error {
				out := bufio.NewWriter(os.Stdout)
				plan(out, l)
				return out.Flush()
			})
		},
	}
	src.register(c)
	return c
}

// pathSlowdown is how much longer each kernel path takes than the cost model's AVX-512.
var pathSlowdown = map[string]float64{"avx512": 1, "avx2": 1.2, "generic": 15}

func plan(out io.Writer, l *loaded) {
	sweep := l.sweep
	rules := make([][]*pb.Rule, len(sweep.GetFamilies()))
	for _, c := range sweep.GetCells() {
		rules[c.GetFamily()] = append(rules[c.GetFamily()], c.GetRule())
	}
	repeats, datasets, slowdown := float64(sweep.GetRepeats()), float64(sweep.GetDatasets()), pathSlowdown[kernel.Path()]
	var steps, seconds, store, rows, longest float64
	prepared := map[kernel.ID]bool{}
	for i, f := range sweep.GetFamilies() {
		c, cells := kernel.Estimate(f, rules[i], sweep.GetExact()), float64(len(rules[i]))
		if id := kernel.ProblemID(f.GetProblem()); !prepared[id] {
			prepared[id], seconds = true, seconds+slowdown*datasets*c.Setup
		}
		steps += datasets * cells * repeats * c.Steps
		seconds += slowdown * datasets * c.Work(len(rules[i]), sweep.GetRepeats(), true)
		store += datasets * cells * results.UnitBytes(c.Quantities, sweep.GetRepeats())
		rows += cells * float64(len(f.GetCheckpoints()))
		longest = max(longest, slowdown*c.Work(1, c.Grain, false))
	}
	// Dealing, storing and writing the tables.
	seconds += 0.1 + 4e-5*datasets*float64(len(sweep.GetCells())) + 3e-6*rows + 8e-9*store
	footprint, threads, upTo := coordinator.Largest(sweep), runtime.GOMAXPROCS(0), ""
	if sweep.GetPrecision() > 0 {
		upTo = "at most "
	}
	fmt.Fprintf(out, "cells      %s, on %s, with %s%s each\n", comma(uint64(len(sweep.GetCells()))), count(uint64(datasets), "dataset"), upTo, count(sweep.GetRepeats(), "repeat"))
	fmt.Fprintf(out, "steps      %s%.3g\n", upTo, steps)
	fmt.Fprintf(out, "core-time  %s%s (%s on %s, %s)\n", upTo, duration(seconds), duration(seconds/float64(threads)), count(uint64(threads), "thread"), kernel.Path())
	fmt.Fprintf(out, "memory     %s for each thread, %s for the coordinator\n", bytesText(footprint.Bytes), bytesText(4e7+float64(len(sweep.GetCells()))*(1500+300*datasets)+store))
	fmt.Fprintf(out, "store      %s\n", bytesText(65536+store+8*float64(len(l.data.GetValues()))))
	printDiverging(out, l)
	if longest > 600 && repeats > 0 {
		fmt.Fprintf(os.Stderr, "warning: one repeat would take about %s, over ten minutes; a repeat is never split, so an interruption loses it\n", duration(longest))
	}
	if err := footprint.Fit(worker.Memory()); err != nil {
		fmt.Fprintln(os.Stderr, "warning:", err)
	}
}

func bytesText(n float64) string { return humanize.IBytes(uint64(min(n, 1<<63))) }

// printDiverging lists cells whose mean square grows without bound, where every sample is new.
func printDiverging(out io.Writer, l *loaded) {
	const shown = 20
	var table *kernel.Table
	var dataset *kernel.Dataset
	var prepared *pb.Family
	var names []string
	tested, diverging := 0, 0
	for _, c := range l.sweep.GetCells() {
		f := l.sweep.GetFamilies()[c.GetFamily()]
		if f.GetProblem().GetN() > 0 {
			continue
		}
		if table == nil {
			table = l.table()
		}
		if f != prepared {
			dataset, prepared = kernel.Prepare(f.GetProblem(), 0, table), f
		}
		rate := dataset.ExactRate(f, c.GetRule())
		if !math.IsNaN(rate) {
			tested++
		}
		if rate < 0 {
			if diverging++; diverging <= shown {
				names = append(names, fmt.Sprintf("  %s: exact_rate %.3g", results.Describe(l.sweep, c), rate))
			}
		}
	}
	if tested > 0 {
		fmt.Fprintf(out, "diverging  %d of %s\n", diverging, count(uint64(tested), "cell"))
	}
	for _, name := range names {
		fmt.Fprintln(out, name)
	}
	if diverging > shown {
		fmt.Fprintf(out, "  and %d more\n", diverging-shown)
	}
}
