package kernel

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const (
	add, subtract    = pb.Operation_OPERATION_ADD, pb.Operation_OPERATION_SUBTRACT
	multiply, divide = pb.Operation_OPERATION_MULTIPLY, pb.Operation_OPERATION_DIVIDE
	grad, dot        = pb.Operation_OPERATION_GRADIENT, pb.Operation_OPERATION_DOT
	sqrt             = pb.Operation_OPERATION_SQRT
)

// typedRule is the built-in rule as an update. With precondition, it divides the gradient by the spectrum's norm
// and takes it back to the size it had, through the spectrum.
func typedRule(r *pb.Rule, precondition bool) *pb.Update {
	var b program.Builder
	w, before := b.Input(program.FirstState), b.Input(program.FirstState+1)
	speed := b.Apply(subtract, w, before)
	g := b.Apply(grad, b.Apply(add, w, b.Apply(multiply, speed, b.Constant(r.GetAlpha()))))
	if precondition {
		spectrum := b.Input(program.Spectrum)
		scale := b.Apply(divide, spectrum, b.Apply(dot, spectrum, spectrum))
		g = b.Apply(divide, b.Apply(multiply, g, scale), scale)
	}
	coasted := b.Apply(add, w, b.Apply(multiply, speed, b.Constant(r.GetBeta())))
	next := b.Apply(subtract, coasted, b.Apply(multiply, b.Input(program.Eta), g))
	return b.Update([]program.State{{Next: next, Vector: true}, {Next: w, Vector: true}}, 0)
}

// signed is w = w − eta·sign(grad(w)).
func signed() *pb.Update {
	var b program.Builder
	w := b.Input(program.FirstState)
	step := b.Apply(multiply, b.Input(program.Eta), b.Apply(pb.Operation_OPERATION_SIGN, b.Apply(grad, w)))
	return b.Update([]program.State{{Next: b.Apply(subtract, w, step), Vector: true}}, 0)
}

func updated(f *pb.Family, u *pb.Update) *pb.Family {
	f = proto.CloneOf(f)
	f.Update = u
	return f
}

func TestTheBuiltInRuleTypedAsAnUpdateAgreesWithIt(t *testing.T) {
	times := []uint64{0, 1, 40, 300}
	batched := func(f *pb.Family) *pb.Family { return edited(f, func(f *pb.Family) { f.Batch = 8 }) }
	held, _, _ := heldOut(6, 9, 8)
	for kind, f := range []*pb.Family{
		riskFamily(7, 12, replacement, times...), batched(riskFamily(12, 5, pb.Sampling_SAMPLING_RESHUFFLE, times...)),
		riskFamily(0, 5, fresh, times...), riskFamily(0, 600, fresh, times...),
		batched(riskFamily(0, 9, fresh, times...)),
		scheduled(batched(riskFamily(0, 3, fresh, times...)), rootDecay, tail(20)),
		scheduled(riskFamily(7, 12, replacement, times...), nil, ema(0.9)),
		featuresFamily(0, 4, 12, -1, fresh, times...), heldOutFamily(held, 6, replacement, times...),
	} {
		var table *Table
		if f.GetProblem().GetData() != nil {
			table = NewTable(held)
		}
		ds := Prepare(f.GetProblem(), 0, table)
		synthetic := f.GetSampling() == fresh && f.GetProblem().GetLatent() == 0
		for i, r := range testRules {
			typed := updated(f, typedRule(r, synthetic && i == 1))
			got := RiskCurve(typed, []Outcome{outcome(t, ds, typed, r, 0, 3)})
			for k, want := range RiskCurve(f, []Outcome{outcome(t, ds, f, r, 0, 3)}) {
				name := fmt.Sprint("kind ", kind, " rule ", i, " at ", times[k])
				near(t, name+" risk", got[k].Risk.Value, want.Risk.Value, 1e-9)
				near(t, name+" gd_risk", got[k].GD.Value, want.GD.Value, 1e-9)
				if f.GetSampling() == fresh {
					near(t, name+" exact_risk", got[k].Exact, want.Exact, 1e-9)
				} else {
					near(t, name+" train_loss", got[k].TrainLoss.Value, want.TrainLoss.Value, 1e-9)
				}
			}
		}
	}
}

func TestALinearUpdateKeepsATinyRiskAtAnyTime(t *testing.T) {
	f := riskFamily(0, 3, fresh, 20_000, 1e12)
	f.Problem.NoiseSd = 0
	want := riskPoints(t, f, testRules[1], 0)
	for k, got := range riskPoints(t, updated(f, typedRule(testRules[1], false)), testRules[1], 0) {
		within(t, "exact_risk", got.Exact, want[k].Exact, 1e-9*want[k].Exact)
	}
	if want[0].Exact > 1e-100 || want[0].Exact == 0 {
		t.Errorf("the risk is %v, which is not tiny", want[0].Exact)
	}
}

func TestSignsAreTakenInTheFilesOwnCoordinates(t *testing.T) {
	for _, size := range [][3]int{{30, 12, 4}, {5, 20, 9}} {
		data, train, test := heldOut(size[0], size[1], size[2])
		f := updated(heldOutFamily(data, size[0], replacement, 50), signed())
		got := RiskCurve(f, []Outcome{outcome(t, Prepare(f.GetProblem(), 0, NewTable(data)), f, testRules[0], 0, 1)})[0]
		w := make([]float64, size[2])
		for _, i := range rowsOf(f, 0, 50) {
			x := train.x.RawRowView(int(i))
			residual := floats.Dot(x, w) - train.y[i]
			for j := range w {
				w[j] -= math.Copysign(testRules[0].GetEta(), residual*x[j])
			}
		}
		near(t, "test_loss", got.TestLoss.Value, test.loss(w), 1e-9)
		near(t, "risk", got.Risk.Value, test.loss(w)-test.loss(test.wstar), 1e-9)
		near(t, "train_loss", got.TrainLoss.Value, train.loss(w), 1e-9)
		if !math.IsNaN(got.GD.Value) || !math.IsNaN(got.Fluctuation.Value) || !math.IsNaN(got.Exact) {
			t.Errorf("an update that is not linear has exact values: %+v", got)
		}
	}
}

// Clipping at a huge size changes nothing, but is not linear. So it runs in the features' own coordinates.
func TestAnUpdateThatIsNotLinearSeesTheSameFeatures(t *testing.T) {
	var b program.Builder
	w := b.Input(program.FirstState)
	clipped := b.Apply(pb.Operation_OPERATION_MIN, b.Apply(grad, w), b.Constant(1e300))
	next := b.Apply(subtract, w, b.Apply(multiply, b.Input(program.Eta), clipped))
	u := b.Update([]program.State{{Next: next, Vector: true}}, 0)
	for _, n := range []int{0, 3, 9} {
		f := featuresFamily(n, 4, 12, -1, pb.Sampling_SAMPLING_RESHUFFLE, 60)
		if n == 0 {
			f.Sampling, f.Batch = fresh, 16
			got := riskPoints(t, updated(f, u), testRules[0], 4096)[0].Risk
			within(t, "risk", got.Value, riskPoints(t, f, testRules[0], 0)[0].Exact, 4*got.SE)
			continue
		}
		near(t, "risk", riskPoints(t, updated(f, u), testRules[0], 2)[0].Risk.Value,
			riskPoints(t, f, testRules[0], 2)[0].Risk.Value, 1e-9)
	}
}

func TestAnUpdateThatTurnsNaNHasDiverged(t *testing.T) {
	var b program.Builder
	w := b.Input(program.FirstState)
	next := b.Apply(pb.Operation_OPERATION_MAX, b.Apply(sqrt, b.Apply(grad, w)), b.Constant(0))
	f := updated(riskFamily(0, 9, fresh, 5, 5000), b.Update([]program.State{{Next: next, Vector: true}}, 0))
	for _, p := range riskPoints(t, f, testRules[0], 20) {
		if p.Diverged != 20 || !math.IsInf(p.Risk.Value, 1) {
			t.Errorf("got %+v", p)
		}
	}
}
