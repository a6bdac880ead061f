package points

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
)

// maxNamed is the most curves of a figure that its findings, or its warnings of fits, spell out.
const maxNamed = 4

// subject names a figure, and one of its curves if it may have several.
func subject(spec *pb.Figure, curve Curve) string {
	var parts, typed []string
	if len(spec.GetY()) > 1 {
		parts = append(parts, spec.GetY()[curve.Series].GetText())
	}
	for k, name := range spec.GetSeparating() {
		if curve.Key[k] != "" {
			parts = append(parts, name+" = "+curve.Key[k])
		}
		if name == "label" {
			typed = append(typed, curve.Key[k])
		}
	}
	if parts == nil {
		return "figure " + spec.GetName()
	}
	rounded := naming.Rounded([]string{strings.Join(parts, ", ")}, 4, typed...)
	return fmt.Sprintf("figure %s (%s)", spec.GetName(), rounded[0])
}

// Slopes returns a sentence for each of the first few fits of a figure.
func Slopes(spec *pb.Figure, curves []Curve) (findings []string) {
	fitted := slices.DeleteFunc(slices.Clone(curves), func(c Curve) bool { return c.Fit == nil })
	for _, curve := range fitted[:min(maxNamed, len(fitted))] {
		line := curve.Fit
		text := fmt.Sprintf("Slope in %s: %s", subject(spec, curve), naming.WithError(line.Slope, line.Margin()))
		text += " through " + naming.Plural(line.Points, "point")
		if line.Doubt != "" {
			text += ", but the fit is poor"
		}
		findings = append(findings, text+".")
	}
	if more := len(fitted) - maxNamed; more > 0 {
		findings = append(findings,
			fmt.Sprintf("%s has %s of figure %s.", FitsFile, naming.Plural(more, "more slope"), spec.GetName()))
	}
	return findings
}

func (c *Collector) warnings(curves []Curve) (warnings []string) {
	figure := "figure " + c.spec.GetName()
	switch {
	case c.rows == 0:
		return []string{figure + " has no point: its table has no rows"}
	case c.passed == 0:
		return []string{figure + " has no point: no row meets where: " + c.spec.GetWhere().GetText()}
	case c.groups == nil:
		return []string{fmt.Sprintf("%s has no point: x, %s, is empty or infinite in every row",
			figure, c.spec.GetX().GetText())}
	}
	if c.undivided != nil {
		warnings = append(warnings, fmt.Sprintf("%s is left out: no curve with %s has a point at any of its x",
			subject(c.spec, c.undivided[0]), ReferenceName(c.spec)))
		if curves == nil {
			return warnings
		}
	}
	for series := range c.y {
		if why := c.whyUnseen(curves, series); why != "" {
			warnings = append(warnings,
				fmt.Sprintf("%s has no point of %s: %s", figure, c.spec.GetY()[series].GetText(), why))
		}
	}
	if warning := c.twoValues(curves); warning != "" && !c.spec.GetSurvival() {
		warnings = append(warnings, warning)
	}
	if c.mapY != nil {
		return append(warnings, c.checkMapLimits(curves)...)
	}
	warnings = append(warnings, c.checkWinners(curves)...)
	if c.spec.GetFit() == nil {
		return warnings
	}
	var poor []string
	for _, curve := range curves {
		if curve.Fit == nil {
			poor = append(poor, subject(c.spec, curve)+" has no fit: fewer than 2 points in its range can be used")
		} else if curve.Fit.Doubt != "" {
			poor = append(poor, subject(c.spec, curve)+" has a poor fit: "+curve.Fit.Doubt+
				"; fit a straight stretch of several points, with from and to")
		}
	}
	if more := len(poor) - maxNamed; more > 0 {
		poor = append(poor[:maxNamed], figure+" has a poor fit or none for "+naming.Plural(more, "more curve"))
	}
	return append(warnings, poor...)
}

// whyUnseen is empty if the axes can show some point of a series.
func (c *Collector) whyUnseen(curves []Curve, series int) string {
	xScale, yScale := scales(c.spec)
	why := "it is empty in every row"
	if c.by != nil {
		why = "it or " + c.spec.GetBest().GetBy().GetText() + " is empty in every row"
	}
	// outside has the x and the y of the points that only the limits hide.
	var outside [2][]float64
	for _, curve := range curves {
		if curve.Series != series {
			continue
		}
		for _, p := range curve.Points {
			switch {
			case !isFinite(p.Y):
				why = "it is infinite"
			case !isFinite(yScale.place(p.Y)):
				why = "a log axis shows only what is above 0; set yscale: linear"
			case !isFinite(xScale.place(p.X)):
				why = "a log axis shows only what is above 0; set xscale: linear"
			case !within(c.spec.GetXAxis(), p.X):
				outside[0] = append(outside[0], p.X)
			case !within(c.spec.GetYAxis(), p.Y):
				outside[1] = append(outside[1], p.Y)
			default:
				return ""
			}
		}
	}
	for k, key := range []string{"xlim", "ylim"} {
		if values := outside[k]; values != nil {
			why = fmt.Sprintf("%s leaves out all its values, which run from %.3g to %.3g; widen or remove it",
				key, slices.Min(values), slices.Max(values))
		}
	}
	return why
}

func within(axis *pb.FigureAxis, v float64) bool {
	limits := axis.GetLimits()
	return len(limits) == 0 || limits[0] <= v && v <= limits[1]
}

// twoValues tells of the first curve that has two values at one x, if any.
func (c *Collector) twoValues(curves []Curve) string {
	for _, curve := range curves {
		for i, p := range curve.Points[1:] {
			if before := curve.Points[i]; sameX(before.X, p.X) && before.Y != p.Y {
				return fmt.Sprintf("%s has two values at x = %.6g; put %s under best, where or panel",
					subject(c.spec, curve), p.X, c.difference(before, p))
			}
		}
	}
	return ""
}

// difference names the axes in which the rows of two points differ.
func (c *Collector) difference(a, b Point) string {
	var names []string
	for k, column := range c.sweep.GetColumns() {
		if column.GetAxis() && label(c.sweep, a.Cell, k) != label(c.sweep, b.Cell, k) {
			names = append(names, column.GetName())
		}
	}
	if names == nil && math.Abs(a.T-b.T) > 0 && c.table.Place("method") < 0 {
		return "t"
	}
	if names == nil {
		for _, name := range []string{"method", "target", "dataset", "repeat", "i"} {
			if c.table.Place(name) >= 0 && !slices.Contains(c.spec.GetSeparating(), name) {
				names = append(names, name)
			}
		}
	}
	return cmp.Or(strings.Join(names, " or "), "what tells the rows apart")
}
