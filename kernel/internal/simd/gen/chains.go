package main

import (
	"fmt"

	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Offsets in Tile, Samples and Block.
const (
	tileState, tileOffset, tileExponent, tileSize                              = 32, 56, 64, 192
	samplesX, samplesD, samplesStride, samplesNoisy, samplesTarget, samplesDot = 0, 24, 32, 40, 48, 72
	blockMean, blockM2, blockExponent, blockOverflowed, blockSize              = 0, 128, 256, 384, 512
)

const chainsSignature = "func(s *byte, tiles []byte, steps int)"

func (a isa) chains() {
	a.chainsPlain()
	a.chainsFull()
	for d := 1; d <= 4; d++ {
		a.chainsSmall(d)
	}
	a.kernel("rescale", "func(tiles []byte, d int)", func() {
		a.halves(func(t reg.Register, lane, n int) {
			scale, exponent := a.normaliser(t, lane, n)
			store(exponent, a.span(at(t, tileExponent+8*lane), n))
			a.coordinates(t, slot("d"), lane, n, func(v, m vs) {
				store(a.mul(scale, v), v)
				store(a.mul(scale, m), m)
			})
		}, func() {})
	})
	a.kernel("measure", "func(tiles []byte, d int, out []byte)", func() {
		out := base("out")
		a.halves(func(t reg.Register, lane, n int) {
			scale, exponent := a.normaliser(t, lane, n)
			sum := a.zeros(n / a.lanes)
			a.coordinates(t, slot("d"), lane, n, func(v, m vs) {
				now := a.mul(scale, v)
				before := a.sub(now, a.mul(scale, m))
				fma(fma(sum, now, now), before, before)
			})
			one := a.number(1)
			isZero := a.sub(a.binary(b.VMINPD, a.mul(sum, a.number(4)), one), one)
			exponent = a.max(fma(a.add(exponent, exponent), isZero, a.number(1<<62)), a.number(-(1 << 53)))
			zero := a.zeros(1)
			for i, v := range []vs{sum, zero, exponent, zero} {
				store(v, a.span(at(out, 128*i+8*lane), n))
			}
		}, func() { advance(out, blockSize) })
	})
	a.kernel("weigh", "func(tiles []byte, form [][3]float64, out []float64)", func() {
		out := base("out")
		a.halves(func(t reg.Register, lane, n int) {
			form, sum := base("form"), a.zeros(n/a.lanes)
			a.coordinates(t, size("form"), lane, n, func(vm, mm vs) {
				v, m := a.load(vm), a.load(mm)
				fma(sum, v, fma(a.mul(v, a.splat(at(form, 0))), m, a.splat(at(form, 8))))
				fma(sum, m, a.mul(m, a.splat(at(form, 16))))
				advance(form, 24)
			})
			store(sum, a.span(at(out, 8*lane), n))
		}, func() { advance(out, 128) })
	})
}

// halves visits the lanes of every tile, two vectors at a time.
func (a isa) halves(body func(tile reg.Register, lane, n int), after func()) {
	each("tiles", tileSize, func(t reg.Register) {
		for lane := 0; lane < 16; lane += 2 * a.lanes {
			body(t, lane, 2*a.lanes)
		}
		after()
	})
}

// coordinates visits the memory of v and m in n lanes of a tile.
func (a isa) coordinates(tile reg.Register, d op.Op, lane, n int, body func(v, m vs)) {
	p := word(at(tile, tileState))
	times(word(d), func() {
		body(a.span(at(p, 8*lane), n), a.span(at(p, 128+8*lane), n))
		advance(p, 256)
	})
}

func (a isa) normaliser(t reg.Register, lane, n int) (scale, exponent vs) {
	largest, magnitude := a.zeros(n/a.lanes), a.bits(signBit-1)
	a.coordinates(t, slot("d"), lane, n, func(v, m vs) {
		into(b.VMAXPD, largest, largest, a.max(a.and(magnitude, v), a.and(magnitude, m)))
	})
	biased := a.shr(largest, 52)
	return a.shl(a.isub(a.bits(2046), biased), 52), a.add(a.toFloat(biased, 1023), a.span(at(t, tileExponent+8*lane), n))
}

func strideBytes(s reg.Register) reg.Register {
	stride := word(at(s, samplesStride))
	b.SHLQ(op.U8(3), stride)
	return stride
}

// sample is the address of a tile's draws, given that of the first tile's.
func sample(tile, x reg.Register) reg.Register {
	p := word(at(tile, tileOffset))
	b.LEAQ(indexed(x, p, 8), p)
	return p
}

// project adds x·(v + αm) to sum, and leaves x one past the last coordinate.
func (a isa) project(sum vs, s, t, x, stride reg.Register) vs {
	alpha := a.splat(at(t, ruleAlpha))
	a.coordinates(t, at(s, samplesD), 0, 16, func(v, m vs) {
		fma(sum, fma(a.load(v), alpha, m), a.span(at(x, 0), 16))
		b.ADDQ(stride, x)
	})
	return sum
}

// chainsPlain serves a batch of one without ridge or noise.
func (a isa) chainsPlain() {
	a.kernel("chainsPlain", chainsSignature, func() {
		s := arg("s")
		draws, stride := word(at(s, samplesX)), strideBytes(s)
		times(arg("steps"), func() {
			each("tiles", tileSize, func(t reg.Register) {
				x := sample(t, draws)
				g := a.mul(a.project(a.zeros(16/a.lanes), s, t, word(x), stride), a.splat(at(t, ruleGain)))
				keep := a.splat(at(t, ruleKeep))
				a.coordinates(t, at(s, samplesD), 0, 16, func(v, m vs) {
					step := fma(a.mul(keep, m), g, a.span(at(x, 0), 16))
					store(step, m)
					store(a.add(step, v), v)
					b.ADDQ(stride, x)
				})
			})
			advance(draws, 128)
		})
	})
}

// chainsSmall is chainsPlain with all of a few dimensions held in registers.
func (a isa) chainsSmall(d int) {
	a.kernel(fmt.Sprint("chainsSmall", d), chainsSignature, func() {
		s := arg("s")
		stride, n := strideBytes(s), 16
		if !a.wide() {
			n = []int{16, 8, 4, 4}[d-1]
		}
		a.tileParts(n, func(t reg.Register, lane int) {
			state, xs := word(at(t, tileState)), make([]reg.Register, d)
			v, m := make([]vs, d), make([]vs, d)
			x := sample(t, word(at(s, samplesX)))
			for j := range d {
				v[j], m[j] = a.load(a.span(at(state, 256*j+8*lane), n)), a.load(a.span(at(state, 256*j+128+8*lane), n))
				xs[j] = word(x)
				b.ADDQ(stride, x)
			}
			alpha, keep, gain := a.splat(at(t, ruleAlpha)), a.splat(at(t, ruleKeep)), a.splat(at(t, ruleGain))
			end := arg("steps")
			b.SHLQ(op.U8(7), end)
			count(end, 128, func(i reg.Register) {
				for k := range n / a.lanes {
					draw := func(j int) vs { return vs{indexed(xs[j], i, 1).Offset(8*lane + k*a.bytes())} }
					sum := a.zeros(1)
					for j := range d {
						fma(sum, fma(a.load(v[j][k:k+1]), alpha, m[j][k:k+1]), draw(j))
					}
					g := a.mul(sum, gain)
					for j := range d {
						step, now := m[j][k:k+1], v[j][k:k+1]
						into(b.VADDPD, now, now, fma(into(b.VMULPD, step, step, keep), g, draw(j)))
					}
				}
			})
			for j := range d {
				store(v[j], a.span(at(state, 256*j+8*lane), n))
				store(m[j], a.span(at(state, 256*j+128+8*lane), n))
			}
		})
	})
}

func (a isa) tileParts(n int, body func(tile reg.Register, lane int)) {
	each("tiles", tileSize, func(t reg.Register) {
		for lane := 0; lane < 16; lane += n {
			body(t, lane)
		}
	})
}

// chainsFull is the whole update rule.
func (a isa) chainsFull() {
	a.kernel("chainsFull", chainsSignature, func() {
		s := arg("s")
		draws, stride := word(at(s, samplesX)), strideBytes(s)
		dots, batch := word(at(s, samplesDot)), at(s, samplesDot+8)
		times(slot("steps"), func() {
			each("tiles", tileSize, func(t reg.Register) {
				x := sample(t, draws)
				count(batch, 16, func(k reg.Register) {
					p := b.GP64()
					b.LEAQ(indexed(x, k, 8), p)
					sum := a.project(a.zeros(16/a.lanes), s, t, p, stride)
					ifZero(at(s, samplesNoisy), func() {}, func() { into(b.VSUBPD, sum, sum, a.span(at(p, 0), 16)) })
					store(a.mul(sum, a.splat(at(t, ruleGain))), a.span(indexed(dots, k, 8), 16))
				})
				keep, shrink, target := a.splat(at(t, ruleKeep)), a.splat(at(t, ruleShrink)), word(at(s, samplesTarget))
				a.coordinates(t, at(s, samplesD), 0, 16, func(v, m vs) {
					step := fma(a.mul(keep, m), shrink, a.add(a.splat(at(target, 0)), v))
					count(batch, 16, func(k reg.Register) {
						fma(step, a.load(a.span(indexed(dots, k, 8), 16)), a.span(indexed(x, k, 8), 16))
					})
					store(step, m)
					store(a.add(step, v), v)
					b.ADDQ(stride, x)
					advance(target, 8)
				})
			})
			b.LEAQ(indexed(draws, word(batch), 8), draws)
		})
	})
}
