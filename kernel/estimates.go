package kernel

import (
	"fmt"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/mixing"
	"github.com/sgdsweep/sgdsweep/kernel/internal/observe"
	"github.com/sgdsweep/sgdsweep/kernel/internal/risk"
	"github.com/sgdsweep/sgdsweep/kernel/internal/summary"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// FirstRound is the number of repeats at which a precision run first tests a cell. It doubles from there.
const FirstRound = summary.Prefix

type (
	// Outcome is what is known of a cell on one dataset.
	Outcome = job.Outcome
	// RiskPoint is a risk cell at one checkpoint.
	RiskPoint = risk.Point
	// RiskPool combines a risk cell's datasets one at a time, so that they need not fit in memory together.
	RiskPool = risk.Pool
	// RunValues lists what is kept of a single run at one checkpoint.
	RunValues = observe.RunValues
	// MixingPoint is a mixing cell at one checkpoint.
	MixingPoint = mixing.Point
	// MixingRates are a mixing cell's rates.
	MixingRates = mixing.Rates
	// Tuning is the best rules for a mixing problem.
	Tuning = mixing.Tuning
)

// Join summarises the repeats of a and then b.
func Join(a, b *pb.Summary) *pb.Summary { return summary.Concat(a, b) }

// RiskCurve combines a risk cell's datasets, which must have equally many repeats.
func RiskCurve(f *pb.Family, datasets []Outcome) []RiskPoint { return risk.Curve(f, datasets) }

// NewRiskPool returns a pool for so many datasets of a cell.
func NewRiskPool(f *pb.Family, datasets int) *RiskPool { return risk.NewPool(f, datasets) }

// RunValuesOf says what CellResult.runs has for a risk family.
func RunValuesOf(f *pb.Family) RunValues { return observe.RunValuesOf(f) }

// MixingCurve returns a mixing cell's estimates.
func MixingCurve(f *pb.Family, o Outcome) ([]MixingPoint, MixingRates) { return mixing.Curve(f, o) }

// Stop is the rule of a precision run. A cell stops if it is precise or has overflowed.
func Stop(f *pb.Family, datasets []Outcome, precision float64) (precise, overflowed bool) {
	return experimentOf(f).Stop(f, datasets, precision)
}

// ExactRate is the rate at which two chains under a rule meet in mean square: negative if they
// diverge, and NaN where it is not computed. The dataset's population supplies the inputs.
func (d *Dataset) ExactRate(f *pb.Family, r *pb.Rule) float64 {
	return mixing.ExactRate(d.ds.Population, f, r)
}

// Tune searches for the rule with the best exact rate. It refuses data too wide to have one.
func (d *Dataset) Tune(f *pb.Family, ridge float64) (Tuning, error) {
	if n := f.GetProblem().GetD(); d.ds.Table != nil && n > mixing.MaxTableD {
		return Tuning{}, fmt.Errorf("the data has %d inputs, and the limit for exact rates is %d; drop some columns",
			n, mixing.MaxTableD)
	}
	return mixing.Tune(d.ds.Population, f.GetBatch(), ridge), nil
}
