// Package sample supplies the samples of the repeats that run together, a stretch of steps at a time.
//
// A value of the parameter sampling is a row of the table in sampling.go. A [Scheme] is how a family's samples are
// made and laid out. It follows from the family alone, so every path sees the same samples.
package sample

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/random"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Scheme is a way to supply samples.
type Scheme int

// The schemes. All but the first draw every sample anew from a synthetic law.
const (
	// TrainingRows picks rows of the training set.
	TrainingRows Scheme = iota
	// NarrowDraws draws for sixteen repeats at once, a repeat in each vector lane.
	NarrowDraws
	// WideDraws draws for one repeat, with the coordinates across the lanes.
	WideDraws
	// GaussianBatches draws one wide sample and a χ² number, which give a gradient with the law of a whole batch's.
	GaussianBatches
)

// wide is the number of coordinates that fill the vectors well enough by themselves.
const wide = 64

var (
	batch = feature.Named("batch")
	// gaussianBatches is what leaves the batch unseen but for one gradient.
	gaussianBatches = feature.GaussianProblems | feature.Named("sampling: fresh") | feature.LinearMethods |
		feature.NonlinearUpdate | feature.UpdateOfSpectrum | feature.FullGradient | feature.Draws |
		feature.Named("start", "batch_schedule")
)

// SchemeOf chooses for a family with those features.
func SchemeOf(f *pb.Family, used feature.Set) Scheme {
	oneLaw := len(f.GetProblem().GetLaws()) == 1
	measuresSamples := feature.Uses(f.GetMeasures().GetUpdate().GetProgram(), pb.Operation_OPERATION_MEAN)
	switch n, d := problem.Shape(f.GetProblem()); {
	case n > 0:
		return TrainingRows
	case oneLaw && gaussianBatches.Covers(used) && !measuresSamples &&
		used.HasAny(batch) && d*float64(f.GetBatch()) >= wide:
		return GaussianBatches
	case oneLaw && d >= wide:
		return WideDraws
	}
	return NarrowDraws
}

// RowsPerStep is the most rows that a step reads.
func (s Scheme) RowsPerStep(f *pb.Family) int {
	if s == GaussianBatches {
		return 1
	}
	return int(f.GetBatch())
}

// MeanRows is about the mean number of rows that a step reads.
func (s Scheme) MeanRows(f *pb.Family) float64 {
	if f.GetBatchSchedule() == nil || s == GaussianBatches {
		return float64(s.RowsPerStep(f))
	}
	var steps, batches [16]float64
	for k := range steps {
		steps[k] = math.Floor((float64(k)+0.5)/float64(len(steps))*float64(job.Last(f))) + 1
	}
	program.NewEvaluator(f.GetBatchSchedule(), len(steps)).Run(batches[:], steps[:])
	return floats.Sum(batches[:]) / float64(len(steps))
}

// AddCost adds what the samples of one repeat cost.
func (s Scheme) AddCost(c *job.Cost, f *pb.Family) {
	n, d := problem.Shape(f.GetProblem())
	rows, most := s.MeanRows(f), float64(s.RowsPerStep(f))
	if n == 0 {
		c.Draw += c.Steps * rows * DrawNanoseconds(f.GetProblem().GetNoiseFormula(), 1) * 1e-9
	}
	switch s {
	case TrainingRows:
		c.Draw += (c.Steps*rows + 200 + KindOf(f).orderNanoseconds(n, c.Steps*rows)) * 1e-9
		c.Fixed += 32 * (n + most)
	case NarrowDraws:
		c.Draw += (c.Steps*rows*(1+d*random.Nanoseconds(f.GetProblem().GetLaws())) + 100) * 1e-9
		c.Fixed += 256 * (d + 5) * most
	default:
		c.Draw += c.Steps * rows * (40 + 0.9*d) * 1e-9
		c.Fixed += 8 * (most + 16) * (d + 32)
	}
}

// DrawNanoseconds is what the draws of a program take for one repeat, in d dimensions.
func DrawNanoseconds(p *pb.Program, d float64) (sum float64) {
	for _, in := range p.GetInstructions() {
		if kind := slices.Index(feature.DrawOperations, in.GetOperation()); kind >= 0 {
			sum += [...]float64{1.5, 1.5, 50}[kind%3] * [...]float64{2, d + 1}[kind/3]
		}
	}
	return sum
}

// Stretch is the samples of some steps.
type Stretch struct {
	// Rows has the inputs, Stride apart. Y has their labels, or for drawn inputs only the labels' noise.
	Rows, Y []float64
	Stride  int
	// Chi has a χ² draw for each row of [GaussianBatches].
	Chi []float64
	// Picks has a list for each repeat: 0, the numbers of its rows in the order of their use, and room for [Fillers].
	Picks [][]uint32
	// Lanes has [NarrowDraws] as [simd.Samples] lays them out, for each sixteen repeats, with the noise as the last
	// coordinate. Rows and Y have them only after [Stretch.AsRows].
	Lanes      [][]float64
	LaneStride int
	// d is the number of their inputs, and onlyInLanes counts the samples of each repeat that have yet to be copied.
	d, onlyInLanes int
}

// AsRows makes sure that Rows and Y have the samples.
func (s *Stretch) AsRows() {
	for repeat := 0; s.onlyInLanes > 0 && repeat < len(s.Picks); repeat++ {
		for k, i := range s.Picks[repeat][1:][:s.onlyInLanes] {
			drawn := s.Lanes[repeat/simd.Lanes][k*simd.Lanes+repeat%simd.Lanes:]
			row := s.Rows[int(i)*s.Stride:][:s.d]
			for j := range row {
				row[j] = drawn[j*s.LaneStride]
			}
			s.Y[i] = drawn[s.d*s.LaneStride]
		}
	}
	s.onlyInLanes = 0
}

// Fillers is the number of picks after the last that a kernel may write and read.
const Fillers = simd.GramBlock

// Source fills a stretch.
type Source interface {
	// Start turns to the repeats from first on.
	Start(first uint64)
	// Limit is the most steps with that batch that the next Fill can take.
	Limit(batch int) int
	Fill(steps, batch int)
	// CanHold reports whether Hold would save all that has been drawn.
	CanHold() bool
	Hold(*job.Tape)
}

// New returns a source for so many repeats of a task, and the stretch of at most so many steps that it fills.
func (s Scheme) New(ds *problem.Dataset, task *pb.Task, repeats, steps int) (Source, *Stretch) {
	f := task.GetFamily()
	address := random.At(f.GetProblem(), task.GetDataset(), random.Steps)
	stretch := &Stretch{Picks: make([][]uint32, repeats)}
	switch s {
	case TrainingRows:
		return newTrainingRows(stretch, ds, f, address, steps), stretch
	case NarrowDraws:
		return newNarrowDraws(stretch, ds, task, address), stretch
	}
	return newWideDraws(stretch, ds, task, address, steps, s), stretch
}

// allocatePicks gives each repeat room for so many.
func (s *Stretch) allocatePicks(each int) {
	for i := range s.Picks {
		s.Picks[i] = make([]uint32, 1+each+Fillers)
	}
}

// allocateRows gives each repeat so many rows of its own, which it picks in their order.
func (s *Stretch) allocateRows(each, stride int) {
	s.allocatePicks(each)
	for i, picks := range s.Picks {
		for k := range each {
			picks[1+k] = uint32(i*each + k)
		}
	}
	s.Stride = stride
	s.Rows = simd.Floats(len(s.Picks) * each * stride)
	s.Y = make([]float64, len(s.Picks)*each)
}
