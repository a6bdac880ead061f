package sched

import (
	"slices"
	"testing"
	"time"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

func TestDealingPricesEachRuleAFewTimes(t *testing.T) {
	const rules = 20_000
	priced := 0
	w := newWorld(0, 0)
	w.sched.cost = func(t *pb.Task) kernel.Cost {
		priced += len(t.GetRules())
		return testCost(t)
	}
	w.add(rules, 1, 2, 1e-6, 0)
	w.hire()
	if err := w.run(); err != nil {
		t.Fatal(err)
	}
	if priced > 8*rules {
		t.Errorf("%d rules were priced %d times in all", rules, priced)
	}
}

func TestExactValuesAloneAreNotCutByWhatRepeatsWouldCost(t *testing.T) {
	b := backlog{[]*pb.Task{{Rules: make([]*pb.Rule, 8), Exact: true}}}
	piece := b.takePiece(kernel.Cost{Exact: 0.01, Once: 10, Repeat: 1, Grain: 1, PerCell: 1, Quantities: 1}, 1, 1)
	if len(piece.GetRules()) != 8 {
		t.Errorf("a second's work has %d cells of 0.01 s", len(piece.GetRules()))
	}
}

func TestAShardCarriesFewCopiesOfALongProgram(t *testing.T) {
	long := &pb.Program{Instructions: make([]*pb.Instruction, 5000)}
	w := newWorld(0, 0)
	w.sched.cost = func(*pb.Task) kernel.Cost { return kernel.Cost{Repeat: 1e-9, Grain: 1, PerCell: 1, Quantities: 1} }
	b := &backlog{}
	for range 300 {
		f := &pb.Family{Problem: &pb.Problem{}, Update: &pb.Update{Program: long}}
		b.tasks = append(b.tasks, &pb.Task{Family: f, Rules: []*pb.Rule{{}}, End: 1})
	}
	w.sched.queue = append(w.sched.queue, b)
	if n := len(w.sched.Lease(w.clock(), &pb.Worker{Threads: 1}).GetTasks()); n < 1 || n > 3 {
		t.Errorf("a shard has %d tasks of 5000 instructions each", n)
	}
}

// alone has one thread compute everything, and returns the seconds of each shard.
func (w *world) alone(seconds func(*pb.Task) float64) (took []float64) {
	p := &process{hello: &pb.Worker{Threads: 1}}
	for !w.sched.Done() {
		shard := w.sched.Lease(w.clock(), p.hello)
		sum := 0.0
		var results []*pb.TaskResult
		for _, task := range shard.GetTasks() {
			sum += seconds(task)
			results = append(results, &pb.TaskResult{End: task.GetEnd()})
		}
		w.report(p, shard.GetId(), results, sum)
		took = append(took, sum)
	}
	return took
}

func TestCellsThatStopEarlyLengthenOnlyTheirOwnShards(t *testing.T) {
	w := newWorld(0, 0)
	for range 20 {
		w.add(1, 1, 1e6, 0.03, 0)
	}
	stable := w.add(1, 1, 4000, 0.03, 0)[0]
	took := w.alone(func(task *pb.Task) float64 {
		work := taskWork(task, testCost(task))
		if task.GetRules()[0] == stable {
			return work
		}
		return work * 1e-5
	})
	if longest := slices.Max(took); longest > 5 || len(took) > 500 {
		t.Errorf("there were %d shards, and the longest took %.1f s", len(took), longest)
	}
}

func TestSlowStoreLeavesTheShardsOfFewThreadsShort(t *testing.T) {
	w := newWorld(0, 0)
	w.add(1, 1, 1000, 0.03, 0)
	took := w.alone(func(task *pb.Task) float64 {
		w.sched.Stored(time.Minute)
		return taskWork(task, testCost(task))
	})
	if longest := slices.Max(took); longest > 2 {
		t.Errorf("a shard took %.1f s", longest)
	}
}

func TestSuspendedCoordinatorEndsNoLease(t *testing.T) {
	w := newWorld(0, 0)
	w.add(1, 1, 1, 1e5, 0)
	hello := &pb.Worker{Threads: 1}
	held := []uint64{w.sched.Lease(w.clock(), hello).GetId()}
	tick := func(after time.Duration) (dealtAgain bool) {
		w.now += after
		if err := w.sched.Tick(w.clock()); err != nil {
			t.Fatal(err)
		}
		return len(w.sched.retry) > 0
	}
	tick(0)
	for range 2 * poisonAfter {
		if tick(10 * testLease) {
			t.Fatal("the shard was taken from its worker")
		}
		w.sched.Heartbeat(w.clock(), hello, held)
	}
	for range 3 {
		tick(testLease / 4)
	}
	if !tick(testLease / 4) {
		t.Error("a worker that was silent for a lease kept its shard")
	}
}

func TestNextRoundGoesToTheWorkerThatHasItsDataset(t *testing.T) {
	w := newWorld(0, 0)
	w.add(1, 2, 32, 1e-6, 5000)
	workers := []*process{{hello: &pb.Worker{Id: 1, Threads: 1}}, {hello: &pb.Worker{Id: 2, Threads: 1}}}
	for _, p := range workers {
		shard := w.sched.Lease(w.clock(), p.hello)
		w.report(p, shard.GetId(), []*pb.TaskResult{{End: 32}}, 5)
	}
	w.add(1, 2, 64, 1e-6, 5000)
	if task := w.sched.Lease(w.clock(), workers[1].hello).GetTasks()[0]; task.GetDataset() != 1 {
		t.Errorf("the worker that has dataset 1 was dealt dataset %d", task.GetDataset())
	}
}
