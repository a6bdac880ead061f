package points

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/tables"
)

// This file tries a figure on what the cells already say of its table's rows.

// triedRows keeps reading a sweep quick. A fault in a later row shows when the figure is drawn.
const triedRows = 200_000

// ownColumns are the columns of the tables that may tell the rows of one cell apart, and that need no run.
var ownColumns = [...]string{"t", "dataset", "method", "target", "repeat", "i"}

// predictedRow is a cell, and the text of each of ownColumns.
type predictedRow struct {
	cell                                  int
	t, dataset, method, target, repeat, i string
}

func (r *predictedRow) TextAt(place int) string {
	return [len(ownColumns)]string{r.t, r.dataset, r.method, r.target, r.repeat, r.i}[place]
}

func (r *predictedRow) NumberAt(place int) float64 { return parse(r.TextAt(place)) }

// place returns where a predicted row has a column, or -1.
func (d *Draft) place(name string) int {
	if name == "repeat" && d.spec.GetTable() != "runs" {
		return -1 // a sweep that keeps no runs may have an axis of that name
	}
	return slices.Index(ownColumns[:], name)
}

// isKnown reports whether a column's values can be told before the run.
func (d *Draft) isKnown(name string) bool {
	return d.isAxis(name) && (name != "target" || d.sweep.GetTargets() != nil)
}

func (d *Draft) areKnown(names []string) bool { return len(filter(names, d.isKnown)) == len(names) }

func (d *Draft) text(r *predictedRow, name string) string {
	return findColumn(d.sweep, d.place, name).text(d.sweep, r.cell, r)
}

// rows lists the table's rows, and stops just past triedRows. The row of a group comes once for each of its cells.
func (d *Draft) rows() (rows []predictedRow) {
	targets := []string{""}
	if d.has("target") && d.isKnown("target") {
		targets = appendNumbers(nil, d.sweep.GetTargets()...)
	}
	for i, cell := range d.sweep.GetCells() {
		switch {
		case d.grouped:
			for _, target := range targets {
				for _, method := range []string{"gd", "sgd"} {
					rows = append(rows, predictedRow{cell: i, method: method, target: target})
				}
			}
		case d.has("t"):
			rows = d.appendPath(rows, i, d.sweep.GetFamilies()[cell.GetFamily()])
		default:
			rows = append(rows, predictedRow{cell: i})
		}
		if len(rows) > triedRows {
			return rows[:triedRows+1]
		}
	}
	return rows
}

// appendPath appends the rows of a cell in a table that has some at each checkpoint. It stops just past triedRows.
func (d *Draft) appendPath(rows []predictedRow, cell int, f *pb.Family) []predictedRow {
	datasets, repeats, coordinates := 1, 1, 1
	if d.has("dataset") {
		datasets = int(d.sweep.GetDatasets())
	}
	switch d.spec.GetTable() {
	case "runs":
		repeats = int(d.sweep.GetKeep())
	case "coordinates":
		coordinates = tables.Coordinates(f)
	}
	for run := range datasets * repeats {
		r := predictedRow{cell: cell, dataset: strconv.Itoa(run/repeats + 1), repeat: strconv.Itoa(run%repeats + 1)}
		for _, t := range f.GetCheckpoints() {
			r.t = tables.FormatNumber(float64(t))
			for i := range coordinates {
				r.i = strconv.Itoa(i + 1)
				if rows = append(rows, r); len(rows) > triedRows {
					return rows
				}
			}
		}
	}
	return rows
}

// Predict returns the curves that the figure is known to have, without their points. It fails if where holds for no
// row. If a curve has two rows at one x it returns the curves all the same, and says so in clash.
func (d *Draft) Predict() (curves []Curve, clash, err error) {
	var where, x, y *formula
	if inWhere := columnsOf(d.spec.GetWhere()); d.areKnown(inWhere) {
		where = newFormula(d.sweep, d.place, d.spec.GetWhere())
		rowIsPoint := d.spec.GetBest() == nil && !d.spec.GetSurvival()
		if rowIsPoint && d.areKnown(slices.Concat(usedByX(d.sweep, d.spec), d.spec.GetSeparating())) {
			x = newFormula(d.sweep, d.place, d.spec.GetX())
			y = newFormula(d.sweep, d.place, mapY(d.spec))
		}
	} else if slices.ContainsFunc(inWhere, d.isKnown) {
		return nil, nil, nil // there is no telling which rows remain
	}
	// firstAt has for each curve its first row at each x.
	firstAt := map[string]map[float64]*predictedRow{}
	rows := d.rows()
	for i := range min(len(rows), triedRows) {
		r := &rows[i]
		if !where.holds(r.cell, r) {
			continue
		}
		var key []string
		for _, name := range d.spec.GetSeparating() {
			key = append(key, d.text(r, name))
		}
		curve := strings.Join(key, "\x00")
		if firstAt[curve] == nil {
			firstAt[curve] = map[float64]*predictedRow{}
			curves = append(curves, Curve{Key: key})
		}
		if x == nil || clash != nil {
			continue
		}
		if y != nil { // each row of a heat map is a curve
			curve += "\x00" + tables.FormatNumber(y.of(r.cell, r))
			if firstAt[curve] == nil {
				firstAt[curve] = map[float64]*predictedRow{}
			}
		}
		if at := x.of(r.cell, r); firstAt[curve][at] == nil {
			firstAt[curve][at] = r
		} else if at > 0 || d.spec.GetXAxis().GetLinear() {
			clash = d.clash(firstAt[curve][at], r, at)
		}
	}
	if curves == nil && len(rows) <= triedRows {
		return nil, nil, fmt.Errorf("%q holds for no row; loosen where or widen the grid", d.spec.GetWhere().GetText())
	}
	return curves, clash, nil
}

// clash names the first axis in which two rows at one x of a curve differ. It is nil if there is none.
func (d *Draft) clash(first, second *predictedRow, x float64) error {
	for _, name := range slices.Concat(d.gridAxes, d.rowAxes) {
		if a, b := d.text(first, name), d.text(second, name); a != b {
			return fmt.Errorf("a curve has two values at %s = %s, for %s = %s and %s; put %[3]s under colour, panel, "+
				"best or where", d.spec.GetX().GetText(), tables.FormatNumber(x), name, a, b)
		}
	}
	return nil
}
