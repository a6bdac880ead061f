package main

import (
	"fmt"
	"slices"
	"strings"

	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Offsets in Register, Instruction and Shape.
const (
	registerData, registerStride, registerPicks, registerLabels = 0, 24, 32, 56
	inOut, inU, inV, inA, inB                                   = 0, 8, 16, 24, 32
	shapeGroups, shapeLength, shapeLong, shapeMask, shapeAlong  = 0, 8, 16, 24, 88
)

const instructionSignature = "func(in *Instruction, s *Shape)"

func (a isa) machine() {
	a.pointwise("combine", "uvab", func(u, v, x, y vectors) vectors { return a.add(a.mul(x, u), a.mul(y, v)) })
	a.pointwise("addScaled", "uvb", func(u, v, _, y vectors) vectors { return fma(a.load(u), y, v) })
	a.pointwise("scale", "ua", func(u, _, x, _ vectors) vectors { return a.mul(x, u) })
	a.pointwise("times", "uv", func(u, v, _, _ vectors) vectors { return a.mul(a.load(u), v) })
	a.pointwise("quotient", "uvab", func(u, v, x, y vectors) vectors { return a.div(a.load(u), a.add(a.mul(x, v), y)) })
	a.pointwise("root", "ua", func(u, _, x, _ vectors) vectors { return a.sqrt(a.mul(x, u)) })
	a.pointwise("overRoot", "uvab", func(u, v, x, y vectors) vectors {
		divisor := a.add(a.sqrt(a.mul(x, v)), y)
		return a.div(a.load(u), divisor)
	})
	a.pointwise("plusSquare", "uvab", func(u, v, x, y vectors) vectors {
		v = a.load(v)
		square := a.mul(y, a.mul(v, v))
		return a.add(a.mul(x, u), square)
	})
	a.pointwise("magnitude", "u", func(u, _, _, _ vectors) vectors { return a.and(a.bits(signBit-1), u) })
	a.pointwise("signs", "u", func(u, _, _, _ vectors) vectors {
		large := a.number(0x1p600)
		size := a.min(a.number(1), a.mul(a.mul(a.and(a.bits(signBit-1), u), large), large))
		return a.or(size, a.and(a.bits(signBit), u))
	})
	a.pointwise("least", "uvab", func(u, v, x, y vectors) vectors { return a.least(a.mul(x, u), a.mul(y, v)) })

	a.onNumbers("numberSum", a.add)
	a.onNumbers("numberDifference", a.sub)
	a.onNumbers("numberProduct", a.mul)
	a.onNumbers("numberQuotient", a.div)
	a.onNumbers("numberLeast", a.least)
	a.onNumbers("numberGreatest", func(x, y vectors) vectors {
		sign := a.bits(signBit)
		return a.xor(a.least(a.xor(x, sign), a.xor(y, sign)), sign)
	})
	a.onNumbers("numberRoot", func(x, _ vectors) vectors { return a.exactRoot(x) })

	a.fused()
	a.short()
	a.kernel("residualAlong", instructionSignature, a.residualAlong)
	a.kernel("residualAcross", instructionSignature, a.residualAcross)
	a.kernel("gather", "func(to, from *Register, picks *[Unit][]uint32, rows, width int)", a.gather)
	a.kernel("copyUnits", "func(to, from []float64, units, toStep, fromStep int)", func() {
		to, from, toStep, fromStep := base("to"), base("from"), arg("toStep"), arg("fromStep")
		times(arg("units"), func() {
			store(a.load(a.span(at(from, 0), 8)), a.span(at(to, 0), 8))
			b.LEAQ(indexed(to, toStep, 8), to)
			b.LEAQ(indexed(from, fromStep, 8), from)
		})
	})
	for k := 1; k <= a.bundle; k++ {
		signature := "func(out, z []float64, rows *Register, picks []uint32, length int)"
		a.kernel(fmt.Sprint("batchGradient", k), signature, func() { a.batchGradient(k) })
	}
}

// least asks the instruction both ways round, since it gives its second operand for a NaN and for two zeros.
func (a isa) least(x, y vectors) vectors { return a.or(a.min(x, y), a.min(y, x)) }

func (a isa) exactRoot(x vectors) vectors {
	return a.apply(len(x), func(i int, dst reg.VecVirtual) { b.VSQRTPD(x[i], dst) })
}

// byDivider is how many of four vectors get their roots from the slow divider, while the multipliers find the others.
const byDivider = 3

// sqrt is correctly rounded.
func (a isa) sqrt(x vectors) vectors {
	if !a.wide() || len(x) == 1 {
		return a.exactRoot(x)
	}
	return append(a.exactRoot(x[:byDivider]), a.newtonRoot(x[byDivider:])...)
}

// newtonRoot brackets the root by Newton's method. It needs the instruction only if the two ends round apart, or x is
// tiny, infinite or no square.
func (a isa) newtonRoot(x vectors) vectors {
	less := func(z, u, v vectors) vectors {
		return into(b.VFNMADD231PD, a.load(slices.Repeat(z, len(u)/len(z))), u, v)
	}
	guess := a.apply(len(x), func(i int, dst reg.VecVirtual) { b.VRSQRT14PD(x[i], dst) })
	root := a.mul(x, guess)
	// Arithmetic on the bits spares the multipliers: it halves here, and below adds 2^-24 or a little more.
	slope := a.isub(guess, a.bits(1<<52))
	shortfall := less(a.number(0.5), root, slope)
	fma(root, root, shortfall)
	fma(slope, slope, shortfall) // now within 2^-26 of 1/(2√x)
	fma(root, slope, less(x, root, root))
	rest := less(x, root, root)
	other := fma(a.load(root), a.iadd(slope, a.bits(1<<29)), rest)
	fma(root, a.isub(slope, a.bits(1<<29)), rest)

	const equal, atLeast = 0x00, 0x1d
	sure := b.K()
	done := label()
	least := x[:1]
	for i := range x[1:] {
		least = a.min(least, x[1+i:][:1]) // this may pass over a NaN, but that is unequal to itself below
	}
	b.VCMPPD(op.U8(atLeast), a.number(0x1p-800)[0], least[0], sure)
	for i := range x {
		b.VCMPPD(op.U8(equal), other[i], root[i], sure, sure)
	}
	b.KORTESTB(sure, sure)
	b.JCS(op.LabelRef(done))
	for i := range x {
		b.VSQRTPD(x[i], root[i])
	}
	b.Label(done)
	return root
}

// local returns a word on the stack with that value.
func local(value reg.Register) op.Mem {
	m := b.AllocLocal(8)
	b.MOVQ(value, m)
	return m
}

// registerBytes returns a register's stride.
func registerBytes(register reg.Register) op.Mem {
	stride := word(at(register, registerStride))
	b.SHLQ(op.U8(3), stride)
	return local(stride)
}

// rowsOf returns a function that turns a pick into the address of that row of a register.
func rowsOf(register reg.Register) func(i reg.Register) reg.Register {
	data, stride := local(word(at(register, registerData))), registerBytes(register)
	return func(i reg.Register) reg.Register {
		b.IMULQ(stride, i)
		b.ADDQ(data, i)
		return i
	}
}

// vectorOperand returns a function that gives the address of a group's vector.
func vectorOperand(offset int) func(group reg.Register) reg.Register {
	register := word(at(arg("in"), offset))
	picks, address := word(at(register, registerPicks)), rowsOf(register)
	return func(group reg.Register) reg.Register { return address(pick(indexed(picks, group, 4))) }
}

// numberOperand returns a function that loads the first so many values of the next group's number.
func (a isa) numberOperand(offset, length int) func() vectors {
	register := word(at(arg("in"), offset))
	p, stride := word(at(register, registerData)), registerBytes(register)
	return func() vectors {
		values := a.load(a.span(at(p, 0), length))
		b.ADDQ(stride, p)
		return values
	}
}

func result() reg.Register { return word(at(word(at(arg("in"), inOut)), registerData)) }

func shape(offset int) op.Mem { return local(word(at(arg("s"), offset))) }

// pointwise emits a kernel that reads the operands whose letters are given. value gets the memory of u and v, and
// the two numbers.
func (a isa) pointwise(name, operands string, value func(u, v, x, y vectors) vectors) {
	a.kernel(name, instructionSignature, func() {
		out, length, vectorU := result(), shape(shapeLength), vectorOperand(inU)
		vectorV := func(reg.Register) reg.Register { return out }
		if strings.Contains(operands, "v") {
			vectorV = vectorOperand(inV)
		}
		numbers := []func() vectors{func() vectors { return nil }, func() vectors { return nil }}
		for k, letter := range "ab" {
			if strings.ContainsRune(operands, letter) {
				numbers[k] = a.numberOperand(inA+8*k, 8)
			}
		}
		count(shape(shapeGroups), 1, func(g reg.Register) {
			u, v, x, y := vectorU(g), vectorV(g), numbers[0](), numbers[1]()
			inStrides(length, slices.Compact([]int{max(8, 4*a.lanes), 8}), func(j reg.Register, stride int) {
				of := func(p reg.Register) vectors { return a.span(indexed(p, j, 8), stride) }
				store(value(of(u), of(v), x, y), of(out))
			})
			b.LEAQ(indexed(out, word(length), 8), out)
		})
	})
}

func (a isa) onNumbers(name string, value func(x, y vectors) vectors) {
	fromFirst := func(length int) {
		out, x, y := result(), a.numberOperand(inA, length), a.numberOperand(inB, length)
		times(word(at(arg("s"), shapeGroups)), func() {
			store(value(x(), y()), a.span(at(out, 0), 8))
			advance(out, 64)
		})
	}
	a.kernel(name, instructionSignature, func() {
		if a.wide() {
			fromFirst(8)
			return
		}
		ifZero(at(arg("s"), shapeAlong), func() { fromFirst(8) }, func() { fromFirst(a.lanes) })
	})
}
