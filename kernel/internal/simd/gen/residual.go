package main

import (
	"slices"

	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has the instructions of the general path that read samples.

// fromLabel returns eight partial sums, of which the first is a number in memory.
func (a isa) fromLabel(label op.Mem) vectors {
	sums := a.zeros(8 / a.lanes)
	b.VMOVSD(label, sums[0].(reg.VecVirtual).AsX())
	return sums
}

// lessProduct sets sum −= x·y with one rounding.
func lessProduct(sum, x, y vectors) { into(b.VFNMADD231PD, sum, x, y) }

// negatedTotal returns 0 less the total of eight partial sums, in every lane.
func (a isa) negatedTotal(sums vectors) vectors { return a.sub(a.zeros(1), a.splat(a.total(sums))) }

// eachResidual runs body on every group with the addresses of its two vectors, its label, its factor and its result.
func eachResidual(labelShift uint8, body func(u, v reg.Register, label, factor, out op.Mem)) {
	factors := word(at(arg("in"), inA))
	factor, step := word(at(factors, registerData)), registerBytes(factors)
	out, vectorU := result(), vectorOperand(inU)
	rows := word(at(arg("in"), inV))
	picks, labels, address := word(at(rows, registerPicks)), local(word(at(rows, registerLabels))), rowsOf(rows)
	count(shape(shapeGroups), 1, func(g reg.Register) {
		i := pick(indexed(picks, g, 4))
		label := word(i)
		b.SHLQ(op.U8(labelShift), label)
		b.ADDQ(labels, label)
		body(vectorU(g), address(i), at(label, 0), at(factor, 0), at(out, 0))
		b.ADDQ(step, factor)
		advance(out, 64)
	})
}

func (a isa) residualAlong() {
	long, last := shape(shapeLong), shape(shapeLength)
	advance(last, -8)
	eachResidual(3, func(u, v reg.Register, label, factor, out op.Mem) {
		sets := []vectors{a.fromLabel(label), a.zeros(8 / a.lanes), a.zeros(8 / a.lanes), a.zeros(8 / a.lanes)}
		j := b.GP64()
		b.XORL(j.As32(), j.As32())
		of := func(p reg.Register, set int) vectors { return a.span(indexed(p, j, 8).Offset(64*set), 8) }
		while(j, long, 32, func() {
			for k, sum := range sets {
				lessProduct(sum, a.load(of(u, k)), of(v, k))
			}
		})
		while(j, last, 8, func() { lessProduct(sets[0], a.load(of(u, 0)), of(v, 0)) })
		mask := a.span(at(arg("s"), shapeMask), 8)
		lessProduct(sets[0], a.and(a.load(of(u, 0)), mask), a.and(a.load(of(v, 0)), mask))
		residual := a.negatedTotal(a.add(a.add(sets[0], sets[1]), a.add(sets[2], sets[3])))
		store(a.mul(residual, a.span(factor, 8)), a.span(out, 8))
	})
}

// while runs body and moves j on by step, for as long as j is below end.
func while(j reg.Register, end op.Op, step int, body func()) {
	top, done := label(), label()
	b.CMPQ(j, end)
	b.JGE(op.LabelRef(done))
	b.Label(top)
	body()
	advance(j, step)
	b.CMPQ(j, end)
	b.JLT(op.LabelRef(top))
	b.Label(done)
}

func (a isa) residualAcross() {
	length, whole := shape(shapeLength), shape(shapeLength)
	advance(whole, -56)
	eachResidual(6, func(u, v reg.Register, y, factor, out op.Mem) {
		for part := 0; part < 64; part += a.bytes() {
			s := append(a.load(vectors{y.Offset(part)}), a.zeros(7)...)
			j := b.GP64()
			b.XORL(j.As32(), j.As32())
			take := func(k, skip int) {
				of := func(p reg.Register) vectors { return vectors{indexed(p, j, 8).Offset(part + skip)} }
				lessProduct(s[k:k+1], a.load(of(u)), of(v))
			}
			while(j, whole, 64, func() {
				for k := range s {
					take(k, 64*k)
				}
			})
			done := label()
			for k := range 7 {
				b.CMPQ(j, length)
				b.JGE(op.LabelRef(done))
				take(k, 0)
				advance(j, 8)
			}
			b.Label(done)
			h := a.add(s[:4], s[4:])
			total := a.add(a.add(h[:1], h[1:2]), a.add(h[2:3], h[3:]))
			store(a.mul(a.sub(a.zeros(1), total), vectors{factor.Offset(part)}), vectors{out.Offset(part)})
		}
	})
}

// batchGradient takes a few rows at a time: first their residuals at each of k points, and then their share of each
// gradient, while they are still in the first cache.
func (a isa) batchGradient(k int) {
	register := arg("rows")
	labels, address := local(word(at(register, registerLabels))), rowsOf(register)
	points := func(name string) (starts []reg.Register) {
		starts = append(starts, base(name))
		for range k - 1 {
			next := b.GP64()
			b.LEAQ(indexed(starts[len(starts)-1], arg("length"), 8), next)
			starts = append(starts, next)
		}
		return starts
	}
	inStrides(local(size("picks")), []int{min(4, a.bundle*a.bundle/k), 1}, func(first reg.Register, n int) {
		var rows []reg.Register
		sums := make([][]vectors, n)
		for r := range n {
			picks := indexed(base("picks"), first, 4).Offset(4 * r)
			soon := address(pick(picks.Offset(4 * n)))
			for line := range 4 {
				b.PREFETCHT0(at(soon, 64*line))
			}
			i := pick(picks)
			for range k {
				sums[r] = append(sums[r], a.fromLabel(indexed(word(labels), i, 8)))
			}
			rows = append(rows, address(i))
		}
		// pass gives visit each vector of the points, with those of the rows beside it.
		pass := func(name string, visit func(point, part int, memory vectors, x vectors)) {
			starts := points(name)
			count(slot("length"), 8, func(j reg.Register) {
				for part := range 8 / a.lanes {
					of := func(p reg.Register) op.Op { return indexed(p, j, 8).Offset(part * a.bytes()) }
					var x vectors
					for _, row := range rows {
						x = append(x, of(row))
					}
					x = a.load(x)
					for point, start := range starts {
						visit(point, part, vectors{of(start)}, x)
					}
				}
			})
		}
		pass("z", func(point, part int, memory, x vectors) {
			z := a.load(memory)
			for r := range rows {
				lessProduct(sums[r][point][part:part+1], z, x[r:r+1])
			}
		})
		for _, ofRow := range sums {
			for point := range ofRow {
				ofRow[point] = a.negatedTotal(ofRow[point])
			}
		}
		pass("out", func(point, _ int, memory, x vectors) {
			g := a.load(memory)
			for r := range rows {
				fma(g, sums[r][point], x[r:r+1])
			}
			store(g, memory)
		})
	})
}

// gather joins pairs of coordinates from every other row into one vector, and then interleaves two such vectors.
func (a isa) gather() {
	from := arg("from")
	labels, address, stride := local(word(at(from, registerLabels))), rowsOf(from), registerBytes(arg("to"))
	for lane := 0; lane < 8; lane += a.lanes {
		out := local(word(at(arg("to"), registerData)))
		count(slot("rows"), 1, func(t reg.Register) {
			var rows []reg.Register
			to := word(t)
			b.SHLQ(op.U8(6), to)
			b.ADDQ(at(arg("to"), registerLabels), to)
			for l := lane; l < lane+a.lanes; l++ {
				i := pick(indexed(word(at(arg("picks"), 24*l)), t, 4))
				b.MOVQ(word(indexed(word(labels), i, 8)), at(to, 8*l))
				rows = append(rows, address(i))
			}
			p := word(out)
			count(slot("width"), 2, func(j reg.Register) {
				var pairs [2]vectors
				for k, two := range slices.Collect(slices.Chunk(rows, 2)) {
					for side, row := range two {
						pairs[side] = a.insertPair(pairs[side], k, indexed(row, j, 8))
					}
				}
				store(a.binary(b.VUNPCKLPD, pairs[0], pairs[1]), vectors{at(p, 8*lane)})
				store(a.binary(b.VUNPCKHPD, pairs[0], pairs[1]), vectors{at(p, 8*lane+64)})
				advance(p, 128)
			})
			b.ADDQ(word(stride), out)
		})
	}
}

// insertPair sets the k-th two lanes of a vector from memory. With k = 0 it makes the vector.
func (a isa) insertPair(v vectors, k int, m op.Mem) vectors {
	switch {
	case k == 0:
		return a.splatPair(m)
	case a.wide():
		b.VINSERTF64X2(op.U8(k), m, v[0], v[0])
	default:
		b.VINSERTF128(op.U8(k), m, v[0], v[0])
	}
	return v
}
