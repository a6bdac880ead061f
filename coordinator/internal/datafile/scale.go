package datafile

import (
	"math"
	"slices"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Scale is how a table is brought to a standard size.
type Scale int

const (
	// MaxNorm standardises every column, then divides the inputs by the largest row norm.
	MaxNorm Scale = iota
	// UnitTrace standardises every column, then divides the inputs by sqrt(d).
	UnitTrace
	// None keeps the values as they are.
	None
)

// The range of a column, as a share of its size, that rounding alone can make.
const (
	doubleRounding = 1e-13 // covers values written with 15 digits
	singleRounding = 3e-7
)

// The float64 conversions below forbid fusing. The scaled bits are part of a cell's identity,
// so they must be the same on every machine.

// Scaling is fitted to some rows, and applies to any that have the same columns.
type Scaling struct {
	Account
	kept     []int     // the inputs that vary, then the target
	mean, sd []float64 // of every column
	norm     float64   // divides the inputs
}

// Fit finds the scaling of the table's rows. Except under [None], it leaves out the constant inputs.
func (t *Table) Fit(scale Scale) (*Scaling, error) {
	s := &source{name: t.name}
	f := &Scaling{mean: make([]float64, t.Width()), sd: make([]float64, t.Width()), norm: 1}
	if scale == None {
		for k := range t.Width() {
			f.kept = append(f.kept, k)
			f.sd[k] = 1
		}
		return f, nil
	}
	var err error
	if f.kept, err = s.varyingColumns(t); err != nil {
		return nil, err
	}
	f.Account = s.Account
	f.measure(t)
	for _, k := range f.kept {
		if sd := f.sd[k]; sd == 0 || math.IsInf(sd, 0) || math.IsNaN(sd) {
			return nil, s.errorf(0, "the variance of %s is too large or too small to compute; change its unit",
				t.columns[k])
		}
	}
	square := float64(len(f.kept) - 1)
	if scale == MaxNorm {
		square = f.largestSquareNorm(t)
	}
	f.norm = math.Sqrt(square)
	return f, nil
}

// Apply scales rows like those of [Table.Values]. The result takes over their memory.
func (f *Scaling) Apply(values []float64) *pb.Data {
	d := len(f.kept) - 1
	scaled := values[:0]
	for row := range slices.Chunk(values, len(f.mean)) {
		for _, k := range f.kept[:d] {
			scaled = append(scaled, f.standard(row, k)/f.norm)
		}
		scaled = append(scaled, f.standard(row, f.kept[d]))
	}
	return &pb.Data{D: uint32(d), Values: scaled}
}

func (f *Scaling) standard(row []float64, k int) float64 { return (row[k] - f.mean[k]) / f.sd[k] }

// measure finds the means, and the standard deviations with divisor N.
func (f *Scaling) measure(t *Table) {
	rows := float64(len(t.Values) / t.Width())
	for row := range slices.Chunk(t.Values, t.Width()) {
		for k, x := range row {
			f.mean[k] += x
		}
	}
	for k := range f.mean {
		f.mean[k] /= rows
	}
	for row := range slices.Chunk(t.Values, t.Width()) {
		for k, x := range row {
			f.sd[k] += float64((x - f.mean[k]) * (x - f.mean[k]))
		}
	}
	for k := range f.sd {
		f.sd[k] = math.Sqrt(f.sd[k] / rows)
	}
}

func (f *Scaling) largestSquareNorm(t *Table) float64 {
	largest := 0.0
	for row := range slices.Chunk(t.Values, t.Width()) {
		sum := 0.0
		for _, k := range f.kept[:len(f.kept)-1] {
			x := f.standard(row, k)
			sum += float64(x * x)
		}
		largest = max(largest, sum)
	}
	return largest
}

// extent is the range of a column.
type extent struct {
	least, most float64
	// rounded is set unless all values are whole numbers that a float64 holds exactly.
	rounded bool
}

// within reports whether the values differ by no more than rounding of the given relative size.
func (e extent) within(rounding float64) bool {
	return e.least == e.most || e.rounded && e.most-e.least <= rounding*max(-e.least, e.most)
}

func (t *Table) extents() []extent {
	extents := slices.Repeat([]extent{{least: math.Inf(1), most: math.Inf(-1)}}, t.Width())
	for row := range slices.Chunk(t.Values, t.Width()) {
		for k, x := range row {
			e := &extents[k]
			e.least = min(e.least, x)
			e.most = max(e.most, x)
			e.rounded = e.rounded || x != math.Trunc(x) || math.Abs(x) > 1<<53
		}
	}
	return extents
}

// varyingColumns leaves out the inputs that scaling would divide by zero, or blow up from rounding errors.
func (s *source) varyingColumns(t *Table) ([]int, error) {
	if len(t.Values) == t.Width() {
		return nil, s.errorf(0, "one row has no standard deviation to scale by; add rows, or set scale: none")
	}
	var kept []int
	var constant, nearly, doubtful []column
	for k, e := range t.extents() {
		isTarget := k == t.Width()-1
		switch {
		case !e.within(doubleRounding):
			kept = append(kept, k)
			if !isTarget && e.within(singleRounding) {
				doubtful = append(doubtful, t.columns[k])
			}
		case isTarget:
			return nil, s.errorf(0,
				"the target, %s, is constant at %g and cannot be scaled; choose another target, or set scale: none",
				t.columns[k], e.least)
		case e.least == e.most:
			constant = append(constant, t.columns[k])
		default:
			nearly = append(nearly, t.columns[k])
		}
	}
	if len(kept) == 1 {
		return nil, s.errorf(0, "every input is constant and cannot be scaled; add one that varies, or set scale: none")
	}
	s.noteLeftOut(constant, "constant")
	s.noteLeftOut(nearly, "constant up to rounding")
	if doubtful != nil {
		s.warn(0, "only the 7th digit or later varies in %s, which is scaled up to a full input; "+
			"if that is rounding, add %s under data, and if not, subtract the mean",
			some(doubtful), dropAdvice(doubtful...))
	}
	return kept, nil
}
