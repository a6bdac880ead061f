package sweepfile

import (
	"slices"

	"github.com/sgdsweep/sgdsweep/proto/parameter"
)

// This file has the names of random features, covariate shift and held-out rows. Each is ours only in a file that
// uses its feature, and elsewhere may be the user's own axis.

var models = []string{"random-features"}

// Parameter returns the parameter that a name means in this file, if any.
func (f *File) Parameter(name string) (parameter.Parameter, bool) {
	if name == "latent" && !f.Features || name == "test_spectrum" && !f.shifted || name == "update" && f.ownUpdate ||
		name == "noise_law" && !f.hasNoiseLaw {
		return parameter.Parameter{}, false
	}
	return parameter.Lookup(name)
}

// readShift decides whether test_spectrum is the parameter. It is an axis like any other if it holds plain numbers
// and a formula reads it.
func (f *File) readShift() error {
	uses, err := f.uses()
	if err != nil {
		return err
	}
	entries := slices.DeleteFunc(f.entries(), func(e *Entry) bool { return e.Name != "test_spectrum" })
	if len(entries) == 0 {
		return nil
	}
	f.shifted = !slices.Contains(uses, "test_spectrum") || slices.ContainsFunc(entries, variesByCoordinate)
	if !f.shifted {
		f.Warnings = append(f.Warnings, "test_spectrum holds plain numbers and a formula reads it, so it is an axis "+
			"of your own and risk is not measured under it; rename the axis, or write a formula of i for a covariance")
	}
	return nil
}

func variesByCoordinate(e *Entry) bool {
	return e.HasEach || slices.ContainsFunc(e.Uses, func(name string) bool {
		p, _ := parameter.Lookup(name)
		return name == "i" || p.PerCoordinate
	})
}
