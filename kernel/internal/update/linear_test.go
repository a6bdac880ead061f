package update

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/linear"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// preconditioner is a factor of the gradient, as a program and as a function.
type preconditioner struct {
	build func(b *program.Builder) program.Value
	at    func(variance, step float64) float64
}

func (p preconditioner) update() *pb.Update {
	const multiply = pb.Operation_OPERATION_MULTIPLY
	var b program.Builder
	w := b.Input(program.FirstState)
	size := b.Apply(multiply, b.Input(program.Eta), p.build(&b))
	gradient := b.Apply(pb.Operation_OPERATION_GRADIENT, w)
	next := b.Apply(pb.Operation_OPERATION_SUBTRACT, w, b.Apply(multiply, size, gradient))
	return b.Update([]program.State{{Next: next, Vector: true}}, 0)
}

func power(exponent float64) preconditioner {
	return preconditioner{
		func(b *program.Builder) program.Value {
			return b.Apply(pb.Operation_OPERATION_POWER, b.Input(program.Spectrum), b.Constant(exponent))
		},
		func(variance, _ float64) float64 { return math.Pow(variance, exponent) },
	}
}

// band is 1, but 0 within width of a centre, which moves by drift at each step.
func band(centre, width, drift float64) preconditioner {
	const subtract = pb.Operation_OPERATION_SUBTRACT
	return preconditioner{
		func(b *program.Builder) program.Value {
			off := b.Apply(subtract, b.Input(program.Spectrum), b.Constant(centre))
			if drift != 0 {
				moved := b.Apply(pb.Operation_OPERATION_MULTIPLY, b.Input(program.Step), b.Constant(drift))
				off = b.Apply(subtract, off, moved)
			}
			outside := b.Apply(subtract, b.Apply(pb.Operation_OPERATION_ABS, off), b.Constant(width))
			return b.Apply(pb.Operation_OPERATION_MAX, b.Constant(0), b.Apply(pb.Operation_OPERATION_SIGN, outside))
		},
		func(variance, step float64) float64 {
			if math.Abs(variance-centre-step*drift) > width {
				return 1
			}
			return 0
		},
	}
}

// everyCoordinate is the recursion of preconditioned SGD on Gaussian coordinates, without noise in the labels.
func everyCoordinate(p preconditioner, eta, batch float64, all []linear.Coordinate, t uint64) (gd, exact float64) {
	squares, variances := make([]float64, len(all)), make([]float64, len(all))
	sizes := make([]float64, len(all))
	varies := program.Analyse(p.update()).Varies
	for i, c := range all {
		squares[i] = c.Target * c.Target
	}
	for step := range t {
		residual := 0.0
		for i, c := range all {
			residual += c.Variance * (squares[i] + variances[i])
			if step == 0 || varies {
				sizes[i] = eta * p.at(c.Variance, float64(step+1))
			}
		}
		for i, c := range all {
			left := 1 - sizes[i]*c.Variance
			noise := c.Variance * (residual + c.Variance*(squares[i]+variances[i])) / batch
			variances[i] = left*left*variances[i] + sizes[i]*sizes[i]*noise
			if squares[i] *= left * left; squares[i] < 1e-250 {
				squares[i] = 0 // subnormal numbers are slow
			}
		}
	}
	for i, c := range all {
		gd += c.Weight * squares[i] / 2
		exact += c.Weight * (squares[i] + variances[i]) / 2
	}
	return gd, exact
}

func TestNodesStandForEveryCoordinate(t *testing.T) {
	r := rand.New(rand.NewPCG(21, 22))
	plain := preconditioner{
		func(b *program.Builder) program.Value { return b.Constant(1) }, func(_, _ float64) float64 { return 1 },
	}
	for trial := range 30 {
		d := 1000 + r.IntN(1000)
		variance := func(i float64) float64 { return i / float64(d) }
		p, eta, steps := plain, 1.0, uint64(100+r.IntN(200))
		switch trial % 5 {
		case 0: // at the edge of stability
			eta, steps = 2+0.001*float64(r.IntN(3)-1), 10_000
		case 1: // a band so narrow that it falls between the nodes
			p = band(0.2+0.8*r.Float64(), 2/float64(d), 0)
		case 2:
			p = band(0.2+0.7*r.Float64(), 2/float64(d), 1e-6)
		case 3: // a jump, with a spectrum that has one too
			p = band(0, 0.1*r.Float64(), 0)
			variance = func(i float64) float64 { return 1 / i / (1 + 9*math.Floor(i/700)) }
		case 4: // variances that move although they are over 64 octaves down
			p, eta, d = power(-0.9-0.1*r.Float64()), 0.1, 3000
			variance = func(i float64) float64 { return math.Pow(i, -9) }
		}
		var all []linear.Coordinate
		var variances []float64
		for i := range d {
			v := variance(float64(i + 1))
			c := linear.Coordinate{Variance: v, Kurtosis: 3, Target: r.NormFloat64(), Weight: v}
			if trial%5 == 4 || trial%2 == 1 {
				c.Weight = 1
			}
			all, variances = append(all, c), append(variances, v)
		}
		const batch = 1e9
		spectrum := linear.NewSpectrum(slices.Clone(all))
		got, _ := linear.Risks(job.NewPacer(t.Context()), Linear(p.update(), variances, eta, nil, false), spectrum,
			linear.Noise{Batch: batch}, []uint64{steps})
		gd, exact := everyCoordinate(p, eta, batch, all, steps)
		if !(math.Abs(got.GD[0]-gd) <= 1e-9*gd && math.Abs(got.Exact[0]-exact) <= 1e-9*exact) {
			t.Errorf("trial %d has %+v, want %v and %v", trial, got, gd, exact)
		}
	}
}

func TestAFactorBreaksOnlyWhereItChangesBranch(t *testing.T) {
	u := band(5.2, 1.5, 0).update()
	got := breaks(u, program.Analyse(u), []float64{9, 8, 7, 6, 5, 4, 3, 2}, 1, false)
	if fmt.Sprint(got) != "[4 6 7]" {
		t.Errorf("the breaks are %v, want the band's ends and the corner at its centre", got)
	}
}
