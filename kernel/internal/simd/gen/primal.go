package main

import (
	"fmt"

	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Offsets in PrimalGroup.
const groupW, groupPicks, groupGain, groupPending, groupSize = 0, 24, 120, 152, 184

// primal applies each trajectory's pending update and takes its next inner product in one pass.
// It is bound by loads, so trajectories that share their rows share those too.
func (a isa) primal(share int) {
	a.kernel(fmt.Sprint("primal", share), "func(m *Model, groups []PrimalGroup, steps int)", func() {
		count(slot("steps"), 1, func(t reg.Register) {
			each("groups", groupSize, func(q reg.Register) {
				var folded []reg.VecVirtual
				for first := 0; first < 4; first += a.bundle {
					folded = append(folded, a.primalPass(q, t, first, a.bundle, min(share, a.bundle))...)
				}
				gains := func() vectors {
					four := a.fourLanes()
					factor := four.splat(indexed(word(at(arg("m"), modelFactors)), t, 8))
					return four.mul(factor, four.span(at(q, groupGain), 4))
				}
				if a.arm() {
					totals := a.pairSums(vectors{folded[0], folded[2]}, vectors{folded[1], folded[3]})
					store(a.mul(totals, gains()), a.span(at(q, groupPending), 4))
					return
				}
				ab := folded[0]
				cd := folded[2]
				cross := b.YMM()
				b.VHADDPD(folded[1], ab, ab)
				b.VHADDPD(folded[3], cd, cd)
				b.VPERM2F128(op.U8(0x21), cd, ab, cross)
				b.VBLENDPD(op.U8(0b1100), cd, ab, ab)
				b.VADDPD(cross, ab, ab)
				b.VMULPD(gains()[0], ab, ab)
				b.VMOVUPD(ab, at(q, groupPending))
			})
		})
	})
}

// primalPass serves n of a group's trajectories and returns their folded inner products.
func (a isa) primalPass(q, t reg.Register, first, n, share int) (folded []reg.VecVirtual) {
	var last, next []reg.Register
	sums := make([]vectors, n)
	c := make([]vectors, n)
	m := arg("m")
	for k := range n {
		c[k] = a.splat(at(q, groupPending+8*(first+k)))
		if k%share != 0 {
			sums[k] = a.load(sums[k-1])
			continue
		}
		picks := word(at(q, groupPicks+24*(first+k)))
		// The rows are random, so the processor cannot foresee the start of one. It does follow on.
		soon := row(m, pick(indexed(picks, t, 4).Offset(12)))
		for line := range 4 {
			b.PREFETCHT0(at(soon, 64*line))
		}
		i := pick(indexed(picks, t, 4).Offset(4))
		sums[k] = a.fromLabel(indexed(word(at(m, modelY)), i, 8))
		last = append(last, row(m, pick(indexed(picks, t, 4))))
		next = append(next, row(m, i))
	}
	w := word(at(q, groupW))
	count(word(at(m, modelWidth)), 8, func(j reg.Register) {
		var before, after vectors
		for k := range n {
			if k%share == 0 {
				before, after = a.span(indexed(last[k/share], j, 8), 8), a.span(indexed(next[k/share], j, 8), 8)
				if share > 1 {
					before, after = a.load(before), a.load(after)
				}
			}
			mem := a.span(at(w, 64*(first+k)), 8)
			x := fma(a.load(mem), c[k], before)
			store(x, mem)
			into(b.VFNMADD231PD, sums[k], x, after)
		}
		advance(w, 256)
	})
	for _, s := range sums {
		folded = append(folded, a.fold(s))
	}
	return folded
}
