package grid

import (
	"io"
	"slices"
	"sync"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/datafile"
	"github.com/sgdsweep/sgdsweep/coordinator/internal/sweepfile"
	"github.com/sgdsweep/sgdsweep/kernel"
	"github.com/sgdsweep/sgdsweep/proto/parameter"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/phase"
)

// Source is a sweep file and all that is needed to resolve it.
type Source struct {
	// Name is the file's name in messages. Its base name is the default title.
	Name string
	// Dir is the folder that data files are relative to.
	Dir  string
	Text io.Reader
	// Overrides are the KEY=VALUE arguments of --set.
	Overrides []string
	// Tuning asks for the problems alone: eta, alpha, beta, t, schedule, average, update and the axes that feed only
	// them are dropped.
	Tuning bool
	// Opened, if set, is told the path of each data file.
	Opened func(path string)
	// Spectrum gives the largest and least eigenvalue of a data table's covariance.
	// It is called at most once, and only if a formula uses lmax or lmin.
	Spectrum func(*pb.Data) (lmax, lmin float64)
	// Memory, unless 0, is the bytes that the sweep and its data must fit in.
	Memory uint64
	// Phases lists the reading of data files.
	Phases *phase.List
}

// loader holds what the cases of one file share.
type loader struct {
	file     *sweepfile.File
	tuning   bool
	memory   uint64
	table    *table // nil without data
	defaults map[string]*sweepfile.Entry
	sums     map[string]*sweepfile.Entry
	memo     memo
	prover   program.Prover
	source   Source
	// guide, if set, is a formula that each scope can compute.
	guide *sweepfile.Item
	// kept are the figures of a stored sweep that is drawn again.
	kept []*pb.Figure
}

// table is real data and the numbers that formulas can ask of it.
type table struct {
	ref      *pb.DataRef
	d        uint32
	trace    float64
	extremes func() (lmax, lmin float64)
}

// Load reads and expands a sweep. The data is nil unless the file names some.
// Every error is the user's, and starts with the place of the mistake.
func Load(src Source) (*pb.Sweep, *pb.Data, error) {
	file, err := sweepfile.Read(src.Name, src.Text, src.Overrides)
	if err != nil {
		return nil, nil, err
	}
	l := newLoader(file, src)
	sweep := &pb.Sweep{
		Experiment: file.Experiment, Numerics: kernel.NumericsVersion, Title: file.Title, Seed: file.Seed,
		Repeats: file.Repeats, Datasets: file.Datasets, Precision: file.Precision, Exact: file.Exact,
		Source: file.Text, DataWarnings: file.Warnings, Overrides: validUTF8(src.Overrides),
	}
	if sweep.Targets, err = distinct(file.Targets, maxTargets, "a target", positive); err != nil {
		return nil, nil, err
	}
	if err := l.describeRuns(sweep); err != nil {
		return nil, nil, err
	}
	data, err := l.readData(src, sweep)
	if err != nil {
		return nil, nil, err
	}
	if err := l.expand(sweep); err != nil {
		return nil, nil, err
	}
	if err := l.addFigures(sweep); err != nil {
		return nil, nil, err
	}
	return sweep, data, nil
}

func newLoader(file *sweepfile.File, src Source) *loader {
	l := &loader{file: file, tuning: src.Tuning, defaults: map[string]*sweepfile.Entry{}, memo: newMemo()}
	l.memory = src.Memory
	l.sums = map[string]*sweepfile.Entry{}
	for _, p := range parameter.All() {
		switch {
		case p.Name == "start" && file.Experiment == pb.Experiment_EXPERIMENT_MIXING:
			p.Default = "1/sqrt(d)"
		case p.Name == "start" && !slices.Contains(file.Names, p.Name):
			continue // d zeros would only cost memory
		}
		l.defaults[p.Name] = sweepfile.DefaultEntry(p, file.Grid.Place)
	}
	l.source = src
	return l
}

// locate returns the path of a data file, and tells Opened of it.
func (src Source) locate(spec *sweepfile.Data, file string) (string, error) {
	path, err := spec.Path(src.Dir, file)
	if err == nil && src.Opened != nil {
		src.Opened(path)
	}
	return path, err
}

func (l *loader) readData(src Source, sweep *pb.Sweep) (*pb.Data, error) {
	spec := l.file.Data
	if spec == nil {
		return nil, nil
	}
	path, err := src.locate(spec, spec.File)
	if err != nil {
		return nil, err
	}
	held := datafile.HeldOut{Share: spec.TestShare, Seed: l.file.Seed}
	if spec.TestFile != "" {
		if held.Path, err = src.locate(spec, spec.TestFile); err != nil {
			return nil, err
		}
	}
	options := spec.Options
	options.Memory = src.Memory
	options.Phases = src.Phases
	data, account, err := datafile.Load(path, options, held)
	if err != nil {
		return nil, spec.Errorf("%w", err)
	}
	sweep.DataNotes = account.Notes
	sweep.DataWarnings = append(sweep.DataWarnings, account.Warnings...)
	l.table = newTable(data, src.Spectrum)
	if !positive.Holds(l.table.trace) {
		return nil, spec.Errorf("the inputs of %s have a mean square norm of %s; it must be %s, so rescale them",
			spec.File, format(l.table.trace), positive.Text)
	}
	return data, nil
}

func newTable(data *pb.Data, spectrum func(*pb.Data) (lmax, lmin float64)) *table {
	width := int(data.GetD()) + 1
	rows := len(data.GetValues())/width - int(data.GetTestRows())
	t := &table{
		ref:      &pb.DataRef{Digest: kernel.DataDigest(data), Rows: uint32(rows), TestRows: data.GetTestRows()},
		d:        data.GetD(),
		extremes: sync.OnceValues(func() (float64, float64) { return spectrum(data) }),
	}
	for row := range slices.Chunk(data.GetValues()[:rows*width], width) {
		norm := 0.0
		for _, x := range row[:width-1] {
			norm += float64(x * x) // the conversion forbids fusing, so all machines agree
		}
		t.trace += norm
	}
	t.trace /= float64(rows)
	return t
}

// distinct returns the different numbers of an entry that reads no names, or nil without one. A message calls each
// of them what.
func distinct(e *sweepfile.Entry, limit int, what string, domain parameter.Domain) ([]float64, error) {
	if e == nil {
		return nil, nil
	}
	all, err := (&variable{name: e.Name, at: e.Place, entry: e}).all(limit)
	if err != nil {
		return nil, err
	}
	var numbers []float64
	seen := map[float64]bool{}
	for _, x := range all {
		if !domain.Holds(x) {
			return nil, e.Errorf("%s is %s; it must be %s", what, format(x), domain.Text)
		}
		if !seen[x] {
			numbers = append(numbers, x)
			seen[x] = true
		}
	}
	return numbers, nil
}

// eachScope visits the cases in order. Scopes are made anew each time, since there may be many.
func (l *loader) eachScope(visit func(*scope) error) error {
	cases := l.file.Cases
	if cases == nil {
		cases = []sweepfile.Block{{Place: l.file.Grid.Place}}
	}
	for _, block := range cases {
		s, err := l.newScope(block)
		if err != nil {
			return err
		}
		if err := visit(s); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) expand(sweep *pb.Sweep) error {
	if l.table != nil && !traces.Holds(l.table.trace) {
		return l.file.Data.Errorf("the inputs of %s have a mean square norm of %s; it must be %s, so rescale them",
			l.file.Data.File, format(l.table.trace), traces.Text)
	}
	var (
		size  sweepSize
		roles roles
	)
	err := l.eachScope(func(s *scope) error {
		roles.add(s)
		return size.add(s)
	})
	if err != nil {
		return err
	}
	if err := l.checkMemory(size); err != nil {
		return err
	}
	b := newBuilder(sweep, roles.columns(l.file, l.tuning))
	if err := l.eachScope(b.addCase); err != nil {
		return err
	}
	if len(sweep.GetCells()) == 0 {
		return l.file.Where.Errorf("no cell is left, because %q holds for none; loosen where or widen the grid",
			l.file.Where.Text)
	}
	warnOfEmptyMeasures(sweep)
	if err := l.checkValues(sweep); err != nil {
		return err
	}
	return l.checkTargets(sweep)
}
