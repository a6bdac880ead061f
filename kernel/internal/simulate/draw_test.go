package simulate

import (
	"math"
	"math/rand/v2"

	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// This file draws small random tasks over all features.

const (
	add, subtract             = pb.Operation_OPERATION_ADD, pb.Operation_OPERATION_SUBTRACT
	multiply, divide          = pb.Operation_OPERATION_MULTIPLY, pb.Operation_OPERATION_DIVIDE
	grad, dot                 = pb.Operation_OPERATION_GRADIENT, pb.Operation_OPERATION_DOT
	choose, mod               = pb.Operation_OPERATION_SELECT, pb.Operation_OPERATION_MOD
	coordinates, fullGradient = pb.Operation_OPERATION_COORDINATES, pb.Operation_OPERATION_FULL_GRADIENT
	mean, sampleInput         = pb.Operation_OPERATION_MEAN, pb.Operation_OPERATION_SAMPLE_INPUT
	sampleGradient            = pb.Operation_OPERATION_SAMPLE_GRADIENT
	sqrt, abs                 = pb.Operation_OPERATION_SQRT, pb.Operation_OPERATION_ABS
)

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func powerLaw(d int, exponent float64) *pb.Vector {
	v := &pb.Vector{Digest: []byte{byte(-8 * exponent)}}
	for i := range d {
		v.Values = append(v.Values, math.Pow(float64(i+1), exponent))
	}
	return v
}

func randomProblem(r *rand.Rand, fresh bool) (*pb.Problem, *problem.Table) {
	d := oneOf(r, 1, 2, 3+r.IntN(14), 3+r.IntN(40), 64+r.IntN(9))
	p := &pb.Problem{Experiment: pb.Experiment_EXPERIMENT_RISK, Seed: r.Uint64(), D: uint32(d)}
	if !fresh {
		p.N = uint32(1 + r.IntN(2*d+4))
	}
	if r.IntN(5) == 0 {
		p.Data = &pb.DataRef{Rows: p.GetN() + uint32(1+r.IntN(4)), TestRows: oneOf[uint32](r, 0, 7)}
		data := &pb.Data{D: p.GetD(), TestRows: p.GetData().GetTestRows()}
		for range int(p.GetData().GetRows()+data.GetTestRows()) * (d + 1) {
			data.Values = append(data.Values, r.NormFloat64()/math.Sqrt(float64(d)))
		}
		return p, problem.NewTable(data)
	}
	p.Laws = []pb.Law{pb.Law_LAW_GAUSSIAN}
	anyLaw := func() pb.Law { return pb.Law(1 + r.IntN(len(pb.Law_name)-1)) }
	switch r.IntN(7) {
	case 0:
		d += 3
		p.Latent = uint32(d)
	case 1:
		p.TestSpectrum = powerLaw(d, -0.5)
	case 2:
		p.Laws[0] = anyLaw()
	case 3:
		for range d - 1 {
			p.Laws = append(p.Laws, anyLaw())
		}
	}
	p.Spectrum, p.Wstar = powerLaw(d, oneOf(r, -1.5, -2)), oneOf(r, nil, powerLaw(d, -1))
	p.NoiseSd, p.PriorSd = oneOf(r, 0, 0.5), 1
	var b program.Builder
	switch kind := r.IntN(7); {
	case p.GetLatent() > 0:
	case kind == 0:
		p.NoiseLaw = oneOf(r, pb.Law_LAW_RADEMACHER, pb.Law_LAW_UNIFORM, pb.Law_LAW_LAPLACE)
	case kind == 1:
		p.NoiseFormula = b.Program(b.Apply(pb.Operation_OPERATION_STUDENT, b.Constant(0), b.Constant(3)))
	}
	for _, law := range p.GetLaws() {
		if law == pb.Law_LAW_TERNARY {
			p.Kurtosis = 2
		}
	}
	return p, nil
}

// randomFactor is a schedule or an average.
func randomFactor(r *rand.Rand) *pb.Program {
	var b program.Builder
	since := b.Apply(pb.Operation_OPERATION_MAX, b.Constant(1), b.Apply(subtract, b.Input(0), b.Constant(9)))
	return oneOf(r, nil, nil, nil, b.Program(b.Constant(0.9)), b.Program(b.Apply(divide, b.Constant(1), since)),
		b.Program(b.Apply(pb.Operation_OPERATION_POWER, b.Input(0), b.Constant(-0.5))))
}

// linearUpdate is a kind of momentum, whose gradient may be preconditioned.
func linearUpdate(r *rand.Rand, hasSpectrum bool) *pb.Update {
	var b program.Builder
	w, m := b.Input(program.FirstState), b.Input(program.FirstState+1)
	g := b.Apply(grad, b.Apply(subtract, w, b.Apply(multiply, m, b.Constant(0.01))))
	if hasSpectrum && r.IntN(2) == 0 {
		g = b.Apply(multiply, g, b.Apply(sqrt, b.Input(program.Spectrum)))
	}
	if r.IntN(2) == 0 {
		m = b.Apply(choose, b.Apply(mod, b.Input(program.Step), b.Constant(3)), m, b.Constant(0))
	}
	m = b.Apply(add, g, b.Apply(multiply, m, b.Constant(r.Float64()/2)))
	w = b.Apply(subtract, w, b.Apply(multiply, m, b.Input(program.Eta)))
	return b.Update([]program.State{{Next: w, Vector: true}, {Next: m, Vector: true}}, 0)
}

// adam is the update that the machine takes in one pass.
func adam() *pb.Update {
	var b program.Builder
	w, m, v := b.Input(program.FirstState), b.Input(program.FirstState+1), b.Input(program.FirstState+2)
	mix := func(old, x program.Value, kept float64) program.Value {
		return b.Apply(add, b.Apply(multiply, old, b.Constant(kept)), b.Apply(multiply, x, b.Constant(1-kept)))
	}
	g := b.Apply(grad, w)
	m, v = mix(m, g, 0.9), mix(v, b.Apply(multiply, g, g), 0.99)
	step := b.Apply(divide, m, b.Apply(add, b.Apply(sqrt, v), b.Constant(0.01)))
	w = b.Apply(subtract, w, b.Apply(multiply, b.Input(program.Eta), step))
	return b.Update([]program.State{{Next: w, Vector: true}, {Next: m, Vector: true}, {Next: v, Vector: true}}, 0)
}

// randomUpdate has two vectors and a number, and every operation that keeps values of moderate size.
func randomUpdate(r *rand.Rand, hasSpectrum bool) *pb.Update {
	var b program.Builder
	state := func(k int) program.Value { return b.Input(program.FirstState + k) }
	vectors := []program.Value{b.Apply(grad, state(0)), state(0), state(1)}
	if hasSpectrum {
		vectors = append(vectors, b.Input(program.Spectrum))
	}
	numbers := []program.Value{state(2), b.Input(program.Eta), b.Apply(divide, b.Constant(1), b.Input(program.Step))}
	vector := func() program.Value { return vectors[r.IntN(len(vectors))] }
	number := func() program.Value {
		if r.IntN(3) == 0 {
			return b.Constant(r.NormFloat64())
		}
		return numbers[r.IntN(len(numbers))]
	}
	either := func() program.Value { return []func() program.Value{vector, number}[r.IntN(2)]() }
	positive := func(x program.Value) program.Value { return b.Apply(add, b.Apply(abs, x), b.Constant(1)) }
	binary := []pb.Operation{add, subtract, multiply, pb.Operation_OPERATION_MIN, pb.Operation_OPERATION_MAX}
	for range 4 + r.IntN(12) {
		x := vector()
		switch r.IntN(18) {
		case 0:
			x = b.Apply(binary[r.IntN(5)], either(), x)
		case 1:
			x = b.Apply(divide, x, positive(either()))
		case 2:
			x = b.Apply(divide, number(), positive(x))
		case 3:
			exponent := []float64{2, 3, -1, 0.5, -0.5, 0.3}[r.IntN(6)]
			x = b.Apply(pb.Operation_OPERATION_POWER, positive(x), b.Constant(exponent))
		case 4:
			x = b.Apply([]pb.Operation{pb.Operation_OPERATION_NEGATE, pb.Operation_OPERATION_SIGN}[r.IntN(2)], x)
		case 5:
			numbers = append(numbers, b.Apply(divide, b.Apply(dot, x, vector()), positive(b.Apply(dot, x, x))))
		case 6:
			x = b.Apply(grad, b.Apply(multiply, x, number()))
		case 7:
			x = b.Apply(sqrt, b.Apply(abs, b.Apply(add, b.Apply(pb.Operation_OPERATION_BROADCAST, number()), x)))
		case 8:
			x = b.Apply(choose, b.Apply(pb.Operation_OPERATION_LESS, b.Constant(0.0123), either()), x, vector())
		case 9:
			x = b.Apply(oneOf(r, add, multiply), x, b.Apply(oneOf(r, coordinates, pb.Operation_OPERATION_TARGET)))
		case 10:
			first := b.Apply(pb.Operation_OPERATION_ENTRY, x, b.Constant(1))
			odd := b.Apply(mod, b.Input(program.Step), b.Constant(2))
			numbers = append(numbers, b.Apply(choose, odd, first, number()))
		case 11:
			x = b.Apply(fullGradient, x)
		case 13:
			operands := []program.Value{b.Constant(float64(len(vectors))), b.Constant(5)}
			kind := r.IntN(len(feature.DrawOperations))
			x = b.Apply(multiply, x, b.Apply(feature.DrawOperations[kind], operands[:1+kind%3/2]...))
		case 14:
			g := b.Apply(sampleGradient, x)
			x = b.Apply(mean, b.Apply(divide, b.Apply(add, g, vector()), positive(b.Apply(dot, g, g))))
		case 15:
			input := b.Apply(sampleInput)
			r := b.Apply(subtract, b.Apply(dot, input, x), b.Apply(pb.Operation_OPERATION_SAMPLE_LABEL))
			x = b.Apply(mean, b.Apply(divide, b.Apply(multiply, input, r), positive(b.Apply(dot, input, input))))
		case 16:
			loss := b.Apply(mean, b.Apply(pb.Operation_OPERATION_SAMPLE_LOSS, x))
			sometimes := b.Apply(choose, b.Apply(mod, b.Input(program.Step), b.Constant(3)), loss, number())
			x = b.Apply(divide, x, positive(sometimes))
		case 12:
			x = b.Apply(pb.Operation_OPERATION_COS, x)
		default:
			x = b.Apply(binary[r.IntN(5)], x, either())
		}
		vectors = append(vectors, x)
	}
	last := vectors[len(vectors)-1]
	step := b.Apply(multiply, b.Input(program.Eta), b.Apply(add, vectors[0], b.Apply(divide, last, positive(last))))
	return b.Update([]program.State{
		{Next: b.Apply(subtract, state(0), step), Vector: true},
		{Next: b.Apply(divide, vector(), positive(state(1))), Vector: true},
		{Next: b.Apply(pb.Operation_OPERATION_COS, number())},
	}, 0)
}

// measures are squares, which read all that a measure can, and one that is empty.
func measures(f *pb.Family) *pb.Measures {
	var b program.Builder
	w, result := b.Input(program.FirstState), b.Apply(pb.Operation_OPERATION_RESULT)
	square := func(x program.Value) program.Value { return b.Apply(dot, x, x) }
	gap := b.Apply(multiply, b.Apply(subtract, result, b.Apply(pb.Operation_OPERATION_TARGET)), b.Apply(coordinates))
	numbers := b.Apply(add, b.Apply(pb.Operation_OPERATION_RISK), b.Apply(multiply, b.Input(program.Eta), b.Input(0)))
	if f.GetSampling() != pb.Sampling_SAMPLING_FRESH {
		numbers = b.Apply(add, numbers, b.Apply(pb.Operation_OPERATION_TRAIN_LOSS))
	}
	last := w
	if k := len(f.GetUpdate().GetNext()) - 1; k > 0 {
		last = b.Apply(add, w, b.Input(program.FirstState+k))
	}
	return &pb.Measures{Update: f.GetUpdate(), Measures: []*pb.Measure{
		{Program: b.Program(square(b.Apply(fullGradient, last)))}, {},
		{Program: b.Program(b.Apply(multiply, gap, gap)), Vector: true}, {Program: b.Program(numbers)},
	}}
}

func randomTask(r *rand.Rand) (*pb.Task, *problem.Dataset) {
	sampling := oneOf(r, pb.Sampling_SAMPLING_FRESH, pb.Sampling(1+r.IntN(len(pb.Sampling_name)-1)),
		pb.Sampling(1+r.IntN(len(pb.Sampling_name)-1)))
	p, table := randomProblem(r, sampling == pb.Sampling_SAMPLING_FRESH)
	f := &pb.Family{
		Problem: p, Sampling: sampling, Batch: oneOf[uint32](r, 1, 1, 1, 2, 9), Checkpoints: []uint64{0, 1, 6, 37},
		Schedule: randomFactor(r), Average: randomFactor(r),
	}
	var b program.Builder
	switch r.IntN(9) {
	case 0, 1, 2: // as most accelerators need
		f.Batch, f.Average = 1, nil
	case 6: // enough to be drawn as one sample at any d
		f.Batch = map[bool]uint32{true: 64, false: 5}[sampling == pb.Sampling_SAMPLING_FRESH]
	case 3, 4:
		f.Start = powerLaw(int(p.GetD()), -0.25)
	case 5:
		growing := b.Apply(pb.Operation_OPERATION_CEIL, b.Apply(divide, b.Input(0), b.Constant(2)))
		f.Batch, f.BatchSchedule = 7, b.Program(b.Apply(pb.Operation_OPERATION_MIN, growing, b.Constant(7)))
	}
	task := &pb.Task{Family: f, First: r.Uint64N(9)}
	task.End = task.GetFirst() + oneOf[uint64](r, 1, 2, 11, 19)
	rules := oneOf(r, 1, 3, 9)
	switch hasSpectrum := table == nil && p.GetLatent() == 0; r.IntN(6) {
	case 0:
		f.Update = oneOf(r, linearUpdate(r, hasSpectrum), adam())
	case 1, 2:
		f.Update, f.Checkpoints = randomUpdate(r, hasSpectrum), f.GetCheckpoints()[:3] // it may be chaotic
	default:
		if rules == 1 && p.GetD() < 20 && task.GetEnd() < task.GetFirst()+3 {
			f.Checkpoints = append(f.Checkpoints, 4200) // past the first settling
		}
	}
	if r.IntN(2) == 0 {
		f.Measures = measures(f)
	}
	task.Keep = oneOf(r, 0, task.GetFirst()+1, 100)
	plain := r.IntN(2) == 0
	for range rules {
		rule := &pb.Rule{Eta: 0.01 + 0.04*r.Float64()}
		if !plain {
			rule.Alpha, rule.Beta, rule.Ridge = oneOf(r, 0, 0.5), oneOf(r, 0, 0.05, 0.7), oneOf(r, 0, 0, 0.1)
		}
		task.Rules = append(task.Rules, rule)
	}
	return task, problem.NewDataset(p, 0, table)
}
