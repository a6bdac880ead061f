package store_test

import (
	"bytes"
	"context"
	"errors"
	"math/bits"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
	"github.com/sgdsweep/sgdsweep/results/internal/pages"
	"github.com/sgdsweep/sgdsweep/results/internal/plan"
	"github.com/sgdsweep/sgdsweep/results/internal/store"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func storeSweep(repeats uint64, problems int) *pb.Sweep {
	spectrum := kernel.NewVector([]float64{1, 0.5})
	s := &pb.Sweep{
		Experiment: pb.Experiment_EXPERIMENT_RISK, Numerics: kernel.NumericsVersion,
		Repeats: repeats, Datasets: 2, Vectors: []*pb.Vector{spectrum},
	}
	for i := range uint32(problems) {
		p := &pb.Problem{
			Experiment: s.GetExperiment(), N: 1 + i*i, D: 2, Spectrum: spectrum,
			Laws: []pb.Law{pb.Law_LAW_GAUSSIAN}, NoiseSd: 1, PriorSd: 1,
		}
		s.Families = append(s.Families, &pb.Family{
			Problem: p, Checkpoints: []uint64{2, 9}, Batch: 1, Sampling: pb.Sampling_SAMPLING_REPLACEMENT,
		})
		s.Cells = append(s.Cells,
			&pb.Cell{Family: i, Rule: &pb.Rule{Eta: 0.1}}, &pb.Cell{Family: i, Rule: &pb.Rule{Eta: 0.2}})
	}
	return s
}

// fillStore commits the pending work in seeded pieces and order, and stops after so many commits
// if that is not negative.
func fillStore(s *results.Store, seed uint64, commits int) {
	r := rand.New(rand.NewPCG(seed, 0))
	var queue []*pb.Task
	add := func(tasks []*pb.Task) { queue = append(queue, tasks...) }
	must(0, s.Pending(add))
	for ; len(queue) > 0 && commits != 0; commits-- {
		var tasks []*pb.Task
		var done []*pb.TaskResult
		for range 1 + r.IntN(len(queue)) {
			i := r.IntN(len(queue))
			task := queue[i]
			queue[i] = queue[len(queue)-1]
			queue = queue[:len(queue)-1]
			if size := task.GetEnd() - task.GetFirst(); size > 1 && r.IntN(2) == 0 {
				rest := proto.CloneOf(task)
				rest.First = task.GetFirst() + 1 + r.Uint64N(size-1)
				rest.Exact = false
				task.End = rest.GetFirst()
				queue = append(queue, rest)
			}
			ds := kernel.Prepare(task.GetFamily().GetProblem(), task.GetDataset(), nil)
			tasks = append(tasks, task)
			done = append(done, ds.Run(context.Background(), task))
		}
		must(0, s.Commit(tasks, done, nil, add))
	}
}

func curvesOf(s *results.Store) (text, warning string) {
	var out bytes.Buffer
	warning = must(s.Export(context.Background(), "curves", &out))
	return out.String(), warning
}

// finishIn runs a sweep to its end, and returns its curves and status.
func finishIn(dir string, sweep *pb.Sweep, part *pb.Part, seed uint64) (string, *pb.StatusResponse) {
	s := must(results.Open(context.Background(), dir, sweep, nil, part))
	defer func() { must(0, s.Close()) }()
	fillStore(s, seed, -1)
	text, _ := curvesOf(s)
	return text, s.Progress()
}

func TestHistoryOfAStoreMovesNoByte(t *testing.T) {
	dir := t.TempDir()
	r := rand.New(rand.NewPCG(8, 9))
	for step := range uint64(40) {
		sweep := storeSweep(2+r.Uint64N(700), 1+r.IntN(2))
		if step%3 == 0 {
			sweep.Precision = 0.01 + 0.03*r.Float64()
		}
		if step%4 == 1 {
			s := must(results.Open(t.Context(), dir, sweep, nil, nil))
			fillStore(s, step, 2)
			must(0, s.Close())
			continue
		}
		got, status := finishIn(dir, sweep, nil, step)
		want, fresh := finishIn(t.TempDir(), sweep, nil, step+1000)
		if got != want || status.GetRepeatsDone() != fresh.GetRepeatsComputed() ||
			status.GetRepeatsTotal() != status.GetRepeatsDone() {
			t.Fatalf("step %d: %v and\n%s\nwant %v and\n%s", step, status, got, fresh, want)
		}
	}
}

func TestLostPrefixIsComputedOnce(t *testing.T) {
	dir := t.TempDir()
	sweep := storeSweep(64, 1)
	s := must(results.Open(t.Context(), dir, sweep, nil, nil))
	fillStore(s, 1, -1)
	must(0, s.Close())
	records := must(store.Open(t.Context(), dir, sweep, nil, nil, kernel.Numerics()))
	task := &pb.Task{Family: sweep.GetFamilies()[0], Rules: []*pb.Rule{sweep.GetCells()[0].GetRule()}}
	must(0, records.RemoveNode(records.Layout().CellsOf(task)[0].Key(0), plan.Span{End: 32}))
	must(0, records.Close())
	sweep.Precision = 0.9
	for seed := range uint64(6) {
		copied := t.TempDir()
		must(0, os.CopyFS(copied, os.DirFS(dir)))
		if _, status := finishIn(copied, sweep, nil, seed); status.GetRepeatsComputed() != 32 {
			t.Errorf("seed %d: %v, want 32 computed", seed, status)
		}
	}
}

func TestStoreKeepsALogarithmOfTheRepeats(t *testing.T) {
	const repeats = 20_000
	dir := t.TempDir()
	finishIn(dir, storeSweep(repeats, 1), nil, 1)
	// Four units have their exact values, the prefixes from 32 to 8192 and a node for each set bit.
	if got, want := must(results.Check(dir)), uint64(2+4*(1+9+bits.OnesCount(repeats))); got != want {
		t.Errorf("%d records, want %d", got, want)
	}
}

func TestUnfinishedRowIsThatOfFewerRepeats(t *testing.T) {
	partial := 0
	for seed := range uint64(12) {
		dir := t.TempDir()
		s := must(results.Open(t.Context(), dir, storeSweep(500, 1), nil, nil))
		fillStore(s, seed, 2)
		got, warning := curvesOf(s)
		must(0, s.Close())
		records := must(store.OpenReadOnly(t.Context(), dir))
		c := must(records.Layout().Cell(t.Context(), records, 0, func(int, kernel.Outcome) {}))
		if c.Repeats > 0 && !c.Complete {
			partial++
			if want, _ := finishIn(t.TempDir(), storeSweep(c.Repeats, 1), nil, 0); got != want || warning == "" {
				t.Errorf("seed %d: warning %q and\n%s\nwant\n%s", seed, warning, got, want)
			}
		}
		must(0, records.Close())
	}
	if partial == 0 {
		t.Fatal("no seed left an unfinished row")
	}
}

func TestPartsAreDisjointAndNearEqual(t *testing.T) {
	for _, c := range []struct {
		problems  int
		count     uint32
		precision float64
	}{{1, 5, 0}, {3, 4, 0}, {40, 3, 0}, {3, 3, 0.02}} {
		sweep := storeSweep(300, c.problems)
		sweep.Precision = c.precision
		want, whole := finishIn(t.TempDir(), sweep, nil, 0)
		var parts []string
		computed := uint64(0)
		for k := range c.count {
			parts = append(parts, t.TempDir())
			_, status := finishIn(parts[k], sweep, &pb.Part{Index: c.count - k, Count: c.count}, 0)
			n := status.GetRepeatsComputed()
			share := float64(n) * float64(c.count) / float64(whole.GetRepeatsDone())
			if c.precision == 0 && (share < 0.75 || share > 1.25) || c.problems == 40 && n%600 != 0 {
				t.Errorf("%v: a part has %d of %d repeats", c, n, whole.GetRepeatsDone())
			}
			computed += n
		}
		s := must(results.Merge(t.Context(), t.TempDir(), parts))
		if got, _ := curvesOf(s); got != want || computed != whole.GetRepeatsComputed() {
			t.Errorf("%v: the parts computed %d repeats of %d, or their curves differ",
				c, computed, whole.GetRepeatsComputed())
		}
		must(0, s.Close())
	}
}

func TestDamageIsNeverSilentAndRepairKeepsTheRest(t *testing.T) {
	sweep := storeSweep(100, 12)
	source := t.TempDir()
	r := rand.New(rand.NewPCG(1, 1))
	finishIn(source, storeSweep(40, 5), nil, 0)
	want, whole := finishIn(source, sweep, nil, 0)
	records := must(store.OpenReadOnly(t.Context(), source))
	used := must(records.UsedBytes())
	must(0, records.Close())
	sound := must(os.ReadFile(filepath.Join(source, store.StoreFile)))
	noticed := 0
	for trial := range 260 {
		dir := t.TempDir()
		content := bytes.Clone(sound)
		at := r.IntN(used)
		if trial%2 == 0 {
			at = at/pages.Size*pages.Size + r.IntN(100) // where a page keeps its structure
		}
		content[at] ^= 1 << r.IntN(8)
		truncated := trial < 10
		if truncated {
			content = sound[:trial*at/10]
		}
		must(0, os.WriteFile(filepath.Join(dir, store.StoreFile), content, 0o666))
		if s, err := results.OpenReadOnly(dir); err == nil {
			if got, warning := curvesOf(s); got != want && warning == "" {
				t.Fatalf("trial %d: a flip at %d changed the table silently", trial, at)
			}
			must(0, s.Close())
			continue
		} else if !errors.Is(err, store.ErrDamaged) {
			t.Fatalf("trial %d: %v", trial, err)
		}
		noticed++
		if aside := must(results.Repair(t.Context(), dir)); !bytes.Equal(must(os.ReadFile(aside)), content) {
			t.Fatalf("trial %d: the damaged file was not kept", trial)
		}
		got, status := finishIn(dir, sweep, nil, 0)
		if got != want || !truncated && status.GetRepeatsComputed() > whole.GetRepeatsDone()/8 {
			t.Fatalf("trial %d: after the repair, %v, or the table differs", trial, status)
		}
	}
	if noticed < 60 {
		t.Errorf("only %d flips hit anything", noticed)
	}
}

func TestOtherNumericsAndNewerFormatsAreRefused(t *testing.T) {
	dir := t.TempDir()
	other := &pb.Numerics{Version: kernel.NumericsVersion, SelfTest: 1}
	s := must(store.Open(t.Context(), dir, storeSweep(1, 1), nil, nil, other))
	must(0, s.Close())
	_, err := results.Open(t.Context(), dir, storeSweep(1, 1), nil, nil)
	if err == nil || !strings.Contains(err.Error(), "rounds differently") {
		t.Errorf("another self-test gave %v", err)
	}
	s = must(store.Open(t.Context(), dir, storeSweep(1, 1), nil, nil, other))
	must(0, s.RaiseFormat())
	must(0, s.Close())
	if _, err := results.OpenReadOnly(dir); err == nil || !strings.Contains(err.Error(), "newer release") {
		t.Errorf("a newer format gave %v", err)
	}
}
