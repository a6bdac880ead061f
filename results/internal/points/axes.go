package points

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/tables"
)

// Dependencies is explained at the type of the same name in package results.
type Dependencies struct{ Follows, Feeds map[string][]string }

// hasList reports whether a name has a list or a range of its own in some case.
func (d Dependencies) hasList(name string) bool { return slices.Contains(d.Follows[name], name) }

// withFeeders adds to some names the user's axes that feed nothing else.
func (d Dependencies) withFeeders(names []string) []string {
	for feeder, readers := range d.Feeds {
		if !slices.Contains(names, feeder) && len(readers) > 0 && without(readers, names) == nil {
			return d.withFeeders(append(slices.Clip(names), feeder))
		}
	}
	return names
}

// Draft is a figure of a sweep that has not run yet.
type Draft struct {
	sweep  *pb.Sweep
	spec   *pb.Figure
	header []string
	// grouped is set if a row stands for several cells. Their tuned parameters and t are then results.
	grouped bool
	// parameters are the columns that rows start with. gridAxes are those of them that vary, and that some list,
	// range or case gives. rowAxes are the table's own columns that tell the rows of one cell or group apart.
	parameters, gridAxes, rowAxes []string
	labelled                      bool
}

// NewDraft finds the axes of a figure's table.
func NewDraft(sweep *pb.Sweep, spec *pb.Figure) *Draft {
	d := &Draft{sweep: sweep, spec: spec, header: tables.Headers(sweep)[spec.GetTable()]}
	d.grouped = d.has("method")
	var axes []string
	for _, c := range sweep.GetColumns() {
		if d.has(c.GetName()) && (!d.grouped || !c.GetTuning()) {
			d.parameters = append(d.parameters, c.GetName())
			d.labelled = d.labelled || c.GetLabel()
			if c.GetAxis() {
				axes = append(axes, c.GetName())
			}
		}
	}
	d.gridAxes = without(axes, Settled(sweep, axes, nil))
	several := map[string]bool{"method": true, "target": true, "dataset": sweep.GetDatasets() > 1}
	several["repeat"] = spec.GetTable() == "runs" && sweep.GetKeep() > 1
	several["i"] = true
	several["t"] = !d.grouped && slices.ContainsFunc(sweep.GetFamilies(), func(family *pb.Family) bool {
		return len(family.GetCheckpoints()) > 1
	})
	d.rowAxes = filter(d.header, func(name string) bool { return several[name] })
	return d
}

func (d *Draft) has(name string) bool { return slices.Contains(d.header, name) }

// isAxis reports whether a column of the table is given, and is no result.
func (d *Draft) isAxis(name string) bool {
	return slices.Contains(d.parameters, name) || d.place(name) >= 0 && (name != "t" || !d.grouped)
}

// Separate fills in all that the figure's best is over, and which columns separate its curves: every axis that
// neither x nor best uses, and that no other settles. With an error comes the key that is at fault, if one is.
func (d *Draft) Separate(deps Dependencies) (key string, err error) {
	if key, err := d.checkNamedAxes(); err != nil {
		return key, err
	}
	typed := d.spec.GetBest().GetOver()
	used := deps.withFeeders(typed)
	if best := d.spec.GetBest(); best != nil {
		best.Over = among(d.header, slices.Concat(typed, among(used, d.parameters)))
	}
	inX := usedByX(d.sweep, d.spec)
	var pooled []string
	if d.spec.GetSurvival() {
		inX = nil
		pooled = []string{"repeat", "dataset"}
	}
	for _, name := range inX {
		used = slices.Concat(used, d.standsFor(name, deps))
	}
	if clash := among(referenceColumns(d.spec), used); clash != nil {
		return "relative_to." + clash[0], fmt.Errorf("relative_to names %s, which x or best uses, so that no curve "+
			"has one value of it; name an axis that separates curves", clash[0])
	}

	named := slices.Concat(d.spec.GetColour(), d.spec.GetDash(), d.spec.GetPanel(), d.spec.GetGroup(),
		referenceColumns(d.spec))
	free := without(d.gridAxes, slices.Concat(used, named))
	for _, name := range named {
		free = without(free, Settled(d.sweep, among(free, d.standsFor(name, deps)), named))
	}
	lists := filter(slices.Collect(maps.Keys(deps.Follows)), deps.hasList)
	if d.labelled {
		label := []string{"label"}
		free = without(free, Settled(d.sweep, without(free, label), label))
		free = without(free, Settled(d.sweep, without(without(free, label), lists), slices.Concat(label, lists)))
	}
	// A case's formula of an axis that x or best uses differs along a curve, so something else must name the curve.
	changing := filter(without(free, lists), func(name string) bool { return among(deps.Follows[name], used) != nil })
	free = without(free, changing)
	settled := Settled(d.sweep, changing, slices.Concat(free, named, lists, used))
	if unsettled := without(changing, settled); unsettled != nil {
		return "", fmt.Errorf("the cases differ in %s, which changes along a curve and so cannot name it; "+
			"give each case a label, or put %[1]s under best", unsettled[0])
	}
	ofRows := without(d.rowAxes, slices.Concat(typed, inX, pooled))
	d.spec.Separating = among(d.header, slices.Concat(free, named, ofRows))
	return "", nil
}

// usedByX lists the columns that a figure's x and a heat map's y read, and t if it reads the samples seen up to t.
func usedByX(sweep *pb.Sweep, spec *pb.Figure) []string {
	names := slices.Concat(columnsOf(spec.GetX()), columnsOf(mapY(spec)))
	if slices.Contains(names, "samples") && tables.BatchChanges(sweep) {
		return append(names, "t")
	}
	return names
}

// checkNamedAxes refuses a result under a key that takes axes, and an axis under two of those that show curves.
func (d *Draft) checkNamedAxes() (key string, err error) {
	keys := []string{"colour", "dash", "panel", "group", "best", "relative_to"}
	lists := [][]string{d.spec.GetColour(), d.spec.GetDash(), d.spec.GetPanel(), d.spec.GetGroup(),
		d.spec.GetBest().GetOver(), referenceColumns(d.spec)}
	for k, key := range keys {
		for _, name := range lists[k] {
			switch {
			case !d.isAxis(name):
				return key + "." + name, fmt.Errorf("%s names %s, which is a result in the table %s and not an axis; "+
					"name a parameter, or use it in x, y or where", key, name, d.spec.GetTable())
			case key != "best" && key != "relative_to" && slices.Contains(slices.Concat(lists[:k]...), name):
				return key + "." + name, fmt.Errorf("%s is under two of colour, dash, panel and group; keep one", name)
			}
		}
	}
	return "", nil
}

// standsFor returns a name and the axes that move it. There are none if it has a list of its own. Otherwise they are
// those that feed only it or, if no such axis has a list, all that it follows.
func (d *Draft) standsFor(name string, deps Dependencies) []string {
	alone := []string{name}
	if deps.hasList(name) || slices.Contains(d.rowAxes, name) || d.grouped && !slices.Contains(d.parameters, name) {
		return alone
	}
	if feeders := deps.withFeeders(alone); slices.ContainsFunc(feeders, deps.hasList) {
		return feeders
	}
	return slices.Concat(alone, deps.Follows[name])
}

// Settled returns those of the candidates that have one value in all cells that agree in the given parameters.
func Settled(sweep *pb.Sweep, candidates, given []string) []string {
	var unsettled, keys, others []int
	for k, c := range sweep.GetColumns() {
		if slices.Contains(given, c.GetName()) {
			keys = append(keys, k)
		} else if slices.Contains(candidates, c.GetName()) {
			others = append(others, k)
		}
	}
	first := map[string]*pb.Cell{}
	var key []byte
	for i := 0; i < len(sweep.GetCells()) && len(unsettled) < len(others); i++ {
		cell := sweep.GetCells()[i]
		key = key[:0]
		for _, k := range keys {
			key = binary.AppendUvarint(key, uint64(cell.GetLabels()[k]))
		}
		if first[string(key)] == nil {
			first[string(key)] = cell
		}
		before := first[string(key)].GetLabels()
		for _, k := range others {
			if cell.GetLabels()[k] != before[k] && !slices.Contains(unsettled, k) {
				unsettled = append(unsettled, k)
				candidates = without(candidates, []string{sweep.GetColumns()[k].GetName()})
			}
		}
	}
	return candidates
}

// filter returns the names that keep picks, in their order, or nil. So do among and without.
func filter(names []string, keep func(string) bool) (kept []string) {
	for _, name := range names {
		if keep(name) {
			kept = append(kept, name)
		}
	}
	return kept
}

func among(names, others []string) []string {
	return filter(names, func(name string) bool { return slices.Contains(others, name) })
}

func without(names, others []string) []string {
	return filter(names, func(name string) bool { return !slices.Contains(others, name) })
}
