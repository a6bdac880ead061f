package observe

import (
	"math"

	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/summary"
	"github.com/sgdsweep/sgdsweep/kernel/internal/update"
	"github.com/sgdsweep/sgdsweep/proto/program"
)

// This file finds what needs a run's iterate itself: its own risk, and the measures.

// singles gathers iterates of one form, so that they share the products that turn them into the user's coordinates.
type singles struct {
	// rows has the result of each, followed by its last iterate if [Observer.readsLast].
	rows, weights, own *linalg.Matrix
	waiting            []single
}

type single struct {
	rule, checkpoint, repeat int
	out                      simd.Moments
	// states has a copy of those of a typed update.
	states [][]float64
}

// prepareMeasures readies an observer for those of its family, if it has any.
func (o *Observer) prepareMeasures() {
	f := o.task.GetFamily()
	if f.GetMeasures() == nil {
		return
	}
	var own *problem.Dataset
	own, o.basis = o.ds.Own()
	o.measurer = update.NewMeasurer(f.GetMeasures(), update.Setting{
		Layout: update.Layout{D: own.Inputs()}, Spectrum: own.Spectrum, Target: own.Wstar,
		FullGradient: own.FullGradient(),
	})
	o.readsLast = f.GetUpdate() == nil && f.GetAverage() != nil
	for _, t := range f.GetCheckpoints() {
		factor := []float64{1}
		if f.GetSchedule() != nil {
			program.NewEvaluator(f.GetSchedule(), 1).Run(factor, []float64{float64(max(t, 1))})
		}
		o.schedule = append(o.schedule, factor[0])
	}
}

// rowsEach is the number of rows that an iterate takes.
func (o *Observer) rowsEach() int {
	if o.readsLast {
		return 2
	}
	return 1
}

func (o *Observer) newSingles(form problem.Form) *singles {
	columns := o.ds.Inputs()
	length := o.rowsEach() * max(1, min(32, 1<<18/int(o.task.GetFamily().GetProblem().GetD())))
	s := &singles{weights: linalg.New(length, columns)}
	s.rows, s.own = s.weights, s.weights
	if form == problem.Coefficients {
		s.rows = linalg.New(length, o.ds.X.Rows)
	}
	if o.basis != nil {
		s.own = linalg.New(length, o.basis.Cols)
	}
	s.waiting = make([]single, 0, length/o.rowsEach())
	return s
}

func (o *Observer) readSingle(at *Iterate, out simd.Moments) {
	form := o.forms[at.Rule]
	if o.singles[form] == nil {
		o.singles[form] = o.newSingles(form)
	}
	s := o.singles[form]
	if len(s.waiting) == cap(s.waiting) {
		o.Flush()
	}
	k := len(s.waiting)
	s.waiting = s.waiting[:k+1]
	w := &s.waiting[k]
	w.rule, w.checkpoint, w.repeat, w.out = at.Rule, at.Checkpoint, at.Repeat, out
	copy(s.rows.Row(k*o.rowsEach()), at.Result)
	switch {
	case o.readsLast && at.Lag == nil:
		copy(s.rows.Row(2*k+1), at.States[0])
	case o.readsLast:
		copy(s.rows.Row(2*k+1), at.Result)
		simd.On.Axpy(1, at.Lag, s.rows.Row(2*k+1))
	case o.task.GetFamily().GetMeasures().GetUpdate() != nil:
		if w.states == nil {
			w.states = make([][]float64, len(at.States))
		}
		for n, state := range at.States {
			w.states[n] = append(w.states[n][:0], state...)
		}
	}
}

// flushSingles needs the training losses to have been set.
func (o *Observer) flushSingles(s *singles, form problem.Form) {
	rows, centre := len(s.waiting)*o.rowsEach(), o.ds.Wstar
	switch form {
	case problem.Coefficients:
		s.weights.Mul(s.rows.Top(rows), o.ds.X)
	case problem.Errors:
		centre = o.zero
	case problem.Weights:
	}
	o.risksNow = o.risksNow[:0]
	for k := range s.waiting {
		o.risksNow = append(o.risksNow, o.ds.Risk(s.weights.Row(k*o.rowsEach()), centre)+o.ds.Floor)
	}
	for k := 0; form == problem.Errors && o.measurer != nil && k < rows; k++ {
		simd.On.Axpy(1, o.ds.Wstar, s.weights.Row(k))
	}
	if o.basis != nil {
		s.own.Mul(s.weights.Top(rows).Left(o.basis.Rows), o.basis)
	}
	for k := range s.waiting {
		w := &s.waiting[k]
		run := &o.run
		run.Result, run.Risk, run.TrainLoss = s.own.Row(k*o.rowsEach()), o.risksNow[k], math.NaN()
		if index, ok := o.record.Index(TrainLoss, w.checkpoint); ok {
			run.TrainLoss = summary.Stat{Moment: w.out.At(index*len(o.forms) + w.rule), N: 1}.Average()
		}
		if run.States = w.states; w.states == nil {
			o.last[0] = s.own.Row((k+1)*o.rowsEach() - 1)
			run.States = o.last[:]
		}
		o.finishSingle(w, run)
	}
	s.waiting = s.waiting[:0]
}

// finishSingle records the measures of a run, and keeps its values if they are wanted.
func (o *Observer) finishSingle(w *single, run *update.Run) {
	var kept []float64
	if w.repeat < o.keptRepeats {
		kept = o.Kept(w.repeat, w.rule)[w.checkpoint*o.runValues.Len():][:1]
		kept[0] = run.Risk
		if o.runValues.TrainLoss {
			kept = append(kept, run.TrainLoss)
		}
	}
	if o.measurer == nil {
		return
	}
	rule := o.task.GetRules()[w.rule]
	run.Step = float64(o.task.GetFamily().GetCheckpoints()[w.checkpoint])
	run.Eta, run.Ridge = rule.GetEta()*o.schedule[w.checkpoint], rule.GetRidge()
	o.measurer.Evaluate(run)
	for k, measure := range o.record.measures {
		if measure.GetProgram() == nil {
			continue
		}
		values, first := o.measurer.Value(k), o.record.Measure(k, w.checkpoint)
		for j, x := range values {
			destination{w.out, (first+j)*len(o.forms) + w.rule}.set(x)
		}
		if kept != nil && !measure.GetVector() {
			kept = append(kept, values[0])
		}
	}
}

// Kept returns the values of one of the present runs at all checkpoints, or nil if it is not kept.
func (o *Observer) Kept(repeat, rule int) []float64 {
	if repeat >= o.keptRepeats {
		return nil
	}
	each := o.runValues.Len() * o.record.checkpoints
	return o.kept[(repeat*len(o.forms)+rule)*each:][:each]
}
