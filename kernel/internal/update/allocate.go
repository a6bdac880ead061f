package update

import (
	"cmp"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/proto/program"
)

// allocate drops the instructions whose vectors nothing reads, and gives the temporary vectors as few registers as it
// can, so that they stay in the first cache. results has the next value of each state that is a vector.
func (c *compiler) allocate(results []*vector) {
	c.markUses(results)
	var free []*simd.Register
	for i, p := range c.list {
		if p.out != nil && p.out.lastUse < 0 {
			continue
		}
		u := cmp.Or(p.u, c.ones)
		v := cmp.Or(p.v, u)
		var released []*simd.Register
		for _, read := range slices.Compact([]*vector{u, v}) {
			if read.temporary && read.lastUse == i {
				released = append(released, read.register)
			}
		}
		if !p.apart {
			free, released = append(free, released...), nil
		}
		in := simd.Instruction{U: u.register, V: v.register, A: &p.a.Register, B: &p.b.Register}
		switch old := c.stateOf(p.out, results); {
		case p.addsTo != nil:
			in.Out = p.addsTo.register
		case p.out == nil:
			in.Out = &p.sum.Register
		case old != nil && (old.lastUse < i || old.lastUse == i && !p.apart):
			in.Out = old.register
		case len(free) > 0:
			in.Out, free = free[len(free)-1], free[:len(free)-1]
		default:
			in.Out = c.vectorRegister(simd.Floats(c.Groups * c.shape.Length))
		}
		if p.out != nil {
			p.out.register = in.Out
		}
		free = append(free, released...)
		readOnce := p.out != nil && p.out.readers == 1
		c.always = append(c.always, instruction{kernel: p.kernel, role: p.role, readOnce: readOnce, Instruction: in})
	}
	for k, next := range results {
		if next != nil {
			c.states[k].next = next.register
		}
		if s := c.states[k]; s.old != s.next {
			c.swapped = append(c.swapped, s)
		}
	}
}

func (c *compiler) markUses(results []*vector) {
	for _, next := range results {
		if next != nil {
			next.lastUse = len(c.list)
			next.readers++
		}
	}
	// What a pass over the batch reads from before it must last to its end.
	var pass []pending
	end := 0
	for i, p := range slices.Backward(c.list) {
		switch p.role {
		case loopEnd:
			start := i
			for c.list[start].role != loopStart {
				start--
			}
			pass, end = c.list[start+1:i], i
		case loopStart:
			end = 0
		default:
		}
		for _, read := range []*vector{p.u, p.v} {
			if read == nil || p.out != nil && p.out.lastUse < 0 {
				continue
			}
			read.lastUse = max(read.lastUse, i)
			read.readers++
			if !slices.ContainsFunc(pass, func(q pending) bool { return q.out == read }) {
				read.lastUse = max(read.lastUse, end)
			}
		}
	}
}

// stateOf returns the old value of the state whose next value a vector is, if there is one.
func (c *compiler) stateOf(next *vector, results []*vector) *vector {
	if k := slices.Index(results, next); next != nil && k >= 0 {
		return c.inputs[program.FirstState+k].terms[0].vector
	}
	return nil
}
