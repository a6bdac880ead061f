// Package lanes runs chains on fresh samples, with repeats across the vector lanes and every draw
// shared by all the rules of a task. It serves the mixing experiment and risk under fresh sampling.
package lanes

import (
	"math/bits"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/random"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/summary"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Chains is one tile for each rule, and the samples that drive them.
type Chains struct {
	Tiles   []simd.Tile
	Samples simd.Samples
	Sampler *random.Sampler
	// Step advances tiles over the samples at the start of Samples.X.
	Step func(s *simd.Samples, tiles []simd.Tile, steps int)
}

// New returns chains in d dimensions. With a target w*, the sampler's last coordinate is label noise.
func New(sampler *random.Sampler, rules []*pb.Rule, d, batch int, target []float64) *Chains {
	c := &Chains{Tiles: make([]simd.Tile, len(rules)), Sampler: sampler, Step: simd.On.ChainsPlain}
	c.Samples = simd.Samples{D: d, Stride: sampler.Stride, Target: make([]float64, d), Dots: simd.Floats(simd.Lanes * batch)}
	if target != nil {
		c.Samples.Noisy, c.Samples.Target = 1, target
	}
	if d <= len(simd.On.ChainsSmall) {
		c.Step = simd.On.ChainsSmall[d-1]
	}
	size := 2 * simd.Lanes * d
	state := simd.Floats(size * len(rules))
	for i, r := range rules {
		c.Tiles[i] = simd.Tile{
			Coefficients: simd.NewCoefficients(r.GetEta(), r.GetAlpha(), r.GetBeta(), r.GetRidge(), batch),
			State:        state[i*size:][:size],
		}
		if r.GetRidge() != 0 || batch > 1 || target != nil {
			c.Step = simd.On.ChainsFull
		}
	}
	return c
}

// Reset puts every chain at rest at 2^exponent·start.
func (c *Chains) Reset(start []float64, exponent float64) {
	first := &c.Tiles[0]
	clear(first.State)
	for l := range simd.Lanes {
		first.Exponent[l] = exponent
		for j, v := range start {
			first.State[2*simd.Lanes*j+l] = v
		}
	}
	for i := 1; i < len(c.Tiles); i++ {
		copy(c.Tiles[i].State, first.State)
		c.Tiles[i].Exponent = first.Exponent
	}
}

// Run is an experiment on Chains.
type Run struct {
	*Chains
	Address     random.Address
	Checkpoints []uint64
	Start       []float64
	Exponent    float64
	// Tend is called at every multiple of Period, a power of two, whatever the checkpoints are.
	Period uint64
	Tend   func(t uint64)
	// Observe records checkpoint k in out, which has a block for each moment of the tree.
	Observe func(k int, out []simd.Block)
}

// Depth is how many levels of the tree are joined lane by lane before the lanes are joined.
// It is less where the blocks are many, to bound their memory. No depth moves a bit.
func Depth(blocks int) int {
	if blocks > 1<<14 {
		return 0
	}
	return 6
}

// Repeats adds the repeats up to end to the tree, or fewer if the pacer stops it.
//
// Within a node, each lane takes its own consecutive repeats, so that nearly all joins are
// between whole vectors.
func (r *Run) Repeats(pacer *job.Pacer, tree *summary.Tree, end uint64) {
	levels := make([][]simd.Block, Depth(tree.Size())+1)
	for tree.End() < end {
		first := tree.End()
		each := max(1, min(summary.NodeAt(first, end)/simd.Lanes, 1<<(len(levels)-1)))
		for g := range each {
			// levels is a binary counter: after pass g it holds a node for each set bit of g + 1.
			top := bits.OnesCount64(g)
			if levels[top] == nil {
				levels[top] = simd.Blocks(tree.Size())
			}
			r.Sampler.Seed(r.Address, first+g, each)
			if !r.pass(pacer, levels[top]) {
				return
			}
			for level := range bits.TrailingZeros64(g + 1) {
				share, spread := simd.Weights(float64(int(1)<<level), float64(int(1)<<level))
				simd.On.Merge(levels[top-1], levels[top], share, spread)
				top--
			}
		}
		for l := 0; l < simd.Lanes && tree.End() < end; l++ {
			moments := tree.Scratch()
			for i := range moments {
				moments[i] = levels[0][i].At(l)
			}
			tree.Add(each, moments)
			if each == 1 && tree.End()%simd.Lanes == 0 && end-tree.End() >= 2*simd.Lanes {
				break // aligned at last: the next repeats can be joined in vectors
			}
		}
	}
}

// pass runs one repeat in every lane.
func (r *Run) pass(pacer *job.Pacer, out []simd.Block) bool {
	r.Reset(r.Start, r.Exponent)
	perStep := len(r.Samples.Dots)
	work := 4 * perStep * r.Samples.D * (len(r.Tiles) + 8)
	var t, left uint64
	for k, stop := range r.Checkpoints {
		for t < stop {
			if left == 0 {
				r.Sampler.Next()
				r.Samples.X, left = r.Sampler.X, uint64(r.Sampler.Stride/perStep)
				if !pacer.Spend(work * int(left)) {
					return false
				}
			}
			steps := min(left, stop-t, r.Period-t&(r.Period-1))
			r.Step(&r.Samples, r.Tiles, int(steps))
			t, left, r.Samples.X = t+steps, left-steps, r.Samples.X[int(steps)*perStep:]
			if t&(r.Period-1) == 0 {
				r.Tend(t)
			}
		}
		r.Observe(k, out)
	}
	return true
}

// Cost fills in what one repeat of such chains costs.
func Cost(c *job.Cost, f *pb.Family, plain bool) {
	d, batch, t := float64(f.GetProblem().GetD()), float64(f.GetBatch()), float64(job.Last(f))
	draw, step := 0.95*d, 0.2*d
	if laws := f.GetProblem().GetLaws(); len(laws) == 1 && laws[0] != pb.Law_LAW_GAUSSIAN && laws[0] != pb.Law_LAW_LAPLACE {
		draw = 0.3 * d
	}
	if !plain {
		draw, step = draw+1, 0.3*d+0.4
	}
	c.Grain = simd.Lanes
	c.Draw = (t*batch*draw + 100) * 1e-9
	c.Repeat = (t*batch*step + float64(c.Quantities)*(1+d/4)) * 1e-9
	c.Fixed += 256 * (d + 1) * batch
	c.PerCell += 256*d + float64(512*c.Quantities*(Depth(c.Quantities)+1))
}
