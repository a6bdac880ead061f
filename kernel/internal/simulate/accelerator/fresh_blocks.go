package accelerator

import (
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/sample"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simulate/stepping"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const (
	blockSteps = sample.BlockSteps
	// sharingBlock is the most rules that share a block's inner products.
	sharingBlock = 32
)

// freshBlocks runs plain SGD on wide draws, by matrix products.
var freshBlocks = stepping.Path{
	Name: "fresh blocks", Accepts: onAnyProblem | feature.Named("schedule", "average"),
	Suits: func(c *stepping.Case, _ *pb.Rule) bool { return c.Scheme == sample.WideDraws },
	Form:  problem.Errors,
	Cost:  func(c *stepping.Case, _ *pb.Rule) (float64, float64) { return 20 + 0.16*c.D, 32 * (c.D + 8) },
	Runners: func(s *stepping.Shared, rules []int) (runners []stepping.Runner) {
		w := newWorkspace(s, problem.Errors)
		for some := range slices.Chunk(s.Trajectories(rules), sharingBlock) {
			runners = append(runners, w.blocks(some))
		}
		return runners
	},
}

// blockSolver takes the steps of some rules in one repeat.
//
// A block's steps are solved from the inner products of its samples with each other and with the iterates at its
// start. Blocks start at fixed steps, so a checkpoint within one moves no bit.
type blockSolver struct {
	*workspace
	gains []float64
	// vectors has the iterates and then any lags. factors has what each of them gets of each sample.
	vectors, factors *linalg.Matrix
	// gram and seen have the inner products. The latter follow the steps.
	gram, seen *linalg.Matrix
	// These are views of the others, which would be garbage at every block if they were made there.
	samples, taken, takenFactors linalg.Matrix
}

func (w *workspace) blocks(all []stepping.Trajectory) *runner {
	rows := len(all)
	if w.averaged {
		rows *= 2
	}
	p := &blockSolver{
		workspace: w, vectors: linalg.New(rows, w.model.Width), factors: linalg.New(rows, blockSteps),
		gram: linalg.New(blockSteps, blockSteps), seen: linalg.New(len(all), blockSteps),
	}
	r := w.newRunner(all)
	r.kernel, r.scaledLags = p.advance, w.averaged
	for k := range all {
		p.gains = append(p.gains, -w.Rules[all[k].Rule].GetEta())
		r.views[k][position] = contiguous(p.vectors.Row(k))
		if w.averaged {
			r.views[k][lag] = contiguous(p.vectors.Row(len(all) + k))
		}
	}
	return r
}

func (p *blockSolver) advance(steps int) {
	m := &p.model
	p.samples = linalg.Matrix{Data: m.Rows, Rows: blockSteps, Cols: m.Width, Stride: m.Stride}
	first := int(p.Done % blockSteps)
	if first == 0 {
		p.seen.Dots(p.vectors.Top(len(p.gains)), &p.samples)
		p.gram.Dots(&p.samples, &p.samples)
	}
	for k, gain := range p.gains {
		seen := (*[blockSteps]float64)(p.seen.Row(k))
		factors := p.factors.Row(k)
		for t := range steps {
			i := first + t
			factors[t] = (seen[i] - m.Y[i]) * (gain * m.Factors[t])
			for j := i + 1; j < blockSteps; j++ {
				seen[j] += factors[t] * p.gram.Data[i*p.gram.Stride+j]
			}
		}
		if p.averaged {
			lags := p.factors.Row(len(p.gains) + k)
			for t, lagFactor := range m.LagFactors[:steps] {
				lags[t] = factors[t] * lagFactor
			}
		}
	}
	p.taken = *p.samples.Part(first, steps)
	p.takenFactors = *p.factors.Left(steps)
	p.vectors.AddProduct(&p.takenFactors, &p.taken)
}
