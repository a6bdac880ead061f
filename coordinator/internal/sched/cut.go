package sched

import (
	"math/bits"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const (
	// A shard takes about this many seconds. Shorter ones lose less to a crash and balance the end
	// better; longer ones spare the coordinator. Towards the end they shrink, down to leastSeconds.
	shardSeconds, leastSeconds = 1.0, 0.03
	// A dataset that takes longer to prepare stays with the worker that has it.
	heavySetup = 0.02
	// maxRules is plenty to share the draws among; beyond it, more repeats make smaller results.
	maxRules = 64
	// These bound a task's memory, and the size of a shard and its results on the wire.
	maxTaskBytes, maxTasks, maxValues = 32 << 20, 2048, 1 << 17
)

// job is the waiting tasks of one dataset. Once it has none it is skipped wherever it is listed.
type job struct{ tasks []*pb.Task }

func taskWork(t *pb.Task, c kernel.Cost) float64 {
	return c.Work(len(t.GetRules()), t.GetEnd()-t.GetFirst(), t.GetExact())
}

func slice(t *pb.Task, rules []*pb.Rule, first, end uint64, exact bool) *pb.Task {
	return &pb.Task{Family: t.GetFamily(), Dataset: t.GetDataset(), Rules: rules, First: first, End: end, Exact: exact, Costly: t.GetCostly()}
}

// next returns the job that a worker should take from, and whether it has that dataset prepared.
func (s *Scheduler) next(w *worker) (j *job, warm bool) {
	for n := len(w.warm); n > 0; n-- {
		if j, w.warm = w.warm[n-1], w.warm[:n-1]; len(j.tasks) > 0 {
			return j, true
		}
	}
	for len(s.queue) > 0 {
		j, s.queue[0], s.queue = s.queue[0], nil, s.queue[1:]
		if len(j.tasks) > 0 {
			return j, false
		}
	}
	return nil, false
}

// cut makes a shard of many small tasks or of a piece of a large one. What is left of a job goes to
// the back of the queue, so the whole grid is covered early.
func (s *Scheduler) cut(w *worker) *shard {
	fair, budget := s.queued/float64(s.threads), shardSeconds*w.speed()
	if s.threads > 1 {
		budget = min(budget, max(fair/2, leastSeconds*w.speed()))
	}
	var tasks []*pb.Task
	var rest *job
	var work, setup, values float64
	full := func() bool { return work+setup > budget*0.7 || len(tasks) >= maxTasks || values > maxValues }
	for !full() {
		j, warm := s.next(w)
		if j == nil {
			break
		}
		var c kernel.Cost
		for len(j.tasks) > 0 && !full() {
			c = s.cost(j.tasks[0])
			t := j.piece(c, budget-work-setup, fair)
			tasks, work = append(tasks, t), work+taskWork(t, c)
			nodes := bits.Len64((t.GetEnd()-t.GetFirst())/kernel.FirstRound) + 1
			values += float64(len(t.GetRules())*c.Quantities*nodes) + float64(t.GetFamily().GetProblem().GetD())
		}
		if !warm {
			setup += c.Setup
		}
		switch {
		case len(j.tasks) == 0:
			j.tasks, s.jobs = nil, s.jobs-1
		case !warm:
			s.queue = append(s.queue, j)
		}
		if c.Setup > heavySetup {
			rest = j
		}
	}
	if tasks == nil {
		return nil
	}
	sh := s.newShard(tasks)
	sh.setup, sh.rest, s.queued = setup, rest, max(0, s.queued-work)
	return sh
}

// piece takes about budget seconds of work off the job's first task; fair is one thread's share of
// all that is left. Its repeats end on a round number, so that they make few nodes.
func (j *job) piece(c kernel.Cost, budget, fair float64) *pb.Task {
	t := j.tasks[0]
	j.tasks = j.tasks[1:]
	exact := 0.0
	if t.GetExact() {
		exact = c.Exact
	}
	// Eight rules fill a vector, which is worth a longer shard but not an idle thread.
	least := exact + c.Once + float64(min(c.Grain, t.GetEnd()-t.GetFirst()))*c.Repeat
	n := int(max(1, min(max(budget/least, min(8, fair/least)), maxRules, maxTaskBytes/c.PerCell, maxValues/float64(c.Quantities))))
	rules := t.GetRules()
	if n < len(rules) {
		if n > 8 {
			n &^= 7
		}
		// The other rules go first: they have had no repeats yet.
		j.tasks = append([]*pb.Task{slice(t, rules[n:], t.GetFirst(), t.GetEnd(), t.GetExact())}, j.tasks...)
		rules = rules[:n]
	}
	cells := float64(len(rules))
	fit := max(c.Grain, uint64(min(max(0, budget-cells*exact)/(c.Draw+cells*c.Repeat), 1<<50)))
	step := max(c.Grain, 1<<bits.Len64(fit)/8)
	end := (t.GetFirst() + fit) / step * step
	if end+fit/4 >= t.GetEnd() {
		end = t.GetEnd()
	} else {
		j.tasks = append(j.tasks, slice(t, rules, end, t.GetEnd(), false))
	}
	return slice(t, rules, t.GetFirst(), end, t.GetExact())
}
