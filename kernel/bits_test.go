package kernel

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/summary"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

func everyKind() []*pb.Family {
	swarm := mixingFamily(example8, 3, 50, 170)
	batched := mixingFamily(powerLaw(7, -1), 3, 50, 170)
	swarm.Particles = 21
	batched.Batch = 3
	return []*pb.Family{
		riskFamily(13, 20, replacement, 3, 50, 170), riskFamily(20, 11, replacement, 3, 50, 170),
		riskFamily(13, 20, pb.Sampling_SAMPLING_RESHUFFLE, 3, 50, 170),
		riskFamily(5, 3, pb.Sampling_SAMPLING_CYCLIC, 3, 50, 170),
		riskFamily(2, 9, replacement, 3, 50, 9000), riskFamily(0, 3, fresh, 3, 50, 170),
		scheduled(riskFamily(13, 20, replacement, 3, 50, 170), rootDecay, tail(40)),
		scheduled(riskFamily(2, 9, replacement, 3, 50, 4200), nil, ema(0.2)),
		scheduled(riskFamily(20, 11, replacement, 3, 50, 170), rootDecay, tail(0)),
		scheduled(riskFamily(0, 3, fresh, 3, 50, 170), rootDecay, ema(0.9)), riskFamily(0, 70, fresh, 3, 20, 50),
		edited(riskFamily(0, 9, fresh, 3, 20, 50), func(f *pb.Family) { f.Batch = 8 }),
		featuresFamily(0, 4, 12, -1, fresh, 3, 50, 170), featuresFamily(6, 9, 20, -9, replacement, 3, 50, 170),
		edited(riskFamily(0, 3, fresh, 3, 50, 170), func(f *pb.Family) {
			f.Problem.TestSpectrum = NewVector([]float64{0, 2, 1})
		}),
		updated(riskFamily(5, 3, replacement, 3, 50, 170), signed()),
		updated(scheduled(riskFamily(0, 3, fresh, 3, 50, 170), nil, tail(9)), typedRule(testRules[1], true)),
		mixingFamily(example8, 3, 50, 170), batched, swarm,
	}
}

func manyRules() []*pb.Rule {
	rules := slices.Clone(testRules)
	for k := range 11 {
		rules = append(rules, &pb.Rule{Eta: 0.01 * float64(int(1)<<k)}) // the last ones diverge
	}
	return rules
}

// fold joins nodes along the tree as far as it goes. Only the first failure counts, so the others are dropped.
func fold(nodes []*pb.Summary) (stack []*pb.Summary) {
	failed := false
	for _, s := range nodes {
		if failed {
			s = proto.CloneOf(s)
			s.Failure = nil
		}
		failed = failed || s.GetFailure() != nil
		for n := len(stack) - 1; n >= 0; n-- {
			if stack[n].GetCount() != s.GetCount() || stack[n].GetFirst()%(2*s.GetCount()) != 0 {
				break
			}
			s = Join(stack[n], s)
			stack = stack[:n]
		}
		stack = append(stack, s)
	}
	return stack
}

func TestBitsDependOnNeitherPathNorNeighboursNorSplit(t *testing.T) {
	const repeats = 150
	defer func() { simd.On = simd.Paths[0] }()
	r := rand.New(rand.NewPCG(3, 4))
	rules := manyRules()
	for kind, f := range everyKind() {
		simd.On = simd.Paths[0]
		all := &pb.Task{Family: f, Rules: rules, End: repeats, Exact: true}
		whole := Prepare(f.GetProblem(), 0, nil).Run(t.Context(), all)
		for _, simd.On = range simd.Paths {
			ds := Prepare(f.GetProblem(), 0, nil)
			got := make([]pb.CellResult, len(rules))
			for first, end := uint64(0), uint64(0); first < repeats; first = end {
				end = min(repeats, first+1+r.Uint64N(90))
				for chosen := range slices.Chunk(r.Perm(len(rules)), 1+r.IntN(len(rules))) {
					task := &pb.Task{Family: f, First: first, End: end, Exact: end == repeats}
					for _, i := range chosen {
						task.Rules = append(task.Rules, rules[i])
					}
					for k, cell := range ds.Run(t.Context(), task).GetCells() {
						got[chosen[k]].Summaries = append(got[chosen[k]].Summaries, cell.GetSummaries()...)
						got[chosen[k]].Exact = cell.GetExact()
					}
				}
			}
			for i, want := range whole.GetCells() {
				got[i].Summaries = fold(got[i].GetSummaries())
				if !proto.Equal(&got[i], &pb.CellResult{Summaries: fold(want.GetSummaries()), Exact: want.GetExact()}) {
					t.Errorf("kind %d, rule %v on %s: the bits differ", kind, rules[i], Path())
				}
			}
		}
	}
}

func TestBitsDoNotDependOnOtherCheckpoints(t *testing.T) {
	for kind, f := range append(everyKind(), riskFamily(256, 300, replacement, 1, 3, 20)) {
		alone := proto.CloneOf(f)
		alone.Checkpoints = f.GetCheckpoints()[2:]
		ds := Prepare(f.GetProblem(), 0, nil)
		for _, r := range manyRules() {
			a := summary.Of(outcome(t, ds, f, r, 0, 5).Summary, 2)
			b := summary.Of(outcome(t, ds, alone, r, 0, 5).Summary, 0)
			if a != b {
				t.Errorf("kind %d, rule %v: %v with earlier checkpoints and %v without", kind, r, a, b)
			}
		}
	}
}

func TestCancelledTaskReturnsWholeRepeats(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for kind, f := range everyKind() {
		task := &pb.Task{Family: f, Rules: testRules, First: 3, End: 1 << 30}
		result := Prepare(f.GetProblem(), 0, nil).Run(ctx, task)
		if err := Fits(task, result); err != nil {
			t.Errorf("kind %d: %v", kind, err)
		}
	}
}

// Stores are filed under these. If the self-test moves, so have results: raise NumericsVersion.
func TestIdentityIsThatOfTheRelease(t *testing.T) {
	f := mixingFamily(example8, 10)
	family := FamilyID(f, 1)
	rule := RuleID(lemma9)
	if [4]byte(family[:]) != [4]byte{0x4b, 0xd6, 0xd7, 0x6e} || [4]byte(rule[:]) != [4]byte{0xf7, 0xa0, 0x34, 0xd4} {
		t.Errorf("the IDs have changed to %#v and %#v", family[:4], rule[:4])
	}
	defer func() { simd.On = simd.Paths[0] }()
	for _, simd.On = range simd.Paths {
		// Elsewhere the compiler fuses multiplies and adds, so only the paths of amd64 agree to the bit.
		if got := selfTest(); runtime.GOARCH == "amd64" && got != 0x1a5af215be83ee11 {
			t.Errorf("the self-test on %s is %#x", Path(), got)
		}
	}
}

// CI runs this under the race detector.
func TestThreadsMayShareADataset(t *testing.T) {
	data := seededData(30, 4)
	table := NewTable(data)
	families := append(everyKind(),
		onData(riskFamily(12, 4, replacement, 3, 50), data), onData(mixingFamily(powerLaw(4, -1), 3, 50), data))
	for kind, f := range families {
		var own *Table
		if f.GetProblem().GetData() != nil {
			own = table
		}
		shared := Prepare(f.GetProblem(), 0, own)
		task := &pb.Task{Family: f, Rules: testRules, End: 3, Exact: true}
		var got [4]*pb.TaskResult
		var threads sync.WaitGroup
		for i := range got {
			threads.Go(func() { got[i] = shared.Run(t.Context(), task) })
		}
		threads.Wait()
		want := Prepare(f.GetProblem(), 0, own).Run(t.Context(), task)
		if slices.ContainsFunc(got[:], func(r *pb.TaskResult) bool { return !proto.Equal(r, want) }) {
			t.Errorf("kind %d: a thread's result differs", kind)
		}
	}
}
