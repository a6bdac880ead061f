package grid

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/proto/parameter"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// methodExpansions has the rows of files with a start, a law of noise or a batch that changes, and of files that have
// the same names as their own.
var methodExpansions = []struct {
	text, want string
	families   int
}{
	{small("t: 9, eta: 1, start: [0, 0*i, 1/i]"), "1,3,1,0 1,3,1,0*i 1,3,1,1/i", 2},
	{small("t: 9, eta: 1", "cases: [{}, {noise_law: Gaussian}, {noise_law: student(k), k: [1, 2]}]"),
		"1,3,1,gaussian, 1,3,1,student(k),1 1,3,1,student(k),2", 3},
	{small("t: 9, eta: 1, noise_law: [uniform, laplace, uniform()]", "where: noise_law != laplace"),
		"1,3,1,uniform 1,3,1,uniform()", 2},
	{small("t: 9, eta: 1, batch: [2, 2 + floor(step/10), step]"), "1,3,1,2 1,3,1,2 + floor(step/10) 1,3,1,step", 2},
	{small("t: 9, eta: noise_law, noise_law: [1, 2]"), "1,3,1,1 1,3,2,2", 1},
	{small("t: 9, eta: 1, step: [1, 2], batch: 2*step"), "1,3,1,1,2 1,3,1,2,4", 2},
	{typed("eta: 1, update: mine, x: 2, mean: 3", "loss = x\nnoise_law = mean\n"+plainStep+"*loss*noise_law"),
		"1,3,1,mine,2,3", 1},
}

func families(t *testing.T, text string) []*pb.Family {
	t.Helper()
	sweep := load(t, Source{}, text)
	if err := parameter.Check(sweep, nil); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return sweep.GetFamilies()
}

func TestStartsLawsAndBatchesAreAxes(t *testing.T) {
	for _, c := range methodExpansions {
		_, got, _ := strings.Cut(rows(load(t, Source{}, c.text)), " ")
		if n := len(families(t, c.text)); got != c.want || n != c.families {
			t.Errorf("%s\n got %s in %d families\nwant %s", c.text, got, n, c.want)
		}
	}
	plain := families(t, small("t: 9, eta: 1"))[0]
	got := families(t, small("t: 9, eta: 1, start: 0, noise_law: gaussian, batch: step^0"))[0]
	if !proto.Equal(got, plain) {
		t.Errorf("the defaults, spelt out, give %v", got)
	}
}

func TestDrawsAndMeansCompileToTheirEquations(t *testing.T) {
	var b program.Builder
	add := func(x, y program.Value) program.Value { return b.Apply(pb.Operation_OPERATION_ADD, x, y) }
	times := func(x, y program.Value) program.Value { return b.Apply(pb.Operation_OPERATION_MULTIPLY, x, y) }
	w := b.Input(program.FirstState)
	z := add(b.Apply(pb.Operation_OPERATION_NORMALS, b.Constant(0)),
		b.Apply(pb.Operation_OPERATION_NORMALS, b.Constant(1)))
	sample := times(b.Apply(pb.Operation_OPERATION_SAMPLE_INPUT), b.Apply(pb.Operation_OPERATION_SAMPLE_LABEL))
	sample = add(sample, b.Apply(pb.Operation_OPERATION_SAMPLE_GRADIENT, w))
	loss := b.Apply(pb.Operation_OPERATION_MEAN, b.Apply(pb.Operation_OPERATION_SAMPLE_LOSS, w))
	next := add(times(b.Apply(pb.Operation_OPERATION_MEAN, sample), loss),
		times(z, b.Apply(pb.Operation_OPERATION_STUDENT, b.Constant(2), b.Constant(1.5))))
	want := b.Update([]program.State{{Next: next, Vector: true}}, 0)
	got := compiled(t, "", "z = normal(d) + normal(d)\nw = mean(x*y + grad(w))*loss(w) + z*student(d/2)")
	if !proto.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestAChangingBatchIsItsLargestValueAndIsInlined(t *testing.T) {
	const ramp = "1 + mod(step, 7)*step/3"
	steps := []float64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14}
	want := []float64{1, 2, 4, 6, 9, 13, 1, 4, 7, 11, 16, 21, 27, 1}
	for _, f := range families(t, small("t: last, last: [1, 9, 14], eta: 1, schedule: batch, batch: '"+ramp+"'")) {
		last := f.GetCheckpoints()[0]
		if float64(f.GetBatch()) != slices.Max(want[:last]) || !proto.Equal(f.GetSchedule(), f.GetBatchSchedule()) {
			t.Errorf("up to %d the family is %v", last, f)
		}
		if last == 1 {
			continue
		}
		got := make([]float64, len(steps))
		program.NewEvaluator(f.GetBatchSchedule(), len(got)).Run(got, steps)
		if !slices.Equal(got, want) {
			t.Errorf("the batches are %v", got)
		}
	}
	const grid = "eta: 1, update: mine, batch: [2*step, 19 - step]"
	read := families(t, typed(grid, plainStep+"/batch", "measures: {m: batch}"))[1]
	spelt := families(t, typed(grid, plainStep+"/round(19 - step)", "measures: {m: 'round(19 - max(step, 1))'}"))[1]
	if !proto.Equal(read, spelt) {
		t.Errorf("got %v\nwant %v", read, spelt)
	}
}

func TestOnlyAFamilyWithAStartNamesItsWeights(t *testing.T) {
	text := typed("eta: 1, update: mine, start: [0, 1]", "m = m + grad(w)\nw = w - m\nresult = result + m",
		"measures: {size: norm(m)}")
	for k, f := range families(t, text) {
		got := []uint32{f.GetUpdate().GetWeights(), f.GetMeasures().GetUpdate().GetWeights()}
		if want := [][]uint32{{0, 0}, {1, 2}}[k]; !slices.Equal(got, want) {
			t.Errorf("family %d has the weights %v, want %v", k, got, want)
		}
	}
	f := families(t, small("t: 9, eta: 1, latent: 8, start: i", "model: random-features"))[0]
	if !slices.Equal(f.GetStart().GetValues(), []float64{1, 2, 3}) {
		t.Errorf("with random features the start is %v", f.GetStart())
	}
}

func TestMistakesInMethodsHaveTheirLineAndAWayOut(t *testing.T) {
	second := func(line string) string { return typed("eta: 1, update: mine", "z = normal()\n"+line) }
	grid := func(more string, rest ...string) string { return small("t: 9, eta: 1, "+more, rest...) }
	const model = "model: random-features"
	for _, c := range []struct{ text, line, want string }{
		{second("w = w - x"), "6", "only inside an update's mean"},
		{second("w = w - grad(w) + sqrt(eta)*z"), "6", "write normal(d)"},
		{second("w = w - grad(w) + student(d - 3, d)"), "6", "the df of student is 0"},
		{second("w = w - grad(w) + student(step, d)"), "6", "the same at every draw"},
		{second("w = w - grad(w) + student(i, d)"), "6", "a vector; write a number"},
		{second("w = w - grad(w) + normal(0, 1)"), "6", "normal(d) for a vector"},
		{second("w = w - mean(x*normal())"), "6", "cannot hold a draw"},
		{second("w = w - mean(x - mean(x))"), "6", "cannot hold another"},
		{second("w = w - mean(fullgrad(x))"), "6", "take the mean first"},
		{second("y = mean(y)\n" + plainStep), "6", "has its own y"},
		{second("w = w + normal(d)"), "4", "no call of grad, mean or fullgrad"},
		{grid("noise_law: ternary"), "2", "use one of gaussian, rademacher, uniform, laplace, or"},
		{grid("noise_law: 2"), "2", "a formula of draws"},
		{grid("noise_law: 'if(d > 5, normal(), 1)'"), "2", "it draws nothing"},
		{grid("noise_law: student(-d)"), "2", "the df of student is -3"},
		{grid("noise_law: normal(d)"), "2", "one number; write normal()"},
		{grid("noise_law: laplace, latent: 4", model), "2", "cannot be set with model"},
		{grid("noise_sd: normal()"), "2", "a function of noise_law"},
		{grid("start: spectrum, latent: 4", model), "2", "a formula of i and numbers"},
		{grid("start: wstar"), "2", "wstar is missing"},
		{grid("batch: 5 - step"), "2", "batch is 0 at step 5"},
		{grid("batch: 10^step"), "2", "batch is 10000000 at step 7"},
		{grid("batch: step, ridge: 1/batch"), "2", "only schedule, average, updates and measures can"},
		{grid("batch: step/horizon + 1, horizon: 5"), "2", "past the horizon"},
		{grid("ridge: 0", "measures: {m: loss(w)}"), "3", "a measure has no batch"},
		{mixing("d: 2, t: 9, eta: 1, batch: step"), "2", "belongs to the risk experiment"},
		{mixing("d: 2, t: 9, eta: 1, noise_law: laplace"), "2", "belongs to the risk experiment"},
	} {
		_, _, err := Load(Source{Name: "s.yaml", Text: strings.NewReader(c.text)})
		if err == nil || !strings.HasPrefix(err.Error(), "s.yaml:"+c.line+":") ||
			!strings.Contains(err.Error(), c.want) {
			t.Errorf("%s\n got %v\nwant line %s and %s", c.text, err, c.line, c.want)
		}
	}
}

func TestASweepThatNoFileGivesIsRefused(t *testing.T) {
	text := typed("eta: 1, update: mine, start: 1, batch: step, noise_law: student(3)", "w = mean(x)")
	for want, spoil := range map[string]func(*pb.Family){
		"value of one sample":   func(f *pb.Family) { f.Update.Next[0] = 0 },
		"weights are state 5":   func(f *pb.Family) { f.Update.Weights = 5 },
		"from 1 to batch = 8":   func(f *pb.Family) { f.Batch = 8 },
		"both noise_law":        func(f *pb.Family) { f.Problem.NoiseLaw = pb.Law_LAW_LAPLACE },
		"number 5 of its enum":  func(f *pb.Family) { f.Problem.NoiseLaw = pb.Law_LAW_TERNARY },
		"leave it unset":        func(f *pb.Family) { f.Problem.NoiseLaw = pb.Law_LAW_GAUSSIAN },
		"the number of a draw":  func(f *pb.Family) { f.Problem.NoiseFormula.Instructions[0].Number = -1 },
		"batch_schedule: it ha": func(f *pb.Family) { f.BatchSchedule = &pb.Program{} },
	} {
		sweep := load(t, Source{}, text)
		spoil(sweep.GetFamilies()[0])
		if err := parameter.Check(sweep, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
