package results

import (
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// cell is what the store has for one cell, over all its datasets.
type cell struct {
	family *pb.Family
	rule   *pb.Rule
	// datasets summarise the same first repeats: the most that all can form, up to the goal.
	datasets []kernel.Outcome
	repeats  uint64
	// goal is the sweep's repeats, or under precision the count that the cell has stopped at or is heading for.
	goal     uint64
	complete bool
	// precise and overflowed tell why a complete cell of a precision run stopped, if not at the cap.
	precise, overflowed bool
}

// cellAt reads the i-th cell of the sweep.
func (s *Store) cellAt(i int) (*cell, error) {
	c := s.sweep.GetCells()[i]
	return s.readCell(s.keys[c.GetFamily()], s.sweep.GetFamilies()[c.GetFamily()], c.GetRule())
}

// readCell replays the stopping rule from the first round, so that what else the store holds cannot move it.
func (s *Store) readCell(key familyKey, f *pb.Family, rule *pb.Rule) (*cell, error) {
	c := &cell{family: f, rule: rule, goal: s.sweep.GetRepeats(), datasets: make([]kernel.Outcome, s.sweep.GetDatasets())}
	id, precision := kernel.RuleID(rule), s.sweep.GetPrecision()
	if precision > 0 {
		c.goal = min(c.goal, kernel.FirstRound)
	}
	return c, s.view(func(b *bolt.Bucket) (err error) {
		units, cursor, exact := make([]unit, len(c.datasets)), b.Cursor(), true
		for k := range units {
			units[k] = readUnit(cursor, key.unit(id, uint32(k)))
			if c.datasets[k].Exact, err = units[k].exactValues(s.sweep.GetExact()); err != nil {
				return err
			}
			exact = exact && c.datasets[k].Exact != nil
		}
		for ; ; c.goal = min(2*c.goal, s.sweep.GetRepeats()) {
			c.repeats = common(units, c.goal)
			for k := range units {
				if c.datasets[k].Summary, err = units[k].first(c.repeats); err != nil {
					return err
				}
			}
			if c.complete = exact && c.repeats == c.goal; !c.complete || precision == 0 {
				return nil
			}
			if c.precise, c.overflowed = kernel.Stop(f, c.datasets, precision); c.precise || c.overflowed || c.goal == s.sweep.GetRepeats() {
				return nil
			}
		}
	})
}

// common returns the most first repeats, up to limit, that every unit can form.
func common(units []unit, limit uint64) uint64 {
	for settled := false; !settled; {
		settled = true
		for i := range units {
			if _, end := units[i].chain(limit); end < limit {
				limit, settled = end, false
			}
		}
	}
	return limit
}

// Describe names a cell of a sweep by its parameters, for messages.
func Describe(sweep *pb.Sweep, c *pb.Cell) string {
	return describe(sweep, c, func(int) bool { return true })
}

func describe(sweep *pb.Sweep, c *pb.Cell, chosen func(column int) bool) string {
	var parts []string
	for i, column := range sweep.GetColumns() {
		if label := []rune(sweep.GetLabels()[c.GetLabels()[i]]); len(label) > 0 && chosen(i) {
			if len(label) > 40 {
				label = append(label[:39], '…')
			}
			parts = append(parts, column.GetName()+" = "+string(label))
		}
	}
	return strings.Join(parts, ", ")
}
