package program

import (
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

func randomValue(b *Builder, rng *rand.Rand, depth int) Value {
	if depth == 0 {
		numbers := []float64{0, 1, -1, 2, 3, 0.5, 0.01, 700, -1500, math.Pi, 1e300}
		return []Value{b.Input(0), b.Constant(numbers[rng.IntN(len(numbers))])}[rng.IntN(2)]
	}
	all := slices.Sorted(maps.Keys(operations))
	op := append(all, choose)[rng.IntN(len(all)+1)]
	if op == choose {
		condition := randomValue(b, rng, depth-1)
		return b.Apply(op, condition, randomValue(b, rng, depth-1), randomValue(b, rng, rng.IntN(depth)))
	}
	if operations[op].unary != nil {
		return b.Apply(op, randomValue(b, rng, depth-1))
	}
	return b.Apply(op, randomValue(b, rng, depth-1), randomValue(b, rng, rng.IntN(depth)))
}

func TestProofsAgreeWithVisitingEveryStep(t *testing.T) {
	const last = 2000
	rng := rand.New(rand.NewPCG(1, 2))
	steps := make([]float64, last)
	for k := range steps {
		steps[k] = float64(k + 1)
	}
	values := make([]float64, last)
	for range 3000 {
		var b Builder
		p := b.Program(randomValue(&b, rng, 1+rng.IntN(4)))
		NewEvaluator(p, last).Run(values, steps)
		first := rng.IntN(last)
		end := first + 1 + rng.IntN(last-first)
		known := bound(p, interval{steps[first], steps[end-1]}, make([]interval, len(p.GetInstructions())))
		for _, x := range values[first:end] {
			if inside := known.low <= x && x <= known.high; !inside && !math.IsNaN(known.low) {
				t.Fatalf("%v: %v is outside %v", p, x, known)
			}
		}
		most := []float64{1, math.MaxFloat64}[rng.IntN(2)]
		want := slices.IndexFunc(values, func(x float64) bool { return x < 0 || x > most || math.IsNaN(x) }) + 1
		err := new(Prover).Within(p, last, 0, most)
		outside, _ := errors.AsType[*OutsideError](err)
		if want == 0 && err != nil || want > 0 && (outside == nil || outside.Step != uint64(want)) {
			t.Fatalf("%v: got %v, want step %d", p, err, want)
		}
	}
}

func TestAProofGivesUpAtItsLimit(t *testing.T) {
	var b Builder
	p := b.Program(b.Apply(pb.Operation_OPERATION_SUBTRACT, b.Input(0), b.Input(0)))
	prover := Prover{work: maxWork - 1e5}
	if err := prover.Within(p, 1000, 0, 1); err != nil {
		t.Error(err)
	}
	if err := prover.Within(p, 1e12, 0, 1); !errors.Is(err, ErrUndecided) {
		t.Errorf("got %v", err)
	}
}
