// Package observe turns iterates into the quantities that a repeat records at each checkpoint.
//
// The list of a family's quantities is its [Record]. That list alone decides where a value lies in a stored summary.
package observe

import (
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/exact"
	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/sample"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Name is that of a quantity.
type Name string

// The quantities.
const (
	// SampledRisk is ½‖w − ŵ‖²_H in a cell that is [Centred] on GD's iterate ŵ, and otherwise ½‖w − w*‖²_H.
	SampledRisk Name = "sampled risk"
	// TrainLoss is ‖Xw − y‖²/(2n).
	TrainLoss Name = "train_loss"
	// Peak is the largest risk, or in the Gram form loss, that was seen at some fixed steps so far. Under a schedule a
	// run may grow and come back, and a training set need not make it forget the rounding errors of its peak.
	Peak Name = "peak"
)

// quantity is something that a repeat can record.
type quantity struct {
	name Name
	// recordedIn reports whether a family has it.
	recordedIn func(*pb.Family) bool
	// read sets its value at an iterate, at the latest by the next [Observer.Flush].
	read func(o *Observer, at *Iterate, to destination)
}

// quantities is in the order of the stored summaries. So a new one goes last, and only into families that use a
// new feature, or else raises the version of the numerics.
var quantities = []quantity{
	{SampledRisk, func(*pb.Family) bool { return true }, (*Observer).sampledRisk},
	{TrainLoss, func(f *pb.Family) bool { return sample.KindOf(f).HasTrainingSet }, (*Observer).trainLoss},
	{Peak, func(f *pb.Family) bool { return f.GetProblem().GetN() > 0 && f.GetSchedule() != nil }, (*Observer).peak},
}

// Record is what each repeat of a family yields: the first quantity at every checkpoint, then the second, and so on.
// The measures follow likewise, and one that is a vector has all its coordinates at each checkpoint.
type Record struct {
	quantities     []quantity
	measures       []*pb.Measure
	checkpoints, d int
}

// RecordOf returns a family's.
func RecordOf(f *pb.Family) Record {
	r := Record{measures: f.GetMeasures().GetMeasures(), checkpoints: len(f.GetCheckpoints())}
	r.d = int(f.GetProblem().GetD())
	for k, q := range quantities {
		switch {
		case !q.recordedIn(f):
		case len(r.quantities) == k:
			r.quantities = slices.Clip(quantities[:k+1]) // every estimate comes here, so the usual lists are shared
		default:
			r.quantities = append(r.quantities, q)
		}
	}
	return r
}

// Len is the number of values.
func (r Record) Len() int { return r.Measure(len(r.measures), 0) }

// Index returns the place of a quantity's value at a checkpoint, if it is recorded.
func (r Record) Index(name Name, checkpoint int) (index int, ok bool) {
	k := slices.IndexFunc(r.quantities, func(q quantity) bool { return q.name == name })
	return r.index(k, checkpoint), k >= 0
}

func (r Record) index(quantity, checkpoint int) int { return quantity*r.checkpoints + checkpoint }

// Width is the number of a measure's values at one checkpoint: 1, d, or 0 where it is empty.
func (r Record) Width(measure int) int {
	switch {
	case measure >= len(r.measures) || r.measures[measure].GetProgram() == nil:
		return 0
	case r.measures[measure].GetVector():
		return r.d
	}
	return 1
}

// Measure returns the place of a measure's first value at a checkpoint.
func (r Record) Measure(measure, checkpoint int) int {
	before := len(r.quantities)
	for k := range measure {
		before += r.Width(k)
	}
	return before*r.checkpoints + checkpoint*r.Width(measure)
}

// RunValues lists what is kept of a single run at one checkpoint: its own risk, then its training loss if it has one,
// and then some measures.
type RunValues struct {
	TrainLoss bool
	// Measures has the indexes of those that are numbers and not empty.
	Measures []int
}

// RunValuesOf returns those of a family.
func RunValuesOf(f *pb.Family) RunValues {
	v := RunValues{TrainLoss: sample.KindOf(f).HasTrainingSet}
	for k, m := range f.GetMeasures().GetMeasures() {
		if m.GetProgram() != nil && !m.GetVector() {
			v.Measures = append(v.Measures, k)
		}
	}
	return v
}

// Len is the number of values.
func (v RunValues) Len() int {
	if v.TrainLoss {
		return 2 + len(v.Measures)
	}
	return 1 + len(v.Measures)
}

// Centred reports whether the mean iterate of a cell with those features is GD's, and is known. Then only the distance
// from it is sampled. Its mean is the fluctuation of Theorem 4.1 of Zou et al., and it varies far less than the risk.
func Centred(f *pb.Family, used feature.Set) bool {
	return sample.KindOf(f).Independent && exact.For(used).GD
}
