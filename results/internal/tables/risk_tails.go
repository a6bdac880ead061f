package tables

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/kernel"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
)

// This file holds the estimate of a winner against its exact risk. Near the edge of stability most samples miss the
// paths that carry the mean, so they look both low and precise, and the choice of a best seeks out just those cells.

// LuckyWinner is what a group or a figure has if a [TailCheck] finds fault with it.
const LuckyWinner = "a winner that the exact risk does not bear out, as when rare paths carry the mean; set exact: true"

var luckyWinner = concern{6, "group", "had " + LuckyWinner}

// tailSeconds is what one [TailCheck] may spend. It goes by the kernel's estimates and not by a clock, so the same
// winners are checked on every machine.
const tailSeconds = 0.3

// It takes about readSeconds to read a cell on one dataset, and pointSeconds more for each checkpoint.
const readSeconds, pointSeconds = 1e-5, 2e-7

// TailCheck computes the exact risks of winners, for as long as that is cheap. It stores nothing.
type TailCheck struct {
	cells  *stream
	spent  float64
	prover program.Prover
	// curves has each cell that was checked.
	curves map[int]checkedCurve
	// lightTailed marks, in each cell with mild steps, the checkpoints at which enough repeats are not skewed.
	// One cell may win at every x of a figure, and is read only once.
	lightTailed map[int][]bool
}

// checkedCurve has the points of a cell as far as they have an exact risk.
type checkedCurve struct {
	*cell
	points []kernel.RiskPoint
}

// isSkewed reports whether the repeats have heavier tails than Gaussian iterates, whose ess is at least a third.
func (c *cell) isSkewed(p kernel.RiskPoint) bool {
	return p.ESS < float64(c.Repeats)*float64(c.Datasets)/4 && p.Sampled > notableShare*p.Risk.Value
}

// mildGain is an eighth of the gain at which the mean square stops being stable on Gaussian inputs.
const mildGain = 0.25

// isMild reports whether a bound shows the steps of the built-in rule to be far from unstable, up to a checkpoint.
// It knows only the spectrum of light-tailed synthetic inputs.
func (check *TailCheck) isMild(f *pb.Family, r *pb.Rule, t uint64) bool {
	p := f.GetProblem()
	variances := p.GetSpectrum().GetValues()
	heavy := slices.Contains(p.GetLaws(), pb.Law_LAW_LAPLACE) || slices.Contains(p.GetLaws(), pb.Law_LAW_TERNARY)
	if len(variances) == 0 || heavy || p.GetLatent() > 0 || f.GetUpdate() != nil || r.GetAlpha() != 0 {
		return false
	}
	leastBatch := f.GetBatch()
	if f.GetBatchSchedule() != nil {
		leastBatch = 1
	}
	curvature := floats.Sum(variances)/float64(leastBatch) + slices.Max(variances) + r.GetRidge()
	if !(r.GetEta()*curvature <= mildGain*(1-math.Abs(r.GetBeta()))) {
		return false
	}
	return f.GetSchedule() == nil || check.prover.Within(f.GetSchedule(), t, 0, 1) == nil
}

// isSound reports whether the estimate of the i-th cell at a checkpoint needs no exact risk: its steps are mild,
// and enough repeats gave no sign of heavy tails.
func (check *TailCheck) isSound(i int, t uint64) bool {
	f := check.cells.familyOf(i)
	k, found := slices.BinarySearch(f.GetCheckpoints(), t)
	if !found || check.spent > tailSeconds || !check.isMild(f, check.cells.Sweep.GetCells()[i].GetRule(), t) {
		return false
	}
	if light, known := check.lightTailed[i]; known {
		check.spent += readSeconds // isMild is not free either
		return light[k]
	}
	light := make([]bool, len(f.GetCheckpoints()))
	check.lightTailed[i] = light
	check.spent += (readSeconds + pointSeconds*float64(len(light))) * float64(check.cells.Sweep.GetDatasets())
	if c, err := check.cells.cell(i); err == nil && c.Repeats >= kernel.FirstRound {
		for j, p := range c.Risk.Curve() {
			light[j] = !c.isSkewed(p)
		}
	}
	return light[k]
}

// NewTailCheck returns a check that has spent nothing yet.
func (set *Set) NewTailCheck(ctx context.Context) *TailCheck {
	return &TailCheck{cells: set.newStream(ctx, nil), curves: map[int]checkedCurve{}, lightTailed: map[int][]bool{}}
}

// at returns the i-th cell at a checkpoint, unless its exact risk there cannot be had.
func (check *TailCheck) at(i int, t uint64) (p kernel.RiskPoint, known bool) {
	k, found := slices.BinarySearch(check.cells.familyOf(i).GetCheckpoints(), t)
	if found && k >= len(check.curves[i].points) {
		check.compute(i, k+1)
	}
	points := check.curves[i].points
	if !found || k >= len(points) {
		return p, false
	}
	return points[k], true
}

// Doubt gives the exact risk of the i-th cell at a checkpoint, in words, if it is above the estimate by a notable
// share and by more than chance. It is "" if the estimate is sound or cannot be checked.
func (check *TailCheck) Doubt(i int, t uint64) string {
	// A single repeat has no standard error to hold a gap against.
	if check.cells.Sweep.GetRepeats() < 2 || check.isSound(i, t) {
		return ""
	}
	p, known := check.at(i, t)
	if !known {
		return ""
	}
	curve := check.curves[i]
	gap := p.Exact - p.Risk.Value - curve.noiseFloor() - underflow
	// Among many winners some are 3 standard errors low by chance, so that bound needs a second sign.
	errors := 5.0
	if curve.isSkewed(p) || p.Exact > 4*p.Risk.Value {
		errors = 3
	}
	if gap > notableShare*p.Risk.Value && isBeyond(errors, gap, p.RepeatSE, curve.Repeats) {
		return fmt.Sprintf("exact_risk is %.3g, not %.3g", p.Exact, p.Risk.Value)
	}
	return ""
}

// betterRival names, in words, a rival whose exact risk is a hundredth below the winner's, or is "".
// It is "" too if no cell of the group is skewed: a near tie may then fall either way, and the interval says so.
func (check *TailCheck) betterRival(best choice, rivals []choice) string {
	if !slices.ContainsFunc(rivals, func(c choice) bool { return c.skewed }) {
		return ""
	}
	p, known := check.at(best.cell, best.t)
	if !known {
		return ""
	}
	bar := 0.99*p.Exact - check.curves[best.cell].noiseFloor() - underflow
	for _, rival := range rivals {
		if !(rival.risk-3*rival.repeatSE < bar) {
			continue
		}
		if q, known := check.at(rival.cell, rival.t); known && q.Exact < bar {
			return fmt.Sprintf("exact_risk is %.3g, against %.3g %s", p.Exact, q.Exact, rival.place())
		}
	}
	return ""
}

// compute adds the curve of the i-th cell up to so many checkpoints, if it has a formula and there is time left.
func (check *TailCheck) compute(i, checkpoints int) {
	sweep := check.cells.Sweep
	f := check.cells.familyOf(i)
	rules := []*pb.Rule{sweep.GetCells()[i].GetRule()}
	// A sweep does not carry the rows of a data file, and other numerics may have drawn other datasets.
	if check.spent > tailSeconds || f.GetProblem().GetData() != nil || sweep.GetNumerics() != kernel.NumericsVersion ||
		!kernel.Treat(f, rules[0], true).ExactRisk {
		return
	}
	f = proto.CloneOf(f)
	f.Checkpoints = f.GetCheckpoints()[:checkpoints]
	cost := kernel.Estimate(f, rules, true)
	seconds := float64(sweep.GetDatasets()) * (cost.Setup + cost.Exact)
	if check.spent+seconds > tailSeconds {
		check.spent += tailSeconds / 1000 // asking is not free, and there may be a million winners
		return
	}
	c, err := check.cells.cell(i)
	if err != nil || !c.Complete {
		return // an error has already ended the making of the tables
	}
	check.spent += seconds
	pool := kernel.NewRiskPool(f, c.Datasets)
	for dataset := range sweep.GetDatasets() {
		task := &pb.Task{Family: f, Rules: rules, Dataset: dataset, Exact: true, Costly: true}
		result := kernel.Prepare(f.GetProblem(), dataset, nil).Run(check.cells.ctx, task)
		if result == nil {
			return
		}
		pool.Add(kernel.Outcome{Exact: result.GetCells()[0].GetExact()})
	}
	points := c.Risk.Curve()[:checkpoints]
	for k, p := range pool.Curve() {
		points[k].Exact = p.Exact
	}
	check.curves[i] = checkedCurve{c, points}
}

// checkTails notes a group whose best estimate is in doubt, and reports whether it did.
func (s *stream) checkTails(g *group) bool {
	best := &g.best[SGD]
	if s.tails == nil || g.exact || best.rule == nil {
		return false
	}
	best.doubt = s.tails.Doubt(best.cell, best.t)
	if best.doubt == "" {
		best.doubt = s.tails.betterRival(*best, g.rivals)
	}
	if best.doubt != "" {
		s.noteWith(luckyWinner, g.first, naming.OfGroup, best.place()+", "+best.doubt)
	}
	return best.doubt != ""
}
