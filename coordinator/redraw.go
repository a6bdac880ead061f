package coordinator

import (
	"errors"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/grid"
	"github.com/sgdsweep/sgdsweep/coordinator/internal/sweepfile"
	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
)

// sweepFile is where a run leaves the text of its sweep.
const sweepFile = "sweep.yaml"

// ChangeFigures returns a copy of a stored sweep after some overrides of its figures, each figures.NAME.KEY=VALUE.
// The data is the store's, and may be nil. Every error is a fault of the input.
func ChangeFigures(sweep *pb.Sweep, data *pb.Data, overrides []string) (*pb.Sweep, error) {
	return grid.Redraw(sweep, data, overrides, func(data *pb.Data) (lmax, lmin float64) {
		return kernel.NewTable(data).Extremes()
	})
}

// leaveSweep writes a sweep's text into its folder, unless the path is an input or a file of the user's.
func leaveSweep(dir string, sweep *pb.Sweep) error {
	if sweep.GetSource() == "" {
		return nil
	}
	text, err := sweepfile.Rewrite(sweep.GetSource(), sweep.GetOverrides())
	if err != nil {
		return err
	}
	if err := results.WriteInFolder(dir, sweepFile, 0o666, text); !errors.Is(err, results.ErrInput) {
		return err
	}
	return nil
}
