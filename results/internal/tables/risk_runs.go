package tables

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
)

// This file has what is made of kept runs: their own table, and the columns of their quantiles.

// runColumns returns the names of a run's values.
func runColumns(sweep *pb.Sweep) []string {
	names := []string{"risk", "train_loss"}
	for _, m := range sweep.GetMeasures() {
		if !m.GetVector() {
			names = append(names, m.GetName())
		}
	}
	return names
}

// runLayout tells where a family's runs have each of [runColumns], among the width values of a checkpoint.
type runLayout struct {
	width int
	// places has -1 for a column that is empty.
	places []int
}

func runLayoutOf(sweep *pb.Sweep, f *pb.Family) runLayout {
	values := kernel.RunValuesOf(f)
	l := runLayout{values.Len(), []int{0, -1}}
	if values.TrainLoss {
		l.places[1] = 1
	}
	for k, m := range sweep.GetMeasures() {
		if m.GetVector() {
			continue
		}
		place := slices.Index(values.Measures, k)
		if place >= 0 {
			place += l.width - len(values.Measures)
		}
		l.places = append(l.places, place)
	}
	return l
}

// runRow is one run at one checkpoint. dataset and repeat count from 1.
type runRow struct {
	runLayout
	dataset, repeat, t uint64
	values             []float64
}

var runsTable = &declaration[runRow]{
	name:       "runs",
	parameters: naming.Every,
	exportOnly: true,
	when:       func(sweep *pb.Sweep) bool { return sweep.GetKeep() > 0 },
	columns: []column[runRow]{
		countColumn("dataset", func(r *runRow) uint64 { return r.dataset }),
		countColumn("repeat", func(r *runRow) uint64 { return r.repeat }),
		countColumn("t", func(r *runRow) uint64 { return r.t }),
	},
	named: func(sweep *pb.Sweep) (columns []column[runRow]) {
		for j, name := range runColumns(sweep) {
			columns = append(columns, numberColumn(name, func(r *runRow) float64 {
				if r.places[j] < 0 {
					return math.NaN()
				}
				return r.values[r.places[j]]
			}))
		}
		return columns
	},
}

func produceRuns(s *stream) error {
	emit := runsTable.emitter(s)
	for i := range s.Sweep.GetCells() {
		c, err := s.cell(i)
		if err != nil {
			return err
		}
		row := runRow{runLayout: runLayoutOf(s.Sweep, c.Family)}
		for dataset := range uint32(c.Datasets) {
			row.dataset = uint64(dataset + 1)
			err := c.Runs(s.source, dataset, func(first uint64, values []float64) error {
				for row.repeat = first + 1; len(values) > 0; row.repeat++ {
					for _, row.t = range c.Family.GetCheckpoints() {
						row.values = values[:row.width]
						values = values[row.width:]
						emit(i, &row)
					}
				}
				return context.Cause(s.ctx)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// quantileName returns NAME_qP, where P is the percentage with _ for its point.
func quantileName(name string, level float64) string {
	percent, _ := strconv.ParseFloat(strconv.FormatFloat(level, 'f', -1, 64)+"e2", 64) // 100 × 0.07 is not 7
	return name + "_q" + strings.ReplaceAll(strconv.FormatFloat(percent, 'f', -1, 64), ".", "_")
}

// QuantileOf returns the column of the table runs that a column of curves is a quantile of, or the error of one.
// It is empty for other columns.
func QuantileOf(sweep *pb.Sweep, column string) string {
	for _, name := range runColumns(sweep) {
		for _, level := range sweep.GetQuantiles() {
			if quantileName(name, level) == strings.TrimSuffix(column, "_se") {
				return name
			}
		}
	}
	return ""
}

func quantileColumns(sweep *pb.Sweep) (columns []column[riskRow]) {
	for j, name := range runColumns(sweep) {
		for q, level := range sweep.GetQuantiles() {
			at := func(r *riskRow) estimate { return r.quantiles.at(r.k, j, q) }
			columns = append(columns, estimateColumns(quantileName(name, level), at)...)
		}
	}
	return columns
}

// cellQuantiles has for each checkpoint and each value of a run its quantile at so many levels, or none at all.
type cellQuantiles struct {
	runLayout
	levels    int
	estimates []estimate
}

// at returns the quantile at the k-th checkpoint of the j-th of [runColumns].
func (c *cellQuantiles) at(k, j, level int) estimate {
	if c.estimates == nil || c.places[j] < 0 {
		return noEstimate
	}
	return c.estimates[(k*c.width+c.places[j])*c.levels+level]
}

// errRunsMissing ends a scan of a cell whose repeats are being computed again, so that more can be kept.
var errRunsMissing = errors.New("some kept runs are not stored yet")

// quantilesOf returns a cell's, over the datasets that the stream keeps, if the stream's consumers read any.
func (s *stream) quantilesOf(c *cell) (found cellQuantiles, err error) {
	levels := s.Sweep.GetQuantiles()
	runs := sample{datasets: c.Datasets, repeats: int(min(c.Repeats, s.Sweep.GetKeep()))}
	if !s.withQuantiles || len(levels) == 0 || runs.repeats == 0 {
		return found, nil
	}
	if s.kept != nil {
		runs.datasets = s.kept.before(c.Datasets)
	}
	found = cellQuantiles{runLayout: runLayoutOf(s.Sweep, c.Family), levels: len(levels)}
	runs.series = found.width * len(c.Family.GetCheckpoints())
	runs.scan = func(visit func(int, []float64)) error {
		for dataset := range c.Datasets {
			if s.kept != nil && !s.kept.has(dataset) {
				continue
			}
			left := runs.repeats * runs.series
			err := c.Runs(s.source, uint32(dataset), func(_ uint64, values []float64) error {
				values = values[:min(left, len(values))]
				left -= len(values)
				visit(dataset, values)
				return context.Cause(s.ctx)
			})
			if err != nil {
				return err
			}
			if left > 0 {
				return errRunsMissing
			}
		}
		return nil
	}
	if found.estimates, err = runs.quantiles(levels, mostHeld); errors.Is(err, errRunsMissing) {
		s.incomplete.Store(true)
		return found, nil
	}
	return found, err
}

// checkQuantiles notes the levels at which some finite quantile of the i-th cell has no error.
func (s *stream) checkQuantiles(i int, c *cell, found cellQuantiles) {
	var levels []string
	for q, level := range s.Sweep.GetQuantiles() {
		for k := q; k < len(found.estimates); k += found.levels {
			if e := found.estimates[k]; isFinite(e.Value) && math.IsNaN(e.SE) {
				levels = append(levels, FormatNumber(level))
				break
			}
		}
	}
	if levels == nil {
		return
	}
	advice := "raise repeats and keep"
	if c.Datasets > 1 {
		advice = "raise datasets, of which the level p needs 2/min(p, 1 - p)"
	}
	if len(s.Sweep.GetMeasures()) > 0 {
		advice += ", unless the empty column is that of a measure with few values, such as 0 and 1"
	}
	few := concern{7, "cell", "had a quantile with too few finite runs beyond it, so its error is empty; " + advice}
	s.noteWith(few, i, naming.Every, "at "+strings.Join(levels, ", "))
}
