package sched

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// unit is a repeat of a rule, or its exact values if repeat is -1.
type unit struct {
	eta    float64
	repeat int
}

func unitsOf(tasks ...*pb.Task) map[unit]int {
	units := map[unit]int{}
	for _, t := range tasks {
		for _, r := range t.GetRules() {
			if t.GetExact() {
				units[unit{r.GetEta(), -1}]++
			}
			for k := t.GetFirst(); k < t.GetEnd(); k++ {
				units[unit{r.GetEta(), int(k)}]++
			}
		}
	}
	return units
}

func TestCarvingKeepsAllTheWorkOnce(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	family := &pb.Family{}
	draw := func(etas ...float64) *pb.Task {
		task := &pb.Task{Family: family, First: rng.Uint64N(3), Exact: rng.IntN(2) == 0}
		task.End = task.GetFirst() + 1 + rng.Uint64N(4)
		for _, eta := range etas {
			task.Rules = append(task.Rules, &pb.Rule{Eta: eta})
		}
		return task
	}
	for range 2000 {
		tasks := []*pb.Task{draw(1, 2), draw(3, 4)}
		want := draw([]float64{2, 3, 1, 5}[:1+rng.IntN(4)]...)
		lacked := unitsOf(tasks...)
		possible := true
		for u := range unitsOf(want) {
			possible = possible && lacked[u] > 0
		}
		extracted, rest := extractTask(tasks, want)
		if possible != (extracted != nil) ||
			possible && (!proto.Equal(extracted, want) || !maps.Equal(unitsOf(append(rest, extracted)...), lacked)) {
			t.Fatalf("%v from %v gave %v and %v", want, tasks, extracted, rest)
		}
	}
}

func TestATaskThatGetsFurtherOutlivesAnyNumberOfWorkers(t *testing.T) {
	s := New(time.Second, 0, testCost)
	task := &pb.Task{Family: &pb.Family{}, Rules: []*pb.Rule{{Eta: 1}, {Eta: 2}}, End: 1}
	s.Expect(task)
	s.Add([]*pb.Task{task})
	now := time.Unix(1, 0)
	for id := range uint64(4 * poisonAfter) {
		hello := &pb.Worker{Id: id, Threads: 1}
		shard := s.Lease(now, hello)
		if !slices.Equal(shard.GetTasks(), s.AllBegun()) || !proto.Equal(s.Begin(shard.GetId(), 0), task) {
			t.Fatalf("worker %d got %v", id, shard)
		}
		if id%7 == 6 {
			s.Finish(now, hello, shard.GetId(), nil, 1) // it has had a signal
		}
		for range 5 {
			now = now.Add(time.Second / 4)
			if err := s.Tick(now); err != nil {
				t.Fatal(err)
			}
		}
	}
}
