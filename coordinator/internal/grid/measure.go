package grid

import (
	"fmt"
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/sweepfile"
	"github.com/sgdsweep/sgdsweep/kernel"
	"github.com/sgdsweep/sgdsweep/proto/parameter"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const (
	maxQuantiles = 100
	maxValues    = 1e8 // in the table runs, and in the table coordinates
)

var shares = parameter.Domain{
	Least: math.SmallestNonzeroFloat64, Most: math.Nextafter(1, 0), Text: "above 0 and below 1, as in 0.9 for 90%",
}

// describeRuns fills in what the sweep asks about single runs.
func (l *loader) describeRuns(sweep *pb.Sweep) (err error) {
	if l.tuning {
		return nil
	}
	for _, m := range l.file.Measures {
		sweep.Measures = append(sweep.Measures, &pb.NamedMeasure{Name: m.Name, Vector: m.Vector})
	}
	sweep.Keep = l.file.Keep
	sweep.Quantiles, err = distinct(l.file.Quantiles, maxQuantiles, "a quantile", shares)
	slices.Sort(sweep.GetQuantiles())
	return err
}

// declareMeasures gives each measure a variable without a value, which links it to the constants that it reads.
func (s *scope) declareMeasures() {
	if s.tuning {
		return
	}
	for _, m := range s.file.Measures {
		v := &variable{name: "measure " + m.Name, at: m.Place, scope: s, measure: m}
		v.entry = &sweepfile.Entry{Place: m.Place, Uses: m.Uses}
		s.order = append(s.order, v)
		s.measures = append(s.measures, v)
	}
}

// measuresKey is all that the measures of a family depend on.
type measuresKey struct {
	update       *pb.Update
	hasTrainLoss bool
	constants    string
}

// typedUpdate returns the update of a cell whose family has been read. It is nil for sgd.
func (s *scope) typedUpdate() *sweepfile.Update {
	if !s.hasOwnUpdate() {
		return nil
	}
	return s.vars["update"].value.item.Update
}

// addMeasures completes a family that is otherwise read.
func (r *reader) addMeasures(f *pb.Family) {
	if r.err != nil || r.measures == nil {
		return
	}
	u := r.typedUpdate()
	key := measuresKey{update: f.GetUpdate(), hasTrainLoss: kernel.RunValuesOf(f).TrainLoss}
	for _, v := range r.measures {
		if v.measure.IsEmpty(u, key.hasTrainLoss) {
			continue
		}
		for _, in := range v.inputs {
			r.take(in)
			_, err := in.within(finite)
			r.fail(err)
		}
		key.constants += v.key(nil, v.entry.Uses).inputs
	}
	m := r.memo
	if r.err == nil && m.measures[key] == nil {
		var err error
		m.measures[key], err = r.file.CompileMeasures(u, key.hasTrainLoss, r.cell(f.GetStart() != nil))
		r.fail(err)
	}
	f.Measures = m.measures[key]
}

// checkEntries refuses a coordinate past d in the update or the measures of a family.
func (r *reader) checkEntries(f *pb.Family) {
	if r.err != nil {
		return
	}
	d := int(f.GetProblem().GetD())
	if u := r.typedUpdate(); u != nil {
		r.fail(u.CheckEntries(f.GetUpdate(), d))
		r.fail(u.CheckEntries(f.GetMeasures().GetUpdate(), d))
	}
	for k, m := range f.GetMeasures().GetMeasures() {
		if err := program.CheckEntries(m.GetProgram(), d); err != nil {
			r.fail(r.file.Measures[k].Errorf("%w", err))
		}
	}
}

// warnOfEmptyMeasures names the measures that no cell has.
func warnOfEmptyMeasures(sweep *pb.Sweep) {
	for k, m := range sweep.GetMeasures() {
		hasIt := func(f *pb.Family) bool { return f.GetMeasures().GetMeasures()[k].GetProgram() != nil }
		if !slices.ContainsFunc(sweep.GetFamilies(), hasIt) {
			sweep.DataWarnings = append(sweep.DataWarnings, fmt.Sprintf("the measure %s is empty in every cell; "+
				"it needs the update that assigns its names, and a training set if it reads train_loss", m.GetName()))
		}
	}
}

// checkValues bounds the tables runs and coordinates.
func (l *loader) checkValues(sweep *pb.Sweep) error {
	if sweep.GetKeep() == 0 && sweep.GetMeasures() == nil {
		return nil
	}
	cells := make([]float64, len(sweep.GetFamilies()))
	for _, c := range sweep.GetCells() {
		cells[c.GetFamily()]++
	}
	var perRepeat, coordinates, perCheckpoint float64
	for k, f := range sweep.GetFamilies() {
		checkpoints := float64(len(f.GetCheckpoints()))
		perRepeat += cells[k] * checkpoints * float64(sweep.GetDatasets()) * float64(kernel.RunValuesOf(f).Len())
		for _, m := range f.GetMeasures().GetMeasures() {
			if m.GetVector() && m.GetProgram() != nil {
				perCheckpoint += cells[k] * float64(f.GetProblem().GetD())
				coordinates += cells[k] * float64(f.GetProblem().GetD()) * checkpoints
			}
		}
	}
	if values := perRepeat * float64(sweep.GetKeep()); values > maxValues {
		return l.file.KeepAt.Errorf("keeping %d repeats of each cell and dataset makes %s values, "+
			"and the limit is %d; %s",
			sweep.GetKeep(), format(values), int(maxValues),
			whatFits("write keep: %s or less, or ", perRepeat)+"use fewer cells, datasets, checkpoints or measures")
	}
	if coordinates > maxValues {
		first := slices.IndexFunc(l.file.Measures, func(m *sweepfile.Measure) bool { return m.Vector })
		return l.file.Measures[first].Errorf("the measures that are vectors have %s values in all, "+
			"and the limit is %d; %s",
			format(coordinates), int(maxValues), whatFits("lower the number of checkpoints to %s, or ", perCheckpoint)+
				"use fewer cells or a lower d, or measure single coordinates, as in w[1]")
	}
	return nil
}

// whatFits fills some advice in with how many parts of that size fit in the limit. It is empty if not even one does.
func whatFits(advice string, size float64) string {
	if size > maxValues {
		return ""
	}
	return fmt.Sprintf(advice, format(math.Floor(maxValues/size)))
}
