package kernel

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// sequence is a schedule or an average, as a program and as a function.
type sequence struct {
	build func(b *program.Builder, step program.Value) program.Value
	at    func(step float64) float64
}

func (s *sequence) program() *pb.Program {
	if s == nil {
		return nil
	}
	var b program.Builder
	return b.Program(s.build(&b, b.Input(0)))
}

func (s *sequence) value(step int) float64 {
	if s == nil {
		return 1
	}
	return s.at(float64(step))
}

var rootDecay = &sequence{
	func(b *program.Builder, step program.Value) program.Value {
		return b.Apply(pb.Operation_OPERATION_POWER, step, b.Constant(-0.5))
	},
	func(step float64) float64 { return 1 / math.Sqrt(step) },
}

func ema(q float64) *sequence {
	return &sequence{
		func(b *program.Builder, _ program.Value) program.Value { return b.Constant(1 - q) },
		func(float64) float64 { return 1 - q },
	}
}

// tail averages the iterates after so many steps.
func tail(after float64) *sequence {
	return &sequence{
		func(b *program.Builder, step program.Value) program.Value {
			since := b.Apply(pb.Operation_OPERATION_SUBTRACT, step, b.Constant(after))
			count := b.Apply(pb.Operation_OPERATION_MAX, b.Constant(1), since)
			return b.Apply(pb.Operation_OPERATION_DIVIDE, b.Constant(1), count)
		},
		func(step float64) float64 { return 1 / max(1, step-after) },
	}
}

// restarts begins the average anew at every seventh step.
var restarts = &sequence{
	func(b *program.Builder, step program.Value) program.Value {
		weeks := b.Apply(pb.Operation_OPERATION_FLOOR, b.Apply(pb.Operation_OPERATION_DIVIDE, step, b.Constant(7)))
		whole := b.Apply(pb.Operation_OPERATION_MULTIPLY, weeks, b.Constant(7))
		day := b.Apply(pb.Operation_OPERATION_SUBTRACT, step, whole)
		return b.Apply(pb.Operation_OPERATION_POWER, b.Constant(0.5), day)
	},
	func(step float64) float64 { return math.Pow(0.5, math.Mod(step, 7)) },
}

func scheduled(f *pb.Family, schedule, average *sequence) *pb.Family {
	f.Schedule = schedule.program()
	f.Average = average.program()
	return f
}

// trainScheduled is the update rule with a schedule, and returns the average.
func (p naive) trainScheduled(r *pb.Rule, schedule, average *sequence, rows []uint32, batch int) []float64 {
	d := len(p.wstar)
	w, previous, z, mean := make([]float64, d), make([]float64, d), make([]float64, d), make([]float64, d)
	step := 0
	for some := range slices.Chunk(rows, batch) {
		step++
		eta := r.GetEta() * schedule.value(step)
		for j := range w {
			z[j] = w[j] + r.GetAlpha()*(w[j]-previous[j])
			w[j], previous[j] = w[j]+r.GetBeta()*(w[j]-previous[j])-eta*r.GetRidge()*z[j], w[j]
		}
		for _, i := range some {
			x := p.x.RawRowView(int(i))
			floats.AddScaled(w, -eta/float64(batch)*(floats.Dot(x, z)-p.y[i]), x)
		}
		floats.Scale(1-average.value(step), mean)
		floats.AddScaled(mean, average.value(step), w)
	}
	return mean
}

var timings = [][2]*sequence{
	{rootDecay, nil}, {nil, tail(0)}, {rootDecay, tail(30)}, {nil, ema(0.1)}, {rootDecay, ema(0.999)}, {nil, restarts},
}

func TestScheduledExactRiskIsTheMeanOverEverySequenceOfRows(t *testing.T) {
	f := scheduled(riskFamily(3, 2, replacement, 5), rootDecay, tail(2))
	p := naiveOf(Prepare(f.GetProblem(), 0, nil))
	sum := 0.0
	for code := range uint32(243) {
		rows := []uint32{code % 3, code / 3 % 3, code / 9 % 3, code / 27 % 3, code / 81}
		sum += p.risk(p.trainScheduled(testRules[2], rootDecay, tail(2), rows, 1), p.wstar) / 243
	}
	near(t, "exact_risk", riskPoints(t, f, testRules[2], 0)[0].Exact, sum, 1e-12)
}

func TestEveryWayToDrawFreshSamplesMeetsTheExactRisk(t *testing.T) {
	for i, c := range []struct {
		d, batch int
		law      pb.Law
	}{{5, 2, allLaws[2]}, {70, 1, allLaws[0]}, {70, 3, allLaws[3]}, {40, 2, allLaws[0]}, {2, 500, allLaws[0]}} {
		for k, r := range testRules {
			pair := timings[(i+k)%len(timings)]
			f := scheduled(riskFamily(0, c.d, fresh, 1, 35), pair[0], pair[1])
			f.Batch = uint32(c.batch)
			f.Problem.Laws = []pb.Law{c.law}
			f.Problem.NoiseSd = float64(k % 2)
			for _, p := range riskPoints(t, f, r, 4096) {
				within(t, fmt.Sprint(c, " rule ", k), p.Risk.Value, p.Exact, 4*p.Risk.SE)
			}
		}
	}
}

// An average of weight 1 is the iterate itself, but takes other kernels.
func TestAScheduledFamilySeesTheSamplesOfAPlainOne(t *testing.T) {
	for _, f := range []*pb.Family{riskFamily(0, 3, fresh, 200), riskFamily(9, 20, replacement, 200)} {
		ds := Prepare(f.GetProblem(), 0, nil)
		want := repeatValue(t, ds, f, testRules[2], 17, 0)
		near(t, "q", repeatValue(t, ds, scheduled(f, nil, ema(0)), testRules[2], 17, 0), want, 1e-12)
	}
}
