package main

import (
	"fmt"

	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Offsets in Model and Bundle.
const (
	modelRows, modelY, modelStride, modelWidth            = 0, 24, 48, 56
	bundleR, bundleA, bundlePicks, bundleGain, bundleSize = 0, 24, 48, 72, 136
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

// passes calls body with every bundle and its next picks, for all steps.
func passes(perPass int, body func(bundle, picks reg.Register)) {
	count(slot("steps"), perPass, func(t reg.Register) {
		each("bundles", bundleSize, func(w reg.Register) {
			picks := word(at(w, bundlePicks))
			b.LEAQ(indexed(picks, t, 4), picks)
			body(w, picks)
		})
	})
}

// gramRows takes four steps for each pass over k residual vectors, coordinates across the lanes.
func (a isa) gramRows(k int) {
	a.kernel(fmt.Sprint("gramRows", k), gramSignature, func() {
		quad, solved := isa{vec: func() reg.VecVirtual { return b.YMM() }}, b.AllocLocal(4*32)
		passes(4, func(w, picks reg.Register) {
			var rows [4]reg.Register
			var c [4]vs
			m, gain := arg("m"), vs{at(w, bundleGain)}
			for s := range rows {
				i, r := pick(at(picks, 4*s)), word(at(w, bundleR))
				rows[s] = row(m, i)
				b.LEAQ(indexed(r, i, 8), r)
				x := quad.splat(at(r, 0))
				for j := 1; j < k; j++ {
					stride := word(at(m, modelStride))
					b.LEAQ(indexed(r, stride, 8), r)
					b.VBLENDPD(op.U8(1<<j), quad.splat(at(r, 0))[0], x[0], x[0])
				}
				for before := range s {
					fma(x, c[before], quad.splat(indexed(rows[before], i, 8)))
				}
				c[s] = quad.mul(x, gain)
				store(c[s], vs{solved.Offset(32 * s)})
				b.SHLQ(op.U8(5), i)
				b.ADDQ(at(w, bundleA), i)
				store(quad.add(c[s], vs{at(i, 0)}), vs{at(i, 0)})
			}
			residuals := []reg.Register{word(at(w, bundleR))}
			for stride := word(at(m, modelStride)); len(residuals) < k; {
				r := b.GP64()
				b.LEAQ(indexed(residuals[len(residuals)-1], stride, 8), r)
				residuals = append(residuals, r)
			}
			for s := range c {
				c[s] = nil
				for j := range k {
					c[s] = append(c[s], a.splat(solved.Offset(32*s+8*j))...)
				}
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
		})
	})
}

// gramLanes takes eight steps for each pass, step sizes across the lanes.
func (a isa) gramLanes() {
	a.kernel("gramLanes", gramSignature, func() {
		list := b.AllocLocal(8)
		passes(8, func(w, picks reg.Register) {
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
