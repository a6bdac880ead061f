package grid

import (
	"strings"
	"testing"

	"github.com/sgdsweep/sgdsweep/proto/program"
)

const (
	tunedGrid = "sampling: fresh, d: [3, 6], c: [0.1, 0.5], eta: c/trace, t: [4, 8]"
	stepsGrid = "sampling: fresh, d: 3, schedule: [constant, linear], horizon: [9, 30], eta: [0.1, 0.2], t: horizon"
	sizeGrid  = "n: [4, 8], d: 2*n, sampling: [cyclic, shuffle-once], eta: [0.1, 0.2], t: [4, 8]"
	momenta   = "cases: [{label: SGD, beta: 0}, {label: Heavy (ball), beta: 1 - eta}]"
)

func withFigure(grid, figure string, rest ...string) string {
	return risk(grid, append([]string{"figures: {f: {" + figure + "}}"}, rest...)...)
}

func TestAxesSeparateCurvesUnlessXOrBestUsesThem(t *testing.T) {
	for _, c := range []struct{ text, separating, over string }{
		{withFigure(tunedGrid, "y: risk"), "d c", ""},
		{withFigure(tunedGrid, "x: t*d, y: risk, best: {over: [d, gamma]}"), "", "d c eta"},
		{withFigure(tunedGrid, "x: t*d, y: risk, colour: d"), "d c", ""},
		{withFigure(tunedGrid, "x: eta, y: risk"), "d t", ""},
		{withFigure(tunedGrid, "y: risk, colour: eta"), "d eta", ""},
		{withFigure(tunedGrid, "y: risk, best: {over: [eta, beta]}"), "d", "c eta"},
		{withFigure(stepsGrid, "x: horizon, y: risk, best: {over: eta}"), "schedule", "eta"},
		{withFigure(stepsGrid, "y: risk"), "schedule eta", ""},
		{withFigure(sizeGrid, "x: d, y: t, best: {over: [eta, t], by: risk}"), "sampling", "eta t"},
		{withFigure(sizeGrid, "table: best, x: n, y: eta"), "sampling method", ""},
		{withFigure(sizeGrid, "table: complexity, x: target, y: t"), "n sampling method", ""},
		{withFigure(sizeGrid, "table: datasets, y: risk, where: n == 4", "datasets: 2"), "n sampling eta dataset", ""},
		{withFigure(tunedGrid, "y: risk, best: {over: eta}", momenta), "d label", "c eta"},
		{withFigure(tunedGrid, "y: risk, best: {over: label}", momenta), "d c", "label"},
	} {
		f := load(t, Source{}, c.text).GetFigures()[0]
		separating := strings.Join(f.GetSeparating(), " ")
		if over := strings.Join(f.GetBest().GetOver(), " "); separating != c.separating || over != c.over {
			t.Errorf("%s\nseparated by %q and over %q, want %q and %q", c.text, separating, over, c.separating, c.over)
		}
	}
}

func TestConditionsCompareWordsAndFoldDefaults(t *testing.T) {
	row := map[string]string{"sampling": "shuffle-once", "label": "Heavy (ball)"}
	for condition, want := range map[string]float64{
		"sampling == shuffle-once":                       1,
		"cyclic == sampling":                             0,
		"sampling != fresh and sampling == shuffle_once": 1,
		`label == "heavy (ball)"`:                        1,
		"label != sgd and batch == 1":                    1,
		"label == SGD or law == gaussian":                1,
	} {
		text := withFigure(sizeGrid, "y: risk, panel: n, where: "+condition, momenta)
		where := load(t, Source{}, text).GetFigures()[0].GetWhere()
		var inputs [][]float64
		for _, in := range where.GetInputs() {
			holds := []float64{0}
			if row[in.GetColumn()] == in.GetWord() {
				holds[0] = 1
			}
			inputs = append(inputs, holds)
		}
		got := []float64{-1}
		program.NewEvaluator(where.GetProgram(), 1).Run(got, inputs...)
		if got[0] != want {
			t.Errorf("%s is %v, want %v", condition, got[0], want)
		}
	}
}

func TestRatesAndLogarithmsGetLinearAxes(t *testing.T) {
	for y, linear := range map[string]bool{"exact_log10_distance": true, "ess": false, "ess, yscale: linear": true} {
		f := load(t, Source{}, mixing("d: 2, eta: 0.1, t: [1, 9]", "figures: {f: {y: "+y+"}}")).GetFigures()[0]
		if f.GetYAxis().GetLinear() != linear || f.GetXAxis().GetLinear() {
			t.Errorf("y: %s has the axes %v and %v", y, f.GetXAxis(), f.GetYAxis())
		}
	}
}

func TestFaultyFiguresAreRefusedWithTheWayOut(t *testing.T) {
	const wide = "n: 4, d: 2, eta: {from: 0.01, to: 0.2, points: 13}, t: [1, 2]"
	const unlabelled = "cases: [{beta: 0}, {beta: 1 - eta}]"
	for text, want := range map[string]string{
		risk(sizeGrid, "figures: {../f: {y: risk}}"):                  "letters, digits, - and _",
		risk(sizeGrid, "figures: {f: {y: risk}, F: {y: risk}}"):       "given twice",
		withFigure(sizeGrid, "x: t"):                                  "has no y",
		withFigure(sizeGrid, "y: risk, colur: n"):                     "did you mean colour?",
		withFigure(sizeGrid, "y: rsik"):                               `y uses "rsik"`,
		withFigure(sizeGrid, "y: risk, table: bests"):                 "did you mean best?",
		withFigure(sizeGrid, "y: gd_bias"):                            "write table: theory",
		withFigure(sizeGrid, "y: test_loss"):                          "does not have",
		withFigure(sizeGrid, "y: risk*trace"):                         "varies and is no column",
		withFigure(sizeGrid, "x: sampling, y: risk"):                  "not a number",
		withFigure(sizeGrid, "y: risk, where: sampling == cycle"):     `never "cycle"`,
		withFigure(sizeGrid, "y: risk, where: sampling > 1"):          "only by == or !=",
		withFigure(sizeGrid, "y: risk, where: n > 9"):                 "holds for no row",
		withFigure(sizeGrid, "y: risk, best: eta"):                    "best: {over: eta}",
		withFigure(sizeGrid, "y: risk, colour: risk"):                 "not an axis",
		withFigure(sizeGrid, "y: risk, colour: n, dash: n"):           "keep one",
		withFigure(sizeGrid, "y: risk, guides: 1/t"):                  "write a formula of x",
		withFigure(sizeGrid, "y: risk, ylim: [0, 1]"):                 "yscale: linear",
		withFigure(sizeGrid, "y: risk, size: [800, 600]"):             "give inches",
		withFigure(sizeGrid, "y: risk, fit: {from: 9, to: 1}"):        "from must be below to",
		withFigure(sizeGrid, "x: t/n, y: risk"):                       "t/n = 1, for n = 4 and 8; put n under",
		withFigure(wide, "y: risk"):                                   "eta has 13 values",
		withFigure(tunedGrid, "y: ess, best: {over: c}", unlabelled):  "give each case a label",
		withFigure(sizeGrid, "y: [risk, ess, gd_risk], dash: eta"):    "eta has 2 values",
		withFigure(sizeGrid, `y: risk, title: "clear\e[2J a screen"`): "control characters",
	} {
		_, _, err := Load(Source{Name: "s.yaml", Text: strings.NewReader(text)})
		if err == nil || !strings.HasPrefix(err.Error(), "s.yaml:3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want line 3 and %q", text, err, want)
		}
	}
}

func TestAnExampleLosesAFigureThatSetMakesImpossible(t *testing.T) {
	text := strings.NewReader(withFigure(sizeGrid, "y: risk, where: n == 4"))
	sweep, _, err := Load(Source{Name: "example:e", Text: text, Overrides: []string{"grid.n=5"}})
	if err != nil || len(sweep.GetFigures()) != 0 || len(sweep.GetDataWarnings()) != 1 {
		t.Errorf("got %v, the figures %v and the warnings %q", err, sweep.GetFigures(), sweep.GetDataWarnings())
	}
}

func TestAFaultyFigureIsBlamedOnTheLineOfItsKey(t *testing.T) {
	const start = "figures:\n  f:\n    y: risk\n    panel: n\n    "
	for key, want := range map[string]string{
		"x: 1 + 0*t":                    "s.yaml:4: figure f: a curve has two values",
		"where: n > 9":                  "s.yaml:7: figure f: \"n > 9\" holds for no row",
		"dash: n":                       "s.yaml:6: figure f: n is under two",
		"colour:\n    - eta\n    - ess": "s.yaml:9: figure f: colour names ess",
		"best: {over: ess}":             "s.yaml:7: figure f: best names ess",
	} {
		text := risk(sizeGrid, start+key)
		_, _, err := Load(Source{Name: "s.yaml", Text: strings.NewReader(text)})
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
}
