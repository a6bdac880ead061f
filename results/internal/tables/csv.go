package tables

import (
	"bufio"
	"context"
	"encoding/csv"
	"io"
	"math"
	"slices"
	"strconv"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/folder"
)

// FormatNumber returns the shortest form that reads back exactly, and empty for NaN.
func FormatNumber(v float64) string {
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

// textConsumer hands take the fields of each row as text, in the order of [Table.Header]. It reuses the slice.
func textConsumer(sweep *pb.Sweep, t *Table, take func(fields []string)) Consumer {
	var line []string
	return Consumer{t.Name, func(row Row) {
		line = line[:0]
		for i, label := range sweep.GetCells()[row.Cell].GetLabels() {
			if t.parameters(sweep.GetColumns()[i]) {
				line = append(line, sweep.GetLabels()[label])
			}
		}
		for _, f := range row.fields[:len(t.Columns)] {
			line = append(line, f.String())
		}
		take(line)
	}}
}

// csvConsumer writes a table as CSV. An error in writing is kept for flush to return.
func csvConsumer(sweep *pb.Sweep, t *Table, w io.Writer) (c Consumer, flush func() error) {
	out := csv.NewWriter(bufio.NewWriterSize(w, 1<<16))
	write := func(fields []string) { _ = out.Write(fields) }
	write(t.Header(sweep))
	return textConsumer(sweep, t, write), func() error {
		out.Flush()
		return out.Error()
	}
}

// WriteCSV streams one table. The warning is empty if it is complete.
func (set *Set) WriteCSV(ctx context.Context, t *Table, w io.Writer) (warning string, err error) {
	consumer, flush := csvConsumer(set.Sweep, t, w)
	s := set.newStream(ctx, []Consumer{consumer})
	if err := t.produce(s); err != nil {
		return "", err
	}
	return s.incompleteWarning(), flush()
}

// EachRow calls take, on the caller's goroutine, with the fields that CSV has of each row. It reuses the slice.
func (set *Set) EachRow(ctx context.Context, t *Table, take func(fields []string)) error {
	return t.produce(set.newStream(ctx, []Consumer{textConsumer(set.Sweep, t, take)}))
}

// Files returns the names of the tables that a run of an experiment writes.
func Files(experiment pb.Experiment) (names []string) {
	for _, p := range producers[experiment] {
		for _, d := range p.tables {
			if t := d.table(nil); !t.ExportOnly {
				names = append(names, t.fileName())
			}
		}
	}
	return names
}

// StreamToBatch is [Set.Stream] that also adds the tables of a run to a batch.
func (set *Set) StreamToBatch(ctx context.Context, batch *folder.Batch, consumers []Consumer) (Findings, error) {
	var findings Findings
	work := func() (err error) {
		findings, err = set.Stream(ctx, consumers)
		return err
	}
	// Each file wraps the work, so that all are open while it runs.
	for _, t := range set.Tables {
		if t.ExportOnly {
			continue
		}
		inner := work
		work = func() error {
			return batch.Add(t.fileName(), func(w io.Writer) error {
				consumer, flush := csvConsumer(set.Sweep, t, w)
				consumers = append(slices.Clip(consumers), consumer)
				if err := inner(); err != nil {
					return err
				}
				return flush()
			})
		}
	}
	err := work()
	return findings, err
}

func (t *Table) fileName() string { return t.Name + ".csv" }
