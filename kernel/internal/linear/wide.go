package linear

import (
	"math"
	"math/big"
)

// wideBits is the precision of a wide number. A sum that cancels half of them is taken for 0.
const wideBits = 768

// wide is a number for small linear algebra that float64 would spoil. Its zero value is 0.
type wide struct {
	// near is the nearest float64.
	near  float64
	value *big.Float
}

func newBig() *big.Float { return new(big.Float).SetPrec(wideBits) }

func fromBig(value *big.Float) wide {
	near, _ := value.Float64()
	if near == 0 {
		return wide{}
	}
	return wide{near, value}
}

// widen needs a finite number.
func widen(x float64) wide {
	if x == 0 {
		return wide{}
	}
	return wide{x, big.NewFloat(x)}
}

func widened(x []float64) []wide {
	w := make([]wide, len(x))
	for i, v := range x {
		w[i] = widen(v)
	}
	return w
}

func rounded(x []wide) []float64 {
	out := make([]float64, len(x))
	for i, v := range x {
		out[i] = v.near
	}
	return out
}

func (x wide) negated() wide {
	if x.near == 0 {
		return x
	}
	return wide{-x.near, new(big.Float).Neg(x.value)}
}

func (x wide) plus(y wide) wide {
	if x.near == 0 {
		return y
	}
	if y.near == 0 {
		return x
	}
	sum := fromBig(newBig().Add(x.value, y.value))
	if math.Abs(sum.near) < math.Ldexp(math.Abs(x.near), -wideBits/2) {
		return wide{}
	}
	return sum
}

func (x wide) times(y wide) wide {
	if x.near == 0 || y.near == 0 {
		return wide{}
	}
	return fromBig(newBig().Mul(x.value, y.value))
}

func (x wide) over(y wide) wide {
	if x.near == 0 {
		return x
	}
	return fromBig(newBig().Quo(x.value, y.value))
}

// addMultiple adds factor·x to the first entries of y.
func addMultiple(y []wide, factor wide, x []wide) {
	for i, v := range x {
		y[i] = y[i].plus(factor.times(v))
	}
}

func wideDot(x, y []wide) (sum wide) {
	for i, v := range x {
		sum = sum.plus(v.times(y[i]))
	}
	return sum
}
