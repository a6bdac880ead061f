package main

import (
	"fmt"
	"slices"

	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Offsets in Tile, which starts with Coefficients, and in Samples.
const (
	ruleAlpha, ruleKeep, ruleShrink, ruleGain     = 0, 8, 16, 24
	tileState, tileOffset, tileExponent, tileSize = 32, 56, 64, 192
	samplesX, samplesD, samplesStride, samplesDot = 0, 24, 32, 40
)

const chainsSignature = "func(s *Samples, tiles []Tile, steps int)"

func (a isa) tiles() {
	a.chainsPlain()
	a.chainsFull()
	for d := 1; d <= 4 && a.wide(); d++ {
		a.chainsSmall(d)
	}
	a.kernel("rescale", "func(tiles []Tile, d int)", func() {
		a.halves(func(t reg.Register, lane, n int) {
			scale, exponent := a.normaliser(t, lane, n)
			store(exponent, a.span(at(t, tileExponent+8*lane), n))
			a.coordinates(t, slot("d"), lane, n, func(v, m vectors) {
				store(a.mul(scale, v), v)
				store(a.mul(scale, m), m)
			})
		}, func() {})
	})
	a.kernel("measure", "func(tiles []Tile, d int, out []Block)", func() {
		out := base("out")
		a.halves(func(t reg.Register, lane, n int) {
			scale, exponent := a.normaliser(t, lane, n)
			sum := a.zeros(n / a.lanes)
			a.coordinates(t, slot("d"), lane, n, func(v, m vectors) {
				now := a.mul(scale, v)
				before := a.sub(now, a.mul(scale, m))
				fma(fma(sum, now, now), before, before)
			})
			doubled := a.add(exponent, exponent)
			exponent = a.min(doubled, a.scaleAdd(a.load(sum), a.number(0x1p900), a.number(zeroExponent)))
			zero := a.zeros(1)
			for i, v := range []vectors{sum, zero, exponent, zero} {
				store(v, a.span(at(out, 128*i+8*lane), n))
			}
		}, func() { advance(out, blockSize) })
	})
	a.rates()
	a.kernel("weigh", "func(tiles []Tile, form [][3]float64, out []float64)", func() {
		out := base("out")
		a.halves(func(t reg.Register, lane, n int) {
			form := base("form")
			sum := a.zeros(n / a.lanes)
			a.coordinates(t, size("form"), lane, n, func(vm, mm vectors) {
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
func (a isa) coordinates(tile reg.Register, d op.Op, lane, n int, body func(v, m vectors)) {
	p := word(at(tile, tileState))
	times(word(d), func() {
		body(a.span(at(p, 8*lane), n), a.span(at(p, 128+8*lane), n))
		advance(p, 256)
	})
}

func (a isa) normaliser(t reg.Register, lane, n int) (scale, exponent vectors) {
	largest := a.zeros(n / a.lanes)
	magnitude := a.bits(signBit - 1)
	a.coordinates(t, slot("d"), lane, n, func(v, m vectors) {
		if !a.wide() {
			into(b.VMAXPD, largest, largest, a.max(a.and(magnitude, v), a.and(magnitude, m)))
			return
		}
		for i, x := range slices.Concat(v, m) {
			b.VRANGEPD(op.U8(0b10_11), x, largest.at(i), largest.at(i)) // the greater magnitude
		}
	})
	biased := a.shr(largest, 52)
	scale = a.shl(a.isub(a.bits(2046), biased), 52)
	exponent = a.add(a.toFloat(biased, 1023), a.span(at(t, tileExponent+8*lane), n))
	return scale, exponent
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
func (a isa) project(sum vectors, s, t, x, stride reg.Register) vectors {
	alpha := a.splat(at(t, ruleAlpha))
	a.coordinates(t, at(s, samplesD), 0, 16, func(v, m vectors) {
		fma(sum, fma(a.load(v), alpha, m), a.span(at(x, 0), 16))
		b.ADDQ(stride, x)
	})
	return sum
}

// chainsPlain serves a batch of one without ridge or noise. One pass over the state takes a step
// and projects it on the next sample.
func (a isa) chainsPlain() {
	a.kernel("chainsPlain", chainsSignature, func() {
		s := arg("s")
		stride := strideBytes(s)
		each("tiles", tileSize, func(t reg.Register) {
			draws := sample(t, word(at(s, samplesX)))
			left := arg("steps")
			last := label()
			alpha := a.splat(at(t, ruleAlpha))
			keep := a.splat(at(t, ruleKeep))
			sum := a.project(a.zeros(16/a.lanes), s, t, word(draws), stride)
			step := func(project bool) {
				g := a.mul(sum, a.splat(at(t, ruleGain)))
				x := word(draws)
				into(b.VXORPD, sum, sum, sum)
				a.coordinates(t, at(s, samplesD), 0, 16, func(vm, mm vectors) {
					for i := range vm {
						m := fma(a.mul(keep, mm[i:i+1]), g[i:], vectors{at(x, i*a.bytes())})
						v := a.add(m, vm[i:i+1])
						store(m, mm[i:i+1])
						store(v, vm[i:i+1])
						if project {
							fma(sum[i:i+1], fma(v, alpha, m), vectors{at(x, 128+i*a.bytes())})
						}
					}
					b.ADDQ(stride, x)
				})
				advance(draws, 128)
			}
			b.DECQ(left)
			b.JEQ(op.LabelRef(last))
			times(left, func() { step(true) })
			b.Label(last)
			step(false)
		})
	})
}

// chainsSmall is chainsPlain with all of a few dimensions held in registers. One tile alone would
// wait on its own chain of FMAs, so where the registers allow, two go together.
func (a isa) chainsSmall(d int) {
	a.kernel(fmt.Sprint("chainsSmall", d), chainsSignature, func() {
		t := base("tiles")
		left := size("tiles")
		for together := min(2, 4/d); together > 0; together-- {
			top, end := label(), label()
			b.Label(top)
			b.CMPQ(left, op.U8(together))
			b.JLT(op.LabelRef(end))
			a.resident(t, together, d)
			advance(t, together*tileSize)
			advance(left, -together)
			b.JMP(op.LabelRef(top))
			b.Label(end)
		}
	})
}

// resident takes all the steps of some consecutive tiles.
func (a isa) resident(t reg.Register, tiles, d int) {
	type tile struct {
		state             reg.Register
		xs                []reg.Register
		v, m              []vectors
		alpha, keep, gain vectors
	}
	s := arg("s")
	all := make([]tile, tiles)
	stride := strideBytes(s)
	for n := range all {
		c := &all[n]
		p := b.GP64()
		b.LEAQ(at(t, n*tileSize), p)
		c.alpha = a.splat(at(p, ruleAlpha))
		c.keep = a.splat(at(p, ruleKeep))
		c.gain = a.splat(at(p, ruleGain))
		c.state = word(at(p, tileState))
		x := sample(p, word(at(s, samplesX)))
		for j := range d {
			c.v = append(c.v, a.load(a.span(at(c.state, 256*j), 16)))
			c.m = append(c.m, a.load(a.span(at(c.state, 256*j+128), 16)))
			c.xs = append(c.xs, word(x))
			b.ADDQ(stride, x)
		}
	}
	end := arg("steps")
	b.SHLQ(op.U8(7), end)
	count(end, 128, func(i reg.Register) {
		for _, c := range all {
			draw := func(j int) vectors { return a.span(indexed(c.xs[j], i, 1), 16) }
			sum := a.mul(fma(a.load(c.v[0]), c.alpha, c.m[0]), draw(0))
			for j := 1; j < d; j++ {
				fma(sum, fma(a.load(c.v[j]), c.alpha, c.m[j]), draw(j))
			}
			into(b.VMULPD, sum, sum, c.gain)
			for j := range d {
				into(b.VADDPD, c.v[j], c.v[j], fma(into(b.VMULPD, c.m[j], c.m[j], c.keep), sum, draw(j)))
			}
		}
	})
	for _, c := range all {
		for j := range d {
			store(c.v[j], a.span(at(c.state, 256*j), 16))
			store(c.m[j], a.span(at(c.state, 256*j+128), 16))
		}
	}
}

// chainsFull is the whole update rule.
func (a isa) chainsFull() {
	a.kernel("chainsFull", chainsSignature, func() {
		s := arg("s")
		draws := word(at(s, samplesX))
		stride := strideBytes(s)
		dots := word(at(s, samplesDot))
		batch := at(s, samplesDot+8)
		times(slot("steps"), func() {
			each("tiles", tileSize, func(t reg.Register) {
				x := sample(t, draws)
				count(batch, 16, func(k reg.Register) {
					p := b.GP64()
					b.LEAQ(indexed(x, k, 8), p)
					sum := a.project(a.zeros(16/a.lanes), s, t, p, stride)
					store(a.mul(sum, a.splat(at(t, ruleGain))), a.span(indexed(dots, k, 8), 16))
				})
				keep := a.splat(at(t, ruleKeep))
				shrink := a.splat(at(t, ruleShrink))
				a.coordinates(t, at(s, samplesD), 0, 16, func(v, m vectors) {
					step := fma(a.mul(keep, m), shrink, v)
					count(batch, 16, func(k reg.Register) {
						fma(step, a.load(a.span(indexed(dots, k, 8), 16)), a.span(indexed(x, k, 8), 16))
					})
					store(step, m)
					store(a.add(step, v), v)
					b.ADDQ(stride, x)
				})
			})
			b.LEAQ(indexed(draws, word(batch), 8), draws)
		})
	})
}
