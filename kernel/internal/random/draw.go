package random

import (
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Pairs is the number of values that a [Draw] makes at a time: two in each lane.
const Pairs = pairs

// Draw is the sequence of one call of normal, uniform or student in a formula. It has sixteen generators, for as many
// repeats or for the coordinates of one.
type Draw struct {
	// Vector is set if the call gives one.
	Vector bool

	address    Address
	law        pb.Law
	df         float64
	scales     []float64
	generators simd.Generators
}

// DrawsOf returns one for each instruction of a checked program that draws, and nil for the others.
func DrawsOf(p *pb.Program, problem *pb.Problem, dataset uint32, purpose Purpose) []*Draw {
	draws := make([]*Draw, len(p.GetInstructions()))
	for i, in := range p.GetInstructions() {
		kind := slices.Index(feature.DrawOperations, in.GetOperation())
		if kind < 0 {
			continue
		}
		operand := func(k int) float64 { return p.GetInstructions()[in.GetOperands()[k]].GetNumber() }
		d := &Draw{Vector: kind >= 3, address: At(problem, dataset, purpose.Numbered(int(operand(0))))}
		d.law = [...]pb.Law{pb.Law_LAW_GAUSSIAN, pb.Law_LAW_UNIFORM, pb.Law_LAW_UNIFORM}[kind%3]
		if len(in.GetOperands()) > 1 {
			d.df = operand(1)
		}
		draws[i] = d
	}
	return draws
}

// Clone returns a sequence of the same call, for other repeats.
func (d *Draw) Clone() *Draw {
	return &Draw{Vector: d.Vector, address: d.address, law: d.law, df: d.df}
}

// Seed gives lane l the stream of that number plus l.
func (d *Draw) Seed(first uint64) { d.generators = d.address.lanes(first) }

// Hold saves or restores the place in the sequence.
func (d *Draw) Hold(tape *job.Tape) { tape.Hold(&d.generators) }

// Fill draws a multiple of [Pairs] values. The sequence is the same however it is cut into calls.
func (d *Draw) Fill(x []float64) {
	if len(d.scales) < len(x)/pairs {
		d.scales = slices.Repeat([]float64{1}, len(x)/pairs)
	}
	if d.df > 0 {
		d.student(x)
		return
	}
	simd.On.Bits(&d.generators, x)
	run{law: d.law, scales: d.scales[:len(x)/pairs]}.shape(x)
	for j := 0; d.law == pb.Law_LAW_UNIFORM && j < len(x); j++ {
		x[j] = math.Abs(x[j])
	}
}

// student draws by the polar method of Bailey (1994), without its rejection. For U and V uniform on (0, 1),
//
//	cos(πV)·√(df·(U^(−2/df) − 1))
//
// has Student's law.
func (d *Draw) student(x []float64) {
	var uniforms [2 * pairs]float64
	for some := range slices.Chunk(x, pairs) {
		simd.On.Bits(&d.generators, uniforms[:])
		simd.On.Uniform(uniforms[:], []float64{1, 1})
		for j := range some {
			power := -2 * math.Log(math.Abs(uniforms[j])) / d.df
			radius := math.Sqrt(d.df * math.Expm1(power))
			if power > 100 {
				radius = math.Sqrt(d.df) * math.Exp(power/2) // whose square may overflow
			}
			some[j] = math.Cos(math.Pi*uniforms[pairs+j]) * radius
		}
	}
}

// LabelNoise draws that of a problem whose noise is not Gaussian.
type LabelNoise struct {
	sd    float64
	draws []*Draw
	// formula reads the draws as its inputs. It is nil for a law's word, which has one draw and no values.
	formula *program.Evaluator
	values  [][]float64
}

// NewLabelNoise returns nil for Gaussian noise.
func NewLabelNoise(p *pb.Problem, dataset uint32) *LabelNoise {
	n := &LabelNoise{sd: p.GetNoiseSd()}
	if law := p.GetNoiseLaw(); law != 0 {
		n.draws = []*Draw{{address: At(p, dataset, LabelDraws), law: law}}
		return n
	}
	if p.GetNoiseFormula() == nil {
		return nil
	}
	formula := &pb.Program{Instructions: slices.Clone(p.GetNoiseFormula().GetInstructions())}
	for i, d := range DrawsOf(formula, p, dataset, LabelDraws) {
		if d != nil {
			input := float64(len(n.draws))
			formula.Instructions[i] = &pb.Instruction{Operation: pb.Operation_OPERATION_INPUT, Number: input}
			n.draws = append(n.draws, d)
			n.values = append(n.values, make([]float64, pairs))
		}
	}
	n.formula = program.NewEvaluator(formula, pairs)
	return n
}

// Seed is as for a [Draw].
func (n *LabelNoise) Seed(first uint64) {
	for _, d := range n.draws {
		d.Seed(first)
	}
}

// Hold saves or restores the place in the sequence. It does nothing for nil.
func (n *LabelNoise) Hold(tape *job.Tape) {
	for k := 0; n != nil && k < len(n.draws); k++ {
		n.draws[k].Hold(tape)
	}
}

// Fill is as for a [Draw].
func (n *LabelNoise) Fill(x []float64) {
	if n.formula == nil {
		d := n.draws[0]
		if len(d.scales) < len(x)/pairs {
			d.scales = slices.Repeat([]float64{Coordinate{d.law, n.sd}.scale(0)}, len(x)/pairs)
		}
		simd.On.Bits(&d.generators, x)
		run{d.law, Kurtosis(d.law, 0), d.scales[:len(x)/pairs]}.shape(x)
		return
	}
	for some := range slices.Chunk(x, pairs) {
		for k, d := range n.draws {
			d.Fill(n.values[k])
		}
		n.formula.Run(some, n.values...)
		for j := range some {
			some[j] *= n.sd
		}
	}
}

// Labels draws the noise of so many labels of a training set, padded.
func (n *LabelNoise) Labels(count int) []float64 {
	x := make([]float64, (count+pairs-1)/pairs*pairs)
	n.Seed(1 << 62) // far from the repeats of fresh samples
	n.Fill(x)
	clear(x[count:])
	return x[:simd.Pad(count)]
}
