package linalg

import (
	"github.com/sgdsweep/sgdsweep/kernel/internal/crew"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
)

// Product returns a·b.
func Product(a, b *Matrix) *Matrix { return New(a.Rows, b.Cols).Mul(a, b) }

// Mul sets the first a.Rows rows of m to a·b and returns m.
func (m *Matrix) Mul(a, b *Matrix) *Matrix { return product{m: m, a: a, b: b}.compute() }

// AddProduct adds a·b to them instead.
func (m *Matrix) AddProduct(a, b *Matrix) *Matrix {
	return product{m: m, a: a, b: b, adds: true}.compute()
}

// MulLower is Mul for a lower triangular b.
func (m *Matrix) MulLower(a, b *Matrix) *Matrix {
	return product{m: m, a: a, b: b, lowerB: true}.compute()
}

// MulSymmetric is Mul for a product known to be symmetric.
func (m *Matrix) MulSymmetric(a, b *Matrix) *Matrix {
	product{m: m, a: a, b: b, lowerResult: true}.compute()
	for first := 0; first < a.Rows; first += 8 {
		for j := range min(first+8, a.Rows) {
			for i := max(first, j+1); i < min(first+8, a.Rows); i++ {
				m.Data[j*m.Stride+i] = m.Data[i*m.Stride+j]
			}
		}
	}
	return m
}

// Dots sets m to a·bᵀ, for few and long rows. If a is b, it sets only what is above the diagonal.
func (m *Matrix) Dots(a, b *Matrix) *Matrix {
	for i := 0; i < a.Rows; i += 4 {
		for j := 0; j < b.Rows; j += 4 {
			to, x := m.Data[i*m.Stride+j:], a.Data[i*a.Stride:]
			if a != b || j > i {
				simd.On.Dots(to, x, b.Data[j*b.Stride:], m.Stride, a.Stride, b.Stride, a.Width())
			} else if j == i {
				simd.On.SelfDots(to, x, m.Stride, a.Stride, a.Width())
			}
		}
	}
	return m
}

// A panel of b stays in the first cache, and a block of a and one of the result in the second.
const depthBlock, rowBlock, columnBlock = 128, 256, 256

// product is m = a·b, or m += a·b.
type product struct {
	m, a, b                   *Matrix
	adds, lowerResult, lowerB bool
}

func (p product) compute() *Matrix {
	down := (p.a.Rows + rowBlock - 1) / rowBlock
	across := (p.b.Width() + columnBlock - 1) / columnBlock
	if down*across == 1 {
		p.block(0, 0)
		return p.m
	}
	crew.Each(down*across, p.a.Rows*p.a.Cols*p.b.Cols, func(n int) { p.block(n/across*rowBlock, n%across*columnBlock) })
	return p.m
}

func (p product) block(top, left int) {
	m, a, b := p.m, p.a, p.b
	bottom := min(top+rowBlock, (a.Rows+3)&^3)
	right := min(left+columnBlock, b.Width())
	for i := top; i < bottom && !p.adds; i++ {
		clear(m.Data[i*m.Stride:][left:right])
	}
	for k0 := 0; k0 < a.Cols; k0 += depthBlock {
		var columns int
		for j := left; j < right; j += columns {
			panel := simd.On.WidePanel
			columns = 32
			if panel == nil || j+32 > right {
				panel, columns = simd.On.Panel, 8
			}
			if !p.lowerResult && !p.lowerB {
				columns *= (right - j) / columns
			}
			i, k := top, k0
			if p.lowerResult {
				i = max(i, j)
			}
			if p.lowerB {
				k = max(k, j)
			}
			if depth := min(k0+depthBlock, a.Cols) - k; i < bottom && depth > 0 {
				panel(m.Data[i*m.Stride+j:], a.Data[i*a.Stride+k:], b.Data[k*b.Stride+j:],
					m.Stride, a.Stride, b.Stride, bottom-i, depth, columns)
			}
		}
	}
}
