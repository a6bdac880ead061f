package points

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/results/internal/tables"
)

// mostBins is the most points of a survival curve.
const mostBins = 4096

// histogram counts the runs of a survival curve. Numbers share a bin if they differ only in their last bits, and
// as few bits are dropped as leave at most mostBins. So bins are about evenly spaced on a log axis, and do not depend
// on the order of the runs. The share of runs from a bin's least number upwards is exact.
type histogram struct {
	bins    map[uint64]bin
	dropped int
	// runs counts all, and beyond those that are above every finite number.
	runs, beyond int
	// cell and t are those of the runs.
	cell int
	t    float64
}

type bin struct {
	least float64
	runs  int
}

func (h *histogram) add(x float64) {
	h.runs++
	if math.IsInf(x, 1) {
		h.beyond++
	}
	if !isFinite(x) {
		return
	}
	if x == 0 {
		x = 0 // -0 has other bits
	}
	h.merge(bin{x, 1})
	for len(h.bins) > mostBins {
		finer := h.bins
		h.bins = map[uint64]bin{}
		h.dropped++
		for _, b := range finer {
			h.merge(b)
		}
	}
}

func (h *histogram) merge(b bin) {
	key := math.Float64bits(b.least) >> h.dropped
	if before, known := h.bins[key]; known {
		b = bin{min(b.least, before.least), b.runs + before.runs}
	}
	h.bins[key] = b
}

// points has a binomial error for each share if the runs are independent.
func (h *histogram) points(independent bool) (points []Point) {
	bins := slices.SortedFunc(maps.Values(h.bins), func(a, b bin) int { return cmp.Compare(b.least, a.least) })
	all := float64(h.runs)
	above := h.beyond
	for _, b := range bins {
		above += b.runs
		p := Point{X: b.least, Y: float64(above) / all, SE: math.NaN(), Freedom: all - 1, Cell: h.cell, T: h.t}
		if independent && h.runs > 1 {
			p.SE = math.Sqrt(p.Y * (1 - p.Y) / all)
		}
		points = append(points, p)
	}
	slices.Reverse(points)
	return points
}

// count adds a run to its survival curve. A run that has overflowed, and so has no x, counts as beyond every x.
func (c *Collector) count(row tables.Row, x float64) {
	if math.IsNaN(x) {
		if !math.IsInf(row.Number("risk"), 1) {
			return
		}
		x = math.Inf(1)
	}
	curve := &c.curvesOf(row)[0]
	if curve.histogram == nil {
		curve.histogram = &histogram{bins: map[uint64]bin{}, cell: row.Cell, t: row.NumberAt(c.t)}
	}
	curve.histogram.add(x)
}

// poolsDatasets reports whether a survival curve has runs of several datasets. Those of one dataset are then alike.
func (c *Collector) poolsDatasets() bool {
	return c.sweep.GetDatasets() > 1 && !slices.Contains(c.spec.GetSeparating(), "dataset")
}
