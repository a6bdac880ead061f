package grid

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/sgdsweep/sgdsweep/proto/parameter"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

func small(grid string, rest ...string) string { return risk("n: 1, d: 3, "+grid, rest...) }

var stepExpansions = []struct{ text, want string }{
	{small("eta: 1, t: 9, schedule: [Cosine, min(1, step/4)*wsd, 0.50], average: ema(0.9)"),
		"n,d,eta,schedule,average 1,3,1,Cosine,ema(0.9) 1,3,1,min(1, step/4)*wsd,ema(0.9) 1,3,1,0.50,ema(0.9)"},
	{small("eta: 1, t: 9, horizon: [9.6, 20], schedule: [constant, linear]"),
		"n,d,eta,horizon,schedule 1,3,1,,constant 1,3,1,10,linear 1,3,1,20,linear"},
	{small("eta: 1/horizon, t: [1, 4]", "cases: [{average: tail}, {}]"), "n,d,eta,average 1,3,0.25,tail 1,3,0.25,none"},
	{small("eta: 1, t: 1", "cases: [{label: 'A, b'}, {label: =1+1}, {}, {label: 010}]"),
		"n,d,eta,label 1,3,1,A, b 1,3,1,(=1+1) 1,3,1, 1,3,1,010"},
	{small("label: [1, 2.0], eta: label, t: 1"), "n,d,label,eta 1,3,1,1 1,3,2,2"},
	{small("step: 1, cos: 2, sum: 3, tail: 4, linear: 5, x: 6, horizon: 0.5, t: 9, " +
		"eta: step + cos + sum + tail + linear + x + horizon"),
		"n,d,step,cos,sum,tail,linear,x,horizon,eta 1,3,1,2,3,4,5,6,0.5,21.5"},
	{small("k: [1, 2], eta: sum(i^k)*cos(0), t: 1"), "n,d,k,eta 1,3,1,6 1,3,2,14"},
	{small("spectrum: i/sum(i), eta: sum(spectrum*sum(-(-i - 1))), t: 1"), "n,d,spectrum,eta 1,3,i/sum(i),9"},
	{mixing("d: [1, 2, 3], eta: 1, t: 1", "where: sum(i) == 3"), "d,eta 2,1"},
}

func TestStepsSumsAndLabelsInTheColumns(t *testing.T) {
	for _, c := range stepExpansions {
		if got := rows(load(t, Source{}, c.text)); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.text, got, c.want)
		}
	}
}

func TestWordsHaveTheirValues(t *testing.T) {
	for text, want := range map[string]float64{
		"schedule: linear": 0.1, "schedule: cosine": (1 + math.Cos(0.9*math.Pi)) / 2, "schedule: wsd": 0.5,
		"schedule: halving": 1.0 / 32, "schedule: trace/step": 3.0 / 91, "schedule: linear, horizon: 180": 0.5,
		"average: uniform": 1.0 / 91, "average: tail": 1.0 / 41, "average: ema(1 - 1/d)": 1.0 / 3,
	} {
		f := load(t, Source{}, small("eta: 1, t: [1, 100], "+text)).GetFamilies()[0]
		p := f.GetSchedule()
		if p == nil {
			p = f.GetAverage()
		}
		got := []float64{0}
		program.NewEvaluator(p, 1).Run(got, []float64{91})
		if math.Abs(got[0]-want) > 1e-14 {
			t.Errorf("%s is %v at step 91, want %v", text, got[0], want)
		}
	}
}

func TestOnlyWhatLeavesItsRangeByRoundingIsClamped(t *testing.T) {
	for _, c := range []struct {
		text       string
		step, want float64
		clamped    bool
	}{
		{"schedule: 'min(1, 1 - (step - 0.7*horizon)/(0.3*horizon))'", 1024, 0, true},
		{"average: 0.1/(1 - 0.9^step)", 1, 1, true},
		{"average: 1/step - 1/1024 - 9e-10", 1024, 0, true},
		{"schedule: 1 - step/horizon", 1024, 0, false},
		{"average: 1/step", 1, 1, false},
	} {
		sweep := load(t, Source{}, small("eta: [1, 2], t: 1024, "+c.text))
		if err := parameter.Check(sweep, nil); err != nil || len(sweep.GetFamilies()) != 1 {
			t.Fatalf("%s: %d families, %v", c.text, len(sweep.GetFamilies()), err)
		}
		p := cmp.Or(sweep.GetFamilies()[0].GetSchedule(), sweep.GetFamilies()[0].GetAverage())
		got := []float64{0}
		program.NewEvaluator(p, 1).Run(got, []float64{c.step})
		final := p.GetInstructions()[len(p.GetInstructions())-1].GetOperation()
		if got[0] != c.want || (final == pb.Operation_OPERATION_MIN) != c.clamped {
			t.Errorf("%s is %v at step %v, and ends with %v", c.text, got[0], c.step, final)
		}
	}
}

func TestSpellingsOfOneFormulaShareAFamily(t *testing.T) {
	for _, cases := range []string{
		"{}, {schedule: constant}, {schedule: 1}, {schedule: step^0}, {average: ema(0)}, {average: 1}",
		"{schedule: linear}, {schedule: 1-(STEP-1)/100}, {schedule: constant*linear, horizon: 100}",
		"{schedule: 3*step}, {schedule: step*d}, {schedule: sum(1)*step**1}",
		"{average: ema(0.75)}, {average: 1/4}",
	} {
		if got := load(t, Source{}, small("eta: 1, t: 100", "cases: ["+cases+"]")).GetFamilies(); len(got) != 1 {
			t.Errorf("%s: got %v", cases, got)
		}
	}
}

func TestUsualSchedulesPassAtAnyHorizon(t *testing.T) {
	sweep := load(t, Source{}, small("eta: 1, horizon: [0, {from: 1, to: 1e12, points: 40, scale: log}], t: horizon, "+
		"schedule: [linear, cosine, wsd, halving, min(1, step/100)*cosine, 1/sqrt(step), 0.999^step, linear^2, "+
		"1/(1 + exp(step - 50))], average: [uniform, tail, 9/(step + 8), step^-0.7]"))
	if err := parameter.Check(sweep, nil); err != nil {
		t.Error(err)
	}
	last := sweep.GetFamilies()[len(sweep.GetFamilies())-1]
	var b program.Builder
	last.Average = b.Program(b.Input(0))
	if err := parameter.Check(sweep, nil); err == nil || !strings.Contains(err.Error(), "it is 2 at step 2") {
		t.Errorf("an average built by hand: got %v", err)
	}
}

func TestGroupsKeepWhatFeedsASchedule(t *testing.T) {
	for text, want := range map[string]string{
		small("c: 1, eta: c, horizon: 9, t: horizon, schedule: [constant, linear]"): "[c eta] [n]",
		small("eta: 1, horizon: 9, t: horizon, schedule: constant"):                 "[eta horizon] [n]",
		small("c: 1, eta: c, t: 9", "cases: [{label: a}, {schedule: sum(c)/step}]"): "[eta label] [n]",
		small("eta: 1, e: 2, t: e*n, average: tail"):                                "[eta] [n]",
		risk("n: 2, d: n, wstar: 1/sum(i), eta: 1, t: 1"):                           "[eta] [n d]",
	} {
		columns := load(t, Source{}, text).GetColumns()
		names := func(has func(*pb.Column) bool) (list []string) {
			for _, c := range columns {
				if has(c) {
					list = append(list, c.GetName())
				}
			}
			return list
		}
		if got := fmt.Sprint(names((*pb.Column).GetTuning), names((*pb.Column).GetSize)); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestTuningDropsSchedules(t *testing.T) {
	text := small("horizon: [5, 9], t: horizon, schedule: [linear, wsd]", "cases: [{label: a}]")
	if got := rows(load(t, Source{Tuning: true}, text)); got != "n,d 1,3" {
		t.Errorf("got %s", got)
	}
}

func TestStepRefusalsAndGuesses(t *testing.T) {
	with := func(more string) string { return small("eta: 1, t: 1e9, " + more) }
	for _, c := range [][2]string{
		{with("schedule: 123456789 - step"), "schedule is -1 at step 123456790"},
		{with("schedule: 1/(step - 5e8)^2"), "+Inf at step 500000000"},
		{with("schedule: sqrt(7 - step)"), "NaN at step 8"},
		{with("average: step/4"), "average is 1.25 at step 5"},
		{with("average: 1/step + 2e-9"), "average is 1.000000002 at step 1"},
		{with("average: 0.99"), "ema(0.99)"},
		{with("average: true"), "none, tail, uniform"},
		{with("schedule: cosine, horizon: 10"), "past the horizon of 10"},
		{with("schedule: cosin"), "did you mean cosine?"},
		{with("schedule: tail"), "word of average"},
		{with("schedule: ema(0.9)"), "of average alone"},
		{with("schedule: 1/t"), "the update is step"},
		{with("schedule: sum(step)"), "outside any sum"},
		{with("schedule: {from: 1, to: 2, step: 1}"), "not a map or a range"},
		{with("schedule: step, step: 2"), "cannot be named step"},
		{with("average: uniform, tail: 2, ridge: tail"), "cannot be named tail"},
		{with("label: [a, b]"), "one text"},
		{with(`label: "a\e[2J"`), "control characters"},
		{with("lr: 1"), "is eta"},
		{with("momentum: 0.9"), "is beta"},
		{with("sigma: 1"), "noise_sd"},
		{with("optimizer: adam"), "the method is update"},
		{with("weight_decay: 1"), "ridge"},
		{with("epochs: 5"), "t: epochs*n/batch"},
		{small("eta: 0.1/sqrt(t), t: 1"), "schedule: 1/sqrt(step)"},
		{small("eta: 0.1/sqrt(step), t: 1"), "schedule: 1/sqrt(step)"},
		{small("eta: 1, t: horizon, schedule: linear"), "cycle"},
		{mixing("d: sum(i), eta: 1, t: 1"), "cycle"},
		{mixing("d: 1e6, k: {from: 1, to: 1e3, step: 1}, eta: sum(i^-k), t: 1"), "values in all"},
		{mixing("d: 1, eta: 1, t: 1, schedule: cosine"), "one fixed update"},
	} {
		_, _, err := Load(Source{Name: "s.yaml", Text: strings.NewReader(c[0])})
		if err == nil || !strings.HasPrefix(err.Error(), "s.yaml:2: ") || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s\n got %v\nwant %s", c[0], err, c[1])
		}
	}
}
