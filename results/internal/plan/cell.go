package plan

import (
	"context"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Cell is what is stored for one cell, over all its datasets. Its size does not depend on their number.
type Cell struct {
	Family   *pb.Family
	Rule     *pb.Rule
	Datasets int
	// The first Repeats repeats are summarised: as many as are stored without a gap on every dataset, up to Goal.
	Repeats uint64
	// First is the first dataset. Risk has them all, in the one experiment that may have several.
	First kernel.Outcome
	Risk  *kernel.RiskPool
	// Goal is the sweep's repeats, or under precision the count that the cell has stopped at or is heading for.
	Goal uint64
	// Complete is set if nothing of that is lacking: no summary, exact value or kept run.
	Complete bool
	// Precise and Overflowed tell why a complete cell of a precision run stopped, if not at the cap.
	Precise, Overflowed bool

	id        CellID
	exactRisk bool
	keep      uint64
}

// Cell reads the i-th cell of the sweep. see is given the outcome of each dataset in order, whose exact values
// may be nil. It must start afresh whenever it is given dataset 0.
func (l *Layout) Cell(ctx context.Context, source Source, i int, see func(int, kernel.Outcome)) (*Cell, error) {
	c := l.Sweep.GetCells()[i]
	f := &l.families[l.familyIndex[c.GetFamily()]]
	cell, err := l.replay(ctx, source, f, c.GetRule(), see)
	if err != nil || cell.keep == 0 {
		return cell, err
	}
	return cell, source.Find(func(find func(Key) Stored) error {
		kept := Span{End: cell.Goal}.Below(cell.keep)
		for dataset := range l.Sweep.GetDatasets() {
			cell.Complete = cell.Complete && find(cell.id.Key(dataset)).MissingRuns(kept) == nil
		}
		return nil
	})
}

// replay applies the stopping rule from the first round on, so that what else is stored cannot move it.
func (l *Layout) replay(
	ctx context.Context, source Source, f *family, rule *pb.Rule, see func(int, kernel.Outcome),
) (*Cell, error) {
	most := l.Sweep.GetRepeats()
	precision := l.Sweep.GetPrecision()
	c := &Cell{
		Family: f.message, Rule: rule, Goal: most, Datasets: int(l.Sweep.GetDatasets()),
		id: CellID{f.familyKey, kernel.RuleID(rule)}, exactRisk: l.Sweep.GetExact(), keep: l.Sweep.GetKeep(),
	}
	if precision > 0 {
		c.Goal = min(most, kernel.FirstRound)
	}
	return c, source.Find(func(find func(Key) Stored) error {
		for {
			c.Repeats = c.Goal
			for agreed := false; !agreed; {
				var err error
				if agreed, err = c.poolDatasets(ctx, find, see); err != nil {
					return err
				}
			}
			if !c.Complete || precision == 0 {
				return nil
			}
			c.Precise, c.Overflowed = c.stop(precision)
			if c.Precise || c.Overflowed || c.Goal == most {
				return nil
			}
			c.Goal = min(2*c.Goal, most)
		}
	})
}

// poolDatasets combines the datasets at c.Repeats. If one has fewer, it lowers c.Repeats.
// Unless the datasets then agree on that number, it must be called again.
func (c *Cell) poolDatasets(
	ctx context.Context, find func(Key) Stored, see func(int, kernel.Outcome),
) (agreed bool, err error) {
	if c.Family.GetProblem().GetExperiment() == pb.Experiment_EXPERIMENT_RISK {
		c.Risk = kernel.NewRiskPool(c.Family, c.Datasets)
	}
	agreed = true
	hasExact := true
	for k := range c.Datasets {
		if err := context.Cause(ctx); err != nil {
			return false, err
		}
		stored := find(c.id.Key(uint32(k)))
		if end := stored.Reach(c.Repeats); end < c.Repeats {
			c.Repeats = end
			agreed = k == 0
		}
		if !agreed {
			continue
		}
		o, err := c.outcome(stored, c.Repeats)
		if err != nil {
			return false, err
		}
		if k == 0 {
			c.First = o
		}
		if c.Risk != nil {
			c.Risk.Add(o)
		}
		hasExact = hasExact && o.Exact != nil
		see(k, o)
	}
	c.Complete = hasExact && c.Repeats == c.Goal
	return agreed, nil
}

func (c *Cell) outcome(stored Stored, repeats uint64) (o kernel.Outcome, err error) {
	if o.Exact, err = stored.Exact(c.exactRisk); err == nil {
		o.Summary, err = stored.Summary(repeats)
	}
	return o, err
}

func (c *Cell) stop(precision float64) (precise, overflowed bool) {
	if c.Risk != nil {
		return c.Risk.Stop(precision)
	}
	return kernel.Stop(c.Family, []kernel.Outcome{c.First}, precision)
}

// Furthest returns all that one dataset has of the cell's goal, even if others are behind.
func (c *Cell) Furthest(source Source, dataset uint32) (o kernel.Outcome, err error) {
	err = source.Find(func(find func(Key) Stored) error {
		o, err = c.outcome(find(c.id.Key(dataset)), c.Goal)
		return err
	})
	return o, err
}

// Runs streams a dataset's kept runs below the lesser of Sweep.keep and Repeats, as far as they are stored without
// a gap. Each piece has whole repeats from first on, laid out as in CellResult.runs. visit may keep the values,
// and may take its time, since no transaction is open meanwhile.
func (c *Cell) Runs(source Source, dataset uint32, visit func(first uint64, values []float64) error) error {
	for left := (Span{End: min(c.keep, c.Repeats)}); left.Size() > 0; {
		var end uint64
		var values []float64
		err := source.Find(func(find func(Key) Stored) (err error) {
			end, values, err = find(c.id.Key(dataset)).Runs(left)
			return err
		})
		if err != nil || end == left.First {
			return err
		}
		if err := visit(left.First, values); err != nil {
			return err
		}
		left.First = end
	}
	return nil
}
