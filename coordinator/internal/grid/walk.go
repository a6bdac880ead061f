package grid

import (
	"cmp"
	"slices"
)

// addAxes appends the axes in the set in the file's order, except that an axis comes after those
// that decide its length.
func (s *scope) addAxes(set nameSet) {
	for _, axis := range s.order {
		if axis.bit&set == 0 || slices.Contains(s.axes, axis) {
			continue
		}
		s.addAxes(axis.lengthAxes())
		s.axes = append(s.axes, axis)
		for _, v := range s.order {
			if v.axes&axis.bit != 0 {
				axis.followers = append(axis.followers, v)
			}
		}
	}
}

// lengthAxes returns the other axes on which the number of its values depends.
func (v *variable) lengthAxes() nameSet {
	if r := v.entry.Range; r == nil || r.Points != nil && len(r.Points.Uses) == 0 {
		return 0
	}
	return v.axes &^ v.bit
}

// length counts the values of a list or range. A faulty range has one, which raises the fault if
// a cell takes it.
func (v *variable) length() float64 {
	r := v.entry.Range
	if r == nil {
		return float64(len(v.entry.Items))
	}
	if r.Points != nil && r.Points.Formula == nil {
		return max(r.Points.Number, 1)
	}
	if _, err := v.prepare(v.entry.Uses); err != nil {
		return 1
	}
	s, err := v.span()
	if err != nil {
		return 1
	}
	return s.count
}

func (v *variable) choose(k int) {
	if v.choice != k {
		v.choice = k
		for _, follower := range v.followers {
			follower.fresh = false
		}
	}
}

// walk visits every combination of choices, the last axis fastest.
func walk(axes []*variable, visit func() error) error {
	if len(axes) == 0 {
		return visit()
	}
	for k := range int(axes[0].length()) {
		axes[0].choose(k)
		if err := walk(axes[1:], visit); err != nil {
			return err
		}
	}
	return nil
}

// eachCell visits the cells in the order of the tables.
func (s *scope) eachCell(visit func() error) error {
	axes := slices.SortedFunc(slices.Values(s.axes), func(a, b *variable) int { return cmp.Compare(a.bit, b.bit) })
	if slices.Equal(axes, s.axes) {
		return walk(axes, visit)
	}
	// Some axis takes its length from a later one, so the choices are listed first and then sorted.
	var cells [][]uint32
	err := walk(s.axes, func() error {
		choices := make([]uint32, len(axes))
		for k, axis := range axes {
			choices[k] = uint32(axis.choice)
		}
		cells = append(cells, choices)
		return nil
	})
	slices.SortFunc(cells, slices.Compare)
	for ; err == nil && len(cells) > 0; cells = cells[1:] {
		for k, axis := range axes {
			axis.choose(int(cells[0][k]))
		}
		err = visit()
	}
	return err
}
