package sweepfile

import (
	"maps"
	"slices"
	"strings"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/formula"
	"github.com/sgdsweep/sgdsweep/proto/parameter"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
)

// nameUse is a set of the things that a user gives names to.
type nameUse int

const (
	forAxis    nameUse = 1 << iota // a key of the grid or of a case
	forState                       // a name that an update assigns
	forMeasure                     // a key of measures
	forColumn  = forAxis | forMeasure
	forAny     = forColumn | forState
)

// tableColumns are the columns that the tables always have, apart from parameters, and those that tune prints.
var tableColumns = append(slices.DeleteFunc(results.Columns(), func(name string) bool {
	_, isParameter := parameter.Lookup(name)
	return isParameter
}), "sgd_eta", "sgd_exact_rate", "eq18_eta", "eq18_alpha", "eq18_beta", "eq18_exact_rate")

// riskColumns are those of the tables of a risk sweep.
var riskColumns = slices.Concat(slices.Collect(maps.Values(
	results.Headers(&pb.Sweep{Experiment: pb.Experiment_EXPERIMENT_RISK, Targets: []float64{1}})))...)

// reserved says what a name already means in this file, if that bars it from a use. Otherwise it returns "".
// A name that a release adds is reserved only in the files that use its feature, so that older files keep working.
func (f *File) reserved(name string, use nameUse) string {
	in := func(names string) bool { return slices.Contains(strings.Fields(names), name) }
	wordOf := func(key string) bool { return dialects[key].Words[name] != nil && slices.Contains(f.Names, key) }
	_, isParameter := f.Parameter(name)
	heldOut := f.Data != nil && f.Data.HoldsOut()
	for _, row := range []struct {
		barred  nameUse
		matches bool
		meaning string
	}{
		{forState | forMeasure, in("eta"), "a parameter, also called gamma"},
		{forState | forMeasure, isParameter || in("horizon"), "a parameter"},
		{forState | forMeasure, in("step"), "the number of the update"},
		{forState | forMeasure, slices.Contains(f.Names, name), "an axis of the grid or of a case"},
		{forAny, in("i"), "the number of a coordinate"},
		{forAny, in("trace lmax lmin"), "computed from the covariance"},
		{forAny, formula.Reserved(name), "a function or word of formulas"},
		{forAxis, slices.Contains(tableColumns, name), "a column of the tables"},
		{forMeasure, slices.Contains(riskColumns, name), "a column of the tables"},
		{forColumn, f.Measures != nil && in("w result step"), "a word of measures in a file that has some"},
		{forColumn, f.KeepAt.Name != "" && in("repeat"), "a column of the table runs in a file that keeps runs"},
		{forColumn, f.batchReadsStep && in("samples"), "a column of the tables in a file whose batch reads step"},
		{forColumn, f.isStatistic(name), "the column of a measure's error or of a quantile"},
		{forAxis, f.hasUpdates && in("step"), "the number of the update in a file with updates"},
		{forAxis, f.HasSteps() && in("step"), "the number of the update in a file with schedule or average"},
		{forAxis, wordOf("schedule"), "a word of schedule in a file that has one"},
		{forAxis, wordOf("average"), "a word of average in a file that has one"},
		{
			forColumn, f.Features && in("approx_error approx_error_se exact_risk_se"),
			"a column of the tables in a file with model",
		},
		{forColumn, heldOut && in("test_loss test_loss_se"), "a column of the tables where data has test"},
		{forColumn, in("z z_se") && f.hasHeatMap(), "a column of a heat map's table in a file that has one"},
		{forColumn, heldOut && in("rows"), "the number of training rows where data has test"},
		{
			forColumn, f.Figures != nil && in("series x y y_se figure intercept r2"),
			"a column of the tables in a file with figures",
		},
	} {
		if row.matches && row.barred&use != 0 {
			return row.meaning
		}
	}
	return ""
}
