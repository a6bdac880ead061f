package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// shortBlock has three groups of d coordinates across the lanes, and five rows.
type shortBlock struct {
	shape                         *Shape
	w, rows, noise, out           *Register
	factor, residual, noiseFactor *Register
}

// newShortBlock gives the same values at every call. Some are zeros of either sign, or not finite.
func newShortBlock(d int) shortBlock {
	r := rand.New(rand.NewPCG(uint64(d), 1))
	odd := []float64{0, math.Copysign(0, -1), math.Inf(1), math.NaN()}
	floats := func(n int) []float64 {
		x := Floats(n)
		for j := range x {
			x[j] = r.NormFloat64()
			if j%Unit == 0 {
				x[j] = odd[r.IntN(2)]
			}
		}
		x[1+r.IntN(n-1)] = odd[r.IntN(len(odd))]
		return x
	}
	s := &Shape{Groups: 3, Length: Unit * d}
	vector := func(stride int, picks ...uint32) *Register {
		return &Register{floats(5 * stride), stride, picks, floats(5 * Unit)}
	}
	number := func(stride int) *Register { return &Register{Data: floats(3 * Unit), Stride: stride} }
	return shortBlock{
		s, vector(s.Length, 0, 1, 2), vector(s.Length+Unit, 4, 0, 4), vector(s.Length, 3, 3, 1),
		vector(s.Length, 0, 1, 2), number(Unit * (d % 2)), number(Unit), number(Unit),
	}
}

func (b shortBlock) steps() []Instruction {
	return []Instruction{
		{b.residual, b.w, b.rows, b.factor, b.factor},
		{b.out, b.w, b.rows, b.residual, b.residual},
		{b.w, b.out, b.noise, b.noiseFactor, b.noiseFactor},
	}
}

func TestAStepInRegistersHasTheBitsOfItsInstructions(t *testing.T) {
	for _, p := range Paths {
		for k := range p.PlainStep {
			once, twice, want := newShortBlock(k+1), newShortBlock(k+1), newShortBlock(k+1)
			p.PlainStep[k](once.steps()[:2], once.shape)
			p.NoisyStep[k](twice.steps(), twice.shape)
			residualAcross(&want.steps()[0], want.shape)
			addTwice(want.steps()[1:], want.shape)
			if !slices.EqualFunc(slices.Concat(once.out.Data, twice.w.Data, once.residual.Data),
				slices.Concat(want.out.Data, want.w.Data, want.residual.Data), sameBits) {
				t.Errorf("%s differs at d = %d", p.Name, k+1)
			}
		}
	}
}

func TestMomentumInRegistersHasTheBitsOfItsInstructions(t *testing.T) {
	steps := func(b shortBlock) []Instruction {
		return []Instruction{
			b.steps()[0], {b.out, b.rows, b.out, b.residual, b.noiseFactor}, {b.w, b.w, b.out, b.factor, b.factor},
		}
	}
	for _, p := range Paths {
		for k, kernel := range p.MomentumStep {
			got, want := newShortBlock(k+1), newShortBlock(k+1)
			kernel(steps(got), got.shape)
			residualAcross(&steps(want)[0], want.shape)
			combineThenAdd(steps(want)[1:], want.shape)
			if !slices.EqualFunc(got.w.Data, want.w.Data, sameBits) ||
				!slices.EqualFunc(got.out.Data, want.out.Data, sameBits) {
				t.Errorf("%s differs at d = %d", p.Name, k+1)
			}
		}
	}
}

func TestABatchInRegistersHasTheBitsOfItsInstructions(t *testing.T) {
	one := &Register{Data: slices.Repeat([]float64{1}, Unit)}
	for _, p := range Paths {
		for k, kernel := range p.BatchAcross {
			got, want := newShortBlock(k+1), newShortBlock(k+1)
			kernel(got.out.Data, got.w.Data, got.rows, 1, 3)
			want.shape.Groups = 1
			clear(want.out.Data[:want.shape.Length])
			for row := range uint32(3) {
				want.rows.Picks[0] = 1 + row
				residualAcross(&Instruction{want.residual, want.w, want.rows, one, one}, want.shape)
				addScaled(&Instruction{want.out, want.out, want.rows, one, want.residual}, want.shape)
			}
			if !slices.EqualFunc(got.out.Data, want.out.Data, sameBits) {
				t.Errorf("%s differs at d = %d", p.Name, k+1)
			}
		}
	}
}
