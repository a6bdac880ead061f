package points

import (
	"cmp"
	"math"
	"slices"
	"strings"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// standardError returns that of the number that [formula.of] has just given for a row. It is NaN unless the formula
// reads one estimate and otherwise only exact numbers, since the tables have no covariances. The error is then the
// estimate's times the formula's slope, which is the delta method.
func (f *formula) standardError(row fields) float64 {
	if f.se >= 0 {
		return row.NumberAt(f.se)
	}
	estimate := -1
	for i, place := range f.errors {
		switch se := row.NumberAt(place); {
		case se > 0 && estimate < 0:
			estimate = i
		case se > 0, math.IsNaN(se) && !f.exact[i]:
			return math.NaN()
		}
	}
	if estimate < 0 {
		return math.NaN()
	}
	se := row.NumberAt(f.errors[estimate])
	input := f.values[estimate]
	value := input[0]
	step := 1e-5 * cmp.Or(math.Abs(value), se)
	at := func(v float64) float64 {
		input[0] = v
		f.evaluator.Run(f.out[:], f.values...)
		return f.out[0]
	}
	slope := (at(value+step) - at(value-step)) / (2 * step)
	input[0] = value
	return math.Abs(slope) * se
}

// isExact reports whether a column has no sampling error, although no standard error of 0 says so.
func isExact(sweep *pb.Sweep, k column, name string) bool {
	computed := strings.HasPrefix(name, "exact_") || strings.HasPrefix(name, "gd_")
	given := k.place < 0 || name == "samples" || slices.Contains(ownColumns[:], name)
	return given || computed && sweep.GetDatasets() <= 1
}
