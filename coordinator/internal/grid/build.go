package grid

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/sgdsweep/sgdsweep/kernel"
	"github.com/sgdsweep/sgdsweep/proto/parameter"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// builder adds cells to a sweep, and keeps one copy of whatever they share.
type builder struct {
	sweep    *pb.Sweep
	families map[kernel.ID]uint32
	rules    map[string]*pb.Rule
	labels   map[string]uint32
	numbers  map[float64]uint32
	// instructions has those of the families' programs.
	instructions program.Shared
	// cells finds a cell by the hash of its family and labels, or under the next free key.
	cells map[uint64]uint32
	seed  maphash.Seed
	key   []byte // scratch
	// visit, if set, is called after each cell, while the scope has its values.
	visit func(*scope) error

	newFamilies slab[pb.Family]
	newProblems slab[pb.Problem]
	newRules    slab[pb.Rule]
	newCells    slab[pb.Cell]
	newLabels   []uint32
}

func newBuilder(sweep *pb.Sweep, columns []*pb.Column) *builder {
	sweep.Columns = columns
	return &builder{
		sweep: sweep, families: map[kernel.ID]uint32{}, rules: map[string]*pb.Rule{},
		labels: map[string]uint32{}, numbers: map[float64]uint32{}, cells: map[uint64]uint32{},
		seed: maphash.MakeSeed(),
	}
}

func (b *builder) addCase(s *scope) error {
	columns := make([]*variable, len(b.sweep.GetColumns()))
	for k, c := range b.sweep.GetColumns() {
		columns[k] = s.vars[c.GetName()]
	}
	labels := make([]uint32, len(columns))
	wanted := s.condition()

	// The family is read again only when one of its axes has moved.
	var index uint32
	family := &variable{derive: func() value {
		r := reader{scope: s}
		f := b.newFamilies.next()
		f.Problem = b.newProblems.next()
		r.family(b.sweep, f)
		if r.err == nil {
			index = b.addFamily(f)
			r.fail(s.checkInstructions(b.instructions.Bytes()))
		}
		return value{reads: r.reads, err: r.err}
	}}
	s.follow(family, func(v *variable) bool {
		return v.measure != nil || v.param.Name != "" && v.param.Level != parameter.OfRule
	})

	addCell := func() error {
		if ok, err := wanted(); !ok || err != nil {
			return err
		}
		r := reader{scope: s}
		r.take(family)
		rule := b.newRules.next()
		r.rule(rule)
		for _, v := range s.shown {
			if slices.Contains(columns, v) {
				r.take(v)
			}
		}
		if r.err != nil {
			return r.err
		}
		for k, v := range columns {
			var err error
			if labels[k], err = b.label(v, r.reads); err != nil {
				return err
			}
		}
		b.addCell(index, rule, r.statedRule(rule), labels)
		return nil
	}
	return s.eachCell(func() error {
		if err := addCell(); err != nil || b.visit == nil {
			return err
		}
		return b.visit(s)
	})
}

// follow makes v go stale whenever one of the variables that match does.
func (s *scope) follow(v *variable, match func(*variable) bool) {
	for _, axis := range s.axes {
		if slices.ContainsFunc(axis.followers, match) {
			axis.followers = append(axis.followers, v)
		}
	}
}

func (b *builder) addFamily(f *pb.Family) uint32 {
	id := kernel.FamilyID(f, kernel.NumericsVersion)
	index, known := b.families[id]
	if !known {
		index = uint32(len(b.sweep.GetFamilies()))
		b.families[id] = index
		b.instructions.Add(f)
		b.sweep.Families = append(b.sweep.Families, f)
		b.newFamilies.keep()
		b.newProblems.keep()
	}
	return index
}

// addCell adds a cell unless it is there already. The labels determine the rule.
func (b *builder) addCell(family uint32, rule, stated *pb.Rule, labels []uint32) {
	hash := uint64(family)
	for _, label := range labels {
		hash = maphash.Comparable(b.seed, hash^uint64(label)<<32)
	}
	for ; ; hash++ {
		k, taken := b.cells[hash]
		if !taken {
			break
		}
		if c := b.sweep.GetCells()[k]; c.GetFamily() == family && slices.Equal(c.GetLabels(), labels) {
			return
		}
	}
	b.cells[hash] = uint32(len(b.sweep.GetCells()))
	if len(b.newLabels) < len(labels) {
		b.newLabels = make([]uint32, slabLength*len(labels))
	}
	c := b.newCells.next()
	b.newCells.keep()
	c.Family = family
	c.Rule = b.shareRule(rule)
	if c.GetRule() == rule {
		b.newRules.keep()
	}
	if stated != nil {
		c.StatedRule = b.shareRule(stated)
	}
	c.Labels = b.newLabels[:len(labels):len(labels)]
	copy(c.GetLabels(), labels)
	b.newLabels = b.newLabels[len(labels):]
	b.sweep.Cells = append(b.sweep.Cells, c)
}

// shareRule returns the first rule of the sweep that equals this one.
func (b *builder) shareRule(rule *pb.Rule) *pb.Rule {
	b.key = parameter.Encode(b.key[:0], rule)
	if b.rules[string(b.key)] == nil {
		b.rules[string(b.key)] = rule
	}
	return b.rules[string(b.key)]
}

// label returns the index of the text that a column shows for a cell that reads the given names.
func (b *builder) label(v *variable, reads nameSet) (uint32, error) {
	if v.bit&reads == 0 {
		return b.text(""), nil
	}
	x := v.get()
	if x.labelled {
		return x.label, nil
	}
	item := x.item
	isText := v.param.Words != nil || isMethod(v.param) || v.isLabel()
	if item != nil && (isText || item.ReadsStep || item.Each != nil || v.param.PerCoordinate && item.Formula != nil) {
		x.label = b.text(asText(item.Text))
	} else {
		number, err := v.within(finite)
		if err != nil {
			return 0, err
		}
		var known bool
		x.label, known = b.numbers[number]
		if !known {
			x.label = b.text(format(number))
			b.numbers[number] = x.label
		}
	}
	x.labelled = true
	return x.label, nil
}

// asText keeps a spreadsheet from running a formula or a label that starts with a sign.
func asText(text string) string {
	if strings.IndexAny(strings.TrimSpace(text), "+-=@") == 0 {
		return "(" + text + ")"
	}
	return text
}

func (b *builder) text(text string) uint32 {
	index, known := b.labels[text]
	if !known {
		index = uint32(len(b.sweep.GetLabels()))
		b.labels[text] = index
		b.sweep.Labels = append(b.sweep.Labels, text)
	}
	return index
}
