package tables

import (
	"bufio"
	"bytes"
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
func FormatNumber(v float64) string { return number(v).String() }

func appendNumber(text []byte, v float64) []byte {
	switch {
	case math.IsNaN(v):
		return text
	case math.IsInf(v, 1):
		return append(text, "Inf"...)
	case v == math.Trunc(v) && math.Abs(v) < 1e15:
		return strconv.AppendInt(text, int64(v), 10)
	}
	return strconv.AppendFloat(text, v, 'g', -1, 64)
}

// appendParameters appends the fields that the rows of a cell start with.
func (t *Table) appendParameters(line []string, sweep *pb.Sweep, cell int) []string {
	for i, label := range sweep.GetCells()[cell].GetLabels() {
		if t.parameters(sweep.GetColumns()[i]) {
			line = append(line, sweep.GetLabels()[label])
		}
	}
	return line
}

// textConsumer hands take the fields of each row as text, in the order of [Table.Header]. It reuses the slice.
func textConsumer(sweep *pb.Sweep, t *Table, take func(fields []string)) Consumer {
	var line []string
	return Consumer{Table: t.Name, Reads: t.Columns, Take: func(row Row) {
		line = t.appendParameters(line[:0], sweep, row.Cell)
		for _, f := range row.fields[:len(t.Columns)] {
			line = append(line, f.String())
		}
		take(line)
	}}
}

// csvConsumer writes a table as CSV. An error in writing is kept for flush to return.
func csvConsumer(sweep *pb.Sweep, t *Table, w io.Writer) (c Consumer, flush func() error) {
	out := bufio.NewWriterSize(w, 1<<16)
	var quoted bytes.Buffer
	quoter := csv.NewWriter(&quoted)
	quote := func(fields []string) []byte {
		quoted.Reset()
		_ = quoter.Write(fields)
		quoter.Flush()
		return quoted.Bytes()
	}
	_, _ = out.Write(quote(t.Header(sweep)))
	// Only parameters may need quotes, and a cell's are the same in all its rows.
	var parameters []string
	var start []byte
	cell := -1
	return Consumer{Table: t.Name, Reads: t.Columns, Take: func(row Row) {
		if row.Cell != cell {
			cell = row.Cell
			parameters = append(t.appendParameters(parameters[:0], sweep, cell), "")
			start = bytes.TrimSuffix(quote(parameters), []byte("\n"))
		}
		line := append(out.AvailableBuffer(), start...)
		for _, f := range row.fields[:len(t.Columns)] {
			line = append(f.appendTo(line), ',')
		}
		line[len(line)-1] = '\n'
		_, _ = out.Write(line)
	}}, out.Flush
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

// Files returns the names of the tables that a run of a sweep writes.
func Files(sweep *pb.Sweep) (names []string) {
	for _, p := range producers[sweep.GetExperiment()] {
		for _, t := range p.tablesOf(sweep) {
			if !t.ExportOnly {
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
