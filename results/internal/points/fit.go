package points

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
	"github.com/sgdsweep/sgdsweep/results/internal/tables"
)

// fit returns nil unless the range has points at two x that the axes can show and that have not diverged.
func fit(spec *pb.Figure, points []Point) *Line {
	xScale, yScale := scales(spec)
	least := spec.GetFit().GetLeast()
	most := spec.GetFit().GetMost()
	line := &Line{}
	var x, y []float64
	diverged := 0
	for _, p := range points {
		switch {
		case p.X < least && !sameX(p.X, least), p.X > most && !sameX(p.X, most):
		case p.Diverged:
			diverged++
		case !yScale.linear && p.Y < tables.LeastNormal:
		case isFinite(xScale.place(p.X) + yScale.place(p.Y)):
			if x == nil {
				line.Least = p.X
			}
			line.Most = p.X
			x = append(x, xScale.place(p.X))
			y = append(y, yScale.place(p.Y))
		}
	}
	if sameX(line.Least, line.Most) {
		return nil
	}
	line.Points = len(x)
	line.Intercept, line.Slope = stat.LinearRegression(x, y, nil, false)
	misses := make([]float64, len(x))
	for i := range x {
		misses[i] = y[i] - line.Intercept - line.Slope*x[i]
	}
	unexplained := stat.PopVariance(misses, nil)
	line.SlopeSE = math.NaN()
	if len(x) > 2 {
		line.SlopeSE = math.Sqrt(unexplained / stat.PopVariance(x, nil) / float64(len(x)-2))
	}
	line.R2 = 1
	// Points that differ by rounding alone lie on a flat line.
	rounding := 1e-9
	if yScale.linear {
		rounding *= math.Abs(y[0])
	}
	if slices.Max(y)-slices.Min(y) > rounding {
		line.R2 = 1 - unexplained/stat.PopVariance(y, nil)
	}
	// A bend matters only if some point misses the line by 5%.
	material := 0.05
	if yScale.linear {
		material *= slices.Max(y) - slices.Min(y)
	}
	matters := line.R2 < 1 && max(slices.Max(misses), -slices.Min(misses)) > material
	start, end, explained := bend(x, misses)
	switch {
	case len(x) == 2:
		line.Doubt = "it has only 2 points"
	case matters && explained > 0.5 && math.Abs(end-start) > math.Abs(line.Slope)/2:
		line.Doubt = fmt.Sprintf("the points bend, from a slope of about %.2g to %.2g",
			line.Slope+start, line.Slope+end)
	case line.R2 < 0.9:
		line.Doubt = fmt.Sprintf("R² is only %.2f", math.Floor(100*max(0, line.R2))/100)
	case diverged > 0:
		line.Doubt = "it leaves out " + naming.Plural(diverged, "diverged point")
	}
	return line
}

// bend fits a parabola to what a line misses. It returns the parabola's slope at the first and the last x, and the
// share of the misses' variance that it explains.
func bend(x, misses []float64) (start, end, explained float64) {
	mean := stat.Mean(x, nil)
	squares := make([]float64, len(x))
	for i := range x {
		squares[i] = (x[i] - mean) * (x[i] - mean)
	}
	// The misses have no trend, so only the part of the squares that has none can explain them.
	_, trend := stat.LinearRegression(x, squares, nil, false)
	for i := range x {
		squares[i] -= trend * (x[i] - mean)
	}
	offset, weight := stat.LinearRegression(squares, misses, nil, false)
	start = weight * (2*(x[0]-mean) - trend)
	end = weight * (2*(x[len(x)-1]-mean) - trend)
	return start, end, stat.RSquared(squares, misses, nil, offset, weight)
}
