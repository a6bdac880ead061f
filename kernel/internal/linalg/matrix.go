// Package linalg is the dense algebra of set-up and checkpoints. It stands on package simd rather
// than gonum because these products would otherwise cost more than the simulation.
package linalg

import (
	"github.com/sgdsweep/sgdsweep/kernel/internal/crew"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
)

// Matrix is row-major. Rows are padded with zeros to whole vectors, and their number to a multiple of 4.
type Matrix struct {
	Data               []float64
	Rows, Cols, Stride int
}

// New returns a matrix of zeros.
func New(rows, cols int) *Matrix {
	m := (*arena)(nil).matrix(rows, cols)
	return &m
}

// Width is the length of a padded row.
func (m *Matrix) Width() int { return simd.Pad(max(m.Cols, 1)) }

// Row returns a row with its padding.
func (m *Matrix) Row(i int) []float64 { return m.Data[i*m.Stride:][:m.Width()] }

// Top is a view of the first rows.
func (m *Matrix) Top(rows int) *Matrix { return &Matrix{m.Data, rows, m.Cols, m.Stride} }

// Left is a view of the first columns. Unless they fill whole vectors, its padding is not 0.
func (m *Matrix) Left(cols int) *Matrix { return &Matrix{m.Data, m.Rows, cols, m.Stride} }

// Part is a view of some rows. On the left of a product, the first must be a multiple of 4.
func (m *Matrix) Part(first, rows int) *Matrix {
	return &Matrix{m.Data[first*m.Stride:], rows, m.Cols, m.Stride}
}

// Clone returns a copy.
func (m *Matrix) Clone() *Matrix {
	c := New(m.Rows, m.Cols)
	for i := range m.Rows {
		copy(c.Row(i), m.Row(i))
	}
	return c
}

// T returns the transpose.
func (m *Matrix) T() *Matrix {
	t := New(m.Cols, m.Rows)
	const tile = 64
	crew.Each((m.Cols+tile-1)/tile, 16*m.Rows*m.Cols, func(n int) {
		for first := 0; first < m.Rows; first += 8 {
			rows := m.Data[first*m.Stride:]
			for j := n * tile; j < min((n+1)*tile, m.Cols); j++ {
				column := t.Data[j*t.Stride+first:][:min(8, m.Rows-first)]
				for i := range column {
					column[i] = rows[i*m.Stride+j]
				}
			}
		}
	})
	return t
}

// ScaleRows multiplies row i by s[i] and returns m.
func (m *Matrix) ScaleRows(s []float64) *Matrix {
	for i := range m.Rows {
		row := m.Row(i)[:m.Cols]
		for j := range row {
			row[j] *= s[i]
		}
	}
	return m
}

// Apply returns m·x, padded.
func (m *Matrix) Apply(x []float64) []float64 {
	y := Vector(m.Rows)
	for i := range m.Rows {
		y[i] = simd.On.Dot(m.Row(i), x)
	}
	return y
}

// Combine returns Σ c[i]·row i, padded.
func (m *Matrix) Combine(c []float64) []float64 {
	y := Vector(m.Cols)
	for i := range m.Rows {
		simd.On.Axpy(c[i], m.Row(i), y)
	}
	return y
}

// Vector returns n zeros, padded.
func Vector(n int) []float64 { return make([]float64, simd.Pad(max(n, 1))) }

// Padded returns a padded copy.
func Padded(x []float64) []float64 {
	v := Vector(len(x))
	copy(v, x)
	return v
}
