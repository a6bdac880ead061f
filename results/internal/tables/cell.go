package tables

import (
	"context"
	"math"
	"sync/atomic"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/plan"
)

// cell is a stored cell, and what its tables need of the exact values of its datasets.
type cell struct {
	*plan.Cell
	exactSums
}

// exactSums gathers exact values as the datasets pass.
type exactSums struct {
	// initialRisk is the mean risk at t = 0, and highestStart the largest loss there or at w = 0.
	initialRisk, highestStart float64
	// zeroRisk is, with a start, the mean risk of w = 0.
	zeroRisk                 float64
	lostDigits               bool
	doubtfulRank, outOfReach bool
	// theory has the mean of each of theoryValues, at each checkpoint.
	theory [][len(theoryValues)]float64
}

// theoryValues are each given at every checkpoint, or once for all.
var theoryValues = [...]struct {
	name string
	list func(*pb.RiskExact) []float64
}{
	{"min_norm_risk", minNormRisk},
	{"gd_bias", (*pb.RiskExact).GetGdBias},
	{"gd_variance", (*pb.RiskExact).GetGdVariance},
	{"ridge_risk", (*pb.RiskExact).GetRidgeRisk},
	{"k_star", (*pb.RiskExact).GetKStar},
	{"bound_gd", (*pb.RiskExact).GetBoundGd},
	{"bound_fluctuation", (*pb.RiskExact).GetBoundFluctuation},
	{"bound_sgd", (*pb.RiskExact).GetBoundSgd},
}

func minNormRisk(e *pb.RiskExact) []float64 {
	if e == nil {
		return nil
	}
	return []float64{e.GetMinNormRisk()}
}

// add takes the exact values of the next dataset. Dataset 0 clears the sums first.
func (s *exactSums) add(dataset int, datasets uint32, e *pb.RiskExact) {
	if dataset == 0 {
		clear(s.theory)
		*s = exactSums{theory: s.theory}
	}
	s.zeroRisk += e.GetZeroRisk() / float64(datasets)
	s.initialRisk += e.GetInitialRisk() / float64(datasets)
	s.highestStart = max(s.highestStart, max(e.GetInitialRisk(), e.GetZeroRisk())+e.GetLeastTestLoss())
	s.doubtfulRank = s.doubtfulRank || e.GetDoubtfulRank()
	s.outOfReach = s.outOfReach || e.GetOutOfReach()
	s.lostDigits = s.lostDigits || e.GetLostDigits()
	for j := range theoryValues {
		list := theoryValues[j].list(e)
		for k := range s.theory {
			v := math.NaN()
			if len(list) > 0 {
				v = list[min(k, len(list)-1)]
			}
			// A running mean leaves a value that all datasets share, such as k_star, exactly as it is.
			if mean := &s.theory[k][j]; !math.IsInf(*mean, 1) || math.IsNaN(v) {
				*mean += (v - *mean) / float64(dataset+1)
			}
		}
	}
}

// familyOf returns the family of the i-th cell of the sweep.
func (s *stream) familyOf(i int) *pb.Family {
	return s.Sweep.GetFamilies()[s.Sweep.GetCells()[i].GetFamily()]
}

// recentCells has the cells that were read last, each at its index modulo their number. Producers walk the cells
// side by side, and that of groups passes over each several times, so one reading often serves them all.
type recentCells []atomic.Pointer[recentCell]

type recentCell struct {
	index int
	*cell
}

// newRecentCells has room for a few megabytes of a sweep's cells, or for none if one is larger.
func newRecentCells(sweep *pb.Sweep) recentCells {
	const mostPoints, pointsPerCell = 1 << 13, 2 // a cell has a fixed part too
	const valuesPerPoint = 8                     // so many values of measures take about the room of a point
	longest := 0
	for _, f := range sweep.GetFamilies() {
		values := valuesPerPoint
		for _, m := range f.GetMeasures().GetMeasures() {
			values += measureWidth(f, m)
		}
		longest = max(longest, len(f.GetCheckpoints())*values/valuesPerPoint)
	}
	return make(recentCells, mostPoints/(longest+pointsPerCell))
}

// cell reads the i-th cell of the sweep, which may lack its theory.
func (s *stream) cell(i int) (*cell, error) { return s.cellWithTheory(i, 0) }

// cellWithTheory reads the i-th cell of the sweep, with its theory at so many checkpoints. It must not be changed.
func (s *stream) cellWithTheory(i, checkpoints int) (*cell, error) {
	if s.progress != nil {
		s.progress.Reach(float64(s.read.Add(1)), float64(s.producing.Load())*float64(len(s.Sweep.GetCells())))
	}
	if len(s.recent) == 0 {
		return s.readCell(i, checkpoints)
	}
	place := &s.recent[i%len(s.recent)]
	if r := place.Load(); r != nil && r.index == i {
		return r.cell, context.Cause(s.ctx)
	}
	c, err := s.readCell(i, len(s.familyOf(i).GetCheckpoints()))
	if err == nil {
		place.Store(&recentCell{i, c})
	}
	return c, err
}

func (s *stream) readCell(i, checkpoints int) (c *cell, err error) {
	c = &cell{}
	c.theory = make([][len(theoryValues)]float64, checkpoints)
	if s.kept != nil {
		err = s.readKept(c, i)
	} else {
		c.Cell, err = s.layout.Cell(s.ctx, s.source, i, func(dataset int, o kernel.Outcome) {
			c.add(dataset, s.Sweep.GetDatasets(), o.Exact.GetRisk())
		})
	}
	if err == nil && !c.Complete {
		s.incomplete.Store(true)
	}
	if stated := s.Sweep.GetCells()[i].GetStatedRule(); err == nil && stated != nil {
		c.Rule = stated
	}
	return c, err
}
