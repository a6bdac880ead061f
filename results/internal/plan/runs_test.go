package plan_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/coordinator"
	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/plan"
	"github.com/sgdsweep/sgdsweep/results/internal/store"
)

// keeping opens a folder for a sweep of one cell on two datasets, with these further keys.
func keeping(t *testing.T, dir, keys string, keep uint64) *store.Store {
	text := "{experiment: risk, datasets: 2, grid: {n: 4, d: 2, noise_sd: 1, eta: 0.1, t: [1, 2, 3]}, " + keys + "}"
	sweep, _, err := coordinator.Load(coordinator.Source{Name: "sweep.yaml", Text: strings.NewReader(text)})
	must(sweep, err).Keep = keep
	s := must(store.Open(t.Context(), dir, sweep, nil, nil, kernel.Numerics()))
	t.Cleanup(func() { must(0, s.Close()) })
	return s
}

// finishAll computes what a store lacks, and returns how many repeats that was.
func finishAll(t *testing.T, s *store.Store) uint64 {
	tally, tasks := survey(t, s, nil)
	for tasks != nil {
		tasks = finish(t, s, tally, tasks...)
	}
	if tally.Done != tally.Total {
		t.Errorf("%d repeats of %d are counted as done", tally.Done, tally.Total)
	}
	return s.Header().GetRepeatsComputed()
}

func cellOf(t *testing.T, s *store.Store) *plan.Cell {
	return must(s.Layout().Cell(t.Context(), s, 0, func(int, kernel.Outcome) {}))
}

// requireRuns compares the stored runs with those of a single task for each dataset.
func requireRuns(t *testing.T, s *store.Store, repeats uint64) {
	t.Helper()
	c := cellOf(t, s)
	for dataset := range uint32(c.Datasets) {
		task := &pb.Task{Family: c.Family, Rules: []*pb.Rule{c.Rule}, Dataset: dataset, End: repeats, Keep: repeats}
		want := kernel.Prepare(c.Family.GetProblem(), dataset, nil).Run(t.Context(), task).GetCells()[0].GetRuns()
		var got []float64
		must(0, c.Runs(s, dataset, func(first uint64, values []float64) error {
			if uint64(len(got)) != 6*first {
				return fmt.Errorf("the piece from repeat %d follows %d values", first, len(got))
			}
			got = append(got, values...)
			return nil
		}))
		if !slices.Equal(got, want) || uint64(len(got)) != 6*repeats {
			t.Fatalf("dataset %d has %d values, which are not those of %d runs", dataset, len(got), repeats)
		}
	}
}

func TestRunsThatComeInAnyPiecesAreStoredOnceAndSurviveAMerge(t *testing.T) {
	var parts []string
	for _, spans := range [][][2]uint64{{{5, 9}, {0, 3}, {2, 7}, {20000, 30000}}, {{8, 20001}}} {
		s := keeping(t, t.TempDir(), "repeats: 30000", 25000)
		tally, tasks := survey(t, s, nil)
		for _, span := range spans {
			for _, task := range tasks {
				task.First, task.End = span[0], span[1]
			}
			finish(t, s, tally, tasks...)
		}
		if parts == nil {
			requireRuns(t, s, 9)
		}
		parts = append(parts, s.Dir())
		must(0, s.Close())
	}
	merged, _, err := store.Merge(t.Context(), t.TempDir(), parts, func(*pb.Sweep) error { return nil })
	requireRuns(t, must(merged, err), 25000)
	must(0, merged.Close())
	must(store.Check(t.Context(), merged.Dir()))
}

func TestRaisingKeepComputesOnlyTheRunsThatAreLacking(t *testing.T) {
	for _, keys := range []string{"repeats: 100", "repeats: 100000, precision: 0.05"} {
		dir := t.TempDir()
		s := keeping(t, dir, keys, 10)
		finishAll(t, s)
		before := cellOf(t, s)
		requireRuns(t, s, 10)
		must(0, s.Close())
		for _, step := range []struct{ keep, computed uint64 }{{27, 17}, {3, 0}, {27, 0}} {
			s = keeping(t, dir, keys, step.keep)
			if complete := cellOf(t, s).Complete; complete != (step.computed == 0) {
				t.Errorf("%s, keep %d: Complete is %v", keys, step.keep, complete)
			}
			if computed := finishAll(t, s); computed != 2*step.computed {
				t.Errorf("%s, keep %d: %d repeats were computed", keys, step.keep, computed)
			}
			if after := cellOf(t, s); !after.Complete || !proto.Equal(after.First.Summary, before.First.Summary) {
				t.Errorf("%s, keep %d: the summary has changed", keys, step.keep)
			}
			requireRuns(t, s, step.keep)
			must(0, s.Close())
		}
	}
}

func TestDamagedRunsAreFoundAndComputedAgain(t *testing.T) {
	dir := t.TempDir()
	s := keeping(t, dir, "repeats: 15000", 15000)
	finishAll(t, s)
	var someRuns []byte
	must(0, cellOf(t, s).Runs(s, 1, func(_ uint64, values []float64) (err error) {
		someRuns, err = binary.Append(nil, binary.LittleEndian, values[12000:12060])
		return err
	}))
	must(0, s.Close())
	path := filepath.Join(dir, store.File)
	must(0, os.WriteFile(path, bytes.ReplaceAll(must(os.ReadFile(path)), someRuns, make([]byte, len(someRuns))), 0o600))
	if _, err := store.Check(t.Context(), dir); err == nil {
		t.Fatal("the damage was not found")
	}
	must(store.Repair(t.Context(), dir))
	s = keeping(t, dir, "repeats: 15000", 15000)
	if computed := finishAll(t, s); computed == 0 || computed > 6000 {
		t.Errorf("%d repeats were computed for one lost record", computed)
	}
	requireRuns(t, s, 15000)
}
