package coordinator

import (
	"context"
	"fmt"
	"math/bits"

	"github.com/dustin/go-humanize"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/sched"
	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/phase"
)

// Footprint is the memory that a worker needs for the largest cell of a sweep.
type Footprint struct {
	Bytes float64
	cell  string
}

// Largest finds a sweep's footprint, which is zero if it has no cells.
func Largest(sweep *pb.Sweep) Footprint { return largestOf(sweep, func(int, kernel.Cost) {}) }

// largestOf is [Largest], and shows visit the cost of a cell of each family on the way.
func largestOf(sweep *pb.Sweep, visit func(family int, cost kernel.Cost)) Footprint {
	if len(sweep.GetFamilies()) == 0 || len(sweep.GetCells()) == 0 {
		return Footprint{}
	}
	var largest *pb.Family
	var most float64
	plain := []*pb.Rule{{}}
	for i, f := range sweep.GetFamilies() {
		c := kernel.Estimate(f, plain, sweep.GetExact())
		visit(i, c)
		if bytes := c.Shared + c.Fixed + c.CellBytes(sweep.GetRepeats()) + resultBytes(sweep, f, c); bytes > most {
			largest, most = f, bytes
		}
	}
	return Footprint{most + tableCost(sweep).Shared, describe(sweep, largest, nil)}
}

// resultBytes is the memory of the results of a task with one cell, as a message and before or after that.
func resultBytes(sweep *pb.Sweep, f *pb.Family, c kernel.Cost) float64 {
	nodes := float64(bits.Len64(sweep.GetRepeats()))
	summaries := min(nodes*float64(c.Quantities), 2*sched.MaxQuantities)
	kept := sched.KeptValues(&pb.Task{Family: f, End: sweep.GetRepeats(), Keep: sweep.GetKeep()})
	return 2 * (24*summaries + 8*min(kept, max(sched.MaxKept, float64(c.Quantities))))
}

// checkSummaries refuses a sweep with a cell whose results would not fit in a message.
func checkSummaries(sweep *pb.Sweep) error {
	if len(sweep.GetMeasures()) == 0 {
		return nil
	}
	plain := []*pb.Rule{{}}
	for _, f := range sweep.GetFamilies() {
		n := kernel.Estimate(f, plain, false).Quantities
		if n <= sched.MaxQuantities {
			continue
		}
		each := n / len(f.GetCheckpoints())
		return fmt.Errorf("the cell %s has %d values at each of %d checkpoints, and the limit is %d in all; "+
			"a measure that is a vector has d of them, so use fewer of those, a smaller d, or at most %d checkpoints",
			describe(sweep, f, nil), each, len(f.GetCheckpoints()), sched.MaxQuantities, sched.MaxQuantities/each)
	}
	return nil
}

// tableCost is what each worker spends once on the sweep's data.
func tableCost(sweep *pb.Sweep) kernel.Cost {
	p := sweep.GetFamilies()[0].GetProblem()
	return kernel.EstimateTable(p.GetData(), p.GetD())
}

// needs has the memory of a run whose configuration has been checked.
func (c Config) needs(ctx context.Context) Forecast {
	defer phase.From(ctx).Begin("planning").End()
	return forecastOverheads(c.Sweep, c.Data, rulesByFamily(c.Sweep))
}

// Fit refuses a worker with too little memory.
func (f Footprint) Fit(memory uint64) error {
	return fit("the cell "+f.cell, f.Bytes, memory, "make it smaller")
}

// Fit refuses a machine with too little memory for the coordinator, and for a thread beside it if local is set.
func (f Forecast) Fit(memory uint64, local bool) error {
	if local {
		if err := f.Thread.Fit(memory); err != nil {
			return err
		}
	}
	err := fit("the coordinator", f.CoordinatorBytes, memory, "use fewer cells or datasets, or less data,")
	if err != nil || !local {
		return err
	}
	return fit("the cell "+f.Thread.cell+" with the coordinator", f.Thread.Bytes+f.CoordinatorBytes, memory,
		"make it smaller, leave it to remote workers with --threads 0,")
}

func fit(what string, bytes float64, memory uint64, advice string) error {
	if bytes <= float64(memory) {
		return nil
	}
	return fmt.Errorf("%s needs about %s of memory, and the limit here is %s; %s or use a larger machine",
		what, humanize.IBytes(uint64(min(bytes, 1<<63))), humanize.IBytes(memory), advice)
}
