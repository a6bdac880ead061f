// Package job holds what every experiment shares with the engine that drives it.
package job

import (
	"math/bits"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Cost estimates the work of some cells of one family on one dataset. Times are seconds of one
// core with AVX-512; the scheduler corrects them by what it measures.
type Cost struct {
	// Setup is paid once for the dataset, Exact once for each cell.
	Setup, Exact float64
	// A repeat costs Draw, and Repeat for each cell.
	Draw, Repeat float64
	// Once is paid for each cell by a task with any repeats, however many.
	Once float64
	// Steps counts the updates in one repeat of one cell.
	Steps float64
	// Quantities is the length of a summary.
	Quantities int
	// Grain is a power of two; fewer repeats cost about as much.
	Grain uint64
	// Shared is the bytes of the prepared dataset. A task needs Fixed more, and PerCell for each cell.
	Shared, Fixed, PerCell float64
	// PerRepeating is the bytes that each cell needs beyond those if the task has any repeats.
	PerRepeating float64
	// PerSummary is the bytes of each summary that a cell holds while its repeats are joined.
	PerSummary float64
}

// CellBytes is what each cell of a task with so many repeats needs.
func (c Cost) CellBytes(repeats uint64) float64 {
	// Eight repeats run side by side, and the tree has up to two nodes of each size from eight on.
	summaries := min(repeats, 8+2*uint64(bits.Len64(repeats/8)))
	return c.PerCell + float64(min(repeats, 1))*c.PerRepeating + float64(summaries)*c.PerSummary
}

// Work is the seconds that a task takes on a prepared dataset.
func (c Cost) Work(cells int, repeats uint64, exact bool) float64 {
	each := float64(repeats)*c.Repeat + float64(min(repeats, 1))*c.Once
	if exact {
		each += c.Exact
	}
	return float64(repeats)*c.Draw + float64(cells)*each
}

// Outcome is what is known of a cell on one dataset. Either field may be nil.
type Outcome struct {
	Exact   *pb.Exact
	Summary *pb.Summary
}

// Last is a family's last checkpoint.
func Last(f *pb.Family) uint64 {
	if t := f.GetCheckpoints(); len(t) > 0 {
		return t[len(t)-1]
	}
	return 0
}

// Treatment is what the kernel does for a cell.
type Treatment struct {
	// Path names the loop that simulates it, where its dataset is of mild condition.
	Path string
	// Linear is set for the built-in rule and for linear updates.
	Linear bool
	// ExactRisk is set if it gets an exact_risk, and ExactRate if the rate of its mean square can be found.
	ExactRisk, ExactRate bool
}
