package report

import (
	"cmp"
	"fmt"
	"slices"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/chart"
	"github.com/sgdsweep/sgdsweep/results/internal/points"
)

// Complete fills in which columns separate a figure's curves, and refuses a figure that the cells show to be
// impossible. With an error comes the key that is at fault, if one is.
func Complete(sweep *pb.Sweep, spec *pb.Figure, deps points.Dependencies) (key string, err error) {
	draft := points.NewDraft(sweep, spec)
	if key, err := draft.Separate(deps); err != nil {
		return key, err
	}
	curves, clash, err := draft.Predict()
	if err != nil {
		return "where", err
	}
	if err := draft.CheckReferences(curves); err != nil {
		return "relative_to." + spec.GetRelativeTo()[0].GetColumn(), err
	}
	if err := checkGroup(sweep, spec, curves); err != nil {
		return "group." + spec.GetGroup()[0], err
	}
	if spec.GetZ() != nil {
		return "", cmp.Or(checkMap(spec, curves), clash)
	}
	if err := draft.CheckGuides(); err != nil {
		return "", err
	}
	if err := checkRoom(sweep, spec, oneOfEachGroup(spec, curves)); err != nil {
		return "", err
	}
	return "", clash
}

// checkRoom refuses more curves than colours, dashes and panels can tell apart. Each curve stands for one of each
// formula of y, and those share the dashes.
func checkRoom(sweep *pb.Sweep, spec *pb.Figure, curves []points.Curve) error {
	fits := func(ch channel, c classes) bool {
		if ch == byDash {
			return len(c.first)*len(spec.GetY()) <= c.room(ch)
		}
		return len(c.first) <= c.room(ch)
	}
	all := columnTraits(sweep, spec, curves)
	anyWay := search{
		allowed: func(_ []trait, ch channel, c classes) bool { return fits(ch, c) },
		stop:    func([channels]classes, float64) bool { return true },
	}
	const mostCurves = chart.OrderedColors * mostDashes * mostPanels
	if len(curves) <= mostCurves && anyWay.run(needed(sweep, all, len(curves)), len(curves)) {
		return nil
	}
	// The advice is about the first channel that the file overfills, or else about the axes that it leaves open.
	var suspects []trait
	for ch, names := range append(namedChannels(spec), spec.GetSeparating()) {
		suspects = nil
		for _, name := range names {
			k := slices.IndexFunc(all, func(t trait) bool { return t.name == name })
			if k >= 0 && all[k].channel == channel(ch) {
				suspects = append(suspects, all[k])
			}
		}
		if channel(ch) != open && !fits(channel(ch), split(suspects, len(curves))) {
			break
		}
	}
	widest := slices.MaxFunc(suspects, func(a, b trait) int { return len(a.values) - len(b.values) })
	return fmt.Errorf("its %d curves cannot be told apart by %d colours (%d for numbers), %d dashes shared with the "+
		"formulas of y, and %d panels; %s has %d values, so put it under best or panel, or keep fewer with where"+
		", or draw them alike with group",
		len(curves)*len(spec.GetY()), chart.DistinctColors, chart.OrderedColors, mostDashes, mostPanels,
		widest.name, len(widest.values))
}
