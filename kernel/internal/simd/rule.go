package simd

import "math"

// flushBelow is added to and taken from what decays by itself, which rounds it to 0 or to a normal number long
// before it would be subnormal. Some processors are a hundred times slower on those.
const flushBelow = 0x1p-700

func decayed(x, by float64) float64 { return math.FMA(x, by, flushBelow) - flushBelow }

// RuleState is one trajectory of the whole rule. With f the step's factor, and keep = Beta + Alpha·f·Shrink,
//
//	Speed⁺ = keep·Speed + f·Shrink·X + f·Gain·Σ x(xᵀ(X + Alpha·Speed) − y),   X⁺ = X + Speed⁺.
//
// The velocity is stored: as a difference of iterates, a small one would round back to itself for ever.
type RuleState struct {
	// Shrink is −ηλ and Gain is −η/B. Neither Alpha nor Shrink may be −0.
	Alpha, Beta, Shrink, Gain float64
	// X is w − w*, or in the Gram form the residuals. Speed is nil if Alpha and Beta are 0.
	X, Speed []float64
	// A and ASpeed are the same for the coefficients of the Gram form.
	A, ASpeed []float64
	// Lag is nil, or how far the average is behind w, or in the Gram form behind the coefficients.
	Lag   []float64
	Picks []uint32
}

// ruleStep is the numbers of one step of a trajectory.
type ruleStep struct {
	keep, shrink, gain, retain float64
	ridge                      bool
	// A Gaussian batch also pushes by along·H·(X + alpha·Speed).
	along, alpha float64
	variances    []float64
}

func (w *RuleState) ruleStep(m *Model, t int) ruleStep {
	shrink := float64(w.Shrink * m.Factors[t])
	return ruleStep{
		keep: math.FMA(shrink, w.Alpha, w.Beta), shrink: shrink, gain: w.Gain * m.Factors[t], retain: m.Retains[t],
		ridge: w.Shrink != 0,
	}
}

// move takes a step on x, pushed by c·row. All but x may be nil.
func (s ruleStep) move(x, speed, lag, offset []float64, c float64, row []float64) {
	for j, now := range x {
		delta := 0.0
		if speed != nil {
			delta = decayed(speed[j], s.keep)
		}
		if s.ridge && offset != nil {
			delta = math.FMA(s.shrink, now+offset[j], delta)
		} else if s.ridge {
			delta = math.FMA(s.shrink, now, delta)
		}
		if row != nil {
			delta = math.FMA(c, row[j], delta)
		}
		if s.variances != nil {
			z := now
			if speed != nil {
				z = math.FMA(s.alpha, speed[j], now)
			}
			delta = math.FMA(s.along, float64(z*s.variances[j]), delta)
		}
		if speed != nil {
			speed[j] = delta
		}
		if lag != nil {
			lag[j] = decayed(lag[j]+delta, s.retain)
		}
		x[j] = now + delta
	}
}

// push returns the sum of the picked rows, each times its c, as one factor and one row.
func push(m *Model, picks []uint32, c, sum []float64) (float64, []float64) {
	if len(c) == 1 {
		return c[0], m.row(picks[0])
	}
	clear(sum)
	for k, i := range picks {
		axpy(c[k], m.row(i), sum)
	}
	return 1, sum
}

// ruleGram takes steps of len(c) rows each. It uses c and sum, which is one row long, as scratch.
func ruleGram(m *Model, states []RuleState, steps int, c, sum []float64) {
	for n := range states {
		w := &states[n]
		for t := range steps {
			s := w.ruleStep(m, t)
			picks := w.Picks[t*len(c):][:len(c)]
			for k, i := range picks {
				c[k] = w.X[i]
				if w.Alpha != 0 {
					c[k] = math.FMA(w.Speed[i], w.Alpha, w.X[i])
				}
				c[k] *= s.gain
			}
			factor, row := push(m, picks, c, sum)
			s.move(w.X, w.Speed, nil, m.Offset, factor, row)
			if w.ASpeed != nil || s.ridge || w.Lag != nil {
				s.move(w.A, w.ASpeed, w.Lag, nil, 0, nil)
			}
			for k, i := range picks {
				w.A[i] += c[k]
				if w.ASpeed != nil {
					w.ASpeed[i] += c[k]
				}
				if w.Lag != nil {
					w.Lag[i] = math.FMA(c[k], s.retain, w.Lag[i])
				}
			}
		}
	}
}

// ruleGaussian takes steps on v = w − w*, each on a whole batch of fresh Gaussian samples at the cost of one. With
// z the extrapolated point, q² = zᵀHz + s², one sample's residual r and χ ~ χ²_B, the batch's summed gradient has
// the law of
//
//	χ·Hz + √χ·q·(x − Hz·r/q²).
func ruleGaussian(m *Model, states []RuleState, steps int, _, _ []float64) {
	for n := range states {
		w := &states[n]
		for t, i := range w.Picks[:steps] {
			var dots, squares [8]float64
			for j, x := range m.row(i) {
				z := w.X[j]
				if w.Alpha != 0 {
					z = math.FMA(w.Speed[j], w.Alpha, z)
				}
				dots[j&7] = math.FMA(z, x, dots[j&7])
				squares[j&7] = math.FMA(z, float64(z*m.Variances[j]), squares[j&7])
			}
			s := w.ruleStep(m, t)
			along, across := GaussianBatch(total(&dots)-m.Y[i], total(&squares)+m.Labels, m.Chi[i])
			s.along = along * s.gain
			s.alpha = w.Alpha
			s.variances = m.Variances
			s.move(w.X, w.Speed, w.Lag, m.Offset, across*s.gain, m.row(i))
		}
	}
}

// GaussianBatch returns the factors of Hz and of x in the gradient of [ruleGaussian], given r, q² and χ.
func GaussianBatch(residual, square, chi float64) (along, across float64) {
	const leastNorm = 0x1p-500 // q² underflows before r does
	norm, root := math.Sqrt(square), math.Sqrt(chi)
	return math.FMA(-root, residual/(norm+leastNorm), chi), root * norm
}

// ruleAlone takes steps of one row each on w itself, with the bits of the general path up to d = 64. Lag is the
// average itself, and Shrink is not used. Without a Speed, Alpha and Beta must be 0.
func ruleAlone(m *Model, w *RuleState, steps int) {
	var room [64]float64
	z := room[:m.Width]
	for t, i := range w.Picks[:steps] {
		x := m.row(i)
		copy(z, w.X)
		if w.Alpha != 0 {
			axpy(w.Alpha, w.Speed, z)
		}
		c := residual(z, x, 1, 0, m.Y[i]) * float64(w.Gain*m.Factors[t])
		for j := range x {
			if w.Speed == nil {
				w.X[j] = math.FMA(c, x[j], w.X[j])
			} else {
				w.Speed[j] = float64(c*x[j]) + float64(w.Beta*w.Speed[j])
				w.X[j] += w.Speed[j]
			}
			if w.Lag != nil {
				w.Lag[j] = float64(m.Retains[t]*w.Lag[j]) + float64((1-m.Retains[t])*w.X[j])
			}
		}
	}
}
