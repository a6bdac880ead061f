package results

import (
	"context"
	"iter"
	"math"
	"slices"
	"strconv"
)

// Row is one row of a table. It may be kept after the loop that yielded it.
type Row struct{ columns, fields []string }

// Columns returns the table's header: the parameters of the sweep, and then the results.
func (r Row) Columns() []string { return slices.Clone(r.columns) }

// Text returns a field as the CSV file has it, without quotes. It is empty if the table has no such column.
func (r Row) Text(column string) string {
	if i := slices.Index(r.columns, column); i >= 0 {
		return r.fields[i]
	}
	return ""
}

// Number returns a field's value, to the last bit. It is NaN if [Row.Text] is empty or is not a number.
func (r Row) Number(column string) float64 {
	x, err := strconv.ParseFloat(r.Text(column), 64)
	if err != nil {
		return math.NaN()
	}
	return x
}

// Rows yields the rows that [Store.Export] writes of a table, from the results stored so far, and keeps none.
// An error ends the sequence. It is an [ErrInput] if the sweep has no such table.
func (s *Store) Rows(ctx context.Context, table string) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		set := s.tables()
		t, err := findTable(set, table)
		if err != nil {
			yield(Row{}, err)
			return
		}
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		columns := t.Header(set.Sweep)
		wanted := true
		err = set.EachRow(ctx, t, func(fields []string) {
			if wanted = wanted && yield(Row{columns, slices.Clone(fields)}, nil); !wanted {
				stop()
			}
		})
		if wanted && err != nil {
			yield(Row{}, err)
		}
	}
}
