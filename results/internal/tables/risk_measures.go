package tables

import (
	"math"
	"slices"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
)

// This file has the means of a sweep's measures.

// estimate is a value and its standard error.
type estimate = struct{ Value, SE float64 }

var noEstimate = estimate{Value: math.NaN(), SE: math.NaN()}

// estimateColumns returns NAME and NAME_se.
func estimateColumns[R any](name string, of func(*R) estimate) []column[R] {
	return []column[R]{
		numberColumn(name, func(r *R) float64 { return of(r).Value }),
		numberColumn(name+"_se", func(r *R) float64 { return of(r).SE }),
	}
}

// measureColumns returns those of the measures that are vectors, or of the others.
func measureColumns[R any](
	sweep *pb.Sweep, vectors bool, mean func(r *R, measure int) (estimate, bool),
) (columns []column[R]) {
	for k, m := range sweep.GetMeasures() {
		if m.GetVector() == vectors {
			columns = append(columns, estimateColumns(m.GetName(), func(r *R) estimate {
				e, _ := mean(r, k)
				return e
			})...)
		}
	}
	return columns
}

// coordinateRow is a cell at its k-th checkpoint and at a coordinate, both counted from 0.
type coordinateRow struct {
	cell          *cell
	k, coordinate int
}

var coordinatesTable = &declaration[coordinateRow]{
	name:       "coordinates",
	parameters: naming.Every,
	when: func(sweep *pb.Sweep) bool {
		return slices.ContainsFunc(sweep.GetMeasures(), (*pb.NamedMeasure).GetVector)
	},
	columns: []column[coordinateRow]{
		countColumn("t", func(r *coordinateRow) uint64 { return r.cell.Family.GetCheckpoints()[r.k] }),
		countColumn("i", func(r *coordinateRow) uint64 { return uint64(r.coordinate + 1) }),
		hiddenColumn(freedomColumn, func(r *coordinateRow) float64 { return freedom(r.cell) }),
	},
	named: func(sweep *pb.Sweep) []column[coordinateRow] {
		return measureColumns(sweep, true, func(r *coordinateRow, measure int) (estimate, bool) {
			return r.cell.Risk.Measure(measure, r.k, r.coordinate)
		})
	},
}

// Coordinates is the number of rows that the table coordinates has for each checkpoint of a family.
func Coordinates(f *pb.Family) int {
	filled := func(m *pb.Measure) bool { return m.GetVector() && m.GetProgram() != nil }
	if !slices.ContainsFunc(f.GetMeasures().GetMeasures(), filled) {
		return 0
	}
	return int(f.GetProblem().GetD())
}

// measureWidth is the number of a measure's values at one checkpoint.
func measureWidth(f *pb.Family, m *pb.Measure) int {
	if m.GetVector() {
		return int(f.GetProblem().GetD())
	}
	return 1
}

// checkMeasures notes where a run of the i-th cell gave a measure a value that is not finite.
func (s *stream) checkMeasures(i int, c *cell) {
	for measure, m := range c.Family.GetMeasures().GetMeasures() {
		notFinite := concern{6, "cell", "had a run whose " + s.Sweep.GetMeasures()[measure].GetName() +
			" is not finite, so its mean is empty; guard the formula with if, or ask for quantiles"}
		s.noteAt(notFinite, i, c.Family.GetCheckpoints(), func(k int) bool {
			for coordinate := range measureWidth(c.Family, m) {
				if _, found := c.Risk.Measure(measure, k, coordinate); found {
					return true
				}
			}
			return false
		})
	}
}
