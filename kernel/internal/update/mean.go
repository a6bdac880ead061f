package update

import (
	"cmp"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// mean compiles a pass over the batch, which adds up the value of the instruction f.
func (c *compiler) mean(p *pb.Program, outside []value, perSample []bool, f uint32) value {
	if !perSample[f] {
		return outside[f]
	}
	body := make([]bool, f+1)
	body[f] = true
	for i, in := range slices.Backward(p.GetInstructions()[:f+1]) {
		for _, k := range in.GetOperands() {
			body[k] = body[k] || body[i] && perSample[k]
			if body[i] && !perSample[k] && outside[k].terms != nil {
				c.single(&outside[k]) // once, and not for each sample
			}
		}
	}
	guard, m, start := c.guard, c.Machine, len(c.list)
	c.guard.condition = nil
	c.list = append(c.list, pending{}) // for the start of the pass
	values := slices.Clone(outside)
	for i, in := range p.GetInstructions()[:f+1] {
		if body[i] {
			values[i] = c.instruction(in, operandsOf(in, values))
		}
	}
	if c.setting.Batch == 1 {
		c.list = slices.Delete(c.list, start, start+1)
		return values[f]
	}
	opening := pending{role: loopStart, apart: true, a: c.zero, b: cmp.Or(guard.condition, c.zero)}
	closing := pending{role: loopEnd}
	var total value
	if values[f].terms == nil {
		opening.sum = c.newNumber(onTrajectory)
		closing.kernel, closing.sum = simd.On.NumberSum, opening.sum
		closing.a, closing.b = opening.sum, values[f].number
		total.number = opening.sum
	} else {
		x := c.single(&values[f])
		opening.out = &vector{temporary: true, lastUse: -1}
		closing.kernel, closing.addsTo = simd.On.AddScaled, opening.out
		closing.u, closing.v, closing.b = opening.out, x.vector, x.factor
		closing.sum = c.newNumber(onTrajectory)
	}
	opening.kernel = func(in *simd.Instruction, s *simd.Shape) {
		clear(in.Out.Data[:s.Groups*in.Out.Stride])
		m.skipping = !guard.passes(s)
	}
	c.emit(closing)
	c.tabulate(opening.b)
	c.list[start] = opening
	if total.number != nil {
		return value{number: c.times(total.number, c.batchShare())}
	}
	return vectorOf(c.batchShare(), opening.out)
}

// nestLoops turns the instructions after the start of each pass, up to its end, into one that repeats them for every
// sample.
func (m *Machine) nestLoops(list []instruction) (nested []instruction) {
	for len(list) > 0 {
		first := list[0]
		nested, list = append(nested, first), list[1:]
		if first.role != loopStart {
			continue
		}
		body := list[:1+slices.IndexFunc(list, func(in instruction) bool { return in.role == loopEnd })]
		list = list[len(body):]
		nested = append(nested, instruction{kernel: func(*simd.Instruction, *simd.Shape) {
			for k := 0; !m.skipping && k < m.samples.RowsPerStep; k++ {
				m.turnTo(m.at + k)
				m.execute(body)
			}
		}})
	}
	return nested
}

// ofSample is one of the operations that read the present sample.
func (c *compiler) ofSample(op pb.Operation, operands []*value) value {
	label := func() *number { return c.lookUp(c.constant(-1), func(s *Samples) []float64 { return s.Rows.Labels }) }
	if op == pb.Operation_OPERATION_SAMPLE_LABEL {
		return value{number: label()}
	}
	x := c.unrotated(c.row)
	if op == pb.Operation_OPERATION_SAMPLE_INPUT {
		return vectorOf(c.one, x)
	}
	z := c.formed(operands[0])
	r := c.residual(z, x)
	if x != c.row {
		r = c.arithmetic(pb.Operation_OPERATION_SUBTRACT, r, label())
	}
	if op == pb.Operation_OPERATION_SAMPLE_GRADIENT {
		return c.withRidge(vectorOf(r, x), z)
	}
	twice := c.times(r, r)
	if c.setting.Ridge {
		twice = c.sum(twice, c.times(c.penalty, c.dot(z, z)))
	}
	return value{number: c.times(twice, c.constant(0.5))}
}
