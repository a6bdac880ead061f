package coordinator

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/sched"
	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
	"github.com/sgdsweep/sgdsweep/worker"
)

// Forecast is what a sweep is expected to cost, from an empty folder and on the kernels in use.
// Under precision it assumes that every cell runs all its repeats.
type Forecast struct {
	Steps       float64
	CoreSeconds float64
	// RepeatSeconds is the time of the longest repeat, which an interruption may lose.
	RepeatSeconds float64
	// Thread is the memory that each thread needs.
	Thread           Footprint
	CoordinatorBytes float64
	StoreBytes       float64
	// KeptBytes is the most that workers use, if they have it, to keep datasets between the rounds of precision.
	KeptBytes float64
	// Rated counts the cells whose exact rate is known, and Diverging has those where it is negative.
	Rated     int
	Diverging []DivergingCell
	// Updates has those other than sgd, in the order of the cells.
	Updates []PlannedUpdate

	// overhead is the part of CoreSeconds for dealing, storing and writing the tables.
	overhead float64
}

// PlannedUpdate counts the cells of an update, and those in which it is linear: a constant may decide that.
type PlannedUpdate struct {
	Name          string
	Cells, Linear int
}

// DivergingCell is a cell whose mean square grows without bound.
type DivergingCell struct {
	Cell *pb.Cell
	Rate float64
}

// ratedCoordinates bounds the wide cells whose exact rate a plan finds, so that it takes a few seconds at most.
const ratedCoordinates = 1_000_000

// Each value of a kept run takes keptSeconds to be sent and stored, and quantileSeconds to be read and ranked.
const keptSeconds, quantileSeconds = 1e-7, 1e-7

// Each instruction of a family takes instructionSeconds to be compiled, checked, priced and sent, and instructionBytes
// in the sweep and its stored copy.
const instructionSeconds, instructionBytes = 5e-6, 30

// pathSlowdown is how much longer each kernel path takes than the cost model's AVX-512.
var pathSlowdown = map[string]float64{"avx512": 1, "avx2": 1.8, "neon": 2, "generic": 15}

// Plan estimates a sweep's cost without running it, as "sgdsweep plan" does. data may be nil.
func Plan(sweep *pb.Sweep, data *pb.Data) (Forecast, error) {
	if err := checkSweep(sweep, data); err != nil {
		return Forecast{}, err
	}
	rules := rulesByFamily(sweep)
	forecast := forecastOverheads(sweep, data, rules)
	forecast.Rated, forecast.Diverging = findDiverging(sweep, data)
	forecast.Updates = planUpdates(sweep)
	forecast.CoreSeconds += pathSlowdown[kernel.Path()] * tableCost(sweep).Setup
	prepared := map[kernel.ID]bool{}
	for i, f := range sweep.GetFamilies() {
		id := kernel.ProblemID(f.GetProblem())
		whole := &pb.Task{
			Family: f, Rules: rules[i], End: sweep.GetRepeats(), Keep: sweep.GetKeep(),
			Exact: true, Costly: sweep.GetExact(),
		}
		forecast.add(whole, float64(sweep.GetDatasets()), !prepared[id])
		if sweep.GetPrecision() > 0 && !prepared[id] {
			forecast.KeptBytes += float64(sweep.GetDatasets()) * worker.Kept(whole)
		}
		prepared[id] = true
	}
	return forecast, nil
}

func rulesByFamily(sweep *pb.Sweep) [][]*pb.Rule {
	rules := make([][]*pb.Rule, len(sweep.GetFamilies()))
	for _, c := range sweep.GetCells() {
		rules[c.GetFamily()] = append(rules[c.GetFamily()], c.GetRule())
	}
	return rules
}

// PlanRest is [Plan] with the steps and the time of only the work that an output folder lacks.
func PlanRest(sweep *pb.Sweep, data *pb.Data, dir string) (Forecast, error) {
	whole, err := Plan(sweep, data)
	if err != nil {
		return Forecast{}, err
	}
	if _, err := os.Stat(filepath.Join(dir, "store.db")); errors.Is(err, fs.ErrNotExist) {
		return whole, nil
	}
	store, err := results.OpenReadOnly(dir)
	if err != nil {
		return Forecast{}, err
	}
	rest := whole
	rest.Steps = 0
	rest.RepeatSeconds = 0
	rest.CoreSeconds = whole.overhead
	table := pathSlowdown[kernel.Path()] * tableCost(sweep).Setup
	err = store.Lacking(sweep, func(tasks []*pb.Task) {
		rest.CoreSeconds += table
		table = 0
		for k, t := range tasks {
			if sweep.GetPrecision() > 0 && t.GetFirst() < t.GetEnd() {
				t.End = sweep.GetRepeats()
			}
			rest.add(t, 1, k == 0)
		}
	})
	return rest, errors.Join(err, store.Close())
}

// add counts a task on so many datasets, and perhaps their preparing.
func (f *Forecast) add(t *pb.Task, datasets float64, prepare bool) {
	cost := kernel.Estimate(t.GetFamily(), t.GetRules(), t.GetCostly())
	slowdown := pathSlowdown[kernel.Path()]
	repeats := t.GetEnd() - t.GetFirst()
	if prepare {
		f.CoreSeconds += slowdown * datasets * cost.Setup
	}
	f.Steps += datasets * float64(len(t.GetRules())) * float64(repeats) * cost.Steps
	work := kernel.EstimateUntilOverflow(t).Work(len(t.GetRules()), repeats, t.GetExact())
	f.CoreSeconds += slowdown * datasets * work
	f.CoreSeconds += keptSeconds * datasets * float64(len(t.GetRules())) * sched.KeptValues(t)
	f.RepeatSeconds = max(f.RepeatSeconds, slowdown*cost.Work(1, cost.Grain, false))
}

// forecastOverheads has all but the computing, given the rules of each family.
func forecastOverheads(sweep *pb.Sweep, data *pb.Data, rules [][]*pb.Rule) Forecast {
	datasets := float64(sweep.GetDatasets())
	var forecast Forecast
	var recordBytes, rows, kept, largestResult, instructions float64
	hasVectors := slices.ContainsFunc(sweep.GetMeasures(), (*pb.NamedMeasure).GetVector)
	forecast.Thread = largestOf(sweep, func(i int, cost kernel.Cost) {
		recordBytes += datasets * float64(len(rules[i])) * results.UnitBytes(cost.Quantities, sweep.GetRepeats())
		f := sweep.GetFamilies()[i]
		cells := float64(len(rules[i]))
		rows += cells * float64(len(f.GetCheckpoints()))
		if hasVectors {
			rows += cells * float64(len(f.GetCheckpoints())) * float64(f.GetProblem().GetD()) / 4 // these are narrow
		}
		kept += datasets * cells * float64(sweep.GetKeep()) * float64(sched.RunValues(f))
		instructions += sched.Instructions(f)
		largestResult = max(largestResult, resultBytes(sweep, f, cost))
	})
	cells := float64(len(sweep.GetCells()))
	families := float64(len(sweep.GetFamilies()))
	forecast.overhead = 0.1 + 3e-5*datasets*cells + 4e-5*families + 3e-6*rows + 8e-9*recordBytes
	forecast.overhead += instructionSeconds * instructions
	if targets := float64(len(sweep.GetTargets())); targets > 0 {
		// Each cell is tried against each target, and each group has a row for each target and method.
		forecast.overhead += targets * (3e-8*cells + 1.5e-6*float64(results.Groups(sweep)))
	}
	if kept > 0 {
		recordBytes += 8.6*kept + 100*datasets*cells
	}
	held := 250*cells + 350*families + instructionBytes*instructions
	if sweep.GetPrecision() > 0 {
		held += 150 * cells * datasets // the tasks of the next round
	}
	// Garbage, results on their way and the store's mapped pages grow with the sweep, but only so far.
	forecast.CoordinatorBytes = 4e7 + held + max(min(held, 2.3e8), held/4) + min(recordBytes, 1.5e8)
	forecast.CoordinatorBytes += 3 * largestResult
	if len(sweep.GetQuantiles()) > 0 {
		forecast.overhead += quantileSeconds * kept
		forecast.CoordinatorBytes += min(16*kept, 2.7e8) // beyond that, a cell's runs are read in several passes
	}
	forecast.StoreBytes = 65536 + recordBytes + 8*float64(len(data.GetValues()))
	// The data is read, hashed, stored and sent. It is held once, and once more while it is stored.
	values := float64(len(data.GetValues()))
	forecast.overhead += 1.5e-7 * values
	forecast.CoreSeconds = forecast.overhead
	forecast.CoordinatorBytes += 16 * values
	return forecast
}

func planUpdates(sweep *pb.Sweep) (updates []PlannedUpdate) {
	column := slices.IndexFunc(sweep.GetColumns(), func(c *pb.Column) bool { return c.GetName() == "update" })
	linear := make([]bool, len(sweep.GetFamilies()))
	for k, f := range sweep.GetFamilies() {
		linear[k] = f.GetUpdate() != nil && kernel.Treat(f, nil, false).Linear
	}
	for _, c := range sweep.GetCells() {
		if sweep.GetFamilies()[c.GetFamily()].GetUpdate() == nil {
			continue
		}
		name := "unnamed"
		if column >= 0 {
			name = sweep.GetLabels()[c.GetLabels()[column]]
		}
		k := slices.IndexFunc(updates, func(u PlannedUpdate) bool { return u.Name == name })
		if k < 0 {
			k = len(updates)
			updates = append(updates, PlannedUpdate{Name: name})
		}
		updates[k].Cells++
		if linear[c.GetFamily()] {
			updates[k].Linear++
		}
	}
	return updates
}

// findDiverging looks at the exact rate of the cells that have one.
func findDiverging(sweep *pb.Sweep, data *pb.Data) (rated int, diverging []DivergingCell) {
	if tableCost(sweep).Shared > float64(worker.Memory()) {
		return 0, nil
	}
	var table *kernel.Table
	var dataset *kernel.Dataset
	var prepared *pb.Family
	budget := ratedCoordinates
	for _, c := range sweep.GetCells() {
		f := sweep.GetFamilies()[c.GetFamily()]
		d := int(f.GetProblem().GetD())
		if d > budget || !kernel.Treat(f, c.GetRule(), false).ExactRate {
			continue
		}
		if d > 100 {
			budget -= d
		}
		if table == nil && data != nil {
			table = kernel.NewTable(data)
		}
		if f != prepared {
			dataset = kernel.Prepare(f.GetProblem(), 0, table)
			prepared = f
		}
		rate := dataset.ExactRate(f, c.GetRule())
		if !math.IsNaN(rate) {
			rated++
		}
		if rate < 0 {
			diverging = append(diverging, DivergingCell{Cell: c, Rate: rate})
		}
	}
	return rated, diverging
}
