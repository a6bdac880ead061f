package main

import (
	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Offsets in RuleState, and the later ones in Model.
const (
	stateAlpha, stateBeta, stateShrink, stateGain = 0, 8, 16, 24
	stateX, stateSpeed, stateA, stateASpeed       = 32, 56, 80, 104
	stateLag, statePicks, stateSize               = 128, 152, 176
	modelOffset, modelFactors, modelRetains       = 64, 88, 112
	modelVariances, modelChi, modelLabels         = 160, 184, 208
)

const flushBelow, leastNorm = 0x1p-700, 0x1p-500

func (a isa) rule() {
	a.kernel("ruleAlone", "func(m *Model, w *RuleState, steps int)", a.ruleAlone)
	a.ruleKernel("ruleGram", func(s ruleStep) {
		s.solve()
		s.move(stateX, stateSpeed, false, s.push())
		s.move(stateA, stateASpeed, true, nil)
		s.eachRow(s.addCoefficient)
	})
	a.ruleKernel("ruleGaussian", func(s ruleStep) {
		s.gaussian = true
		s.move(stateX, stateSpeed, true, s.gaussianBatch())
	})
}

// ruleStep is one step of one trajectory, and its variables on the stack.
type ruleStep struct {
	isa
	m, w                                     reg.Register
	picks                                    op.Mem
	keep, shrink, gain, retain, first, along op.Mem
	gaussian                                 bool
}

// ruleKernel emits the whole update rule.
func (a isa) ruleKernel(name string, step func(ruleStep)) {
	a.kernel(name, "func(m *Model, states []RuleState, steps int, c, sum []float64)", func() {
		s := ruleStep{isa: a, m: arg("m")}
		for _, local := range []*op.Mem{&s.picks, &s.keep, &s.shrink, &s.gain, &s.retain, &s.first, &s.along} {
			*local = b.AllocLocal(8)
		}
		count(slot("steps"), 1, func(t reg.Register) {
			each("states", stateSize, func(w reg.Register) {
				s.w = w
				s.begin(t)
				step(s)
			})
		})
	})
}

// begin finds the numbers and the picks of step t.
func (s ruleStep) begin(t reg.Register) {
	factor, x, y := b.XMM(), b.XMM(), b.XMM()
	b.VMOVSD(indexed(word(at(s.m, modelFactors)), t, 8), factor)
	b.VMULSD(at(s.w, stateGain), factor, x)
	b.VMOVSD(x, s.gain)
	b.VMULSD(at(s.w, stateShrink), factor, x)
	b.VMOVSD(x, s.shrink)
	b.VMOVSD(at(s.w, stateBeta), y)
	b.VFMADD231SD(at(s.w, stateAlpha), x, y)
	b.VMOVSD(y, s.keep)
	b.MOVQ(word(indexed(word(at(s.m, modelRetains)), t, 8)), s.retain)
	picks := size("c")
	b.IMULQ(t, picks)
	b.LEAQ(indexed(word(at(s.w, statePicks)), picks, 4), picks)
	b.MOVQ(picks, s.picks)
}

func (s ruleStep) eachRow(body func(i reg.Register, c op.Mem)) {
	c := base("c")
	count(size("c"), 1, func(k reg.Register) { body(pick(indexed(word(s.picks), k, 4)), indexed(c, k, 8)) })
}

// solve finds each row's factor in a step of the Gram form, from its residual at the extrapolated point.
func (s ruleStep) solve() {
	s.eachRow(func(i reg.Register, c op.Mem) {
		e := b.XMM()
		b.VMOVSD(indexed(word(at(s.w, stateX)), i, 8), e)
		ifZero(at(s.w, stateAlpha), func() {}, func() {
			velocity := b.XMM()
			b.VMOVSD(indexed(word(at(s.w, stateSpeed)), i, 8), velocity)
			b.VFMADD231SD(at(s.w, stateAlpha), velocity, e)
		})
		b.VMULSD(s.gain, e, e)
		b.VMOVSD(e, c)
	})
}

// either emits a body once for each case of a word in memory.
func either(m op.Mem, body func(set bool)) {
	ifZero(m, func() { body(false) }, func() { body(true) })
}

// push returns the address of the batch's one row, and leaves its factor in s.first.
func (s ruleStep) push() reg.Register {
	pushed := b.GP64()
	several, end := label(), label()
	b.CMPQ(size("c"), op.U8(1))
	b.JNE(op.LabelRef(several))
	b.MOVQ(word(at(base("c"), 0)), s.first)
	b.MOVQ(row(s.m, pick(at(word(s.picks), 0))), pushed)
	b.JMP(op.LabelRef(end))
	b.Label(several)
	b.MOVQ(base("sum"), pushed)
	b.VMOVSD(s.number(1)[0].(reg.VecVirtual).AsX(), s.first)
	zero := s.zeros(1)
	count(at(s.m, modelWidth), 8, func(j reg.Register) { store(zero, s.span(indexed(pushed, j, 8), 8)) })
	s.eachRow(func(i reg.Register, c op.Mem) { s.axpy(s.splat(c), row(s.m, i), pushed, at(s.m, modelWidth)) })
	b.Label(end)
	return pushed
}

// gaussianBatch returns the address of the step's sample, and leaves its factor in s.first and that of Hv in s.along.
func (s ruleStep) gaussianBatch() reg.Register {
	i := pick(at(word(s.picks), 0))
	sample, x, variances := row(s.m, i), word(at(s.w, stateX)), word(at(s.m, modelVariances))
	dots, squares := s.zeros(8/s.lanes), s.zeros(8/s.lanes)
	either(at(s.w, stateAlpha), func(ahead bool) {
		alpha, speed := s.splat(at(s.w, stateAlpha)), word(at(s.w, stateSpeed))
		count(at(s.m, modelWidth), 8, func(j reg.Register) {
			of := func(p reg.Register) vectors { return s.span(indexed(p, j, 8), 8) }
			z := s.load(of(x))
			if ahead {
				fma(z, alpha, of(speed))
			}
			fma(dots, z, of(sample))
			fma(squares, z, s.mul(z, of(variances)))
		})
	})
	residual, norm := s.total(dots), s.total(squares)
	chi, root, across := b.XMM(), b.XMM(), b.XMM()
	b.VSUBSD(indexed(word(at(s.m, modelY)), i, 8), residual, residual)
	b.VADDSD(at(s.m, modelLabels), norm, norm)
	b.VSQRTSD(norm, norm, norm)
	b.VMOVSD(indexed(word(at(s.m, modelChi)), i, 8), chi)
	b.VSQRTSD(chi, chi, root)
	b.VMULSD(norm, root, across)
	b.VMULSD(s.gain, across, across)
	b.VMOVSD(across, s.first)
	b.VADDSD(s.number(leastNorm)[0].(reg.VecVirtual).AsX(), norm, norm)
	b.VDIVSD(norm, residual, residual)
	b.VFNMADD231SD(root, residual, chi)
	b.VMULSD(s.gain, chi, chi)
	b.VMOVSD(chi, s.along)
	return sample
}

// move emits a pass over one part of the state for every mix of momentum, ridge and average. A part that is pushed
// has an offset too.
func (s ruleStep) move(part, speedPart int, mayLag bool, pushed reg.Register) {
	either(at(s.w, speedPart), func(momentum bool) {
		either(at(s.w, stateShrink), func(ridge bool) {
			if !mayLag {
				s.pass(part, speedPart, momentum, ridge, false, pushed)
				return
			}
			either(at(s.w, stateLag), func(lags bool) {
				if momentum || ridge || lags || pushed != nil {
					s.pass(part, speedPart, momentum, ridge, lags, pushed)
				}
			})
		})
	})
}

func (s ruleStep) pass(part, speedPart int, momentum, ridge, lags bool, pushed reg.Register) {
	x := word(at(s.w, part))
	var speed, offset, lag reg.Register
	var keep, shrink, retain, factor vectors
	if momentum {
		speed, keep = word(at(s.w, speedPart)), s.splat(s.keep)
	}
	if ridge {
		offset, shrink = word(at(s.m, modelOffset)), s.splat(s.shrink)
	}
	if lags {
		lag, retain = word(at(s.w, stateLag)), s.splat(s.retain)
	}
	if pushed != nil {
		factor = s.splat(s.first)
	}
	var variances reg.Register
	var alpha, along vectors
	if s.gaussian {
		variances, along = word(at(s.m, modelVariances)), s.splat(s.along)
	}
	if s.gaussian && momentum {
		alpha = s.splat(at(s.w, stateAlpha))
	}
	flush := s.number(flushBelow)
	decayed := func(v, by vectors) vectors { return s.sub(s.scaleAdd(v, by, flush), flush) }
	count(word(at(s.m, modelWidth)), 8, func(j reg.Register) {
		of := func(p reg.Register) vectors { return s.span(indexed(p, j, 8), 8) }
		now := s.load(of(x))
		var delta vectors
		if momentum {
			delta = decayed(s.load(of(speed)), keep)
		} else {
			delta = s.zeros(8 / s.lanes)
		}
		if ridge && pushed != nil {
			fma(delta, shrink, s.add(now, of(offset)))
		} else if ridge {
			fma(delta, shrink, now)
		}
		if pushed != nil {
			fma(delta, factor, of(pushed))
		}
		if s.gaussian {
			z := now
			if momentum {
				z = fma(s.load(now), alpha, of(speed))
			}
			fma(delta, along, s.mul(z, of(variances)))
		}
		if momentum {
			store(delta, of(speed))
		}
		if lags {
			store(decayed(s.add(delta, of(lag)), retain), of(lag))
		}
		store(s.add(now, delta), of(x))
	})
}

// addCoefficient gives row i's coefficient its part of the step.
func (s ruleStep) addCoefficient(i reg.Register, c op.Mem) {
	update := func(part int, instruction func(c, x reg.VecVirtual)) {
		ifZero(at(s.w, part), func() {}, func() {
			entry := indexed(word(at(s.w, part)), i, 8)
			x, value := b.XMM(), b.XMM()
			b.VMOVSD(entry, x)
			b.VMOVSD(c, value)
			instruction(value, x)
			b.VMOVSD(x, entry)
		})
	}
	add := func(c, x reg.VecVirtual) { b.VADDSD(c, x, x) }
	update(stateA, add)
	update(stateASpeed, add)
	update(stateLag, func(c, x reg.VecVirtual) { b.VFMADD231SD(s.retain, c, x) })
}

func (a isa) ruleAlone() {
	m, w := arg("m"), arg("w")
	x, speed, average := word(at(w, stateX)), word(at(w, stateSpeed)), word(at(w, stateLag))
	count(slot("steps"), 1, func(t reg.Register) {
		eachEight := func(body func(of func(reg.Register) vectors)) {
			count(at(m, modelWidth), 8, func(j reg.Register) {
				body(func(p reg.Register) vectors { return a.span(indexed(p, j, 8), 8) })
			})
		}
		i := pick(indexed(word(at(w, statePicks)), t, 4))
		sum := a.fromLabel(indexed(word(at(m, modelY)), i, 8))
		sample := row(m, i)
		either(at(w, stateAlpha), func(ahead bool) {
			eachEight(func(of func(reg.Register) vectors) {
				z := a.load(of(x))
				if ahead {
					fma(z, a.splat(at(w, stateAlpha)), of(speed))
				}
				lessProduct(sum, z, of(sample))
			})
		})
		gain := a.mul(a.splat(at(w, stateGain)), a.splat(indexed(word(at(m, modelFactors)), t, 8)))
		c := a.mul(a.negatedTotal(sum), gain)
		either(at(w, stateSpeed), func(momentum bool) {
			eachEight(func(of func(reg.Register) vectors) {
				if !momentum {
					store(fma(a.load(of(x)), c, of(sample)), of(x))
					return
				}
				step := a.add(a.mul(c, of(sample)), a.mul(a.splat(at(w, stateBeta)), of(speed)))
				store(step, of(speed))
				store(a.add(step, of(x)), of(x))
			})
		})
		ifZero(at(w, stateLag), func() {}, func() {
			retain := a.splat(indexed(word(at(m, modelRetains)), t, 8))
			weight := a.sub(a.number(1), retain)
			eachEight(func(of func(reg.Register) vectors) {
				store(a.add(a.mul(retain, of(average)), a.mul(weight, of(x))), of(average))
			})
		})
	})
}
