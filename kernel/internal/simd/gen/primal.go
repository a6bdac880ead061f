package main

import (
	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Offsets in Quad.
const quadW, quadPicks, quadGain, quadPending, quadSize = 0, 24, 120, 152, 184

// primal applies each trajectory's pending update and takes its next inner product in one pass.
func (a isa) primal() {
	a.kernel("primal", "func(m *byte, quads []byte, steps int)", func() {
		count(slot("steps"), 1, func(t reg.Register) {
			each("quads", quadSize, func(q reg.Register) {
				var folded []reg.VecVirtual
				for first := 0; first < 4; first += a.lanes / 2 {
					folded = append(folded, a.primalPass(q, t, first, a.lanes/2)...)
				}
				ab, cd, cross := folded[0], folded[2], b.YMM()
				b.VHADDPD(folded[1], ab, ab)
				b.VHADDPD(folded[3], cd, cd)
				b.VPERM2F128(op.U8(0x21), cd, ab, cross)
				b.VBLENDPD(op.U8(0b1100), cd, ab, ab)
				b.VADDPD(cross, ab, ab)
				b.VMULPD(at(q, quadGain), ab, ab)
				b.VMOVUPD(ab, at(q, quadPending))
			})
		})
	})
}

// primalPass serves n of a quad's trajectories and returns their folded inner products.
func (a isa) primalPass(q, t reg.Register, first, n int) (folded []reg.VecVirtual) {
	last, next := make([]reg.Register, n), make([]reg.Register, n)
	sums, c := make([]vs, n), make([]vs, n)
	for k := range n {
		m, picks := arg("m"), word(at(q, quadPicks+24*(first+k)))
		last[k] = row(m, pick(indexed(picks, t, 4)))
		i, y := pick(indexed(picks, t, 4).Offset(4)), a.vec()
		b.VMOVSD(indexed(word(at(m, modelY)), i, 8), y.AsX())
		next[k] = row(m, i)
		sums[k] = append(vs{y}, a.zeros(8/a.lanes-1)...)
		c[k] = a.splat(at(q, quadPending+8*(first+k)))
	}
	w := word(at(q, quadW))
	count(word(at(arg("m"), modelWidth)), 8, func(j reg.Register) {
		for k := range n {
			mem := a.span(at(w, 64*(first+k)), 8)
			x := fma(a.load(mem), c[k], a.span(indexed(last[k], j, 8), 8))
			store(x, mem)
			into(b.VFNMADD231PD, sums[k], x, a.span(indexed(next[k], j, 8), 8))
		}
		advance(w, 256)
	})
	for _, s := range sums {
		folded = append(folded, a.fold(s))
	}
	return folded
}
