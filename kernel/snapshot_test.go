package kernel

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// contentOf returns what is in the blocks of a task's snapshot.
func contentOf(t *testing.T, task *pb.Task) []byte {
	t.Helper()
	content, err := io.ReadAll(&job.BlockReader{From: bytes.NewReader(task.GetSnapshot()), Sum: checksum(task)})
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// framesOf names the loops in a task's snapshot.
func framesOf(t *testing.T, task *pb.Task) (names []string) {
	t.Helper()
	for rest := contentOf(t, task)[16:]; len(rest) > 0; rest = rest[24+binary.LittleEndian.Uint64(rest[16:]):] {
		names = append(names, string(bytes.TrimRight(rest[:16], "\x00")))
	}
	return names
}

// afterCut runs a task that has been stopped, of whose variables only some per cent arrive.
func afterCut(t *testing.T, ds *Dataset, task *pb.Task, percent int) *pb.TaskResult {
	t.Helper()
	content := contentOf(t, task)
	content = content[:len(content)*percent/100]
	var part bytes.Buffer
	if _, err := (&job.BlockWriter{To: &part, Sum: checksum(task)}).Write(content); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return ds.RunStreaming(ctx, task, &part, func(Pause) { t.Error("half of a state was offered for saving") })
}

// relay computes a task in legs of so many pauses, each from the last one's snapshot and on the next kernel path.
// It adds the innermost frame of every snapshot to seen.
func relay(t *testing.T, ds *Dataset, task *pb.Task, leg int, seen map[string]bool) *pb.TaskResult {
	t.Helper()
	task = proto.CloneOf(task)
	for n := range 200 {
		simd.On = simd.Paths[n%len(simd.Paths)]
		ctx, cancel := context.WithCancel(t.Context())
		pauses := 0
		var saved []byte
		result := ds.RunSaving(ctx, task, func(stopping bool, snapshot func() []byte) {
			pauses++
			if pauses == leg {
				cancel()
			}
			if stopping {
				saved = snapshot()
			}
		})
		cancel()
		if saved == nil && result != nil && result.GetEnd() == task.GetEnd() {
			return result
		}
		if saved == nil || bytes.Equal(saved, task.GetSnapshot()) {
			leg++ // it was stopped in work that is too short to be worth saving
			continue
		}
		var before []byte
		if task.GetSnapshot() != nil {
			before = contentOf(t, task)[8:]
		}
		task.Snapshot = saved
		if bytes.Equal(before, contentOf(t, task)[8:]) {
			t.Fatalf("the steps have risen in %v, and the variables are as they were", framesOf(t, task))
		}
		frames := framesOf(t, task)
		seen[frames[len(frames)-1]] = true
		if n%8 == 0 && afterCut(t, ds, task, (n*37+3)%100) != nil {
			t.Error("a task that was stopped as its snapshot arrived has a result")
		}
	}
	t.Fatal("the legs make no progress")
	return nil
}

// noisy gives a family draws in its update and its labels, a batch that grows, a start and a measure.
func noisy(f *pb.Family) *pb.Family {
	var b program.Builder
	w := b.Input(program.FirstState)
	g := b.Apply(pb.Operation_OPERATION_MEAN, b.Apply(pb.Operation_OPERATION_SAMPLE_GRADIENT, w))
	g = b.Apply(add, g, b.Apply(pb.Operation_OPERATION_NORMALS, b.Constant(0)))
	next := b.Apply(subtract, w, b.Apply(multiply, b.Input(program.Eta), g))
	f.Update = b.Update([]program.State{{Next: next, Vector: true}}, 0)
	f.Measures = &pb.Measures{Update: f.GetUpdate(), Measures: []*pb.Measure{{Program: b.Program(b.Apply(dot, w, w))}}}
	f.Problem.NoiseFormula = b.Program(b.Apply(pb.Operation_OPERATION_STUDENT, b.Constant(0), b.Constant(3)))
	return started(f)
}

// started gives a family a start and a batch that grows.
func started(f *pb.Family) *pb.Family {
	var b program.Builder
	f.Batch = 3
	f.BatchSchedule = b.Program(b.Apply(pb.Operation_OPERATION_CEIL, b.Apply(divide, b.Input(0), b.Constant(200))))
	f.Start = NewVector(powerLaw(int(f.GetProblem().GetD()), -1))
	return f
}

func TestATaskGoesOnFromItsSnapshotsToTheSameBits(t *testing.T) {
	Numerics() // before the path changes
	defer func() { simd.On, job.Turn = simd.Paths[0], job.Millisecond }()
	job.Turn = 1 << 14
	rules := append(slices.Clone(testRules), &pb.Rule{Eta: 0.02}, &pb.Rule{Eta: 0.03}, &pb.Rule{Eta: 9})
	seen := map[string]bool{}
	for kind, f := range append(everyKind(),
		scheduled(riskFamily(0, 300, fresh, 3, 400, 900), rootDecay, tail(9)),
		riskFamily(0, 12, fresh, 3, 9000),
		riskFamily(0, 12, fresh, 1, 1e9),
		updated(scheduled(riskFamily(0, 3, fresh, 3, 600), rootDecay, nil), typedRule(testRules[1], true)),
		noisy(riskFamily(0, 3, fresh, 3, 600)), noisy(riskFamily(0, 70, fresh, 3, 200)),
		noisy(riskFamily(7, 3, pb.Sampling_SAMPLING_CYCLIC, 3, 600)),
		started(scheduled(riskFamily(0, 3000, fresh, 3, 100, 600), rootDecay, nil)),
		started(riskFamily(7, 9, replacement, 3, 190)),
		mixingFamily(powerLaw(40, -1), 3, 50, 300),
	) {
		costly := f.GetSampling() == replacement && job.Last(f) < 200
		task := &pb.Task{Family: f, Rules: rules, First: 3, End: 21, Exact: true, Costly: costly}
		if f.GetSampling() != 0 {
			task.Keep = 9
		}
		if job.Last(f) > 1e6 || f.GetProblem().GetD() > 1000 {
			task.End = task.GetFirst() // too long to simulate
		}
		ds := Prepare(f.GetProblem(), 0, nil)
		for _, exact := range []bool{true, false} {
			task.Exact = exact
			simd.On = simd.Paths[0]
			pauses := 0
			want := ds.RunSaving(t.Context(), task, func(bool, func() []byte) { pauses++ })
			if got := relay(t, ds, task, 1+pauses/23, seen); !proto.Equal(got, want) {
				t.Errorf("kind %d, exact %t: the snapshots have moved a bit", kind, exact)
			}
		}
	}
	for _, loop := range []string{"repeats", "lanes", "particles", "means", "walk", "squaring", "finite", "powers"} {
		if !seen[loop] {
			t.Errorf("no snapshot was taken in the loop %q", loop)
		}
	}
}

func TestABadSnapshotOnlyCostsTime(t *testing.T) {
	task := &pb.Task{Family: riskFamily(64, 80, replacement, 3, 200_000), Rules: testRules[:1], End: 2}
	ds := Prepare(task.GetFamily().GetProblem(), 0, nil)
	var saved []byte
	want := ds.RunSaving(t.Context(), task, func(_ bool, snapshot func() []byte) { saved = snapshot() })
	task.Snapshot = saved
	var shorter bytes.Buffer
	content := contentOf(t, task)
	if _, err := (&job.BlockWriter{To: &shorter, Sum: checksum(task)}).Write(content[:len(content)-8]); err != nil {
		t.Fatal(err)
	}
	flipped := slices.Clone(saved)
	flipped[len(saved)-99] ^= 1
	other := proto.CloneOf(task)
	other.First, other.End = 2, 4
	var ofOther []byte
	ds.RunSaving(t.Context(), other, func(_ bool, snapshot func() []byte) { ofOther = snapshot() })
	for name, bad := range map[string][]byte{
		"flipped": flipped, "cut": saved[:20], "of other repeats": ofOther, "of another layout": shorter.Bytes(),
	} {
		task.Snapshot = bad
		if !proto.Equal(ds.Run(t.Context(), task), want) {
			t.Errorf("a snapshot that is %s has changed the result", name)
		}
	}
}
