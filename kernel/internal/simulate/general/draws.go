package general

import (
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/random"
	"github.com/sgdsweep/sgdsweep/kernel/internal/sample"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simulate/stepping"
	"github.com/sgdsweep/sgdsweep/kernel/internal/update"
)

// draw supplies one call of normal, uniform or student, for all the repeats that run together. All rules share it.
type draw struct {
	to     *simd.Register
	layout update.Layout
	// width is 1 or d. inLanes is set where a sequence serves sixteen repeats, and not one; the family decides that.
	width     int
	inLanes   bool
	sequences []*random.Draw
	// each is the number of values that a sequence makes for a step, and values has them for some steps.
	each   int
	values []float64
	// steps is the room of each group in to, and groups is their number.
	steps, groups int
}

// newDraws returns those of an update, and the registers that they fill with up to so many steps.
func newDraws(s *stepping.Shared, layout update.Layout, steps int) (draws []*draw, registers []simd.Register) {
	p := update.Of(s.Family, nil).GetProgram()
	calls := random.DrawsOf(p, s.Family.GetProblem(), s.DatasetIndex, random.UpdateDraws)
	registers = make([]simd.Register, len(calls))
	repeats := len(s.Samples.Picks)
	for i, call := range calls {
		if call == nil {
			continue
		}
		d := &draw{to: &registers[i], layout: layout, width: 1, steps: steps}
		d.groups, d.to.Stride = (repeats+layout.PerGroup()-1)/layout.PerGroup(), simd.Unit
		if call.Vector {
			d.width, d.to.Stride = layout.D, layout.Shape().Length
		}
		d.to.Data, d.to.Labels = simd.Floats(d.groups*steps*d.to.Stride), make([]float64, d.groups*steps*simd.Unit)
		d.inLanes = layout.D <= update.MostAcross && (s.Scheme == sample.TrainingRows || s.Scheme == sample.NarrowDraws)
		d.each = d.width
		sequences := repeats
		if d.inLanes {
			d.each, sequences = d.width*simd.Lanes, (repeats+simd.Lanes-1)/simd.Lanes
		}
		d.each = (d.each + random.Pairs - 1) / random.Pairs * random.Pairs
		d.values = simd.Floats(d.each * steps)
		for range sequences {
			d.sequences = append(d.sequences, call.Clone())
		}
		draws = append(draws, d)
	}
	return draws, registers
}

func (d *draw) start(first uint64) {
	for k, sequence := range d.sequences {
		if d.inLanes {
			sequence.Seed(first + uint64(k*simd.Lanes))
		} else {
			sequence.Seed((first + uint64(k)) * simd.Lanes)
		}
	}
}

func (d *draw) hold(tape *job.Tape) {
	for _, sequence := range d.sequences {
		sequence.Hold(tape)
	}
}

// prepare draws for so many steps.
func (d *draw) prepare(steps int) {
	served, apart := 1, 1
	if d.inLanes {
		served, apart = simd.Lanes/d.layout.PerGroup(), simd.Lanes
	}
	for k, sequence := range d.sequences {
		sequence.Fill(d.values[:steps*d.each])
		for g := k * served; g < min((k+1)*served, d.groups); g++ {
			if d.layout.Across && d.each == d.width*simd.Lanes { // the steps follow each other without gaps
				to := d.to.Data[g*d.steps*d.to.Stride:]
				simd.On.CopyUnits(to, d.values[g%served*simd.Unit:], steps*d.width, simd.Unit, apart)
				continue
			}
			for t := range steps {
				from := d.values[t*d.each+g%served*d.layout.PerGroup():]
				d.place(d.to.Data[(g*d.steps+t)*d.to.Stride:][:d.to.Stride], from, apart)
			}
		}
	}
}

// place lays out the values of one group and step, whose coordinates are so far apart.
func (d *draw) place(to, from []float64, apart int) {
	switch {
	case d.layout.Across:
		simd.On.CopyUnits(to, from, d.width, simd.Unit, apart)
	case d.width == 1: // a number fills all its lanes
		for j := range to {
			to[j] = from[0]
		}
	case apart == 1:
		copy(to, from[:d.width])
	default:
		for j := range d.width {
			to[j] = from[j*apart]
		}
	}
}
