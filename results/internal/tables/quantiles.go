package tables

import "math"

const (
	// mostHeld is the number of kept values that are in memory at a time.
	mostHeld = 1 << 24
	// longestHeld is the most runs whose values are held. With more, a cell has so few series that all can be
	// searched at once, as they stream past.
	longestHeld = 1 << 20
	// leastBeyond is how many of several datasets a quantile's error needs on either side.
	leastBeyond = 2
)

// sample is the runs of a cell. A series is one value of every run, such as the risk at one checkpoint.
type sample struct {
	datasets, repeats, series int
	// scan visits all runs in order, some whole ones of a dataset at a time. Each has a value for every series.
	scan func(visit func(dataset int, values []float64)) error
}

// quantiles returns for each series its quantile at each level. It holds so many values at a time, or none.
func (s sample) quantiles(levels []float64, room int) ([]estimate, error) {
	runs := s.datasets * s.repeats
	if runs > min(room, longestHeld) {
		return s.search(levels)
	}
	all := make([]estimate, 0, s.series*len(levels))
	held := make([]float64, runs*min(s.series, room/runs))
	for first := 0; first < s.series; first += len(held) / runs {
		count := min(len(held)/runs, s.series-first)
		if err := s.hold(held, first, count); err != nil {
			return nil, err
		}
		for k := range count {
			one := sample{s.datasets, s.repeats, 1, func(visit func(int, []float64)) error {
				for dataset := range s.datasets {
					visit(dataset, held[k*runs+dataset*s.repeats:][:s.repeats])
				}
				return nil
			}}
			found, _ := one.search(levels) // memory cannot fail
			all = append(all, found...)
		}
	}
	return all, nil
}

// hold copies some series, one after the other.
func (s sample) hold(to []float64, first, count int) error {
	runs, done := s.datasets*s.repeats, 0
	return s.scan(func(_ int, values []float64) {
		visited := len(values) / s.series
		for k := range count {
			for run := range visited {
				to[k*runs+done+run] = values[run*s.series+first+k]
			}
		}
		done += visited
	})
}

// search is [sample.quantiles] in a few scans. The errors are Woodruff's: half the distance between the quantiles
// whose levels are one standard error of the share of runs below and above.
func (s sample) search(levels []float64) ([]estimate, error) {
	roots := make([]*interval, s.series)
	for k := range roots {
		roots[k] = newInterval(0, math.MaxUint64, s.datasets*s.repeats)
	}
	wanted := make([]float64, 0, s.series*len(levels))
	for range s.series {
		wanted = append(wanted, levels...)
	}
	values, err := s.at(roots, wanted)
	if err != nil {
		return nil, err
	}
	shareErrors, err := s.shareErrors(values)
	if err != nil {
		return nil, err
	}
	around := make([]float64, 0, 2*len(wanted))
	for k, level := range wanted {
		low, high := level-shareErrors[k], level+shareErrors[k]
		// The margin is for 20 × (1 - 0.9), which rounds to less than 2.
		fewDatasets := s.datasets > 1 && float64(s.datasets)*min(level, 1-level) < leastBeyond-1e-9
		if fewDatasets || !(low > 0 && high < 1) || !isFinite(values[k]) {
			low, high = math.NaN(), math.NaN()
		}
		around = append(around, low, high)
	}
	ends, err := s.at(roots, around)
	if err != nil {
		return nil, err
	}
	found := make([]estimate, len(values))
	for k, v := range values {
		found[k] = estimate{Value: v, SE: ends[2*k+1]/2 - ends[2*k]/2}
		if !isFinite(found[k].SE) {
			found[k].SE = math.NaN()
		}
	}
	return found, nil
}

// at returns the quantiles at levels, of which each series has equally many. That at NaN is NaN.
func (s sample) at(roots []*interval, levels []float64) ([]float64, error) {
	values := make([]float64, len(levels))
	for {
		allKnown := true
		for k, level := range levels {
			var known bool
			values[k], known = quantile(roots[k/(len(levels)/s.series)], s.datasets*s.repeats, level)
			allKnown = allKnown && known
		}
		if allKnown {
			return values, nil
		}
		err := s.scan(func(_ int, values []float64) {
			for k, root := range roots {
				for ; k < len(values); k += s.series {
					root.add(sortKey(values[k]))
				}
			}
		})
		if err != nil {
			return nil, err
		}
		for _, root := range roots {
			root.endPass()
		}
	}
}

// quantile interpolates between two of so many numbers, and rounds as numpy.quantile does.
func quantile(root *interval, count int, level float64) (v float64, known bool) {
	if math.IsNaN(level) {
		return level, true
	}
	place := float64(float64(count-1) * level)
	rank := int(place)
	weight := place - float64(rank)
	below, knowsBelow := root.ranked(rank)
	above, knowsAbove := root.ranked(min(rank+1, count-1))
	rounding := 1e-15 * place // a weight within it is none
	switch {
	case math.IsInf(above, 1) && weight > rounding, math.IsInf(below, -1) && 1-weight <= rounding:
		v = above
	case math.IsInf(above, 1), math.IsInf(below, -1):
		v = below
	case weight < 0.5:
		v = below + float64((above-below)*weight)
	default:
		v = above - float64((above-below)*(1-weight))
	}
	return v, knowsBelow && knowsAbove
}

// shareErrors returns the standard error of the share of runs at or under each limit, of which each series has equally
// many. It is over datasets if there are several.
func (s sample) shareErrors(limits []float64) ([]float64, error) {
	// The counts of each dataset and their squares add up exactly, since a sweep keeps at most 1e8 values.
	type tally struct{ now, sum, squares int }
	tallies := make([]tally, len(limits))
	endDataset := func() {
		for k, t := range tallies {
			tallies[k] = tally{0, t.sum + t.now, t.squares + t.now*t.now}
		}
	}
	current := 0
	err := s.scan(func(dataset int, values []float64) {
		if dataset != current {
			endDataset()
			current = dataset
		}
		for k, limit := range limits {
			under := 0
			for j := k / (len(limits) / s.series); j < len(values); j += s.series {
				if values[j] <= limit {
					under++
				}
			}
			tallies[k].now += under
		}
	})
	endDataset()
	errors := make([]float64, len(limits))
	for k, t := range tallies {
		units, size := s.datasets, s.repeats
		if units == 1 {
			units, size, t.squares = s.repeats, 1, t.sum
		}
		errors[k] = math.Sqrt(float64(units*t.squares-t.sum*t.sum)/float64(units-1)) / float64(units*size)
	}
	return errors, err
}
