package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/random"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// naive is a training set for loops written straight from the update rule.
type naive struct {
	x, h     *mat.Dense
	y, wstar []float64
}

func dense(m *linalg.Matrix) *mat.Dense {
	return mat.DenseCopyOf(mat.NewDense(m.Rows, m.Stride, m.Data[:m.Rows*m.Stride]).Slice(0, m.Rows, 0, m.Cols))
}

func naiveOf(d *Dataset) naive {
	ds := d.ds
	return naive{
		dense(ds.X), mat.DenseCopyOf(mat.NewDiagDense(ds.X.Cols, ds.Spectrum)), ds.Y[:ds.X.Rows], ds.Wstar[:ds.X.Cols],
	}
}

// train takes a step on each batch of rows.
func (p naive) train(r *pb.Rule, rows []uint32, batch int) []float64 {
	w := make([]float64, len(p.wstar))
	previous := make([]float64, len(p.wstar))
	z := make([]float64, len(p.wstar))
	for some := range slices.Chunk(rows, batch) {
		for j := range w {
			z[j] = w[j] + r.GetAlpha()*(w[j]-previous[j])
			w[j], previous[j] = w[j]+r.GetBeta()*(w[j]-previous[j])-r.GetEta()*r.GetRidge()*z[j], w[j]
		}
		for _, i := range some {
			x := p.x.RawRowView(int(i))
			floats.AddScaled(w, -r.GetEta()/float64(batch)*(floats.Dot(x, z)-p.y[i]), x)
		}
	}
	return w
}

func (p naive) descend(r *pb.Rule, t uint64) []float64 {
	return p.train(r, slices.Repeat(random.Identity(len(p.y)), int(t)), len(p.y))
}

func (p naive) risk(w, centre []float64) float64 {
	e := mat.NewVecDense(len(w), floats.SubTo(make([]float64, len(w)), w, centre))
	return mat.Inner(e, p.h, e) / 2
}

func (p naive) loss(w []float64) (sum float64) {
	for i, y := range p.y {
		sum += math.Pow(floats.Dot(p.x.RawRowView(i), w)-y, 2) / float64(2*len(p.y))
	}
	return sum
}

func rowsOf(f *pb.Family, repeat uint64, count int) []uint32 {
	n := f.GetProblem().GetN()
	stream := random.At(f.GetProblem(), 0, random.Steps).Stream(repeat)
	rows := make([]uint32, count)
	order := random.Identity(int(n))
	if f.GetSampling() == replacement {
		var indices random.Indices
		indices.Seed(random.At(f.GetProblem(), 0, random.Steps), repeat, n)
		indices.Fill(rows)
		return rows
	}
	for at := 0; at < count; at += int(n) {
		if f.GetSampling() == pb.Sampling_SAMPLING_RESHUFFLE ||
			at == 0 && f.GetSampling() == pb.Sampling_SAMPLING_SHUFFLE_ONCE {
			stream.Shuffle(order)
		}
		copy(rows[at:], order)
	}
	return rows
}

var testRules = []*pb.Rule{
	{Eta: 0.05},
	{Eta: 0.03, Alpha: 0.5, Beta: 0.6},
	{Eta: 0.04, Alpha: 1, Beta: 0.3, Ridge: 0.02},
}

// From n = 256, checkpoints that have seen at most an eighth of the rows are read by another formula.
func TestEarlyFluctuationFollowsANaiveLoop(t *testing.T) {
	f := riskFamily(256, 300, replacement, 0, 1, 2, 16, 17, 32, 33)
	ds := Prepare(f.GetProblem(), 0, nil)
	p := naiveOf(ds)
	for i, r := range slices.Concat(testRules, testRules) {
		batch := 1 + i/3
		f.Batch = uint32(batch)
		for k, steps := range f.GetCheckpoints() {
			want := p.risk(p.train(r, rowsOf(f, 0, int(steps)*batch), batch), p.descend(r, steps))
			near(t, fmt.Sprint(r, " batch ", batch, " at ", steps), repeatValue(t, ds, f, r, 0, k), want, 1e-10)
		}
	}
}

// table returns seeded rows with correlated inputs, the first row twice, and the same in gonum's terms.
func table(n, d int) (*pb.Data, naive) {
	r := rand.New(rand.NewPCG(5, 6))
	data := &pb.Data{D: uint32(d), Values: make([]float64, n*(d+1))}
	for i := range data.GetValues() {
		data.Values[i] = 0.3*r.NormFloat64() + 0.4*data.GetValues()[max(i-1, 0)]
	}
	copy(data.GetValues()[d+1:], data.GetValues()[:d])
	all := mat.NewDense(n, d+1, data.GetValues())
	p := naive{
		x: mat.DenseCopyOf(all.Slice(0, n, 0, d)), h: &mat.Dense{}, y: mat.Col(nil, d, all), wstar: make([]float64, d),
	}
	p.h.Mul(p.x.T(), p.x)
	p.h.Scale(1/float64(n), p.h)
	var svd mat.SVD
	svd.Factorize(p.x, mat.SVDThin)
	svd.SolveVecTo(mat.NewVecDense(d, p.wstar), mat.NewVecDense(n, p.y), svd.Rank(1e-10))
	return data, p
}

func dataProblem(e pb.Experiment, data *pb.Data, rows, n int) *pb.Problem {
	return &pb.Problem{
		Experiment: e, D: data.GetD(), N: uint32(n), Data: &pb.DataRef{Digest: DataDigest(data), Rows: uint32(rows)},
	}
}

func TestDataFollowsANaiveLoopInItsOwnCoordinates(t *testing.T) {
	for _, size := range [][3]int{{30, 4, 30}, {30, 4, 3}, {30, 4, 12}, {6, 15, 6}, {6, 15, 4}} {
		data, p := table(size[0], size[1])
		f := &pb.Family{
			Problem:     dataProblem(pb.Experiment_EXPERIMENT_RISK, data, size[0], size[2]),
			Checkpoints: []uint64{300}, Batch: 1, Sampling: replacement,
		}
		ds := Prepare(f.GetProblem(), 0, NewTable(data))
		// The targets are distinct, so they tell which rows the dataset has.
		sample := naive{mat.NewDense(size[2], size[1], nil), p.h, ds.ds.Y[:size[2]], p.wstar}
		for i, y := range sample.y {
			if slices.Index(sample.y, y) != i {
				t.Fatalf("%v: a row was taken twice", size)
			}
			sample.x.SetRow(i, p.x.RawRowView(slices.Index(p.y, y)))
		}
		got := RiskCurve(f, []Outcome{outcome(t, ds, f, testRules[0], 0, 1)})[0]
		w := sample.train(testRules[0], rowsOf(f, 0, 300), 1)
		mean := sample.descend(testRules[0], 300)
		near(t, fmt.Sprint(size, " gd_risk"), got.GD.Value, p.risk(mean, p.wstar), 1e-9)
		near(t, fmt.Sprint(size, " fluctuation"), got.Fluctuation.Value, p.risk(w, mean), 1e-9)
		near(t, fmt.Sprint(size, " train_loss"), got.TrainLoss.Value, sample.loss(w), 1e-9)
	}
}

func TestExactRiskIsTheMeanOverEverySequenceOfRows(t *testing.T) {
	for _, d := range []int{2, 5} {
		f := riskFamily(3, d, replacement, 3)
		f.Batch = 2
		p := naiveOf(Prepare(f.GetProblem(), 0, nil))
		r := testRules[2]
		sum := 0.0
		for code := range 729 {
			rows := make([]uint32, 6)
			rest := code
			for i := range rows {
				rows[i] = uint32(rest % 3)
				rest /= 3
			}
			sum += p.risk(p.train(r, rows, 2), p.wstar) / 729
		}
		near(t, "exact_risk", riskPoints(t, f, r, 0)[0].Exact, sum, 1e-12)
	}
}

func TestFreshSamplesMeetTheirExactRisk(t *testing.T) {
	for _, d := range []int{5, 25} { // the recursion is squared, and stepped
		f := riskFamily(0, d, fresh, 3, 40)
		f.Problem.Laws = slices.Repeat(allLaws, d/5)
		f.Problem.Kurtosis = 4
		f.Batch = 2
		for _, p := range riskPoints(t, f, &pb.Rule{Eta: 0.1, Alpha: 1, Beta: 0.5, Ridge: 0.3}, 8192) {
			within(t, "risk", p.Risk.Value, p.Exact, 4*p.Risk.SE)
		}
	}
	// One coordinate of plain SGD settles at ½·η·σ·s²/(2 − 3ησ).
	near(t, "stationary risk",
		riskPoints(t, riskFamily(0, 1, fresh, 1e12), &pb.Rule{Eta: 0.2}, 0)[0].Exact, 0.1/1.4, 1e-12)
}

func TestEveryLawHasItsMoments(t *testing.T) {
	f := riskFamily(100_000, 5, replacement, 1)
	f.Problem.Laws = allLaws
	f.Problem.Kurtosis = 2.5
	x := dense(Prepare(f.GetProblem(), 0, nil).ds.X)
	for j, kurtosis := range []float64{3, 1, 1.8, 6, 2.5} {
		column := mat.Col(nil, j, x)
		variance := f.GetProblem().GetSpectrum().GetValues()[j]
		within(t, fmt.Sprint(allLaws[j], " mean"), stat.Mean(column, nil)/math.Sqrt(variance), 0, 0.013)
		near(t, fmt.Sprint(allLaws[j], " variance"), stat.Variance(column, nil), variance, 0.03)
		near(t, fmt.Sprint(allLaws[j], " kurtosis"), 3+stat.ExKurtosis(column, nil), kurtosis, 0.07)
		within(t, "correlation with the next", stat.Correlation(column, mat.Col(nil, (j+1)%5, x), nil), 0, 0.013)
	}
}

func TestErrorsESSAndDivergedComeFromTheRepeats(t *testing.T) {
	f := riskFamily(12, 40, replacement, 20, 1500)
	r := &pb.Rule{Eta: 0.1}
	f.Problem.Spectrum = NewVector(powerLaw(40, 0))
	ds := Prepare(f.GetProblem(), 0, nil)
	split := false
	for ; !split && r.GetEta() < 0.25; r.Eta *= 1.01 {
		points := RiskCurve(f, []Outcome{outcome(t, ds, f, r, 0, 45)})
		var q []float64
		overflowed := uint64(0)
		for repeat := range uint64(45) {
			q = append(q, repeatValue(t, ds, f, r, repeat, 0))
			w := naiveOf(ds).train(r, rowsOf(f, repeat, 1500), 1)
			if !(naiveOf(ds).risk(w, make([]float64, 40)) < math.Inf(1)) {
				overflowed++
			}
		}
		near(t, "risk_se", points[0].Risk.SE, stat.StdDev(q, nil)/math.Sqrt(45), 1e-12)
		near(t, "ess", points[0].ESS, floats.Sum(q)*floats.Sum(q)/floats.Dot(q, q), 1e-12)
		split = 5 < overflowed && overflowed < 40
		if split && !math.IsInf(points[1].GD.Value, 1) {
			// One may overflow in one form only.
			within(t, "diverged", float64(points[1].Diverged), float64(overflowed), 1)
			if !math.IsInf(points[1].Risk.Value, 1) || !math.IsNaN(points[1].Risk.SE) {
				t.Errorf("a diverged cell has risk %v", points[1].Risk)
			}
			return
		}
	}
	t.Fatal("no step size made some of the repeats overflow while GD held")
}

func TestEveryCyclicRepeatIsCountedAsDiverged(t *testing.T) {
	got := riskPoints(t, riskFamily(4, 8, pb.Sampling_SAMPLING_CYCLIC, 1000), &pb.Rule{Eta: 100}, 100)[0].Diverged
	if got != 100 {
		t.Errorf("diverged = %d, want 100", got)
	}
}

func TestNothingToLearnIsNoDivergence(t *testing.T) {
	f := riskFamily(4, 2, replacement, 5000)
	f.Problem.NoiseSd = 0
	f.Problem.PriorSd = 0
	near(t, "risk", riskPoints(t, f, &pb.Rule{Eta: 10}, 3)[0].Risk.Value, 0, 0)
}

func TestTheoryAgainstDenseFormulas(t *testing.T) {
	const n, d, eta, steps = 7.0, 12, 0.3, 50.0
	f := riskFamily(n, d, replacement, steps)
	f.Problem.NoiseSd = 0.5
	f.Problem.PriorSd = 2
	ds := Prepare(f.GetProblem(), 0, nil)
	p := naiveOf(ds)
	got := outcome(t, ds, f, &pb.Rule{Eta: eta}, 0, 0).Exact.GetRisk()

	// GD is linear in y, and column i of F is where it takes the i-th unit vector.
	var bias, variance float64
	for i := range int(n) {
		unit := naive{p.x, p.h, make([]float64, n), p.wstar}
		unit.y[i] = 1
		variance += 0.25 * p.risk(unit.descend(&pb.Rule{Eta: eta}, steps), make([]float64, d))
	}
	for j := range d {
		unit := naive{p.x, p.h, mat.Col(nil, j, p.x), make([]float64, d)}
		unit.wstar[j] = 1
		bias += 4 * p.risk(unit.descend(&pb.Rule{Eta: eta}, steps), unit.wstar)
	}
	solve := func(ridge float64) []float64 {
		var a mat.Dense
		var dual, w mat.VecDense
		a.Mul(p.x, p.x.T())
		a.Add(&a, mat.NewDiagDense(n, slices.Repeat([]float64{ridge}, n)))
		if err := dual.SolveVec(&a, mat.NewVecDense(n, p.y)); err != nil {
			t.Fatal(err)
		}
		w.MulVec(p.x.T(), &dual)
		return w.RawVector().Data
	}
	near(t, "gd_bias", got.GetGdBias()[0], bias, 1e-10)
	near(t, "gd_variance", got.GetGdVariance()[0], variance, 1e-10)
	near(t, "ridge_risk", got.GetRidgeRisk()[0], p.risk(solve(n/(eta*steps)), p.wstar), 1e-10)
	near(t, "min_norm_risk", got.GetMinNormRisk(), p.risk(solve(0), p.wstar), 1e-9)

	// The bounds as the paper prints them.
	spectrum := append(powerLaw(d, -2), 0)
	logN := math.Log(n)
	w := solve(0)
	trace := floats.Sum(spectrum)
	spread := math.Pow(logN, 2.5) / math.Sqrt(n)
	fluctuation := math.Inf(1)
	k := -1
	for i := range spectrum {
		tail := floats.Sum(spectrum[i:])
		fluctuation = min(fluctuation, (math.Log(steps)*(trace*logN/steps+float64(i)*spread/steps)+spread*eta*tail)*
			min(floats.Dot(w, w), steps*eta*floats.Dot(p.y, p.y)/n))
		if k < 0 && n*spectrum[i] <= n/(eta*steps)+tail {
			k = i
		}
	}
	tail := floats.Sum(spectrum[k:])
	level := n/(eta*steps) + tail
	gd := 4*(level*level/(n*n)*floats.Sum(powerLaw(k, 2))+tail) +
		0.25*(float64(k)/n+n/(level*level)*floats.Dot(spectrum[k:], spectrum[k:]))
	near(t, "k_star", got.GetKStar()[0], float64(k), 0)
	near(t, "bound_gd", got.GetBoundGd()[0], gd, 1e-12)
	near(t, "bound_fluctuation", got.GetBoundFluctuation()[0], fluctuation, 1e-9)
	near(t, "bound_sgd", got.GetBoundSgd()[0],
		gd+(4*trace+0.25)*eta*(math.Log(steps)*(trace*logN+float64(k)*spread)+spread*steps*eta*tail), 1e-12)
}

func TestGDKeepsItsDigitsOverManyTinySteps(t *testing.T) {
	f := riskFamily(0, 1, fresh, 1e12)
	f.Problem.Wstar = NewVector([]float64{1})
	near(t, "gd_risk",
		riskPoints(t, f, &pb.Rule{Eta: 1e-12}, 0)[0].GD.Value, math.Exp(2e12*math.Log1p(-1e-12))/2, 1e-12)
}

func TestTwoStandardErrorsCoverTheExactRisk(t *testing.T) {
	const seeds = 400
	r := &pb.Rule{Eta: 0.1}
	for _, datasets := range []uint32{1, 40} {
		covered := 0
		for seed := range uint64(seeds) {
			f := riskFamily(8, 16, replacement, 30)
			repeats := uint64(200)
			if datasets > 1 {
				f = riskFamily(0, 8, fresh, 30)
				repeats = 8
			}
			f.Problem.Seed = seed
			var all []Outcome
			for k := range datasets {
				all = append(all, outcome(t, Prepare(f.GetProblem(), k, nil), f, r, k, repeats))
			}
			p := RiskCurve(f, all)[0]
			if datasets > 1 {
				// The error now includes the draw of w*. The risk is linear in each w*_i², whose mean is 1.
				f.Problem.Wstar = NewVector(slices.Repeat([]float64{1}, 8))
				p.Exact = riskPoints(t, f, r, 0)[0].Exact
			}
			if math.Abs(p.Risk.Value-p.Exact) <= 2*p.Risk.SE {
				covered++
			}
		}
		t.Logf("%d datasets: %d of %d", datasets, covered, seeds)
		within(t, fmt.Sprint("coverage with ", datasets, " datasets"), float64(covered)/seeds, 0.95, 0.03)
	}
}
