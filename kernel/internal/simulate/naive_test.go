package simulate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/observe"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/random"
	"github.com/sgdsweep/sgdsweep/kernel/internal/sample"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// naive runs one repeat of a cell straight from the definitions. It shares only the dataset and the samples with the
// paths that it judges.
type naive struct {
	ds   *problem.Dataset
	f    *pb.Family
	rule *pb.Rule
	d    int
	// source and samples are nil for GD.
	source  sample.Source
	samples *sample.Stretch
	draws   []*random.Draw
	inLanes bool
	// x and y are the present sample of a mean.
	x []float64
	y float64

	step                 float64
	w, previous, average []float64
	states               [][]float64
}

func newNaive(ds *problem.Dataset, f *pb.Family, r *pb.Rule) *naive {
	n := &naive{ds: ds.For(feature.NonlinearUpdate), f: f, rule: r}
	n.d = n.ds.Inputs()
	n.w = n.all(0)
	copy(n.w, f.GetStart().GetValues())
	n.previous, n.average = n.w, slices.Clone(n.w)
	n.states = slices.Repeat([][]float64{n.all(0)}, len(f.GetUpdate().GetNext()))
	if f.GetUpdate() != nil {
		n.states[0] = n.w
	}
	return n
}

func (n *naive) sampled(repeat uint64) *naive {
	scheme := sample.SchemeOf(n.f, feature.Of(n.f))
	n.source, n.samples = scheme.New(n.ds, &pb.Task{Family: n.f}, 1, 1)
	n.source.Start(repeat)
	n.inLanes = n.d <= 64 && (scheme == sample.TrainingRows || scheme == sample.NarrowDraws)
	n.draws = random.DrawsOf(n.f.GetUpdate().GetProgram(), n.f.GetProblem(), 0, random.UpdateDraws)
	for _, d := range n.draws {
		if d != nil && n.inLanes {
			d.Seed(repeat)
		} else if d != nil {
			d.Seed(16 * repeat)
		}
	}
	return n
}

func (n *naive) all(x float64) []float64 { return slices.Repeat([]float64{x}, n.d) }

func minus(x, y []float64) []float64 { return floats.SubTo(make([]float64, len(x)), x, y[:len(x)]) }

// inputs returns a drawn vector in the coordinates of the iterate.
func (n *naive) inputs(drawn []float64) []float64 {
	if n.ds.Rotation != nil {
		drawn = n.ds.Rotation.Combine(drawn)
	}
	return drawn[:n.d]
}

// batch returns the inputs and labels of the present step, or for GD the whole training set.
func (n *naive) batch() (xs [][]float64, ys []float64) {
	if n.source == nil {
		for i := range n.ds.X.Rows {
			xs = append(xs, n.ds.X.Row(i)[:n.d])
		}
		return xs, n.ds.Y
	}
	for _, i := range n.samples.Picks[0][1:][:n.batchSize()] {
		x, y := n.samples.Rows[int(i)*n.samples.Stride:][:n.d], n.samples.Y[i]
		if n.ds.X == nil {
			y += floats.Dot(x, n.ds.DrawnTarget[:n.d])
		}
		xs, ys = append(xs, n.inputs(x)), append(ys, y)
	}
	return xs, ys
}

func (n *naive) gradient(z []float64) []float64 {
	g := floats.ScaleTo(n.all(0), n.rule.GetRidge(), z)
	if n.ds.X != nil || n.source != nil && n.samples.Chi == nil {
		xs, ys := n.batch()
		for k, x := range xs {
			floats.AddScaled(g, (floats.Dot(x, z)-ys[k])/float64(len(xs)), x)
		}
		return g
	}
	if n.ds.Rotation != nil {
		z = n.ds.Rotation.Apply(append(slices.Clone(z), make([]float64, 8)...))[:n.d]
	}
	v := minus(z, n.ds.DrawnTarget)
	mean := floats.MulTo(n.all(0), v, n.ds.Spectrum)
	if n.source != nil {
		// A Gaussian batch's gradients add up to χ·Hv + √χ·q·(x − Hv·r/q²).
		x, chi := n.samples.Rows[:n.d], n.samples.Chi[0]
		q := math.Sqrt(floats.Dot(v, mean) + n.ds.Noise*n.ds.Noise)
		floats.Scale(chi-math.Sqrt(chi)*(floats.Dot(x, v)-n.samples.Y[0])/q, mean)
		floats.AddScaled(mean, math.Sqrt(chi)*q, x)
		floats.Scale(1/float64(n.batchSize()), mean)
	}
	floats.Add(g, n.inputs(mean))
	return g
}

// evaluate returns every value of a program, each spread over all the coordinates.
func (n *naive) evaluate(p *pb.Program, inputs [][]float64) (values [][]float64) {
	return n.evaluateAfter(p, inputs, nil)
}

// evaluateAfter is given, within a mean, the values that are the same for every sample.
func (n *naive) evaluateAfter(p *pb.Program, inputs, known [][]float64) (values [][]float64) {
	perSample := program.PerSample(p)
	for i, in := range p.GetInstructions() {
		if known != nil && (i >= len(known) || !perSample[i]) || known == nil && perSample[i] {
			values = append(values, append(slices.Clip(known), make([][]float64, i+1)...)[i])
			continue
		}
		v := n.all(in.GetNumber())
		var x, y []float64
		if operands := in.GetOperands(); operands != nil {
			x, y = values[operands[0]], values[operands[len(operands)-1]]
		}
		switch unary, binary := program.Function(in.GetOperation()); {
		case unary != nil:
			for j := range v {
				v[j] = unary(x[j])
			}
		case binary != nil:
			for j := range v {
				v[j] = binary(x[j], y[j])
			}
		case in.GetOperation() == pb.Operation_OPERATION_INPUT:
			v = inputs[int(in.GetNumber())]
		case in.GetOperation() == dot:
			v = n.all(floats.Dot(x, y))
		case in.GetOperation() == grad:
			v = n.gradient(x)
		case slices.Contains(feature.DrawOperations, in.GetOperation()):
			v = n.draw(n.draws[i])
		case in.GetOperation() == mean && perSample[in.GetOperands()[0]]:
			xs, ys := n.batch()
			for k := range xs {
				n.x, n.y = xs[k], ys[k]
				floats.AddScaled(v, 1/float64(len(xs)), n.evaluateAfter(p, inputs, values)[in.GetOperands()[0]])
			}
		case in.GetOperation() == sampleGradient:
			floats.AddScaled(floats.ScaleTo(v, n.rule.GetRidge(), x), floats.Dot(n.x, x)-n.y, n.x)
		case in.GetOperation() == pb.Operation_OPERATION_SAMPLE_LOSS:
			v = n.all((math.Pow(floats.Dot(n.x, x)-n.y, 2) + n.rule.GetRidge()*floats.Dot(x, x)) / 2)
		case in.GetOperation() == choose:
			for j := range v {
				v[j] = y[j]
				if x[j] != 0 {
					v[j] = values[in.GetOperands()[1]][j]
				}
			}
		case in.GetOperation() == fullGradient:
			v = (&naive{ds: n.ds, f: n.f, rule: n.rule, d: n.d}).gradient(x)
		case in.GetOperation() == pb.Operation_OPERATION_ENTRY:
			v = n.all(x[int(y[0])-1])
		case x == nil && in.GetOperation() != pb.Operation_OPERATION_CONSTANT:
			v = n.word(in.GetOperation())
		case x != nil:
			v = x
		}
		values = append(values, v)
	}
	return values
}

func (n *naive) draw(d *random.Draw) []float64 {
	width, apart := 1, 1
	if d.Vector {
		width = n.d
	}
	if n.inLanes {
		apart = 16
	}
	drawn, v := make([]float64, (width*apart+31)/32*32), n.all(0)
	d.Fill(drawn)
	for j := range v {
		v[j] = drawn[j%width*apart]
	}
	return v
}

func (n *naive) batchSize() int {
	if n.f.GetBatchSchedule() == nil {
		return int(n.f.GetBatch())
	}
	return int(n.factor(n.f.GetBatchSchedule()))
}

// word is the value of an operation without operands.
func (n *naive) word(op pb.Operation) []float64 {
	switch op {
	case sampleInput:
		return n.x
	case pb.Operation_OPERATION_SAMPLE_LABEL:
		return n.all(n.y)
	case coordinates:
		v := n.all(1)
		return floats.CumSum(v, v)
	case pb.Operation_OPERATION_TARGET:
		return n.ds.Wstar[:n.d]
	case pb.Operation_OPERATION_RESULT:
		return n.average
	case pb.Operation_OPERATION_RISK:
		return n.all(n.distance(n.ds.Wstar) + n.ds.Floor)
	case pb.Operation_OPERATION_TRAIN_LOSS:
		return n.all(n.quantities(nil)[observe.TrainLoss])
	default:
		panic(op)
	}
}

// measure returns the present value of a program.
func (n *naive) measure(p *pb.Program) []float64 {
	states := n.states
	if n.f.GetUpdate() == nil {
		states = [][]float64{n.w}
	}
	step := n.step
	n.step = max(step, 1)
	eta := n.rule.GetEta() * n.factor(n.f.GetSchedule())
	n.step = step
	values := n.evaluate(p, append([][]float64{n.all(step), n.all(eta), n.ds.Spectrum}, states...))
	return values[len(values)-1]
}

// factor is the present value of a schedule or an average.
func (n *naive) factor(p *pb.Program) float64 {
	if p == nil {
		return 1
	}
	return n.evaluate(p, [][]float64{n.all(n.step)})[len(p.GetInstructions())-1][0]
}

// advance takes the steps up to t.
func (n *naive) advance(t uint64) {
	for n.step < float64(t) {
		n.step++
		if n.source != nil {
			n.source.Fill(1, n.batchSize())
			n.samples.AsRows()
		}
		eta := n.rule.GetEta() * n.factor(n.f.GetSchedule())
		if u := n.f.GetUpdate(); u != nil {
			inputs := append([][]float64{n.all(n.step), n.all(eta), n.ds.Spectrum}, n.states...)
			values := n.evaluate(u.GetProgram(), inputs)
			for k, next := range u.GetNext() {
				n.states[k] = values[next]
			}
			n.w = n.states[0]
		} else {
			velocity := minus(n.w, n.previous)
			g := n.gradient(floats.AddScaledTo(n.all(0), n.w, n.rule.GetAlpha(), velocity))
			n.w, n.previous = floats.AddScaledTo(n.all(0), n.w, n.rule.GetBeta(), velocity), n.w
			floats.AddScaled(n.w, -eta, g)
		}
		weight := n.factor(n.f.GetAverage())
		floats.Scale(1-weight, n.average)
		floats.AddScaled(n.average, weight, n.w)
	}
}

// distance is ½‖result − centre‖²_H.
func (n *naive) distance(centre []float64) (sum float64) {
	e := minus(n.average, centre)
	for k, weight := range n.ds.Weights {
		along := e[min(k, n.d-1)]
		if n.ds.Axes != nil {
			along = floats.Dot(e, n.ds.Axes.Row(k)[:n.d])
		}
		sum += weight * along * along / 2
	}
	return sum
}

// quantities returns what the repeat records now. gd is nil unless the cell is centred.
func (n *naive) quantities(gd *naive) map[observe.Name]float64 {
	values := map[observe.Name]float64{observe.SampledRisk: n.distance(n.ds.Wstar)}
	if gd != nil {
		values[observe.SampledRisk] = n.distance(gd.average)
	}
	for i := 0; n.f.GetSampling() != pb.Sampling_SAMPLING_FRESH && i < n.ds.X.Rows; i++ {
		residual := floats.Dot(n.ds.X.Row(i)[:n.d], n.average) - n.ds.Y[i]
		values[observe.TrainLoss] += residual * residual / float64(2*n.ds.X.Rows)
	}
	return values
}
