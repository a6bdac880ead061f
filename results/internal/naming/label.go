package naming

import (
	"maps"
	"slices"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// labelColumn returns the column that has the cases' labels, or -1.
func labelColumn(sweep *pb.Sweep) int {
	return slices.IndexFunc(sweep.GetColumns(), (*pb.Column).GetLabel)
}

// settledByLabel marks, for each value of the label's column, the others that all its cells agree in.
func settledByLabel(sweep *pb.Sweep, column int) map[uint32][]bool {
	settled := map[uint32][]bool{}
	first := map[uint32]*pb.Cell{}
	for _, c := range sweep.GetCells() {
		label := c.GetLabels()[column]
		if first[label] == nil {
			first[label] = c
			settled[label] = slices.Repeat([]bool{true}, len(c.GetLabels()))
		}
		for k, value := range c.GetLabels() {
			if k == column || value != first[label].GetLabels()[k] {
				settled[label][k] = false
			}
		}
	}
	return settled
}

// useLabels lets the cases' labels stand for the parameters that they settle, if the labels differ.
func (g *Grid) useLabels() {
	g.label = labelColumn(g.Sweep)
	if g.label < 0 {
		return
	}
	settled := settledByLabel(g.Sweep, g.label)
	for _, label := range slices.Sorted(maps.Keys(settled)) {
		g.Labels = append(g.Labels, g.Sweep.GetLabels()[label])
	}
	if !g.Varying[g.label] {
		return
	}
	g.settled = settled
	for k := range g.Varying {
		open := false
		for _, settled := range g.settled {
			open = open || !settled[k]
		}
		g.Varying[k] = g.Varying[k] && open
	}
}

// Label returns that of a cell's case, or "" if it has none.
func (g *Grid) Label(cell int) string {
	return describe(g.Sweep, g.Sweep.GetCells()[cell], func(k int) bool { return k == g.label })
}
