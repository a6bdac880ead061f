package results

import (
	"cmp"
	"context"
	"encoding/hex"
	"io"
	"strings"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/folder"
	"github.com/sgdsweep/sgdsweep/results/internal/latex"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
	"github.com/sgdsweep/sgdsweep/results/internal/report"
	"github.com/sgdsweep/sgdsweep/results/internal/store"
	"github.com/sgdsweep/sgdsweep/results/internal/tables"
)

// Summary is what a reader should know of a sweep's results before opening the tables.
type Summary struct {
	Findings, Warnings []string
	// Files are the ones written, within the folder.
	Files []string
}

func (s *Store) tables() *tables.Set { return tables.NewSet(s.records.Layout(), s.records) }

// Export streams one table from the results stored so far. The warning is empty if it is complete.
func (s *Store) Export(ctx context.Context, name string, w io.Writer) (warning string, err error) {
	set := s.tables()
	t, err := findTable(set, name)
	if err != nil {
		return "", err
	}
	return set.WriteCSV(ctx, t, w)
}

// WriteLaTeX turns what [Store.Export] writes into a tabular for booktabs, with each estimate and its standard
// error in one cell.
func WriteLaTeX(w io.Writer, table io.Reader) error { return latex.WriteTable(w, table) }

func findTable(set *tables.Set, name string) (*tables.Table, error) {
	var names []string
	for _, t := range set.Tables {
		if strings.EqualFold(t.Name, name) {
			return t, nil
		}
		names = append(names, t.Name)
	}
	return nil, store.BadInput("this sweep has no table %q; choose from %s", name, strings.Join(names, ", "))
}

// Publish writes the tables, report.html and the sweep file's figures, in place of those of an earlier sweep.
func (s *Store) Publish(ctx context.Context, version string) (Summary, error) {
	batch := &folder.Batch{Dir: s.records.Dir(), Group: folder.Tables}
	defer batch.Discard()
	if progress := s.Progress(); progress.GetRepeatsDone() == progress.GetRepeatsTotal() {
		batch.Stamp = s.stamp()
	}
	summary, err := report.WithTables(ctx, batch, s.tables(), version)
	if err := cmp.Or(s.Intact(), err); err != nil {
		return Summary{}, err
	}
	return Summary(summary), s.page.commitFinal(ctx, batch)
}

// stamp identifies the store's sweep, and through that its data.
func (s *Store) stamp() string { return hex.EncodeToString(s.records.Header().GetSweep().GetDigest()) }

// Published reports whether the folder has all the tables of its present sweep, as [Store.Publish] wrote them.
// A part needs none, and a store of the first release, which kept no list of its files, is taken to have them.
func (s *Store) Published(ctx context.Context) (bool, error) {
	layout := s.records.Layout()
	if layout.Part != nil || layout.Sweep.GetNumerics() == firstNumerics {
		return true, nil
	}
	return folder.Current(ctx, s.records.Dir(), s.stamp(), tables.Files(layout.Sweep))
}

// firstNumerics is the version that only the first release computes with.
const firstNumerics = 1

// Report writes report.html and each figure's files, from the results stored so far.
func (s *Store) Report(ctx context.Context, version string) (Summary, error) {
	batch := &folder.Batch{Dir: s.records.Dir(), Group: folder.Figures}
	defer batch.Discard()
	// Once a run has written its tables, the same run again leaves these figures as they are.
	names := tables.Files(s.records.Layout().Sweep)
	published, err := folder.Current(ctx, batch.Dir, s.stamp(), names)
	if err != nil {
		return Summary{}, err
	}
	if published {
		batch.Stamp = s.stamp()
	}
	return writeFigures(ctx, batch, s.tables(), version)
}

// Redraw is [Store.Report] with other figures. change gets the store's sweep and data, and returns a copy of
// the sweep that differs only in those. The store stays as it is.
func (s *Store) Redraw(
	ctx context.Context, version string, change func(*pb.Sweep, *pb.Data) (*pb.Sweep, error),
) (Summary, error) {
	layout := *s.records.Layout()
	var err error
	if layout.Sweep, err = change(layout.Sweep, s.records.Data()); err != nil {
		return Summary{}, store.BadInput("%w", err)
	}
	batch := &folder.Batch{Dir: s.records.Dir(), Group: folder.Figures}
	defer batch.Discard()
	return writeFigures(ctx, batch, tables.NewSet(&layout, s.records), version)
}

func writeFigures(ctx context.Context, batch *folder.Batch, set *tables.Set, version string) (Summary, error) {
	summary, err := report.WithFigures(ctx, batch, set, version)
	if err != nil {
		return Summary{}, err
	}
	return Summary(summary), batch.Commit(ctx)
}

// Columns returns, sorted, the name of every column that some table has in every sweep of its
// experiment, apart from the sweep's own parameters that rows start with.
func Columns() []string { return tables.FixedColumns() }

// Number formats a table's field: the shortest form that reads back exactly, and empty for NaN.
func Number(v float64) string { return tables.FormatNumber(v) }

// Describe names a cell of a sweep by its parameters, for messages.
func Describe(sweep *pb.Sweep, c *pb.Cell) string { return naming.Describe(sweep, c) }

// Headers returns the header of each of a sweep's tables, by the table's name.
func Headers(sweep *pb.Sweep) map[string][]string { return tables.Headers(sweep) }

// Groups counts the sets of a sweep's cells that differ only in tuned parameters, as the tables of groups have them.
func Groups(sweep *pb.Sweep) int { return len(naming.NewGrid(sweep).Groups(naming.OfGroup)) }
