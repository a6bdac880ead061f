package general

import (
	"gonum.org/v1/gonum/floats"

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
	// steps is the most that are prepared at once.
	steps int
	// picks has the list of each repeat, or across the lanes of each eight.
	picks [][]uint32
	// labelling is nil unless labels must be made. It finds each row's residual at −w*, given the noise as its label.
	labelling *simd.Instruction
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
	u.steps = max(1, 2*inSecondCache/(layout.RowsPerStep*simd.Pad(layout.D)))
	for _, picks := range u.from.Picks {
		u.picks = append(u.picks, picks[1:])
	}
	if layout.Across {
		u.allocateAcross(len(s.Rules) > 1)
	}
	if target != nil {
		layout.Groups = u.steps * layout.RowsPerStep
		if !layout.Across {
			layout.Groups = min(layout.Groups, len(u.picks[0]))
		}
		rows, opposite := u.Rows, floats.ScaleTo(make([]float64, len(target)), -1, target)
		u.Rows.Labels = make([]float64, len(rows.Labels))
		labels := &simd.Register{Data: simd.Floats(simd.Unit * layout.Groups), Stride: simd.Unit}
		u.labelling = &simd.Instruction{Out: labels, U: layout.Constant(opposite), V: &rows}
	}
	return u
}

// allocateAcross makes room for the rows of each eight repeats. If several rules read them, it is for more steps.
func (u *supply) allocateAcross(shared bool) {
	groups := (len(u.from.Picks) + simd.Unit - 1) / simd.Unit
	stride := simd.Unit * (u.layout.D + u.layout.D&1)
	room := inSecondCache / 8
	if shared {
		room = inSecondCache
	}
	u.steps = max(1, room/(groups*stride*u.layout.RowsPerStep))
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

// prepare readies so many steps of the stretch, after its first done. It returns the place of their first picks.
func (u *supply) prepare(done, steps int) (at int) {
	first, rows := done*u.layout.RowsPerStep, steps*u.layout.RowsPerStep
	switch {
	case !u.layout.Across:
		u.from.AsRows()
		at = first
	case u.scheme == sample.TrainingRows:
		u.gather(first, rows)
	default:
		u.copyLanes(first, rows)
	}
	for k := 0; u.labelling != nil && k < len(u.picks); k++ {
		u.label(u.picks[k][at:][:rows])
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
	type unit = [simd.Unit]float64
	noise := u.Rows.Labels
	if u.labelling != nil {
		noise = u.labelling.V.Labels
	}
	for g, picks := range u.picks {
		lanes := u.from.Lanes[g*simd.Unit/simd.Lanes][g*simd.Unit%simd.Lanes:]
		for k, i := range picks[:rows] {
			drawn, row := lanes[(first+k)*simd.Lanes:], u.Rows.Data[int(i)*u.Rows.Stride:]
			for j := range u.layout.D {
				*(*unit)(row[simd.Unit*j:]) = *(*unit)(drawn[j*u.from.LaneStride:])
			}
			*(*unit)(noise[simd.Unit*i:]) = *(*unit)(drawn[u.layout.D*u.from.LaneStride:])
		}
	}
}

// label adds x·w* to the noise of some rows.
func (u *supply) label(picks []uint32) {
	in, each := u.labelling, u.layout.PerGroup()
	u.shape.Groups, in.V.Picks = len(picks), picks
	u.layout.Residual()(in, &u.shape)
	for k, i := range picks {
		for l := range each {
			u.Rows.Labels[each*int(i)+l] = -in.Out.Data[simd.Unit*k+l]
		}
	}
}
