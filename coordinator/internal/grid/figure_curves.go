package grid

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/sweepfile"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// This file checks the keys that change what a figure's curves show: y: survival, band and relative_to.

const survival = "survival"

// readSurvival notes y: survival, unless the table has a column of that name.
func (f *figure) readSurvival() error {
	k := slices.IndexFunc(f.spec.Y, func(y *sweepfile.RowFormula) bool {
		return slices.Contains(y.Formula.Names, survival)
	})
	if _, isOwn := f.behind[survival]; k < 0 || isOwn || f.has(survival) {
		return nil
	}
	at := f.spec.Y[k].Place
	switch {
	case len(f.spec.Y) > 1 || f.spec.Y[k].Text != survival:
		return f.errorAt(at, "survival cannot be part of a formula or a list; write y: survival")
	case f.spec.Table.Text != "runs":
		return f.errorAt(at, "y: survival counts single runs; write table: runs, and keep some, as with keep: all")
	case !slices.ContainsFunc(f.spec.X.Formula.Names, func(name string) bool {
		return f.has(name) && !f.isColumn(name) && name != "t"
	}):
		return f.errorAt(at, "x is %s, in which runs do not differ; give y: survival a result, as in x: risk",
			f.spec.X.Text)
	case f.spec.Z != nil:
		return f.errorAt(at, "y: survival is a curve, and a heat map has none; remove z")
	case f.spec.Over != nil:
		return f.errorAt(at, "y: survival has no rows that could compete; remove best, and choose with where")
	case f.spec.Band != nil && f.spec.Band.Low != nil:
		return f.errorAt(f.spec.Band.Low.Place, "a point of y: survival has no row to read a band from; remove band")
	}
	f.out.Survival = true
	return nil
}

func (f *figure) compileBand() (err error) {
	band := f.spec.Band
	if band == nil {
		return nil
	}
	f.out.Band = &pb.Band{}
	if band.Low == nil {
		return nil
	}
	if f.isColumn("low") || f.isColumn("high") {
		return f.errorAt(band.Low.Place, "band adds the columns low and high to the figure's CSV; "+
			"rename the parameter that has one of these names")
	}
	if f.out.Band.Low, err = f.compile(band.Low); err != nil {
		return err
	}
	f.out.Band.High, err = f.compile(band.High)
	return err
}

// readRelativeTo spells each value of relative_to as the tables do.
func (f *figure) readRelativeTo() error {
	for _, axis := range f.spec.RelativeTo {
		if !f.has(axis.Text) {
			return f.missing(axis.Place, "relative_to", axis.Text)
		}
		value := axis.Value
		values := f.texts[axis.Text]
		if values == nil {
			values = tableWords[axis.Text]
		}
		if values != nil {
			k := slices.Index(values, asText(value))
			if k < 0 {
				k = slices.IndexFunc(values, func(other string) bool { return sameValue(other, asText(value)) })
			}
			if k < 0 {
				const mostListed = 12
				return f.errorAt(axis.Place, "relative_to asks for %s = %s, which it never is; use a value such as %s",
					axis.Text, value, strings.Join(values[:min(len(values), mostListed)], ", "))
			}
			value = values[k]
		}
		f.places["relative_to."+axis.Text] = axis.Place
		f.out.RelativeTo = append(f.out.RelativeTo, &pb.ColumnValue{Column: axis.Text, Value: value})
	}
	return nil
}

// sameValue reports whether two texts spell one number or one word.
func sameValue(a, b string) bool {
	x, errA := strconv.ParseFloat(strings.TrimPrefix(a, "'"), 64)
	y, errB := strconv.ParseFloat(strings.TrimPrefix(b, "'"), 64)
	if errA == nil && errB == nil {
		return x == y
	}
	return loosely(a) == loosely(b)
}
