package simd

import "math"

// Pointwise is an instruction of a typed update: it sets out from u, v and two numbers, coordinate by coordinate.
// out may be u or v. No products are fused, so that a·u − a·u is 0 as it is on paper, and a NaN always comes through.
type Pointwise func(out, u, v []float64, a, b float64)

func combine(out, u, v []float64, a, b float64) {
	for j := range out {
		out[j] = float64(a*u[j]) + float64(b*v[j])
	}
}

func times(out, u, v []float64, _, _ float64) {
	for j := range out {
		out[j] = u[j] * v[j]
	}
}

func quotient(out, u, v []float64, a, b float64) {
	for j := range out {
		out[j] = u[j] / (float64(a*v[j]) + b)
	}
}

func root(out, u, _ []float64, a, _ float64) {
	for j := range out {
		out[j] = math.Sqrt(a * u[j])
	}
}

func overRoot(out, u, v []float64, a, b float64) {
	for j := range out {
		out[j] = u[j] / (math.Sqrt(a*v[j]) + b)
	}
}

func plusSquare(out, u, v []float64, a, b float64) {
	for j := range out {
		out[j] = float64(a*u[j]) + float64(b*float64(v[j]*v[j]))
	}
}

func magnitude(out, u, _ []float64, _, _ float64) {
	for j := range out {
		out[j] = math.Abs(u[j])
	}
}

func signs(out, u, _ []float64, _, _ float64) {
	for j := range out {
		out[j] = math.Copysign(min(math.Abs(u[j])*0x1p600*0x1p600, 1), u[j])
	}
}

func least(out, u, v []float64, a, b float64) {
	for j := range out {
		out[j] = min(a*u[j], b*v[j])
	}
}

// longDot is dot with the partial sums of [RuleState.project], which is quicker on long vectors.
func longDot(x, y []float64) float64 { return (&RuleState{X: x}).project(y[:len(x)]) }
