package problem

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
)

// unfitted is the squared norm of what the columns of x leave of y, by elimination on their products in 800 bits.
func unfitted(x *linalg.Matrix, y []float64) float64 {
	number := func(v float64) *big.Float { return big.NewFloat(v).SetPrec(800) }
	entry := func(i, j int) *big.Float {
		if j == x.Cols {
			return number(y[i])
		}
		return number(x.Row(i)[j])
	}
	products := make([][]*big.Float, x.Cols+1)
	for p := range products {
		for q := range products {
			sum := number(0)
			for i := range x.Rows {
				sum.Add(sum, number(0).Mul(entry(i, p), entry(i, q)))
			}
			products[p] = append(products[p], sum)
		}
	}
	for k, pivot := range products {
		for _, row := range products[k+1:] {
			factor := number(0).Quo(row[k], pivot[k])
			for q, v := range pivot {
				row[q].Sub(row[q], number(0).Mul(factor, v))
			}
		}
	}
	left, _ := products[x.Cols][x.Cols].Float64()
	return left
}

func TestWhatFeaturesCannotFitKeepsItsDigits(t *testing.T) {
	const latent, d = 60, 15
	r := rand.New(rand.NewPCG(1, 2))
	for name, scale := range map[string]func(i float64) float64{
		"mild":   func(i float64) float64 { return 1 / i },
		"steep":  func(i float64) float64 { return math.Pow(i, -20) },
		"rising": func(i float64) float64 { return math.Pow(latent+1-i, -20) },
		"cliff":  func(i float64) float64 { return math.Pow(1e-20, math.Floor(i/(d+1))) },
	} {
		x, y, scales := linalg.New(latent, d), linalg.Vector(latent), linalg.Vector(latent)
		for i := range latent {
			scales[i] = scale(float64(i + 1))
			y[i] = scales[i] * r.NormFloat64()
			for j := range d {
				x.Row(i)[j] = scales[i] * r.NormFloat64()
			}
		}
		want := unfitted(x, y) / (2 * latent)
		if got := gradedFit(x, y, scales).loss; !(math.Abs(got-want) <= 1e-9*want) {
			t.Errorf("%s: the loss is %v, want %v", name, got, want)
		}
	}
}
