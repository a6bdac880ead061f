package main

import (
	"sync"

	"github.com/spf13/cobra"

	"github.com/sgdsweep/sgdsweep/results"
)

func reportCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "report DIR",
		Short:   "Write report.html, and each figure as SVG, PDF and PNG under DIR/figures",
		Example: "  sgdsweep report out/figure1",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: completeFolder,
		RunE: func(c *cobra.Command, args []string) error {
			// After a signal the command returns at once if the store is still opening. Once it is writing,
			// this lock makes it wait until the temporary files have been removed.
			var writing sync.Mutex
			defer writing.Lock()
			return readStored(c.Context(), args[0], func(store *results.Store) error {
				writing.Lock()
				defer writing.Unlock()
				summary, err := store.Report(c.Context(), version())
				if err == nil {
					printSummary(summary, args[0])
				}
				return err
			})
		},
	}
}
