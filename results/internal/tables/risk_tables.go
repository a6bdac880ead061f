package tables

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
)

// riskRow is a cell at its k-th checkpoint.
type riskRow struct {
	kernel.RiskPoint
	cell      *cell
	k         int
	samples   uint64
	ceiling   float64
	quantiles cellQuantiles
}

func (r *riskRow) t() uint64 { return r.cell.Family.GetCheckpoints()[r.k] }

var riskCurves = &declaration[riskRow]{
	name:       "curves",
	parameters: naming.Every,
	columns: []column[riskRow]{
		countColumn("t", func(r *riskRow) uint64 { return r.t() }),
		countColumn("datasets", func(r *riskRow) uint64 { return uint64(r.cell.Datasets) }),
		countColumn("repeats", func(r *riskRow) uint64 { return r.cell.Repeats }),
		countColumn("diverged", func(r *riskRow) uint64 { return r.Diverged }),
		numberColumn("risk", func(r *riskRow) float64 { return r.Risk.Value }),
		numberColumn("risk_se", func(r *riskRow) float64 { return r.Risk.SE }),
		numberColumn("ess", func(r *riskRow) float64 { return r.ESS }),
		numberColumn("gd_risk", func(r *riskRow) float64 { return r.GD.Value }),
		numberColumn("gd_risk_se", func(r *riskRow) float64 { return r.GD.SE }),
		numberColumn("fluctuation", func(r *riskRow) float64 { return r.Fluctuation.Value }),
		numberColumn("fluctuation_se", func(r *riskRow) float64 { return r.Fluctuation.SE }),
		numberColumn("train_loss", func(r *riskRow) float64 { return r.TrainLoss.Value }),
		numberColumn("train_loss_se", func(r *riskRow) float64 { return r.TrainLoss.SE }),
		numberColumn("exact_risk", func(r *riskRow) float64 { return r.Exact }),
		numberColumn("approx_error", func(r *riskRow) float64 { return r.Floor.Value }).only(hasFeatures),
		numberColumn("approx_error_se", func(r *riskRow) float64 { return r.Floor.SE }).only(hasFeatures),
		numberColumn("exact_risk_se", func(r *riskRow) float64 { return r.ExactSE }).only(hasFeatures),
		numberColumn("test_loss", func(r *riskRow) float64 { return r.TestLoss.Value }).only(holdsOut),
		numberColumn("test_loss_se", func(r *riskRow) float64 { return r.TestLoss.SE }).only(holdsOut),
		countColumn("samples", func(r *riskRow) uint64 { return r.samples }).only(BatchChanges),
		hiddenColumn(freedomColumn, func(r *riskRow) float64 { return freedom(r.cell) }),
		hiddenColumn("divergence_ceiling", func(r *riskRow) float64 { return r.ceiling }),
		hiddenColumn("repeat_se", func(r *riskRow) float64 { return r.RepeatSE }),
		hiddenColumn("rounding_floor", func(r *riskRow) float64 { return r.cell.noiseFloor() }),
	},
	named: func(sweep *pb.Sweep) []column[riskRow] {
		mean := func(r *riskRow, measure int) (estimate, bool) { return r.cell.Risk.Measure(measure, r.k, 0) }
		return append(measureColumns(sweep, false, mean), quantileColumns(sweep)...)
	},
}

func hasFeatures(sweep *pb.Sweep) bool {
	return slices.ContainsFunc(sweep.GetFamilies(), func(f *pb.Family) bool { return f.GetProblem().GetLatent() > 0 })
}

func holdsOut(sweep *pb.Sweep) bool {
	return slices.ContainsFunc(sweep.GetFamilies(), func(f *pb.Family) bool {
		return f.GetProblem().GetData().GetTestRows() > 0
	})
}

var riskTheory = &declaration[riskRow]{
	name:       "theory",
	parameters: naming.Every,
	columns:    theoryColumns(),
}

func theoryColumns() []column[riskRow] {
	columns := []column[riskRow]{countColumn("t", (*riskRow).t)}
	for j, v := range theoryValues {
		columns = append(columns, numberColumn(v.name, func(r *riskRow) float64 { return r.cell.theory[r.k][j] }))
	}
	return columns
}

// datasetRow is a cell on one dataset, counted from 1, at its k-th checkpoint.
type datasetRow struct {
	kernel.RiskPoint
	dataset, t, repeats uint64
	pool                *kernel.RiskPool
	k                   int
}

var datasetsTable = &declaration[datasetRow]{
	name:       "datasets",
	parameters: naming.Every,
	exportOnly: true,
	columns: []column[datasetRow]{
		countColumn("dataset", func(r *datasetRow) uint64 { return r.dataset }),
		countColumn("t", func(r *datasetRow) uint64 { return r.t }),
		countColumn("repeats", func(r *datasetRow) uint64 { return r.repeats }),
		countColumn("diverged", func(r *datasetRow) uint64 { return r.Diverged }),
		numberColumn("risk", func(r *datasetRow) float64 { return r.Risk.Value }),
		numberColumn("risk_se", func(r *datasetRow) float64 { return r.Risk.SE }),
		numberColumn("gd_risk", func(r *datasetRow) float64 { return r.GD.Value }),
		hiddenColumn(freedomColumn, func(r *datasetRow) float64 { return float64(r.repeats) - 1 }),
	},
	named: func(sweep *pb.Sweep) []column[datasetRow] {
		mean := func(r *datasetRow, measure int) (estimate, bool) { return r.pool.Measure(measure, r.k, 0) }
		return measureColumns(sweep, false, mean)
	},
}

// riskCurve returns a cell's points. On a dataset, exact_risk shows only if the present file asks for it.
func (s *stream) riskCurve(c *cell) []kernel.RiskPoint {
	points := c.Risk.Curve()
	// The points are looked at first because ExpectsExact costs more, and this runs for every cell.
	hasExact := func(p kernel.RiskPoint) bool { return !math.IsNaN(p.Exact) || !math.IsNaN(p.ExactSE) }
	if slices.ContainsFunc(points, hasExact) && !ExpectsExact(s.Sweep, c.Family) {
		for k := range points {
			points[k].Exact = math.NaN()
			points[k].ExactSE = math.NaN()
		}
	}
	return points
}

// divergenceCeiling is the risk above which a cell is taken to diverge, though it may not have
// overflowed yet: 10,000 times the larger of its risk at t = 0 and its noise variance, in the risk's units.
// On held-out rows it is their loss at t = 0, since their risk may start near 0 and rise.
func divergenceCeiling(c *cell) float64 {
	noise := c.Family.GetProblem().GetNoiseSd()
	usual := max(noise*noise*testSpectrumGain(c.Family.GetProblem()), c.highestStart)
	if c.Family.GetProblem().GetNoiseFormula() != nil { // its scale is unknown, and its tail may be heavy
		return 1e30 * max(usual, 1)
	}
	if usual == 0 {
		return math.MaxFloat64
	}
	return 1e4 * usual
}

// testSpectrumGain is about how much more risk the label noise leaves under test_spectrum than under spectrum, and at
// least 1. On fresh samples the noise spreads evenly over the coordinates. A training set is fitted in the end, which
// divides it by each one's variance.
func testSpectrumGain(p *pb.Problem) float64 {
	variances := p.GetSpectrum().GetValues()
	var shifted, plain float64
	for i, test := range p.GetTestSpectrum().GetValues() {
		switch {
		case variances[i] == 0:
		case p.GetN() == 0:
			shifted += test
			plain += variances[i]
		default:
			shifted += test / variances[i]
			plain++
		}
	}
	if shifted <= plain {
		return 1
	}
	return min(shifted/plain, 1e100)
}

func produceRiskCells(s *stream) error {
	emitCurve := riskCurves.emitter(s)
	emitTheory := riskTheory.emitter(s)
	emitCoordinate := coordinatesTable.emitter(s)
	var row riskRow
	for i := range s.Sweep.GetCells() {
		c, err := s.cellWithTheory(i, len(s.familyOf(i).GetCheckpoints()))
		if err != nil {
			return err
		}
		row = riskRow{cell: c, ceiling: divergenceCeiling(c)}
		if row.quantiles, err = s.quantilesOf(c); err != nil {
			return err
		}
		points := s.riskCurve(c)
		for k, p := range points {
			row.k = k
			row.RiskPoint = p
			if row.samples, err = s.samplesSeen(i, row.t()); err != nil {
				return err
			}
			emitCurve(i, &row)
			emitTheory(i, &row)
		}
		if coordinates := Coordinates(c.Family); coordinates > 0 && s.consumers[coordinatesTable.name] != nil {
			at := coordinateRow{cell: c}
			for at.k = range points {
				for at.coordinate = range coordinates {
					emitCoordinate(i, &at)
				}
			}
		}
		s.checkRisk(i, c, points)
		s.checkMeasures(i, c)
		s.checkQuantiles(i, c, row.quantiles)
		s.noteStop(i, c)
	}
	return nil
}

func produceDatasets(s *stream) error {
	emit := datasetsTable.emitter(s)
	var row datasetRow
	for i := range s.Sweep.GetCells() {
		c, err := s.cell(i)
		if err != nil {
			return err
		}
		for dataset := range c.Datasets {
			// While the sweep runs, one dataset may be ahead of the repeats that all have.
			o, err := c.Furthest(s.source, uint32(dataset))
			if err := cmp.Or(err, context.Cause(s.ctx)); err != nil {
				return err
			}
			pool := kernel.NewRiskPool(c.Family, 1)
			pool.Add(o)
			for k, p := range pool.Curve() {
				row = datasetRow{p, uint64(dataset + 1), c.Family.GetCheckpoints()[k], o.Summary.GetCount(), pool, k}
				emit(i, &row)
			}
		}
	}
	return nil
}
