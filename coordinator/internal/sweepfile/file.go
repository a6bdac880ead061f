package sweepfile

import (
	"io"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sgdsweep/sgdsweep/proto/parameter"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const (
	// MaxNames is the most parameters and axes that a file can name.
	MaxNames = 64

	version     = 1
	maxBytes    = 1 << 20
	maxRepeats  = 1e12
	maxDatasets = 1e8
)

// File is a sweep file after its overrides.
type File struct {
	Text       string
	Title      string
	Experiment pb.Experiment
	Seed       uint64
	Repeats    uint64
	Datasets   uint32
	Precision  float64
	Exact      bool
	// Features is set by model: random-features.
	Features bool
	// Targets, Where and Data are nil unless they are given.
	Targets *Entry
	Where   *Item
	Data    *Data
	Grid    Block
	Cases   []Block
	Figures []*Figure
	// Measures and Quantiles are nil unless they are given.
	Measures  []*Measure
	Quantiles *Entry
	// Keep is at most Repeats. KeepAt is the place of keep, or else of quantiles.
	Keep   uint64
	KeepAt Place
	// Names are those of the grid and the cases, in order of first appearance.
	Names []string
	// Labelled is set if the entries named label are text.
	Labelled bool
	// Warnings say where the file may not mean what its writer did.
	Warnings []string

	labels []unreadLabel
	// shifted is set if the file names test_spectrum and means the parameter.
	shifted bool
	updates []*Update
	// hasUpdates is set by the key updates, and ownUpdate where update is the user's own axis.
	hasUpdates, ownUpdate bool
	// hasNoiseLaw is set if the file names noise_law and means the parameter, and batchReadsStep if some batch does.
	hasNoiseLaw, batchReadsStep bool
}

// Block is the grid or one case.
type Block struct {
	Place
	Entries []*Entry
}

var (
	topKeys = []string{"experiment", "version", "title", "seed", "repeats", "datasets", "precision",
		"exact", "targets", "grid", "cases", "where", "data", "model", "updates", "figures",
		"measures", "keep", "quantiles"}
	riskKeys = []string{"datasets", "exact", "targets", "model"}
	// axisKeys are the top-level keys that may also name an axis with several values.
	axisKeys = []string{"seed", "model", "updates", "figures", "measures", "keep", "quantiles"}
	// mapKeys are those of them that hold a map of names.
	mapKeys = []string{"updates", "figures", "measures"}
	// experiments are in the order of their enum.
	experiments = []string{"risk", "mixing"}
	identifier  = regexp.MustCompile(`^[\pL_][\pL\p{Nd}_]*$`)
)

// Read parses the sweep file called name and applies the KEY=VALUE overrides in order.
func Read(name string, r io.Reader, overrides []string) (*File, error) {
	top := Place{name, 1}
	raw, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if err != nil {
		return nil, Place{Name: name}.Errorf("%w", err)
	}
	if len(raw) > maxBytes {
		return nil, top.Errorf("the file is longer than the limit of 1 MiB (%d bytes); "+
			"use ranges and formulas in place of long lists", maxBytes)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	if err != nil {
		return nil, top.Errorf("%w; save the file as UTF-8", err)
	}
	f := &File{Text: strings.ToValidUTF8(string(text), "\uFFFD"), Repeats: 100, Datasets: 1}
	f.Title = strings.ToValidUTF8(filepath.Base(name), "\uFFFD")
	if strings.ContainsRune(f.Text, 0) {
		return nil, top.Errorf("the file has zero bytes in it, so it is not UTF-8 text; save it as UTF-8")
	}
	root, err := (&treeReader{name: name, numbered: true}).read(f.Text)
	if err != nil {
		return nil, err
	}
	if root.kind != mapping {
		return nil, root.Errorf("the file is %s, not a sweep; start it with experiment: risk or experiment: mixing",
			root.describe())
	}
	for _, argument := range overrides {
		if err := override(root, argument); err != nil {
			return nil, err
		}
	}
	if err := f.readKeys(root); err != nil {
		return nil, err
	}
	if err := f.linkBatches(); err != nil {
		return nil, err
	}
	if err := f.findUpdateUses(); err != nil {
		return nil, err
	}
	if err := f.linkMeasures(); err != nil {
		return nil, err
	}
	if err := f.readLabels(); err != nil {
		return nil, err
	}
	if err := f.readShift(); err != nil {
		return nil, err
	}
	if err := f.linkNoise(); err != nil {
		return nil, err
	}
	if err := f.linkUpdates(); err != nil {
		return nil, err
	}
	return f, f.checkNames()
}

func (f *File) readKeys(root *node) error {
	// A later version has keys that this one would take for typos.
	if k := root.find("version"); k >= 0 {
		v, err := readWhole(root.fields[k], 1, math.MaxUint32)
		if err != nil {
			return err
		}
		if v > version {
			return root.fields[k].Errorf("version is %d and this program reads up to %d; upgrade sgdsweep", v, version)
		}
	}
	f.Features = root.find("model") >= 0 // it decides how latent is read
	f.hasUpdates = root.find("updates") >= 0
	for _, key := range root.fields {
		if err := f.readKey(key); err != nil {
			return err
		}
	}
	if f.Experiment == 0 {
		return root.Errorf("experiment is missing; add experiment: risk or experiment: mixing")
	}
	if root.find("grid") < 0 {
		f.Grid.Place = root.Place
		if f.Cases == nil && f.Data == nil {
			return root.Errorf("grid is missing; add grid: and the parameters under it")
		}
	}
	for _, key := range root.fields {
		if f.Experiment == pb.Experiment_EXPERIMENT_MIXING && slices.Contains(riskKeys, key.key) {
			return key.Errorf("%s belongs to the risk experiment, and this one is mixing; remove it", key.key)
		}
		if key.key == "updates" && f.Experiment == pb.Experiment_EXPERIMENT_MIXING {
			return key.Errorf("updates %s", oneFixedUpdate)
		}
		if key.key == "data" && f.Data.HoldsOut() && f.Experiment == pb.Experiment_EXPERIMENT_MIXING {
			return key.Errorf("test belongs to the risk experiment: mixing measures no loss on any rows; remove it")
		}
		if key.key == "model" && f.Data != nil {
			return key.Errorf("model cannot be set with data, whose rows are the population; remove one of the two")
		}
		if key.key == "precision" && f.Repeats < 2 {
			return key.Errorf("precision needs a standard error, and repeats is %d; set repeats, the cap, to 2 or more",
				f.Repeats)
		}
	}
	return f.readRunKeys(root)
}

func (f *File) readKey(key field) (err error) {
	switch key.key {
	case "version", "measures", "keep", "quantiles": // readRunKeys needs the others first
	case "experiment":
		var word string
		word, err = readWord(key, experiments)
		f.Experiment = pb.Experiment(slices.Index(experiments, word) + 1)
	case "model":
		_, err = readWord(key, models)
	case "title":
		f.Title, err = readText(key)
	case "seed":
		f.Seed, err = readWhole(key, 0, math.MaxUint64)
	case "repeats":
		f.Repeats, err = readWhole(key, 0, maxRepeats)
	case "datasets":
		var datasets uint64
		datasets, err = readWhole(key, 1, maxDatasets)
		f.Datasets = uint32(datasets)
	case "precision":
		f.Precision, err = readNumber(key)
		if err == nil && (f.Precision <= 0 || f.Precision >= 1 || math.IsNaN(f.Precision)) {
			err = key.Errorf("precision is %s; it must be above 0 and below 1, as in 0.01 for one percent",
				key.value.text)
		}
	case "exact":
		f.Exact, err = readBool(key)
	case "targets":
		f.Targets, err = readNumbers(key)
	case "grid":
		f.Grid, err = f.readBlock("grid", key.Place, key.value)
	case "cases":
		err = f.readCases(key)
	case "where":
		f.Where, err = readWhere(key)
	case "updates":
		err = f.readUpdates(key)
	case "figures":
		err = f.readFigures(key)
	case "data":
		f.Data, err = readData(key)
	default:
		if key.key == "update" && key.value.kind == mapping {
			return key.Errorf("update chooses a rule in the grid; the key for their equations is updates")
		}
		if _, ok := parameter.Lookup(key.key); ok {
			return key.Errorf("%s is a parameter; indent it under grid, or with --set write grid.%[1]s", key.key)
		}
		return key.Errorf("unknown key %s; %s", quote(key.typed),
			Advise(key.key, topKeys, "use one of "+strings.Join(topKeys, ", ")))
	}
	return err
}

func (f *File) readCases(key field) error {
	if len(key.value.items) == 0 {
		return key.Errorf("cases must be a list of one or more maps; " +
			"start each with a dash, as in - {eta: 0.1, beta: 0.9}")
	}
	for _, n := range key.value.items {
		block, err := f.readBlock("a case", n.Place, n)
		if err != nil {
			return err
		}
		f.Cases = append(f.Cases, block)
	}
	return nil
}

func (f *File) readBlock(what string, at Place, n *node) (Block, error) {
	block := Block{Place: at}
	if n.kind != mapping {
		return block, at.Errorf("%s is %s; it must be a map of parameters, each written as name: value",
			what, n.describe())
	}
	for _, key := range n.fields {
		// What only some files reserve is left to checkNames, since this file has not been read to its end.
		switch reason := new(File).reserved(key.key, forAxis); {
		case slices.Contains(topKeys, key.key) && reason != "":
			return block, key.Errorf("%s is %s and cannot be an axis; set it at the top level, outside %s",
				key.key, reason, what)
		case reason != "":
			return block, key.Errorf("an axis cannot be named %s, which is %s; choose another name", key.key, reason)
		case !identifier.MatchString(key.key):
			return block, key.Errorf("%s is not a name; %s", quote(key.typed),
				Advise(key.key, parameterNames(), "use letters, digits and _"))
		case slices.Contains(topKeys, key.key) && !slices.Contains(axisKeys, key.key) && key.value.kind != scalar,
			slices.Contains(mapKeys, key.key) && key.value.kind == mapping && key.value.find("from") < 0,
			key.key == "where":
			return block, key.Errorf("%s is a top-level key; move it out of %s", key.key, what)
		}
		e, err := f.readAxis(key)
		if err != nil {
			return block, err
		}
		block.Entries = append(block.Entries, e)
		f.Names = union(f.Names, []string{e.Name})
		if len(f.Names) > MaxNames {
			return block, key.Errorf("%s is name number %d and the limit is %d; write some values into their formulas",
				e.Name, len(f.Names), MaxNames)
		}
	}
	return block, nil
}

func (f *File) readAxis(key field) (*Entry, error) {
	if key.key == "latent" && !f.Features || key.key == "update" && !f.hasUpdates || key.key == "noise_law" {
		return readValues(parameter.Parameter{Name: key.key}, key.Place, key.value)
	}
	if key.key != "label" {
		return readEntry(key.key, key.Place, key.value)
	}
	e := &Entry{Place: key.Place, Name: key.key}
	f.labels = append(f.labels, unreadLabel{e, key.value})
	return e, nil
}

// checkNames refuses parameters that this sweep has no use for, and axes that no formula reads.
func (f *File) checkNames() error {
	uses, err := f.uses()
	if err != nil {
		return err
	}
	for _, e := range f.entries() {
		p, known := f.Parameter(e.Name)
		reason := f.reserved(e.Name, forAxis)
		switch {
		case p.OfStep && !p.In(f.Experiment):
			return e.Errorf("%s %s", e.Name, oneFixedUpdate)
		case !p.In(f.Experiment):
			return e.Errorf("%s belongs to the %s experiment, and this one is %s; remove it",
				e.Name, experiments[p.Only-1], experiments[f.Experiment-1])
		case p.Synthetic && f.Data != nil:
			return e.Errorf("%s cannot be set with data, whose rows are the population; remove one of the two", e.Name)
		case known && e.Name == "test_spectrum" && f.Features:
			return e.Errorf("test_spectrum cannot be set with model, whose risk is measured under spectrum; " +
				"remove one of the two")
		case known && e.Name == "noise_law" && f.Features:
			return e.Errorf("noise_law cannot be set with model, whose noise includes what the features miss; " +
				"remove one of the two")
		case reason != "":
			return e.Errorf("an axis cannot be named %s, which is %s; choose another name", e.Name, reason)
		case known, slices.Contains(uses, e.Name), e.Name == "label", e.Name == "horizon" && f.HasSteps():
		case e.Name == "latent":
			return e.Errorf("latent is a parameter of random features; " +
				"add model: random-features at the top level, or remove it")
		case slices.Contains(topKeys, e.Name):
			return e.Errorf("%s is a top-level key and no formula uses it as an axis; move it to the top level", e.Name)
		default:
			return e.Errorf("%s is not a parameter and no formula uses it; %s", quote(e.Name),
				Advise(e.Name, append(parameterNames(), uses...), "use it in a formula or remove it"))
		}
	}
	return nil
}
