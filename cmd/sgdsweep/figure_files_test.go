//go:build unix

package main

import (
	"math"
	"os"
	"regexp"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
)

const tunedSweep = `experiment: risk
repeats: 8
grid: {sampling: fresh, d: 4, spectrum: 1/i, wstar: 1, batch: [1, 2, 4, 8], eta: [50, 0.03, 0.1, 0.3], t: [10, 40, 160]}
figures:
`

func TestAFiguresPointsAndFitFollowFromTheTable(t *testing.T) {
	l := newLab(t)
	l.write("s.yaml", tunedSweep+`
  tuned: {x: batch, y: [risk, 2*exact_risk], where: t > 10, best: {over: eta}, fit: true}
  none: {x: t, y: risk, where: risk < 0, best: {over: eta}}
  folded: {x: "min(repeats, 1000*eta)", y: exact_risk, where: t == 10}
`)
	l.start("run", "s.yaml", "--out", "o").exit(0, "Slope in figure tuned (risk, t = 40)",
		"figure none has no point: no row meets where: risk < 0", "two values at x = 8; put eta under best")
	points := l.read("o/figures/tuned.csv")
	if got := len(rows(points)); got != 2*2*4 {
		t.Fatalf("%d points, want 16", got)
	}
	for _, steps := range []string{"t=40", "t=160"} {
		for series, column := range map[string]string{"risk": "risk", "2*exact_risk": "exact_risk"} {
			var x, y []float64
			for _, p := range rows(points, steps, "series="+series) {
				var best record
				for _, r := range rows(l.read("o/curves.csv"), steps, "batch="+p["x"]) {
					if best == nil || r.number(column) < best.number(column) {
						best = r
					}
				}
				want := best.number("risk")
				se := best["risk_se"]
				if series != "risk" {
					want = 2 * best.number("exact_risk")
					se = ""
				}
				if p["eta"] != best["eta"] || p.number("y") != want || p["y_se"] != se {
					t.Errorf("the point %v is not of the row %v", p, best)
				}
				x = append(x, math.Log(p.number("x")))
				y = append(y, math.Log(want))
			}
			_, slope := stat.LinearRegression(x, y, nil, false)
			fit := rows(l.read("o/fits.csv"), "figure=tuned", steps, "series="+series)[0]
			if math.Abs(fit.number("slope")-slope) > 1e-12 || fit["points"] != "4" {
				t.Errorf("the fit is %v, want a slope of %g", fit, slope)
			}
		}
	}
}

func TestFigureFilesFollowTheSweepFile(t *testing.T) {
	l := newLab(t)
	l.write("s.yaml", tunedSweep+"  risk: {y: exact_risk, best: {over: eta}, fit: true}\n")
	// Only report writes the files of built-in figures, and so only its page links to them.
	builtInLinks := regexp.MustCompile(`\n<p class="files">(<a href="figures/\w+\.(svg|pdf|png)">[^<]*</a> ){3}</p>`)
	written := func() (all string) {
		for _, extension := range []string{"csv", "svg", "pdf", "png"} {
			all += l.read("o/figures/risk." + extension)
		}
		return all + l.read("o/fits.csv") + builtInLinks.ReplaceAllString(l.read("o/report.html"), "")
	}
	l.ok("run", "s.yaml", "--out", "o")
	first := written()
	for _, command := range []string{"report o", "run s.yaml --out o"} {
		l.ok(strings.Fields(command)...)
		if written() != first || !l.has("o/figures/steps.svg") {
			t.Errorf("%s changes the figure, or leaves no built-in one", command)
		}
		if command == "report o" && !strings.Contains(l.read("o/report.html"), `href="figures/steps.svg"`) {
			t.Error("the page has no link to a built-in figure's file")
		}
	}
	if got := strings.Count(l.read("o/report.html"), `<figure id="risk"`); got != 1 {
		t.Errorf("the page has %d figures named risk", got)
	}

	l.write("s.yaml", tunedSweep+"  other: {y: exact_risk, best: {over: eta}}\n")
	l.write("o/figures/other.pdf", "mine")
	l.start("run", "s.yaml", "--out", "o").exit(2, "other.pdf is in the way")
	must(0, os.Remove(l.path("o/figures/other.pdf")))
	l.write("o/figures/risk.svg", "retouched")
	l.ok("run", "s.yaml", "--out", "o")
	l.holds("o/figures/risk.svg", "retouched")
	if l.has("o/figures/risk.csv") || l.has("o/figures/steps.*") || l.has("o/fits.csv") {
		t.Error("the earlier figures are still there")
	}
	l.ok("merge", "--out", "m", "o")
	l.holds("m/figures/other.csv", l.read("o/figures/other.csv"))
	l.holds("m/figures/other.png", l.read("o/figures/other.png"))
}
