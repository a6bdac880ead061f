package results

import (
	"maps"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// tally follows the present sweep's progress, from Pending on.
type tally struct {
	total, done uint64
	// rounds has the cells of a precision run that have not stopped, by their key on dataset 0.
	rounds map[unitKey]*round
}

// round is a cell on its way to the next count at which it is tested.
type round struct {
	family *family
	rule   int
	goal   uint64
	// left counts the repeats and exact values that the round still lacks.
	left uint64
}

// Pending calls yield with the work that the store lacks, one problem and dataset at a time.
func (s *Store) Pending(yield func(tasks []*pb.Task)) error {
	t := tally{rounds: map[unitKey]*round{}}
	for rest := s.families; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].problem == rest[0].problem {
			n++
		}
		var cells []*round
		for i := range n {
			for rule := range rest[i].rules {
				cells = append(cells, &round{family: &rest[i], rule: rule})
			}
		}
		if err := s.survey(cells, &t, yield); err != nil {
			return err
		}
		rest = rest[n:]
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally = t
	return nil
}

// survey yields what some cells of one problem lack, and adds them to a tally.
func (s *Store) survey(cells []*round, t *tally, yield func([]*pb.Task)) error {
	stopped := make([]bool, len(cells))
	for i, c := range cells {
		c.goal = s.sweep.GetRepeats()
		if s.sweep.GetPrecision() > 0 {
			state, err := s.readCell(c.family.familyKey, c.family.message, c.family.rules[c.rule])
			if err != nil {
				return err
			}
			c.goal, stopped[i] = state.goal, state.complete
		}
	}
	for dataset := range s.sweep.GetDatasets() {
		var tasks taskList
		err := s.view(func(b *bolt.Bucket) error {
			cursor := b.Cursor()
			for i, c := range cells {
				want, exact := s.share(c.family, c.rule, dataset)
				if want.size() == 0 && !exact {
					continue
				}
				u := readUnit(cursor, c.family.unit(c.family.ids[c.rule], dataset))
				have, err := u.exactValues(s.sweep.GetExact())
				if err != nil {
					return err
				}
				if !stopped[i] {
					t.total += s.sweep.GetRepeats() - c.goal
				}
				want.end = min(want.end, c.goal)
				t.total, t.done = t.total+want.size(), t.done+want.size()
				gaps := u.missing(want, c.goal)
				if exact = exact && have == nil; exact {
					c.left++
					if gaps == nil {
						gaps = []span{{}}
					}
				}
				for k, gap := range gaps {
					t.done, c.left = t.done-gap.size(), c.left+gap.size()
					tasks.add(c, dataset, gap, exact && k == 0, s.sweep.GetExact())
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		if tasks.list != nil {
			yield(tasks.list)
		}
	}
	for _, c := range cells {
		if s.sweep.GetPrecision() > 0 && c.left > 0 {
			t.rounds[c.family.unit(c.family.ids[c.rule], 0)] = c
		}
	}
	return nil
}

// taskList gathers cells of a family that lack the same repeats into one task.
type taskList struct {
	list []*pb.Task
	// open are the tasks of the latest family.
	open []*pb.Task
}

func (l *taskList) add(c *round, dataset uint32, gap span, exact, costly bool) {
	if len(l.open) > 0 && l.open[0].GetFamily() != c.family.message {
		l.open = nil
	}
	i := slices.IndexFunc(l.open, func(t *pb.Task) bool { return span{t.GetFirst(), t.GetEnd()} == gap && t.GetExact() == exact })
	if i < 0 {
		t := &pb.Task{Family: c.family.message, Dataset: dataset, First: gap.first, End: gap.end, Exact: exact, Costly: costly}
		i, l.open, l.list = len(l.open), append(l.open, t), append(l.list, t)
	}
	l.open[i].Rules = append(l.open[i].Rules, c.family.rules[c.rule])
}

// Commit makes the results of tasks from Pending durable, with the list of workers. Each repeat must
// come once. Under precision it yields the next round of every cell that has finished one.
func (s *Store) Commit(tasks []*pb.Task, results []*pb.TaskResult, workers []*pb.WorkerStatus, yield func(tasks []*pb.Task)) error {
	var repeats uint64
	var finished [][]*round
	err := s.update(func(w *writer) error {
		for i, task := range tasks {
			key, count := keyOf(task.GetFamily(), s.sweep.GetNumerics()), results[i].GetEnd()-task.GetFirst()
			var ended []*round
			for j, rule := range task.GetRules() {
				id := kernel.RuleID(rule)
				c, goal := s.rounds[key.unit(id, 0)], s.sweep.GetRepeats()
				if c != nil {
					goal = c.goal
				}
				if err := w.merge(key.unit(id, task.GetDataset()), results[i].GetCells()[j], goal); err != nil {
					return err
				}
				repeats += count
				if c != nil && c.arrive(count, task.GetExact()) {
					ended = append(ended, c)
					delete(s.rounds, key.unit(id, 0))
				}
			}
			if ended != nil {
				finished = append(finished, ended)
			}
		}
		w.header.RepeatsComputed += repeats
		w.header.Workers = workers
		return nil
	})
	if err != nil {
		return err
	}
	// A cell that starts a round is taken out of the tally and counted anew. Unsigned sums may wrap on the way.
	change, datasets := tally{done: repeats, rounds: map[unitKey]*round{}}, uint64(s.sweep.GetDatasets())
	for _, cells := range finished {
		for _, c := range cells {
			change.total, change.done = change.total-s.sweep.GetRepeats()*datasets, change.done-c.goal*datasets
		}
		if err := s.survey(cells, &change, yield); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.total, s.done = s.total+change.total, s.done+change.done
	maps.Copy(s.rounds, change.rounds)
	return nil
}

// arrive counts a result, and reports whether it ends the round.
func (c *round) arrive(repeats uint64, exact bool) bool {
	if c.left -= repeats; exact {
		c.left--
	}
	return c.left == 0
}

// Progress returns the counts of repeats as of the last Pending or Commit, and the workers of that commit.
func (s *Store) Progress() *pb.StatusResponse {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &pb.StatusResponse{
		RepeatsTotal: s.total, RepeatsDone: s.done, RepeatsComputed: s.header.GetRepeatsComputed(), Workers: s.header.GetWorkers(),
	}
}

// Status surveys a store that no run is using.
func (s *Store) Status() (*pb.StatusResponse, error) {
	state := pb.State_STATE_DONE
	err := s.Pending(func([]*pb.Task) { state = pb.State_STATE_INTERRUPTED })
	status := s.Progress()
	status.State = state
	return status, err
}
