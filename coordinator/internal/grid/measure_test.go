package grid

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/kernel"
	"github.com/sgdsweep/sgdsweep/proto/parameter"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const adaptiveStep = "g = grad(w)\nsize = norm(g)\ntotal = total + size\nw = w - eta*g/total"

// measured is a file of sgd with the measure m on line 4.
func measured(grid, formula string, rest ...string) string {
	return small("t: 9, "+grid, append([]string{"measures:\n  m: " + formula}, rest...)...)
}

var measureExpansions = []struct{ text, want string }{
	{measured("eta: 1, c: [1, 2]", "risk > c", "quantiles: 0.5"), "n,d,eta,c 1,3,1,1 1,3,1,2"},
	{measured("eta: 1", "sum(if(i <= 2, w - wstar, 0)^2)/horizon", "keep: all"), "n,d,eta 1,3,1"},
	{typed("eta: 1, update: [sgd, mine], c: [1, 2]", adaptiveStep, "measures: {m: c*size}"),
		"n,d,eta,update,c 1,3,1,sgd, 1,3,1,mine,1 1,3,1,mine,2"},
	{small("t: 9, keep: [1, 2], measures: [3], quantiles: 1, mod: 2, eta: mod(keep*measures, mod) + quantiles"),
		"n,d,keep,measures,quantiles,mod,eta 1,3,1,3,1,2,2 1,3,2,3,1,2,1"},
	{small("t: 9, c: [1, 2, 3], eta: 5*(c > 1) + 1", "where: if(law == gaussian, c, 0) != 2"),
		"n,d,c,eta 1,3,1,1 1,3,3,6"},
}

func TestMeasuresAndConditionsGiveTheirCells(t *testing.T) {
	for _, c := range measureExpansions {
		sweep := load(t, Source{}, c.text)
		if err := parameter.Check(sweep, nil); err != nil || rows(sweep) != c.want {
			t.Errorf("%s\n got %s, %v\nwant %s", c.text, rows(sweep), err, c.want)
		}
	}
}

func TestAMeasureHasTheConstantsOfItsCell(t *testing.T) {
	sweep := load(t, Source{}, measured("eta: [1, 2], beta: [0, 0.5], ridge: [0, 3]", "beta + ridge + sum(i)"))
	if len(sweep.GetFamilies()) != 4 {
		t.Errorf("got %d families", len(sweep.GetFamilies()))
	}
	for _, c := range sweep.GetCells() {
		var b program.Builder
		want := b.Program(b.Constant(c.GetRule().GetBeta() + c.GetRule().GetRidge() + 6))
		got := sweep.GetFamilies()[c.GetFamily()].GetMeasures().GetMeasures()[0].GetProgram()
		if !proto.Equal(got, want) {
			t.Errorf("%v has %v", c.GetRule(), got)
		}
	}
}

func TestMeasuresKeepTheirNamesInAnUpdateOfTheirOwn(t *testing.T) {
	const grid = "eta: 1, update: [sgd, mine], sampling: fresh"
	const measures = "measures: {a: eta/size, b: 'w - g[2]', c: train_loss, e: result}"
	sweep := load(t, Source{}, typed(grid, adaptiveStep, measures))
	if err := parameter.Check(sweep, nil); err != nil {
		t.Fatal(err)
	}
	for k, want := range []string{"---v", "nv-v"} {
		got := ""
		for _, m := range sweep.GetFamilies()[k].GetMeasures().GetMeasures() {
			switch {
			case m.GetProgram() == nil:
				got += "-"
			case m.GetVector():
				got += "v"
			default:
				got += "n"
			}
		}
		if got != want {
			t.Errorf("family %d has the measures %s", k, got)
		}
	}
	f := sweep.GetFamilies()[1]
	plain := load(t, Source{}, typed(grid, adaptiveStep)).GetFamilies()[1]
	states := f.GetMeasures().GetUpdate().GetVector() // w, size, g and total
	if !proto.Equal(f.GetUpdate(), plain.GetUpdate()) || !slices.Equal(states, []bool{true, false, true, false}) {
		t.Errorf("got %v", f)
	}
	var b program.Builder
	want := b.Program(b.Apply(pb.Operation_OPERATION_DIVIDE, b.Input(program.Eta), b.Input(program.FirstState+1)))
	if got := f.GetMeasures().GetMeasures()[0].GetProgram(); !proto.Equal(got, want) {
		t.Errorf("eta/size is %v", got)
	}
	if w := sweep.GetDataWarnings(); len(w) != 1 || !strings.Contains(w[0], "measure c is empty in every cell") {
		t.Errorf("got the warnings %q", w)
	}
	renamed := load(t, Source{}, typed(grid, adaptiveStep, strings.Replace(measures, "a:", "z:", 1), "keep: 3"))
	if kernel.FamilyID(renamed.GetFamilies()[1], 1) != kernel.FamilyID(f, 1) {
		t.Error("a new name gives a new family")
	}
}

func TestKeepAndQuantilesAreSettled(t *testing.T) {
	for keys, want := range map[string]string{
		"": "0 []", "keep: 7": "7 []", "keep: 1e6": "100 []", "keep: ALL\nrepeats: 5": "5 []",
		"quantiles: [0.9, 1/2, 0.9]":                          "100 [0.5 0.9]",
		"quantiles: {from: 0.1, to: 0.3, step: 0.1}\nkeep: 9": "9 [0.1 0.2 0.3]",
	} {
		sweep := load(t, Source{}, small("t: 9, eta: 1", keys))
		if got := fmt.Sprint(sweep.GetKeep(), sweep.GetQuantiles()); got != want {
			t.Errorf("%s gives %s", keys, got)
		}
	}
	tuning := load(t, Source{Tuning: true}, measured("eta: 1, c: [1, 2]", "risk > c", "keep: 5"))
	if len(tuning.GetCells()) != 1 || tuning.GetFamilies()[0].GetMeasures() != nil || tuning.GetKeep() != 0 {
		t.Errorf("tuning got %v", tuning)
	}
}

func TestSchedulesWithConditionsAreProvedAtAnyHorizon(t *testing.T) {
	for _, formula := range []string{
		"if(step <= 1000, step/1000, 1000/step)", "1 - mod(step - 1, 100)/100", "if(mod(step, 2) == 0, 1, 0.5)",
		"if(step > 1, 1/(step - 1), 1)", "(step < 5e11 or step == 7e11)", "mod(step, 4e11)/(4e11 - 1)",
	} {
		load(t, Source{}, small("t: 1e12, eta: 1, average: '"+formula+"'"))
	}
}

func TestMistakesInMeasuresHaveTheirLineAndAWayOut(t *testing.T) {
	plain := func(rest ...string) string { return small("t: 9, eta: 1", rest...) }
	two := "updates: {a: [p = grad(w), s = 1, w = w - p], b: [p = 1, q = grad(w), w = w - q]}"
	var lines, reads []string
	for k := range program.MaxVectors {
		lines = append(lines, fmt.Sprintf("v%d = w*%[1]d", k))
		reads = append(reads, fmt.Sprint("v", k))
	}
	for _, c := range []struct{ text, want string }{
		{measured("eta: 1", "norm(w - wsta)"), `:4: measure m: "wsta" is not defined; write wstar`},
		{measured("eta: 1", "eta/total"), "assign it in an update, or add it to the grid"},
		{measured("eta: 1", "w[4]"), ":4: measure m: there is no coordinate 4; they are the whole numbers"},
		{measured("eta: 1", "w[0]"), "there is no coordinate 0"},
		{measured("eta: 1", "risk[1]"), "risk is a number"},
		{measured("eta: 1", "norm(grad(w))"), "write fullgrad(w)"},
		{measured("eta: 1", "risk*t"), "the number of the update is step"},
		{measured("eta: 1", "[1, 2]"), "give it one formula"},
		{measured("eta: 1, c: 1/0", "c"), "c is +Inf"},
		{measured("eta: 1, m: 1", "m"), ":4: a measure cannot be named m, which is an axis"},
		{measured("eta: m_se, m_se: 1", "1"), ":2: an axis cannot be named m_se"},
		{measured("eta: step, step: 1", "1"), ":2: an axis cannot be named step"},
		{measured("eta: 1", "1", "  k: 2*m"), ":5: measure k: it reads the measure m"},
		{measured("eta: 1", "1", "  m_se: 1"), ":5: a measure cannot be named m_se"},
		{measured("eta: 1", "1", "  m_q2_5_se: 1", "quantiles: 0.025"), ":5: a measure cannot be named m_q2_5_se"},
		{measured("eta: 1", "norm(p)*q*s", two), "no one update assigns all of p, q, s"},
		{measured("eta: 1", "p", two), "a number under one of the updates a and b"},
		{plain("measures: {gd_risk: 1}"), "which is a column of the tables"},
		{plain("measures: {batch: 1}"), "which is a parameter"},
		{plain("measures: {my name: 1}"), "cannot name a measure"},
		{plain("measures: [risk]"), ":3: measures must be a map"},
		{plain("quantiles: [0.5, 90]"), ":3: a quantile is 90; it must be above 0 and below 1"},
		{plain("quantiles: 0"), "a quantile is 0"},
		{plain("quantiles: 1"), "a quantile is 1"},
		{plain("quantiles: 0.5", "keep: 0"), ":4: keep is 0"},
		{plain("keep: -1"), "or keep: all"},
		{plain("repeats: 1e9", "quantiles: 0.5", "datasets: 2"), ":4: keeping 1000000000 repeats"},
		{measured("eta: 1", "1", "repeats: 1e9", "keep: 33333334"), "write keep: 33333333 or less"},
		{small("t: 9, eta: repeat, repeat: 1", "keep: 1"), "cannot be named repeat"},
		{risk("d: 1e6, n: 1, eta: 1, t: {from: 1, to: 101, step: 1}", "measures: {m: w}"), "checkpoints to 100"},
		{small("t: 9, eta: 1, measures: {m: w}"), "measures is a top-level key"},
		{small("t: 9, eta: 1", "where: if(law, 1, 0)"), "law is a word"},
		{
			typed("eta: 1, update: mine", plainStep+"\n"+strings.Join(lines, "\n"),
				"measures: {m: "+strings.Join(reads, "+")+"}"),
			":4: update mine: with the names that the measures read, it keeps 13 vectors",
		},
		{mixing("d: 1, eta: 1, t: 1", "keep: 1"), ":3: keep belongs to the risk experiment: mixing"},
		{mixing("d: 1, eta: 1, t: 1", "measures: {m: w}"), ":3: measures belongs to the risk experiment: mixing"},
	} {
		_, _, err := Load(Source{Name: "s.yaml", Text: strings.NewReader(c.text)})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s\n got %v\nwant %s", c.text, err, c.want)
		}
	}
}

// FuzzMeasure requires of any text either an error with its place or a measure that a worker accepts.
func FuzzMeasure(f *testing.F) {
	f.Add("norm(fullgrad(result) - wstar)*c + risk/train_loss")
	f.Add("if(c, 1, g)^c*(w[d] > 0 or not size) + sum(mod(i, 2)*exp(w))")
	f.Add("if(step, eta, beta)/sum(spectrum*i)")
	f.Fuzz(func(t *testing.T, formula string) {
		text := typed("eta: 1, update: [sgd, mine], c: [0, 1], beta: c", adaptiveStep, "measures:\n  m: "+formula)
		sweep, _, err := Load(Source{Name: "s.yaml", Text: strings.NewReader(text)})
		if err == nil {
			if err := parameter.Check(sweep, nil); err != nil {
				t.Fatal(err)
			}
		} else if !strings.HasPrefix(err.Error(), "s.yaml:") {
			t.Fatal(err)
		}
	})
}
