package problem

import "github.com/sgdsweep/sgdsweep/kernel/internal/feature"

// NeedsOwnCoordinates reports whether [Dataset.For] gives those to a family with these features.
func NeedsOwnCoordinates(used feature.Set) bool { return !rotatable.Covers(used) }

// Form is a way to write an iterate w.
type Form int

// The forms.
const (
	// Weights is w itself.
	Weights Form = iota
	// Errors is w − w*.
	Errors
	// Coefficients is the a of w = Xᵀa. It needs a [Basis.Gram] of mild condition: the coefficients grow with the
	// inverse of XXᵀ, and rounding errors with them.
	Coefficients
)
