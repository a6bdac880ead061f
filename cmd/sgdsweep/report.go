package main

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/sgdsweep/sgdsweep/coordinator"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
)

func reportCommand() *cobra.Command {
	var overrides []string
	c := &cobra.Command{
		Use:     "report DIR",
		Short:   "Write report.html, and each figure as SVG, PDF and PNG under DIR/figures",
		Example: "  sgdsweep report out/figure1\n  sgdsweep report out/schedules --set figures.tuned.yscale=linear",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: completeFolder,
		RunE: func(c *cobra.Command, args []string) error {
			// After a signal the command returns at once if the store is still opening. Once it is writing,
			// this lock makes it wait until the temporary files have been removed.
			var writing sync.Mutex
			defer writing.Lock()
			return readStored(c.Context(), args[0], func(store *results.Store) error {
				writing.Lock()
				defer writing.Unlock()
				summary, err := writeReport(c.Context(), store, overrides)
				if err == nil {
					printSummary(summary, args[0])
				}
				return err
			})
		},
	}
	c.Flags().StringArrayVar(&overrides, "set", nil,
		"change or add a figure, as `figures.NAME.KEY=VALUE`; may be repeated")
	return c
}

func writeReport(ctx context.Context, store *results.Store, overrides []string) (results.Summary, error) {
	if overrides == nil {
		return store.Report(ctx, version())
	}
	return store.Redraw(ctx, version(), func(stored *pb.Sweep, data *pb.Data) (*pb.Sweep, error) {
		sweep, err := coordinator.ChangeFigures(stored, data, overrides)
		for _, warning := range sweep.GetDataWarnings() {
			if !slices.Contains(stored.GetDataWarnings(), warning) {
				fmt.Fprintln(stderr, "warning:", warning)
			}
		}
		return sweep, err
	})
}
