// Package simulate runs the repeats of risk cells.
//
// A [Chooser] gives each cell a path: the first accelerator that accepts it, or else the general one. [Repeats] is
// the one loop over steps and checkpoints. It takes samples from package sample, has each path's runners advance
// their trajectories, and hands the iterates to package observe.
package simulate

import (
	"cmp"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/exact"
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/observe"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/sample"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simulate/stepping"
	"github.com/sgdsweep/sgdsweep/kernel/internal/summary"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Repeats adds a task's repeats to the tree, or the first of them if the pacer stops it.
func Repeats(pacer *job.Pacer, ds *problem.Dataset, task *pb.Task, tree *summary.Tree) {
	f := task.GetFamily()
	c := NewChooser(f)
	ds = ds.For(c.Features)
	stepped := ds
	if f.GetMeasures().GetUpdate() != nil {
		stepped, _ = ds.Own() // for the states that the measures read
	}
	s := newSimulation(c, stepped, task)
	forms := make([]problem.Form, len(s.Rules))
	bytes := 40 * float64(tree.Size())
	for i, path := range s.paths {
		_, own := path.Cost(s.Case, s.Rules[i])
		forms[i] = path.Form
		bytes += own
	}
	s.observer = observe.New(ds, task, forms)
	if observe.Centred(f, c.Features) && !exact.MethodOf(nil, f, nil).Constant {
		defer pacer.Loops.Keep("centres", s.observer.HoldCentres)() // others are quickly found again
	}
	if !s.observer.FindCentres(pacer, c.Features) {
		return
	}
	if sample.RepeatsAreEqual(f, c.Features) {
		if out := []simd.Moments{tree.Scratch()}; s.run(pacer, 0, out) && s.explainFailures(pacer, tree, out) {
			for range min(task.GetKeep(), task.GetEnd()) - min(task.GetKeep(), tree.End()) {
				s.keep(tree, 0)
			}
			tree.Fill(task.GetEnd(), out[0])
		}
		return
	}
	for together := uint64(c.together(bytes)); tree.End() < task.GetEnd(); {
		out := make([]simd.Moments, min(together, task.GetEnd()-tree.End()))
		for i := range out {
			out[i] = tree.Scratch()
		}
		if !s.run(pacer, tree.End(), out) || !s.explainFailures(pacer, tree, out) {
			return
		}
		for repeat, moments := range out {
			s.keep(tree, repeat)
			tree.Add(1, moments)
		}
	}
}

// keep adds the values of one of the repeats that have just run to the tree's, if they are wanted.
func (s *simulation) keep(tree *summary.Tree, repeat int) {
	for rule := range s.Rules {
		tree.Runs[rule] = append(tree.Runs[rule], s.observer.Kept(repeat, rule)...)
	}
}

// simulation runs a few repeats at a time, for all the rules of a task.
type simulation struct {
	stepping.Shared
	task *pb.Task
	// paths has one for each rule.
	paths    []*stepping.Path
	observer *observe.Observer

	// These depend on how many repeats run together.
	source  sample.Source
	runners []runner
	// stretch is the most steps in one call of a runner.
	stretch int
}

// newSimulation takes a dataset in the coordinates that the family runs in.
func newSimulation(c *Chooser, ds *problem.Dataset, task *pb.Task) *simulation {
	c.HasGram = ds.Gram != nil
	s := &simulation{task: task, Shared: stepping.Shared{Case: &c.Case, Dataset: ds, Rules: task.GetRules()}}
	for _, r := range s.Rules {
		s.paths = append(s.paths, c.Path(r))
	}
	return s
}

type runner struct {
	stepping.Runner
	// work is that of one step, in multiplies.
	work int
	// idle is set once every trajectory has converged or overflowed.
	idle bool
}

// arrange makes the source and the runners for so many repeats.
func (s *simulation) arrange(repeats int) {
	s.stretch = int(max(1, min(stepping.SettlePeriod, job.Last(s.Family))))
	const mostPicks = 1 << 16 // of all repeats, so that they stay in the second cache
	rows := min(stepping.SettlePeriod, mostPicks/repeats, s.stretch*int(s.Family.GetBatch()))
	s.source, s.Samples = s.Scheme.New(s.Dataset, s.task, repeats, rows)
	if s.Factors == nil {
		s.Factors = stepping.NewFactors(s.Family)
	}
	s.Period = stepping.SettlePeriod
	s.runners = nil
	for _, path := range Paths {
		var rules []int
		for i, chosen := range s.paths {
			if chosen == path {
				rules = append(rules, i)
			}
		}
		if rules == nil {
			continue
		}
		nanoseconds, _ := path.Cost(s.Case, s.Rules[rules[0]])
		for _, r := range path.Runners(&s.Shared, rules) {
			work := 1 + int(nanoseconds*float64(len(r.Trajectories()))*job.Millisecond/1e6)
			s.runners = append(s.runners, runner{Runner: r, work: work})
			s.stretch = max(1, min(s.stretch, job.Millisecond/work))
		}
	}
}

// start puts so many repeats, from first on, at step 0.
func (s *simulation) start(first uint64, repeats int) {
	s.First, s.DatasetIndex = first, s.task.GetDataset()
	if s.Samples == nil || repeats != len(s.Samples.Picks) {
		s.arrange(repeats)
	}
	s.source.Start(first)
	s.Factors.Reset()
	for i, r := range s.runners {
		s.runners[i].idle = false
		r.Reset()
	}
	s.Done = 0
}

// run fills out[i] with the values of repeat first + i.
func (s *simulation) run(pacer *job.Pacer, first uint64, out []simd.Moments) bool {
	s.start(first, len(out))
	s.observer.Start(first, len(out))
	moving := true
	var at observe.Iterate
	defer pacer.Loops.Keep("repeats", func(tape *job.Tape) {
		tape.Hold(&at.Checkpoint, &s.Done, &moving)
		s.hold(tape, out)
	})()
	if !sample.KindOf(s.Family).Independent && !pacer.CountAtSavePoint(32*len(out)*int(s.N)) { // for ordering the rows
		return false
	}
	for times := s.Family.GetCheckpoints(); at.Checkpoint < len(times); at.Checkpoint++ {
		for stop := times[at.Checkpoint]; moving && s.Done < stop; {
			probe := s.observer.NextProbe(s.Done, stepping.SettlePeriod)
			if !s.advance(pacer, int(min(min(stop, probe)-s.Done, uint64(s.stretch), s.Period-s.Done&(s.Period-1)))) {
				return false
			}
			if s.Done == probe {
				s.readAll(&at, s.observer.Probe)
			}
			if s.Done%stepping.SettlePeriod == 0 {
				moving = s.settle()
			}
			if s.source.CanHold() && !pacer.CountAtSavePoint(0) {
				return false
			}
		}
		s.readAll(&at, func(at *observe.Iterate) { s.observer.Read(at, out[at.Repeat]) })
	}
	s.observer.Flush()
	return true
}

// readAll shows every trajectory to visit, in turn.
func (s *simulation) readAll(at *observe.Iterate, visit func(*observe.Iterate)) {
	for _, r := range s.runners {
		for i, t := range r.Trajectories() {
			at.Rule, at.Repeat = t.Rule, t.Repeat
			r.Read(i, at)
			visit(at)
		}
	}
}

// advance takes at most so many steps, and reports whether the pacer let it.
func (s *simulation) advance(pacer *job.Pacer, most int) bool {
	batch := s.Factors.NextBatch()
	steps := s.Factors.Take(min(most, s.source.Limit(batch)))
	s.source.Fill(steps, batch)
	for _, r := range s.runners {
		if r.idle {
			continue
		}
		r.Advance(steps)
		if !pacer.Count(steps * r.work) {
			return false
		}
	}
	s.Done += uint64(steps)
	return true
}

// settle tests each trajectory on its own state, and reports whether any still moves.
func (s *simulation) settle() (moving bool) {
	for n := range s.runners {
		r := &s.runners[n]
		if r.idle {
			continue
		}
		r.idle = true
		for i := range r.Trajectories() {
			if r.Settle(i) {
				r.idle = false
				moving = true
			}
		}
	}
	return moving
}

// hold saves or restores the repeats under way. It takes the trajectories in an order of their own, since each kernel
// path divides them differently.
func (s *simulation) hold(tape *job.Tape, out []simd.Moments) {
	s.observer.Hold(tape)
	for _, moments := range out {
		tape.Hold(moments.Floats())
	}
	s.source.Hold(tape)
	s.Factors.Hold(tape)
	type placed struct {
		stepping.Trajectory
		runner stepping.Runner
		index  int
	}
	var all []placed
	for _, r := range s.runners {
		for i, t := range r.Trajectories() {
			all = append(all, placed{t, r, i})
		}
	}
	slices.SortFunc(all, func(a, b placed) int { return cmp.Or(a.Repeat-b.Repeat, a.Rule-b.Rule) })
	for _, t := range all {
		t.runner.Hold(tape, t.index)
	}
}
