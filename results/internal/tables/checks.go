package tables

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
)

// This file finds the checkpoints of a cell whose numbers cannot be taken as they stand.

var (
	diverged  = concern{0, "cell", "diverged, so risk is Inf; a smaller eta avoids that"}
	undefined = concern{0, "cell", "turned NaN or infinite without growing, as with 0/0 or the root of a negative " +
		"number, so risk is Inf; guard that operation, as in g/(sqrt(v) + 1e-8)"}
	cameBack = concern{4, "cell", "grew to over 1e16 times a later risk, which may therefore be " +
		"rounding noise; a smaller eta avoids that"}
	growing = concern{1, "cell", "ended with a risk over 10,000 times its start and the noise variance, " +
		"which usually means divergence"}
	farFromExact = concern{2, "cell", "had a risk over 5 standard errors from exact_risk, " +
		"as when rare paths carry the mean; use exact_risk"}
	lowESSRisk = concern{3, "cell", "had a low ess: a few repeats carry the mean, " +
		"and its standard error cannot be believed"}
	rounded = concern{4, "cell", "had a risk or gd_risk below 1e-20 of its start, " +
		"which on a training set is rounding noise; read it as 0"}
	doubtfulRank = concern{5, "cell", "had min_norm_risk left empty at every t, " +
		"since float64 cannot resolve the least singular values of a training set"}
	seenRows = concern{9, "cell", "trained on a quarter or more of the data, and risk includes the training rows, " +
		"so it is lower than on new ones; add test: 0.2 under data to hold some out"}
	outOfReach = concern{8, "cell", "had gd_risk or exact_risk left empty, since the spectrum has too many " +
		"distinct values to reach a relative 1e-9 in time; lower d or t"}
	lostDigits = concern{8, "cell", "had gd_risk or exact_risk left empty, since float64 rounding moves it " +
		"too much to vouch for a relative 1e-9; lower t or the momentum"}
)

const (
	// notableShare is the share of a risk that is worth a warning.
	notableShare = 0.1
	// roundingFloor is the share of the risk at t = 0 below which a risk on a training set is noise.
	roundingFloor = 1e-20
	// recoverable is the ratio of a peak of the risk to a later risk, beyond which that may be the peak's rounding.
	recoverable = 1e16
	// roundingTolerance is the relative difference that rounding may leave between two routes to one number.
	roundingTolerance = 1e-7
	// underflow is the difference that may come of risks too small for a float64.
	underflow = 1e-290
)

// lowESS reports whether so few of the repeats carry a mean that its standard error cannot be believed.
// Stopping at a precision favours samples that have missed the tail, so such a cell needs ten times as many.
func lowESS(ess float64, c *cell) bool {
	enough := 30.0
	if c.Precise {
		enough = 300
	}
	return ess < enough && ess < float64(c.Datasets)*float64(c.Repeats)/10
}

// isBeyond reports whether a gap is over so many standard errors. With few repeats the bound is wider:
// the quantile of Student's t that is as rare as so many are for a normal variable.
func isBeyond(errors, gap, se float64, repeats uint64) bool {
	return gap > errors*se && gap > se*studentQuantile(distuv.UnitNormal.CDF(-errors), float64(repeats)-1)
}

func isOutlier(gap, se float64, repeats uint64) bool { return isBeyond(5, gap, se, repeats) }

// noiseFloor is the risk below which a cell's is rounding noise. Fresh samples have none.
func (c *cell) noiseFloor() float64 {
	if c.Family.GetProblem().GetN() == 0 {
		return 0
	}
	return roundingFloor * max(c.initialRisk, c.zeroRisk)
}

// checkRisk notes what is doubtful about the i-th cell.
func (s *stream) checkRisk(i int, c *cell, points []kernel.RiskPoint) {
	times := c.Family.GetCheckpoints()
	// A checkpoint that is reported as diverged does not also get the two warnings below.
	sound := times[:s.checkDivergence(i, c, points)]
	floor := c.noiseFloor()
	// gap is NaN without an exact risk.
	gap := func(p kernel.RiskPoint) float64 {
		return math.Abs(p.Risk.Value-p.Exact) - roundingTolerance*p.Risk.Value - floor - underflow
	}
	s.noteAt(farFromExact, i, sound, func(k int) bool {
		// One dataset may carry the whole error, so only its repeats are counted.
		return isOutlier(gap(points[k]), points[k].RepeatSE, c.Repeats)
	})
	s.noteAt(lowESSRisk, i, sound, func(k int) bool {
		p := points[k]
		confirmed := gap(p) <= 2*p.RepeatSE
		matters := p.Sampled > notableShare*p.Risk.Value && p.Risk.Value > floor
		return lowESS(p.ESS, c) && matters && !confirmed
	})
	s.noteAt(cameBack, i, times, func(k int) bool {
		return points[k].Peak > max(recoverable*points[k].Risk.Value, divergenceCeiling(c))
	})
	s.noteAt(rounded, i, times, func(k int) bool { return points[k].Risk.Value < floor || points[k].GD.Value < floor })
	if p := c.Family.GetProblem(); p.GetData() != nil && p.GetData().GetTestRows() == 0 &&
		4*uint64(p.GetN()) >= uint64(p.GetData().GetRows()) {
		s.note(seenRows, i, naming.Every)
	}
	if c.doubtfulRank {
		s.note(doubtfulRank, i, naming.Every)
	}
	empty := func(k int) bool { return math.IsNaN(points[k].Exact + points[k].GD.Value) }
	if c.outOfReach {
		s.noteAt(outOfReach, i, times, empty)
	}
	if c.lostDigits {
		s.noteAt(lostDigits, i, times, empty)
	}
}

// checkDivergence notes a cell that overflows or ends above its ceiling. It returns how many checkpoints come
// before the first one above the ceiling, which is all of them if the cell does not diverge.
func (s *stream) checkDivergence(i int, c *cell, points []kernel.RiskPoint) int {
	times := c.Family.GetCheckpoints()
	ceiling := divergenceCeiling(c)
	overflowed := func(p kernel.RiskPoint) bool {
		return p.Diverged > 0 || math.IsInf(p.GD.Value, 1) || c.Repeats == 0 && math.IsInf(p.Exact, 1)
	}
	high := func(p kernel.RiskPoint) bool {
		return overflowed(p) || p.Risk.Value > ceiling || p.GD.Value > ceiling || c.Repeats == 0 && p.Exact > ceiling
	}
	switch k := slices.IndexFunc(points, overflowed); {
	case k >= 0 && c.Risk.Undefined != nil:
		s.noteWith(undefined, i, naming.Every, failurePlace(c.Family.GetUpdate(), c.Risk.Undefined))
	case k >= 0:
		s.noteWith(diverged, i, naming.Every, fmt.Sprintf("from t = %d", times[k]))
	case high(points[len(points)-1]):
		s.noteAt(growing, i, times, func(k int) bool { return high(points[k]) })
	default:
		return len(points)
	}
	return slices.IndexFunc(points, high)
}

func failurePlace(u *pb.Update, f *pb.Failure) string {
	place := fmt.Sprintf("at step %d", f.GetStep())
	if lines := u.GetLines(); int(f.GetInstruction()) < len(lines) && lines[f.GetInstruction()] > 0 {
		place += fmt.Sprintf(", in line %d of the sweep file", lines[f.GetInstruction()])
	}
	return place
}

// checkDistance notes what is doubtful about the mean distances of the i-th cell. A low ess and a gap to the
// exact value are two signs of one cause, so they share a warning.
func (s *stream) checkDistance(i int, c *cell, points []kernel.MixingPoint) {
	times := c.Family.GetCheckpoints()
	few := rareChains
	if c.Family.GetParticles() > 1 {
		few = rareParticles
	}
	s.noteAt(few, i, times, func(k int) bool {
		p := points[k]
		if lowESS(p.ESS, c) {
			return true
		}
		if math.IsInf(p.Log10Distance, -1) {
			return isFinite(p.Exact) // every chain has met, but not every chain would
		}
		return isOutlier(math.Abs(p.Log10Distance-p.Exact)-roundingTolerance*(1+math.Abs(p.Exact)), p.SE, c.Repeats)
	})
}
