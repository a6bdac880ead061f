package results

import (
	"bufio"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// table is one of an experiment's tables.
type table struct {
	name string
	// shown picks the parameters that its rows start with, and columns are the rest.
	shown   func(*pb.Column) bool
	columns string
	// exportOnly tables are not written by a run.
	exportOnly bool
}

// pass makes the rows of some tables in one walk over the store.
type pass struct {
	tables []table
	// run writes to the sheets, which follow tables; one that is not wanted is nil and ignores rows.
	run func(r *reading, sheets []*sheet) error
}

// presentation is how an experiment's results are shown. A new experiment adds one.
type presentation struct {
	passes  []pass
	figures func(r *reading) ([]figure, error)
}

var presentations = map[pb.Experiment]presentation{
	pb.Experiment_EXPERIMENT_RISK:   {riskPasses, riskFigures},
	pb.Experiment_EXPERIMENT_MIXING: {mixingPasses, mixingFigures},
}

func everyColumn(*pb.Column) bool { return true }

// reading is one look at a store: the passes read cells through it and leave their findings in it.
type reading struct {
	*Store
	ctx        context.Context
	incomplete atomic.Bool
	findings
}

func (s *Store) newReading(ctx context.Context) *reading {
	return &reading{Store: s, ctx: ctx, findings: findings{varying: varyingColumns(s.sweep)}}
}

func (r *reading) cell(i int) (*cell, error) {
	if err := context.Cause(r.ctx); err != nil {
		return nil, err
	}
	c, err := r.cellAt(i)
	if !c.complete {
		r.incomplete.Store(true)
	}
	return c, err
}

// sheet writes one table as CSV. A row is built field by field.
type sheet struct {
	csv    *csv.Writer
	sweep  *pb.Sweep
	shown  []int
	fields []string
}

func newSheet(w io.Writer, sweep *pb.Sweep, t table) *sheet {
	s := &sheet{csv: csv.NewWriter(bufio.NewWriterSize(w, 1<<16)), sweep: sweep}
	for i, c := range sweep.GetColumns() {
		if t.shown(c) {
			s.shown, s.fields = append(s.shown, i), append(s.fields, c.GetName())
		}
	}
	s.text(strings.Fields(t.columns)...).end()
	return s
}

// row starts a row with the parameters of the sweep's i-th cell.
func (s *sheet) row(i int) *sheet {
	if s != nil {
		for _, column := range s.shown {
			s.fields = append(s.fields, s.sweep.GetLabels()[s.sweep.GetCells()[i].GetLabels()[column]])
		}
	}
	return s
}

func (s *sheet) text(values ...string) *sheet {
	if s != nil {
		s.fields = append(s.fields, values...)
	}
	return s
}

func (s *sheet) whole(values ...uint64) *sheet {
	for _, v := range values {
		s.text(strconv.FormatUint(v, 10))
	}
	return s
}

func (s *sheet) number(values ...float64) *sheet {
	for i := 0; s != nil && i < len(values); i++ {
		s.text(Number(values[i]))
	}
	return s
}

// end writes the row. The writer remembers an error until close.
func (s *sheet) end() {
	if s != nil {
		_ = s.csv.Write(s.fields)
		s.fields = s.fields[:0]
	}
}

func (s *sheet) close() error {
	s.csv.Flush()
	return s.csv.Error()
}

// Number formats a table's field: the shortest form that reads back exactly, and empty for NaN.
func Number(v float64) string {
	switch {
	case math.IsNaN(v):
		return ""
	case math.IsInf(v, 1):
		return "Inf"
	case v == math.Trunc(v) && math.Abs(v) < 1e15:
		return strconv.FormatInt(int64(v), 10)
	}
	return strconv.FormatFloat(v, 'g', -1, 64)
}

// Export streams one table from the results stored so far. The warning is empty if it is complete.
func (s *Store) Export(ctx context.Context, name string, w io.Writer) (warning string, err error) {
	var names []string
	for _, p := range presentations[s.sweep.GetExperiment()].passes {
		for i, t := range p.tables {
			if names = append(names, t.name); !strings.EqualFold(t.name, name) {
				continue
			}
			r, sheets := s.newReading(ctx), make([]*sheet, len(p.tables))
			sheets[i] = newSheet(w, s.sweep, t)
			if err := p.run(r, sheets); err != nil {
				return "", err
			}
			return r.incompleteWarning(), sheets[i].close()
		}
	}
	return "", badInput("this sweep has no table %q; choose from %s", name, strings.Join(names, ", "))
}

func (r *reading) incompleteWarning() string {
	switch part := r.part; {
	case !r.incomplete.Load():
		return ""
	case part != nil:
		return fmt.Sprintf("the table is incomplete: this folder holds only part %d of %d; merge the parts", part.GetIndex(), part.GetCount())
	}
	return "the table is incomplete: the sweep has not finished, and each row has the repeats stored so far"
}

// everyPass runs every pass that a run writes, side by side. With files, it also writes their tables.
func (r *reading) everyPass(files bool) (names []string, err error) {
	var group errgroup.Group
	for _, p := range presentations[r.sweep.GetExperiment()].passes {
		if slices.ContainsFunc(p.tables, func(t table) bool { return t.exportOnly }) {
			continue
		}
		sheets := make([]*sheet, len(p.tables))
		work := func() error { return p.run(r, sheets) }
		for i := 0; files && i < len(p.tables); i++ {
			name, inner := p.tables[i].name+".csv", work
			names = append(names, name)
			work = func() error {
				return WriteFile(filepath.Join(r.dir, name), 0o666, func(f *os.File) error {
					sheets[i] = newSheet(f, r.sweep, p.tables[i])
					if err := inner(); err != nil {
						return err
					}
					return sheets[i].close()
				})
			}
		}
		group.Go(work)
	}
	if err := group.Wait(); err != nil || !files {
		return names, err
	}
	return names, r.removeOtherTables(names)
}

// removeOtherTables deletes what a sweep of another experiment has written to the folder.
func (r *reading) removeOtherTables(written []string) error {
	for _, other := range presentations {
		for _, p := range other.passes {
			for _, t := range p.tables {
				if name := t.name + ".csv"; !t.exportOnly && !slices.Contains(written, name) {
					if err := os.Remove(filepath.Join(r.dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
						return err
					}
				}
			}
		}
	}
	return nil
}
