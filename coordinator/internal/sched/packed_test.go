package sched

import (
	"math/rand/v2"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

func TestPackedBacklogsComeBackAsTheyWentIn(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	families := []*pb.Family{{Batch: 1}, {Batch: 2}}
	rules := []*pb.Rule{{Eta: 1}, {Eta: 2}}
	rare := func() int { return r.IntN(12) / 11 }
	var p packedQueue
	var want [][]*pb.Task
	dataset := uint32(0)
	for step := 0; step < 5000 || len(want) > 0; step++ {
		if step < 5000 && (len(want) == 0 || r.IntN(2) == 0) {
			dataset += uint32(1 + rare() - rare())
			tasks := make([]*pb.Task, 1+step/100%2)
			for i := range tasks {
				tasks[i] = &pb.Task{
					Family: families[rare()], Dataset: dataset, Rules: rules[rare():], First: uint64(rare()),
					End: uint64(5 + rare()), Exact: rare() == 1, Costly: rare() == 1,
				}
			}
			p.push(tasks)
			want = append(want, tasks)
			continue
		}
		got := p.pop().tasks
		if !slices.EqualFunc(got, want[0], func(a, b *pb.Task) bool { return proto.Equal(a, b) }) {
			t.Fatalf("step %d: got %v, want %v", step, got, want[0])
		}
		want = want[1:]
	}
	if b := p.pop(); b != nil {
		t.Errorf("%v is left", b.tasks)
	}
}

func TestUntouchedDatasetsTakeNoRoom(t *testing.T) {
	w := newWorld(0, 0)
	w.add(2, 1000, 10, 1e-3, 0)
	if n := len(w.sched.untouched.list) + len(w.sched.queue); n != 1 {
		t.Errorf("1,000 like datasets wait as %d entries", n)
	}
}
