package grid

import (
	"slices"
	"strings"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/sweepfile"
)

// resolve finds the variable that a formula of v means by name. It is nil for i and for a word.
func (s *scope) resolve(v *variable, name string) (*variable, error) {
	in := s.vars[name]
	vectorial := v.overCoordinates() && !slices.Contains(v.entry.RangeUses, name)
	switch {
	case name == "t" && (v.param.OfStep || v.mayChange()):
		return nil, v.at.Errorf("%s uses t, which is a list of checkpoints; "+
			"the number of the update is step, and the last one is horizon", v.name)
	case v.name == "eta" && (name == "t" || name == "step" && in == nil):
		return nil, v.at.Errorf("eta uses %s, but it is one number for a whole run, and t is a list of checkpoints; "+
			"put what changes in schedule, as in eta: 0.1 and schedule: 1/sqrt(step)", name)
	case name == "t":
		return nil, v.at.Errorf("%s uses t, which is a list of checkpoints and not an axis; "+
			"define an axis such as steps, and write t: steps", v.name)
	case name == "i" && !vectorial:
		return nil, v.at.Errorf("%s uses i, the number of a coordinate; "+
			"only a formula for spectrum, test_spectrum, wstar or start can, or one inside sum(...)", v.name)
	case name == "i", in == nil && v == s.where && s.wordValue(name) > 0:
		return nil, nil
	case in == nil:
		return nil, s.undefined(v, name)
	case in.param.OfStep:
		return nil, v.at.Errorf("%s uses %s, which is a formula of step and not a number; "+
			"use cases to pair other values with it", v.name, name)
	case in.mayChange() && !isMethod(v.param) && v.measure == nil:
		return nil, v.at.Errorf("%s uses batch, which is a formula of step and not a number; only schedule, average, "+
			"updates and measures can, so write schedule: sqrt(batch), say, or use the axes that batch reads", v.name)
	case v.name == "start" && in.isVector() && s.file.Features:
		return nil, v.at.Errorf("start uses %s, but with model its coordinates are the d features and not the latent "+
			"ones; write a formula of i and numbers", name)
	case s.words(in) != nil && v != s.where:
		return nil, v.at.Errorf("%s uses %s, which is a word and not a number; use cases to pair values with words",
			v.name, name)
	case in.isVector() && !vectorial:
		return nil, v.at.Errorf("%s uses %s, which has a value for each coordinate; "+
			"use trace, lmax, lmin, sum(...) or an axis of your own", v.name, name)
	}
	return in, nil
}

// undefined explains a name that the case does not have.
func (s *scope) undefined(v *variable, name string) error {
	switch _, known := s.file.Parameter(name); {
	case known:
		return v.at.Errorf("%s uses %s, which this sweep does not have because of its experiment or its data; "+
			"define an axis of your own", v.name, name)
	case name == "step" && s.file.HasSteps():
		return v.at.Errorf("%s uses step, the number of the update; write it in schedule, average or batch itself, "+
			"outside any sum", v.name)
	case v.name == "label":
		return v.at.Errorf("label uses %q, which is not defined; label is text only where no formula reads it", name)
	}
	names := sweepfile.StepWords(v.name)
	otherwise := "add it to the grid"
	if v.param.OfStep {
		otherwise += ", or use step, horizon or one of " + strings.Join(names, ", ")
		names = append(names, "step")
	}
	for _, other := range s.order {
		names = append(names, other.name)
	}
	return v.at.Errorf("%s uses %q, which is not defined; %s", v.name, name, sweepfile.Advise(name, names, otherwise))
}
