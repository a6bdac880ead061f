package main

import (
	"fmt"
	"math/bits"
	"slices"

	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Offsets in Model and Bundle.
const (
	modelRows, modelY, modelStride, modelWidth                                      = 0, 24, 48, 56
	bundleR, bundleA, bundlePicks, bundleGain, bundleSolved, bundleRows, bundleSize = 0, 24, 48, 72, 192, 448, 512
	modelLagFactors                                                                 = 136
	bundleMomentum, momentumRead, momentumGain, momentumSize                        = 136, 0, 32, 64
)

const gramSignature = "func(m *Model, bundles []Bundle, steps int)"

// method is what a kernel of the Gram form runs, and the start of its name.
type method string

const plainSGD, scheduledSGD, momentumSGD method = "gram", "scheduled", "momentum"

func (a isa) gram() {
	for k := 1; k <= a.bundle; k++ {
		a.gramRows(plainSGD, k)
		a.gramRows(scheduledSGD, k)
		if k%2 == 0 {
			a.gramRows(momentumSGD, k)
		}
	}
	a.gramLanes("gramLanes", false)
	a.gramLanes("scheduledLanes", true)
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
func (a isa) gramRows(how method, k int) {
	a.kernel(fmt.Sprint(how, "Rows", k), gramSignature, func() {
		g := rowKernel{a, k, 4, how, b.AllocLocal(8), b.AllocLocal(8), b.AllocLocal(8), b.AllocLocal(8), newTiming()}
		if 8*k <= a.registers/2 {
			g.steps = 8
		}
		m := arg("m")
		stride := word(at(m, modelStride))
		b.SHLQ(op.U8(3), stride)
		b.MOVQ(stride, g.stride)
		b.MOVQ(word(at(m, modelRows)), g.rows)
		b.MOVQ(word(at(m, modelWidth)), g.width)
		b.MOVQ(op.U32(0), g.next)
		g.seek()
		each("bundles", bundleSize, func(w reg.Register) { g.solve(w, g.residuals(w)) })
		times(slot("steps"), func() {
			advance(slot("steps"), 1-g.steps)
			advance(g.next, 4*g.steps)
			g.seek()
			each("bundles", bundleSize, func(w reg.Register) {
				residuals := g.residuals(w)
				last := label()
				g.sweep(w, residuals)
				b.CMPQ(slot("steps"), op.U8(1))
				b.JEQ(op.LabelRef(last))
				g.solve(w, residuals)
				b.Label(last)
			})
		})
	})
}

// rowKernel is the shape of a gramRows, and its variables on the stack.
type rowKernel struct {
	isa
	k, steps int
	how      method
	// stride and next, the place in the picks, are in bytes.
	rows, stride, width, next op.Mem
	timing                    timing
}

func (g rowKernel) seek() {
	if g.how != plainSGD {
		g.timing.seek(word(g.next))
	}
}

func (g rowKernel) residuals(w reg.Register) []reg.Register {
	list := []reg.Register{word(at(w, bundleR))}
	for j := 1; j < g.k; j++ {
		list = append(list, word(list[j-1]))
		b.ADDQ(g.stride, list[j])
	}
	return list
}

// solve finds the c of the next steps from their own residuals, and adds them to a.
func (g rowKernel) solve(w reg.Register, residuals []reg.Register) {
	fourLanes := g.fourLanes()
	rows := make([]reg.Register, g.steps)
	c := make([]vectors, g.steps)
	picks := word(at(w, bundlePicks))
	gain := fourLanes.load(vectors{at(w, bundleGain)})
	b.ADDQ(g.next, picks)
	for s := range rows {
		i := pick(at(picks, 4*s))
		rows[s] = word(i)
		b.IMULQ(g.stride, rows[s])
		b.ADDQ(g.rows, rows[s])
		b.MOVQ(rows[s], at(w, bundleRows+8*s))
		x := fourLanes.splat(indexed(residuals[0], i, 8))
		for j := 1; j < g.k; j++ {
			b.VBLENDPD(op.U8(1<<j), fourLanes.splat(indexed(residuals[j], i, 8))[0], x[0], x[0])
		}
		for before := range s {
			fourLanes.fmaEntry(x, c[before], indexed(rows[before], i, 8))
		}
		if g.how == momentumSGD {
			x, gain = g.mixPairs(w, x, s)
		}
		c[s] = fourLanes.mul(x, fourLanes.scheduled(gain, g.how != plainSGD, g.timing, s))
		store(c[s], vectors{at(w, bundleSolved+32*s)})
		fourLanes.record(w, i, 0, 32, c[s], g.how == scheduledSGD, g.timing, s)
	}
}

// mixPairs turns each pair of entries into two copies of its residual, and returns them with the gains of step s.
func (g rowKernel) mixPairs(w reg.Register, x vectors, s int) (residuals, gain vectors) {
	fourLanes := g.fourLanes()
	p := word(g.next)
	b.SHLQ(op.U8(4), p)
	b.ADDQ(at(w, bundleMomentum), p)
	terms := fourLanes.mul(x, vectors{at(p, momentumSize*s+momentumRead)})
	return fourLanes.pairSums(terms, terms), fourLanes.load(vectors{at(p, momentumSize*s+momentumGain)})
}

// timing has the addresses of the next steps' factors and spreads, on the stack.
type timing struct{ factors, spreads op.Mem }

func newTiming() timing { return timing{b.AllocLocal(8), b.AllocLocal(8)} }

// seek turns to the step after so many bytes of picks.
func (t timing) seek(bytes reg.Register) {
	point := func(local op.Mem, list int) {
		p := word(at(arg("m"), list))
		b.LEAQ(indexed(p, bytes, 2), p)
		b.MOVQ(p, local)
	}
	point(t.factors, modelFactors)
	point(t.spreads, modelLagFactors)
}

func (a isa) scheduled(gain vectors, hasSchedule bool, t timing, s int) vectors {
	if !hasSchedule {
		return gain
	}
	return a.mul(a.splat(at(word(t.factors), 8*s)), gain)
}

// record adds step s to the coefficients of row i, which take so many bytes, from skip on. It uses i up.
func (a isa) record(w, i reg.Register, skip, bytes int, c vectors, late bool, t timing, s int) {
	shift := bits.TrailingZeros(uint(bytes))
	if late {
		shift++
	}
	b.SHLQ(op.U8(shift), i)
	b.ADDQ(at(w, bundleA), i)
	if late {
		lags := vectors{at(i, bytes+skip)}
		store(a.fmaEntry(a.load(lags), c, at(word(t.spreads), 8*s)), lags)
	}
	sum := vectors{at(i, skip)}
	store(a.add(c, sum), sum)
}

// sweep adds the rows of the solved steps, times their c, to the residuals.
func (g rowKernel) sweep(w reg.Register, residuals []reg.Register) {
	a := g.isa
	rows := make([]reg.Register, g.steps)
	c := make([]vectors, g.steps)
	for s := range rows {
		rows[s] = word(at(w, bundleRows+8*s))
		for j := range g.k {
			c[s] = append(c[s], a.splat(at(w, bundleSolved+32*s+8*j))...)
		}
	}
	// Each vector is a chain of dependent FMAs, so several go side by side.
	j := word(g.width)
	pass := func(n int) {
		of := func(p reg.Register) vectors { return a.span(indexed(p, j, 8), n*a.lanes) }
		var x []vectors
		for _, r := range residuals {
			x = append(x, a.load(of(r)))
		}
		for s := range c {
			row := a.load(of(rows[s]))
			for k := range x {
				fma(x[k], c[s][k:k+1], row)
			}
		}
		for k, r := range residuals {
			store(x[k], of(r))
		}
	}
	for _, n := range slices.Compact([]int{max(a.chains/g.k, 1), 1}) {
		top, end := label(), label()
		advance(j, -n*a.lanes)
		b.JLT(op.LabelRef(end))
		b.Label(top)
		pass(n)
		advance(j, -n*a.lanes)
		b.JGE(op.LabelRef(top))
		b.Label(end)
		advance(j, n*a.lanes)
	}
}

// gramLanes takes eight steps for each pass, step sizes across the lanes.
func (a isa) gramLanes(name string, hasSchedule bool) {
	a.kernel(name, gramSignature, func() {
		g := laneKernel{a, hasSchedule, newTiming(), b.AllocLocal(8), b.AllocLocal(8 * a.bytes())}
		passes(func(w, picks reg.Register) {
			b.MOVQ(picks, g.picks)
			if hasSchedule {
				b.SUBQ(at(w, bundlePicks), picks)
				g.timing.seek(picks)
			}
			for share := 0; share < 64; share += a.bytes() {
				rows := g.solve(w, share)
				for parities := range slices.Chunk([]int{0, 1}, a.registers/16) {
					g.sweep(w, rows, share, parities)
				}
			}
		})
	})
}

// laneKernel is the shape of a gramLanes, and its variables on the stack.
type laneKernel struct {
	isa
	hasSchedule   bool
	timing        timing
	picks, solved op.Mem
}

// solve finds the c of the next steps for the step sizes from so many bytes on, and returns the rows.
func (g laneKernel) solve(w reg.Register, share int) (rows [8]reg.Register) {
	var c [8]vectors
	for s := range rows {
		i := pick(at(word(g.picks), 4*s))
		rows[s] = row(arg("m"), i)
		place, odd := word(i), word(i)
		b.ANDQ(op.I8(-2), place)
		b.ANDQ(op.I8(1), odd)
		b.LEAQ(indexed(odd, place, 8), place)
		even := indexed(word(at(w, bundleR)), place, 8).Offset(share)
		x := g.binary(b.VUNPCKLPD, g.load(vectors{even}), vectors{even.Offset(64)})
		for before := range s {
			g.fmaEntry(x, c[before], indexed(rows[before], i, 8))
		}
		c[s] = g.mul(x, g.scheduled(vectors{at(w, bundleGain+share)}, g.hasSchedule, g.timing, s))
		store(c[s], vectors{g.solved.Offset(s * g.bytes())})
		g.record(w, i, share, 64, c[s], g.hasSchedule, g.timing, s)
	}
	return rows
}

// sweep adds the rows to the residuals of the even step sizes, the odd ones or both.
func (g laneKernel) sweep(w reg.Register, rows [8]reg.Register, share int, parities []int) {
	var c [8]vectors
	for s := range c {
		solved := g.load(vectors{g.solved.Offset(s * g.bytes())})
		for _, parity := range parities {
			c[s] = append(c[s], g.binary([]func(...op.Op){b.VUNPCKLPD, b.VUNPCKHPD}[parity], solved, solved)...)
		}
	}
	r := word(at(w, bundleR))
	count(word(at(arg("m"), modelWidth)), 8, func(j reg.Register) {
		var places, x [4]vectors
		for pair := range x {
			for _, parity := range parities {
				places[pair] = append(places[pair], at(r, 128*pair+64*parity+share))
			}
			x[pair] = g.load(places[pair])
		}
		for s := range c {
			for pair := range x {
				fma(x[pair], c[s], g.splatPair(indexed(rows[s], j, 8).Offset(16*pair)))
			}
		}
		for pair := range x {
			store(x[pair], places[pair])
		}
		advance(r, 8*64)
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
