package update

import (
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
)

// role marks the instructions that may be fused with their neighbours.
type role int

const (
	other role = iota
	// These two read and give only numbers, so an instruction on vectors may be moved past them.
	arithmetic
	product
	residual
	combine
	plusSquare
	overRoot
	addScaled
	addTwice
	combineThenAdd
	// These two start and end a pass over the batch.
	loopStart
	loopEnd
)

func (in instruction) onNumbers() bool { return in.role == arithmetic || in.role == product }

// fusable is [compiler.pointwise] for the kernel of that role.
func (c *compiler) fusable(r role, u, v *vector, a, b *number) *vector {
	kernels := [...]simd.Kernel{
		combine: simd.On.Combine, plusSquare: simd.On.PlusSquare,
		overRoot: simd.On.OverRoot, addScaled: simd.On.AddScaled,
	}
	out := c.pointwise(kernels[r], u, v, a, b)
	c.list[len(c.list)-1].role = r
	return out
}

// scaleResiduals lets a residual that only one product reads take that product itself, in its place. The other factor
// must be known by then, so the numbers that do not depend on the trajectory are found first.
func (c *compiler) scaleResiduals() {
	for i := 0; i < len(c.list); {
		if c.list[i].role != residual || !c.absorbProduct(i) {
			i++
		}
	}
	slices.SortStableFunc(c.list, func(x, y pending) int { return x.rank() - y.rank() })
}

// absorbProduct reports whether the residual at that place could take a product. After its first it takes only
// a change of sign, since any other would round differently.
func (c *compiler) absorbProduct(i int) bool {
	r := c.list[i]
	reads := func(p pending) bool { return p.a == r.sum || p.b == r.sum }
	k := slices.IndexFunc(c.list, reads)
	if k < 0 || c.list[k].role != product || slices.ContainsFunc(c.list[k+1:], reads) {
		return false
	}
	factor := c.list[k].a
	if factor == r.sum {
		factor = c.list[k].b
	}
	negates := factor.dependence == 0 && factor.Data[0] == -1
	if factor.dependence&onTrajectory != 0 || r.a != c.one && !negates {
		return false
	}
	r.a, r.sum = c.times(r.a, factor), c.list[k].sum
	c.tabulate(r.a)
	c.list[i] = r
	c.list = slices.Delete(c.list, k, k+1)
	return true
}

// rank is 0 for a number that does not depend on the trajectory, and otherwise 1.
func (p pending) rank() int {
	if p.sum != nil && p.sum.dependence&onTrajectory == 0 {
		return 0
	}
	return 1
}

// fuse joins the runs of instructions that a [simd.Fused] kernel takes in one pass. That moves no bit.
func fuse(list []instruction) (fused []instruction) {
	// run has the places in fused of the latest instructions on vectors.
	var run []int
	for _, in := range list {
		fused = append(fused, in)
		if !in.onNumbers() {
			run = append(run, len(fused)-1)
		}
		joined := match(fused, run)
		if in.role != addScaled || joined.parts == nil {
			continue
		}
		for _, at := range slices.Backward(run[len(run)-len(joined.parts):]) {
			fused = slices.Delete(fused, at, at+1)
		}
		fused = append(fused, joined)
		run = nil
	}
	return fused
}

func join(r role, kernel simd.Fused, parts ...simd.Instruction) instruction {
	return instruction{kernel: func(_ *simd.Instruction, s *simd.Shape) { kernel(parts, s) }, role: r, parts: parts}
}

// match joins the last of some instructions. The result has no parts if no kernel takes them.
func match(list []instruction, run []int) instruction {
	back := func(k int) instruction {
		if k >= len(run) {
			return instruction{}
		}
		return list[run[len(run)-1-k]]
	}
	add, step, first, second := back(0), back(1), back(3), back(2)
	if first.role == plusSquare {
		first, second = second, first
	}
	switch {
	case step.role == addScaled && step.readOnce && add.U == step.Out && add.V != step.Out:
		return join(addTwice, simd.On.AddTwice, step.Instruction, add.Instruction)
	case add.Out != add.U || add.V != step.Out:
	case step.role == combine:
		return join(combineThenAdd, simd.On.CombineThenAdd, step.Instruction, add.Instruction)
	case step.role == overRoot && step.readOnce && first.role == combine && second.role == plusSquare &&
		first.Out == first.U && second.Out == second.U && step.U == first.Out && step.V == second.Out &&
		first.V == second.V && first.V != first.Out && first.V != second.Out:
		return join(other, simd.On.MomentsThenAdd,
			first.Instruction, second.Instruction, step.Instruction, add.Instruction)
	}
	return instruction{}
}

// fuseResiduals joins a residual with the step that it scales, where a kernel can keep the sample in registers between
// the two. That moves no bit either.
func (m *Machine) fuseResiduals(list []instruction) []instruction {
	for i := 0; m.Across && m.D <= len(simd.On.PlainStep) && i < len(list); i++ {
		r := list[i]
		// The residual may be put off past arithmetic that does not read it.
		waits := func(in instruction) bool { return !in.onNumbers() || in.A == r.Out || in.B == r.Out }
		next := i + 1 + slices.IndexFunc(list[i+1:], waits)
		if kernels, parts := matchStep(r.Instruction, list[next]); r.role == residual && kernels != nil {
			list[next] = join(other, kernels[m.D-1], append([]simd.Instruction{r.Instruction}, parts...)...)
			list = slices.Delete(list, i, i+1)
		}
	}
	return list
}

// matchStep returns the kernels that take a residual and the instruction after it, and the latter's parts, or else nil.
func matchStep(r simd.Instruction, next instruction) ([]simd.Fused, []simd.Instruction) {
	adds := func(in simd.Instruction) bool { return in.U == r.U && in.V == r.V && in.B == r.Out }
	switch {
	case next.role == addScaled && adds(next.Instruction):
		return simd.On.PlainStep, []simd.Instruction{next.Instruction}
	case next.role == addTwice && adds(next.parts[0]):
		return simd.On.NoisyStep, next.parts
	case next.role == combineThenAdd:
		velocity, add := next.parts[0], next.parts[1]
		if velocity.V == r.V { // the order of a sum's two terms moves no bit
			velocity.U, velocity.V, velocity.A, velocity.B = velocity.V, velocity.U, velocity.B, velocity.A
		}
		inPlace := velocity.Out == velocity.V && velocity.Out != r.U
		if inPlace && velocity.U == r.V && velocity.A == r.Out && add.U == r.U {
			return simd.On.MomentumStep, []simd.Instruction{velocity, add}
		}
	}
	return nil, nil
}
