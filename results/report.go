package results

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"html/template"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/chart"
)

const reportFile, figureFolder = "report.html", "figures"

//go:embed report.html
var reportTemplate string

var figureFormats = []struct {
	extension string
	write     func(*chart.Figure, io.Writer) error
}{{".svg", (*chart.Figure).SVG}, {".pdf", (*chart.Figure).PDF}, {".png", (*chart.Figure).PNG}}

// Publish writes the tables and report.html.
func (s *Store) Publish(ctx context.Context, version string) (Summary, error) {
	summary, _, err := s.newReading(ctx).report(version, true)
	return summary, err
}

// Report writes report.html and each figure's files, from the results stored so far.
func (s *Store) Report(ctx context.Context, version string) (Summary, error) {
	summary, figures, err := s.newReading(ctx).report(version, false)
	if err != nil {
		return summary, err
	}
	for _, f := range figures {
		summary.Files = append(summary.Files, filepath.Join(figureFolder, string(f.name))+".{svg,pdf,png}")
	}
	return summary, writeFigures(ctx, filepath.Join(s.dir, figureFolder), figures)
}

// report runs the passes, with or without writing their tables, and writes the page.
func (r *reading) report(version string, tables bool) (Summary, []figure, error) {
	files, err := r.everyPass(tables)
	if err != nil {
		return Summary{}, nil, err
	}
	figures, err := presentations[r.sweep.GetExperiment()].figures(r)
	if err != nil {
		return Summary{}, nil, err
	}
	figures = slices.DeleteFunc(figures, func(f figure) bool { return len(f.Panels) == 0 })
	summary := r.summary()
	summary.Files = slices.Concat(files, []string{reportFile})
	return summary, figures, WriteFile(filepath.Join(r.dir, reportFile), 0o666, func(f *os.File) error {
		return writePage(f, r.sweep, summary, figures, version)
	})
}

// reportPage is what the template shows.
type reportPage struct {
	Summary
	Sweep         *pb.Sweep
	Size, Version string
	Figures       []inlineFigure
}

type inlineFigure struct {
	Name           figureName
	Title, Caption string
	SVG            template.HTML
}

func writePage(w io.Writer, sweep *pb.Sweep, summary Summary, figures []figure, version string) error {
	page := reportPage{Summary: summary, Sweep: sweep, Size: sweepSize(sweep), Version: version}
	for _, f := range figures {
		var svg bytes.Buffer
		if err := f.SVG(&svg); err != nil {
			return err
		}
		// The chart has escaped its labels, and nothing else in it comes from the user.
		page.Figures = append(page.Figures, inlineFigure{f.name, f.title, f.caption, template.HTML(svg.String())})
	}
	t, err := template.New(reportFile).Parse(reportTemplate)
	if err != nil {
		return err
	}
	return t.Execute(w, page)
}

func sweepSize(sweep *pb.Sweep) string {
	size, repeats := plural(len(sweep.GetCells()), "cell"), plural(int(sweep.GetRepeats()), "repeat")
	if sweep.GetDatasets() > 1 {
		size += " × " + plural(int(sweep.GetDatasets()), "dataset")
	}
	switch {
	case sweep.GetRepeats() == 0:
		return size + ", exact values only"
	case sweep.GetPrecision() > 0:
		return size + " × at most " + repeats
	}
	return size + " × " + repeats
}

// writeFigures also removes the figures that only an earlier sweep had. It leaves the user's own files.
func writeFigures(ctx context.Context, dir string, figures []figure) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, name := range figureNames {
		i := slices.IndexFunc(figures, func(f figure) bool { return f.name == name })
		for _, format := range figureFormats {
			path := filepath.Join(dir, string(name)+format.extension)
			group.Go(func() error {
				if err := context.Cause(ctx); err != nil {
					return err
				}
				if i >= 0 {
					return WriteFile(path, 0o666, func(f *os.File) error { return format.write(&figures[i].Figure, f) })
				}
				if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
					return err
				}
				return nil
			})
		}
	}
	return group.Wait()
}
