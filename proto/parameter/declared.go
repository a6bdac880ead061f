package parameter

import (
	"math"
	"slices"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const (
	risk   = pb.Experiment_EXPERIMENT_RISK
	mixing = pb.Experiment_EXPERIMENT_MIXING
)

// Domain is a closed interval and its description.
type Domain struct {
	Least, Most float64
	Text        string
}

// Holds reports whether x is in the interval.
func (d Domain) Holds(x float64) bool { return d.Least <= x && x <= d.Most }

var (
	finite      = Domain{-math.MaxFloat64, math.MaxFloat64, "a finite number"}
	positive    = Domain{math.SmallestNonzeroFloat64, math.MaxFloat64, "a finite number above 0"}
	nonNegative = Domain{0, math.MaxFloat64, "a finite number, 0 or more"}
	toAMillion  = Domain{1, 1e6, "from 1 to the limit of 1000000"}
)

// declared is every parameter. Stored identities follow its order, so a new one goes last in its level.
var declared = []Parameter{
	// The problem.
	{Name: "d", About: "Dimension.", Domain: toAMillion, Synthetic: true},
	{
		Name: "n", About: "Training samples.", Domain: Domain{1, 1e9, "from 1 to the limit of 1000000000"}, Only: risk,
		UsedIf: func(f *pb.Family) bool { return f.GetSampling() != pb.Sampling_SAMPLING_FRESH },
	},
	{Name: "spectrum", About: "Variance of coordinate i.", Default: "1", Domain: nonNegative, Synthetic: true},
	{
		Name: "kurtosis", About: "Of the ternary law.", Default: "3", Synthetic: true,
		Domain: Domain{1, math.MaxFloat64, "a finite number, at least 1"},
		UsedIf: func(f *pb.Family) bool { return slices.Contains(f.GetProblem().GetLaws(), pb.Law_LAW_TERNARY) },
	},
	{
		Name: "noise_sd", About: "Label noise.", Default: "1", Domain: nonNegative, Only: risk, Synthetic: true,
		omitted: 1,
	},
	{
		Name: "prior_sd", About: "Scale of the prior on w*.", Default: "1", Domain: nonNegative, Only: risk,
		Synthetic: true, omitted: 1,
		UsedIf: func(f *pb.Family) bool { return f.GetProblem().GetWstar() == nil },
	},
	{Name: "wstar", About: "Coordinate i of a fixed w*.", Domain: finite, Only: risk, Synthetic: true, Optional: true},
	{Name: "law", About: "Distribution of a coordinate.", Default: "gaussian", Synthetic: true, fieldName: "laws"},
	{
		Name: "test_spectrum", About: "Variance of coordinate i under which risk is measured.",
		Default: "spectrum", Domain: nonNegative, Only: risk, Synthetic: true, Optional: true,
	},
	{
		Name: "latent", About: "Coordinates of the inputs, under model: random-features.", Domain: toAMillion,
		Only: risk, Synthetic: true, Optional: true,
	},
	{
		Name: "noise_law", About: "Label noise is noise_sd times this: a word, or a formula of draws.",
		Default: "gaussian", Only: risk, Synthetic: true, Optional: true, lastWord: "laplace", unsetWord: "gaussian",
	},

	// The family.
	{
		Name: "batch", About: "Samples averaged per update. For risk it may be a formula of step.", Default: "1",
		Domain: toAMillion, omitted: 1,
	},
	{
		Name: "sampling", About: "How the next sample is picked.", Default: "replacement", Only: risk,
		omitted: float64(pb.Sampling_SAMPLING_REPLACEMENT),
	},
	{
		Name: "start", About: "Coordinate i of w at step 0. For mixing it is that of the chains' first difference, " +
			"and 1/sqrt(d) if it is left out.",
		Default: "0", Domain: finite, Optional: true,
	},
	{
		Name: "particles", About: "Chains per repeat.", Default: "1", Only: mixing, omitted: 1,
		Domain: Domain{1, 1e7, "from 1 to the limit of 10000000"},
	},
	{
		Name: "epsilon", About: "Of the pseudospectrum.", Default: "0.001", Domain: positive, Only: mixing,
		omitted: 0.001,
	},
	{
		Name: "t", About: "Checkpoints: numbers of updates.", fieldName: "checkpoints", omitted: -1,
		Domain: Domain{0, 1e12, "from 0 to the limit of 1000000000000"},
	},
	{
		Name: "schedule", About: "Factor of eta at each step: a formula of step, or a word.", Default: "constant",
		Domain: nonNegative, Only: risk, Optional: true,
	},
	{
		Name: "average", About: "Weight of the newest iterate: a formula of step, or a word.", Default: "none",
		Domain: Domain{0, 1, "from 0 to 1"}, Only: risk, Optional: true,
	},
	{Name: "update", About: "sgd, or the name of one under updates.", Default: "sgd", Only: risk, Optional: true},

	// The rule.
	{Name: "eta", About: "Step size.", Domain: positive, Tuned: true},
	{Name: "alpha", About: "Extrapolation.", Default: "0", Domain: finite, Tuned: true},
	{Name: "beta", About: "Momentum.", Default: "0", Domain: finite, Tuned: true},
	{Name: "ridge", About: "l2 penalty.", Default: "0", Domain: nonNegative},
}
