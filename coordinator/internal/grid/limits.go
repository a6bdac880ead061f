package grid

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/sweepfile"
	"github.com/sgdsweep/sgdsweep/proto/parameter"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
)

const (
	maxCells       = 1e7
	maxCheckpoints = 1e5
	maxRows        = 1e8 // cells × datasets × checkpoints, and groups × targets
	maxCoordinates = 1e8 // in all vectors
	maxTargets     = 1e5
	// maxGrowth bounds what one update can multiply a mixing chain by, so that it can be rescaled
	// before it overflows.
	maxGrowth = 1e30
)

var (
	finite   = parameter.Domain{Least: -math.MaxFloat64, Most: math.MaxFloat64, Text: "a finite number"}
	positive = parameter.Domain{
		Least: math.SmallestNonzeroFloat64, Most: math.MaxFloat64, Text: "a finite number above 0",
	}
	// traces keeps fourth moments, and the squares of steps that suit them, well inside float64.
	traces = parameter.Domain{Least: 1e-120, Most: 1e120, Text: "within the limits of 1e-120 and 1e120"}
)

// within returns the variable's number if it is in the domain.
func (v *variable) within(d parameter.Domain) (float64, error) {
	x := v.get()
	if x.err == nil && !d.Holds(x.number) {
		return 0, v.place().Errorf("%s is %s%s; it must be %s", v.name, format(x.number), v.context(), d.Text)
	}
	return x.number + 0, x.err // -0 becomes 0
}

// place is where the present value was typed.
func (v *variable) place() sweepfile.Place {
	if v.value.item != nil && v.value.item.Place != v.scope.file.Grid.Place {
		return v.value.item.Place
	}
	return v.at
}

// context gives the formula and inputs behind the present value, as " (2*n with n = 0)", or "".
func (v *variable) context() string {
	switch {
	case v.entry == nil:
		return ""
	case v.name == "t":
		return v.explain("", v.entry.Uses)
	}
	item, _ := v.chosen()
	if item.Formula == nil {
		return v.explain("", item.Uses)
	}
	return v.explain(item.Text, item.Uses)
}

func (v *variable) explain(formula string, uses []string) string {
	var parts, inputs []string
	if formula != "" {
		parts = append(parts, formula)
	}
	for _, name := range uses {
		if in := v.scope.vars[name]; in != nil && !in.param.PerCoordinate && in.value.program == nil {
			inputs = append(inputs, name+" = "+format(in.value.number))
		}
	}
	if inputs != nil {
		parts = append(parts, "with "+strings.Join(inputs, ", "))
	}
	if parts == nil {
		return ""
	}
	return " (" + strings.Join(parts, " ") + ")"
}

// total is a sum that gives up soon after it passes its limit.
type total struct {
	sum     float64
	partial bool
}

func (t total) String() string {
	if t.partial {
		return "at least " + format(t.sum)
	}
	return format(t.sum)
}

// add sums weight over all choices on the axes in over. It steps only through the axes in varying,
// on which the weight depends, and those that decide a length. The others just multiply.
func (t *total) add(s *scope, over, varying nameSet, limit float64, weight func() float64) (ok bool) {
	for _, axis := range s.axes {
		if axis.bit&over != 0 {
			varying |= axis.lengthAxes()
		}
	}
	var descend func(axes []*variable, times float64)
	descend = func(axes []*variable, times float64) {
		if len(axes) == 0 {
			t.sum += times * weight()
			return
		}
		switch axis := axes[0]; {
		case axis.bit&over == 0:
			descend(axes[1:], times)
		case axis.bit&varying == 0:
			descend(axes[1:], times*axis.length())
		default:
			length := axis.length()
			if least := t.sum + times*length; least > limit {
				t.sum = least
				t.partial = true
			}
			for k := 0; float64(k) < length && !t.partial; k++ {
				axis.choose(k)
				descend(axes[1:], times)
				t.partial = t.partial || t.sum > limit
			}
		}
	}
	descend(s.axes, 1)
	return t.sum <= limit
}

// sweepSize measures a sweep before where and before repeated values are dropped, which is quick.
type sweepSize struct {
	cells, rows, coordinates total
	// vectors holds the definitions counted so far: cases that leave one alone share its values.
	vectors map[string]bool
}

func (t *sweepSize) add(s *scope) error {
	const all = ^nameSet(0)
	if !t.cells.add(s, all, 0, maxCells, func() float64 { return 1 }) {
		return s.at.Errorf("the sweep has %s cells and the limit is %d; "+
			"use fewer values, or split it into several files", t.cells, int(maxCells))
	}
	for _, v := range s.order {
		if (v.isVector() || v.isSum) && v.entry != nil && !t.addVector(v) {
			return v.at.Errorf("spectrum, wstar, start and sums have %s values in all and the limit is %d; "+
				"use a lower %s, or fewer values of %[3]s and of the axes in %s",
				t.coordinates, int(maxCoordinates), s.width().name, v.name)
		}
	}
	if s.tuning {
		return nil
	}
	checkpoints := s.vars["t"]
	ok := t.rows.add(s, all, checkpoints.lengthAxes(), maxRows, func() float64 {
		count := checkpoints.length()
		if count > maxCheckpoints {
			count = 1 // refused under its own limit, if a cell takes it
		} else if checkpoints.axes == 0 {
			count = float64(max(len(checkpoints.get().checkpoints), 1))
		}
		return count * float64(s.file.Datasets)
	})
	if !ok {
		return checkpoints.at.Errorf("cells × datasets × checkpoints is %s and the limit is %d; lower one of the three",
			t.rows, int(maxRows))
	}
	return nil
}

// checkMemory refuses a sweep that cannot even be expanded. How many cells a where keeps is not known yet.
func (l *loader) checkMemory(size sweepSize) error {
	const leastCellBytes = 250
	bytes := 8 * size.coordinates.sum
	if l.file.Where == nil {
		bytes += leastCellBytes * size.cells.sum
	}
	if l.memory == 0 || bytes <= float64(l.memory) {
		return nil
	}
	return l.file.Grid.Errorf("the sweep's %s cells need at least %s of memory, and the limit here is %s; "+
		"use fewer values or a larger machine", size.cells, humanize.IBytes(uint64(bytes)), humanize.IBytes(l.memory))
}

// checkInstructions refuses a sweep as soon as the programs of its first cells fill the memory.
func (l *loader) checkInstructions(bytes uint64) error {
	if l.memory == 0 || bytes <= l.memory {
		return nil
	}
	return l.file.Grid.Errorf("the cells' updates, schedules and measures need more than the %s of memory that is "+
		"the limit here, since each value of a constant in them makes a copy; use fewer values or a larger machine",
		humanize.IBytes(l.memory))
}

func (t *sweepSize) addVector(v *variable) (ok bool) {
	s := v.scope
	d := v.width()
	definition := v.name
	for _, in := range s.order {
		if in.bit&(v.behind|v.axes) != 0 {
			definition += fmt.Sprintf(" %p", in.entry)
		}
	}
	if t.vectors[definition] {
		return true
	}
	if t.vectors == nil {
		t.vectors = map[string]bool{}
	}
	t.vectors[definition] = true
	return t.coordinates.add(s, v.axes, d.axes, maxCoordinates, func() float64 {
		if size := d.get(); size.err == nil && d.param.Domain.Holds(size.number) {
			return size.number
		}
		return 1
	})
}

// checkTargets bounds the complexity table, which has rows for each group and target.
func (l *loader) checkTargets(sweep *pb.Sweep) error {
	targets := float64(len(sweep.GetTargets()))
	if l.tuning || targets*float64(len(sweep.GetCells())) <= maxRows {
		return nil
	}
	if groups := float64(results.Groups(sweep)); groups*targets > maxRows {
		return l.file.Targets.Errorf("%s groups × %s targets is %s and the limit is %d; use fewer targets, "+
			"or fewer values of the parameters other than eta, alpha, beta and t",
			format(groups), format(targets), format(groups*targets), int(maxRows))
	}
	return nil
}
