package sample

import (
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
	address     random.Address
	sampler     *random.Wide
	noise       float64
	batch       float64
	rowsPerStep int
	limit       int
	// inBlocks is set if a block is drawn ahead. Of that block, so many steps have been used.
	inBlocks bool
	used     int
}

func newWideDraws(s *Stretch, ds *problem.Dataset, f *pb.Family, address random.Address, steps int, how Scheme) Source {
	w := &wideDraws{
		Stretch: s, address: address, sampler: random.NewWide(ds.Coordinates, ds.Ternary), noise: ds.Noise,
		batch: float64(f.GetBatch()), rowsPerStep: how.RowsPerStep(f), inBlocks: f.GetBatch() == 1,
	}
	w.limit = max(1, min(steps, drawnAtOnce/w.sampler.Stride)/w.rowsPerStep)
	if w.inBlocks {
		w.limit = BlockSteps
	}
	s.allocateRows(w.limit*w.rowsPerStep, w.sampler.Stride+8) // or a column might fall into one cache set
	if how == GaussianBatches {
		s.Chi = make([]float64, w.limit)
	}
	return w
}

func (w *wideDraws) Start(first uint64) {
	w.sampler.Seed(w.address, first)
	w.used = 0
}

func (w *wideDraws) Limit() int          { return w.limit - w.used }
func (w *wideDraws) CanHold() bool       { return w.used == 0 }
func (w *wideDraws) Hold(tape *job.Tape) { w.sampler.Hold(tape) }

func (w *wideDraws) Fill(steps int) {
	if !w.inBlocks {
		w.draw(steps * w.rowsPerStep)
		return
	}
	if w.used == 0 {
		w.draw(BlockSteps)
	}
	for k := range steps {
		w.Picks[0][1+k] = uint32(w.used + k)
	}
	w.used = (w.used + steps) % BlockSteps
}

func (w *wideDraws) draw(rows int) {
	for i := range rows {
		w.sampler.Row(w.Rows[i*w.Stride:])
		w.Y[i] = w.noise * w.sampler.Normal()
		if w.Chi != nil {
			w.Chi[i] = w.sampler.ChiSquare(w.batch)
		}
	}
}

// narrowDraws has a sampler for each sixteen repeats.
type narrowDraws struct {
	*Stretch
	address  random.Address
	samplers []*random.Sampler
	batch    int
	// A sampler's block has count samples of each repeat, of which so many are used. That is 0 once they all are.
	count, used int
}

func newNarrowDraws(s *Stretch, ds *problem.Dataset, f *pb.Family, address random.Address) Source {
	n := &narrowDraws{Stretch: s, address: address, batch: int(f.GetBatch())}
	coordinates := append(slices.Clip(ds.Coordinates), random.Coordinate{Law: pb.Law_LAW_GAUSSIAN, SD: ds.Noise})
	s.Lanes = make([][]float64, (len(s.Picks)+simd.Lanes-1)/simd.Lanes)
	for range s.Lanes {
		n.samplers = append(n.samplers, random.Independent(coordinates, ds.Ternary, n.batch))
	}
	s.d, s.LaneStride, n.count = len(ds.Spectrum), n.samplers[0].Stride, n.samplers[0].Count
	s.allocateRows(n.count, simd.Pad(s.d))
	return n
}

func (n *narrowDraws) Start(first uint64) {
	for k, sampler := range n.samplers {
		sampler.Seed(n.address, first+uint64(k*simd.Lanes))
	}
	n.used = 0
}

func (n *narrowDraws) Limit() int    { return (n.count - n.used) / n.batch }
func (n *narrowDraws) CanHold() bool { return true }

func (n *narrowDraws) Fill(steps int) {
	for k, sampler := range n.samplers {
		if n.used == 0 {
			sampler.Next()
		}
		n.Lanes[k] = sampler.X[n.used*simd.Lanes:]
	}
	n.onlyInLanes = steps * n.batch
	n.used = (n.used + steps*n.batch) % n.count
}

func (n *narrowDraws) Hold(tape *job.Tape) {
	for _, sampler := range n.samplers {
		sampler.Hold(tape)
	}
	tape.Hold(&n.used)
}
