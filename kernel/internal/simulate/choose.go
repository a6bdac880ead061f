package simulate

import (
	"fmt"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/observe"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/sample"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simulate/accelerator"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simulate/general"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simulate/stepping"
	"github.com/sgdsweep/sgdsweep/kernel/internal/update"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Paths lists the ways to take a cell's steps, in the order of preference. Tests shorten it.
var Paths = append(slices.Clip(accelerator.Paths), &general.OnErrors, &general.Path)

// Chooser is the one place that chooses a path for the cells of a family.
type Chooser struct{ stepping.Case }

// NewChooser returns a family's. Without a dataset it guesses whether there will be a Gram form.
func NewChooser(f *pb.Family) *Chooser {
	c := stepping.Case{Family: f, Features: feature.Of(f), HasGram: problem.ExpectsGram(f.GetProblem())}
	c.Scheme = sample.SchemeOf(f, c.Features)
	c.N, c.D = problem.Shape(f.GetProblem())
	return &Chooser{c}
}

// Path returns the first that accepts a cell and suits it.
func (c *Chooser) Path(r *pb.Rule) *stepping.Path {
	used := c.Features | feature.OfRule(r)
	for _, p := range Paths {
		if p.Accepts.Covers(used) && p.Suits(&c.Case, r) {
			return p
		}
	}
	panic(Check(used))
}

// Check refuses features that not even the general path has heard of.
func Check(used feature.Set) error {
	if !general.Path.Accepts.Covers(used) {
		return fmt.Errorf("experiment risk has no arithmetic for %v", used&^general.Path.Accepts)
	}
	return nil
}

// sharingSchedule is the most repeats that share one evaluation of a schedule.
const sharingSchedule = 64

// together is how many repeats run side by side, if each takes so many bytes. The kernel path has no say in it.
func (c *Chooser) together(bytes float64) int {
	if c.Scheme == sample.WideDraws || c.Scheme == sample.GaussianBatches {
		return 1
	}
	wanted := general.Together(&c.Case)
	if c.Path(nil).Form == problem.Coefficients {
		wanted = accelerator.Interleaved(int(c.N))
	}
	least := min(wanted, simd.Lanes)
	if stepping.EvaluatesAgain(c.Family) {
		wanted = max(wanted, sharingSchedule)
	}
	const room = 1 << 24
	return max(least, min(wanted, int(room/(bytes+8*(c.N+float64(c.Family.GetBatch()))))/least*least))
}

// AddCost adds that of simulating some cells. Its terms are fitted to the benchmarks.
func (c *Chooser) AddCost(cost *job.Cost, rules []*pb.Rule) {
	f := c.Family
	c.Scheme.AddCost(cost, f)
	observe.AddCost(cost, f)
	cost.Draw += cost.Steps * sample.DrawNanoseconds(f.GetUpdate().GetProgram(), c.D) * 1e-9
	together := c.together(0)
	cost.Grain = uint64(min(together, 16))
	largest := 0.0
	for _, r := range rules {
		nanoseconds, bytes := c.Path(r).Cost(&c.Case, r)
		cost.Repeat += cost.Steps * nanoseconds * 1e-9 / float64(len(rules))
		largest = max(largest, bytes)
	}
	cost.PerRepeating += largest * float64(min(together, 8))
	cost.Fixed += 128 * (c.D + 8)
	factors := cost.Steps * update.FactorNanoseconds(f) * 1e-9
	cost.Once += factors / float64(min(max(len(rules), 1), 16)) // the cells of a task share them
	if stepping.EvaluatesAgain(f) {
		cost.Draw += factors / float64(together)
	}
	cost.Fixed += 1 << 24
	if sample.RepeatsAreEqual(f, c.Features) {
		// Every repeat is the same, so a task runs one however many it is asked for.
		cost.Once += cost.Draw + cost.Repeat
		cost.Draw = 0
		cost.Repeat = 1e-18
		cost.Grain = 1 << 40
	}
}
