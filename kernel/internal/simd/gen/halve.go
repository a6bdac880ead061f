package main

import (
	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (a isa) halve() {
	a.kernel("halve", "func(blocks []byte, spread float64)", func() {
		from, to, spread := base("blocks"), base("blocks"), a.splat(slot("spread"))
		floor, magic, half, order := a.number(-1023), a.number(two52+1023), a.number(0.5), a.unzipOrder()
		count(size("blocks"), 2, func(reg.Register) {
			for lane := 0; lane < 16; lane += a.lanes {
				// both returns the even and the odd lanes of two vectors, each zipped from the two.
				both := func(field int) vs {
					m := a.span(at(from, lane/8*blockSize+lane%8*16+field), 2*a.lanes)
					first := a.load(m[:1])
					return append(a.binary(b.VUNPCKLPD, first, m[1:]), a.binary(b.VUNPCKHPD, first, m[1:])...)
				}
				put := func(field int, v vs) {
					if a.wide() {
						v = a.binary(b.VPERMPD, order, v)
					} else {
						v = a.binary(b.VPERMPD, v, order)
					}
					store(v, vs{at(to, field+8*lane)})
				}
				exponents := both(blockExponent)
				top := a.max(exponents[:1], exponents[1:])
				scale := a.shl(a.add(a.max(a.sub(exponents, top), floor), magic), 52)
				mean, m2, lost := a.mul(scale, both(blockMean)), a.mul(a.mul(scale, both(blockM2)), scale), both(blockOverflowed)
				delta := a.sub(mean[1:], mean[:1])
				put(blockExponent, top)
				put(blockMean, fma(mean[:1], delta, half))
				put(blockM2, fma(a.add(m2[:1], m2[1:]), a.mul(delta, delta), spread))
				put(blockOverflowed, a.add(lost[:1], lost[1:]))
			}
			advance(from, 2*blockSize)
			advance(to, blockSize)
		})
	})
}

// unzipOrder is the operand of VPERMPD that puts the even lanes first.
func (a isa) unzipOrder() vs {
	if !a.wide() {
		return vs{op.U8(0b11_01_10_00)}
	}
	order := a.vec()
	b.VPMOVZXBQ(b.ConstData("unzip", op.U64(0x07050301_06040200)), order)
	return vs{order}
}
