package main

import (
	"fmt"

	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Offsets in Model and Bundle.
const (
	modelRows, modelY, modelStride, modelWidth                          = 0, 24, 48, 56
	bundleR, bundleA, bundlePicks, bundleGain, bundleSolved, bundleSize = 0, 24, 48, 72, 136, 392
)

const gramSignature = "func(m *byte, bundles []byte, steps int)"

func (a isa) gram() {
	for k := 1; k <= a.lanes/2; k++ {
		a.gramRows(k)
	}
	a.gramLanes()
}

func pick(list op.Mem) reg.Register {
	i := b.GP64()
	b.MOVL(list, i.As32())
	return i
}

// row is the address of row i of the model.
func row(m, i reg.Register) reg.Register {
	p := word(i)
	b.IMULQ(at(m, modelStride), p)
	b.SHLQ(op.U8(3), p)
	b.ADDQ(at(m, modelRows), p)
	return p
}

// gramRows takes as many steps for each pass over k residual vectors as the registers hold,
// coordinates across the lanes. A bundle's next steps are solved right after its pass, so that the
// wait hides behind another's.
func (a isa) gramRows(k int) {
	a.kernel(fmt.Sprint("gramRows", k), gramSignature, func() {
		steps, now := 4, b.AllocLocal(8)
		if k <= a.lanes/4 {
			steps = 8
		}
		each("bundles", bundleSize, func(w reg.Register) { solve(k, steps, w, word(at(w, bundlePicks))) })
		b.MOVQ(op.U32(0), now)
		times(slot("steps"), func() {
			advance(slot("steps"), 1-steps)
			each("bundles", bundleSize, func(w reg.Register) {
				picks := func(ahead int) reg.Register {
					p := word(at(w, bundlePicks))
					b.ADDQ(now, p)
					advance(p, 4*ahead)
					return p
				}
				a.sweep(k, steps, w, picks(0))
				last := label()
				b.CMPQ(slot("steps"), op.U8(1))
				b.JEQ(op.LabelRef(last))
				solve(k, steps, w, picks(steps))
				b.Label(last)
			})
			advance(now, 4*steps)
		})
	})
}

// solve finds the c of some steps from their own residuals, and adds them to a.
func solve(k, steps int, w, picks reg.Register) {
	quad := isa{vec: b.YMM}
	rows, c := make([]reg.Register, steps), make([]vs, steps)
	m := arg("m")
	stride := word(at(m, modelStride))
	for s := range rows {
		i, r := pick(at(picks, 4*s)), word(at(w, bundleR))
		if s < steps-1 {
			rows[s] = row(m, i)
		}
		x := quad.splat(indexed(r, i, 8))
		for j := 1; j < k; j++ {
			b.LEAQ(indexed(r, stride, 8), r)
			b.VBLENDPD(op.U8(1<<j), quad.splat(indexed(r, i, 8))[0], x[0], x[0])
		}
		for before := range s {
			fma(x, c[before], quad.splat(indexed(rows[before], i, 8)))
		}
		c[s] = quad.mul(x, vs{at(w, bundleGain)})
		store(c[s], vs{at(w, bundleSolved+32*s)})
		b.SHLQ(op.U8(5), i)
		b.ADDQ(at(w, bundleA), i)
		store(quad.add(c[s], vs{at(i, 0)}), vs{at(i, 0)})
	}
}

// sweep adds the rows of some steps, times their solved c, to the residuals.
func (a isa) sweep(k, steps int, w, picks reg.Register) {
	rows, c := make([]reg.Register, steps), make([]vs, steps)
	m := arg("m")
	for s := range rows {
		rows[s] = row(m, pick(at(picks, 4*s)))
		for j := range k {
			c[s] = append(c[s], a.splat(at(w, bundleSolved+32*s+8*j))...)
		}
	}
	residuals := []reg.Register{word(at(w, bundleR))}
	for len(residuals) < k {
		r := word(at(m, modelStride))
		b.LEAQ(indexed(residuals[len(residuals)-1], r, 8), r)
		residuals = append(residuals, r)
	}
	count(at(m, modelWidth), 8, func(j reg.Register) {
		for offset := 0; offset < 64; offset += a.bytes() {
			var mem vs
			for _, r := range residuals {
				mem = append(mem, indexed(r, j, 8).Offset(offset))
			}
			x := a.load(mem)
			for s := range c {
				fma(x, c[s], a.load(vs{indexed(rows[s], j, 8).Offset(offset)}))
			}
			store(x, mem)
		}
	})
}

// gramLanes takes eight steps for each pass, step sizes across the lanes.
func (a isa) gramLanes() {
	a.kernel("gramLanes", gramSignature, func() {
		list := b.AllocLocal(8)
		passes(func(w, picks reg.Register) {
			b.MOVQ(picks, list)
			for half := 0; half < 64; half += a.bytes() {
				var rows [8]reg.Register
				var c [8]vs
				for s := range rows {
					i := pick(at(word(list), 4*s))
					rows[s] = row(arg("m"), i)
					entry := func(field int) vs {
						p := word(i)
						b.SHLQ(op.U8(6), p)
						b.ADDQ(at(w, field), p)
						return vs{at(p, half)}
					}
					x := a.load(entry(bundleR))
					for before := range s {
						fma(x, c[before], a.splat(indexed(rows[before], i, 8)))
					}
					c[s] = a.mul(x, vs{at(w, bundleGain+half)})
					sum := entry(bundleA)
					store(a.add(c[s], sum), sum)
				}
				r := word(at(w, bundleR))
				count(word(at(arg("m"), modelWidth)), a.lanes, func(j reg.Register) {
					var mem vs
					for n := range a.lanes {
						mem = append(mem, at(r, 64*n+half))
					}
					x := a.load(mem)
					for s := range c {
						for n := range x {
							entry := indexed(rows[s], j, 8).Offset(8 * n)
							if a.wide() {
								b.VFMADD231PD_BCST(entry, c[s][0], x[n])
							} else {
								fma(x[n:n+1], c[s], a.splat(entry))
							}
						}
					}
					store(x, mem)
					advance(r, 64*a.lanes)
				})
			}
		})
	})
}

// passes calls body with every bundle and its next eight picks, for all steps.
func passes(body func(bundle, picks reg.Register)) {
	count(slot("steps"), 8, func(t reg.Register) {
		each("bundles", bundleSize, func(w reg.Register) {
			picks := word(at(w, bundlePicks))
			b.LEAQ(indexed(picks, t, 4), picks)
			body(w, picks)
		})
	})
}
