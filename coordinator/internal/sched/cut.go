package sched

import (
	"math/bits"

	"github.com/sgdsweep/sgdsweep/kernel"
	"github.com/sgdsweep/sgdsweep/proto/program"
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
	// A worker's copy of an instruction takes as much room as instructionValues.
	instructionValues = 12
	// MaxKept bounds the values of a task's kept runs, unless a single repeat has more.
	MaxKept = 1 << 19
	// MaxQuantities is the length of the longest summary. Two of them and a kept run fit in a message.
	MaxQuantities = 1 << 22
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

// RunValues is the number of values in one kept run of a family.
func RunValues(f *pb.Family) uint64 {
	return uint64(kernel.RunValuesOf(f).Len() * len(f.GetCheckpoints()))
}

// Instructions counts those of a family's programs. Each of its tasks carries them all.
func Instructions(f *pb.Family) (count float64) {
	for _, p := range program.All(f) {
		count += float64(len(p.GetInstructions()))
	}
	return count
}

// KeptValues is the number of values in the kept runs of each of a task's cells.
func KeptValues(t *pb.Task) float64 {
	end := min(t.GetEnd(), t.GetKeep())
	if end <= t.GetFirst() {
		return 0
	}
	return float64(end-t.GetFirst()) * float64(RunValues(t.GetFamily()))
}

func subtask(t *pb.Task, rules []*pb.Rule, first, end uint64, exact bool) *pb.Task {
	return &pb.Task{
		Family: t.GetFamily(), Dataset: t.GetDataset(), Rules: rules,
		First: first, End: end, Exact: exact, Costly: t.GetCostly(), Keep: t.GetKeep(),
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
	var work, setup, values, kept float64
	full := func() bool {
		return work+setup > budget*0.7 || len(tasks) >= maxTasks || values > maxValues || kept > MaxKept/4
	}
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
			values += float64(t.GetFamily().GetProblem().GetD()) + instructionValues*Instructions(t.GetFamily())
			kept += float64(len(t.GetRules())) * KeptValues(t)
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
	inMessage := maxValues / float64(c.Quantities)
	if KeptValues(t) > 0 {
		inMessage = min(inMessage, MaxKept/float64(min(c.Grain, repeats)*RunValues(t.GetFamily())))
	}
	n := int(max(1, min(inTime, maxRules, inMemory, inMessage)))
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
	}
	piece := subtask(t, rules, t.GetFirst(), end, t.GetExact())
	piece.End = endInMessage(piece, c.Quantities)
	if piece.GetEnd() < t.GetEnd() {
		b.tasks = append(b.tasks, subtask(t, rules, piece.GetEnd(), t.GetEnd(), false))
	}
	return piece
}

// endInMessage returns where a task must end for its results to be small, given the length of a summary.
func endInMessage(t *pb.Task, quantities int) uint64 {
	first, end := t.GetFirst(), t.GetEnd()
	if cells := uint64(len(t.GetRules())); float64(cells)*KeptValues(t) > MaxKept {
		fit := max(1, MaxKept/(cells*RunValues(t.GetFamily())))
		step := uint64(1) << (bits.Len64(fit) - 1)
		end = (first + fit) / step * step
	}
	if quantities > maxValues && end > first {
		// The task is one node of the tree. If it has 2^k repeats and is stopped early, it hands in up to k summaries.
		k := min(bits.TrailingZeros64(first), bits.Len64(end-first)-1, 2*MaxQuantities/quantities)
		end = first + 1<<k
	}
	return end
}
