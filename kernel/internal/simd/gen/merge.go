package main

import "github.com/mmcloughlin/avo/reg"

func (a isa) merge() {
	a.kernel("merge", "func(x, y []byte, share, spread float64)", func() {
		y, share, spread := base("y"), a.splat(slot("share")), a.splat(slot("spread"))
		floor, magic := a.number(-1023), a.number(two52+1023)
		each("x", blockSize, func(x reg.Register) {
			for offset := 0; offset < 128; offset += a.bytes() {
				field := func(p reg.Register, f int) vs { return vs{at(p, f+offset)} }
				both := func(f int) vs { return append(field(x, f), field(y, f)...) }
				exponents := a.load(both(blockExponent))
				top := a.max(exponents[:1], exponents[1:])
				scale := a.shl(a.add(a.max(a.sub(exponents, top), floor), magic), 52)
				mean, m2 := a.mul(scale, both(blockMean)), a.mul(a.mul(scale, both(blockM2)), scale)
				delta := a.sub(mean[1:], mean[:1])
				store(top, field(x, blockExponent))
				store(fma(mean[:1], delta, share), field(x, blockMean))
				store(fma(a.add(m2[:1], m2[1:]), a.mul(delta, delta), spread), field(x, blockM2))
				store(a.add(a.load(field(x, blockOverflowed)), field(y, blockOverflowed)), field(x, blockOverflowed))
			}
			advance(y, blockSize)
		})
	})
}
