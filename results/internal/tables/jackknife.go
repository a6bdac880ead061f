package tables

import (
	"context"

	"github.com/sgdsweep/sgdsweep/kernel"
)

// mostParts limits the passes of a jackknife over the results, each of which reads every dataset.
const mostParts = 20

// Parts is the number of parts into which a jackknife divides the datasets. Dataset k is in part k mod Parts.
func (set *Set) Parts() int { return min(int(set.Sweep.GetDatasets()), mostParts) }

// StreamWithout feeds consumers the rows that the tables would have without one part of the datasets. Every cell
// keeps its number of repeats. The tables of single datasets and runs are not affected.
func (set *Set) StreamWithout(ctx context.Context, part int, consumers []Consumer) error {
	s := set.newStream(ctx, consumers)
	s.kept = &subset{parts: set.Parts(), without: part}
	return s.run(s.isConsumed)
}

// subset is all datasets but those of one part.
type subset struct{ parts, without int }

func (s *subset) has(dataset int) bool { return dataset%s.parts != s.without }

// before counts the subset's datasets that come before a given one.
func (s *subset) before(dataset int) int { return dataset - (dataset+s.parts-1-s.without)/s.parts }

// readKept fills c with the i-th cell of the sweep, on the datasets that the stream keeps.
func (s *stream) readKept(c *cell, i int) (err error) {
	count := s.kept.before(int(s.Sweep.GetDatasets()))
	var pool *kernel.RiskPool
	c.Cell, err = s.layout.Cell(s.ctx, s.source, i, func(dataset int, o kernel.Outcome) {
		if dataset == 0 {
			pool = kernel.NewRiskPool(s.familyOf(i), count)
		}
		if s.kept.has(dataset) {
			pool.Add(o)
			c.add(s.kept.before(dataset), uint32(count), o.Exact.GetRisk())
		}
	})
	if err == nil {
		c.Risk = pool
	}
	return err
}
