package coordinator

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/grid"
	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
	"github.com/sgdsweep/sgdsweep/results/phase"
	"github.com/sgdsweep/sgdsweep/worker"
)

// Source is a sweep file.
type Source struct {
	// Name is for messages, and data files are relative to Dir.
	Name, Dir string
	Text      io.Reader
	// Overrides are KEY=VALUE, as given to --set.
	Overrides []string
	// Tuning leaves eta, alpha, beta, t, schedule, average and update out.
	Tuning bool
	// Opened, if set, is told the path of each data file, for [Config.Inputs].
	Opened func(path string)
	// Phases, if set, lists what Load is busy with, in place of the list of the process.
	Phases *phase.List
}

// Load reads and checks a sweep file, and its data if it has any. Every error is a fault of the input.
func Load(src Source) (*pb.Sweep, *pb.Data, error) {
	if src.Text == nil {
		return nil, nil, badInput("the Source %q has no Text; give a reader of the sweep file", src.Name)
	}
	defer src.Phases.Begin("loading " + src.Name).End()
	memory := worker.Memory()
	var tooLarge error
	spectrum := func(data *pb.Data) (lmax, lmin float64) {
		rows := len(data.GetValues())/int(data.GetD()+1) - int(data.GetTestRows())
		cost := kernel.EstimateTable(&pb.DataRef{Rows: uint32(rows), TestRows: data.GetTestRows()}, data.GetD())
		tooLarge = fit(src.Name+": finding lmax and lmin", cost.Shared, memory, "use fewer rows or columns,")
		if tooLarge != nil {
			return math.NaN(), math.NaN()
		}
		defer src.Phases.Begin("decomposing the data").Expect(cost.Setup).End()
		return kernel.NewTable(data).Extremes()
	}
	sweep, data, err := grid.Load(grid.Source{
		Name: src.Name, Dir: src.Dir, Text: src.Text, Overrides: src.Overrides, Tuning: src.Tuning, Opened: src.Opened,
		Spectrum: spectrum, Memory: memory, Phases: src.Phases,
	})
	if err := cmp.Or(tooLarge, err); err != nil {
		return nil, nil, err
	}
	for _, f := range sweep.GetFamilies() {
		if err := kernel.Check(f, sweep.GetExact()); err != nil {
			return nil, nil, fmt.Errorf("%s: %s: %w", src.Name, describe(sweep, f, nil), err)
		}
	}
	if err := checkSummaries(sweep); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", src.Name, err)
	}
	return sweep, data, nil
}

// describe names the first cell of a family that has the rule, or any rule if that is nil.
func describe(sweep *pb.Sweep, f *pb.Family, rule *pb.Rule) string {
	family := slices.Index(sweep.GetFamilies(), f)
	if family < 0 { // a task's family may be the store's copy
		id := kernel.FamilyID(f, 0)
		family = slices.IndexFunc(sweep.GetFamilies(), func(g *pb.Family) bool { return kernel.FamilyID(g, 0) == id })
	}
	for _, c := range sweep.GetCells() {
		if int(c.GetFamily()) == family && (rule == nil || kernel.RuleID(c.GetRule()) == kernel.RuleID(rule)) {
			return results.Describe(sweep, c)
		}
	}
	return ""
}
