package results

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
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func storeSweep(repeats uint64, problems int) *pb.Sweep {
	spectrum := kernel.NewVector([]float64{1, 0.5})
	s := &pb.Sweep{Experiment: pb.Experiment_EXPERIMENT_RISK, Numerics: kernel.NumericsVersion, Repeats: repeats, Datasets: 2, Vectors: []*pb.Vector{spectrum}}
	for i := range uint32(problems) {
		p := &pb.Problem{Experiment: s.GetExperiment(), N: 1 + i*i, D: 2, Spectrum: spectrum, Laws: []pb.Law{pb.Law_LAW_GAUSSIAN}, NoiseSd: 1, PriorSd: 1}
		s.Families = append(s.Families, &pb.Family{Problem: p, Checkpoints: []uint64{2, 9}, Batch: 1, Sampling: pb.Sampling_SAMPLING_REPLACEMENT})
		s.Cells = append(s.Cells, &pb.Cell{Family: i, Rule: &pb.Rule{Eta: 0.1}}, &pb.Cell{Family: i, Rule: &pb.Rule{Eta: 0.2}})
	}
	return s
}

// fillStore commits the pending work in seeded pieces and order, and stops after so many commits if that is not negative.
func fillStore(s *Store, seed uint64, commits int) {
	r := rand.New(rand.NewPCG(seed, 0))
	var queue []*pb.Task
	add := func(tasks []*pb.Task) { queue = append(queue, tasks...) }
	for must(0, s.Pending(add)); len(queue) > 0 && commits != 0; commits-- {
		var tasks []*pb.Task
		var results []*pb.TaskResult
		for range 1 + r.IntN(len(queue)) {
			i := r.IntN(len(queue))
			task := queue[i]
			queue[i], queue = queue[len(queue)-1], queue[:len(queue)-1]
			if size := task.GetEnd() - task.GetFirst(); size > 1 && r.IntN(2) == 0 {
				rest := proto.CloneOf(task)
				rest.First, rest.Exact = task.GetFirst()+1+r.Uint64N(size-1), false
				task.End, queue = rest.GetFirst(), append(queue, rest)
			}
			ds := kernel.Prepare(task.GetFamily().GetProblem(), task.GetDataset(), nil)
			tasks, results = append(tasks, task), append(results, ds.Run(context.Background(), task))
		}
		must(0, s.Commit(tasks, results, nil, add))
	}
}

func curvesOf(s *Store) (text, warning string) {
	var out bytes.Buffer
	warning = must(s.Export(context.Background(), "curves", &out))
	return out.String(), warning
}

// finishIn runs a sweep to its end, and returns its curves and status.
func finishIn(dir string, sweep *pb.Sweep, part *pb.Part, seed uint64) (string, *pb.StatusResponse) {
	s := must(Open(context.Background(), dir, sweep, nil, part))
	defer func() { must(0, s.Close()) }()
	fillStore(s, seed, -1)
	text, _ := curvesOf(s)
	return text, s.Progress()
}

func TestHistoryOfAStoreMovesNoByte(t *testing.T) {
	dir, r := t.TempDir(), rand.New(rand.NewPCG(8, 9))
	for step := range uint64(40) {
		sweep := storeSweep(2+r.Uint64N(700), 1+r.IntN(2))
		if step%3 == 0 {
			sweep.Precision = 0.01 + 0.03*r.Float64()
		}
		if step%4 == 1 {
			s := must(Open(t.Context(), dir, sweep, nil, nil))
			fillStore(s, step, 2)
			must(0, s.Close())
			continue
		}
		got, status := finishIn(dir, sweep, nil, step)
		want, fresh := finishIn(t.TempDir(), sweep, nil, step+1000)
		if got != want || status.GetRepeatsDone() != fresh.GetRepeatsComputed() || status.GetRepeatsTotal() != status.GetRepeatsDone() {
			t.Fatalf("step %d: %v and\n%s\nwant %v and\n%s", step, status, got, fresh, want)
		}
	}
}

func TestLostPrefixIsComputedOnce(t *testing.T) {
	dir, sweep := t.TempDir(), storeSweep(64, 1)
	s := must(Open(t.Context(), dir, sweep, nil, nil))
	fillStore(s, 1, -1)
	must(0, s.update(func(w *writer) error { return w.remove(s.keys[0].unit(s.families[0].ids[0], 0).node(span{0, 32})) }))
	must(0, s.Close())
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
	if got, want := must(Check(dir)), uint64(2+4*(1+9+bits.OnesCount(repeats))); got != want {
		t.Errorf("%d records, want %d", got, want)
	}
}

func TestUnfinishedRowIsThatOfFewerRepeats(t *testing.T) {
	partial := 0
	for seed := range uint64(12) {
		s := must(Open(t.Context(), t.TempDir(), storeSweep(500, 1), nil, nil))
		fillStore(s, seed, 2)
		got, warning := curvesOf(s)
		if c := must(s.cellAt(0)); c.repeats > 0 && !c.complete {
			partial++
			if want, _ := finishIn(t.TempDir(), storeSweep(c.repeats, 1), nil, 0); got != want || warning == "" {
				t.Errorf("seed %d: warning %q and\n%s\nwant\n%s", seed, warning, got, want)
			}
		}
		must(0, s.Close())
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
			if share := float64(n) * float64(c.count) / float64(whole.GetRepeatsDone()); c.precision == 0 && (share < 0.75 || share > 1.25) || c.problems == 40 && n%600 != 0 {
				t.Errorf("%v: a part has %d of %d repeats", c, n, whole.GetRepeatsDone())
			}
			computed += n
		}
		s := must(Merge(t.Context(), t.TempDir(), parts))
		if got, _ := curvesOf(s); got != want || computed != whole.GetRepeatsComputed() {
			t.Errorf("%v: the parts computed %d repeats of %d, or their curves differ", c, computed, whole.GetRepeatsComputed())
		}
		must(0, s.Close())
	}
}

func TestDamageIsNeverSilentAndRepairKeepsTheRest(t *testing.T) {
	sweep, source, r := storeSweep(100, 12), t.TempDir(), rand.New(rand.NewPCG(1, 1))
	finishIn(source, storeSweep(40, 5), nil, 0)
	want, whole := finishIn(source, sweep, nil, 0)
	pages := must(openPages(filepath.Join(source, storeFile)))
	must(pages.root())
	must(0, pages.Close())
	sound, noticed := must(os.ReadFile(filepath.Join(source, storeFile))), 0
	for trial := range 260 {
		dir, content, at := t.TempDir(), bytes.Clone(sound), r.IntN(int(pages.pages)*pageSize)
		if trial%2 == 0 {
			at = at/pageSize*pageSize + r.IntN(100) // where a page keeps its structure
		}
		content[at] ^= 1 << r.IntN(8)
		truncated := trial < 10
		if truncated {
			content = sound[:trial*at/10]
		}
		must(0, os.WriteFile(filepath.Join(dir, storeFile), content, 0o666))
		if s, err := OpenReadOnly(dir); err == nil {
			if got, warning := curvesOf(s); got != want && warning == "" {
				t.Fatalf("trial %d: a flip at %d changed the table silently", trial, at)
			}
			must(0, s.Close())
			continue
		} else if !errors.Is(err, errDamaged) {
			t.Fatalf("trial %d: %v", trial, err)
		}
		noticed++
		if aside := must(Repair(t.Context(), dir)); !bytes.Equal(must(os.ReadFile(aside)), content) {
			t.Fatalf("trial %d: the damaged file was not kept", trial)
		}
		if got, status := finishIn(dir, sweep, nil, 0); got != want || !truncated && status.GetRepeatsComputed() > whole.GetRepeatsDone()/8 {
			t.Fatalf("trial %d: after the repair, %v, or the table differs", trial, status)
		}
	}
	if noticed < 60 {
		t.Errorf("only %d flips hit anything", noticed)
	}
}

func TestOwnerOnAnotherHost(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, ownerFile)
	foreign := func(age time.Duration) {
		must(0, os.WriteFile(path, []byte(`{"host": "elsewhere", "pid": 7, "id": "x"}`), 0o666))
		must(0, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
	}
	foreign(0)
	defer time.AfterFunc(500*time.Millisecond, func() { must(0, os.Chtimes(path, time.Time{}, time.Now())) }).Stop()
	if _, err := Open(t.Context(), dir, storeSweep(1, 1), nil, nil); !errors.Is(err, ErrLocked) {
		t.Fatalf("an owner that refreshes its file gave %v", err)
	}
	foreign(ownerSilence)
	s := must(Open(t.Context(), dir, storeSweep(1, 1), nil, nil))
	foreign(0)
	if err := s.Commit(nil, nil, nil, nil); err == nil || !strings.Contains(err.Error(), "taken the folder over") {
		t.Errorf("a replaced owner's commit gave %v", err)
	}
	if must(0, s.Close()); !Owned(dir) {
		t.Error("a replaced owner removed its successor's file")
	}
}

func TestOtherNumericsAndNewerFormatsAreRefused(t *testing.T) {
	dir, other := t.TempDir(), &pb.Numerics{Version: kernel.NumericsVersion, SelfTest: 1}
	s := must(open(t.Context(), dir, storeSweep(1, 1), nil, nil, other))
	must(0, s.Close())
	if _, err := Open(t.Context(), dir, storeSweep(1, 1), nil, nil); err == nil || !strings.Contains(err.Error(), "rounds differently") {
		t.Errorf("another self-test gave %v", err)
	}
	s = must(open(t.Context(), dir, storeSweep(1, 1), nil, nil, other))
	must(0, s.update(func(w *writer) error { w.header.Format++; return nil }))
	must(0, s.Close())
	if _, err := OpenReadOnly(dir); err == nil || !strings.Contains(err.Error(), "newer release") {
		t.Errorf("a newer format gave %v", err)
	}
}
