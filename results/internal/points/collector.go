package points

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/tables"
)

// Collector keeps what one figure shows of the rows that stream past.
type Collector struct {
	spec  *pb.Figure
	set   *tables.Set
	sweep *pb.Sweep
	table *tables.Table
	reads []string

	x, where, by *formula
	y            []*formula
	// mapLimits are the xlim and ylim of a heat map.
	mapLimits [2][]float64
	// mapY is set for a heat map, whose z is then in y.
	mapY      *formula
	low, high *formula
	// risks has for each y the places of the columns that tell whether a row has diverged.
	risks      [][]int
	separating []column
	// competing is set if the figure shows the competitors under best.
	competing []column
	// t, freedom and ceiling are places in a row.
	t, freedom, ceiling int
	// wholeCells is set if cells compete between their rows as well.
	wholeCells bool

	// groups has a curve for each y, for each value of the separating columns. byKey finds them.
	groups [][]partialCurve
	byKey  map[string][]partialCurve
	key    []byte
	// row is the one being taken. Formulas read it through a pointer, which would otherwise be allocated each time.
	row tables.Row
	// rows counts all, and passed those that meet the condition.
	rows, passed int
	// undivided are the curves that relative_to has left without a point.
	undivided []Curve
}

// candidate is a point with what it competes by.
type candidate struct {
	Point
	by  float64
	row int
}

func (a *candidate) beats(b *candidate) bool {
	if a.Diverged != b.Diverged {
		return b.Diverged
	}
	return a.by < b.by || a.by == b.by && a.row < b.row
}

// partialCurve has what has been collected for one curve.
type partialCurve struct {
	key  []string
	mapY float64
	// points is for a figure without best.
	points []Point
	// rivals has the winner so far at each x, which at finds. Where whole cells compete it has every row, in order.
	rivals []candidate
	at     map[float64]int
	// entrants are the rows at those x where a winner on the edge of the grid is warned of.
	entrants    []entrant
	competitors competitors
	// histogram takes the place of all these under y: survival.
	histogram *histogram
}

// New returns a collector for a checked figure of a set's sweep.
func New(set *tables.Set, spec *pb.Figure) *Collector {
	c := &Collector{spec: spec, sweep: set.Sweep, table: &tables.Table{}, byKey: map[string][]partialCurve{}}
	c.set = set
	c.reads = allColumnsOf(spec)
	for _, t := range set.Tables {
		if t.Name == cmp.Or(spec.GetTable(), "curves") {
			c.table = t
		}
	}
	if spec.GetZ() != nil {
		c.mapY = newFormula(c.sweep, c.table.Place, mapY(spec))
		c.mapLimits = [2][]float64{spec.GetXAxis().GetLimits(), spec.GetYAxis().GetLimits()}
		spec = asRows(spec)
		c.spec = spec
	}
	c.x = newFormula(c.sweep, c.table.Place, spec.GetX())
	c.where = newFormula(c.sweep, c.table.Place, spec.GetWhere())
	c.by = newFormula(c.sweep, c.table.Place, spec.GetBest().GetBy())
	c.low = newFormula(c.sweep, c.table.Place, spec.GetBand().GetLow())
	c.high = newFormula(c.sweep, c.table.Place, spec.GetBand().GetHigh())
	if spec.GetBest().GetShow() {
		c.competing = c.competingColumns()
	}
	for _, y := range spec.GetY() {
		f := newFormula(c.sweep, c.table.Place, y)
		risks := f.risks
		if c.by != nil {
			risks = slices.Concat(risks, c.by.risks)
		}
		if len(risks) == 0 {
			risks = []int{c.table.Place("risk"), c.table.Place("exact_risk")}
		}
		c.y = append(c.y, f)
		c.risks = append(c.risks, risks)
	}
	for _, name := range spec.GetSeparating() {
		c.separating = append(c.separating, findColumn(c.sweep, c.table.Place, name))
	}
	c.t = c.table.Place("t")
	c.freedom = c.table.Place("degrees_of_freedom")
	c.ceiling = c.table.Place("divergence_ceiling")
	// In a table of methods t is a result, and rows are not along a path.
	alongT := slices.Contains(usedByX(c.sweep, spec), "t") && c.table.Place("method") < 0
	overCells := spec.GetBest() != nil && !slices.Contains(spec.GetBest().GetOver(), "t")
	c.wholeCells = c.mapY == nil && alongT && overCells && !c.cellsShareX()
	return c
}

// cellsShareX reports whether an x that reads t is the same in all cells of a curve. Then nothing lies between
// rows, and only winners need be kept.
func (c *Collector) cellsShareX() bool {
	families := c.sweep.GetFamilies()
	others := without(columnsOf(c.spec.GetX()), slices.Concat(c.spec.GetSeparating(), []string{"t"}))
	return others == nil && !slices.ContainsFunc(families, func(f *pb.Family) bool {
		return !slices.Equal(f.GetCheckpoints(), families[0].GetCheckpoints())
	})
}

// Consumer takes the rows of the figure's table.
func (c *Collector) Consumer() tables.Consumer {
	return tables.Consumer{Table: c.table.Name, Take: c.take, Reads: c.reads}
}

// ReadsRuns reports whether a figure needs the kept runs, as its table or for their quantiles.
func ReadsRuns(sweep *pb.Sweep, spec *pb.Figure) bool {
	isQuantile := func(column string) bool { return tables.QuantileOf(sweep, column) != "" }
	return spec.GetTable() == "runs" || slices.ContainsFunc(allColumnsOf(spec), isQuantile)
}

func (c *Collector) take(row tables.Row) {
	c.rows++
	c.row = row
	if !c.where.holds(row.Cell, &c.row) {
		return
	}
	c.passed++
	p := candidate{row: c.rows}
	p.X = c.x.of(row.Cell, &c.row)
	if c.spec.GetSurvival() {
		c.count(row, p.X)
		return
	}
	if !isFinite(p.X) || !isFinite(c.mapYOf(row.Cell)) {
		return
	}
	p.Cell = row.Cell
	p.T = row.NumberAt(c.t)
	p.Freedom = row.NumberAt(c.freedom)
	if c.by != nil {
		p.by = c.by.of(row.Cell, &c.row)
	}
	if c.low != nil {
		p.Low = c.low.of(row.Cell, &c.row)
		p.High = c.high.of(row.Cell, &c.row)
	}
	curves := c.curvesOf(row)
	for series, y := range c.y {
		p.Y = y.of(row.Cell, &c.row)
		if c.by == nil {
			p.by = p.Y
		}
		if math.IsNaN(p.Y) || math.IsNaN(p.by) {
			continue
		}
		p.SE = y.standardError(&c.row)
		p.Diverged = math.IsInf(p.Y, 1) || math.IsInf(p.by, 1)
		for _, place := range c.risks[series] {
			p.Diverged = p.Diverged || row.NumberAt(place) > row.NumberAt(c.ceiling)
		}
		c.add(&curves[series], &p)
		if c.competing != nil {
			c.keepCompetitor(&curves[series].competitors, p.Point)
		}
		if c.spec.GetBest() != nil {
			c.enter(&curves[series], &p, series)
		}
	}
}

// curvesOf returns the curves for a row's values of the separating columns.
func (c *Collector) curvesOf(row tables.Row) []partialCurve {
	c.key = c.key[:0]
	for _, k := range c.separating {
		switch v := row.NumberAt(k.place); {
		case k.parameter >= 0:
			c.key = binary.LittleEndian.AppendUint32(c.key, c.sweep.GetCells()[row.Cell].GetLabels()[k.parameter])
		case math.IsNaN(v):
			c.key = append(c.key, k.text(c.sweep, row.Cell, &c.row)...)
			c.key = append(c.key, 0)
		default:
			c.key = binary.LittleEndian.AppendUint64(c.key, math.Float64bits(v))
		}
	}
	mapY := c.mapYOf(row.Cell)
	if c.mapY != nil {
		c.key = strconv.AppendFloat(c.key, mapY, 'e', 11, 64)
	}
	curves, known := c.byKey[string(c.key)]
	if !known {
		var key []string
		for _, k := range c.separating {
			key = append(key, k.text(c.sweep, row.Cell, &c.row))
		}
		curves = slices.Repeat([]partialCurve{{key: key, mapY: mapY}}, len(c.y))
		c.byKey[string(c.key)] = curves
		c.groups = append(c.groups, curves)
	}
	return curves
}

func (c *Collector) add(to *partialCurve, p *candidate) {
	switch i, known := to.at[p.X]; {
	case c.spec.GetBest() == nil:
		to.points = append(to.points, p.Point)
	case c.wholeCells:
		to.rivals = append(to.rivals, *p)
	case !known:
		if to.at == nil {
			to.at = map[float64]int{}
		}
		to.at[p.X] = len(to.rivals)
		to.rivals = append(to.rivals, *p)
	case p.beats(&to.rivals[i]):
		to.rivals[i] = *p
	}
}

// Curves returns those that have points, in the order of their first rows and then of y. Each warning names
// the figure.
func (c *Collector) Curves() (curves []Curve, warnings []string) {
	curves = c.curves()
	return curves, c.warnings(curves)
}

func (c *Collector) curves() (curves []Curve) {
	for _, group := range c.groups {
		for series, p := range group {
			curve := Curve{Series: series, Key: p.key, MapY: p.mapY, Points: p.points, entrants: p.entrants}
			switch {
			case p.histogram != nil:
				curve.Points = p.histogram.points(!c.poolsDatasets())
			case c.spec.GetBest() == nil:
				sortByX(curve.Points)
			default:
				curve.Points = c.best(p.rivals, series)
			}
			if c.wholeCells {
				curve.Early = early(curve.Points, p.rivals)
			}
			curve.Competitors = p.competitors.lists
			for _, competitor := range curve.Competitors {
				sortByX(competitor)
			}
			if len(curve.Points) > 0 {
				curves = append(curves, curve)
			}
		}
	}
	if c.spec.GetRelativeTo() != nil {
		curves = c.relative(curves)
	}
	if c.spec.GetFit() != nil {
		for i := range curves {
			curves[i].Fit = fit(c.spec, curves[i].Points)
		}
	}
	return curves
}

func sortByX(points []Point) {
	slices.SortStableFunc(points, func(a, b Point) int { return cmp.Compare(a.X, b.X) })
}

func scales(spec *pb.Figure) (x, y scale) {
	return scale{spec.GetXAxis().GetLinear()}, scale{spec.GetYAxis().GetLinear()}
}
