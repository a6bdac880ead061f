package sweepfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/formula"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const (
	maxMeasures    = 64
	maxMeasureName = 64
)

// Measure is a formula that every run evaluates at every checkpoint.
type Measure struct {
	Place
	Name   string
	Vector bool
	// Uses holds the names that are constants in a cell.
	Uses []string

	formula *formula.Formula
	// typed has the formula under each update that assigns all the names that it reads. The key nil is sgd.
	typed map[*Update]*formula.Formula
}

// measureWords are what only a measure can read. They hide an update's own names.
var measureWords = map[string]pb.Operation{
	"result": pb.Operation_OPERATION_RESULT, "risk": pb.Operation_OPERATION_RISK,
	"train_loss": pb.Operation_OPERATION_TRAIN_LOSS,
}

// builtInStates stands for sgd where only its names and their types matter.
var builtInStates = &Update{Name: builtIn, states: []string{"w"}, vectors: map[string]bool{"w": true}}

// Errorf returns an error that starts with the measure's place and name.
func (m *Measure) Errorf(format string, args ...any) error {
	return m.Place.Errorf("measure %s: "+format, append([]any{m.Name}, args...)...)
}

func (f *File) readMeasures(key field) error {
	if n := len(key.value.fields); n == 0 || n > maxMeasures {
		return key.Errorf("measures must be a map of 1 to %d names; "+
			"give each a formula under it, as in distance: norm(w - wstar)", maxMeasures)
	}
	for _, named := range key.value.fields {
		if !identifier.MatchString(named.key) || len([]rune(named.key)) > maxMeasureName {
			return named.Errorf("%s cannot name a measure; use up to %d letters, digits and _, and start with a letter",
				quote(named.typed), maxMeasureName)
		}
		m := &Measure{Place: named.Place, Name: named.key}
		if named.value.kind != scalar {
			return m.Errorf("it is %s; give it one formula, as in norm(w - wstar)", named.value.describe())
		}
		var err error
		if m.formula, err = formula.Measure.Parse(named.value.text); err != nil {
			return m.Errorf("cannot read %s: %w", quote(named.value.text), err)
		}
		f.Measures = append(f.Measures, m)
	}
	return nil
}

// linkMeasures checks the names and types of every measure, and lists its constants.
func (f *File) linkMeasures() (err error) {
	own := []string{"w", "result", "risk", "train_loss"}
	for _, u := range f.updates {
		own = append(own, u.states...)
	}
	for _, m := range f.Measures {
		if reason := f.reserved(m.Name, forMeasure); reason != "" {
			return m.Place.Errorf("a measure cannot be named %s, which is %s; choose another name", m.Name, reason)
		}
		m.formula = f.expandSums(m.formula, own)
		for _, other := range f.Measures {
			if slices.Contains(m.formula.Names, other.Name) && !slices.Contains(own, other.Name) &&
				f.reserved(other.Name, forMeasure) == "" {
				return m.Errorf("it reads the measure %s, and measures cannot read measures; write the formula out, "+
					"or assign the name in an update", other.Name)
			}
		}
		if m.Uses, err = f.constantsOf(m.formula, own, "assign it in an update, or add it to the grid"); err != nil {
			return m.Errorf("%w", err)
		}
		assigned := slices.DeleteFunc(slices.Clone(m.formula.Names), func(name string) bool {
			return measureWords[name] != 0 || !slices.Contains(own, name)
		})
		if err := m.inferTypes(f.updates, assigned); err != nil {
			return err
		}
	}
	return nil
}

// inferTypes checks the measure under sgd and under each update, if that assigns the names.
func (m *Measure) inferTypes(updates []*Update, assigned []string) (err error) {
	m.typed = map[*Update]*formula.Formula{}
	var first *Update
	for _, key := range append([]*Update{nil}, updates...) {
		u := cmp.Or(key, builtInStates)
		if slices.ContainsFunc(assigned, func(name string) bool { return !slices.Contains(u.states, name) }) {
			continue
		}
		isVector := func(name string) bool { return name == "result" || measureWords[name] == 0 && u.isVector(name) }
		vector := m.formula.IsVector(isVector)
		if first != nil && vector != m.Vector {
			return m.Errorf("it is a number under one of the updates %s and %s, and a vector under the other; "+
				"give the names that they assign one type, or different names", first.Name, u.Name)
		}
		first = u
		m.Vector = vector
		if m.typed[key], err = m.formula.OnVectors(isVector, vector); err != nil {
			return m.Errorf("%w", err)
		}
	}
	if first == nil {
		return m.Errorf("no one update assigns all of %s, so it would be empty in every cell; make it several measures",
			strings.Join(assigned, ", "))
	}
	return nil
}

// IsEmpty reports whether the measure reads what a cell lacks, under an update that is nil for sgd.
func (m *Measure) IsEmpty(u *Update, hasTrainLoss bool) bool {
	return m.typed[u] == nil || !hasTrainLoss && slices.Contains(m.formula.Names, "train_loss")
}

// CompileMeasures returns the measures of a cell whose update is nil for sgd. It asks the cell for the names in Uses
// of the update and of the measures that are not empty.
func (f *File) CompileMeasures(u *Update, hasTrainLoss bool, c Cell) (*pb.Measures, error) {
	states := cmp.Or(u, builtInStates)
	kept := []string{states.result()}
	compiled := &pb.Measures{}
	for _, m := range f.Measures {
		measure := &pb.Measure{Vector: m.Vector}
		compiled.Measures = append(compiled.Measures, measure)
		if m.IsEmpty(u, hasTrainLoss) {
			continue
		}
		var b program.Builder
		v, err := m.typed[u].Build(&b, func(name string, _ []program.Value) (program.Value, error) {
			switch name = Canonical(name); {
			case measureWords[name] != 0:
				return b.Apply(measureWords[name]), nil
			case slices.Contains(states.states, name):
				kept = union(kept, []string{name})
				return b.Input(program.FirstState + slices.Index(kept, name)), nil
			}
			return commonValue(&b, name, c.inMeasure), nil
		})
		if err != nil {
			return nil, err
		}
		measure.Program = b.Program(v)
	}
	if u == nil {
		return compiled, nil
	}
	var err error
	if compiled.Update, err = u.buildFor(c, kept); err != nil {
		return nil, u.explain(compiled.GetUpdate(), err, "with the names that the measures read, %w; "+
			"measure fewer of its vectors, or assign numbers such as size = norm(g) and measure those")
	}
	return compiled, nil
}
