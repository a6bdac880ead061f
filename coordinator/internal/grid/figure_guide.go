package grid

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/datafile"
	"github.com/sgdsweep/sgdsweep/coordinator/internal/formula"
	"github.com/sgdsweep/sgdsweep/coordinator/internal/sweepfile"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// These bound what the store keeps of a guide's file, and the time to read it.
const maxGuideRows, maxGuideBytes = 10_000, 16 << 20

// guideNumber returns what a name or a sum in a guide stands for. If cells differ in it, it is an input that has
// the value of each.
func (c *rowCompiler) guideNumber(name string) (program.Value, error) {
	at := c.typed.Place
	values, err := c.cellValues(name, at)
	switch {
	case err != nil:
		cause := strings.TrimPrefix(err.Error(), at.String()+": ")
		cause, _, _ = strings.Cut(cause, "; ") // its advice is for the grid
		return 0, c.errorAt(at, "the guide %q cannot be computed: %s; write a formula of x and of numbers that a "+
			"panel's cells share, as in d*x^-0.5, with x outside any sum", c.typed.Text, cause)
	case cmp.Less(slices.Min(values), slices.Max(values)):
		return c.input(&pb.RowInput{Column: name, CellValues: values}), nil
	}
	return c.builder.Constant(values[0]), nil
}

// cellValues builds the cells again, to learn the value that a name or a sum has in each.
func (f *figure) cellValues(name string, at sweepfile.Place) (values []float64, err error) {
	parsed, err := formula.Parse(name)
	if err != nil {
		return nil, err
	}
	l := *f.loader
	l.guide = &sweepfile.Item{Place: at, Formula: parsed, Uses: parsed.Names}
	again := &pb.Sweep{Experiment: f.sweep.GetExperiment()}
	if err := l.describeRuns(again); err != nil {
		return nil, err
	}
	b := newBuilder(again, f.sweep.GetColumns())
	b.visit = func(s *scope) error {
		if len(values) == len(again.GetCells()) {
			return nil // the cell repeats an earlier one
		}
		x := s.guide.get()
		values = append(values, x.number)
		return x.err
	}
	if err := l.eachScope(b.addCase); err != nil {
		return nil, err
	}
	return values, nil
}

func (f *figure) readGuideFiles() error {
	for _, guide := range f.spec.GuideFiles {
		curve := &pb.GuideCurve{Label: cmp.Or(guide.Label, guide.Y)}
		curve.Source = fmt.Sprintf("%q %q %q", guide.File, guide.X, guide.Y)
		if kept := f.keptGuide(curve.GetSource()); kept != nil {
			curve.X, curve.Y = kept.GetX(), kept.GetY()
		} else if err := f.readGuideFile(guide, curve); err != nil {
			return f.errorAt(guide.Place, "%v", err)
		}
		f.out.GuideCurves = append(f.out.GuideCurves, curve)
	}
	return nil
}

func (f *figure) readGuideFile(guide sweepfile.GuideFile, curve *pb.GuideCurve) error {
	path, err := f.source.locate(&sweepfile.Data{Place: guide.Place}, guide.File)
	if err != nil {
		return err
	}
	options := datafile.Options{Input: guide.X, Target: guide.Y, MostRows: maxGuideRows, MostBytes: maxGuideBytes}
	options.Memory = f.memory
	options.Phases = f.source.Phases
	table, err := datafile.Read(path, options)
	if err != nil {
		return err
	}
	if table.Width() != 2 {
		return fmt.Errorf("%s has no columns to choose by name; save the guide as CSV", guide.File)
	}
	f.sweep.DataWarnings = append(f.sweep.DataWarnings, table.Warnings...)
	rows := slices.Collect(slices.Chunk(table.Values, 2))
	slices.SortStableFunc(rows, func(a, b []float64) int { return cmp.Compare(a[0], b[0]) })
	for _, row := range rows {
		curve.X = append(curve.X, row[0])
		curve.Y = append(curve.Y, row[1])
	}
	return nil
}
