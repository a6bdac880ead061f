package plan_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sgdsweep/sgdsweep/coordinator"
	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/plan"
	"github.com/sgdsweep/sgdsweep/results/internal/store"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// open returns an empty store for a risk sweep with these further keys.
func open(t *testing.T, keys string) *store.Store {
	text := strings.NewReader("{experiment: risk, " + keys + "}")
	sweep, _, err := coordinator.Load(coordinator.Source{Name: "sweep.yaml", Text: text})
	s := must(store.Open(t.Context(), t.TempDir(), must(sweep, err), nil, nil, kernel.Numerics()))
	t.Cleanup(func() { must(0, s.Close()) })
	return s
}

func survey(t *testing.T, s *store.Store, part *pb.Part) (tally *plan.Tally, tasks []*pb.Task) {
	layout := must(plan.NewLayout(t.Context(), s.Layout().Sweep, part))
	tally = must(plan.Survey(t.Context(), layout, s, func(some []*pb.Task) { tasks = append(tasks, some...) }))
	return tally, tasks
}

// finish computes and stores tasks, and returns those of the rounds that follow.
func finish(t *testing.T, s *store.Store, tally *plan.Tally, tasks ...*pb.Task) (next []*pb.Task) {
	var done []*pb.TaskResult
	for _, task := range tasks {
		dataset := kernel.Prepare(task.GetFamily().GetProblem(), task.GetDataset(), nil)
		done = append(done, dataset.Run(t.Context(), task))
	}
	must(0, s.Add(tasks, done, nil, tally.Goal))
	must(0, tally.Advance(tasks, done, func(some []*pb.Task) { next = append(next, some...) }))
	return next
}

// items names each repeat and each set of exact values that tasks ask for, in sorted order.
func items(tasks []*pb.Task) (names []string) {
	for _, task := range tasks {
		for _, rule := range task.GetRules() {
			cell := fmt.Sprint(task.GetFamily().GetProblem().GetN(), rule.GetEta(), task.GetDataset())
			for repeat := task.GetFirst(); repeat < task.GetEnd(); repeat++ {
				names = append(names, fmt.Sprintf("%s: %d", cell, repeat))
			}
			if task.GetExact() {
				names = append(names, cell+": exact")
			}
		}
	}
	return slices.Sorted(slices.Values(names))
}

func TestPendingWorkIsWhatTheStoreLacks(t *testing.T) {
	s := open(t, "repeats: 6, grid: {n: 4, d: 2, eta: [0.1, 0.2], t: 3}")
	tally, tasks := survey(t, s, nil)
	finish(t, s, tally, &pb.Task{Family: tasks[0].GetFamily(), Rules: []*pb.Rule{{Eta: 0.1}}, First: 1, End: 4},
		&pb.Task{Family: tasks[0].GetFamily(), Rules: []*pb.Rule{{Eta: 0.2}}, End: 5, Exact: true})
	tally, tasks = survey(t, s, nil)
	want := []string{"4 0.1 0: 0", "4 0.1 0: 4", "4 0.1 0: 5", "4 0.1 0: exact", "4 0.2 0: 5"}
	if got := items(tasks); !slices.Equal(got, want) || tally.Counts != (plan.Counts{Total: 12, Done: 8}) {
		t.Fatalf("%+v are counted, and pending are %q; want 8 of 12, and %q", tally.Counts, got, want)
	}
	finish(t, s, tally, tasks...)
	if _, tasks = survey(t, s, nil); tasks != nil || tally.Done != 12 {
		t.Errorf("at the end %d repeats are counted, and pending are %q", tally.Done, items(tasks))
	}
}

func TestPartsShareOutAllWorkOnce(t *testing.T) {
	for _, keys := range []string{
		"repeats: 50", "repeats: 7, datasets: 3", "repeats: 0", "repeats: 99, precision: 0.1",
	} {
		s := open(t, keys+", grid: {n: [4, 9], d: 2, eta: [0.1, 0.2], t: 1000}")
		_, whole := survey(t, s, nil)
		for _, count := range []uint32{1, 2, 3, 7, 40} {
			var shared []*pb.Task
			for k := range count {
				_, tasks := survey(t, s, &pb.Part{Index: k + 1, Count: count})
				shared = append(shared, tasks...)
			}
			if got, want := items(shared), items(whole); want == nil || !slices.Equal(got, want) {
				t.Errorf("%s: %d parts have %q, and the whole has %q", keys, count, got, want)
			}
		}
		tally, first := survey(t, s, &pb.Part{Index: 1, Count: 2})
		for first != nil {
			first = finish(t, s, tally, first...)
		}
		if left := must(plan.UnfinishedParts(t.Context(), s.Layout(), s, 2)); !slices.Equal(left, []uint32{2}) {
			t.Errorf("%s: after the first of two parts, %v are unfinished", keys, left)
		}
	}
}

func TestRoundsDoubleUntilThePrecisionOrTheCap(t *testing.T) {
	// The tiny step leaves the repeats alike, so they meet the precision at once. Those of the other never do.
	const most = 5 * kernel.FirstRound
	s := open(t, fmt.Sprintf("repeats: %d, precision: 1e-4, grid: {n: 4, d: 2, eta: [1e-9, 0.2], t: 3}", most))
	tally, tasks := survey(t, s, nil)
	goals := map[float64][]uint64{}
	for tasks != nil {
		anew, surveyed := survey(t, s, nil)
		if anew.Counts != tally.Counts || !slices.Equal(items(surveyed), items(tasks)) {
			t.Fatalf("the tally has %+v and %v, and a survey %+v and %v", tally.Counts, tasks, anew.Counts, surveyed)
		}
		for _, task := range tasks {
			for _, rule := range task.GetRules() {
				goals[rule.GetEta()] = append(goals[rule.GetEta()], task.GetEnd()/kernel.FirstRound)
			}
		}
		tasks = finish(t, s, tally, tasks...)
	}
	want := map[float64][]uint64{1e-9: {1}, 0.2: {1, 2, 4, 5}}
	if !maps.EqualFunc(goals, want, slices.Equal) || tally.Done != most+kernel.FirstRound || tally.Total != tally.Done {
		t.Errorf("the goals are %v times the first round, with %+v; want %v", goals, tally.Counts, want)
	}
}
