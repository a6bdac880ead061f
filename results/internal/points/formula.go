package points

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/tables"
)

// fields reads a row by the places of its columns. The row is one of a table, or one that a [Draft] predicts.
type fields interface {
	NumberAt(place int) float64
	TextAt(place int) string
}

// column is where a name is found: at a place in the row, or else among the parameters of its cell.
// Each is -1 if it is not there.
type column struct{ place, parameter int }

func findColumn(sweep *pb.Sweep, placeOf func(string) int, name string) column {
	if place := placeOf(name); place >= 0 {
		return column{place, -1}
	}
	named := func(p *pb.Column) bool { return p.GetName() == name }
	return column{-1, slices.IndexFunc(sweep.GetColumns(), named)}
}

// label returns the text of a cell's parameter, which is empty at -1.
func label(sweep *pb.Sweep, cell, parameter int) string {
	if parameter < 0 {
		return ""
	}
	return sweep.GetLabels()[sweep.GetCells()[cell].GetLabels()[parameter]]
}

func (k column) text(sweep *pb.Sweep, cell int, row fields) string {
	if k.place >= 0 {
		return row.TextAt(k.place)
	}
	return label(sweep, cell, k.parameter)
}

// formula gives a number for each row.
type formula struct {
	sweep     *pb.Sweep
	inputs    []*pb.RowInput
	columns   []column
	evaluator *program.Evaluator
	// values has one number for each input. Those of the parameters are of the cell that was read last.
	values [][]float64
	cell   int
	out    [1]float64
	// risks are the places of the columns that tell whether the number is of a diverged row.
	risks []int
	// se is the place of its standard error, or -1.
	se int
	// errors has the place of each input's standard error, or -1. exact marks the inputs that need none.
	errors []int
	exact  []bool
}

// newFormula returns nil for nil. placeOf tells where the rows have a column, or gives -1.
func newFormula(sweep *pb.Sweep, placeOf func(string) int, spec *pb.RowFormula) *formula {
	if spec == nil {
		return nil
	}
	f := &formula{sweep: sweep, inputs: spec.GetInputs(), cell: -1, se: -1}
	f.evaluator = program.NewEvaluator(spec.GetProgram(), 1)
	for _, input := range f.inputs {
		name := input.GetColumn()
		f.columns = append(f.columns, findColumn(sweep, placeOf, name))
		f.values = append(f.values, []float64{0})
		f.errors = append(f.errors, placeOf(name+"_se"))
		f.exact = append(f.exact, isExact(sweep, findColumn(sweep, placeOf, name), name))
		switch of := tables.QuantileOf(sweep, name); {
		case of == "risk", of == "train_loss":
			f.risks = append(f.risks, placeOf(name))
		case of != "":
			f.risks = append(f.risks, -1) // it may be sound where the mean risk is not
		case strings.HasSuffix(name, "risk"), strings.HasSuffix(name, "loss"), name == "fluctuation":
			f.risks = append(f.risks, placeOf(name))
		}
	}
	if steps := spec.GetProgram().GetInstructions(); len(steps) == 1 && program.Varies(spec.GetProgram()) {
		f.se = placeOf(f.inputs[int(steps[0].GetNumber())].GetColumn() + "_se")
	}
	return f
}

func (f *formula) of(cell int, row fields) float64 {
	for i, k := range f.columns {
		switch {
		case k.place < 0 && cell == f.cell:
		case f.inputs[i].Word != nil:
			f.values[i][0] = 0
			if k.text(f.sweep, cell, row) == f.inputs[i].GetWord() {
				f.values[i][0] = 1
			}
		case k.place >= 0:
			f.values[i][0] = row.NumberAt(k.place)
		default:
			f.values[i][0] = parse(k.text(f.sweep, cell, row))
		}
	}
	f.cell = cell
	f.evaluator.Run(f.out[:], f.values...)
	return f.out[0]
}

// holds reports whether a row meets a condition. Every row meets nil.
func (f *formula) holds(cell int, row fields) bool { return f == nil || math.Abs(f.of(cell, row)) > 0 }

// parse returns NaN for a word.
func parse(text string) float64 {
	v, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return math.NaN()
	}
	return v
}

// columnsOf lists the columns that a formula reads.
func columnsOf(f *pb.RowFormula) (names []string) {
	for _, input := range f.GetInputs() {
		names = append(names, input.GetColumn())
	}
	return names
}

// allColumnsOf lists the columns that the formulas of a figure read.
func allColumnsOf(spec *pb.Figure) (names []string) {
	for _, f := range append([]*pb.RowFormula{spec.GetX(), spec.GetWhere(), spec.GetBest().GetBy()}, spec.GetY()...) {
		names = append(names, columnsOf(f)...)
	}
	names = append(names, columnsOf(spec.GetZ())...)
	return slices.Concat(names, columnsOf(spec.GetBand().GetLow()), columnsOf(spec.GetBand().GetHigh()))
}

// scale is how an axis places numbers.
type scale struct{ linear bool }

// place is not finite for a number that the axis cannot show.
func (s scale) place(v float64) float64 {
	if s.linear {
		return v
	}
	return math.Log(v)
}

func (s scale) number(place float64) float64 {
	if s.linear {
		return place
	}
	return math.Exp(place)
}

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// sameX allows for the rounding by which 3 × 0.1 differs from 0.3.
func sameX(a, b float64) bool {
	return a == b || isFinite(a-b) && math.Abs(a-b) <= 1e-12*max(math.Abs(a), math.Abs(b))
}
