package sample

import (
	"cmp"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/random"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const (
	// BlockSteps is how many steps of [WideDraws] are drawn ahead, for batches of one. The picks count from the
	// start of that block.
	BlockSteps = 8
	// drawnAtOnce is the number of values in a stretch of other wide draws, which stay in the second cache.
	drawnAtOnce = 1 << 14
)

// wideDraws draws the samples of one repeat.
type wideDraws struct {
	*Stretch
	address random.Address
	sampler *random.Wide
	noiseSD float64
	// noise is nil if it is Gaussian. Of the values that it has drawn, so many are left.
	noise  *random.LabelNoise
	noises [random.Pairs]float64
	left   int
	// inBlocks is set if a block is drawn ahead. Of that block, so many steps have been used.
	inBlocks bool
	used     int
}

func newWideDraws(s *Stretch, ds *problem.Dataset, task *pb.Task, address random.Address, rows int, how Scheme) Source {
	f := task.GetFamily()
	w := &wideDraws{
		Stretch: s, address: address, sampler: random.NewWide(ds.Coordinates, ds.Ternary), noiseSD: ds.Noise,
		noise: random.NewLabelNoise(f.GetProblem(), task.GetDataset()), inBlocks: f.GetBatch() == 1,
	}
	rows = max(how.RowsPerStep(f), min(rows, drawnAtOnce/w.sampler.Stride))
	if w.inBlocks {
		rows = BlockSteps
	}
	s.allocateRows(rows, w.sampler.Stride+8) // or a column might fall into one cache set
	if how == GaussianBatches {
		s.Chi = make([]float64, rows)
	}
	return w
}

func (w *wideDraws) Start(first uint64) {
	w.sampler.Seed(w.address, first)
	if w.noise != nil {
		w.noise.Seed(first * simd.Lanes)
	}
	w.used, w.left = 0, 0
}

func (w *wideDraws) rowsPerStep(batch int) int {
	if w.Chi != nil {
		return 1
	}
	return batch
}

func (w *wideDraws) Limit(batch int) int { return len(w.Y)/w.rowsPerStep(batch) - w.used }
func (w *wideDraws) CanHold() bool       { return w.used == 0 }

func (w *wideDraws) Hold(tape *job.Tape) {
	w.sampler.Hold(tape)
	w.noise.Hold(tape)
	tape.Hold(&w.noises, &w.left)
}

func (w *wideDraws) Fill(steps, batch int) {
	if !w.inBlocks {
		w.draw(steps*w.rowsPerStep(batch), batch)
		return
	}
	if w.used == 0 {
		w.draw(BlockSteps, batch)
	}
	for k := range steps {
		w.Picks[0][1+k] = uint32(w.used + k)
	}
	w.used = (w.used + steps) % BlockSteps
}

func (w *wideDraws) draw(rows, batch int) {
	for i := range rows {
		w.sampler.Row(w.Rows[i*w.Stride:])
		w.Y[i] = w.nextNoise()
		if w.Chi != nil {
			w.Chi[i] = w.sampler.ChiSquare(float64(batch))
		}
	}
}

func (w *wideDraws) nextNoise() float64 {
	if w.noise == nil {
		return w.noiseSD * w.sampler.Normal()
	}
	if w.left == 0 {
		w.noise.Fill(w.noises[:])
		w.left = len(w.noises)
	}
	w.left--
	return w.noises[w.left]
}

// narrowDraws has a sampler for each sixteen repeats.
type narrowDraws struct {
	*Stretch
	address  random.Address
	samplers []*random.Sampler
	// noises has one for each sampler. They are nil if the noise is Gaussian, which the samplers draw.
	noises []*random.LabelNoise
	// A sampler's block has count samples of each repeat, of which so many are used. A batch lies within a block.
	count, used int
}

func newNarrowDraws(s *Stretch, ds *problem.Dataset, task *pb.Task, address random.Address) Source {
	f := task.GetFamily()
	n := &narrowDraws{Stretch: s, address: address}
	coordinates := append(slices.Clip(ds.Coordinates), random.Coordinate{Law: pb.Law_LAW_GAUSSIAN, SD: ds.Noise})
	s.Lanes = make([][]float64, (len(s.Picks)+simd.Lanes-1)/simd.Lanes)
	for range s.Lanes {
		n.samplers = append(n.samplers, random.Independent(coordinates, ds.Ternary, int(f.GetBatch())))
		n.noises = append(n.noises, random.NewLabelNoise(f.GetProblem(), task.GetDataset()))
	}
	s.d, s.LaneStride, n.count = len(ds.Spectrum), n.samplers[0].Stride, n.samplers[0].Count
	s.allocateRows(n.count, simd.Pad(s.d))
	return n
}

func (n *narrowDraws) Start(first uint64) {
	for k, sampler := range n.samplers {
		sampler.Seed(n.address, first+uint64(k*simd.Lanes))
		if n.noises[k] != nil {
			n.noises[k].Seed(first + uint64(k*simd.Lanes))
		}
	}
	n.used = n.count
}

func (n *narrowDraws) Limit(batch int) int { return cmp.Or((n.count-n.used)/batch, n.count/batch) }
func (n *narrowDraws) CanHold() bool       { return true }

func (n *narrowDraws) Fill(steps, batch int) {
	if n.used+batch > n.count {
		n.used = 0
	}
	for k, sampler := range n.samplers {
		if n.used == 0 {
			sampler.Next()
		}
		if n.used == 0 && n.noises[k] != nil {
			n.noises[k].Fill(sampler.X[n.d*sampler.Stride:])
		}
		n.Lanes[k] = sampler.X[n.used*simd.Lanes:]
	}
	n.onlyInLanes = steps * batch
	n.used += steps * batch
}

func (n *narrowDraws) Hold(tape *job.Tape) {
	for k, sampler := range n.samplers {
		sampler.Hold(tape)
		n.noises[k].Hold(tape)
	}
	tape.Hold(&n.used)
}
