// Package plan decides what a sweep has still to compute. It does no I/O: it asks a [Source] what is
// stored, and hands back tasks.
//
// A [Layout] orders a sweep's cells and gives each part its share. [Layout.Cell] replays a cell's
// stopping rule. [Survey] lists the work that is missing and returns a [Tally], which then follows the
// results as they arrive and chooses each cell's next round of a precision run.
package plan

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel"
	"github.com/sgdsweep/sgdsweep/proto/parameter"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Layout is a sweep's distinct cells in the order of their keys, and the share of them that a part owns.
type Layout struct {
	Sweep *pb.Sweep
	// Part is nil for the whole sweep.
	Part *pb.Part
	// familyIndex tells where each of Sweep.families is in families.
	familyIndex []uint32
	families    []family
	// rules has the distinct rules of each family in turn, and ids has the ID of each.
	rules []*pb.Rule
	ids   []kernel.ID
	// The part owns the work from one position up to another.
	from, to position
}

// family is a family with its distinct rules.
type family struct {
	familyKey
	message *pb.Family
	// Its rules are those of the layout from first up to end.
	first, end uint32
	// slot is the first that has any of the family's work.
	slot uint64
}

// position is a repeat within a slot. To share a sweep among parts, its work is laid out as a row of numbered
// slots, which is cut into stretches of equal cost. A slot is a problem on one dataset, or under precision a cell.
type position struct{ slot, repeat uint64 }

// NewLayout lays a sweep out for a part; nil is the whole.
func NewLayout(ctx context.Context, sweep *pb.Sweep, part *pb.Part) (*Layout, error) {
	l := &Layout{Sweep: sweep}
	if err := l.sortFamilies(ctx); err != nil {
		return nil, err
	}
	if err := l.gatherRules(ctx); err != nil {
		return nil, err
	}
	for i := range l.families {
		f := &l.families[i]
		switch {
		case i == 0:
		case sweep.GetPrecision() > 0:
			f.slot = l.families[i-1].slot + uint64(len(l.rulesOf(&l.families[i-1])))
		case f.problem == l.families[i-1].problem:
			f.slot = l.families[i-1].slot
		default:
			f.slot = l.families[i-1].slot + uint64(sweep.GetDatasets())
		}
	}
	return l.forPart(part), nil
}

func (l *Layout) sortFamilies(ctx context.Context) error {
	messages := l.Sweep.GetFamilies()
	l.families = make([]family, len(messages))
	for i, f := range messages {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		// Until the rules are gathered, first keeps its place in the sweep.
		l.families[i] = family{familyKey: keyOf(f, l.Sweep.GetNumerics()), message: f, first: uint32(i)}
	}
	slices.SortFunc(l.families, func(a, b family) int {
		if order := bytes.Compare(a.problem[:], b.problem[:]); order != 0 {
			return order
		}
		return bytes.Compare(a.family[:], b.family[:])
	})
	l.familyIndex = make([]uint32, len(messages))
	for place, f := range l.families {
		l.familyIndex[f.first] = uint32(place)
	}
	return nil
}

// gatherRules puts all rules in one list, since a list for each of a million families would take too much memory.
func (l *Layout) gatherRules(ctx context.Context) error {
	cells := l.Sweep.GetCells()
	counts := make([]uint32, len(l.families))
	for _, c := range cells {
		counts[l.familyIndex[c.GetFamily()]]++
	}
	var start uint32
	for i := range l.families {
		l.families[i].first = start
		l.families[i].end = start
		start += counts[i]
	}
	l.rules = make([]*pb.Rule, len(cells))
	l.ids = make([]kernel.ID, len(cells))
	for _, c := range cells {
		f := &l.families[l.familyIndex[c.GetFamily()]]
		l.rules[f.end] = c.GetRule()
		f.end++
	}
	for i := range l.families {
		f := &l.families[i]
		f.end = f.first + uint32(copy(l.rulesOf(f), parameter.SortRules(l.rulesOf(f))))
		for k := f.first; k < f.end; k++ {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			l.ids[k] = kernel.RuleID(l.rules[k])
		}
	}
	return nil
}

func (l *Layout) rulesOf(f *family) []*pb.Rule { return l.rules[f.first:f.end] }

// manyRules is where a family's results fill more pages than a commit should rewrite.
const manyRules = 1 << 13

// dealingOrder lists a family's rules as they are to be computed. Neighbours in value tend to stop together,
// but lie far apart in the store. So each kind of a large family goes in the order of its keys.
func (l *Layout) dealingOrder(f *family) []int {
	rules := l.rulesOf(f)
	order := make([]int, len(rules))
	for i := range order {
		order[i] = i
	}
	if len(rules) <= manyRules {
		return order
	}
	kinds := make([]uint32, len(rules))
	for i, r := range rules {
		kinds[i] = parameter.RuleKind(r)
	}
	ids := l.ids[f.first:f.end]
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(kinds[a], kinds[b]), bytes.Compare(ids[a][:], ids[b][:]))
	})
	return order
}

// Digest is equal for layouts that ask for the same results.
func (l *Layout) Digest() [sha256.Size]byte {
	h := sha256.New()
	fmt.Fprintln(h, l.Sweep.GetRepeats(), l.Sweep.GetDatasets(), l.Sweep.GetPrecision(), l.Sweep.GetExact())
	fmt.Fprintln(h, l.Sweep.GetKeep())
	for _, f := range l.families {
		h.Write(f.family[:])
		for _, id := range l.ids[f.first:f.end] {
			h.Write(id[:])
		}
	}
	return [sha256.Size]byte(h.Sum(nil))
}

// forPart returns the layout with another part's share; nil is the whole.
func (l Layout) forPart(part *pb.Part) *Layout {
	l.Part = part
	l.from, l.to = position{}, position{slot: math.MaxUint64}
	if part == nil {
		return &l
	}
	ranges, total := l.slotRanges()
	perPart := total / float64(part.GetCount())
	if part.GetIndex() > 1 {
		l.from = l.positionAfter(ranges, float64(part.GetIndex()-1)*perPart, perPart)
	}
	if part.GetIndex() < part.GetCount() {
		l.to = l.positionAfter(ranges, float64(part.GetIndex())*perPart, perPart)
	}
	return &l
}

// slotRange is consecutive slots that take the same work each.
type slotRange struct {
	slot, slots uint64
	work        float64
}

func (l *Layout) slotRanges() (ranges []slotRange, total float64) {
	datasets := l.Sweep.GetDatasets()
	for _, f := range l.families {
		rules := l.rulesOf(&f)
		c := kernel.Estimate(f.message, rules, l.Sweep.GetExact())
		work := c.Setup + c.Work(len(rules), l.Sweep.GetRepeats(), true)
		total += work * float64(datasets)
		last := len(ranges) - 1
		switch {
		case l.Sweep.GetPrecision() > 0:
			perCell := work * float64(datasets) / float64(len(rules))
			ranges = append(ranges, slotRange{f.slot, uint64(len(rules)), perCell})
		case last >= 0 && ranges[last].slot == f.slot:
			ranges[last].work += work
		default:
			ranges = append(ranges, slotRange{f.slot, uint64(datasets), work})
		}
	}
	return ranges, total
}

// positionAfter returns the position after so much work. It moves to the edge of a slot if that changes a
// part's work by under 5%, or if a slot cannot be split.
func (l *Layout) positionAfter(ranges []slotRange, work, perPart float64) position {
	for _, r := range ranges {
		slots := work / r.work
		work -= r.work * float64(r.slots)
		if work >= 0 {
			continue
		}
		whole, fraction := math.Modf(slots)
		repeat := uint64(math.Round(fraction * float64(l.Sweep.GetRepeats())))
		nearEdge := min(fraction, 1-fraction)*r.work < 0.05*perPart
		if l.Sweep.GetPrecision() > 0 || nearEdge || repeat == 0 || repeat == l.Sweep.GetRepeats() {
			return position{slot: r.slot + uint64(math.Round(slots))}
		}
		return position{r.slot + uint64(whole), repeat}
	}
	return position{slot: math.MaxUint64}
}

// Keys lists the cells on datasets of which the part owns anything, with the repeats that it owns.
func (l *Layout) Keys() iter.Seq2[Key, Span] {
	return func(yield func(Key, Span) bool) {
		for i := range l.families {
			f := &l.families[i]
			for dataset := range l.Sweep.GetDatasets() {
				for rule, id := range l.ids[f.first:f.end] {
					repeats, exact := l.share(f, rule, dataset)
					if (exact || repeats.Size() > 0) && !yield(CellID{f.familyKey, id}.Key(dataset), repeats) {
						return
					}
				}
			}
		}
	}
}

// share returns the repeats of a cell on a dataset that the part owns, and whether it owns the exact values.
func (l *Layout) share(f *family, rule int, dataset uint32) (repeats Span, exact bool) {
	slot := f.slot + uint64(dataset)
	if l.Sweep.GetPrecision() > 0 {
		slot = f.slot + uint64(rule)
	}
	if slot < l.from.slot || slot > l.to.slot || slot == l.to.slot && l.to.repeat == 0 {
		return Span{}, false
	}
	repeats.End = l.Sweep.GetRepeats()
	if slot == l.from.slot {
		repeats.First = l.from.repeat
	}
	if slot == l.to.slot {
		repeats.End = l.to.repeat
	}
	return repeats, repeats.First == 0
}
