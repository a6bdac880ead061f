package risk

import (
	"math"

	"github.com/sgdsweep/sgdsweep/kernel/internal/exact"
	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/observe"
	"github.com/sgdsweep/sgdsweep/kernel/internal/summary"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Estimate is a value and its standard error. Either is NaN where it is not known.
type Estimate struct{ Value, SE float64 }

// Point is a cell at one checkpoint, over its datasets. NaN marks what does not apply or is not known.
type Point struct {
	Risk, GD, Fluctuation, TrainLoss Estimate
	// Floor is the part of the risk that no iterate can remove, and TestLoss the loss on held-out rows.
	Floor, TestLoss Estimate
	// Diverged counts the repeats whose risk is not finite.
	Diverged   uint64
	ESS, Exact float64
	// Sampled is the part of the risk that the repeats estimate. The rest is known in closed form.
	Sampled float64
	// RepeatSE is the part of Risk.SE that more repeats would remove. Exact is for the same datasets, so this
	// is the error of the difference between the two.
	RepeatSE float64
	// ExactSE is the error of Exact over datasets, and 0 with one.
	ExactSE float64
	// Peak is about the highest that the risk has been so far, where a run may grow and come back.
	Peak float64
}

// datasetMean averages one quantity over datasets.
type datasetMean struct {
	means summary.Stat
	// within is the last dataset's own standard error.
	within float64
}

func (a *datasetMean) add(mean, se float64) {
	a.means.Add(mean)
	a.within = se
}

// estimate is unknown unless every dataset has a value. With several, the error is that of their
// means, which takes in both sources of noise.
func (a *datasetMean) estimate(datasets int) Estimate {
	e := Estimate{a.means.Average(), a.means.SE()}
	if datasets == 1 {
		e.SE = a.within
	}
	if int(a.means.N) < datasets {
		e.Value = math.NaN()
	}
	if e.Value-e.Value != 0 {
		e.SE = math.NaN()
	}
	return e
}

// At returns entry k of one of the lists of exact values, or NaN if it is empty.
func At(values []float64, k int) float64 {
	if k < len(values) {
		return values[k]
	}
	return math.NaN()
}

// Pool combines a cell's datasets one at a time, in their order, and keeps none. All must have the same
// number of repeats.
type Pool struct {
	record observe.Record
	// hasGD is set if the family has GD's curve, and centred if its repeats are measured from that.
	hasGD, centred bool
	datasets       int
	// leastTestLoss is the same on every dataset. It is NaN if the first has no exact values.
	leastTestLoss float64
	added         bool
	sums          []pointSum
	// measures has every value of the measures, in the order of the record.
	measures []datasetMean
	// Undefined is the first failure of a dataset that was no overflow, if there is one.
	Undefined *pb.Failure
}

// pointSum is a [Point] in the making.
type pointSum struct {
	risk, gd, fluctuation, loss, exact, floor, peak datasetMean
	all                                             summary.Stat
	diverged                                        uint64
	repeatSE                                        float64
}

// NewPool returns a pool that is to be given so many datasets.
func NewPool(f *pb.Family, datasets int) *Pool {
	sums := make([]pointSum, len(f.GetCheckpoints()))
	used := feature.Of(f)
	return &Pool{
		record: observe.RecordOf(f), hasGD: exact.For(used).GD, centred: observe.Centred(f, used), datasets: datasets,
		leastTestLoss: math.NaN(), sums: sums,
	}
}

// stat returns a quantity at checkpoint k. It has no samples if the family does not record it, or did not when
// it was stored.
func (p *Pool) stat(s *pb.Summary, name observe.Name, k int) summary.Stat {
	if index, ok := p.record.Index(name, k); ok && index < len(s.GetMean()) {
		return summary.Of(s, index)
	}
	return summary.Stat{}
}

// Add takes the next dataset.
func (p *Pool) Add(o job.Outcome) {
	if !p.added && o.Exact != nil {
		p.leastTestLoss = o.Exact.GetRisk().GetLeastTestLoss()
	}
	p.added = true
	if failure := o.Summary.GetFailure(); p.Undefined == nil && failure.GetStep() > 0 {
		p.Undefined = failure
	}
	lacksGD := o.Exact != nil && len(o.Exact.GetRisk().GetGdRisk()) == 0 // its rule may have a feature that GD has not
	first := p.record.Measure(0, 0)
	if p.measures == nil {
		p.measures = make([]datasetMean, p.record.Len()-first)
	}
	for k := range p.measures {
		q := summary.Of(o.Summary, first+k)
		p.measures[k].add(q.Average(), q.SE())
	}
	for k := range p.sums {
		sum := &p.sums[k]
		base := At(o.Exact.GetRisk().GetGdRisk(), k)
		q := p.stat(o.Summary, observe.SampledRisk, k)
		total := q.Average() + o.Exact.GetRisk().GetFloor()
		excess := total - base
		diverged := q.Overflowed
		if p.centred && !lacksGD {
			total = base + q.Average()
			excess = q.Average()
			if math.IsInf(base, 1) {
				diverged = q.N
			}
		}
		if math.IsInf(total, 1) && p.hasGD && !lacksGD {
			excess = total
		}
		if math.IsInf(excess, -1) {
			excess = math.NaN() // GD alone has overflowed
		}
		sum.diverged += uint64(diverged)
		sum.risk.add(total, q.SE())
		sum.fluctuation.add(excess, q.SE())
		sum.gd.add(base, 0)
		if o.Exact != nil {
			sum.floor.add(o.Exact.GetRisk().GetFloor(), 0)
		}
		sum.exact.add(At(o.Exact.GetRisk().GetExactRisk(), k), 0)
		loss := p.stat(o.Summary, observe.TrainLoss, k)
		sum.loss.add(loss.Average(), loss.SE())
		sum.peak.add(p.stat(o.Summary, observe.Peak, k).Average(), 0)
		sum.all = sum.all.With(q)
		sum.repeatSE = math.Hypot(sum.repeatSE, q.SE()/float64(p.datasets))
	}
}

// Curve returns the cell's points, once all datasets have been added.
func (p *Pool) Curve() []Point {
	points := make([]Point, len(p.sums))
	n := p.datasets
	for k := range points {
		sum := &p.sums[k]
		risk := sum.risk.estimate(n)
		exactRisk := sum.exact.estimate(n)
		points[k] = Point{
			Risk: risk, GD: sum.gd.estimate(n), Fluctuation: sum.fluctuation.estimate(n),
			TrainLoss: sum.loss.estimate(n), Floor: sum.floor.estimate(n),
			TestLoss: Estimate{risk.Value + p.leastTestLoss, risk.SE},
			Diverged: sum.diverged, ESS: sum.all.ESS(), Sampled: sum.all.Average(), RepeatSE: sum.repeatSE,
			Exact: exactRisk.Value, ExactSE: exactRisk.SE, Peak: sum.peak.estimate(n).Value,
		}
	}
	return points
}

// Measure returns the mean of a family's measure at a checkpoint, for a vector at a coordinate, each counted from 0.
// It is NaN where the measure is empty, and where some run's value is not finite, which is also reported.
func (p *Pool) Measure(measure, checkpoint, coordinate int) (mean Estimate, notFinite bool) {
	unknown := Estimate{math.NaN(), math.NaN()}
	if coordinate >= p.record.Width(measure) || p.measures == nil {
		return unknown, false
	}
	mean = p.measures[p.record.Measure(measure, checkpoint)-p.record.Measure(0, 0)+coordinate].estimate(p.datasets)
	if math.IsInf(mean.Value, 0) {
		return unknown, true
	}
	return mean, false
}

// Stop tells whether a cell's repeats suffice, and why: its risk is known to that relative
// precision at every checkpoint, or it has overflowed and more repeats would not help.
func (p *Pool) Stop(precision float64) (precise, overflowed bool) {
	precise = true
	for _, point := range p.Curve() {
		if math.IsInf(point.Risk.Value, 1) {
			return false, true
		}
		precise = precise && point.RepeatSE <= precision*point.Risk.Value
	}
	return precise, false
}

func poolOf(f *pb.Family, datasets []job.Outcome) *Pool {
	p := NewPool(f, len(datasets))
	for _, o := range datasets {
		p.Add(o)
	}
	return p
}

// Curve is [Pool.Curve] for a list of datasets.
func Curve(f *pb.Family, datasets []job.Outcome) []Point { return poolOf(f, datasets).Curve() }

// Stop is [Pool.Stop] for a list of datasets.
func (Experiment) Stop(f *pb.Family, datasets []job.Outcome, precision float64) (precise, overflowed bool) {
	return poolOf(f, datasets).Stop(precision)
}
