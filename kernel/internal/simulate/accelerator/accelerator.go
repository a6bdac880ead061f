// Package accelerator has the paths that run the built-in rule faster than the general one does.
//
// Each file has one or more paths: what they accept, what they cost, and how they lay trajectories out for a kernel of
// package simd. They share a [runner], which reads, settles and saves the vectors wherever a kernel keeps them.
package accelerator

import (
	"gonum.org/v1/gonum/floats"

	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/observe"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/sample"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simulate/stepping"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Paths lists them in the order of preference.
var Paths = []*stepping.Path{
	&gramSGD, &gramMomentum, &gramRule, &primalSGD, &freshBlocks, &gaussianRule,
}

// onAnyProblem is what only decides the samples and how risk is measured, neither of which an accelerator does.
var onAnyProblem = feature.Problems | feature.Samplings | feature.Named("noise_formula")

func hasGram(c *stepping.Case, _ *pb.Rule) bool { return c.HasGram }

func hasRows(c *stepping.Case, _ *pb.Rule) bool { return c.Scheme == sample.TrainingRows }

// bulkPeriod is how often the coefficients of the Gram form are moved to their bulk.
const bulkPeriod = 16 * stepping.SettlePeriod

// workspace is what the runners of one path share.
type workspace struct {
	*stepping.Shared
	form     problem.Form
	model    simd.Model
	averaged bool
	// origin is the state at w = 0, and scratch is room for another.
	origin, scratch state
}

func newWorkspace(s *stepping.Shared, form problem.Form) *workspace {
	ds := s.Dataset
	w := &workspace{Shared: s, form: form, averaged: s.Family.GetAverage() != nil}
	w.model = simd.Model{Rows: s.Samples.Rows, Y: s.Samples.Y, Stride: s.Samples.Stride, Width: simd.Pad(ds.Inputs())}
	switch m := &w.model; form {
	case problem.Coefficients:
		m.Rows, m.Stride, m.Width, m.Offset = ds.Gram.Data, ds.Gram.Stride, ds.Gram.Width(), ds.Y
	case problem.Weights:
		m.Offset = linalg.Vector(ds.X.Cols)
	case problem.Errors:
		m.Offset, m.Variances, m.Chi, m.Labels = ds.Wstar, linalg.Padded(ds.Spectrum), s.Samples.Chi, ds.Noise*ds.Noise
	}
	w.origin, w.scratch = newState(w.model.Width), newState(w.model.Width)
	simd.On.Axpy(-1, w.model.Offset, w.origin[position])
	return w
}

// fill writes a row's number after the picks of so many steps of one row each.
func fill(picks []uint32, steps int, row uint32) {
	for k := range sample.Fillers {
		picks[steps+k] = row
	}
}

// runner is a [stepping.Runner] for a kernel whose whole state shows in its views.
type runner struct {
	*workspace
	trajectories []stepping.Trajectory
	views        []views
	kernel       func(steps int)
	// scaledLags is set where lags are kept divided by [stepping.Factors.Scale].
	scaledLags bool
	// correct, unless nil, turns a copy of what the kernel keeps into the true positions.
	correct func(i int, s *state)
}

func (w *workspace) newRunner(trajectories []stepping.Trajectory) *runner {
	return &runner{workspace: w, trajectories: trajectories, views: make([]views, len(trajectories))}
}

func (r *runner) Trajectories() []stepping.Trajectory { return r.trajectories }

func (r *runner) Reset() {
	for i := range r.views {
		r.origin.store(&r.views[i])
	}
}

func (r *runner) Advance(steps int) {
	f := r.Factors
	r.model.Factors, r.model.Retains, r.model.LagFactors = f.Schedule, f.Retain, f.Lag
	r.kernel(steps)
	for i := 0; r.scaledLags && f.Rescale != 1 && i < len(r.views); i++ {
		r.views[i][lag].scale(f.Rescale, r.model.Width)
	}
}

func (r *runner) Settle(i int) (moves bool) {
	s, v := &r.scratch, &r.views[i]
	v[position].read(s[position])
	if r.Done%bulkPeriod != 0 && !overflowed(s[position]) && !vanished(s[position]) {
		return true
	}
	s.load(v)
	converged := vanished(s[position]) && vanished(s[velocity])
	switch {
	case overflowed(s[position]) && (r.form != problem.Coefficients || overflowed(s[coefficients])):
		return false
	case v[bulk].data != nil && converged:
		s.stop()
		s.store(v)
		return r.averaged // its average is still on the way
	case v[bulk].data != nil:
		s.addToBulk()
		s.store(v)
	case r.form == problem.Errors && converged:
		s.stop()
		s.store(v)
	}
	return true
}

func (r *runner) Read(i int, to *observe.Iterate) {
	s, v := &r.scratch, &r.views[i]
	to.Result, to.Lag = s[position], nil
	if r.form == problem.Coefficients {
		s.load(v)
		if r.correct != nil {
			r.correct(i, s)
		}
		simd.On.Axpy(1, s[bulk], s[coefficients])
		to.Result, to.Residuals = s[coefficients], s[position]
	} else {
		v[position].read(s[position])
	}
	if r.averaged {
		v[lag].read(s[lag])
		if r.scaledLags {
			floats.Scale(r.Factors.Scale, s[lag])
		}
		simd.On.Axpy(-1, s[lag], to.Result)
		to.Lag = s[lag]
	}
}

func (r *runner) Hold(tape *job.Tape, i int) {
	for p, v := range r.views[i] {
		if v.data != nil {
			v.read(r.scratch[p])
			tape.Hold(r.scratch[p])
			v.write(r.scratch[p])
		}
	}
}
