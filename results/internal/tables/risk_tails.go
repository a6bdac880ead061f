package tables

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/kernel"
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

// TailCheck computes the exact risks of winners, for as long as that is cheap. It stores nothing.
type TailCheck struct {
	cells *stream
	spent float64
	// curves has each cell that was checked.
	curves map[int]checkedCurve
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

// NewTailCheck returns a check that has spent nothing yet.
func (set *Set) NewTailCheck(ctx context.Context) *TailCheck {
	return &TailCheck{cells: set.newStream(ctx, nil), curves: map[int]checkedCurve{}}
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
	p, known := check.at(best.cell, best.t)
	if !known || !slices.ContainsFunc(rivals, func(c choice) bool { return c.skewed }) {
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
