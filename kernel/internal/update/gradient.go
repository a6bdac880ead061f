package update

import (
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
)

// gradient is that of the step's samples at z, with the ridge.
func (c *compiler) gradient(z *vector) value {
	var g value
	if v := c.setting.Rotation; v == nil {
		g = c.sampleGradient(z)
	} else {
		g = c.sampleGradient(c.eachGroup(z, func(out, z []float64) {
			for k := range v.Rows {
				out[k] = simd.On.LongDot(z, v.Row(k))
			}
		}))
		g = vectorOf(c.one, c.unrotated(c.formed(&g)))
	}
	return c.withRidge(g, z)
}

// unrotated takes a vector from the coordinates of the samples to those of the update.
func (c *compiler) unrotated(x *vector) *vector {
	v := c.setting.Rotation
	if v == nil {
		return x
	}
	return c.eachGroup(x, func(out, along []float64) {
		for k := range v.Rows {
			simd.On.Axpy(along[k], v.Row(k), out)
		}
	})
}

// batchShare is one over the size of the batch.
func (c *compiler) batchShare() *number {
	if c.shareOfBatch == nil {
		c.shareOfBatch = c.newNumber(onFactors)
		c.share = &c.shareOfBatch.Register
	}
	return c.shareOfBatch
}

// fullGradient is that over the whole training set or population, with the ridge.
func (c *compiler) fullGradient(z *vector) value {
	if f := c.setting.FullGradient; f != nil {
		return c.withRidge(vectorOf(c.one, c.eachGroup(z, f)), z)
	}
	return c.withRidge(vectorOf(c.one, c.timesSpectrum(c.lessTarget(z, c.setting.Target))), z)
}

func (c *compiler) lessTarget(z *vector, target []float64) *vector {
	return c.combined(term{c.one, z}, term{c.constant(-1), c.constantVector(target)})
}

func (c *compiler) timesSpectrum(z *vector) *vector {
	return c.pointwise(simd.On.Times, z, c.constantVector(c.setting.Spectrum), nil, nil)
}

func (c *compiler) withRidge(g value, z *vector) value {
	if !c.setting.Ridge {
		return g
	}
	if origin := c.setting.Origin; origin != nil {
		z = c.combined(term{c.one, z}, term{c.one, c.constantVector(origin)})
	}
	return value{terms: []term{c.single(&g), {c.penalty, z}}}
}

// eachGroup adds an instruction that calls f on the vector of each trajectory, which lies along the lanes. The
// result starts as zeros, and the padding of x is 0.
func (c *compiler) eachGroup(x *vector, f func(out, x []float64)) *vector {
	return c.wholeVectors(x, func(in *simd.Instruction, s *simd.Shape) {
		for g := range s.Groups {
			f(in.Out.Vector(g, s), in.U.Vector(g, s))
		}
	})
}

// wholeVectors adds an instruction on a vector for each group that lies along the lanes. It first clears the result,
// and the padding of x, where 0/0 may have left NaN.
func (c *compiler) wholeVectors(x *vector, kernel simd.Kernel) *vector {
	if !x.temporary && !slices.ContainsFunc(c.states, func(s state) bool { return s.old == x.register }) {
		x = c.pointwise(simd.On.Scale, x, nil, c.one, nil)
	}
	d := c.D
	return c.apart(x, func(in *simd.Instruction, s *simd.Shape) {
		clear(in.Out.Data[:s.Groups*s.Length])
		for g := range s.Groups {
			clear(in.U.Vector(g, s)[d:])
		}
		kernel(in, s)
	})
}

// apart adds an instruction that reads x after it has begun to write its result. It is a costly one, and is passed
// over in a branch that no trajectory takes.
func (c *compiler) apart(x *vector, kernel simd.Kernel) *vector {
	out := c.pointwise(c.guard.around(kernel), x, nil, nil, c.guard.condition)
	c.list[len(c.list)-1].apart = true
	return out
}

// sampleGradient leaves that of one row as its residual times the row, which is never formed unless it has to be.
func (c *compiler) sampleGradient(z *vector) value {
	switch {
	case c.setting.Gaussian != nil:
		return c.gaussianGradient(z, c.batchShare())
	case c.setting.Batch == 1:
		return vectorOf(c.residual(z, c.row), c.row)
	case c.Across && c.D <= len(simd.On.BatchAcross):
		return vectorOf(c.batchShare(), c.apart(z, c.inRegisters))
	case c.Across:
		return vectorOf(c.batchShare(), c.apart(z, c.rowByRow()))
	}
	return vectorOf(c.batchShare(), c.wholeVectors(z, c.byProducts))
}

// inRegisters sums a batch's gradients across the lanes, where its rows follow each other, if d is small enough.
func (m *Machine) inRegisters(in *simd.Instruction, s *simd.Shape) {
	kernel := simd.On.BatchAcross[m.D-1]
	for g, picks := range m.block.Picks {
		kernel(in.Out.Data[g*s.Length:], in.U.Vector(g, s), m.row, int(picks[m.at]), m.samples.RowsPerStep)
	}
}

// rowByRow returns the kernel that does the same at any d.
func (c *compiler) rowByRow() simd.Kernel {
	m, r := c.Machine, &c.newNumber(onTrajectory).Register
	project, add := &simd.Instruction{Out: r, V: m.row, A: &c.one.Register}, &simd.Instruction{V: m.row, A: r, B: r}
	return func(in *simd.Instruction, s *simd.Shape) {
		project.U, add.Out, add.U = in.U, in.Out, in.Out
		clear(in.Out.Data[:s.Groups*s.Length])
		for k := range m.samples.RowsPerStep {
			m.turnTo(m.at + k)
			simd.On.ResidualAcross(project, s)
			simd.On.AddScaled(add, s)
		}
	}
}

// byProducts sums a batch's gradients along the lanes. Neighbours that have the same picks share the loads of the rows.
func (m *Machine) byProducts(in *simd.Instruction, s *simd.Shape) {
	picks, kernels := m.block.Picks, simd.On.BatchGradient
	for g := 0; g < s.Groups; {
		sharing := 1
		for g+sharing < s.Groups && &picks[g+sharing][0] == &picks[g][0] {
			sharing++
		}
		for sharing > 0 {
			calls := (sharing + len(kernels) - 1) / len(kernels)
			k := (sharing + calls - 1) / calls
			at := g * s.Length
			kernels[k-1](in.Out.Data[at:], in.U.Data[at:], m.row, picks[g][m.at:][:m.samples.RowsPerStep], s.Length)
			g += k
			sharing -= k
		}
	}
}

// gaussianGradient has the law of a whole batch's; see [simd.GaussianBatch]. It needs the layout along the lanes.
func (c *compiler) gaussianGradient(z *vector, share *number) value {
	m, gaussian := c.Machine, c.setting.Gaussian
	if gaussian.Target != nil {
		z = c.lessTarget(z, gaussian.Target)
	}
	mean := c.timesSpectrum(z)
	square := c.sum(c.dot(z, mean), c.constant(gaussian.NoiseVariance))
	along, across := c.newNumber(onTrajectory), c.newNumber(onTrajectory)
	factors := func(in *simd.Instruction, s *simd.Shape) {
		for g := range s.Groups {
			x, y := simd.GaussianBatch(in.A.Number(g)[0], in.B.Number(g)[0], m.samples.Chi[m.row.Picks[g]])
			setNumber(&along.Register, g, x*share.Data[0])
			setNumber(&across.Register, g, y*share.Data[0])
		}
	}
	c.emit(pending{kernel: factors, sum: along, a: c.residual(z, c.row), b: square})
	return value{terms: []term{{along, mean}, {across, c.row}}}
}
