package simd

import "math"

// Coefficients is the whole update rule. With m = w − w_prev it reads
//
//	w⁺ = w + Keep·m + Shrink·w + Gain·Σ x(xᵀ(w + Alpha·m)).
type Coefficients struct {
	Alpha, Keep, Shrink, Gain float64
}

// NewCoefficients arranges (η, α, β), the ridge λ and the batch size for the kernels.
func NewCoefficients(eta, alpha, beta, ridge float64, batch int) Coefficients {
	shrink := 0 - float64(eta*ridge)
	return Coefficients{alpha, math.FMA(shrink, alpha, beta), shrink, -eta / float64(batch)}
}

// Tile is one rule's chains in every lane. They stand for 2^Exponent times their state.
type Tile struct {
	Coefficients
	// State holds, for each coordinate, v in every lane and then m = v − v_prev.
	State []float64
	// Offset is where this tile's draws start in Samples.X.
	Offset   int
	Exponent [Lanes]float64
}

// Samples is a run of fresh inputs.
type Samples struct {
	// X holds coordinate j of sample k in lane l at j·Stride + k·Lanes + l.
	X         []float64
	D, Stride int
	// Dots is scratch, of Lanes times the batch size.
	Dots []float64
}

// chains takes steps of the whole rule, each on the next batch of samples.
func chains(s *Samples, tiles []Tile, steps int) {
	for n := range tiles {
		t := &tiles[n]
		for step := range steps {
			x := s.X[t.Offset+step*len(s.Dots):]
			for k := range s.Dots {
				sum := 0.0
				for j := range s.D {
					v, m := t.at(j, k%Lanes)
					sum = math.FMA(math.FMA(t.Alpha, *m, *v), x[j*s.Stride+k], sum)
				}
				s.Dots[k] = sum * t.Gain
			}
			for j := range s.D {
				for l := range Lanes {
					v, m := t.at(j, l)
					*m = math.FMA(t.Shrink, *v, float64(t.Keep**m))
					for k := l; k < len(s.Dots); k += Lanes {
						*m = math.FMA(s.Dots[k], x[j*s.Stride+k], *m)
					}
					*v += *m
				}
			}
		}
	}
}

func (t *Tile) at(j, lane int) (v, m *float64) {
	return &t.State[2*Lanes*j+lane], &t.State[2*Lanes*j+Lanes+lane]
}

// normaliser returns the power of two that brings a lane's largest entry into [1, 2),
// and the lane's exponent once that is applied.
func (t *Tile) normaliser(d, lane int) (scale, exponent float64) {
	largest := 0.0
	for j := range d {
		v, m := t.at(j, lane)
		largest = max(largest, math.Abs(*v), math.Abs(*m))
	}
	biased := math.Float64bits(largest) >> 52
	return math.Float64frombits((2046 - biased) << 52), float64(biased) - 1023 + t.Exponent[lane]
}

// rescale normalises every lane, which is exact.
func rescale(tiles []Tile, d int) {
	for n := range tiles {
		t := &tiles[n]
		for l := range Lanes {
			var scale float64
			scale, t.Exponent[l] = t.normaliser(d, l)
			for j := range d {
				v, m := t.at(j, l)
				*v, *m = *v*scale, *m*scale
			}
		}
	}
}

// measure sets out[n] to the distances ‖v‖² + ‖v_prev‖² of tiles[n], as summaries of one repeat.
func measure(tiles []Tile, d int, out []Block) {
	for n := range tiles {
		t := &tiles[n]
		for l := range Lanes {
			scale, exponent := t.normaliser(d, l)
			sum := 0.0
			for j := range d {
				v, m := t.at(j, l)
				now := float64(scale * *v)
				before := now - float64(scale**m)
				sum = math.FMA(before, before, math.FMA(now, now, sum))
			}
			// The second bound is far above the first, unless the chain is at zero.
			out[n].Set(l, Moment{Mean: sum, Exponent: min(2*exponent, math.FMA(sum, 0x1p900, zeroExponent))})
		}
	}
}

// rates replaces every distance in to with its [Rate] since that in from.
func rates(from, to []Block, span float64) {
	for i := range Lanes * len(to) {
		Moments(to).Set(i, Rate(Moments(from).At(i), Moments(to).At(i), span))
	}
}

// Rate is (ln from − ln to)/span, for a positive span. It counts as an overflow if either is 0.
func Rate(from, to Moment, span float64) Moment {
	if min(from.Mean, to.Mean) == 0 {
		return Moment{Exponent: zeroExponent, Overflowed: 1}
	}
	return Moment{Mean: math.FMA(from.Exponent-to.Exponent, math.Ln2, negLog(to.Mean/from.Mean)) / span}
}

// weigh sets out to Σ_j f₀v² + f₁vm + f₂m², with f = form[j], for every lane of every tile.
func weigh(tiles []Tile, form [][3]float64, out []float64) {
	for n := range tiles {
		for l := range Lanes {
			sum := 0.0
			for j, f := range form {
				v, m := tiles[n].at(j, l)
				sum = math.FMA(*v, math.FMA(*m, f[1], float64(*v*f[0])), sum)
				sum = math.FMA(*m, float64(*m*f[2]), sum)
			}
			out[n*Lanes+l] = sum
		}
	}
}
