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
		a.kernel(fmt.Sprint("plainStep", d), fusedSignature, func() { a.plainStep(d) })
		a.kernel(fmt.Sprint("noisyStep", d), fusedSignature, func() { a.noisyStep(d) })
		a.kernel(fmt.Sprint("momentumStep", d), fusedSignature, func() { a.momentumStep(d) })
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

// finish gives a coordinate its step, from that of the sample and of the point that the residual r was taken at.
type finish func(j int, x, w, r vectors) (next vectors)

// stepFromResidual takes the residual that is first in a list, and sets the result of the instruction at the place
// last. begin gets ready for one part of a group.
func (a isa) stepFromResidual(d, last int, begin func(g reg.Register, part int) finish) {
	vectorU, vectorV, vectorOut := listedVector(inU), listedVector(inV), listedVector(operand(last, inOut))
	factor, result := listedNumber(inA), listedNumber(inOut)
	rows := word(at(base("list"), inV))
	picks, labels := word(at(rows, registerPicks)), word(at(rows, registerLabels))
	count(shape(shapeGroups), 1, func(g reg.Register) {
		u, v, out, y := vectorU(g), vectorV(g), vectorOut(g), pick(indexed(picks, g, 4))
		b.SHLQ(op.U8(6), y)
		b.ADDQ(labels, y)
		for part := 0; part < 64; part += a.bytes() {
			x, w := a.load(a.column(v, part, d)), a.column(u, part, d)
			if 2*d <= a.registers-10 {
				w = a.load(w)
			}
			r := a.mul(a.shortResidual(x, w, at(y, part)), vectors{at(factor(g), part)})
			store(r, vectors{at(result(g), part)})
			step := begin(g, part)
			for j, to := range a.column(out, part, d) {
				store(step(j, x[j:j+1], a.inRegisters(w[j:j+1]), r), vectors{to})
			}
		}
	})
}

func (a isa) plainStep(d int) {
	a.stepFromResidual(d, 1, func(reg.Register, int) finish {
		return func(_ int, x, w, r vectors) vectors { return fma(w, r, x) }
	})
}

func (a isa) noisyStep(d int) {
	vector, number := listedVector(operand(2, inV)), listedNumber(operand(2, inB))
	a.stepFromResidual(d, 2, func(g reg.Register, part int) finish {
		noise, scale := a.column(vector(g), part, d), a.load(vectors{at(number(g), part)})
		return func(j int, x, w, r vectors) vectors { return fma(fma(w, r, x), scale, noise[j:j+1]) }
	})
}

func (a isa) momentumStep(d int) {
	vector := listedVector(operand(1, inV))
	keptShare, addedShare := listedNumber(operand(1, inB)), listedNumber(operand(2, inB))
	a.stepFromResidual(d, 2, func(g reg.Register, part int) finish {
		velocity := a.column(vector(g), part, d)
		kept, added := a.load(vectors{at(keptShare(g), part)}), a.load(vectors{at(addedShare(g), part)})
		return func(j int, x, w, r vectors) vectors {
			next := a.add(a.mul(r, x), a.mul(kept, velocity[j:j+1]))
			store(next, velocity[j:j+1])
			return fma(w, added, next)
		}
	})
}
