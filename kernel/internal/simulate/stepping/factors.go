package stepping

import (
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/update"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// leastScale is where the scale of a lag starts again from 1, long before its inverse could overflow.
const leastScale = 0x1p-200

// Factors has the schedule, the average and the batch of the next steps. Each is evaluated once for all the
// trajectories that run together.
//
// With ρ the average's weight, the average lags behind the iterate by D⁺ = (1 − ρ)(D + step). The kernels of
// plain SGD keep D/Scale instead, which is a mere sum of steps, where Scale is the product of all 1 − ρ.
type Factors struct {
	// Schedule, Retain and Lag have, for each step, the factor of eta, 1 − ρ, and the step's factor in a scaled lag.
	Schedule, Retain, Lag []float64
	// After those steps, a scaled lag must be multiplied by Rescale, and then has this Scale.
	Rescale, Scale float64

	// Batch is that of all those steps.
	Batch int

	// constant is set if there is no schedule of either kind and no average.
	constant, averaged       bool
	schedule, average, batch *update.Sequence
	// These hold a block of steps, of which those from next to end are still to come.
	// batches is nil if the batch is constant.
	schedules, retains, lags, batches []float64
	next, end                         int
	// left counts the steps up to the last checkpoint that have not been evaluated.
	last, left uint64
	// lagging is set if the average may differ from the iterate.
	lagging bool
}

// mostRemembered is the longest run whose factors are evaluated once for all repeats.
const mostRemembered = 1 << 16

func hasFactors(f *pb.Family) bool {
	return f.GetSchedule() != nil || f.GetAverage() != nil || f.GetBatchSchedule() != nil
}

// EvaluatesAgain reports whether a family's factors are evaluated each time that some repeats start.
func EvaluatesAgain(f *pb.Family) bool { return hasFactors(f) && job.Last(f) > mostRemembered }

// NewFactors returns those of a family, which have yet to be reset.
func NewFactors(family *pb.Family) *Factors {
	block := int(min(job.Last(family), SettlePeriod))
	if hasFactors(family) && !EvaluatesAgain(family) {
		block = int(job.Last(family))
	}
	f := &Factors{
		constant: !hasFactors(family), averaged: family.GetAverage() != nil, last: job.Last(family),
		schedule: update.NewSequence(family.GetSchedule()), average: update.NewSequence(family.GetAverage()),
	}
	for _, list := range []*[]float64{&f.schedules, &f.retains, &f.lags} {
		*list = make([]float64, block+simd.GramBlock) // the Gram kernels read on to the end of their block
	}
	f.Batch, f.batch = int(family.GetBatch()), update.NewSequence(family.GetBatchSchedule())
	if family.GetBatchSchedule() != nil {
		f.batches = make([]float64, block)
	}
	for t := range f.schedules {
		f.schedules[t] = 1
	}
	return f
}

// Reset goes back to step 0.
func (f *Factors) Reset() {
	if uint64(f.end) < f.last { // or else the block has them all
		f.schedule.Done, f.average.Done, f.batch.Done = 0, 0, 0
		f.end, f.left = 0, f.last
	}
	f.next = 0
	f.Scale = 1
	f.lagging = false
}

// NextBatch returns that of the next step.
func (f *Factors) NextBatch() int {
	if !f.constant && f.next == f.end {
		f.evaluate()
	}
	if f.batches != nil {
		f.Batch = int(f.batches[f.next])
	}
	return f.Batch
}

// Take follows NextBatch. It turns to the next steps with that batch, at most so many, and returns their number.
func (f *Factors) Take(most int) (steps int) {
	f.Schedule, f.Retain, f.Lag = f.schedules[f.next:], f.retains[f.next:], f.lags[f.next:]
	f.Rescale = 1
	if f.constant {
		return most
	}
	most = min(most, f.end-f.next)
	for t := 1; f.batches != nil && t < most; t++ {
		if f.batches[f.next+t] != f.batches[f.next] {
			most = t
		}
	}
	if !f.averaged {
		steps = most
	}
	for ; steps < most && f.Rescale == 1; steps++ {
		f.Lag[steps] = f.lagFactor(f.Retain[steps])
	}
	f.next += steps
	return steps
}

func (f *Factors) evaluate() {
	f.next = 0
	f.end = int(min(f.left, uint64(len(f.schedules)-simd.GramBlock)))
	f.left -= uint64(f.end)
	f.schedule.Fill(f.schedules[:f.end])
	f.average.Fill(f.retains[:f.end])
	f.batch.Fill(f.batches[:min(f.end, len(f.batches))])
	for t, weight := range f.retains[:f.end] {
		f.retains[t] = 1 - weight
	}
}

// lagFactor returns a step's factor in a scaled lag, and moves the scale on.
func (f *Factors) lagFactor(retain float64) float64 {
	if retain == 0 && !f.lagging {
		return 0
	}
	factor := 1 / f.Scale
	f.Scale *= retain
	f.lagging = retain != 0
	if f.Scale < leastScale {
		f.Rescale = f.Scale
		f.Scale = 1
	}
	return factor
}

// Hold saves or restores the place in the sequences.
func (f *Factors) Hold(tape *job.Tape) {
	tape.Hold(&f.schedule.Done, &f.average.Done, &f.next, &f.end, &f.left, &f.Scale, &f.lagging)
	tape.Hold(f.schedules[:f.end], f.retains[:f.end], f.batches, &f.batch.Done)
}
