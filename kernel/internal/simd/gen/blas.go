package main

import (
	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (a isa) blas() {
	a.kernel("dot", "func(x, y []float64) float64", func() {
		x := base("x")
		y := base("y")
		s := a.zeros(8 / a.lanes)
		count(size("x"), 8, func(j reg.Register) {
			fma(s, a.load(a.span(indexed(x, j, 8), 8)), a.span(indexed(y, j, 8), 8))
		})
		b.Store(a.total(s), b.ReturnIndex(0))
	})
	a.kernel("longDot", "func(x, y []float64) float64", func() {
		x, y := base("x"), base("y")
		var sets [4]vectors
		for k := range sets {
			sets[k] = a.zeros(8 / a.lanes)
		}
		inStrides(size("x"), []int{32, 8}, func(j reg.Register, stride int) {
			for k := range stride / 8 {
				fma(sets[k], a.load(a.span(indexed(x, j, 8).Offset(64*k), 8)), a.span(indexed(y, j, 8).Offset(64*k), 8))
			}
		})
		b.Store(a.total(a.add(a.add(sets[0], sets[1]), a.add(sets[2], sets[3]))), b.ReturnIndex(0))
	})
	a.kernel("axpy", "func(c float64, x, y []float64)", func() {
		a.axpy(a.splat(slot("c")), base("x"), base("y"), size("x"))
	})
	a.kernel("multiply", "func(x, y []float64)", func() {
		x, y := base("x"), base("y")
		count(size("x"), 8, func(j reg.Register) {
			ym := a.span(indexed(y, j, 8), 8)
			store(a.mul(a.load(ym), a.span(indexed(x, j, 8), 8)), ym)
		})
	})
	a.kernel("rotate", "func(c, s float64, x, y []float64)", func() {
		x := base("x")
		y := base("y")
		c := a.splat(slot("c"))
		s := a.splat(slot("s"))
		count(size("x"), 8, func(j reg.Register) {
			xm, ym := a.span(indexed(x, j, 8), 8), a.span(indexed(y, j, 8), 8)
			u, v := a.load(xm), a.load(ym)
			store(into(b.VFNMADD231PD, a.mul(c, u), s, v), xm)
			store(fma(a.mul(c, v), s, u), ym)
		})
	})
	a.kernel("dots", "func(c, x, y []float64, cStride, xStride, yStride, width int)", func() { a.dots(false) })
	a.kernel("selfDots", "func(c, x []float64, cStride, xStride, width int)", func() { a.dots(true) })
	a.panel("panel", 8)
	if a.wide() {
		a.panel("widePanel", 32)
	}
}

func (a isa) axpy(c vectors, x, y reg.Register, n op.Op) {
	count(n, 8, func(j reg.Register) {
		ym := a.span(indexed(y, j, 8), 8)
		store(fma(a.load(ym), c, a.span(indexed(x, j, 8), 8)), ym)
	})
}

// four returns the addresses of four rows, and moves p past them.
func four(p reg.Register, stride string) (rows [4]reg.Register) {
	s := arg(stride)
	for i := range rows {
		rows[i] = word(p)
		b.LEAQ(indexed(p, s, 8), p)
	}
	return rows
}

// dots takes as large a square of inner products at a time as the registers hold. With self, y is x, and only those
// above the diagonal are taken.
func (a isa) dots(self bool) {
	side := 2
	if a.wide() || self {
		side = 4
	}
	xs := four(base("x"), "xStride")
	ys := xs
	if !self {
		ys = four(base("y"), "yStride")
	}
	for top := 0; top < 4; top += side {
		for left := 0; left < 4; left += side {
			var entries [][2]int
			var sums []vectors
			for n := range side * side {
				if !self || n/side < n%side {
					entries = append(entries, [2]int{n / side, n % side})
					sums = append(sums, a.zeros(8/a.lanes))
				}
			}
			count(slot("width"), 8, func(j reg.Register) {
				for part := range 8 / a.lanes {
					load := func(rows []reg.Register) (all vectors) {
						for _, p := range rows[:side] {
							all = append(all, indexed(p, j, 8).Offset(part*a.bytes()))
						}
						return a.load(all)
					}
					x := load(xs[top:])
					y := x
					if !self {
						y = load(ys[left:])
					}
					for n, e := range entries {
						b.VFMADD231PD(x[e[0]], y[e[1]], sums[n][part])
					}
				}
			})
			cs := four(base("c"), "cStride")
			for n, e := range entries {
				b.VMOVSD(a.total(sums[n]), at(cs[top+e[0]], 8*(left+e[1])))
			}
		}
	}
}

// panel multiplies four rows at a time, with their sums held in registers.
func (a isa) panel(name string, columns int) {
	a.kernel(name, "func(c, x, y []float64, cStride, xStride, yStride, rows, depth, width int)", func() {
		count(slot("width"), columns, func(left reg.Register) { a.panelAt(left, columns) })
	})
}

func (a isa) panelAt(left reg.Register, columns int) {
	c := base("c")
	b.LEAQ(indexed(c, left, 8), c)
	x := base("x")
	yStride := arg("yStride")
	b.SHLQ(op.U8(3), yStride)
	count(slot("rows"), 4, func(first reg.Register) {
		// Each four rows fetch another line of the next panel of y, which is far away in memory.
		ahead := word(first)
		b.ANDQ(op.U8(12), ahead)
		b.SHLQ(op.U8(4), ahead)
		var sums [4]vectors
		for i, row := range four(word(c), "cStride") {
			sums[i] = a.load(a.span(at(row, 0), columns))
		}
		xs := four(x, "xStride")
		y := base("y")
		b.LEAQ(indexed(y, left, 8), y)
		count(slot("depth"), 1, func(k reg.Register) {
			b.PREFETCHT1(indexed(y, ahead, 1).Offset(8 * columns))
			row := a.load(a.span(at(y, 0), columns))
			for i := range sums {
				a.fmaEntry(sums[i], row, indexed(xs[i], k, 8))
			}
			b.ADDQ(yStride, y)
		})
		for i, row := range four(c, "cStride") {
			store(sums[i], a.span(at(row, 0), columns))
		}
	})
}
