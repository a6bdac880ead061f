package results

import (
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/points"
	"github.com/sgdsweep/sgdsweep/results/internal/report"
)

// Dependencies says how the names of a sweep file depend on one another, in any of its cases.
type Dependencies struct {
	// Follows has, for each name, the names with a list or a range that it depends on. That may include itself.
	Follows map[string][]string
	// Feeds has, for each axis that is no parameter, the names that read it and that are or lead to a parameter.
	Feeds map[string][]string
}

// CompleteFigure works out which columns separate the curves of a figure, and all that its best is over, and writes
// both into the figure. The figure must use only names that are in the [Headers] of its table.
//
// It fails if the sweep's cells already show that the figure cannot be drawn. The key then tells which part is at
// fault: "where", a key and an axis under it such as "colour.eta", or "" for the figure as a whole.
func CompleteFigure(sweep *pb.Sweep, figure *pb.Figure, names Dependencies) (key string, err error) {
	return report.Complete(sweep, figure, points.Dependencies(names))
}
