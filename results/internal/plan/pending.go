package plan

import (
	"context"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/phase"
)

// Counts are the repeats that a sweep or its part may need, and those of them that are stored.
type Counts struct{ Total, Done uint64 }

// Tally follows a sweep's progress.
type Tally struct {
	Counts
	layout *Layout
	source Source
	// rounds has the cells of a precision run that have not stopped.
	rounds map[CellID]*round
	// onLookUp, if set, is told the number of cells each time that they have been looked up on a dataset.
	onLookUp func(cells int)
}

// round is a cell on its way to the next count at which it is tested.
type round struct {
	family *family
	// rule indexes the family's rules.
	rule int
	goal uint64
	// stopped is set if no further round follows.
	stopped bool
	// left counts the repeats and exact values that the round still lacks.
	left uint64
}

func (l *Layout) idOf(r *round) CellID {
	return CellID{r.family.familyKey, l.ids[int(r.family.first)+r.rule]}
}

func (l *Layout) ruleOf(r *round) *pb.Rule { return l.rulesOf(r.family)[r.rule] }

// NewTally returns a tally that has counted nothing.
func NewTally(l *Layout, source Source) *Tally {
	return &Tally{layout: l, source: source, rounds: map[CellID]*round{}}
}

// Survey calls yield with the work that the source lacks, one problem and dataset at a time.
func Survey(ctx context.Context, l *Layout, source Source, yield func([]*pb.Task)) (*Tally, error) {
	t := NewTally(l, source)
	progress := phase.From(ctx).Begin("surveying the store")
	defer progress.End()
	lookedUp := 0.0
	t.onLookUp = func(cells int) {
		lookedUp += float64(cells)
		progress.Reach(lookedUp, float64(len(l.Sweep.GetCells()))*float64(l.Sweep.GetDatasets()))
	}
	defer func() { t.onLookUp = nil }()
	var cells []*round
	for i := range l.families {
		f := &l.families[i]
		for _, rule := range l.dealingOrder(f) {
			cells = append(cells, &round{family: f, rule: rule})
		}
		if i+1 < len(l.families) && l.families[i+1].problem == f.problem {
			continue
		}
		if err := t.startRounds(ctx, cells, yield); err != nil {
			return nil, err
		}
		cells = nil
	}
	return t, nil
}

// UnfinishedParts returns those of count parts of the sweep that have work left, counted from 1.
func UnfinishedParts(ctx context.Context, l *Layout, source Source, count uint32) (parts []uint32, err error) {
	for k := range count {
		unfinished := false
		part := l.forPart(&pb.Part{Index: k + 1, Count: count})
		if _, err := Survey(ctx, part, source, func([]*pb.Task) { unfinished = true }); err != nil {
			return nil, err
		}
		if unfinished {
			parts = append(parts, k+1)
		}
	}
	return parts, nil
}

// Goal returns the number of repeats that a cell is heading for.
func (t *Tally) Goal(id CellID) uint64 {
	if r := t.rounds[id]; r != nil {
		return r.goal
	}
	return t.layout.Sweep.GetRepeats()
}

// Advance counts results that have reached the source. Each repeat must come once. Under precision it
// yields the next round of every cell that has finished one.
func (t *Tally) Advance(tasks []*pb.Task, done []*pb.TaskResult, yield func([]*pb.Task)) error {
	var finished [][]*round
	for i, task := range tasks {
		repeats := done[i].GetEnd() - task.GetFirst()
		t.Done += repeats * uint64(len(task.GetRules()))
		if ended := t.endRounds(task, repeats); ended != nil {
			finished = append(finished, ended)
		}
	}
	datasets := uint64(t.layout.Sweep.GetDatasets())
	for _, cells := range finished {
		// A cell that starts a round is taken out of the counts, and counted anew.
		for _, r := range cells {
			t.Total -= t.mostRepeats(r) * datasets
			t.Done -= r.goal * datasets
		}
		if err := t.startRounds(context.Background(), cells, yield); err != nil {
			return err
		}
	}
	return nil
}

// mostRepeats is what a cell may come to need on a dataset. One that has stopped may still lack kept runs.
func (t *Tally) mostRepeats(r *round) uint64 {
	if r.stopped {
		return r.goal
	}
	return t.layout.Sweep.GetRepeats()
}

// endRounds credits a task's repeats to its cells, and returns the rounds that then lack nothing.
func (t *Tally) endRounds(task *pb.Task, repeats uint64) (ended []*round) {
	if len(t.rounds) == 0 {
		return nil
	}
	for _, id := range t.layout.CellsOf(task) {
		r := t.rounds[id]
		if r == nil {
			continue
		}
		r.left -= repeats
		if task.GetExact() {
			r.left--
		}
		if r.left == 0 {
			ended = append(ended, r)
			delete(t.rounds, id)
		}
	}
	return ended
}

// startRounds sets the goals of some cells of one problem, counts them, and yields what they lack.
func (t *Tally) startRounds(ctx context.Context, cells []*round, yield func([]*pb.Task)) error {
	sweep := t.layout.Sweep
	for _, r := range cells {
		r.goal = sweep.GetRepeats()
		if sweep.GetPrecision() > 0 {
			c, err := t.layout.replay(ctx, t.source, r.family, t.layout.ruleOf(r), func(int, kernel.Outcome) {})
			if err != nil {
				return err
			}
			r.goal = c.Goal
			r.stopped = c.Complete
		}
	}
	for dataset := range sweep.GetDatasets() {
		tasks := taskList{dataset: dataset, withExactRisk: sweep.GetExact(), keep: sweep.GetKeep()}
		err := t.source.Find(func(find func(Key) Stored) error {
			for _, r := range cells {
				if err := context.Cause(ctx); err != nil {
					return err
				}
				if err := t.addMissing(&tasks, r, find); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		if t.onLookUp != nil {
			t.onLookUp(len(cells))
		}
		if tasks.list != nil {
			yield(tasks.list)
		}
	}
	for _, r := range cells {
		if sweep.GetPrecision() > 0 && r.left > 0 {
			t.rounds[t.layout.idOf(r)] = r
		}
	}
	return nil
}

// addMissing counts the part's share of a round on one dataset, and lists what is not stored of it.
func (t *Tally) addMissing(tasks *taskList, r *round, find func(Key) Stored) error {
	want, ownsExact := t.layout.share(r.family, r.rule, tasks.dataset)
	if want.Size() == 0 && !ownsExact {
		return nil
	}
	stored := find(t.layout.idOf(r).Key(tasks.dataset))
	exact, err := stored.Exact(tasks.withExactRisk)
	if err != nil {
		return err
	}
	t.Total += t.mostRepeats(r) - r.goal
	want.End = min(want.End, r.goal)
	t.Total += want.Size()
	t.Done += want.Size()
	gaps := union(stored.Missing(want, r.goal), stored.MissingRuns(want.Below(tasks.keep)))
	needsExact := ownsExact && exact == nil
	if needsExact {
		r.left++
		if gaps == nil {
			gaps = []Span{{}}
		}
	}
	for k, gap := range gaps {
		t.Done -= gap.Size()
		r.left += gap.Size()
		tasks.add(r.family.message, t.layout.ruleOf(r), gap, needsExact && k == 0)
	}
	return nil
}

// taskList gathers cells of a family that lack the same repeats of one dataset into one task.
type taskList struct {
	dataset       uint32
	withExactRisk bool
	keep          uint64
	list          []*pb.Task
	// open are the tasks of the latest family.
	open []*pb.Task
}

func (l *taskList) add(f *pb.Family, rule *pb.Rule, gap Span, exact bool) {
	if len(l.open) > 0 && l.open[0].GetFamily() != f {
		l.open = nil
	}
	i := slices.IndexFunc(l.open, func(t *pb.Task) bool {
		return Span{t.GetFirst(), t.GetEnd()} == gap && t.GetExact() == exact
	})
	if i < 0 {
		t := &pb.Task{
			Family: f, Dataset: l.dataset, First: gap.First, End: gap.End,
			Exact: exact, Costly: l.withExactRisk, Keep: l.keep,
		}
		i = len(l.open)
		l.open = append(l.open, t)
		l.list = append(l.list, t)
	}
	l.open[i].Rules = append(l.open[i].Rules, rule)
}
