// Package tables turns stored results into rows, for any consumer.
//
// A [Set] has the tables of one sweep. [Set.Stream] walks the cells and hands each [Row] to the consumers
// of its [Table], keeping none; CSV is one consumer, and each figure is another. On the way it collects
// the [Findings]. A table is declared once, as a list of columns that each know their value.
package tables

import (
	"math"
	"slices"
	"strconv"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
)

// Table is one of a sweep's tables.
type Table struct {
	Name string
	// Columns follow the parameters of the row's cell.
	Columns []string
	// ExportOnly tables are not written by a run.
	ExportOnly bool

	// parameters picks those that rows start with.
	parameters naming.Filter
	// index has the place in a row of each column and, after those, of each hidden one.
	index map[string]int
	// produce makes the rows. Only the tables of a [Set] have it.
	produce func(*stream) error
}

// Place returns where rows have a column, which may be a hidden one, or -1 if they have none.
func (t *Table) Place(column string) int {
	if i, ok := t.index[column]; ok {
		return i
	}
	return -1
}

// StartsWith reports whether rows start with a parameter.
func (t *Table) StartsWith(parameter *pb.Column) bool { return t.parameters(parameter) }

// Row is one row of a table. It is valid until its consumer returns.
type Row struct {
	// Cell indexes the sweep's cells. In a table of groups it is the group's first.
	Cell   int
	table  *Table
	fields []field
}

// Number returns a column's value, which is NaN if it is empty or a word. The table must have the column.
func (r Row) Number(column string) float64 { return r.field(column).number }

// Text returns a column's value as CSV has it. The table must have the column.
func (r Row) Text(column string) string { return r.field(column).String() }

// NumberAt is [Row.Number] for a [Table.Place]. It is NaN at -1.
func (r Row) NumberAt(place int) float64 {
	if place < 0 {
		return math.NaN()
	}
	return r.fields[place].number
}

// TextAt is [Row.Text] for a [Table.Place] that rows have.
func (r Row) TextAt(place int) string { return r.fields[place].String() }

func (r Row) field(column string) field {
	i, ok := r.table.index[column]
	if !ok {
		panic("table " + r.table.Name + " has no column " + column)
	}
	return r.fields[i]
}

// Clone returns a copy that may be kept.
func (r Row) Clone() Row {
	r.fields = slices.Clone(r.fields)
	return r
}

// field is one value of a row.
type field struct {
	number float64
	// integer is set beside number for a count, which may be too large for a float64 to hold exactly.
	integer uint64
	// text, if not empty, is how the value is written. It never needs quotes.
	text string
}

var empty = field{number: math.NaN()}

func number(v float64) field { return field{number: v} }
func count(n uint64) field   { return field{number: float64(n), integer: n} }
func word(s string) field    { return field{number: math.NaN(), text: s} }

func (f field) String() string { return string(f.appendTo(make([]byte, 0, 32))) }

func (f field) appendTo(text []byte) []byte {
	switch {
	case f.text != "":
		return append(text, f.text...)
	case f.integer != 0:
		return strconv.AppendUint(text, f.integer, 10)
	}
	return appendNumber(text, f.number)
}

// column is a column of a table whose rows are made from an R.
type column[R any] struct {
	name  string
	value func(*R) field
	// when, if not nil, picks the sweeps that have the column.
	when func(*pb.Sweep) bool
	// hidden is for what a figure needs of a row, but CSV leaves out.
	hidden bool
}

func numberColumn[R any](name string, value func(*R) float64) column[R] {
	return column[R]{name: name, value: func(r *R) field { return number(value(r)) }}
}

func countColumn[R any](name string, value func(*R) uint64) column[R] {
	return column[R]{name: name, value: func(r *R) field { return count(value(r)) }}
}

func hiddenColumn[R any](name string, value func(*R) float64) column[R] {
	c := numberColumn(name, value)
	c.hidden = true
	return c
}

// only returns the column for the sweeps alone that a condition picks.
func (c column[R]) only(when func(*pb.Sweep) bool) column[R] {
	c.when = when
	return c
}

// declaration is a table for every sweep of an experiment.
type declaration[R any] struct {
	name       string
	parameters naming.Filter
	columns    []column[R]
	exportOnly bool
	// when, if not nil, picks the sweeps that have the table.
	when func(*pb.Sweep) bool
	// named, if not nil, returns the columns whose names come from a sweep. They follow the others.
	named func(*pb.Sweep) []column[R]
}

// anyDeclaration is a declaration whatever its rows are made from.
type anyDeclaration interface {
	// table returns the table as a sweep has it, or for nil as every sweep has it. It is nil if it has none.
	table(*pb.Sweep) *Table
}

// columnsOf returns the columns that a sweep has, the hidden ones last.
func (d *declaration[R]) columnsOf(sweep *pb.Sweep) []column[R] {
	var shown, hidden []column[R]
	all := d.columns
	if d.named != nil {
		all = slices.Concat(all, d.named(sweep))
	}
	for _, c := range all {
		switch {
		case c.when != nil && (sweep == nil || !c.when(sweep)):
		case c.hidden:
			hidden = append(hidden, c)
		default:
			shown = append(shown, c)
		}
	}
	return append(shown, hidden...)
}

func (d *declaration[R]) table(sweep *pb.Sweep) *Table {
	if d.when != nil && !d.when(sweep) {
		return nil
	}
	t := &Table{Name: d.name, ExportOnly: d.exportOnly, parameters: d.parameters, index: map[string]int{}}
	for i, c := range d.columnsOf(sweep) {
		t.index[c.name] = i
		if !c.hidden {
			t.Columns = append(t.Columns, c.name)
		}
	}
	return t
}

// emitter returns a function that makes a row and hands it to the table's consumers, if it has any.
func (d *declaration[R]) emitter(s *stream) func(cell int, from *R) {
	consumers := s.consumers[d.name]
	if consumers == nil {
		return func(int, *R) {}
	}
	columns := d.columnsOf(s.Sweep)
	row := Row{table: d.table(s.Sweep), fields: make([]field, len(columns))}
	return func(cell int, from *R) {
		row.Cell = cell
		for i := range columns {
			row.fields[i] = columns[i].value(from)
		}
		for _, take := range consumers {
			take(row)
		}
	}
}
