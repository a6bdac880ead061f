package general

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/random"
	"github.com/sgdsweep/sgdsweep/kernel/internal/sample"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simulate/stepping"
	"github.com/sgdsweep/sgdsweep/kernel/internal/update"
)

// inSecondCache is the number of values of the samples that all blocks take in turn.
const inSecondCache = 1 << 14

// supply lays out the samples of a few steps as the machine reads them, and gives drawn inputs their labels.
type supply struct {
	update.Samples
	from   *sample.Stretch
	scheme sample.Scheme
	layout update.Layout
	// steps is the most that are prepared at once, at the largest batch.
	steps int
	draws []*draw
	// picks has the list of each repeat, or across the lanes of each eight.
	picks [][]uint32
	// labelling is nil unless labels must be made. It finds each row's residual at −w*, given the noise as its label.
	labelling *simd.Instruction
	// squaring is nil unless squares must be found. Both need minusOne, and room for their results.
	squaring *simd.Instruction
	minusOne simd.Register
	room     []float64
	unknown  []uint32
	// These are the arguments of kernels, which would be garbage at every call if they were made there.
	shape     simd.Shape
	gathering struct {
		from, to simd.Register
		lists    [simd.Unit][]uint32
	}
}

// newSupply takes the w* that drawn inputs are labelled by, or nil if their labels are only the noise.
func newSupply(s *stepping.Shared, layout update.Layout, target []float64) *supply {
	u := &supply{from: s.Samples, scheme: s.Scheme, layout: layout, shape: layout.Shape()}
	u.Rows = simd.Register{Data: u.from.Rows, Stride: u.from.Stride, Labels: u.from.Y}
	u.Chi = u.from.Chi
	last := int(min(job.Last(s.Family), 2*inSecondCache)) // a short run needs room for no more
	u.steps = max(1, min(last, 2*inSecondCache/(layout.RowsPerStep*simd.Pad(layout.D))))
	for _, picks := range u.from.Picks {
		u.picks = append(u.picks, picks[1:])
	}
	if layout.Across {
		u.allocateAcross(last)
	}
	if s.Family.GetUpdate() != nil {
		if feature.Uses(update.Of(s.Family, nil).GetProgram(), feature.DrawOperations...) {
			u.steps = min(u.steps, 1+inSecondCache/(len(u.from.Picks)*simd.Pad(layout.D)))
		}
		u.draws, u.Draws = newDraws(s, layout, u.steps)
	}
	most := min(u.steps*layout.RowsPerStep, len(u.picks[0]))
	u.minusOne = simd.Register{Data: slices.Repeat([]float64{-1}, simd.Unit)}
	u.room = simd.Floats(simd.Unit * most)
	if target != nil {
		layout.Groups = most
		rows, opposite := u.Rows, floats.ScaleTo(make([]float64, len(target)), -1, target)
		u.Rows.Labels = simd.Floats(len(rows.Labels))
		u.labelling = u.newResiduals(layout.Constant(opposite), &rows)
	}
	return u
}

// allocateAcross makes room for the rows of each eight repeats, in a run of so many steps.
func (u *supply) allocateAcross(last int) {
	groups := (len(u.from.Picks) + simd.Unit - 1) / simd.Unit
	stride := simd.Unit * (u.layout.D + u.layout.D&1)
	u.steps = max(1, min(last, inSecondCache/(groups*stride*u.layout.RowsPerStep)))
	rows := u.steps*u.layout.RowsPerStep | 1 // or the groups might fall into the same cache sets
	u.Rows = simd.Register{
		Data: simd.Floats(groups * rows * stride), Stride: stride, Labels: simd.Floats(groups * rows * simd.Unit),
	}
	all := random.Identity(groups * rows)
	u.picks = u.picks[:groups]
	for g := range u.picks {
		u.picks[g] = all[g*rows:][:rows]
	}
}

// turnTo takes the batch of the next steps, and returns the most of them that can be prepared at once.
func (u *supply) turnTo(batch int) (steps int) {
	u.Batch, u.RowsPerStep = batch, min(batch, u.layout.RowsPerStep)
	if u.draws != nil {
		return u.steps
	}
	return u.steps * u.layout.RowsPerStep / u.RowsPerStep
}

// prepare readies so many steps of the stretch, after its first done. It returns the place of their first picks.
func (u *supply) prepare(done, steps int) (at int) {
	for _, d := range u.draws {
		d.prepare(steps)
	}
	first, rows := done*u.RowsPerStep, steps*u.RowsPerStep
	switch {
	case !u.layout.Across:
		u.from.AsRows()
		at = first
	case u.scheme == sample.TrainingRows:
		u.gather(first, rows)
	default:
		u.copyLanes(first, rows)
	}
	for _, picks := range u.picks {
		if u.labelling != nil {
			u.lessResiduals(u.Rows.Labels, u.labelling, picks[at:][:rows])
		}
		if u.squaring != nil {
			u.square(picks[at:][:rows])
		}
	}
	return at
}

// gather fills the lanes after the last repeat with its samples, which are as quick to compute on as any.
func (u *supply) gather(first, rows int) {
	from, to, lists := &u.gathering.from, &u.gathering.to, &u.gathering.lists
	*from = simd.Register{Data: u.from.Rows, Stride: u.from.Stride, Labels: u.from.Y}
	for g, picks := range u.picks {
		for l := range lists {
			lists[l] = u.from.Picks[min(simd.Unit*g+l, len(u.from.Picks)-1)][1+first:]
		}
		at := int(picks[0])
		to.Data, to.Stride, to.Labels = u.Rows.Data[at*u.Rows.Stride:], u.Rows.Stride, u.Rows.Labels[at*simd.Unit:]
		simd.On.Gather(to, from, lists, rows, u.Rows.Stride/simd.Unit)
	}
}

func (u *supply) copyLanes(first, rows int) {
	noise := u.Rows.Labels
	if u.labelling != nil {
		noise = u.labelling.V.Labels
	}
	for g, picks := range u.picks {
		lanes := u.from.Lanes[g*simd.Unit/simd.Lanes][first*simd.Lanes+g*simd.Unit%simd.Lanes:]
		to, d, stride := u.Rows.Data[int(picks[0])*u.Rows.Stride:], u.layout.D, u.Rows.Stride
		// The longer of the two loops is the kernel's.
		for j := 0; d < rows && j < d; j++ {
			simd.On.CopyUnits(to[simd.Unit*j:], lanes[j*u.from.LaneStride:], rows, stride, simd.Lanes)
		}
		for k := 0; d >= rows && k < rows; k++ {
			simd.On.CopyUnits(to[k*stride:], lanes[k*simd.Lanes:], d, simd.Unit, u.from.LaneStride)
		}
		simd.On.CopyUnits(noise[simd.Unit*picks[0]:], lanes[d*u.from.LaneStride:], rows, simd.Unit, simd.Lanes)
	}
}

// lessResiduals sets the entries of some rows in a list to 0 less their residuals.
func (u *supply) lessResiduals(list []float64, in *simd.Instruction, picks []uint32) {
	u.shape.Groups, in.V.Picks = len(picks), picks
	if u.layout.Across { // where the rows follow each other
		in.Out.Data = list[simd.Unit*picks[0]:]
	}
	u.layout.Residual()(in, &u.shape)
	for k := 0; !u.layout.Across && k < len(picks); k++ {
		list[picks[k]] = in.Out.Data[simd.Unit*k]
	}
}

// newResiduals returns the instruction for [supply.lessResiduals].
func (u *supply) newResiduals(points, rows *simd.Register) *simd.Instruction {
	return &simd.Instruction{Out: &simd.Register{Data: u.room, Stride: simd.Unit}, U: points, V: rows, A: &u.minusOne}
}

// findSquares has the supply give the squares of its rows too.
func (u *supply) findSquares() {
	rows := u.Rows
	rows.Labels = make([]float64, len(rows.Labels))
	u.LessSquares = simd.Floats(len(rows.Labels))
	u.squaring = u.newResiduals(&rows, &rows)
}

// square finds those of some rows. A row of the training set that is read where it lies needs that only once.
func (u *supply) square(picks []uint32) {
	if u.scheme == sample.TrainingRows && !u.layout.Across {
		known := func(i uint32) bool { return u.LessSquares[i] != 0 }
		u.unknown = slices.DeleteFunc(append(u.unknown[:0], picks...), known)
		picks = u.unknown
	}
	if len(picks) > 0 {
		u.lessResiduals(u.LessSquares, u.squaring, picks)
	}
}
