package tables

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// freedomColumn is hidden in each table that has standard errors, and holds their degrees of freedom.
const freedomColumn = "degrees_of_freedom"

// freedom returns the degrees of freedom of a cell's standard errors, which are over datasets if it has several.
func freedom(c *cell) float64 {
	if c.Datasets > 1 {
		return float64(c.Datasets - 1)
	}
	return float64(c.Repeats) - 1
}

// studentQuantile returns how many standard errors Student's t exceeds with the given probability.
func studentQuantile(probability, freedom float64) float64 {
	if freedom < 1 {
		return math.NaN()
	}
	return -distuv.StudentsT{Sigma: 1, Nu: min(freedom, 1e5)}.Quantile(probability)
}

// Margin returns half the width of a 95% interval, given a standard error and its degrees of freedom.
func Margin(se, freedom float64) float64 {
	if !(se > 0) {
		return se
	}
	return se * studentQuantile(0.025, freedom)
}

// Margin returns half the width of a 95% interval, given a column of standard errors.
func (r Row) Margin(se string) float64 { return Margin(r.Number(se), r.Number(freedomColumn)) }

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
