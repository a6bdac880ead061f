package results

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// layout is a sweep's distinct cells in the order of their keys, and the share of them that a part owns.
type layout struct {
	of   *pb.Sweep
	part *pb.Part
	// keys follows Sweep.families.
	keys     []familyKey
	families []family
	// A part owns the line of work from one position up to another.
	from, to position
}

// family is a family with its distinct rules.
type family struct {
	familyKey
	message *pb.Family
	rules   []*pb.Rule
	ids     []kernel.ID
	// slot is where the family starts on the line of work.
	slot uint64
}

// position is a repeat within a slot. A slot is a problem on one dataset, or under precision a cell.
type position struct{ slot, repeat uint64 }

func newLayout(sweep *pb.Sweep, part *pb.Part) *layout {
	n := len(sweep.GetFamilies())
	l := &layout{of: sweep, keys: make([]familyKey, n), families: make([]family, n)}
	for i, f := range sweep.GetFamilies() {
		l.keys[i] = keyOf(f, sweep.GetNumerics())
		l.families[i] = family{familyKey: l.keys[i], message: f}
	}
	for _, c := range sweep.GetCells() {
		f := &l.families[c.GetFamily()]
		f.rules = append(f.rules, c.GetRule())
	}
	slices.SortFunc(l.families, func(a, b family) int {
		if order := bytes.Compare(a.problem[:], b.problem[:]); order != 0 {
			return order
		}
		return bytes.Compare(a.family[:], b.family[:])
	})
	for i := range l.families {
		f := &l.families[i]
		f.sortRules()
		switch {
		case i == 0:
		case sweep.GetPrecision() > 0:
			f.slot = l.families[i-1].slot + uint64(len(l.families[i-1].rules))
		case f.problem == l.families[i-1].problem:
			f.slot = l.families[i-1].slot
		default:
			f.slot = l.families[i-1].slot + uint64(sweep.GetDatasets())
		}
	}
	return l.forPart(part)
}

// sortRules drops duplicates, and brings together the rules that can share a kernel.
func (f *family) sortRules() {
	order := func(a, b *pb.Rule) int {
		return cmp.Or(cmp.Compare(a.GetRidge(), b.GetRidge()), cmp.Compare(a.GetBeta(), b.GetBeta()),
			cmp.Compare(a.GetAlpha(), b.GetAlpha()), cmp.Compare(a.GetEta(), b.GetEta()))
	}
	slices.SortFunc(f.rules, order)
	f.rules = slices.CompactFunc(f.rules, func(a, b *pb.Rule) bool { return order(a, b) == 0 })
	f.ids = make([]kernel.ID, len(f.rules))
	for i, r := range f.rules {
		f.ids[i] = kernel.RuleID(r)
	}
}

// forPart returns the layout with another part's share; nil is the whole.
func (l layout) forPart(part *pb.Part) *layout {
	l.part, l.from, l.to = part, position{}, position{slot: math.MaxUint64}
	if part == nil {
		return &l
	}
	runs, total := l.line()
	each := total / float64(part.GetCount())
	if part.GetIndex() > 1 {
		l.from = l.cut(runs, float64(part.GetIndex()-1)*each, each)
	}
	if part.GetIndex() < part.GetCount() {
		l.to = l.cut(runs, float64(part.GetIndex())*each, each)
	}
	return &l
}

// run is consecutive slots that take the same work each.
type run struct {
	slot, slots uint64
	work        float64
}

func (l *layout) line() (runs []run, total float64) {
	datasets := l.of.GetDatasets()
	for _, f := range l.families {
		c := kernel.Estimate(f.message, f.rules, l.of.GetExact())
		work := c.Setup + c.Work(len(f.rules), l.of.GetRepeats(), true)
		total += work * float64(datasets)
		switch last := len(runs) - 1; {
		case l.of.GetPrecision() > 0:
			runs = append(runs, run{f.slot, uint64(len(f.rules)), work * float64(datasets) / float64(len(f.rules))})
		case last >= 0 && runs[last].slot == f.slot:
			runs[last].work += work
		default:
			runs = append(runs, run{f.slot, uint64(datasets), work})
		}
	}
	return runs, total
}

// cut returns the position after so much work. It moves to the edge of a slot if that changes a
// part's work by under 5%, or if a slot cannot be split.
func (l *layout) cut(runs []run, work, each float64) position {
	for _, r := range runs {
		slots := work / r.work
		if work -= r.work * float64(r.slots); work >= 0 {
			continue
		}
		whole, fraction := math.Modf(slots)
		repeat := uint64(math.Round(fraction * float64(l.of.GetRepeats())))
		if l.of.GetPrecision() > 0 || min(fraction, 1-fraction)*r.work < 0.05*each || repeat == 0 || repeat == l.of.GetRepeats() {
			return position{slot: r.slot + uint64(math.Round(slots))}
		}
		return position{r.slot + uint64(whole), repeat}
	}
	return position{slot: math.MaxUint64}
}

// share returns the repeats of a cell on a dataset that the part owns, and whether it owns the exact values.
func (l *layout) share(f *family, rule int, dataset uint32) (repeats span, exact bool) {
	slot := f.slot + uint64(dataset)
	if l.of.GetPrecision() > 0 {
		slot = f.slot + uint64(rule)
	}
	if slot < l.from.slot || slot > l.to.slot || slot == l.to.slot && l.to.repeat == 0 {
		return span{}, false
	}
	repeats.end = l.of.GetRepeats()
	if slot == l.from.slot {
		repeats.first = l.from.repeat
	}
	if slot == l.to.slot {
		repeats.end = l.to.repeat
	}
	return repeats, repeats.first == 0
}
