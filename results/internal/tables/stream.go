package tables

import (
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
	"github.com/sgdsweep/sgdsweep/results/internal/plan"
	"github.com/sgdsweep/sgdsweep/results/phase"
)

// producer makes the rows of some tables in one walk over the cells.
type producer struct {
	tables  []anyDeclaration
	produce func(*stream) error
}

// tablesOf returns those that a sweep has, or for nil those that every sweep has.
func (p producer) tablesOf(sweep *pb.Sweep) (tables []*Table) {
	for _, d := range p.tables {
		if t := d.table(sweep); t != nil {
			tables = append(tables, t)
		}
	}
	return tables
}

// producers has each experiment's tables. A new experiment adds an entry.
var producers = map[pb.Experiment][]producer{
	pb.Experiment_EXPERIMENT_RISK: {
		{[]anyDeclaration{riskCurves, riskTheory, coordinatesTable}, produceRiskCells},
		{[]anyDeclaration{bestTable, complexityTable, scalingTable}, produceRiskGroups},
		{[]anyDeclaration{datasetsTable}, produceDatasets},
		{[]anyDeclaration{runsTable}, produceRuns},
	},
	pb.Experiment_EXPERIMENT_MIXING: {
		{[]anyDeclaration{mixingCurves, mixingRates, mixingTheory}, produceMixingCells},
	},
}

// everyTable returns the tables of all experiments, with the columns that they always have.
func everyTable() (all []*Table) {
	for _, list := range producers {
		for _, p := range list {
			all = append(all, p.tablesOf(nil)...)
		}
	}
	return all
}

// FixedColumns returns, sorted, every column that some table always has.
func FixedColumns() (names []string) {
	for _, t := range everyTable() {
		names = append(names, t.Columns...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Set is the tables of one sweep.
type Set struct {
	*naming.Grid
	Tables []*Table
	layout *plan.Layout
	source plan.Source
	// batchSums is shared by all passes over the cells.
	batchSums *batchSums
}

// NewSet returns the tables of a sweep whose results are in source.
func NewSet(layout *plan.Layout, source plan.Source) *Set {
	set := &Set{Grid: naming.NewGrid(layout.Sweep), layout: layout, source: source}
	set.batchSums = &batchSums{of: map[*pb.Family][]uint64{}}
	for _, p := range producers[set.Sweep.GetExperiment()] {
		for _, t := range p.tablesOf(set.Sweep) {
			t.produce = p.produce
			set.Tables = append(set.Tables, t)
		}
	}
	return set
}

// Consumer takes the rows of one table, in order.
type Consumer struct {
	Table string
	Take  func(Row)
	// Reads has the columns of quantiles that Take reads, and may have others. Quantiles take passes over the kept
	// runs, so they may be left empty where no consumer reads any.
	Reads []string
}

// Stream feeds consumers from the results stored so far, and returns what it noticed. It makes every
// table that a run writes, and any other that has a consumer. Tables of cells are made side by side with
// tables of groups, so their consumers must share nothing.
func (set *Set) Stream(ctx context.Context, consumers []Consumer) (Findings, error) {
	s := set.newStream(ctx, consumers)
	s.withQuantiles = true // for their warnings
	s.tails = set.NewTailCheck(ctx)
	s.recent = newRecentCells(set.Sweep)
	s.progress = phase.From(ctx).Begin("making the tables")
	defer s.progress.End()
	if err := s.run(func(t *Table) bool { return !t.ExportOnly || s.isConsumed(t) }); err != nil {
		return Findings{}, err
	}
	return s.findings(), nil
}

// Feed is [Set.Stream] without the findings. It makes only what the consumers read.
func (set *Set) Feed(ctx context.Context, consumers []Consumer) error {
	s := set.newStream(ctx, consumers)
	s.recent = newRecentCells(set.Sweep)
	return s.run(s.isConsumed)
}

// stream is the state of one pass over the results. Producers read cells through it, and leave their notes in it.
type stream struct {
	*Set
	ctx        context.Context
	consumers  map[string][]func(Row)
	incomplete atomic.Bool
	// withQuantiles is set if something reads them.
	withQuantiles bool
	// tails is nil in a pass whose findings nobody reads.
	tails *TailCheck
	// recent is empty in a pass that makes one table.
	recent recentCells
	// kept is nil unless some datasets are left out.
	kept *subset
	// progress, which may be nil, follows the cells that the producers have read.
	progress        *phase.Phase
	read, producing atomic.Int64
	notes
}

func (set *Set) newStream(ctx context.Context, consumers []Consumer) *stream {
	s := &stream{Set: set, ctx: ctx, consumers: map[string][]func(Row){}}
	for _, c := range consumers {
		s.consumers[c.Table] = append(s.consumers[c.Table], c.Take)
		isQuantile := func(column string) bool { return QuantileOf(set.Sweep, column) != "" }
		s.withQuantiles = s.withQuantiles || slices.ContainsFunc(c.Reads, isQuantile)
	}
	return s
}

func (s *stream) isConsumed(t *Table) bool { return s.consumers[t.Name] != nil }

// run runs the producers of the wanted tables, side by side.
func (s *stream) run(wanted func(*Table) bool) error {
	var running errgroup.Group
	for _, p := range producers[s.Sweep.GetExperiment()] {
		if slices.ContainsFunc(p.tablesOf(s.Sweep), wanted) {
			s.producing.Add(1)
			running.Go(func() error { return p.produce(s) })
		}
	}
	return running.Wait()
}
