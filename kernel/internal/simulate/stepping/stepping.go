// Package stepping is what the loop over checkpoints and the paths that take its steps know of each other.
package stepping

import (
	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/observe"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/sample"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// SettlePeriod is how often, in steps, a trajectory is tested for having converged or overflowed.
const SettlePeriod = 4096

// Case is what a path is chosen and priced by. It can be made without a dataset.
type Case struct {
	Family   *pb.Family
	Features feature.Set
	Scheme   sample.Scheme
	// N and D are as in [problem.Shape].
	N, D float64
	// HasGram is set if iterates can be kept as [problem.Coefficients].
	HasGram bool
}

// Path is one way to take the steps of a cell.
type Path struct {
	Name string
	// Accepts has every feature that the path understands. It is given no cell that has another.
	Accepts feature.Set
	// Suits has its further conditions.
	Suits func(c *Case, r *pb.Rule) bool
	// Form is that in which it gives its iterates.
	Form problem.Form
	// Cost gives the time of one step and the memory of one trajectory.
	Cost func(c *Case, r *pb.Rule) (nanoseconds, bytes float64)
	// Runners divides the trajectories of some rules, in all the repeats that run together. No division moves a bit.
	Runners func(s *Shared, rules []int) []Runner
}

// Shared is what the trajectories that run together have in common.
type Shared struct {
	*Case
	Dataset *problem.Dataset
	Rules   []*pb.Rule
	// DatasetIndex is the number of the dataset, and First that of the first of the repeats.
	DatasetIndex uint32
	First        uint64
	// Samples and Factors are those of the steps that are to be taken next.
	Samples *sample.Stretch
	Factors *Factors
	// Done counts the steps before those. No stretch passes a multiple of Period, which a path may lower to another
	// power of two.
	Done, Period uint64
}

// Trajectory is one rule of the task in one of the repeats that run together.
type Trajectory struct{ Rule, Repeat int }

// Trajectories lists those of some rules, a repeat at a time.
func (s *Shared) Trajectories(rules []int) (all []Trajectory) {
	for repeat := range s.Samples.Picks {
		for _, rule := range rules {
			all = append(all, Trajectory{Rule: rule, Repeat: repeat})
		}
	}
	return all
}

// Runner advances some trajectories. Where a method takes an index, that is into its list of them.
type Runner interface {
	Trajectories() []Trajectory
	// Reset puts them at step 0.
	Reset()
	Advance(steps int)
	// Settle is called every [SettlePeriod] steps. It may flush values that have all but vanished, and reports whether
	// the trajectory still moves.
	Settle(i int) (moves bool)
	// Read sets the vectors of an iterate, which stay valid until the next call of any runner.
	Read(i int, to *observe.Iterate)
	// Hold saves or restores a trajectory, in a layout that is the same for every division.
	Hold(tape *job.Tape, i int)
}
