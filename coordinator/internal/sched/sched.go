// Package sched decides which worker computes what. It is a pure state machine: it is told the
// time, and owns no goroutine, socket or file, so a seeded simulation can drive it through any failure.
//
// Work waits as backlogs, each a list of tasks on one dataset. When a worker asks, [Scheduler.Lease] cuts a shard off
// them: about a second of that worker's time. A shard may be computed twice, but [Scheduler.Finish] accepts it once.
package sched

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const (
	// maxCopies is how many workers may hold one shard near the end.
	maxCopies = 3
	// A shard whose workers have vanished suspectAfter times is split, and a worker gets one such
	// shard at a time. One cell that has lost poisonAfter workers ends the run.
	suspectAfter, poisonAfter = 2, 5
)

// Scheduler deals out work. It is not safe for concurrent use.
type Scheduler struct {
	lease time.Duration
	cost  func(*pb.Task) kernel.Cost

	// untouched has the backlogs that nobody has begun. They are dealt before those of queue.
	untouched packedQueue
	queue     []*backlog
	// retry has the shards that nobody holds, and overdue those worth a second copy.
	retry, overdue []*shard
	shards         map[uint64]*shard
	workers        map[uint64]*worker
	lastID         uint64
	threads        int
	// These are estimated seconds of work: what waits, what was accepted, and all that was ever added.
	queued, finished, total float64
	backlogs                int

	// earlyStopSpeed has the speed of cells that stop early, as diverging ones do.
	earlyStopSpeed map[taskCells]float64
	// prepared has the worker that last worked on each dataset that is slow to prepare.
	prepared map[datasetID]uint64
	// begun has the tasks with a snapshot, and expected those that an earlier run began.
	begun    map[*pb.Task]bool
	expected map[datasetID][]*pb.Task
	// storeWait is a fading mean of the seconds that results take to become durable.
	storeWait float64
	lastTick  time.Time
}

type shard struct {
	*pb.Shard
	// setup is the estimated seconds of preparing its datasets, and work those of all else.
	work, setup, steps float64
	holders            []holder
	// lostWorkers counts those that vanished while they held it.
	lostWorkers int
	// resumed is set once it has been dealt with a snapshot, after which its time says nothing of speed.
	resumed bool
	// followUp is the backlog that the shard's worker should go on with, having prepared its dataset.
	followUp *backlog
}

type holder struct {
	worker *worker
	// The lease ends at deadline. After due, the shard is a straggler.
	deadline, due time.Time
}

type worker struct {
	*pb.Worker
	seen time.Time
	// warm has backlogs whose dataset it has prepared.
	warm []*backlog
	// estimated, measured and steps are fading sums over its shards.
	estimated, measured, steps float64
	// suspect is the last shard that it was given of those that have lost suspectAfter workers.
	suspect *shard
}

// New returns a scheduler whose shards are numbered from after firstID.
func New(lease time.Duration, firstID uint64, cost func(*pb.Task) kernel.Cost) *Scheduler {
	return &Scheduler{
		lease: lease, cost: cost, lastID: firstID, shards: map[uint64]*shard{}, workers: map[uint64]*worker{},
		earlyStopSpeed: map[taskCells]float64{}, prepared: map[datasetID]uint64{},
		begun: map[*pb.Task]bool{}, expected: map[datasetID][]*pb.Task{},
	}
}

// Add queues tasks on one dataset of one problem. A worker that was long in preparing that dataset
// for earlier tasks takes them next.
func (s *Scheduler) Add(tasks []*pb.Task) {
	if tasks = s.resume(tasks); len(tasks) == 0 {
		return
	}
	if len(s.queue) == 0 && len(s.prepared) == 0 {
		s.untouched.push(tasks)
		s.total += s.countBacklog(tasks)
		return
	}
	s.total += s.enqueue(tasks)
	if id, ok := s.prepared[datasetOf(tasks[0])]; ok && s.workers[id] != nil {
		w := s.workers[id]
		w.warm = append(w.warm, s.queue[len(s.queue)-1])
	}
}

func (s *Scheduler) enqueue(tasks []*pb.Task) (work float64) {
	s.queue = append(s.queue, &backlog{tasks})
	return s.countBacklog(tasks)
}

// countBacklog takes note of a new backlog.
func (s *Scheduler) countBacklog(tasks []*pb.Task) (work float64) {
	for _, t := range tasks {
		work += taskWork(t, s.cost(t))
	}
	s.queued += work
	s.backlogs++
	return work
}

// Done reports whether all work has been accepted.
func (s *Scheduler) Done() bool { return s.backlogs == 0 && len(s.shards) == 0 }

// Progress is the share of the estimated work that has been accepted.
func (s *Scheduler) Progress() float64 { return min(1, s.finished/max(s.total, 1e-300)) }

func (s *Scheduler) heardFrom(now time.Time, hello *pb.Worker) *worker {
	w := s.workers[hello.GetId()]
	if w == nil {
		w = &worker{Worker: hello}
		s.workers[hello.GetId()] = w
		s.threads += int(hello.GetThreads())
	}
	w.seen = now
	return w
}

// Lease returns a shard for one of a worker's threads, or nil if there is none for it now.
func (s *Scheduler) Lease(now time.Time, hello *pb.Worker) *pb.Shard {
	w := s.heardFrom(now, hello)
	sh := s.take(&s.retry, w)
	if sh == nil {
		sh = s.cutShard(w)
	}
	if sh == nil {
		sh = s.take(&s.overdue, w)
	}
	if sh == nil {
		return nil
	}
	if sh.lostWorkers >= suspectAfter {
		w.suspect = sh
	}
	sh.resumed = sh.resumed || slices.ContainsFunc(sh.GetTasks(), s.Begun)
	expected := min(1e6, (sh.work+sh.setup)/w.speed())
	due := now.Add(time.Duration((1.5*expected + 0.5) * float64(time.Second)))
	sh.holders = append(sh.holders, holder{w, now.Add(s.lease), due})
	return sh.Shard
}

// take removes the first shard of a list that a worker may have.
func (s *Scheduler) take(list *[]*shard, w *worker) *shard {
	for len(*list) > 0 && s.shards[(*list)[0].GetId()] == nil {
		*list = (*list)[1:]
	}
	busy := w.suspect != nil && s.shards[w.suspect.GetId()] != nil && w.suspect.holderIndex(w) >= 0
	for i, sh := range *list {
		if s.shards[sh.GetId()] != nil && sh.holderIndex(w) < 0 && (!busy || sh.lostWorkers < suspectAfter) {
			(*list)[i] = (*list)[0]
			*list = (*list)[1:]
			return sh
		}
	}
	return nil
}

func (sh *shard) holderIndex(w *worker) int {
	return slices.IndexFunc(sh.holders, func(h holder) bool { return h.worker == w })
}

func (s *Scheduler) newShard(tasks []*pb.Task) *shard {
	s.lastID++
	sh := &shard{Shard: &pb.Shard{Id: s.lastID, Tasks: tasks}}
	for _, t := range tasks {
		c := s.cost(t)
		sh.work += taskWork(t, c)
		sh.steps += c.Steps * float64(len(t.GetRules())) * float64(t.GetEnd()-t.GetFirst())
	}
	s.shards[sh.GetId()] = sh
	return sh
}

// Heartbeat renews a worker's leases, and returns those of its shards that are no longer wanted.
func (s *Scheduler) Heartbeat(now time.Time, hello *pb.Worker, held []uint64) (drop []uint64) {
	w := s.heardFrom(now, hello)
	for _, id := range held {
		if sh := s.shards[id]; sh == nil {
			drop = append(drop, id)
		} else if i := sh.holderIndex(w); i >= 0 {
			sh.holders[i].deadline = now.Add(s.lease)
		}
	}
	return drop
}

// Tasks returns those of a shard that is still wanted, and otherwise nil.
func (s *Scheduler) Tasks(id uint64) []*pb.Task {
	if sh := s.shards[id]; sh != nil {
		return sh.GetTasks()
	}
	return nil
}

// Finish accepts results for the first tasks of a shard that is still wanted, from whoever has them,
// and queues what they leave undone.
func (s *Scheduler) Finish(now time.Time, hello *pb.Worker, id uint64, results []*pb.TaskResult, seconds float64) {
	w := s.heardFrom(now, hello)
	sh := s.shards[id]
	delete(s.shards, id)
	undone := 0.0
	for i, t := range sh.GetTasks() {
		switch {
		case i < len(results):
			delete(s.begun, t)
			if end := results[i].GetEnd(); end < t.GetEnd() {
				undone += s.enqueue([]*pb.Task{subtask(t, t.GetRules(), end, t.GetEnd(), false)})
			}
		case s.begun[t]:
			undone += s.queueUncut(t)
		default:
			undone += s.enqueue([]*pb.Task{t})
		}
	}
	s.finished += sh.work - undone
	if undone == 0 && seconds > 0 && !sh.resumed {
		s.measure(w, sh, seconds)
	}
	if sh.followUp != nil {
		w.warm = append(w.warm, sh.followUp)
	}
}

// Dismiss forgets a worker and frees its shards at once. They are not to blame, so it is not counted as lost.
func (s *Scheduler) Dismiss(workerID uint64) {
	w := s.workers[workerID]
	if w == nil {
		return
	}
	delete(s.workers, workerID)
	s.threads -= int(w.GetThreads())
	for _, id := range slices.Sorted(maps.Keys(s.shards)) { // map order would spoil replay
		sh := s.shards[id]
		if i := sh.holderIndex(w); i >= 0 {
			sh.holders = slices.Delete(sh.holders, i, i+1)
			if len(sh.holders) == 0 {
				s.retry = append(s.retry, sh)
				s.overdue = slices.DeleteFunc(s.overdue, func(other *shard) bool { return other == sh })
			}
		}
	}
}

// PoisonError names a task that has killed every worker that took it.
type PoisonError struct{ Task *pb.Task }

func (PoisonError) Error() string {
	return fmt.Sprintf("%d workers in a row vanished while computing it", poisonAfter)
}

// Tick ends the leases that have run out, forgets silent workers, and finds stragglers.
// Call it four times in a lease. If a call comes later than that, the delay is added to every lease.
func (s *Scheduler) Tick(now time.Time) error {
	s.discountPause(now)
	for id, w := range s.workers {
		if now.Sub(w.seen) >= s.lease {
			delete(s.workers, id)
			s.threads -= int(w.GetThreads())
		}
	}
	s.overdue = nil
	var lost []*shard
	for _, sh := range s.shards {
		if len(sh.holders) == 0 {
			continue
		}
		sh.holders = slices.DeleteFunc(sh.holders, func(h holder) bool {
			// A worker that is still there never got the shard, so the shard is not to blame.
			gone := s.workers[h.worker.GetId()] != h.worker
			if gone {
				sh.lostWorkers++
			}
			return gone || !now.Before(h.deadline) && !h.worker.seen.Before(h.deadline)
		})
		if n := len(sh.holders); n == 0 {
			lost = append(lost, sh)
		} else if n < maxCopies && now.After(sh.holders[n-1].due) {
			s.overdue = append(s.overdue, sh)
		}
	}
	// Map order would spoil replay.
	byID := func(a, b *shard) int { return cmp.Compare(a.GetId(), b.GetId()) }
	slices.SortFunc(s.overdue, byID)
	slices.SortFunc(lost, byID)
	for _, sh := range lost {
		if err := s.requeue(sh); err != nil {
			return err
		}
	}
	return nil
}

// requeue deals a lost shard again. One that keeps losing workers is split, to find the cell that kills them.
func (s *Scheduler) requeue(sh *shard) error {
	tasks := sh.GetTasks()
	if sh.lostWorkers < suspectAfter || len(tasks) == 1 && (len(tasks[0].GetRules()) == 1 || s.begun[tasks[0]]) {
		if sh.lostWorkers >= poisonAfter {
			return PoisonError{tasks[0]}
		}
		s.retry = append(s.retry, sh)
		return nil
	}
	delete(s.shards, sh.GetId())
	if len(tasks) == 1 {
		t := tasks[0]
		tasks = nil
		for rules := range slices.Chunk(t.GetRules(), 1) {
			tasks = append(tasks, subtask(t, rules, t.GetFirst(), t.GetEnd(), t.GetExact()))
		}
	}
	for some := range slices.Chunk(tasks, (len(tasks)+63)/64) {
		part := s.newShard(some)
		part.lostWorkers = suspectAfter
		s.retry = append(s.retry, part)
	}
	return nil
}

// Workers lists the workers heard from within a lease.
func (s *Scheduler) Workers() []*pb.WorkerStatus {
	list := make([]*pb.WorkerStatus, 0, len(s.workers))
	for _, w := range slices.SortedFunc(maps.Values(s.workers), func(a, b *worker) int {
		return cmp.Or(cmp.Compare(a.GetHost(), b.GetHost()), cmp.Compare(a.GetId(), b.GetId()))
	}) {
		speed := float64(w.GetThreads()) * w.steps / max(w.measured, 1e-9)
		list = append(list, &pb.WorkerStatus{
			Host: w.GetHost(), Threads: w.GetThreads(), Kernel: w.GetKernel(), StepsPerSecond: speed,
		})
	}
	return list
}
