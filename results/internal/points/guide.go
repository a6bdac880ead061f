package points

import (
	"fmt"
	"slices"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// CheckGuides refuses a guide that reads a number in which the cells of a panel are known to differ.
func (d *Draft) CheckGuides() error {
	if len(d.spec.GetGuides()) == 0 || !d.areKnown(slices.Concat(columnsOf(d.spec.GetWhere()), d.spec.GetPanel())) {
		return nil
	}
	where := newFormula(d.sweep, d.place, d.spec.GetWhere())
	firstCell := map[string]int{}
	for _, r := range d.rows() {
		if !where.holds(r.cell, &r) {
			continue
		}
		panel := ""
		for _, name := range d.spec.GetPanel() {
			panel += d.text(&r, name) + "\x00"
		}
		if _, seen := firstCell[panel]; !seen {
			firstCell[panel] = r.cell
		}
		for _, guide := range d.spec.GetGuides() {
			if name := Unshared(guide, firstCell[panel], r.cell); name != "" {
				return fmt.Errorf("the guide %q uses %s, which differs among the cells of a panel; "+
					"put the axes that it follows under panel, or fix them with where", guide.GetText(), name)
			}
		}
	}
	return nil
}

// Unshared names a number that a guide reads and in which two cells differ, or is empty.
func Unshared(guide *pb.RowFormula, a, b int) string {
	for _, input := range guide.GetInputs() {
		if values := input.GetCellValues(); len(values) > 0 && !sameX(values[a], values[b]) {
			return input.GetColumn()
		}
	}
	return ""
}
