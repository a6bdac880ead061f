package kernel

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/sgdsweep/sgdsweep/kernel/internal/random"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

func featuresFamily(n, d, latent int, exponent float64, sampling pb.Sampling, times ...uint64) *pb.Family {
	f := riskFamily(n, d, sampling, times...)
	f.Problem.Latent = uint32(latent)
	f.Problem.Spectrum = NewVector(powerLaw(latent, exponent))
	f.Problem.Wstar = NewVector(powerLaw(latent, -0.3))
	return f
}

// projected returns H^½W and H^½w* of a family's first dataset.
func projected(f *pb.Family) (*mat.Dense, *mat.VecDense) {
	p := f.GetProblem()
	entry := random.Coordinate{Law: pb.Law_LAW_GAUSSIAN, SD: 1 / math.Sqrt(float64(p.GetD()))}
	entries := slices.Repeat([]random.Coordinate{entry}, int(p.GetD()))
	a := dense(random.Matrix(random.At(p, 0, random.Projection), int(p.GetLatent()), entries, 0))
	b := mat.NewVecDense(int(p.GetLatent()), nil)
	for i, variance := range p.GetSpectrum().GetValues() {
		floats.Scale(math.Sqrt(variance), a.RawRowView(i))
		b.SetVec(i, math.Sqrt(variance)*p.GetWstar().GetValues()[i])
	}
	return a, b
}

var featuresD = flag.Int("features", 100, "d of the test of approx_error")

func TestApproximationErrorAgainstGonumsQR(t *testing.T) {
	for _, exponent := range []float64{-1.4, -4, -8} {
		f := featuresFamily(0, *featuresD, 4**featuresD, exponent, fresh, 0)
		a, b := projected(f)
		var qr mat.QR
		qr.Factorize(a)
		var theta, left mat.VecDense
		if err := qr.SolveVecTo(&theta, false, b); err != nil {
			t.Fatal(err)
		}
		left.MulVec(a, &theta)
		left.SubVec(&left, b)
		got := riskPoints(t, f, &pb.Rule{Eta: 0.1}, 0)[0]
		want := mat.Dot(&left, &left) / 2
		t.Logf("spectrum i^%v: relative difference %.1e", exponent, got.Floor.Value/want-1)
		near(t, "approx_error/its value", got.Floor.Value/want, 1, 1e-6)
		near(t, "the risk of θ = 0", got.Exact, mat.Dot(b, b)/2, 1e-9)
	}
}

// The loop draws every latent coordinate and projects it, with its own random numbers.
func TestRandomFeaturesMeetALoopOnTheLatentInputs(t *testing.T) {
	const d, latent, steps, repeats = 3, 9, 25, 20_000
	f := featuresFamily(0, d, latent, -1, fresh, steps)
	f.Problem.NoiseSd = 0.3
	a, b := projected(f)
	r := rand.New(rand.NewPCG(1, 2))
	risks := make([]float64, repeats)
	xi := mat.NewVecDense(latent, nil)
	var features, left mat.VecDense
	for k := range risks {
		theta := mat.NewVecDense(d, nil)
		for range steps {
			for i := range latent {
				xi.SetVec(i, r.NormFloat64())
			}
			features.MulVec(a.T(), xi)
			theta.AddScaledVec(theta, -0.05*(mat.Dot(&features, theta)-mat.Dot(xi, b)-0.3*r.NormFloat64()), &features)
		}
		left.MulVec(a, theta)
		left.SubVec(&left, b)
		risks[k] = mat.Dot(&left, &left) / 2
	}
	mean, sd := stat.MeanStdDev(risks, nil)
	got := riskPoints(t, f, &pb.Rule{Eta: 0.05}, 4096)[0]
	within(t, "exact_risk", got.Exact, mean, 4*sd/math.Sqrt(repeats))
	within(t, "risk", got.Risk.Value, got.Exact, 4*got.Risk.SE)
}

func TestAsManyFeaturesAsLatentCoordinatesLeaveNoError(t *testing.T) {
	near(t, "approx_error", riskPoints(t, featuresFamily(0, 7, 7, -1, fresh, 0), testRules[0], 0)[0].Floor.Value, 0, 0)
}

func TestShiftedRiskFollowsANaiveLoop(t *testing.T) {
	for _, size := range [][2]int{{5, 9}, {20, 4}} {
		f := riskFamily(size[0], size[1], replacement, 60)
		f.Problem.TestSpectrum = NewVector(powerLaw(size[1], 1))
		ds := Prepare(f.GetProblem(), 0, nil)
		p := naiveOf(ds)
		p.h = mat.DenseCopyOf(mat.NewDiagDense(size[1], powerLaw(size[1], 1)))
		for _, r := range testRules {
			o := outcome(t, ds, f, r, 0, 1)
			got, mean := RiskCurve(f, []Outcome{o})[0], p.descend(r, 60)
			near(t, "gd_risk", got.GD.Value, p.risk(mean, p.wstar), 1e-9)
			near(t, "fluctuation", got.Fluctuation.Value, p.risk(p.train(r, rowsOf(f, 0, 60), 1), mean), 1e-9)
			if o.Exact.GetRisk().GetKStar() != nil {
				t.Error("the bounds are not empty")
			}
		}
	}
}

// heldOut returns a table whose last rows are held out, and both parts for naive loops.
func heldOut(n, m, d int) (data *pb.Data, train, test naive) {
	data, all := table(n+m, d)
	data.TestRows = uint32(m)
	part := func(from, to int) naive {
		return naive{x: mat.DenseCopyOf(all.x.Slice(from, to, 0, d)), y: all.y[from:to], wstar: make([]float64, d)}
	}
	train, test = part(0, n), part(n, n+m)
	var svd mat.SVD
	svd.Factorize(test.x, mat.SVDThin)
	svd.SolveVecTo(mat.NewVecDense(d, test.wstar), mat.NewVecDense(m, test.y), svd.Rank(1e-10))
	return data, train, test
}

func heldOutFamily(data *pb.Data, n int, sampling pb.Sampling, times ...uint64) *pb.Family {
	f := &pb.Family{Problem: dataProblem(pb.Experiment_EXPERIMENT_RISK, data, n, n)}
	f.Problem.Data.TestRows = data.GetTestRows()
	f.Checkpoints, f.Batch, f.Sampling = times, 1, sampling
	return f
}

func TestHeldOutRiskIsTheTestLossLessItsLeast(t *testing.T) {
	for _, size := range [][3]int{{30, 12, 4}, {30, 2, 4}, {5, 20, 9}, {5, 3, 9}, {6, 7, 9}} {
		data, train, test := heldOut(size[0], size[1], size[2])
		f := scheduled(heldOutFamily(data, size[0], pb.Sampling_SAMPLING_RESHUFFLE, 80), nil, tail(40))
		ds := Prepare(f.GetProblem(), 0, NewTable(data))
		got := RiskCurve(f, []Outcome{outcome(t, ds, f, testRules[1], 0, 1)})[0]
		w := train.trainScheduled(testRules[1], nil, tail(40), rowsOf(f, 0, 80), 1)
		near(t, fmt.Sprint(size, " test_loss"), got.TestLoss.Value, test.loss(w), 1e-9)
		near(t, fmt.Sprint(size, " risk"), got.Risk.Value, test.loss(w)-test.loss(test.wstar), 1e-9)
		near(t, fmt.Sprint(size, " train_loss"), got.TrainLoss.Value, train.loss(w), 1e-9)

		f = heldOutFamily(data, size[0], replacement, 20)
		got = RiskCurve(f, []Outcome{outcome(t, ds, f, testRules[0], 0, 4096)})[0]
		within(t, fmt.Sprint(size, " risk"), got.Risk.Value, got.Exact, 4*got.Risk.SE)
		near(t, "gd_risk", got.GD.Value, test.loss(train.descend(testRules[0], 20))-test.loss(test.wstar), 1e-9)
	}
}
