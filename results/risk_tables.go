package results

import (
	"math"

	bolt "go.etcd.io/bbolt"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

var riskPasses = []pass{
	{[]table{
		{name: "curves", shown: everyColumn, columns: "t datasets repeats diverged risk risk_se ess gd_risk gd_risk_se " +
			"fluctuation fluctuation_se train_loss train_loss_se exact_risk"},
		{name: "theory", shown: everyColumn, columns: "t min_norm_risk gd_bias gd_variance ridge_risk k_star bound_gd bound_fluctuation bound_sgd"},
	}, riskCells},
	{[]table{
		{name: "best", shown: groupColumn, columns: "method eta alpha beta t risk risk_se at_edge"},
		{name: "complexity", shown: groupColumn, columns: "method target eta alpha beta t gradients"},
		{name: "scaling", shown: scalingColumn, columns: "method points slope slope_se"},
	}, riskGroups},
	{[]table{
		{name: "datasets", shown: everyColumn, columns: "dataset t repeats diverged risk risk_se gd_risk", exportOnly: true},
	}, riskDatasets},
}

var (
	diverged = concern{0, "cell", "diverged, so risk is Inf; a smaller eta avoids that"}
	growing  = concern{1, "cell", "ended with a risk over 10,000 times its start and the noise variance, which usually means divergence"}
	thinRisk = concern{2, "cell", "had a low ess: a few repeats carry the mean, and its standard error cannot be believed"}
)

// riskCurve returns a cell's points. Costly exact values show only if the present file asks for them.
func (r *reading) riskCurve(c *cell) []kernel.RiskPoint {
	points := kernel.RiskCurve(c.family, c.datasets)
	if p := c.family.GetProblem(); !r.sweep.GetExact() && (p.GetN() > 0 || p.GetData() != nil) {
		for k := range points {
			points[k].Exact = math.NaN()
		}
	}
	return points
}

func riskCells(r *reading, sheets []*sheet) error {
	curves, theory := sheets[0], sheets[1]
	for i := range r.sweep.GetCells() {
		c, err := r.cell(i)
		if err != nil {
			return err
		}
		datasets, overflow, heavy, last := uint64(len(c.datasets)), false, false, 0.0
		for k, p := range r.riskCurve(c) {
			t := c.family.GetCheckpoints()[k]
			curves.row(i).whole(t, datasets, c.repeats, p.Diverged).number(p.Risk.Value, p.Risk.SE, p.ESS, p.GD.Value, p.GD.SE,
				p.Fluctuation.Value, p.Fluctuation.SE, p.TrainLoss.Value, p.TrainLoss.SE, p.Exact).end()
			if theory != nil {
				theory.row(i).whole(t).number(theoryAt(c, k)...).end()
			}
			overflow = overflow || p.Diverged > 0 || math.IsInf(p.GD.Value, 1)
			heavy = heavy || thin(p.ESS, datasets*c.repeats)
			if last = p.Risk.Value; c.repeats == 0 {
				last = p.GD.Value
			}
		}
		if overflow {
			r.note(diverged, i, everyColumn)
		} else if last > riskCeiling(c) {
			r.note(growing, i, everyColumn)
		}
		if heavy && !overflow {
			r.note(thinRisk, i, everyColumn)
		}
		r.noteStop(i, c)
	}
	return nil
}

// theoryAt averages the theory table's values at checkpoint k over a cell's datasets.
func theoryAt(c *cell, k int) []float64 {
	means := make([]float64, 8)
	for n, o := range c.datasets {
		e, minNorm := o.Exact.GetRisk(), []float64(nil)
		if e != nil {
			minNorm = []float64{e.GetMinNormRisk()}
		}
		for j, list := range [...][]float64{
			minNorm, e.GetGdBias(), e.GetGdVariance(), e.GetRidgeRisk(), e.GetKStar(), e.GetBoundGd(), e.GetBoundFluctuation(), e.GetBoundSgd(),
		} {
			v := math.NaN()
			if len(list) > 0 {
				v = list[min(k, len(list)-1)]
			}
			// A running mean leaves a value that all datasets share, such as k_star, exactly as it is.
			if !math.IsInf(means[j], 1) || math.IsNaN(v) {
				means[j] += (v - means[j]) / float64(n+1)
			}
		}
	}
	return means
}

func riskDatasets(r *reading, sheets []*sheet) error {
	for i, message := range r.sweep.GetCells() {
		c, err := r.cell(i)
		if err != nil {
			return err
		}
		for dataset, o := range c.datasets {
			// While the sweep runs, one dataset may be ahead of the repeats that all have.
			if c.repeats < c.goal {
				if o.Summary, err = r.furthest(message, uint32(dataset), c.goal); err != nil {
					return err
				}
			}
			for k, p := range kernel.RiskCurve(c.family, []kernel.Outcome{o}) {
				sheets[0].row(i).whole(uint64(dataset+1), c.family.GetCheckpoints()[k], o.Summary.GetCount(), p.Diverged).
					number(p.Risk.Value, p.Risk.SE, p.GD.Value).end()
			}
		}
	}
	return nil
}

func (r *reading) furthest(c *pb.Cell, dataset uint32, limit uint64) (s *pb.Summary, err error) {
	err = r.view(func(b *bolt.Bucket) error {
		u := readUnit(b.Cursor(), r.keys[c.GetFamily()].unit(kernel.RuleID(c.GetRule()), dataset))
		s, err = u.first(limit)
		return err
	})
	return s, err
}
