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

// narrowDraws draws the samples of up to sixteen repeats.
type narrowDraws struct {
	*Stretch
	address  random.Address
	sampler  *random.Sampler
	d, batch int
	// used counts the samples taken from the sampler's block. It is 0 once they all have been.
	used int
}

func newNarrowDraws(s *Stretch, ds *problem.Dataset, f *pb.Family, address random.Address) Source {
	n := &narrowDraws{Stretch: s, address: address, d: len(ds.Spectrum), batch: int(f.GetBatch())}
	noise := random.Coordinate{Law: pb.Law_LAW_GAUSSIAN, SD: ds.Noise}
	n.sampler = random.Independent(append(slices.Clip(ds.Coordinates), noise), ds.Ternary, n.batch)
	s.LaneStride = n.sampler.Stride
	s.allocateRows(n.sampler.Count, simd.Pad(n.d))
	return n
}

func (n *narrowDraws) Start(first uint64) {
	n.sampler.Seed(n.address, first)
	n.used = 0
}

func (n *narrowDraws) Limit() int    { return (n.sampler.Count - n.used) / n.batch }
func (n *narrowDraws) CanHold() bool { return true }

func (n *narrowDraws) Fill(steps int) {
	if n.used == 0 {
		n.sampler.Next()
	}
	n.Lanes = n.sampler.X[n.used*simd.Lanes:]
	n.used = (n.used + steps*n.batch) % n.sampler.Count
	if n.OnlyLanes {
		return
	}
	for lane, picks := range n.Picks {
		for k, i := range picks[1:][:steps*n.batch] {
			drawn := n.Lanes[k*simd.Lanes+lane:]
			row := n.Rows[int(i)*n.Stride:][:n.d]
			for j := range row {
				row[j] = drawn[j*n.LaneStride]
			}
			n.Y[i] = drawn[n.d*n.LaneStride]
		}
	}
}

func (n *narrowDraws) Hold(tape *job.Tape) {
	n.sampler.Hold(tape)
	tape.Hold(&n.used)
}
