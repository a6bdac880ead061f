package points

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/sgdsweep/sgdsweep/results/internal/tables"
	"github.com/sgdsweep/sgdsweep/results/phase"
)

// Margin returns half the width of the slope's 95% interval. It is 0 if there is none, or if it is only rounding.
func (l *Line) Margin() float64 {
	if !(l.Sampling.value() > 1e-9*math.Abs(l.Slope)) {
		return 0
	}
	return tables.Margin(l.Sampling.SE, l.Sampling.Freedom)
}

// value is NaN if the error is not known.
func (e SamplingError) value() float64 {
	if e.Freedom == 0 {
		return math.NaN()
	}
	return e.SE
}

// Sampling finds how far fitted slopes would move with other datasets. The points of a curve may share their
// datasets, so their scatter about the line says nothing of that. It takes a jackknife instead: it leaves out each
// part of the datasets in turn, and collects and fits the curves again.
type Sampling struct {
	set *tables.Set
	// scaling has the slopes of the scaling table, by their first digits.
	scaling map[float32]Line
}

// NewSampling returns the Sampling for the figures of a set's sweep.
func NewSampling(set *tables.Set) *Sampling { return &Sampling{set, map[float32]Line{}} }

// Consumer takes the scaling table. A figure that fits one of its slopes gets the table's error, so that a page has
// one interval for one slope.
func (s *Sampling) Consumer() tables.Consumer {
	return tables.Consumer{Table: "scaling", Take: func(row tables.Row) {
		line := Line{Slope: row.Number("slope")}
		line.Sampling = SamplingError{row.Number("slope_se"), row.Number("degrees_of_freedom")}
		if line.Margin() > 0 {
			s.scaling[float32(line.Slope)] = line
		}
	}}
}

// jackknife has the fit of a curve, and how its slope has moved without each part of the datasets so far.
type jackknife struct {
	line  *Line
	moves []float64
}

// curveID tells a curve from the others of all figures.
type curveID struct {
	figure, series int
	key            string
}

func idOf(figure int, c Curve) curveID { return curveID{figure, c.Series, fmt.Sprintf("%q", c.Key)} }

// SetErrors sets the sampling error of the fits that can have one. curves follows collectors.
func (s *Sampling) SetErrors(ctx context.Context, collectors []*Collector, curves [][]Curve) error {
	parts := s.set.Parts()
	if parts < 2 {
		return nil
	}
	wanted := map[curveID]*jackknife{}
	figures := map[int]*Collector{}
	for i, c := range collectors {
		for _, curve := range curves[i] {
			if curve.Fit == nil {
				continue
			}
			if known, ok := s.scaling[float32(curve.Fit.Slope)]; ok && sameX(known.Slope, curve.Fit.Slope) {
				curve.Fit.Sampling = known.Sampling
			} else if c.followsMeans(curve.Series) {
				wanted[idOf(i, curve)] = &jackknife{line: curve.Fit}
				figures[i] = c
			}
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	progress := phase.From(ctx).Begin("finding the errors of slopes")
	defer progress.End()
	for part := range parts {
		if err := s.refit(ctx, part, figures, wanted); err != nil {
			return err
		}
		progress.Reach(float64(part+1), float64(parts))
	}
	for _, j := range wanted {
		if len(j.moves) == parts {
			freedom := float64(parts - 1)
			j.line.Sampling = SamplingError{math.Sqrt(freedom * stat.PopVariance(j.moves, nil)), freedom}
		}
	}
	return nil
}

// refit fits the curves of some figures without one part of the datasets. A fit that gains or loses points by that
// is another fit, and does not count.
func (s *Sampling) refit(
	ctx context.Context, part int, figures map[int]*Collector, wanted map[curveID]*jackknife,
) error {
	again := map[int]*Collector{}
	var consumers []tables.Consumer
	for i, c := range figures {
		again[i] = New(s.set, c.spec)
		consumers = append(consumers, again[i].Consumer())
	}
	if err := s.set.StreamWithout(ctx, part, consumers); err != nil {
		return err
	}
	for i, c := range again {
		for _, curve := range c.curves() {
			if j := wanted[idOf(i, curve)]; j != nil && curve.Fit != nil && curve.Fit.Points == j.line.Points {
				j.moves = append(j.moves, curve.Fit.Slope-j.line.Slope)
			}
		}
	}
	return nil
}

// followsMeans reports whether the points of a series move continuously with the means over datasets, as a jackknife
// needs. A least risk does, but the step size or the t that attains it jumps from one value of the grid to the next.
func (c *Collector) followsMeans(series int) bool {
	y := c.spec.GetY()[series]
	switch c.table.Name {
	case "datasets", "runs", "complexity":
		return false
	case "best":
		chosen := func(name string) bool { return name != "risk" && name != "method" && c.table.Place(name) >= 0 }
		if slices.ContainsFunc(slices.Concat(columnsOf(c.spec.GetX()), columnsOf(y)), chosen) {
			return false
		}
	}
	return c.by == nil || c.spec.GetBest().GetBy().GetText() == y.GetText()
}
