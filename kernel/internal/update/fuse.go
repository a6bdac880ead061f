package update

import (
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
)

// role marks the instructions that may be fused with their neighbours.
type role int

const (
	// The zero value is the role of every other instruction.
	_ role = iota
	// These two read and give only numbers, so an instruction on vectors may be moved past them.
	arithmetic
	product
	residual
	combine
	plusSquare
	overRoot
	addScaled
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
// must be known by then, so it is found first unless it depends on the trajectory.
func (c *compiler) scaleResiduals() {
	slices.SortStableFunc(c.list, func(x, y pending) int { return x.rank() - y.rank() })
	for i := 0; i < len(c.list); i++ {
		r := &c.list[i]
		reads := func(p pending) bool { return p.a == r.sum || p.b == r.sum }
		k := slices.IndexFunc(c.list, reads)
		if r.role != residual || k < 0 || c.list[k].role != product || slices.ContainsFunc(c.list[k+1:], reads) {
			continue
		}
		factor := c.list[k].a
		if factor == r.sum {
			factor = c.list[k].b
		}
		if factor.dependence&onTrajectory == 0 {
			r.a, r.sum = factor, c.list[k].sum
			c.list = slices.Delete(c.list, k, k+1)
		}
	}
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
		kernel, parts := match(fused, run)
		if in.role != addScaled || kernel == nil {
			continue
		}
		for _, at := range slices.Backward(run[len(run)-len(parts):]) {
			fused = slices.Delete(fused, at, at+1)
		}
		fused = append(fused, instruction{kernel: func(_ *simd.Instruction, s *simd.Shape) { kernel(parts, s) }})
		run = nil
	}
	return fused
}

// match returns the kernel for the last of some instructions, and those that it takes, or else nil.
func match(list []instruction, run []int) (simd.Fused, []simd.Instruction) {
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
		return simd.On.AddTwice, []simd.Instruction{step.Instruction, add.Instruction}
	case add.Out != add.U || add.V != step.Out:
	case step.role == combine:
		return simd.On.CombineThenAdd, []simd.Instruction{step.Instruction, add.Instruction}
	case step.role == overRoot && step.readOnce && first.role == combine && second.role == plusSquare &&
		first.Out == first.U && second.Out == second.U && step.U == first.Out && step.V == second.Out &&
		first.V == second.V && first.V != first.Out && first.V != second.Out:
		return simd.On.MomentsThenAdd,
			[]simd.Instruction{first.Instruction, second.Instruction, step.Instruction, add.Instruction}
	}
	return nil, nil
}
