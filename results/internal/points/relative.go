package points

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// ReferenceName puts a figure's relative_to into words.
func ReferenceName(spec *pb.Figure) string {
	var parts []string
	for _, v := range spec.GetRelativeTo() {
		parts = append(parts, v.GetColumn()+" = "+v.GetValue())
	}
	return strings.Join(parts, ", ")
}

func referenceColumns(spec *pb.Figure) (names []string) {
	for _, v := range spec.GetRelativeTo() {
		names = append(names, v.GetColumn())
	}
	return names
}

// hasValues reports whether the columns, whose texts a function gives, have the values of relative_to.
// A column for which it gives no text may have any.
func hasValues(spec *pb.Figure, textOf func(column string) (string, bool)) bool {
	return !slices.ContainsFunc(spec.GetRelativeTo(), func(v *pb.ColumnValue) bool {
		text, known := textOf(v.GetColumn())
		return known && text != v.GetValue() && parse(text) != parse(v.GetValue())
	})
}

// matchedColumns lists the separating columns in which a curve and its reference must agree. That leaves out a
// parameter that has one value in all cells of the references, as a momentum has where they are plain SGD.
func matchedColumns(sweep *pb.Sweep, spec *pb.Figure) []string {
	noPlace := func(string) int { return -1 }
	part := &pb.Sweep{Columns: sweep.GetColumns()}
	for i, cell := range sweep.GetCells() {
		if hasValues(spec, func(name string) (string, bool) {
			k := findColumn(sweep, noPlace, name).parameter
			return label(sweep, i, k), k >= 0
		}) {
			part.Cells = append(part.Cells, cell)
		}
	}
	others := without(spec.GetSeparating(), referenceColumns(spec))
	parameters := filter(others, func(name string) bool { return findColumn(sweep, noPlace, name).parameter >= 0 })
	return without(others, Settled(part, parameters, nil))
}

// references returns for each curve the one that it is divided by, or nil.
func references(sweep *pb.Sweep, spec *pb.Figure, curves []Curve) []*Curve {
	matched := matchedColumns(sweep, spec)
	text := func(c Curve, name string) string { return c.Key[slices.Index(spec.GetSeparating(), name)] }
	match := func(c Curve) string {
		key := []string{strconv.Itoa(c.Series)}
		for _, name := range matched {
			key = append(key, text(c, name))
		}
		return strings.Join(key, "\x00")
	}
	byMatch := map[string]*Curve{}
	for i, c := range curves {
		if hasValues(spec, func(name string) (string, bool) { return text(c, name), true }) {
			byMatch[match(c)] = &curves[i]
		}
	}
	found := make([]*Curve, len(curves))
	for i, c := range curves {
		found[i] = byMatch[match(c)]
	}
	return found
}

// CheckReferences refuses a predicted curve that relative_to gives nothing to be divided by.
func (d *Draft) CheckReferences(curves []Curve) error {
	if d.spec.GetRelativeTo() == nil || !d.areKnown(d.spec.GetSeparating()) || len(d.rows()) > triedRows {
		return nil
	}
	k := slices.Index(references(d.sweep, d.spec, curves), nil)
	if k < 0 {
		return nil
	}
	return fmt.Errorf("relative_to finds no curve with %s to divide that of %s by; keep one in the grid and in where, "+
		"or name more axes under relative_to", ReferenceName(d.spec), curveName(d.spec, curves[k]))
}

func curveName(spec *pb.Figure, curve Curve) string {
	var parts []string
	for k, name := range spec.GetSeparating() {
		parts = append(parts, name+" = "+curve.Key[k])
	}
	return strings.Join(parts, ", ")
}

// relative divides curves by their references, and leaves out those that have no x in common with one.
func (c *Collector) relative(curves []Curve) (ratios []Curve) {
	c.undivided = nil
	for i, reference := range references(c.sweep, c.spec, curves) {
		curve := curves[i]
		if reference == nil {
			reference = &Curve{}
		}
		curve.Early = len(divide(curve.Points[:curve.Early], reference.Points))
		curve.Points = divide(curve.Points, reference.Points)
		curve.Competitors = nil
		for _, competitor := range curves[i].Competitors {
			curve.Competitors = append(curve.Competitors, divide(competitor, reference.Points))
		}
		if curve.Points == nil {
			c.undivided = append(c.undivided, curve)
		} else {
			ratios = append(ratios, curve)
		}
	}
	return ratios
}

// divide keeps the points at whose x the divisors have one. A ratio has no error, since its two sides may share their
// random numbers and the tables have no covariances.
func divide(points, divisors []Point) (ratios []Point) {
	for _, p := range points {
		k, found := slices.BinarySearchFunc(divisors, p.X, func(q Point, x float64) int {
			if sameX(q.X, x) {
				return 0
			}
			return cmp.Compare(q.X, x)
		})
		if !found || math.IsNaN(p.Y/divisors[k].Y) {
			continue
		}
		p.Y /= divisors[k].Y
		p.Low /= divisors[k].Y
		p.High /= divisors[k].Y
		p.SE = math.NaN()
		ratios = append(ratios, p)
	}
	return ratios
}
