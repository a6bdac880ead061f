package kernel

import (
	"context"
	"errors"
	"fmt"

	"github.com/sgdsweep/sgdsweep/kernel/internal/crew"
	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/mixing"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/risk"
	"github.com/sgdsweep/sgdsweep/kernel/internal/summary"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// experiment is all that the engine knows of one. A new experiment implements it and joins the map below.
type experiment interface {
	Check(f *pb.Family, askedExact bool) error
	Treat(f *pb.Family, r *pb.Rule, askedExact bool) job.Treatment
	Gaps(f *pb.Family) []string
	Cost(f *pb.Family, rules []*pb.Rule, askedExact bool) job.Cost
	Quantities(f *pb.Family) int
	UntilOverflow(task *pb.Task, cost job.Cost) job.Cost
	Exact(pacer *job.Pacer, ds *problem.Dataset, f *pb.Family, r *pb.Rule, askedExact bool) *pb.Exact
	Fits(f *pb.Family, r *pb.Rule, e *pb.Exact) bool
	Simulate(pacer *job.Pacer, ds *problem.Dataset, task *pb.Task, tree *summary.Tree)
	Stop(f *pb.Family, datasets []job.Outcome, precision float64) (precise, overflowed bool)
}

var experiments = map[pb.Experiment]experiment{
	pb.Experiment_EXPERIMENT_RISK:   risk.Experiment{},
	pb.Experiment_EXPERIMENT_MIXING: mixing.Experiment{},
}

func experimentOf(f *pb.Family) experiment { return experiments[f.GetProblem().GetExperiment()] }

// Cost estimates the time and memory that some cells of a family need on one dataset.
type Cost = job.Cost

// Estimate prices cells of a family; askedExact is the sweep file's "exact".
func Estimate(f *pb.Family, rules []*pb.Rule, askedExact bool) Cost {
	return experimentOf(f).Cost(f, rules, askedExact)
}

// EstimateUntilOverflow is [Estimate] for a task, without the steps after a trajectory has surely overflowed.
func EstimateUntilOverflow(task *pb.Task) Cost {
	f := task.GetFamily()
	return experimentOf(f).UntilOverflow(task, Estimate(f, task.GetRules(), task.GetCostly()))
}

// Treatment is what the kernel does for a cell.
type Treatment = job.Treatment

// Treat says what a cell gets. A nil rule stands for one with only a step size.
func Treat(f *pb.Family, r *pb.Rule, askedExact bool) Treatment {
	return experimentOf(f).Treat(f, r, askedExact)
}

// EstimateTable gives the Setup and Shared of [NewTable] for data with d inputs. They are 0 for nil.
func EstimateTable(data *pb.DataRef, d uint32) Cost {
	if data == nil {
		return Cost{}
	}
	return problem.TableCost(float64(data.GetRows()), float64(data.GetTestRows()), float64(d))
}

// Check refuses a family whose work would never finish.
func Check(f *pb.Family, askedExact bool) error { return experimentOf(f).Check(f, askedExact) }

// Gaps says, in a sentence each, why columns that a family would fill are empty.
func Gaps(f *pb.Family) []string { return experimentOf(f).Gaps(f) }

// OfferThreads says that so many more threads are there to call this package, until withdraw is called. The shares
// of those that are idle go to large decompositions and products, which give the same bits with any help.
func OfferThreads(threads int) (withdraw func()) { return crew.Offer(threads) }

// Table is real inputs, made ready for every problem that uses them.
type Table struct{ table *problem.Table }

// NewTable prepares real inputs.
func NewTable(data *pb.Data) *Table {
	defer crew.Work()()
	return &Table{problem.NewTable(data)}
}

// Extremes returns the largest and least eigenvalue of the inputs' covariance.
func (t *Table) Extremes() (lmax, lmin float64) { return t.table.Extremes() }

// Dataset is one draw of a problem, with what is computed once for it. Threads may share it.
type Dataset struct{ ds *problem.Dataset }

// Prepare draws a dataset; table is nil unless the problem has data.
func Prepare(p *pb.Problem, dataset uint32, table *Table) *Dataset {
	return PrepareFor(&pb.Family{Problem: p}, dataset, table)
}

// PrepareFor is [Prepare] without the work that this family does not need. A task of another family does the rest.
func PrepareFor(f *pb.Family, dataset uint32, table *Table) *Dataset {
	defer crew.Work()()
	if table == nil {
		table = &Table{}
	}
	ds := problem.Draw(f.GetProblem(), dataset, table.table)
	if ds.X != nil {
		ds.For(feature.Of(f))
	}
	return &Dataset{ds}
}

// Run computes a task, from its snapshot if it has a sound one. If ctx ends first it returns the repeats that are
// finished, or nil if not even the exact values are.
func (d *Dataset) Run(ctx context.Context, task *pb.Task) *pb.TaskResult {
	return d.RunSaving(ctx, task, nil)
}

func (d *Dataset) run(pacer *job.Pacer, task *pb.Task) *pb.TaskResult {
	f := task.GetFamily()
	rules := task.GetRules()
	e := experimentOf(f)
	tree := summary.NewTree(len(rules), e.Quantities(f), task.GetFirst())
	var exact []*pb.Exact
	defer pacer.Loops.Keep("task", func(tape *job.Tape) {
		holdExact(tape, &exact)
		tree.Hold(tape)
	})()
	for task.GetExact() && len(exact) < len(rules) {
		next := e.Exact(pacer, d.ds, f, rules[len(exact)], task.GetCostly())
		if next == nil {
			return nil
		}
		exact = append(exact, next)
		if len(exact) < len(rules) && !pacer.CountAtSavePoint(job.Turn) {
			return nil
		}
	}
	if task.GetFirst() < task.GetEnd() {
		e.Simulate(pacer, d.ds, task, tree)
	}
	result := &pb.TaskResult{End: tree.End(), Cells: make([]*pb.CellResult, len(rules))}
	for i := range rules {
		result.Cells[i] = &pb.CellResult{Summaries: tree.Summaries(i), Runs: tree.Runs[i]}
		if task.GetExact() {
			result.Cells[i].Exact = exact[i]
		}
	}
	return result
}

// keptValues is the length of a cell's runs in the result of a task up to that repeat.
func keptValues(task *pb.Task, end uint64) int {
	f, kept := task.GetFamily(), min(end, task.GetKeep())
	if kept <= task.GetFirst() {
		return 0
	}
	return int(kept-task.GetFirst()) * len(f.GetCheckpoints()) * RunValuesOf(f).Len()
}

// Fits returns why a result cannot be the answer to a task, or to its first repeats.
func Fits(task *pb.Task, result *pb.TaskResult) error {
	f := task.GetFamily()
	end := result.GetEnd()
	if end < task.GetFirst() || end > task.GetEnd() || len(result.GetCells()) != len(task.GetRules()) {
		return fmt.Errorf("it has %d cells up to repeat %d, but the task has %d with repeats %d to %d",
			len(result.GetCells()), end, len(task.GetRules()), task.GetFirst(), task.GetEnd())
	}
	e := experimentOf(f)
	n := e.Quantities(f)
	for i, cell := range result.GetCells() {
		exact := cell.GetExact()
		if task.GetExact() != (exact != nil) ||
			exact != nil && (!e.Fits(f, task.GetRules()[i], exact) || exact.GetCostly() != task.GetCostly()) {
			return errors.New("its exact values are not the ones asked for")
		}
		if want := keptValues(task, end); len(cell.GetRuns()) != want {
			return fmt.Errorf("it has %d values of single runs in a cell, not %d", len(cell.GetRuns()), want)
		}
		next := task.GetFirst()
		for _, s := range cell.GetSummaries() {
			if next >= end || s.GetFirst() != next || s.GetCount() != summary.NodeAt(next, end) {
				return fmt.Errorf("its summary of %d repeats from %d is out of place", s.GetCount(), s.GetFirst())
			}
			if len(s.GetMean()) != n || len(s.GetM2()) != n || len(s.GetExponent()) != n ||
				len(s.GetOverflowed()) != n {
				return fmt.Errorf("a summary does not have the %d quantities of its cell", n)
			}
			next += s.GetCount()
		}
		if next != end {
			return fmt.Errorf("its summaries end at repeat %d, not %d", next, end)
		}
	}
	return nil
}
