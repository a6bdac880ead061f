package tables

import (
	"math"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
)

// This file decides whether exact_risk or the estimate stands for SGD in the tables of groups.

var (
	estimated = concern{19, "group", "lacked some exact_risk, so best, complexity and scaling use SGD's estimates"}
	unknown   = concern{19, "group", "lacked some exact_risk, so SGD's rows of best, complexity and scaling " +
		"are empty; set repeats for estimates"}
)

// ExpectsExact reports whether a sweep's file calls for exact_risk in the cells of a family.
func ExpectsExact(sweep *pb.Sweep, f *pb.Family) bool {
	return sweep.GetExact() || kernel.Treat(f, nil, false).ExactRisk
}

// methodsOf returns those that the cells of a family have rows for.
func methodsOf(sweep *pb.Sweep, f *pb.Family) []Method {
	if sweep.GetRepeats() == 0 && !ExpectsExact(sweep, f) {
		return []Method{GD}
	}
	return []Method{GD, SGD}
}

// allExact reports whether a group has exact_risk wherever it has any result, and notes one that should have.
func (s *stream) allExact(g *group, cells []int) (bool, error) {
	if !ExpectsExact(s.Sweep, g.family) {
		return false, nil
	}
	fallback := estimated
	if s.Sweep.GetRepeats() == 0 {
		fallback = unknown
	}
	for _, i := range cells {
		c, err := s.cell(i)
		if err != nil {
			return false, err
		}
		for k, p := range s.riskCurve(c) {
			switch {
			case !math.IsNaN(p.Exact):
			case !math.IsNaN(p.GD.Value):
				where := naming.Checkpoints(c.Family.GetCheckpoints(), func(j int) bool { return j == k })
				s.noteWith(fallback, g.first, naming.OfGroup, where)
				return false, nil
			case !math.IsNaN(p.Risk.Value):
				return false, nil // without GD's curve either, there is no closed form to miss
			}
		}
	}
	return true, nil
}

// groupCurve returns the points of one of a group's cells, with what stands for SGD as their Risk.
func (s *stream) groupCurve(g *group, c *cell) []kernel.RiskPoint {
	points := s.riskCurve(c)
	if g.exact {
		for k := range points {
			p := &points[k]
			p.Risk.Value = p.Exact
			p.Risk.SE = p.ExactSE
			p.RepeatSE = 0
		}
	}
	return points
}
