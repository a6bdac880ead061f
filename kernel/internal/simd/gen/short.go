package main

import (
	"fmt"

	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has the kernels for few coordinates across the lanes. Loads bound the general path there, so each is
// written out for one d, and keeps a sample in registers from its residual to its gradient.

func (a isa) short() {
	for d := 1; d <= min(a.registers-8, 3*a.lanes); d++ {
		a.kernel(fmt.Sprint("addResidual", d), fusedSignature, func() { a.addResidual(d, false) })
		a.kernel(fmt.Sprint("addResidualTwice", d), fusedSignature, func() { a.addResidual(d, true) })
	}
	for d := 1; d <= a.registers/2; d++ {
		signature := "func(out, z []float64, rows *Register, first, count int)"
		a.kernel(fmt.Sprint("batchAcross", d), signature, func() { a.batchAcross(d) })
	}
}

// inRegisters loads some vectors, unless they have been.
func (a isa) inRegisters(v vectors) vectors {
	if op.IsMem(v[0]) {
		return a.load(v)
	}
	return v
}

// column is the memory of d coordinates across the lanes, from that byte of each on.
func (a isa) column(p reg.Register, part, d int) (coordinates vectors) {
	for j := range d {
		coordinates = append(coordinates, at(p, 64*j+part))
	}
	return coordinates
}

// shortResidual is u·v − y across the lanes, written out. It leaves out the partial sums that have no terms, since
// they could only change the sign of a zero, which the last subtraction drops.
func (a isa) shortResidual(u, v vectors, y op.Mem) vectors {
	var total func(sums []int) vectors
	total = func(sums []int) vectors {
		if len(sums) > 1 {
			left, right := total(sums[:len(sums)/2]), total(sums[len(sums)/2:])
			if right == nil {
				return left
			}
			return a.add(left, right)
		}
		var sum vectors
		switch k := sums[0]; {
		case k == 0:
			sum = a.load(vectors{y})
		case k < len(u):
			sum = a.zeros(1)
		}
		for j := sums[0]; j < len(u); j += 8 {
			lessProduct(sum, a.inRegisters(u[j:j+1]), v[j:j+1])
		}
		return sum
	}
	sum := total([]int{0, 4, 1, 5, 2, 6, 3, 7})
	return a.sub(a.zeros(1), sum)
}

// batchAcross keeps the sums of all d coordinates in registers while the rows pass.
func (a isa) batchAcross(d int) {
	rows := arg("rows")
	labels, address, stride := word(at(rows, registerLabels)), rowsOf(rows), registerBytes(rows)
	skipped := arg("first")
	b.SHLQ(op.U8(6), skipped)
	b.ADDQ(skipped, labels)
	first, z, out := address(arg("first")), base("z"), base("out")
	count(op.I32(8), a.lanes, func(reg.Register) {
		sums, row, y := a.zeros(d), word(first), word(labels)
		times(arg("count"), func() {
			x := a.column(row, 0, d)
			if d <= a.registers/4 {
				x = a.load(x)
			}
			fma(sums, a.shortResidual(x, a.column(z, 0, d), at(y, 0)), x)
			b.ADDQ(stride, row)
			advance(y, 64)
		})
		store(sums, a.column(out, 0, d))
		for _, p := range []reg.Register{first, labels, z, out} {
			advance(p, a.bytes())
		}
	})
}

// addResidual takes a step on one sample. If twice is set, it adds a multiple of one more vector.
func (a isa) addResidual(d int, twice bool) {
	last := instructionSize
	if twice {
		last *= 2
	}
	vectorU, vectorV, vectorOut := listedVector(inU), listedVector(inV), listedVector(last+inOut)
	factor, result := listedNumber(inA), listedNumber(inOut)
	vectorMore, moreFactor := listedVector(last+inV), listedNumber(last+inB)
	rows := word(at(base("list"), inV))
	picks, labels := word(at(rows, registerPicks)), word(at(rows, registerLabels))
	count(shape(shapeGroups), 1, func(g reg.Register) {
		u, v, out, y := vectorU(g), vectorV(g), vectorOut(g), pick(indexed(picks, g, 4))
		b.SHLQ(op.U8(6), y)
		b.ADDQ(labels, y)
		for part := 0; part < 64; part += a.bytes() {
			x, w := a.load(a.column(v, part, d)), a.column(u, part, d)
			if 2*d <= a.registers-8 {
				w = a.load(w)
			}
			r := a.mul(a.shortResidual(x, w, at(y, part)), vectors{at(factor(g), part)})
			store(r, vectors{at(result(g), part)})
			var more, scale vectors
			if twice {
				more, scale = a.column(vectorMore(g), part, d), a.load(vectors{at(moreFactor(g), part)})
			}
			for j, to := range a.column(out, part, d) {
				next := fma(a.inRegisters(w[j:j+1]), r, x[j:j+1])
				if twice {
					fma(next, scale, more[j:j+1])
				}
				store(next, vectors{to})
			}
		}
	})
}
