package sched

import (
	"math/bits"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const (
	// A dataset that takes longer to prepare stays with the worker that has it.
	heavySetup = 0.02
	// The rules of a task share its random draws. Beyond maxRules that saves little, and a task with fewer rules
	// and more repeats has smaller results.
	maxRules = 64
	// maxTaskBytes bounds a task's memory.
	maxTaskBytes = 32 << 20
	// These bound the size of a shard and its results on the wire.
	maxTasks, maxValues = 2048, 1 << 17
	// The messages around a cell's results take about as much room as cellValues more.
	cellValues = 16
)

// backlog is the waiting tasks of one dataset. Once it has none it is skipped wherever it is listed.
type backlog struct{ tasks []*pb.Task }

type datasetID struct {
	problem kernel.ID
	index   uint32
}

func datasetOf(t *pb.Task) datasetID {
	return datasetID{kernel.ProblemID(t.GetFamily().GetProblem()), t.GetDataset()}
}

func taskWork(t *pb.Task, c kernel.Cost) float64 {
	return c.Work(len(t.GetRules()), t.GetEnd()-t.GetFirst(), t.GetExact())
}

func subtask(t *pb.Task, rules []*pb.Rule, first, end uint64, exact bool) *pb.Task {
	return &pb.Task{
		Family: t.GetFamily(), Dataset: t.GetDataset(), Rules: rules,
		First: first, End: end, Exact: exact, Costly: t.GetCostly(),
	}
}

// withFirstRules is a task with only those rules that its next piece can have. Pricing takes time for each rule.
func withFirstRules(t *pb.Task) *pb.Task {
	if len(t.GetRules()) <= maxRules {
		return t
	}
	return subtask(t, t.GetRules()[:maxRules], t.GetFirst(), t.GetEnd(), t.GetExact())
}

// next returns the backlog that a worker should take from, and whether it has that dataset prepared.
func (s *Scheduler) next(w *worker) (b *backlog, warm bool) {
	for n := len(w.warm); n > 0; n-- {
		b = w.warm[n-1]
		w.warm = w.warm[:n-1]
		if len(b.tasks) > 0 {
			return b, true
		}
	}
	if b = s.untouched.pop(); b != nil {
		return b, false
	}
	for len(s.queue) > 0 {
		b = s.queue[0]
		s.queue[0] = nil
		s.queue = s.queue[1:]
		if len(b.tasks) > 0 {
			return b, false
		}
	}
	return nil, false
}

// cutShard makes a shard of many small tasks or of a piece of a large one. What is left of a backlog goes to
// the back of the queue, so the whole grid is covered early.
func (s *Scheduler) cutShard(w *worker) *shard {
	budget := s.budget(w.speed())
	var tasks []*pb.Task
	var rest *backlog
	var work, setup, values float64
	full := func() bool { return work+setup > budget*0.7 || len(tasks) >= maxTasks || values > maxValues }
	for !full() {
		b, warm := s.next(w)
		if b == nil {
			break
		}
		var c kernel.Cost
		for len(b.tasks) > 0 && !full() {
			c = s.cost(withFirstRules(b.tasks[0]))
			room := budget - work - setup
			if speed, ok := s.earlyStopSpeed[cellsOf(b.tasks[0])]; ok && tasks == nil {
				room = s.budget(speed)
			}
			t := b.takePiece(c, room, s.workPerThread())
			tasks = append(tasks, t)
			work += taskWork(t, c)
			nodes := bits.Len64((t.GetEnd()-t.GetFirst())/kernel.FirstRound) + 1
			values += float64(len(t.GetRules()) * (cellValues + c.Quantities*nodes))
			values += float64(t.GetFamily().GetProblem().GetD())
		}
		if !warm {
			setup += c.Setup
		}
		switch {
		case len(b.tasks) == 0:
			b.tasks = nil
			s.backlogs--
		case !warm:
			s.queue = append(s.queue, b)
		}
		if c.Setup > heavySetup {
			rest = b
			s.prepared[datasetOf(tasks[len(tasks)-1])] = w.GetId()
		}
	}
	if tasks == nil {
		return nil
	}
	sh := s.newShard(tasks)
	sh.setup = setup
	sh.followUp = rest
	s.queued = max(0, s.queued-work)
	return sh
}

// takePiece takes about budget seconds of work off the backlog's first task.
// The piece ends on a round number of repeats, so that the store needs few nodes for it.
func (b *backlog) takePiece(c kernel.Cost, budget, workPerThread float64) *pb.Task {
	t := b.tasks[0]
	exact := 0.0
	if t.GetExact() {
		exact = c.Exact
	}
	repeats := t.GetEnd() - t.GetFirst()
	own := c
	own.Draw = 0 // the rules share it
	least := own.Work(1, min(c.Grain, repeats), t.GetExact())
	// Eight rules fill a SIMD vector, so a piece has eight even if it then runs over, unless other threads would idle.
	inTime := max(budget/least, min(8, workPerThread/least))
	inMemory := maxTaskBytes / c.CellBytes(repeats)
	n := int(max(1, min(inTime, maxRules, inMemory, maxValues/float64(c.Quantities))))
	rules := t.GetRules()
	if n < len(rules) {
		if n > 8 {
			n &^= 7
		}
		// The other rules go first: they have had no repeats yet.
		b.tasks[0] = subtask(t, rules[n:], t.GetFirst(), t.GetEnd(), t.GetExact())
		rules = rules[:n]
	} else {
		b.tasks[0] = nil
		b.tasks = b.tasks[1:]
	}
	cells := float64(len(rules))
	fit := max(c.Grain, uint64(min(max(0, budget-cells*exact)/(c.Draw+cells*c.Repeat), 1<<50)))
	step := max(c.Grain, 1<<bits.Len64(fit)/8)
	end := (t.GetFirst() + fit) / step * step
	if end+fit/4 >= t.GetEnd() {
		end = t.GetEnd()
	} else {
		b.tasks = append(b.tasks, subtask(t, rules, end, t.GetEnd(), false))
	}
	return subtask(t, rules, t.GetFirst(), end, t.GetExact())
}
