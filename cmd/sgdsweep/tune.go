package main

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
)

func tuneCommand() *cobra.Command {
	src := source{tuning: true}
	c := &cobra.Command{
		Use:   "tune SWEEP",
		Short: "Find the eta, alpha and beta with the best exact mixing rate",
		Long: `For each problem of a mixing sweep, tune prints as CSV the rule with the best exact rate, the best
plain SGD, and the solution of Eq. 18 of the SAGD paper. The file needs no eta or t.`,
		Example: "  sgdsweep tune example:table1",
		Args:    cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			l, err := src.load(c.Context(), args[0])
			if err != nil {
				return err
			}
			if l.sweep.GetExperiment() != pb.Experiment_EXPERIMENT_MIXING {
				return badInput("%s: tune needs experiment: mixing; for a risk sweep, run it and read best.csv", args[0])
			}
			return interruptible(c.Context(), func() error { return tune(l) })
		},
	}
	src.register(c)
	return c
}

// table returns the sweep's real inputs, or nil.
func (l *loaded) table() *kernel.Table {
	if l.data == nil {
		return nil
	}
	return kernel.NewTable(l.data)
}

func tune(l *loaded) error {
	rows, table := make([][]string, 1+len(l.sweep.GetCells())), l.table()
	for _, column := range l.sweep.GetColumns() {
		rows[0] = append(rows[0], column.GetName())
	}
	rows[0] = append(rows[0], strings.Fields("eta alpha beta exact_rate sgd_eta sgd_exact_rate eq18_eta eq18_alpha eq18_beta eq18_exact_rate")...)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, cell := range l.sweep.GetCells() {
		group.Go(func() (err error) {
			rows[1+i], err = tuneCell(l.sweep, cell, table)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return csv.NewWriter(os.Stdout).WriteAll(rows)
}

func tuneCell(sweep *pb.Sweep, cell *pb.Cell, table *kernel.Table) (row []string, err error) {
	f := sweep.GetFamilies()[cell.GetFamily()]
	t, err := kernel.Prepare(f.GetProblem(), 0, table).Tune(f, cell.GetRule().GetRidge())
	if err != nil {
		return nil, inputError{err}
	}
	if t.Best.Rule == nil {
		fmt.Fprintf(os.Stderr, "warning: no rule mixes where the covariance is singular; add a ridge (%s)\n", results.Describe(sweep, cell))
	}
	for _, label := range cell.GetLabels() {
		row = append(row, sweep.GetLabels()[label])
	}
	add := func(r *pb.Rule, values ...float64) {
		for _, v := range values {
			if r == nil {
				v = math.NaN()
			}
			row = append(row, results.Number(v))
		}
	}
	best, sgd, eq18 := t.Best.Rule, t.SGD.Rule, t.Eq18.Rule
	add(best, best.GetEta(), best.GetAlpha(), best.GetBeta(), t.Best.Rate)
	add(sgd, sgd.GetEta(), t.SGD.Rate)
	add(eq18, eq18.GetEta(), eq18.GetAlpha(), eq18.GetBeta(), t.Eq18.Rate)
	return row, nil
}
