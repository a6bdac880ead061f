// Package naming groups a sweep's cells by their parameters, and puts cells and numbers into words.
// It knows nothing of results. A [Grid] does so for one sweep, and a [Filter] picks the parameters to go by.
package naming

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Filter picks some of a sweep's parameters.
type Filter func(*pb.Column) bool

// Every picks all parameters.
func Every(*pb.Column) bool { return true }

// OfGroup picks what the cells of a group share: all but the tuned parameters and t.
func OfGroup(c *pb.Column) bool { return !c.GetTuning() }

// OfScaling picks what the groups on one line of risk against n share.
func OfScaling(c *pb.Column) bool { return !c.GetTuning() && !c.GetSize() }

// Grid is a sweep's cells.
type Grid struct {
	Sweep *pb.Sweep
	// Varying marks the columns that are axes with several values. A formula that follows them needs no
	// mention, nor does a parameter that follows the cases' labels.
	Varying []bool
	// Labels are those of the cases.
	Labels []string
	// HasUpdate is set if any cell runs another update than the built-in rule.
	HasUpdate bool

	// differs is Varying as it would be without labels. several marks any column with several values.
	differs, several []bool
	// label is their column. If they differ, settled marks for each the columns that it stands for.
	label   int
	settled map[uint32][]bool
}

// NewGrid finds what varies in a sweep.
func NewGrid(sweep *pb.Sweep) *Grid {
	g := &Grid{Sweep: sweep, Varying: make([]bool, len(sweep.GetColumns()))}
	cells := sweep.GetCells()
	for i, column := range sweep.GetColumns() {
		differs := func(c *pb.Cell) bool { return c.GetLabels()[i] != cells[0].GetLabels()[i] }
		g.several = append(g.several, slices.ContainsFunc(cells, differs))
		g.Varying[i] = column.GetAxis() && g.several[i]
	}
	g.HasUpdate = slices.ContainsFunc(sweep.GetFamilies(), func(f *pb.Family) bool { return f.GetUpdate() != nil })
	g.differs = slices.Clone(g.Varying)
	g.useLabels()
	return g
}

// Name tells a cell from the others, by those of its varying parameters that are shown.
// A label comes first, in place of those that it settles.
func (g *Grid) Name(cell int, shown Filter) string {
	c := g.Sweep.GetCells()[cell]
	columns := g.Sweep.GetColumns()
	byLabel := g.settled != nil && shown(columns[g.label])
	return describe(g.Sweep, c, func(k int) bool {
		switch {
		case !g.differs[k]:
			return false
		case !byLabel:
			return shown(columns[k])
		case g.Label(cell) == "":
			// A case without a label goes by what one would stand for.
			return shown(columns[k]) || !g.Varying[k]
		}
		return shown(columns[k]) && !g.settled[c.GetLabels()[g.label]][k]
	})
}

// Describe names a cell by all its parameters.
func Describe(sweep *pb.Sweep, c *pb.Cell) string {
	return describe(sweep, c, func(int) bool { return true })
}

func describe(sweep *pb.Sweep, c *pb.Cell, chosen func(column int) bool) string {
	var parts []string
	for i, column := range sweep.GetColumns() {
		if label := []rune(sweep.GetLabels()[c.GetLabels()[i]]); len(label) > 0 && chosen(i) {
			if len(label) > 40 {
				label = append(label[:39], '…')
			}
			if column.GetLabel() {
				parts = slices.Insert(parts, 0, string(label))
			} else {
				parts = append(parts, column.GetName()+" = "+string(label))
			}
		}
	}
	return strings.Join(parts, ", ")
}

// AppendKey appends bytes that are equal for the cells that agree in the shared parameters.
func (g *Grid) AppendKey(key []byte, cell int, shared Filter) []byte {
	for k, column := range g.Sweep.GetColumns() {
		if shared(column) {
			key = binary.AppendUvarint(key, uint64(g.Sweep.GetCells()[cell].GetLabels()[k]))
		}
	}
	return key
}

// Partition groups n items by the shared parameters of their cells, in the order of their first members.
func (g *Grid) Partition(n int, cellOf func(item int) int, shared Filter) (groups [][]int) {
	// Each shared column splits the groups further. There may be a million, so they are kept as bare numbers.
	groupOf := make([]uint32, n)
	count := min(n, 1)
	split := map[[2]uint32]uint32{}
	for k, column := range g.Sweep.GetColumns() {
		if !shared(column) || !g.several[k] {
			continue
		}
		clear(split)
		for i := range groupOf {
			key := [2]uint32{groupOf[i], g.Sweep.GetCells()[cellOf(i)].GetLabels()[k]}
			group, known := split[key]
			if !known {
				group = uint32(len(split))
				split[key] = group
			}
			groupOf[i] = group
		}
		count = len(split)
	}
	sizes := make([]uint32, count)
	for _, group := range groupOf {
		sizes[group]++
	}
	groups = make([][]int, count)
	room := make([]int, n)
	for group, size := range sizes {
		groups[group] = room[:0:size]
		room = room[size:]
	}
	for i, group := range groupOf {
		groups[group] = append(groups[group], i)
	}
	return groups
}

// Groups partitions all the cells.
func (g *Grid) Groups(shared Filter) [][]int {
	return g.Partition(len(g.Sweep.GetCells()), func(i int) int { return i }, shared)
}

// Plural counts a noun, as in "1,200 cells".
func Plural(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}

// WithError gives a value, and its margin of error if it has one.
func WithError(value, margin float64) string {
	if margin > 0 {
		return fmt.Sprintf("%.4g ± %.2g", value, margin)
	}
	return fmt.Sprintf("%.4g", value)
}

// Checkpoints names those for which holds is true, as in "t = 1, 40 to 900". It is "" if there are none.
// After three stretches, the rest are summed up by their ends.
func Checkpoints(all []uint64, holds func(k int) bool) string {
	type stretch struct{ from, to int }
	var stretches []stretch
	gaps := false
	for k := range all {
		last := len(stretches) - 1
		switch {
		case !holds(k):
		case last >= 0 && stretches[last].to == k-1:
			stretches[last].to = k
		case last == 3:
			stretches[last].to = k
			gaps = true
		default:
			stretches = append(stretches, stretch{k, k})
		}
	}
	if stretches == nil {
		return ""
	}
	parts := make([]string, len(stretches))
	for i, s := range stretches {
		parts[i] = strconv.FormatUint(all[s.from], 10)
		if s.to > s.from {
			parts[i] += " to " + strconv.FormatUint(all[s.to], 10)
		}
	}
	if gaps {
		parts[3] = "some of " + parts[3]
	}
	return "t = " + strings.Join(parts, ", ")
}

var longNumber = regexp.MustCompile(`\d+\.\d{6,}(e[-+]\d+)?`)

// Rounded cuts the long numbers in some labels to the fewest digits, from those given, that keep the labels apart.
// A number stays whole if one of the typed texts, such as [Grid.Labels], has it.
func Rounded(labels []string, digits int, typed ...string) []string {
	kept := longNumber.FindAllString(strings.Join(typed, " "), -1)
	distinct := func(labels []string) int { return len(slices.Compact(slices.Sorted(slices.Values(labels)))) }
	for ; digits < 17; digits++ {
		short := make([]string, len(labels))
		for i, label := range labels {
			short[i] = longNumber.ReplaceAllStringFunc(label, func(number string) string {
				v, err := strconv.ParseFloat(number, 64)
				if err != nil || slices.Contains(kept, number) {
					return number
				}
				cut := strconv.FormatFloat(v, 'g', digits, 64)
				if cut == "1" && v < 1 {
					return strconv.FormatFloat(v, 'g', 12, 64) // a beta of 0.999999 is nothing like one of 1
				}
				return cut
			})
		}
		if distinct(short) == distinct(labels) {
			return short
		}
	}
	return labels
}
