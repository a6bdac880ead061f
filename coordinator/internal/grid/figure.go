package grid

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/sweepfile"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
)

// figures is what the figures of one sweep share.
type figures struct {
	*loader
	sweep   *pb.Sweep
	headers map[string][]string
	// texts has the values of each of the sweep's columns, in order of first appearance.
	texts map[string][]string
	// behind has, for each name that has a meaning in some case, the file's names that it depends on.
	behind       map[string]nameSet
	dependencies results.Dependencies
}

// figure ties one specification to the columns of its table.
type figure struct {
	*figures
	spec   *sweepfile.Figure
	header []string
	out    *pb.Figure
	// places has where each key that [results.CompleteFigure] may blame was typed.
	places map[string]sweepfile.Place
}

// addFigures checks the file's figures against the cells, and puts them in the sweep.
func (l *loader) addFigures(sweep *pb.Sweep) error {
	if l.tuning || l.file.Figures == nil {
		return nil
	}
	all := &figures{loader: l, sweep: sweep, headers: results.Headers(sweep)}
	all.listTexts()
	if err := all.findDependencies(); err != nil {
		return err
	}
	for _, spec := range l.file.Figures {
		out, err := all.resolve(spec)
		switch {
		case err == nil:
			sweep.Figures = append(sweep.Figures, out)
		case isExample(spec.Place) && !slices.ContainsFunc(sweep.GetOverrides(), setsFigures):
			sweep.DataWarnings = append(sweep.DataWarnings, "--set leaves out a figure of the example: "+err.Error())
		default:
			return err
		}
	}
	return nil
}

// isExample reports whether a place is in a built-in example. The user did not ask for its figures, so they must not
// stand in the way of a grid that --set changes.
func isExample(at sweepfile.Place) bool { return strings.HasPrefix(at.Name, "example:") }

func setsFigures(override string) bool {
	return strings.HasPrefix(sweepfile.Canonical(override), "figures")
}

func (all *figures) resolve(spec *sweepfile.Figure) (*pb.Figure, error) {
	f := &figure{figures: all, spec: spec, header: all.headers[spec.Table.Text]}
	f.out = &pb.Figure{Name: spec.Name, Table: spec.Table.Text, Title: spec.Title, Fit: spec.Fit, Size: spec.Size}
	for _, step := range []func() error{
		f.checkTable, f.readSurvival, f.compileBand,
		f.compileAll, f.scaleAxes, f.readAxes, f.readRelativeTo, f.complete,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	f.readLegend()
	return f.out, f.readGuideFiles()
}

// findDependencies gathers over all cases how the file's names depend on one another.
func (all *figures) findDependencies() error {
	all.behind = map[string]nameSet{}
	readers := map[string]nameSet{}
	var listed, toParameter nameSet
	var read func(by, v *variable)
	read = func(by, v *variable) {
		for _, in := range v.inputs {
			if in.isSum {
				read(by, in)
			} else if in.isOwn() {
				readers[in.name] |= by.bit
			}
		}
	}
	err := all.eachScope(func(s *scope) error {
		for _, v := range s.order {
			all.behind[v.name] |= v.behind
			read(v, v)
			if v.isAxis() {
				listed |= v.bit
			}
			if v.param.Name != "" {
				toParameter |= v.behind
			}
		}
		return nil
	})
	follows, feeds := map[string][]string{}, map[string][]string{}
	for name, behind := range all.behind {
		for k, other := range all.file.Names {
			if behind&listed&(1<<k) != 0 {
				follows[name] = append(follows[name], other)
			}
			if readers[name]&toParameter&(1<<k) != 0 {
				feeds[name] = append(feeds[name], other)
			}
		}
	}
	all.dependencies = results.Dependencies{Follows: follows, Feeds: feeds}
	return err
}

func (all *figures) listTexts() {
	all.texts = map[string][]string{}
	for k, column := range all.sweep.GetColumns() {
		name := column.GetName()
		seen := make([]bool, len(all.sweep.GetLabels()))
		for _, c := range all.sweep.GetCells() {
			if label := c.GetLabels()[k]; !seen[label] {
				seen[label] = true
				all.texts[name] = append(all.texts[name], all.sweep.GetLabels()[label])
			}
		}
	}
}

func (f *figure) errorAt(at sweepfile.Place, format string, args ...any) error {
	return at.Errorf("figure %s: %s", f.spec.Name, fmt.Sprintf(format, args...))
}

func (f *figure) checkTable() error {
	if f.header != nil {
		return nil
	}
	table := f.spec.Table
	names := slices.Sorted(maps.Keys(f.headers))
	return f.errorAt(table.Place, "this sweep has no table %q; %s", table.Text,
		sweepfile.Suggest(strings.TrimSuffix(table.Text, ".csv"), names, "use one of "+strings.Join(names, ", ")))
}

func (f *figure) has(name string) bool { return slices.Contains(f.header, name) }

// isColumn reports whether a name is one of the sweep's columns, which the figure's table may still lack.
func (f *figure) isColumn(name string) bool { return f.texts[name] != nil }

// readAxes reads colour, dash, panel and what best is over.
func (f *figure) readAxes() error {
	f.places = map[string]sweepfile.Place{}
	var err error
	read := func(key string, typed []sweepfile.Name) (names []string) {
		for _, n := range typed {
			behind, hasMeaning := f.behind[n.Text]
			isUnsetParameter := hasMeaning && behind == 0 && n.Text != "t" && !f.isColumn(n.Text)
			switch {
			case err != nil, slices.Contains(names, n.Text):
			case f.has(n.Text):
				names = append(names, n.Text)
				f.places[key+"."+n.Text] = n.Place
			case !isUnsetParameter:
				err = f.missing(n.Place, key, n.Text)
			}
		}
		return names
	}
	f.out.Colour = read("colour", f.spec.Colour)
	f.out.Group = read("group", f.spec.Group)
	f.out.Dash = read("dash", f.spec.Dash)
	f.out.Panel = read("panel", f.spec.Panel)
	if f.spec.Over != nil {
		f.out.Best.Over = read("best", f.spec.Over)
	}
	return err
}

// complete asks package results what the figure's curves are, and whether it can be drawn.
func (f *figure) complete() error {
	if f.spec.Where != nil {
		f.places["where"] = f.spec.Where.Place
	}
	key, err := results.CompleteFigure(f.sweep, f.out, f.dependencies)
	if err != nil {
		return f.errorAt(cmp.Or(f.places[key], f.spec.Place), "%v", err)
	}
	return nil
}

// missing explains a name that the table lacks.
func (f *figure) missing(at sweepfile.Place, key, name string) error {
	advice := sweepfile.Advise(name, f.header, "it has "+strings.Join(f.header, ", "))
	for _, table := range slices.Sorted(maps.Keys(f.headers)) {
		if slices.Contains(f.headers[table], name) {
			advice = "write table: " + table + ", or use one of " + strings.Join(f.header, ", ")
			break
		}
	}
	return f.errorAt(at, "%s uses %q, which this sweep's table %s does not have; %s",
		key, name, f.spec.Table.Text, advice)
}

func (f *figure) scaleAxes() (err error) {
	if f.out.XAxis, err = f.scaleAxis("x", f.spec.XAxis, f.spec.X); err != nil {
		return err
	}
	if f.spec.Z != nil {
		if f.out.ZAxis, err = f.scaleAxis("z", f.spec.ZAxis, f.spec.Z); err != nil {
			return err
		}
	}
	f.out.YAxis, err = f.scaleAxis("y", f.spec.YAxis, f.spec.Y...)
	return err
}

func (f *figure) scaleAxis(
	key string, axis sweepfile.FigureAxis, formulas ...*sweepfile.RowFormula,
) (*pb.FigureAxis, error) {
	linear := axis.Scale == "linear" || f.spec.Z != nil && key != "z" // tiles show any value
	for _, r := range formulas {
		for _, name := range r.Formula.Names {
			signed := strings.Contains(name, "log10_") || strings.HasSuffix(name, "_rate")
			linear = linear || axis.Scale == "" && signed && !f.isColumn(name)
		}
	}
	if !linear && axis.Limits != nil && axis.Limits[0] <= 0 {
		return nil, f.errorAt(axis.LimitsAt, "%slim starts at %s, which a log axis cannot show; "+
			"start it above 0, or add %[1]sscale: linear", key, format(axis.Limits[0]))
	}
	return &pb.FigureAxis{Label: axis.Label, Linear: linear, Limits: axis.Limits}, nil
}

// isText reports whether some of a column's values are no numbers.
func isText(values []string) bool {
	return slices.ContainsFunc(values, func(text string) bool {
		_, err := strconv.ParseFloat(text, 64)
		return text != "" && err != nil
	})
}
