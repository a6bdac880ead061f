package grid

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/sweepfile"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Redraw returns a stored sweep with its figures changed by some overrides. It reads neither the sweep file nor the
// data file. A guide's file is read only if the sweep lacks its columns, relative to the current folder.
func Redraw(
	stored *pb.Sweep, data *pb.Data, overrides []string, spectrum func(*pb.Data) (lmax, lmin float64),
) (*pb.Sweep, error) {
	named := map[string]bool{}
	for _, argument := range overrides {
		path, _, _ := strings.Cut(argument, "=")
		keys := append(strings.Split(path, "."), "")
		if sweepfile.Canonical(keys[0]) != "figures" {
			return nil, sweepfile.Place{Name: "--set " + argument}.Errorf(
				"report changes only figures, as in figures.NAME.y=risk; give other keys to run")
		}
		named[sweepfile.Canonical(keys[1])] = true
	}
	sweep := proto.CloneOf(stored)
	sweep.Figures = nil
	sweep.Overrides = slices.Concat(stored.GetOverrides(), validUTF8(overrides))
	src := Source{Name: "the stored sweep", Dir: ".", Spectrum: spectrum}
	file, err := sweepfile.Read(src.Name, strings.NewReader(stored.GetSource()), sweep.GetOverrides())
	if err != nil {
		return nil, err
	}
	// The run may have left out a figure of an example.
	file.Figures = slices.DeleteFunc(file.Figures, func(spec *sweepfile.Figure) bool {
		sameName := func(f *pb.Figure) bool { return f.GetName() == spec.Name }
		wasDrawn := slices.ContainsFunc(stored.GetFigures(), sameName)
		return !wasDrawn && !named[""] && !named[sweepfile.Canonical(spec.Name)]
	})
	l := newLoader(file, src)
	l.kept = stored.GetFigures()
	if data != nil {
		l.table = newTable(data, spectrum)
	}
	return sweep, l.addFigures(sweep)
}

func (l *loader) keptGuide(source string) *pb.GuideCurve {
	for _, f := range l.kept {
		for _, curve := range f.GetGuideCurves() {
			if curve.GetSource() == source {
				return curve
			}
		}
	}
	return nil
}

func validUTF8(texts []string) (valid []string) {
	for _, text := range texts {
		valid = append(valid, strings.ToValidUTF8(text, "\uFFFD"))
	}
	return valid
}
