package chart

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot/vg"
)

// roundTicks marks round numbers along tiles whose values rise. It returns nil for values that are
// short enough to label their own tiles.
func roundTicks(numbers []float64, size, spacing vg.Length) (ticks []tick) {
	if len(numbers) < 2 {
		return nil
	}
	values := slices.Clone(numbers)
	long := false
	for _, v := range values {
		short, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 4, 64), 64)
		long = long || math.Abs(short-v) > 1e-11*math.Abs(v) && v != math.Trunc(v)
	}
	// Values are taken for a logarithmic range if the middle one is nearer to their geometric mean.
	first, last := values[0], values[len(values)-1]
	median := (values[len(values)/2] + values[(len(values)-1)/2]) / 2
	s := newScale(first > 0 && median < (math.Sqrt(first*last)+(first+last)/2)/2)
	if !long || !finite(last-first) || first >= last {
		return nil
	}
	for i, v := range values {
		s.cover(v)
		values[i] = s.level(v)
	}
	tiles := float64(len(values))
	previous := math.Inf(-1)
	for _, t := range s.ticks() {
		level := s.low + t.at*(s.high-s.low)
		k, _ := slices.BinarySearch(values, level)
		k = max(1, min(k, len(values)-1))
		tile := float64(k) - 0.5 + (level-values[k-1])/(values[k]-values[k-1])
		if t.text != "" && finite(tile) && vg.Length(tile-previous)*size >= spacing {
			previous = tile
			t.at = tile / tiles
			ticks = append(ticks, t)
		}
	}
	return ticks
}
