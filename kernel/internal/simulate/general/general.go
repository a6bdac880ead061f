// Package general is the path that takes every cell. It runs the cell's update on w itself, with the machine of
// package update. The built-in rule is one more update to it.
package general

import (
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/observe"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/sample"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simulate/stepping"
	"github.com/sgdsweep/sgdsweep/kernel/internal/update"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Path lists all that is implemented. A family with any other feature is refused.
var Path = stepping.Path{
	Name: "general",
	Accepts: feature.Problems | feature.Samplings | feature.LinearMethods | feature.NonlinearUpdate |
		feature.UpdateOfSpectrum | feature.SeveralGradients,
	Suits: func(*stepping.Case, *pb.Rule) bool { return true },
	Form:  problem.Weights, Cost: cost, Runners: runners,
}

func cost(c *stepping.Case, r *pb.Rule) (nanoseconds, bytes float64) {
	u := update.Of(c.Family, r)
	p := c.Family.GetProblem()
	d := float64(p.GetD())
	gradient := float64(c.Scheme.RowsPerStep(c.Family)) * (4 + 0.1*d)
	if p.GetLatent() > 0 && p.GetN() == 0 && c.Features.HasAny(feature.NonlinearUpdate) {
		gradient += 0.3 * d * d // for the rotation
	}
	return update.Nanoseconds(u, d, gradient), 8 * (d + 8) * float64(len(u.GetNext())+4)
}

// runners returns one for each set of rules that can share a machine.
func runners(s *stepping.Shared, rules []int) (all []stepping.Runner) {
	for len(rules) > 0 {
		first := s.Rules[rules[0]]
		differs := func(i int) bool {
			r := s.Rules[i]
			sameRidge := (r.GetRidge() == 0) == (first.GetRidge() == 0)
			return r.GetAlpha() != first.GetAlpha() || r.GetBeta() != first.GetBeta() || !sameRidge
		}
		all = append(all, newRunner(s, s.Trajectories(slices.DeleteFunc(slices.Clone(rules), differs))))
		rules = slices.DeleteFunc(slices.Clone(rules), func(i int) bool { return !differs(i) })
	}
	return all
}

// run is the state of one trajectory.
type run struct {
	*update.Trajectory
	// shown is the result or its average.
	shown []float64
	// lost is set once it has turned NaN, and stays so.
	lost bool
}

type runner struct {
	*stepping.Shared
	*batches
	machine      *update.Machine
	trajectories []stepping.Trajectory
	runs         []run
}

func newRunner(s *stepping.Shared, all []stepping.Trajectory) *runner {
	ds, rule := s.Dataset, s.Rules[all[0].Rule]
	r := &runner{Shared: s, batches: newBatches(s), trajectories: all}
	setting := update.Setting{D: ds.Inputs(), Ridge: rule.GetRidge() != 0, OneRow: r.gradient == nil}
	if s.Features.HasAny(feature.UpdateOfSpectrum) {
		setting.Spectrum = ds.Spectrum
	}
	r.machine = update.Compile(update.Of(s.Family, rule), setting)
	for range all {
		r.runs = append(r.runs, run{Trajectory: r.machine.NewTrajectory(), shown: simd.Floats(r.width)})
	}
	return r
}

func (r *runner) Trajectories() []stepping.Trajectory { return r.trajectories }

func (r *runner) Reset() {
	for i := range r.runs {
		r.runs[i].Fill(0)
		r.runs[i].lost = false
		clear(r.runs[i].shown)
	}
}

func (r *runner) Advance(steps int) {
	if r.Scheme != sample.TrainingRows {
		r.label(steps)
	}
	batch := update.Sample{Gradient: r.gradient}
	averaged := r.Family.GetAverage() != nil
	for step := range steps {
		r.machine.Begin(float64(r.Done + uint64(step) + 1))
		for i, t := range r.trajectories {
			run, rule := &r.runs[i], r.Rules[t.Rule]
			if run.lost {
				continue
			}
			r.rows = r.Samples.Picks[t.Repeat][1+step*r.rowsPerStep:][:r.rowsPerStep]
			batch.X, batch.Y = r.row(r.rows[0]), r.labels[r.rows[0]]
			r.machine.Step(run.Trajectory, rule.GetEta()*r.Factors.Schedule[step], rule.GetRidge(), &batch)
			if retain := r.Factors.Retain[step]; retain != 0 {
				simd.On.Combine(run.shown, run.shown, run.Vectors[0], retain, 1-retain)
			} else if averaged || step == steps-1 {
				copy(run.shown, run.Vectors[0])
			}
		}
	}
	for _, run := range r.runs {
		clear(run.shown[r.Dataset.Inputs():])
	}
}

func (r *runner) Settle(i int) (moves bool) {
	run := &r.runs[i]
	run.Flush()
	run.lost = slices.ContainsFunc(run.shown, math.IsNaN)
	return !run.lost
}

func (r *runner) Read(i int, to *observe.Iterate) {
	run := &r.runs[i]
	to.Result, to.States = run.shown, to.States[:0]
	for k, state := range run.Vectors {
		if state == nil {
			state = run.Numbers[k:][:1]
		}
		to.States = append(to.States, state)
	}
}

func (r *runner) Hold(tape *job.Tape, i int) {
	run := &r.runs[i]
	tape.Hold(&run.lost, run.Numbers, run.shown)
	for _, vector := range run.Vectors {
		tape.Hold(vector)
	}
}
