package sched

import (
	"slices"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// packedQueue is a queue of backlogs that nobody has begun. A large sweep has a million that differ only in their
// family or dataset, so their tasks are made only as they are dealt.
type packedQueue struct {
	// list has the tasks of each backlog in turn.
	list []packedTask
	// last is how many the last backlog has.
	last int
}

type packedTask struct {
	family *pb.Family
	// template gives the task all but its family and dataset.
	template *pb.Task
	// These are read from the first task of a backlog. It has so many tasks, and is repeated for so many
	// consecutive datasets, starting with this one.
	dataset, datasets, tasks uint32
}

func sameWork(a, b *pb.Task) bool {
	return a.GetFirst() == b.GetFirst() && a.GetEnd() == b.GetEnd() && a.GetExact() == b.GetExact() &&
		a.GetCostly() == b.GetCostly() && a.GetKeep() == b.GetKeep() && slices.Equal(a.GetRules(), b.GetRules())
}

// push adds the tasks of one dataset.
func (p *packedQueue) push(tasks []*pb.Task) {
	before := p.list[len(p.list)-p.last:]
	same := func(a packedTask, t *pb.Task) bool { return a.family == t.GetFamily() && sameWork(a.template, t) }
	dataset := tasks[0].GetDataset()
	if slices.EqualFunc(before, tasks, same) && before[0].dataset+before[0].datasets == dataset {
		before[0].datasets++
		return
	}
	for i, t := range tasks {
		template := t
		if i < len(before) && sameWork(before[i].template, t) {
			template = before[i].template
		}
		p.list = append(p.list, packedTask{t.GetFamily(), template, dataset, 1, uint32(len(tasks))})
	}
	p.last = len(tasks)
}

// pop takes the first backlog, or returns nil if there is none.
func (p *packedQueue) pop() *backlog {
	if len(p.list) == 0 {
		return nil
	}
	first := &p.list[0]
	b := &backlog{make([]*pb.Task, first.tasks)}
	for i := range b.tasks {
		template := p.list[i].template
		t := subtask(template, template.GetRules(), template.GetFirst(), template.GetEnd(), template.GetExact())
		t.Family = p.list[i].family
		t.Dataset = first.dataset
		b.tasks[i] = t
	}
	first.dataset++
	first.datasets--
	if first.datasets == 0 {
		p.list = p.list[first.tasks:]
	}
	if len(p.list) == 0 {
		*p = packedQueue{}
	}
	return b
}
