// Package report draws a sweep's figures and writes report.html.
//
// A figure is a consumer of table rows, and never sees the store. It chooses its cells from the sweep
// alone, keeps what it shows of their rows as they stream past, and is drawn at the end. [WithTables]
// writes the page after a run, with files for the figures that the sweep file asks for, and [WithFigures] writes
// it with files for every figure. Before a run, [Complete] checks a figure by the rules that will draw it.
package report

import (
	"bytes"
	"context"
	_ "embed"
	"html/template"
	"io"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/chart"
	"github.com/sgdsweep/sgdsweep/results/internal/folder"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
	"github.com/sgdsweep/sgdsweep/results/internal/points"
	"github.com/sgdsweep/sgdsweep/results/internal/tables"
	"github.com/sgdsweep/sgdsweep/results/phase"
)

const reportFile, figureFolder = "report.html", "figures"

//go:embed report.html
var reportTemplate string

var figureFormats = []struct {
	extension string
	write     func(*chart.Figure, io.Writer) error
}{{".svg", (*chart.Figure).SVG}, {".pdf", (*chart.Figure).PDF}, {".png", (*chart.Figure).PNG}}

// Summary is what the page says above its figures, and the files written within the folder.
type Summary struct{ Findings, Warnings, Files []string }

// Files returns the names of the files that [WithTables] may write.
func Files(sweep *pb.Sweep) []string {
	names := append(tables.Files(sweep), reportFile)
	for _, spec := range sweep.GetFigures() {
		names = append(names, figureFile(spec.GetName(), ".csv"))
		for _, format := range figureFormats {
			names = append(names, figureFile(spec.GetName(), format.extension))
		}
	}
	if hasFits(sweep) {
		names = append(names, points.FitsFile)
	}
	return names
}

func figureFile(name, extension string) string { return path.Join(figureFolder, name+extension) }

func hasFits(sweep *pb.Sweep) bool {
	return slices.ContainsFunc(sweep.GetFigures(), func(spec *pb.Figure) bool { return spec.GetFit() != nil })
}

// WithTables adds to a batch the tables, report.html and the files of the figures that the sweep file asks for.
func WithTables(ctx context.Context, batch *folder.Batch, set *tables.Set, version string) (Summary, error) {
	p := newPage(set, version)
	findings, err := set.StreamToBatch(ctx, batch, p.consumers())
	if err != nil {
		return Summary{}, err
	}
	p.tableFiles = tables.Files(set.Sweep)
	summary := Summary{findings.Headlines, findings.Warnings, tables.Files(set.Sweep)}
	return p.publish(ctx, batch, summary, p.asksFor)
}

// WithFigures adds report.html and each figure's files to a batch.
func WithFigures(ctx context.Context, batch *folder.Batch, set *tables.Set, version string) (Summary, error) {
	p := newPage(set, version)
	findings, err := set.Stream(ctx, p.consumers())
	if err != nil {
		return Summary{}, err
	}
	if batch.Stamp != "" { // the folder has the tables of these results
		p.tableFiles = tables.Files(set.Sweep)
	}
	summary := Summary{Findings: findings.Headlines, Warnings: findings.Warnings}
	return p.publish(ctx, batch, summary, func(figureName) bool { return true })
}

// page gathers what report.html shows.
type page struct {
	version string
	sweep   *pb.Sweep
	grid    grid
	// collectors follows the sweep's figures. So do curves, once they are collected, and warnings are about those.
	collectors []*points.Collector
	curves     [][]points.Curve
	warnings   []string
	sampling   *points.Sampling
	// drawings are the built-in figures.
	drawings []drawing
	// tableFiles are the tables that lie beside the page.
	tableFiles []string
}

func newPage(set *tables.Set, version string) *page {
	p := &page{version: version, sweep: set.Sweep, grid: grid{set.Grid}, sampling: points.NewSampling(set)}
	for _, spec := range p.sweep.GetFigures() {
		p.collectors = append(p.collectors, points.New(set, spec))
	}
	p.drawings = drawings[set.Sweep.GetExperiment()](set)
	return p
}

// asksFor reports whether the sweep file has a figure of some name. Case is ignored, as some file systems do.
func (p *page) asksFor(name figureName) bool {
	named := func(spec *pb.Figure) bool { return strings.EqualFold(spec.GetName(), string(name)) }
	return slices.ContainsFunc(p.sweep.GetFigures(), named)
}

func (p *page) consumers() (all []tables.Consumer) {
	for _, c := range p.collectors {
		all = append(all, c.Consumer())
	}
	for _, d := range p.drawings {
		all = append(all, d.consumers...)
	}
	return append(all, p.sampling.Consumer())
}

// collect makes the curves of the sweep file's figures, once their rows have passed.
func (p *page) collect() {
	for _, c := range p.collectors {
		curves, warnings := c.Curves()
		p.curves = append(p.curves, curves)
		p.warnings = append(p.warnings, warnings...)
	}
}

// figures draws those of the sweep file, and then the built-in ones that they do not replace. It is called once.
func (p *page) figures() (figures []figure) {
	for i, spec := range p.sweep.GetFigures() {
		figures = append(figures, draw(p.grid, spec, p.curves[i]))
	}
	for _, d := range p.drawings {
		if f := d.finish(); !p.asksFor(f.name) {
			figures = append(figures, f)
		}
	}
	return slices.DeleteFunc(figures, func(f figure) bool { return len(f.Panels) == 0 })
}

// publish adds the page, the points and fits of the sweep file's figures, and the pictures of the chosen figures.
// It returns the summary with what these add to it.
func (p *page) publish(
	ctx context.Context, batch *folder.Batch, summary Summary, chosen func(figureName) bool,
) (Summary, error) {
	p.collect()
	if err := p.sampling.SetErrors(ctx, p.collectors, p.curves); err != nil {
		return summary, err
	}
	defer phase.From(ctx).Begin("drawing the figures").End()
	figures := p.figures()
	for i, spec := range p.sweep.GetFigures() {
		summary.Findings = append(summary.Findings, points.Slopes(spec, p.curves[i])...)
	}
	summary.Warnings = append(summary.Warnings, p.warnings...)
	for _, f := range figures {
		for _, warning := range f.Warnings() {
			summary.Warnings = append(summary.Warnings, "figure "+string(f.name)+": "+warning)
		}
	}
	content, err := p.content(summary, figures)
	if err != nil {
		return summary, err
	}
	p.link(&content, chosen)
	if err := batch.AddAlone(reportFile, 0o666, content.write); err != nil {
		return summary, err
	}
	summary.Files = append(summary.Files, reportFile)

	var writing errgroup.Group
	writing.SetLimit(runtime.GOMAXPROCS(0))
	add := func(name string, write func(io.Writer) error) {
		writing.Go(func() error {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			return batch.AddFigure(name, write)
		})
	}
	if hasFits(p.sweep) {
		add(points.FitsFile, func(w io.Writer) error { return points.WriteFits(w, p.sweep, p.curves) })
		summary.Files = append(summary.Files, points.FitsFile)
	}
	for i, spec := range p.sweep.GetFigures() {
		name := figureFile(spec.GetName(), ".csv")
		add(name, func(w io.Writer) error { return p.collectors[i].WriteCSV(w, p.curves[i]) })
		if !slices.ContainsFunc(figures, func(f figure) bool { return string(f.name) == spec.GetName() }) {
			summary.Files = append(summary.Files, name)
		}
	}
	for _, f := range figures {
		if !chosen(f.name) {
			continue
		}
		for _, format := range figureFormats {
			name := figureFile(string(f.name), format.extension)
			add(name, func(w io.Writer) error { return format.write(&f.Figure, w) })
		}
		extensions := ".{svg,pdf,png}"
		if p.asksFor(f.name) {
			extensions = ".{svg,pdf,png,csv}"
		}
		summary.Files = append(summary.Files, figureFile(string(f.name), extensions))
	}
	return summary, writing.Wait()
}

// pageContent is what the template shows.
type pageContent struct {
	Summary
	Sweep         *pb.Sweep
	Size, Version string
	Figures       []inlineFigure
	Tables        []string
	// Progress is set while the sweep is unfinished.
	Progress *progressContent
}

type inlineFigure struct {
	Name           figureName
	Title, Caption string
	SVG            template.HTML
	Files          []string
}

// link adds the names of the files that are published with the page.
func (p *page) link(content *pageContent, chosen func(figureName) bool) {
	content.Tables = slices.Clone(p.tableFiles)
	if hasFits(p.sweep) {
		content.Tables = append(content.Tables, points.FitsFile)
	}
	for i := range content.Figures {
		f := &content.Figures[i]
		if !chosen(f.Name) {
			continue
		}
		for _, format := range figureFormats {
			f.Files = append(f.Files, figureFile(string(f.Name), format.extension))
		}
		if p.asksFor(f.Name) {
			f.Files = append(f.Files, figureFile(string(f.Name), ".csv"))
		}
	}
}

func (p *page) content(summary Summary, figures []figure) (pageContent, error) {
	content := pageContent{Summary: summary, Sweep: p.sweep, Size: sweepSize(p.sweep), Version: p.version}
	for _, f := range figures {
		var svg bytes.Buffer
		if err := f.SVG(&svg); err != nil {
			return content, err
		}
		// The chart has escaped its labels, and nothing else in it comes from the user.
		content.Figures = append(content.Figures, inlineFigure{
			Name: f.name, Title: f.title, Caption: f.caption, SVG: template.HTML(svg.String()),
		})
	}
	return content, nil
}

func (c pageContent) write(w io.Writer) error {
	t, err := template.New(reportFile).Funcs(template.FuncMap{"shellWord": shellWord}).Parse(reportTemplate)
	if err != nil {
		return err
	}
	return t.Execute(w, c)
}

// shellWord quotes text as one word of a POSIX shell.
func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func sweepSize(sweep *pb.Sweep) string {
	size := naming.Plural(len(sweep.GetCells()), "cell")
	repeats := naming.Plural(int(sweep.GetRepeats()), "repeat")
	if sweep.GetDatasets() > 1 {
		size += " × " + naming.Plural(int(sweep.GetDatasets()), "dataset")
	}
	switch {
	case sweep.GetRepeats() == 0:
		return size + ", exact values only"
	case sweep.GetPrecision() > 0:
		return size + " × at most " + repeats
	}
	return size + " × " + repeats
}
