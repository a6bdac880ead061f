package update

import (
	"math"

	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
)

// MostAcross is the largest d at which trajectories may lie across the lanes. Beyond it, sums over the coordinates are
// taken in another order, which is quicker on long vectors.
const MostAcross = 64

// Layout is how the blocks of a machine are laid out. None of it moves a bit of any result.
type Layout struct {
	// D is the number of coordinates.
	D int
	// Across is set where a group is eight trajectories across the lanes, and unset where it is one along them.
	Across bool
	// Groups is the most in a block.
	Groups int
	// OneRule is set if all trajectories of a block have the same rule.
	OneRule bool
	// RowsPerStep is the most picks that a step uses up.
	RowsPerStep int
}

// PerGroup is the number of trajectories in a group.
func (l Layout) PerGroup() int {
	if l.Across {
		return simd.Unit
	}
	return 1
}

// Shape is that of a full block.
func (l Layout) Shape() simd.Shape {
	s := simd.Shape{Groups: l.Groups, Length: simd.Pad(l.D * l.PerGroup())}
	if !l.Across {
		s.Along = 1
	}
	if l.D > MostAcross {
		s.Long = (s.Length - simd.Unit) &^ 31
	}
	for j := range 1 + (l.D-1)%simd.Unit {
		s.Mask[j] = math.MaxUint64
	}
	return s
}

// Residual is the kernel of inner products.
func (l Layout) Residual() simd.Kernel {
	if l.Across {
		return simd.On.ResidualAcross
	}
	return simd.On.ResidualAlong
}

// Constant returns a vector that all groups share.
func (l Layout) Constant(values []float64) *simd.Register {
	r := &simd.Register{Data: simd.Floats(l.Shape().Length), Picks: make([]uint32, l.Groups)}
	r.Labels = make([]float64, simd.Unit)
	for j := range l.D * l.PerGroup() {
		r.Data[j] = values[j/l.PerGroup()]
	}
	return r
}
