// Package lanes runs chains on fresh samples, with repeats across the vector lanes and every draw
// shared by all the rules of a task. It serves the mixing experiment.
package lanes

import (
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/random"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/summary"
	"github.com/sgdsweep/sgdsweep/proto/parameter"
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

// Plain reports whether a rule can take the kernels that leave out ridge and batches.
func Plain(r *pb.Rule, batch int) bool {
	return batch == 1 && parameter.SetsOnly(r, "eta", "alpha", "beta")
}

// New returns chains in d dimensions.
func New(sampler *random.Sampler, rules []*pb.Rule, d, batch int) *Chains {
	c := &Chains{Tiles: make([]simd.Tile, len(rules)), Sampler: sampler}
	c.Samples = simd.Samples{
		D: d, Stride: sampler.Stride, Dots: simd.Floats(simd.Lanes * batch),
	}
	kernel := simd.On.ChainsPlain
	if d <= len(simd.On.ChainsSmall) {
		kernel = simd.On.ChainsSmall[d-1]
	}
	size := 2 * simd.Lanes * d
	state := simd.Floats(size * len(rules))
	for i, r := range rules {
		c.Tiles[i] = simd.Tile{
			Coefficients: simd.NewCoefficients(r.GetEta(), r.GetAlpha(), r.GetBeta(), r.GetRidge(), batch),
			State:        state[i*size:][:size],
		}
		if !Plain(r, batch) {
			kernel = simd.On.ChainsFull
		}
	}
	c.Step = kernel
	if len(rules) > 1 {
		// Tiles take each step in turn, so only as many go together as stay in the first cache.
		c.Step = func(s *simd.Samples, tiles []simd.Tile, steps int) {
			for group := range slices.Chunk(tiles, max(2, min(8, 32/d))) {
				kernel(s, group, steps)
			}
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

// Hold saves or restores the chains, without their samples.
func (c *Chains) Hold(tape *job.Tape) {
	for i := range c.Tiles {
		tape.Hold(c.Tiles[i].State, &c.Tiles[i].Exponent)
	}
}

// Run is an experiment on Chains.
type Run struct {
	*Chains
	Address     random.Address
	Checkpoints []uint64
	Start       []float64
	Exponent    float64
	// Rescale is called at every multiple of Period, a power of two, whatever the checkpoints are.
	Period  uint64
	Rescale func(t uint64)
	// Observe records quantity q in out, which has a block for each tile. The first quantities are
	// observed at their checkpoints, and any further ones at the end.
	Observe func(q int, out []simd.Block)
	// Kept is what Observe carries from one call to the next.
	Kept simd.Moments

	// queue has the blocks observed and not yet filed; filed counts the moments before them.
	queue []simd.Block
	filed int
	// out has the moments of one node of all the lanes, or else of each lane that is in use.
	out    []simd.Moments
	joined bool
}

// queueBlocks is enough to join with full vectors, and little enough to stay in the first cache.
const queueBlocks = 32

// Repeats adds the repeats up to end to the tree, or fewer if the pacer stops it.
func (r *Run) Repeats(pacer *job.Pacer, tree *summary.Tree, end uint64) {
	r.queue = simd.Blocks(queueBlocks + len(r.Tiles))[:0]
	for tree.End() < end {
		first := tree.End()
		nodes, each := min(end-first, simd.Lanes-first%simd.Lanes), uint64(1)
		r.joined = nodes == simd.Lanes
		if r.joined {
			nodes, each = 1, simd.Lanes
		}
		r.out = r.out[:0]
		r.filed = 0
		for range nodes {
			r.out = append(r.out, tree.Scratch())
		}
		r.Sampler.Seed(r.Address, first)
		if !r.pass(pacer, tree.Size()/len(r.Tiles)) {
			return
		}
		for _, moments := range r.out {
			tree.Add(each, moments)
		}
	}
}

func (r *Run) record(q int) {
	n := len(r.queue)
	r.queue = r.queue[:n+len(r.Tiles)]
	r.Observe(q, r.queue[n:])
	if len(r.queue) >= queueBlocks {
		r.file(len(r.queue) &^ (simd.Lanes - 1))
	}
}

// file takes blocks off the queue: a multiple of Lanes, or its last. Where the lanes make up a node,
// it joins them in vectors.
func (r *Run) file(blocks int) {
	if r.joined {
		n := blocks
		for count := 1.0; count < simd.Lanes; n, count = (n+1)/2, 2*count {
			simd.On.Halve(r.queue[:n+n&1], count/2)
		}
		copy(r.out[0][r.filed/simd.Lanes:], r.queue[:n])
	} else {
		for l, moments := range r.out {
			for i := range blocks {
				moments.Set(r.filed+i, r.queue[i].At(l))
			}
		}
	}
	r.queue = r.queue[:copy(r.queue, r.queue[blocks:])]
	r.filed += blocks
}

// pass runs one repeat in every lane.
func (r *Run) pass(pacer *job.Pacer, quantities int) bool {
	r.Reset(r.Start, r.Exponent)
	perStep := len(r.Samples.Dots)
	work := 4 * perStep * r.Samples.D * (len(r.Tiles) + 8)
	var t, left uint64
	k := 0
	defer pacer.Loops.Keep("lanes", func(tape *job.Tape) {
		r.Hold(tape)
		r.Sampler.Hold(tape)
		job.Length(tape, &r.queue)
		tape.Hold(&k, &t, &left, &r.filed, simd.Moments(r.queue).Floats(), r.Kept.Floats())
		for _, moments := range r.out {
			tape.Hold(moments.Floats())
		}
	})()
	r.Samples.X = r.Sampler.X // a snapshot is taken at the start of a block
	for ; k < len(r.Checkpoints); k++ {
		for stop := r.Checkpoints[k]; t < stop; {
			if left == 0 {
				r.Sampler.Next()
				r.Samples.X = r.Sampler.X
				left = uint64(r.Sampler.Stride / perStep)
				if !pacer.CountAtSavePoint(work * int(left)) {
					return false
				}
			}
			steps := min(left, stop-t, r.Period-t&(r.Period-1))
			r.Step(&r.Samples, r.Tiles, int(steps))
			t += steps
			left -= steps
			r.Samples.X = r.Samples.X[int(steps)*perStep:]
			if t&(r.Period-1) == 0 {
				r.Rescale(t)
			}
		}
		r.record(k)
	}
	for q := len(r.Checkpoints); q < quantities; q++ {
		r.record(q)
	}
	if len(r.queue) > 0 {
		r.file(len(r.queue))
	}
	return true
}

// Cost fills in what one repeat of such chains costs.
func Cost(c *job.Cost, f *pb.Family, plain bool) {
	d := float64(f.GetProblem().GetD())
	batch := float64(f.GetBatch())
	t := float64(job.Last(f))
	draw, step := d*random.Nanoseconds(f.GetProblem().GetLaws()), 0.2*d
	if !plain {
		draw, step = draw+1, 0.3*d+0.4
	}
	c.Grain = simd.Lanes
	c.Draw = (t*batch*draw + 100) * 1e-9
	c.Repeat = (t*batch*step + float64(c.Quantities)*(1+d/4)) * 1e-9
	c.Fixed += 256 * (d + 1) * batch
	c.PerCell += 256*d + 1024*float64(c.Quantities)
}
