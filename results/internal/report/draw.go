package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/chart"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
	"github.com/sgdsweep/sgdsweep/results/internal/points"
	"github.com/sgdsweep/sgdsweep/results/internal/tables"
)

// intervals is what a caption calls bands and bars. It gives no level, since skewed risks are covered less often than
// Student's t promises.
const intervals = "standard errors times Student's t"

const (
	// Points get markers if no curve has more than fewPoints, and no panel more than mostMarkers.
	fewPoints, mostMarkers = 20, 100
	// mostSlopes is how many curves the legend names one by one, with their slopes.
	mostSlopes = 16
)

var (
	dashes    = [mostDashes]chart.Line{chart.Solid, chart.Dashed, chart.Dotted, chart.DashDotted}
	markers   = [mostDashes]chart.Marker{chart.Dot, chart.Square, chart.Diamond, chart.Wedge}
	hairlines = [...]chart.Line{chart.Hairline, chart.DottedHairline, chart.DashedHairline}
	// thinFit is the style of a fit that is drawn over its curve.
	thinFit = chart.Style{Line: chart.DashedHairline}
)

// curveFigure turns the curves of a specification into a chart.
type curveFigure struct {
	grid
	spec   *pb.Figure
	curves []points.Curve
	// slope puts a fit into words.
	slope func(*points.Line) string
	// mayExitBelow is the formula of y that may leave the panel at its bottom.
	mayExitBelow *pb.RowFormula

	figure
	way    [channels]classes
	marked bool
}

// draw makes the figure of a specification from its curves.
func draw(g grid, spec *pb.Figure, curves []points.Curve) figure {
	if spec.GetZ() != nil {
		return drawMap(g, spec, curves)
	}
	s := curveFigure{grid: g, spec: spec, curves: curves, slope: slopeInWords}
	s.caption = describe(spec)
	return s.draw()
}

func (s *curveFigure) draw() figure {
	s.name = figureName(s.spec.GetName())
	s.title = cmp.Or(s.title, s.spec.GetTitle(), s.spec.GetName())
	s.Title = s.spec.GetTitle()
	s.X = axisOf(s.spec.GetXAxis(), s.spec.GetX())
	s.Y = axisOf(s.spec.GetYAxis(), s.spec.GetY()...)
	if s.spec.GetYAxis().GetLabel() == "" {
		s.Y.Label = strings.Join(seriesNames(s.spec), ", ")
		if s.spec.GetRelativeTo() != nil {
			s.Y.Label += " relative to " + points.ReferenceName(s.spec)
		}
	}
	s.Size = s.spec.GetSize()
	s.chooseCurves()
	s.Panels = make([]chart.Panel, max(1, len(s.way[byPanel].first)))
	for k, curve := range s.way[byPanel].first {
		s.Panels[k].Title = s.way[byPanel].name(curve)
	}
	longest := 0
	for _, c := range s.curves {
		longest = max(longest, len(c.Points))
	}
	s.marked = longest <= 2 || longest <= fewPoints && longest*len(s.curves) <= mostMarkers*len(s.Panels)
	s.marked = s.marked && s.spec.GetGroup() == nil
	for i := range s.curves {
		s.addCompetitors(i)
	}
	for i := range s.curves {
		s.addCurve(i)
	}
	s.addLegends()
	s.addGuides()
	return s.figure
}

func axisOf(axis *pb.FigureAxis, formulas ...*pb.RowFormula) chart.Axis {
	return chart.Axis{Label: cmp.Or(axis.GetLabel(), texts(formulas)), Log: !axis.GetLinear(), Limits: axis.GetLimits()}
}

func texts(formulas []*pb.RowFormula) string {
	var all []string
	for _, f := range formulas {
		all = append(all, f.GetText())
	}
	return strings.Join(all, ", ")
}

// describe says how a figure's points were chosen.
func describe(spec *pb.Figure) string {
	text := texts(spec.GetY()) + " against " + spec.GetX().GetText()
	if spec.GetZ() != nil {
		text = spec.GetZ().GetText() + " over " + spec.GetX().GetText() + " and " + texts(spec.GetY())
	}
	if spec.GetWhere() != nil {
		text += ", among the rows where " + spec.GetWhere().GetText()
	}
	if best := spec.GetBest(); best != nil {
		by := "value"
		if best.GetBy() != nil {
			by = best.GetBy().GetText()
		}
		text += fmt.Sprintf(". Each point has the least %s over %s", by, strings.Join(best.GetOver(), ", "))
	}
	if spec.GetSurvival() {
		text += ". Survival is the share of runs that reach a value or pass it"
	}
	if spec.GetRelativeTo() != nil {
		text += ". Each curve is divided by that with " + points.ReferenceName(spec)
	}
	if spec.GetGroup() != nil {
		text += ". There is a curve for each " + strings.Join(spec.GetGroup(), " and ")
	}
	return text + "."
}

// note adds a sentence to the caption, once.
func (s *curveFigure) note(sentence string) {
	if !strings.Contains(s.caption, sentence) {
		s.caption += " " + sentence
	}
}

// chooseCurves gives each trait its channel, and drops the curves that have no values or find no room.
func (s *curveFigure) chooseCurves() {
	all := slices.DeleteFunc(slices.Clone(s.curves), func(c points.Curve) bool {
		return !slices.ContainsFunc(c.Points, func(p points.Point) bool { return !math.IsNaN(p.Y) })
	})
	s.curves = all
	for {
		s.way = assign(traitsOf(s.Sweep, s.spec, s.curves), len(s.curves))
		var kept []points.Curve
		onPanel := map[int]int{}
		for i, c := range s.curves {
			if panel := s.way[byPanel].of[i]; hasRoom(s.way, i) && onPanel[panel] < points.MostThin {
				onPanel[panel]++
				kept = append(kept, c)
			}
		}
		if len(kept) == len(s.curves) {
			break
		}
		if kept == nil {
			kept = s.curves[:1]
		}
		s.curves = kept
	}
	if len(s.curves) < len(all) {
		s.note(fmt.Sprintf("Showing %d of %d curves, since no more can be told apart.", len(s.curves), len(all)))
	}
}

func (s *curveFigure) style(curve int) chart.Style {
	colours := s.way[byColour]
	style := chart.Style{Color: chart.Distinct(colours.of[curve])}
	if colours.ordered() && len(colours.first) > 1 {
		style.Color = chart.Ordered(colours.of[curve], len(colours.first))
	}
	dash := s.way[byDash].of[curve]
	// Formulas of y often agree, so they keep their dashes even where colour tells them apart.
	if s.onlySeries(byDash) || len(s.way[byDash].traits) == 0 && s.onlySeries(byColour) {
		dash = s.curves[curve].Series
	}
	style.Line = dashes[dash]
	if s.marked {
		style.Marker = markers[dash]
	}
	return style
}

func (s *curveFigure) onlySeries(ch channel) bool {
	traits := s.way[ch].traits
	return len(traits) == 1 && traits[0].kind == seriesKind && len(s.spec.GetY()) <= mostDashes
}

func (s *curveFigure) addCurve(i int) {
	c := s.curves[i]
	panel := &s.Panels[s.way[byPanel].of[i]]
	data := chart.Series{Style: s.style(i), Points: s.chartPoints(c)}
	data.Style.Thin = s.spec.GetGroup() != nil
	data.MayExitBelow = s.spec.GetY()[c.Series] == s.mayExitBelow
	if c.Fit == nil {
		panel.Series = append(panel.Series, data)
		return
	}
	line := chart.Series{Style: thinFit, Points: s.fitEnds(c)}
	if s.marked {
		line.Style = chart.Style{Color: data.Style.Color, Line: data.Style.Line}
		data.Style.Line = chart.NoLine
	}
	panel.Series = append(panel.Series, data, line)
	s.note("Straight lines are least-squares fits on these axes.")
	if strings.Contains(s.slope(c.Fit), "±") {
		s.note("A slope's ± is its 95% interval over the draw of the datasets.")
	}
}

// chartPoints gives a curve its intervals, and thins it. If a cell diverges, all its points count as diverged.
func (s *curveFigure) chartPoints(c points.Curve) []chart.Point {
	if c.Early > 0 {
		c.Points = c.Points[c.Early:]
		s.note("A frontier starts where the cells meet; the CSV also has the points that rounding t puts before that.")
	}
	diverged := map[int]bool{}
	for _, p := range c.Points {
		if p.Diverged {
			diverged[p.Cell] = true
			s.note("A diverging curve may leave its panel, at a triangle.")
		}
	}
	// A quantile is slow, and most points share theirs.
	freedom, quantile := math.NaN(), math.NaN()
	var offAxis bool
	all := make([]chart.Point, len(c.Points))
	for k, p := range c.Points {
		if p.SE > 0 && p.Freedom >= 0 && p.Freedom != freedom {
			freedom = p.Freedom
			quantile = tables.Margin(1, freedom)
		}
		all[k] = chart.Point{X: p.X, Y: p.Y, Err: p.SE * quantile, Diverged: diverged[p.Cell]}
		offAxis = offAxis || s.X.Log && p.X <= 0 || s.Y.Log && p.Y <= 0
	}
	s.setBand(c, all)
	if offAxis && len(all) > 1 {
		s.note("A log axis leaves out values of 0 or less.")
	}
	if len(all) > chart.MaxPoints {
		s.note(fmt.Sprintf("Long curves are thinned to about %d points, keeping their peaks and troughs.",
			chart.MaxPoints))
	}
	return chart.Thin(all, s.X.Log)
}

// fitEnds returns the ends of a curve's fitted line.
func (s *curveFigure) fitEnds(c points.Curve) (ends []chart.Point) {
	least, most := math.Inf(1), math.Inf(-1)
	for _, p := range c.Points {
		if p.X >= c.Fit.Least && p.X <= c.Fit.Most && isFinite(p.Y) && (p.X > 0 || !s.X.Log) {
			least = min(least, p.X)
			most = max(most, p.X)
		}
	}
	for _, x := range []float64{least, most} {
		along := x
		if s.X.Log {
			along = math.Log(x)
		}
		y := c.Fit.Intercept + c.Fit.Slope*along
		if s.Y.Log {
			y = math.Exp(y)
		}
		ends = append(ends, chart.Point{X: x, Y: y})
	}
	return ends
}

func slopeInWords(fit *points.Line) string {
	text := fmt.Sprintf("%.3g", fit.Slope)
	if margin := fit.Margin(); margin > 0 {
		text = naming.WithError(fit.Slope, margin) + " at 95%"
	}
	if fit.Doubt != "" {
		text += " (poor fit)"
	}
	return strings.Replace(text, "-", "−", strings.Count(text[:1], "-"))
}

func (s *curveFigure) addLegends() {
	fitted := slices.ContainsFunc(s.curves, func(c points.Curve) bool { return c.Fit != nil })
	each := split(slices.Concat(s.way[byPanel].traits, s.way[byColour].traits, s.way[byDash].traits), len(s.curves))
	var slopes chart.Legend
	for _, i := range each.first {
		label := each.name(i)
		if fit := s.curves[i].Fit; fit != nil {
			if fit.Doubt != "" {
				s.note(fmt.Sprintf("Poor fit (%s): %s.", cmp.Or(label, s.Y.Label), strings.TrimSuffix(fit.Doubt, ".")))
			}
			label = strings.TrimPrefix(label+": slope "+s.slope(fit), ": ")
		}
		slopes.Entries = append(slopes.Entries, chart.Entry{Label: label, Style: s.style(i)})
	}
	if fitted && len(s.curves) <= mostSlopes && s.spec.GetGroup() == nil {
		switch {
		case s.marked:
		case len(s.curves) == 1:
			slopes.Entries[0].Style = thinFit
		default:
			slopes.Entries = append(slopes.Entries, chart.Entry{Label: "fits", Style: thinFit})
		}
		s.Legends = []chart.Legend{slopes}
		return
	}
	if fitted {
		s.note("fits.csv has the slopes.")
	}
	colours := s.way[byColour].legend(func(curve int) chart.Style {
		if len(s.way[byDash].traits) == 0 {
			return s.style(curve)
		}
		return chart.Style{Color: s.style(curve).Color, Line: chart.Solid}
	})
	lines := s.way[byDash].legend(func(curve int) chart.Style {
		style := s.style(curve)
		style.Color = chart.Neutral
		return style
	})
	s.Legends = []chart.Legend{colours, lines}
}

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
