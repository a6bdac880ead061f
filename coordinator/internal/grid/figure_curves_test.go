package grid

import (
	"strings"
	"testing"
)

func TestImpossibleBandsGroupsTailsAndRatiosAreRefused(t *testing.T) {
	const tail = "table: runs, x: risk, y: survival, "
	for figure, want := range map[string]string{
		"y: risk, band: risk":                                   "a formula for each of its two edges",
		"y: risk, band: [risk, rsik]":                           `band uses "rsik"`,
		"y: risk, group: risk":                                  "not an axis",
		"y: risk, group: eta, colour: eta":                      "keep one",
		"table: runs, y: risk, group: repeat":                   "limit of 200 curves",
		"x: risk, y: survival":                                  "write table: runs",
		"table: runs, y: survival":                              "as in x: risk",
		"table: runs, x: risk, y: 1 - survival":                 "write y: survival",
		tail + "best: {over: eta}":                              "remove best",
		tail + "band: [risk, 2*risk]":                           "remove band",
		"y: risk, relative_to: cyclic":                          "as in relative_to: {update: sgd}",
		"y: risk, relative_to: {n: [4, 8]}":                     "give one value",
		"y: risk, relative_to: {n: 5}":                          "such as 4, 8",
		"y: risk, relative_to: {risk: 1}":                       "not an axis",
		"y: risk, relative_to: {t: 4}":                          "which x or best uses",
		"y: risk, relative_to: {eta: 0.1}, best: {over: eta}":   "which x or best uses",
		"y: risk, relative_to: {n: 4}, where: n == 8":           "finds no curve with n = 4",
		"y: risk, best: {over: eta, show: [true], by: gd_risk}": "show",
	} {
		text := withFigure(sizeGrid, figure, "repeats: 300", "keep: all")
		_, _, err := Load(Source{Name: "s.yaml", Text: strings.NewReader(text)})
		if err == nil || !strings.HasPrefix(err.Error(), "s.yaml:3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want line 3 and %q", figure, err, want)
		}
	}
}

func TestAReferenceNeedNotShareWhatOnlyItsRivalsVary(t *testing.T) {
	const cases = "cases: [{label: SGD, beta: 0}, {label: Momentum, beta: [0.5, 0.9]}]"
	for _, reference := range []string{"label: sgd", "beta: 0"} {
		text := withFigure(tunedGrid, "y: risk, best: {over: eta}, relative_to: {"+reference+"}", cases)
		if f := load(t, Source{}, text).GetFigures()[0]; len(f.GetRelativeTo()) != 1 {
			t.Errorf("%s gives the reference %v", reference, f.GetRelativeTo())
		}
	}
}
