package sweepfile

import (
	"slices"
	"strings"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/formula"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Parameter describes a name that the program knows. A user's axis has the zero value.
type Parameter struct {
	Name string
	// Default is written as in a file. It is empty where there is none.
	Default string
	// Only is the one experiment that has the parameter, if not both do.
	Only pb.Experiment
	// Words are the values that it takes in place of numbers, in the order of their enum.
	Words []string
	Whole bool
	// PerCoordinate parameters have d values in each cell.
	PerCoordinate bool
	// Synthetic parameters describe a population, so a data table leaves no room for them.
	Synthetic bool
	// Problem parameters may not depend on eta, alpha or beta.
	Problem bool
}

const (
	risk   = pb.Experiment_EXPERIMENT_RISK
	mixing = pb.Experiment_EXPERIMENT_MIXING
)

// Parameters lists every parameter of version 1 of the format.
var Parameters = []Parameter{
	{Name: "t", Whole: true},
	{Name: "eta"},
	{Name: "alpha", Default: "0"},
	{Name: "beta", Default: "0"},
	{Name: "batch", Default: "1", Whole: true},
	{Name: "ridge", Default: "0"},
	{Name: "d", Whole: true, Synthetic: true, Problem: true},
	{Name: "spectrum", Default: "1", PerCoordinate: true, Synthetic: true, Problem: true},
	{Name: "law", Default: "gaussian", PerCoordinate: true, Synthetic: true, Problem: true,
		Words: []string{"gaussian", "rademacher", "uniform", "laplace", "ternary"}},
	{Name: "kurtosis", Default: "3", Synthetic: true, Problem: true},
	{Name: "n", Only: risk, Whole: true, Problem: true},
	{Name: "sampling", Default: "replacement", Only: risk,
		Words: []string{"replacement", "reshuffle", "shuffle-once", "cyclic", "fresh"}},
	{Name: "noise_sd", Default: "1", Only: risk, Synthetic: true, Problem: true},
	{Name: "prior_sd", Default: "1", Only: risk, Synthetic: true, Problem: true},
	{Name: "wstar", Only: risk, PerCoordinate: true, Synthetic: true, Problem: true},
	{Name: "start", Default: "1/sqrt(d)", Only: mixing, PerCoordinate: true, Problem: true},
	{Name: "particles", Default: "1", Only: mixing, Whole: true},
	{Name: "epsilon", Default: "0.001", Only: mixing},
}

// Lookup returns the parameter of that name, if there is one.
func Lookup(name string) (Parameter, bool) {
	for _, p := range Parameters {
		if p.Name == name {
			return p, true
		}
	}
	return Parameter{}, false
}

// In reports whether the experiment has the parameter.
func (p Parameter) In(experiment pb.Experiment) bool { return p.Only == 0 || p.Only == experiment }

// Word returns the enum value of one of the parameter's words, or 0.
func (p Parameter) Word(word string) int {
	return slices.Index(p.Words, strings.ReplaceAll(word, "_", "-")) + 1
}

// DefaultEntry returns what a file that leaves the parameter out means by it, or nil.
func (p Parameter) DefaultEntry(at Place) *Entry {
	if p.Default == "" {
		return nil
	}
	e, err := readEntry(p.Name, at, &node{Place: at, kind: scalar, text: p.Default})
	if err != nil {
		panic(err)
	}
	return e
}

// Canonical returns the one spelling of a key or name.
func Canonical(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	if name == "gamma" {
		return "eta"
	}
	return name
}

func parameterNames() []string {
	names := []string{"gamma"}
	for _, p := range Parameters {
		names = append(names, p.Name)
	}
	return names
}

// columns are those of all tables. An axis of the same name would give a header two of them.
var columns = strings.Fields(`
	datasets repeats diverged risk risk_se ess gd_risk gd_risk_se fluctuation fluctuation_se
	train_loss train_loss_se exact_risk dataset min_norm_risk gd_bias gd_variance ridge_risk k_star
	bound_gd bound_fluctuation bound_sgd method at_edge target gradients points slope slope_se
	log10_distance log10_distance_se exact_log10_distance t_from t_to empirical_rate lyapunov_rate
	lyapunov_rate_se mean_square_rate mean_square_rate_se exact_rate spectral_radius
	pseudospectral_radius block_radius lemma7_bound sgd_eta sgd_exact_rate eq18_eta eq18_alpha
	eq18_beta eq18_exact_rate`)

// taken says why an axis cannot have the name, or returns "".
func taken(name string) string {
	switch {
	case slices.Contains(columns, name):
		return "a column of the tables"
	case name == "i":
		return "the number of a coordinate"
	case name == "trace" || name == "lmax" || name == "lmin":
		return "computed from the covariance"
	case name == "average" || name == "schedule":
		return "kept for a later version"
	case formula.Reserved(name):
		return "a function or word of formulas"
	}
	return ""
}
