package simd

import "math"

// total adds eight partial sums in the one order that every path uses.
func total(s *[8]float64) float64 {
	return ((s[0] + s[4]) + (s[1] + s[5])) + ((s[2] + s[6]) + (s[3] + s[7]))
}

// dot returns x·y.
func dot(x, y []float64) float64 {
	var s [8]float64
	for j, v := range x {
		s[j&7] = math.FMA(v, y[j], s[j&7])
	}
	return total(&s)
}

// longDot is dot for long vectors. Each whole run of 32 entries feeds four sets of partial sums, since one would wait
// on its own additions; the rest feeds the first.
func longDot(x, y []float64) float64 { return residual(x, y, 1, len(x)&^31, 0) }

// axpy sets y += c·x.
func axpy(c float64, x, y []float64) {
	for j, v := range x {
		y[j] = math.FMA(c, v, y[j])
	}
}

// multiply sets y *= x, entry by entry.
func multiply(x, y []float64) {
	for j, v := range x {
		y[j] *= v
	}
}

// rotate sets (x, y) = (c·x − s·y, s·x + c·y).
func rotate(c, s float64, x, y []float64) {
	for j, u := range x {
		x[j] = math.FMA(-s, y[j], float64(c*u))
		y[j] = math.FMA(s, u, float64(c*y[j]))
	}
}

// panel sets C += X·Y for X of rows × depth and Y of depth × width; rows is a multiple of 4, and width of 8.
// Each entry is one chain of FMAs, so no way of blocking a product moves a bit.
func panel(c, x, y []float64, cStride, xStride, yStride, rows, depth, width int) {
	for i := range rows {
		for k := range depth {
			axpy(x[i*xStride+k], y[k*yStride:][:width], c[i*cStride:])
		}
	}
}

// dots sets C = X·Yᵀ for X and Y of four rows.
func dots(c, x, y []float64, cStride, xStride, yStride, width int) {
	for i := range 4 {
		for j := range 4 {
			c[i*cStride+j] = dot(x[i*xStride:][:width], y[j*yStride:])
		}
	}
}

// selfDots is dots of X with itself, above the diagonal alone.
func selfDots(c, x []float64, cStride, xStride, width int) {
	for i := range 4 {
		for j := i + 1; j < 4; j++ {
			c[i*cStride+j] = dot(x[i*xStride:][:width], x[j*xStride:])
		}
	}
}
