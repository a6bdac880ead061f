package grid

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/formula"
	"github.com/sgdsweep/sgdsweep/coordinator/internal/sweepfile"
	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// value is what a variable is in the present cell. Its domain is checked only when a cell takes it.
type value struct {
	number      float64
	item        *sweepfile.Item // nil for a range or a derived value
	vector      *vector
	laws        []pb.Law
	program     *pb.Program
	update      *pb.Update
	checkpoints []uint64
	reads       nameSet // the names that it was computed from, and its own
	err         error

	label    uint32
	labelled bool
}

// vector is the values of a per-coordinate parameter, with their summaries.
type vector struct {
	message       *pb.Vector
	sum, min, max float64
	listed        bool // in the sweep
}

// memoKey is a formula and the bits of everything that it reads.
type memoKey struct {
	entry  *sweepfile.Entry
	item   *sweepfile.Item
	inputs string
}

// memo keeps the values that are costly to compute or to hold twice.
type memo struct {
	vectors     map[memoKey]*vector
	byDigest    map[string]*vector
	checkpoints map[memoKey][]uint64
	sums        map[memoKey]float64
	programs    map[memoKey]*pb.Program
	byEncoding  map[string]*pb.Program
	clamped     map[rangeCheck]*pb.Program
	updates     map[updateKey]*pb.Update
	measures    map[measuresKey]*pb.Measures
}

func newMemo() memo {
	return memo{
		vectors: map[memoKey]*vector{}, byDigest: map[string]*vector{}, checkpoints: map[memoKey][]uint64{},
		sums: map[memoKey]float64{}, programs: map[memoKey]*pb.Program{}, byEncoding: map[string]*pb.Program{},
		clamped: map[rangeCheck]*pb.Program{}, updates: map[updateKey]*pb.Update{},
		measures: map[measuresKey]*pb.Measures{},
	}
}

// format writes the shortest text that reads back exactly, and whole numbers without an exponent.
func format(x float64) string {
	if x == math.Trunc(x) && math.Abs(x) < 1e15 {
		return strconv.FormatInt(int64(x), 10)
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}

func (v *variable) get() *value {
	if !v.fresh {
		v.value = value{}
		if err := v.compute(&v.value); err != nil {
			v.value.err = err
		}
		v.value.reads |= v.bit
		v.fresh = true
	}
	return &v.value
}

func (v *variable) compute(out *value) (err error) {
	switch {
	case v.derive != nil:
		*out = v.derive()
		return nil
	case v.entry == nil:
		return v.unset()
	}
	if v.name == "t" {
		if out.reads, err = v.prepare(v.entry.Uses); err == nil {
			out.checkpoints, err = v.checkpoints()
		}
		return err
	}
	item, k := v.chosen()
	if item.Range == nil {
		out.item = item
	}
	if out.reads, err = v.prepare(item.Uses); err != nil {
		return err
	}
	switch {
	case v.isSum:
		return v.sum(out)
	case v.param.OfStep:
		out.program, err = v.program(item)
		return err
	case item.ReadsStep:
		return v.batch(out)
	case v.param.Name == "noise_law" && item.Formula != nil:
		out.program, err = v.noise(item)
		return err
	case v.param.IsUpdate:
		out.number = max(item.Number, 1) // the default is sgd, the first word
		out.update, err = v.compileUpdate(item, false)
		return err
	case item.Range != nil:
		r, err := v.span(item)
		if err != nil {
			return err
		}
		out.number = r.at(k)
	case !v.param.PerCoordinate || item.Formula == nil:
		out.number = v.eval(item)
	}
	if v.param.Whole {
		out.number = math.Round(out.number)
	}
	if v.param.PerCoordinate {
		return v.coordinates(out, item.Uses)
	}
	return nil
}

// prepare computes the named inputs, so that eval cannot fail, and returns what they read.
func (v *variable) prepare(uses []string) (reads nameSet, err error) {
	for _, name := range uses {
		if name == "i" {
			continue
		}
		in := v.scope.vars[name].get()
		if in.err != nil {
			return 0, in.err
		}
		reads |= in.reads
	}
	return reads, nil
}

func (v *variable) eval(item *sweepfile.Item) float64 {
	if item.Formula == nil {
		return item.Number
	}
	return v.compile(item)()
}

func (v *variable) compile(item *sweepfile.Item) formula.Func {
	if v.compiled[item] == nil {
		if v.compiled == nil {
			v.compiled = map[*sweepfile.Item]formula.Func{}
		}
		v.compiled[item] = item.Formula.Compile(v.bind)
	}
	return v.compiled[item]
}

func (v *variable) bind(name string) formula.Func {
	if name == "i" {
		return func() float64 { return float64(v.i + 1) }
	}
	in := v.scope.vars[sweepfile.Canonical(name)]
	if in.param.PerCoordinate {
		return func() float64 { return in.value.vector.message.GetValues()[v.i] }
	}
	return func() float64 { return in.value.number }
}

// key identifies a computation from prepared inputs and any further numbers.
func (v *variable) key(item *sweepfile.Item, uses []string, numbers ...float64) memoKey {
	bits := make([]byte, 0, 64)
	for _, name := range uses {
		if in := v.scope.vars[name]; in != nil {
			bits = binary.LittleEndian.AppendUint64(bits, math.Float64bits(in.value.number))
			if in.value.vector != nil {
				bits = append(bits, in.value.vector.message.GetDigest()...)
			}
			if in.value.program != nil { // equal programs are one message
				bits = fmt.Appendf(bits, "%p", in.value.program)
			}
		}
	}
	for _, x := range numbers {
		bits = binary.LittleEndian.AppendUint64(bits, math.Float64bits(x))
	}
	return memoKey{v.entry, item, string(bits)}
}

// dimension returns the number of coordinates, for a value that reads it.
func (v *variable) dimension(out *value) (int, error) {
	d := v.width()
	size, err := d.within(d.param.Domain)
	out.reads |= d.value.reads
	return int(size), err
}

// coordinates completes the value of a per-coordinate parameter.
func (v *variable) coordinates(out *value, uses []string) error {
	d, err := v.dimension(out)
	if err != nil {
		return err
	}
	item := out.item
	if item != nil && item.Each != nil && len(item.Each) != d {
		return item.Errorf("%s has %d values under each, but %s is %d; make them agree",
			v.name, len(item.Each), v.width().name, d)
	}
	if v.param.Words != nil {
		out.laws = laws(item)
		if len(out.laws) == 1 {
			out.number = float64(out.laws[0])
		}
		return nil
	}
	m := v.scope.memo
	key := v.key(item, uses, float64(d), out.number)
	out.vector = m.vectors[key]
	if out.vector != nil {
		return nil
	}
	coordinate := func() float64 { return out.number }
	if item != nil && item.Each != nil {
		coordinate = func() float64 { return v.eval(item.Each[v.i]) }
	} else if item != nil && item.Formula != nil {
		coordinate = v.compile(item)
	}
	values := make([]float64, d)
	for v.i = 0; v.i < d; v.i++ {
		values[v.i] = coordinate() + 0 // -0 becomes 0, which has the same digest
	}
	out.vector = m.intern(values)
	m.vectors[key] = out.vector
	return nil
}

func (m memo) intern(values []float64) *vector {
	message := kernel.NewVector(values)
	x := m.byDigest[string(message.GetDigest())]
	if x == nil {
		x = &vector{message: message, min: slices.Min(values), max: slices.Max(values)}
		for _, coordinate := range values {
			x.sum += coordinate
		}
		m.byDigest[string(message.GetDigest())] = x
	}
	return x
}

// laws returns one law if all coordinates have the same, and otherwise one for each.
func laws(item *sweepfile.Item) []pb.Law {
	if item.Each == nil {
		return []pb.Law{pb.Law(item.Number)}
	}
	each := make([]pb.Law, len(item.Each))
	for k, word := range item.Each {
		each[k] = pb.Law(word.Number)
	}
	if slices.Min(each) == slices.Max(each) {
		return each[:1]
	}
	return each
}

// all returns every value of an entry whose inputs are prepared.
func (v *variable) all(limit int) ([]float64, error) {
	count := v.length()
	if count > float64(limit) {
		return nil, v.at.Errorf("%s has %s values and the limit is %d; ask for fewer, for example on scale: log",
			v.name, format(count), limit)
	}
	values := make([]float64, 0, int(count))
	for _, item := range v.entry.Items {
		if item.Range == nil {
			values = append(values, v.eval(item))
			continue
		}
		r, err := v.span(item)
		if err != nil {
			return nil, err
		}
		for k := range int(r.count) {
			values = append(values, r.at(k))
		}
	}
	return values, nil
}

func (v *variable) checkpoints() ([]uint64, error) {
	key := v.key(nil, v.entry.Uses)
	if known := v.scope.memo.checkpoints[key]; known != nil {
		return known, nil
	}
	values, err := v.all(maxCheckpoints)
	if err != nil {
		return nil, err
	}
	checkpoints := make([]uint64, len(values))
	for k, t := range values {
		t = math.Round(t)
		if !v.param.Domain.Holds(t) {
			return nil, v.at.Errorf("t is %s%s; it must be %s", format(t), v.context(), v.param.Domain.Text)
		}
		checkpoints[k] = uint64(t)
	}
	slices.Sort(checkpoints)
	checkpoints = slices.Clip(slices.Compact(checkpoints))
	v.scope.memo.checkpoints[key] = checkpoints
	return checkpoints, nil
}
