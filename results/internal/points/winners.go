package points

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/results/internal/naming"
	"github.com/sgdsweep/sgdsweep/results/internal/tables"
)

// This file checks the winners of a figure's best: for heavy tails, and for lying on the edge of the grid.

// entrant is the little that is kept of a row that competed, to tell the trend towards a winner by.
type entrant struct {
	x, t, by float64
	// noise is the part of the error of by that more repeats would remove.
	noise float64
	cell  int
}

// readsEstimate reports whether a series competes by a column that the repeats estimate.
func (c *Collector) readsEstimate(series int) bool {
	by := c.spec.GetBest().GetBy()
	if by == nil {
		by = c.spec.GetY()[series]
	}
	return among(columnsOf(by), []string{"risk", "test_loss", "fluctuation"}) != nil
}

// isWatched reports whether an edge would be warned of at some x, given the last x of its curve.
func (c *Collector) isWatched(x, last float64) bool {
	fit := c.spec.GetFit()
	if fit == nil {
		return sameX(x, last)
	}
	return (x >= fit.GetLeast() || sameX(x, fit.GetLeast())) && (x <= fit.GetMost() || sameX(x, fit.GetMost()))
}

// enter keeps the row that is being taken, if it may be needed for a trend.
func (c *Collector) enter(to *partialCurve, p *candidate, series int) {
	if !c.wholeCells {
		if c.spec.GetFit() == nil && to.entrants != nil && p.X > to.entrants[0].x && !sameX(p.X, to.entrants[0].x) {
			to.entrants = to.entrants[:0]
		}
		if len(to.entrants) > 0 && !c.isWatched(p.X, to.entrants[0].x) || !c.isWatched(p.X, p.X) {
			return
		}
	}
	by := c.by
	if by == nil {
		by = c.y[series]
	}
	e := entrant{x: p.X, t: p.T, by: p.by, cell: p.Cell}
	switch repeatSE := c.table.Place("repeat_se"); {
	case p.Diverged:
		e.by = math.Inf(1)
	case math.Abs(p.by) < c.row.NumberAt(c.table.Place("rounding_floor")) && len(by.risks) > 0:
		e.noise = c.row.Number("rounding_floor")
		e.by = 0
	case repeatSE < 0:
		e.noise = c.row.NumberAt(by.se)
	case !c.readsEstimate(series):
	case by.se >= 0:
		e.noise = c.row.NumberAt(repeatSE)
	default:
		e.noise = math.Abs(p.by) * c.row.NumberAt(repeatSE) / c.row.Number("risk")
	}
	to.entrants = append(to.entrants, e)
}

// checkWinners returns at most one warning. An edge is not worth a word while a winner is in doubt.
func (c *Collector) checkWinners(curves []Curve) []string {
	if c.spec.GetBest() == nil {
		return nil
	}
	if warning := c.tailWarning(curves); warning != "" {
		return []string{warning}
	}
	for _, name := range c.spec.GetBest().GetOver() {
		axis := c.newTunedAxis(name)
		for _, curve := range curves {
			if warning := axis.edgeWarning(curve); warning != "" {
				return []string{warning}
			}
		}
	}
	return nil
}

// tailWarning tells of the first winner found whose estimate is too low. The last x of each curve comes first, since
// the exact risk at one t brings those before it.
func (c *Collector) tailWarning(curves []Curve) string {
	if c.table.Place("repeat_se") < 0 {
		return ""
	}
	check := c.set.NewTailCheck(context.Background())
	for _, curve := range curves {
		if !c.readsEstimate(curve.Series) {
			continue
		}
		for _, p := range slices.Backward(curve.Points) {
			if p.Diverged || math.IsNaN(p.T) {
				continue
			}
			if doubt := check.Doubt(p.Cell, uint64(p.T)); doubt != "" {
				place := fmt.Sprintf("t = %.0f", p.T)
				if name := c.set.Name(p.Cell, naming.Every); name != "" {
					place = naming.Rounded([]string{name}, 4, c.set.Labels...)[0] + ", " + place
				}
				return fmt.Sprintf("%s has %s (%s: %s)",
					subject(c.spec, curve), tables.LuckyWinner, place, doubt)
			}
		}
	}
	return ""
}

// tunedAxis is one of those that a figure's best is over.
type tunedAxis struct {
	*Collector
	name string
	// parameter is its place among the sweep's columns, or -1 for t.
	parameter int
	// shared are the parameters in which cells must agree to compete, and ends has the least and the largest value of
	// the axis among such cells. Rows that fail the figure's where count too: the grid does not end where they begin.
	shared []int
	ends   map[string][2]float64
}

func (c *Collector) newTunedAxis(name string) *tunedAxis {
	a := &tunedAxis{Collector: c, name: name, ends: map[string][2]float64{}}
	a.parameter = findColumn(c.sweep, c.table.Place, name).parameter
	if a.parameter < 0 {
		return a
	}
	shared := c.spec.GetSeparating()
	if !c.wholeCells {
		shared = slices.Concat(shared, without(columnsOf(c.spec.GetX()), c.spec.GetBest().GetOver()))
	}
	for k, column := range c.sweep.GetColumns() {
		if slices.Contains(shared, column.GetName()) {
			a.shared = append(a.shared, k)
		}
	}
	for cell := range c.sweep.GetCells() {
		value := a.valueOf(entrant{cell: cell})
		key := a.key(cell)
		ends, known := a.ends[key]
		if !known {
			ends = [2]float64{value, value}
		}
		a.ends[key] = [2]float64{min(ends[0], value), max(ends[1], value)}
	}
	return a
}

func (a *tunedAxis) key(cell int) string {
	var key []byte
	for _, k := range a.shared {
		key = binary.AppendUvarint(key, uint64(a.sweep.GetCells()[cell].GetLabels()[k]))
	}
	return string(key)
}

// valueOf is NaN where the axis has words.
func (a *tunedAxis) valueOf(e entrant) float64 {
	if a.name == "t" {
		return e.t
	}
	return parse(label(a.sweep, e.cell, a.parameter))
}

// endsFor returns the least and the largest value of the axis among the rivals of a cell.
func (a *tunedAxis) endsFor(cell int) [2]float64 {
	if a.name != "t" {
		return a.ends[a.key(cell)]
	}
	times := a.sweep.GetFamilies()[a.sweep.GetCells()[cell].GetFamily()].GetCheckpoints()
	return [2]float64{float64(times[0]), float64(times[len(times)-1])}
}

// edgeWarning tells of the last winner of a curve that a wider grid would probably beat, if any.
func (a *tunedAxis) edgeWarning(curve Curve) string {
	entrants := curve.entrants
	if !a.wholeCells {
		slices.SortStableFunc(entrants, func(e, f entrant) int { return compareX(e.x, f.x) })
	}
	onEdge := slices.DeleteFunc(slices.Clone(curve.Points), func(p Point) bool {
		ends := a.endsFor(p.Cell)
		return p.Diverged || !a.isWatched(p.X, curve.Points[len(curve.Points)-1].X) ||
			!slices.Contains(ends[:], a.valueOf(entrant{cell: p.Cell, t: p.T}))
	})
	spacing := 1
	if a.wholeCells {
		spacing = 1 + len(onEdge)/mostOnFrontier
	}
	for k := len(onEdge) - 1; k >= 0; k -= spacing {
		p := onEdge[k]
		at := a.valueOf(entrant{cell: p.Cell, t: p.T})
		if advice := a.advice(at, a.rivalsAt(entrants, p.X)); advice != "" {
			return fmt.Sprintf("%s has its best %s on the edge of the grid, where it still improves "+
				"(%[2]s = %.4g at x = %.4g); try %s", subject(a.spec, curve), a.name, at, p.X, advice)
		}
	}
	return ""
}

// mostOnFrontier bounds the winners that are looked at on one frontier, each of which needs all its rows.
const mostOnFrontier = 100

func compareX(a, b float64) int {
	switch {
	case sameX(a, b):
		return 0
	case a < b:
		return -1
	}
	return 1
}

// rivalsAt returns those that compete at some x. Where whole cells do, each that spans it is interpolated.
func (a *tunedAxis) rivalsAt(entrants []entrant, x float64) (rivals []entrant) {
	if !a.wholeCells {
		first, _ := slices.BinarySearchFunc(entrants, x, func(e entrant, x float64) int { return compareX(e.x, x) })
		end := first
		for end < len(entrants) && sameX(entrants[end].x, x) {
			end++
		}
		return entrants[first:end]
	}
	xScale, _ := scales(a.spec)
	for i, to := range entrants {
		from := entrants[max(i-1, 0)]
		switch {
		case sameX(to.x, x):
			rivals = append(rivals, to)
		case from.cell == to.cell && min(from.x, to.x) < x && x < max(from.x, to.x):
			share := (xScale.place(x) - xScale.place(from.x)) / (xScale.place(to.x) - xScale.place(from.x))
			to.by = interpolate(scale{linear: min(from.by, to.by) <= 0}, from.by, to.by, share)
			if !math.IsNaN(to.by) {
				rivals = append(rivals, to)
			}
		}
	}
	return rivals
}

// advice says which way to widen the axis beyond a winner's value, by the best rival at each of its values.
func (a *tunedAxis) advice(at float64, rivals []entrant) string {
	var trials []tables.Trial
	places := map[float64]int{}
	for _, e := range rivals {
		trial := tables.Trial{At: a.valueOf(e), Score: e.by, Noise: e.noise}
		switch k, known := places[trial.At]; {
		case !(trial.At >= 0):
			return "" // a trend goes by factors of 2, which words and negative numbers do not have
		case !known:
			places[trial.At] = len(trials)
			trials = append(trials, trial)
		case trial.Score < trials[k].Score:
			trials[k] = trial
		}
	}
	k, known := places[at]
	if !known {
		return ""
	}
	edges := tables.FindEdge(a.name, trials[k], trials)
	if edges == nil {
		return ""
	}
	return edges[0].Advice(math.Inf(1), a.spec.GetFit() != nil)
}
