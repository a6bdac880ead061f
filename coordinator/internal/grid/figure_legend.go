package grid

import (
	"slices"
	"strconv"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/sweepfile"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// readLegend spells each name of the legend as the tables do. A name that the figure lacks only gets a warning, since
// --set may have narrowed the grid.
func (f *figure) readLegend() {
	names := slices.Clone(f.out.GetSeparating())
	for _, axis := range f.out.GetSeparating() {
		names = slices.Concat(names, f.texts[axis], tableWords[axis])
	}
	for _, r := range slices.Concat(f.out.GetY(), f.out.GetGuides()) {
		names = append(names, r.GetText())
	}
	for _, entry := range f.spec.Legend {
		name := entry.Text
		number, err := strconv.ParseFloat(name, 64)
		alike := func(other string) bool {
			return loosely(other) == loosely(entry.Text) || other == sweepfile.Canonical(entry.Text)
		}
		switch k := slices.IndexFunc(names, alike); {
		case slices.Contains(names, name):
		case err == nil:
			name = format(number)
		case k >= 0:
			name = names[k]
		default:
			advice := sweepfile.Advise(name, names, "name a value, an axis or a formula of y that tells curves apart")
			warning := f.errorAt(entry.Place, "legend has a text for %q, which it does not show; %s", name, advice)
			f.sweep.DataWarnings = append(f.sweep.DataWarnings, warning.Error())
		}
		f.out.Legend = append(f.out.Legend, &pb.LegendEntry{Name: name, Text: entry.Shown})
	}
}
