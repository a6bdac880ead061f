package random

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const drawn = 1 << 16

func drawMany(op pb.Operation, number int, df ...float64) []float64 {
	var b program.Builder
	operands := []program.Value{b.Constant(float64(number))}
	for _, x := range df {
		operands = append(operands, b.Constant(x))
	}
	draws := DrawsOf(b.Program(b.Apply(op, operands...)), &pb.Problem{}, 0, UpdateDraws)
	d, x := draws[len(draws)-1], make([]float64, drawn)
	d.Seed(0)
	d.Fill(x[:Pairs])
	d.Fill(x[Pairs:])
	return x
}

// checkLaw makes a Kolmogorov-Smirnov test at the level 1e-3.
func checkLaw(t *testing.T, name string, x []float64, cdf func(float64) float64) {
	t.Helper()
	n, largest := float64(len(x)), 0.0
	for k, v := range slices.Sorted(slices.Values(x)) {
		largest = max(largest, math.Abs(cdf(v)-(float64(k)+0.5)/n))
	}
	if !(largest*math.Sqrt(n) < 1.95) {
		t.Errorf("%s: the distance from its law is %v over %v draws", name, largest, n)
	}
}

func checkMoments(t *testing.T, name string, x []float64, mean, variance, kurtosis float64) {
	t.Helper()
	gotMean, gotVariance := stat.MeanVariance(x, nil)
	if math.Abs(gotMean-mean) > 4*math.Sqrt(variance/drawn) ||
		math.Abs(gotVariance/variance-1) > 4*math.Sqrt((kurtosis-1)/drawn)+1e-3 {
		t.Errorf("%s has the mean %v and the variance %v, not %v and %v", name, gotMean, gotVariance, mean, variance)
	}
}

func TestDrawsHaveTheirLaws(t *testing.T) {
	normal, uniform := drawMany(pb.Operation_OPERATION_NORMAL, 0), drawMany(pb.Operation_OPERATION_UNIFORMS, 0)
	checkLaw(t, "normal", normal, distuv.UnitNormal.CDF)
	checkMoments(t, "normal", normal, 0, 1, 3)
	checkLaw(t, "uniform", uniform, distuv.UnitUniform.CDF)
	checkMoments(t, "uniform", uniform, 0.5, 1.0/12, 1.8)
	for k, df := range []float64{0.5, 1, 1.5, 3, 9, 100} {
		name, law := fmt.Sprint("student ", df), distuv.StudentsT{Sigma: 1, Nu: df}
		x := drawMany(pb.Operation_OPERATION_STUDENT, k, df)
		checkLaw(t, name, x, law.CDF)
		if df > 8 {
			checkMoments(t, name, x, 0, df/(df-2), 3+6/(df-4))
		}
		// The chances of the draws in the outer 1/500 of the law are uniform there, and as many as they should be.
		const outer = 0.002
		var chances []float64
		for _, v := range x {
			if p := 2 * law.CDF(-math.Abs(v)); p < outer {
				chances = append(chances, p/outer)
			}
		}
		checkLaw(t, name+", its tails", chances, distuv.UnitUniform.CDF)
		if want := outer * drawn; math.Abs(float64(len(chances))-want) > 4*math.Sqrt(want) {
			t.Errorf("%s has %d draws in its tails, not about %v", name, len(chances), want)
		}
	}
}

func TestDrawsAreIndependentOfEachOtherAndOfTheSamples(t *testing.T) {
	samples := Independent([]Coordinate{{Law: pb.Law_LAW_GAUSSIAN, SD: 1}}, 0, drawn/simd.Lanes)
	samples.Seed(At(&pb.Problem{}, 0, Steps), 0)
	samples.Next()
	first := drawMany(pb.Operation_OPERATION_NORMAL, 0)
	squares := func(x []float64) (y []float64) {
		for _, v := range x {
			y = append(y, v*v)
		}
		return y
	}
	for name, other := range map[string][]float64{
		"another call": drawMany(pb.Operation_OPERATION_NORMAL, 1), "the samples": samples.X,
		"a uniform call": drawMany(pb.Operation_OPERATION_UNIFORM, 2), "the next repeat": first[1:],
		"the next value": first[simd.Lanes:], "the next step": first[Pairs:],
	} {
		x := first[:len(other)]
		largest := math.Abs(stat.Correlation(x, other, nil))
		largest = max(largest, math.Abs(stat.Correlation(squares(x), squares(other), nil)))
		if largest > 4/math.Sqrt(drawn) {
			t.Errorf("a draw, or its square, has a correlation of %v with %s", largest, name)
		}
	}
}

func TestLabelNoiseHasItsLaw(t *testing.T) {
	for _, law := range []pb.Law{pb.Law_LAW_RADEMACHER, pb.Law_LAW_UNIFORM, pb.Law_LAW_LAPLACE} {
		x := NewLabelNoise(&pb.Problem{NoiseSd: 2, NoiseLaw: law}, 0).Labels(drawn)
		checkMoments(t, law.String(), x, 0, 4, Kurtosis(law, 0))
	}
	var b program.Builder
	formula := b.Program(b.Apply(pb.Operation_OPERATION_STUDENT, b.Constant(0), b.Constant(1.5)))
	x := NewLabelNoise(&pb.Problem{NoiseSd: 2, NoiseFormula: formula}, 0).Labels(drawn)
	checkLaw(t, "twice student 1.5", x, distuv.StudentsT{Sigma: 2, Nu: 1.5}.CDF)
}
