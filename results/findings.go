package results

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Summary is what a reader should know of a sweep's results before opening the tables.
type Summary struct {
	Findings, Warnings []string
	// Files are the ones written, within the folder.
	Files []string
}

// concern is one kind of warning. Its text follows a count of cells or groups.
type concern struct {
	rank       int
	noun, text string
}

var (
	hitCap = concern{4, "cell", "hit the cap of repeats before reaching the precision; raise repeats"}
	atEdge = concern{5, "group", "had the best eta or t on the edge of the grid; widen it"}
)

// findings is what the passes notice on their way.
type findings struct {
	// varying marks the columns that tell cells apart.
	varying []bool

	notes    sync.Mutex
	concerns map[concern]*examples
	headline []string
	precise  int

	risk   riskFindings
	mixing mixingFindings
}

type examples struct {
	count int
	names []string
}

// varyingColumns marks the axes with more than one value. A formula that follows them needs no mention.
func varyingColumns(sweep *pb.Sweep) []bool {
	varying, cells := make([]bool, len(sweep.GetColumns())), sweep.GetCells()
	for i, column := range sweep.GetColumns() {
		varying[i] = column.GetAxis() && slices.ContainsFunc(cells, func(c *pb.Cell) bool { return c.GetLabels()[i] != cells[0].GetLabels()[i] })
	}
	return varying
}

// name tells the sweep's i-th cell from the others, by those of its varying columns that are shown.
func (r *reading) name(i int, shown func(*pb.Column) bool) string {
	return describe(r.sweep, r.sweep.GetCells()[i], func(k int) bool { return r.varying[k] && shown(r.sweep.GetColumns()[k]) })
}

// note records that a concern applies to the i-th cell, or to its group.
func (r *reading) note(c concern, i int, shown func(*pb.Column) bool) {
	r.notes.Lock()
	defer r.notes.Unlock()
	if r.concerns == nil {
		r.concerns = map[concern]*examples{}
	}
	e := cmp.Or(r.concerns[c], &examples{})
	if r.concerns[c], e.count = e, e.count+1; e.count <= 3 {
		if name := r.name(i, shown); name != "" {
			e.names = append(e.names, name)
		}
	}
}

// noteStop records how a cell of a precision run ended.
func (r *reading) noteStop(i int, c *cell) {
	switch {
	case r.sweep.GetPrecision() == 0 || !c.complete || c.overflowed:
	case c.precise:
		r.precise++
	default:
		r.note(hitCap, i, everyColumn)
	}
}

// thin reports whether so few of the repeats carry a mean that its standard error cannot be believed.
func thin(ess float64, repeats uint64) bool { return ess < 30 && ess < float64(repeats)/10 }

func plural(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}

func (r *reading) summary() Summary {
	s := Summary{Findings: r.headline}
	if p := r.sweep.GetPrecision(); p > 0 {
		s.Findings = append(s.Findings, fmt.Sprintf("%d of %s reached a precision of %g.", r.precise, plural(len(r.sweep.GetCells()), "cell"), p))
	}
	if warning := r.incompleteWarning(); warning != "" {
		s.Warnings = append(s.Warnings, warning)
	}
	for _, c := range slices.SortedFunc(maps.Keys(r.concerns), func(a, b concern) int { return a.rank - b.rank }) {
		e := r.concerns[c]
		text := plural(e.count, c.noun) + " " + c.text
		if e.names != nil {
			text += " (" + strings.Join(rounded(e.names, 4), " | ")
			if e.count > len(e.names) {
				text += " | …"
			}
			text += ")"
		}
		s.Warnings = append(s.Warnings, text)
	}
	var gaps []string
	for _, f := range r.sweep.GetFamilies() {
		for _, gap := range kernel.Gaps(f) {
			if len(gaps) < 8 && !slices.Contains(gaps, gap) {
				gaps = append(gaps, gap)
			}
		}
	}
	s.Warnings = append(s.Warnings, gaps...)
	return s
}
