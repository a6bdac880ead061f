package sched

import (
	"maps"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// A snapshot is of use only to the very task that made it. So a task that has one, which is called begun,
// is never cut again, and is put together anew when a later run finds its cells lacking.

// Task returns a task of a shard, or nil if it is no longer wanted.
func (s *Scheduler) Task(id uint64, index int) *pb.Task {
	sh := s.shards[id]
	if sh == nil || index >= len(sh.GetTasks()) {
		return nil
	}
	return sh.GetTasks()[index]
}

// Begin notes that a task of a shard has a snapshot with more steps than before, and returns what Task does.
// The shard's count of lost workers starts again, since one that makes progress is not what kills them.
func (s *Scheduler) Begin(id uint64, index int) *pb.Task {
	t := s.Task(id, index)
	if t != nil {
		s.shards[id].lostWorkers = 0
		s.begun[t] = true
	}
	return t
}

// Begun reports whether a task has a snapshot and no result.
func (s *Scheduler) Begun(t *pb.Task) bool { return s.begun[t] }

// AllBegun lists such tasks, in no order.
func (s *Scheduler) AllBegun() []*pb.Task { return slices.Collect(maps.Keys(s.begun)) }

// Expect tells of a task that an earlier run began. If [Scheduler.Add] is given all its work, it is begun again.
func (s *Scheduler) Expect(t *pb.Task) {
	s.expected[datasetOf(t)] = append(s.expected[datasetOf(t)], t)
}

// resume deals the expected tasks among those of a dataset, and returns the rest of the work.
func (s *Scheduler) resume(tasks []*pb.Task) []*pb.Task {
	if len(s.expected) == 0 {
		return tasks
	}
	dataset := datasetOf(tasks[0])
	for _, earlier := range s.expected[dataset] {
		if t, rest := extractTask(tasks, earlier); t != nil {
			s.begun[t] = true
			s.total += s.queueUncut(t)
			tasks = rest
		}
	}
	delete(s.expected, dataset)
	return tasks
}

// queueUncut makes a shard of one task, which the next worker takes.
func (s *Scheduler) queueUncut(t *pb.Task) (work float64) {
	sh := s.newShard([]*pb.Task{t})
	s.retry = append(s.retry, sh)
	return sh.work
}

// extractTask divides the work of tasks into a task like want and the rest. It returns nil if they lack some of it.
func extractTask(tasks []*pb.Task, want *pb.Task) (extracted *pb.Task, rest []*pb.Task) {
	family := kernel.FamilyID(want.GetFamily(), kernel.NumericsVersion)
	place := map[kernel.ID]int{}
	for i, r := range want.GetRules() {
		place[kernel.RuleID(r)] = i
	}
	rules := make([]*pb.Rule, len(want.GetRules()))
	var repeats, exact uint64
	for _, t := range tasks {
		if t.GetCostly() != want.GetCostly() || t.GetKeep() != want.GetKeep() ||
			kernel.FamilyID(t.GetFamily(), kernel.NumericsVersion) != family {
			rest = append(rest, t)
			continue
		}
		var shared, others []*pb.Rule
		for _, r := range t.GetRules() {
			if i, ok := place[kernel.RuleID(r)]; ok {
				rules[i] = r
				shared = append(shared, r)
			} else {
				others = append(others, r)
			}
		}
		from := min(max(want.GetFirst(), t.GetFirst()), t.GetEnd())
		to := min(max(want.GetEnd(), t.GetFirst()), t.GetEnd())
		repeats += uint64(len(shared)) * (to - from)
		if t.GetExact() {
			exact += uint64(len(shared))
		}
		rest = append(rest,
			subtask(t, shared, t.GetFirst(), from, t.GetExact() && !want.GetExact()),
			subtask(t, shared, to, t.GetEnd(), false),
			subtask(t, others, t.GetFirst(), t.GetEnd(), t.GetExact()))
		extracted = subtask(t, rules, want.GetFirst(), want.GetEnd(), want.GetExact())
	}
	cells := uint64(len(rules))
	if slices.Contains(rules, nil) || repeats != cells*(want.GetEnd()-want.GetFirst()) ||
		want.GetExact() && exact != cells {
		return nil, nil
	}
	return extracted, slices.DeleteFunc(rest, func(t *pb.Task) bool {
		return len(t.GetRules()) == 0 || t.GetFirst() == t.GetEnd() && !t.GetExact()
	})
}
