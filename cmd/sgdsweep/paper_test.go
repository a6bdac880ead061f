package main

import (
	"os/exec"
	"strings"
	"testing"
)

func TestLabelsReachFiguresAndLaTeXAsTyped(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.write("s.yaml", `
experiment: risk
repeats: 4
grid: {n: 30, d: 5, noise_sd: 1, t: [10, 100]}
cases:
  - {label: '[a_b] 5% & \x', eta: 0.01}
  - {label: 'η⁻¹ #{~^ 0.123456789', eta: 0.02}
figures:
  f: {y: risk, colour: label, title: '步 $\frac12$', fit: true}
`)
	l.start("run", "s.yaml", "--out", "o").exit(0, `figure f: $\frac12$ stays as typed`, `the fonts lack "步"`)
	if page := l.read("o/report.html"); !strings.Contains(l.read("o/figures/f.svg"), "0.123456789") ||
		strings.Contains(page, "^ 0.1235") {
		t.Error("the number in a label is rounded")
	}
	l.start("export", "o", "--format", "tex").exit(2, "choose csv or latex")
	l.start("export", "o", "--format", "latex", "--table", "nope").exit(2, "choose from curves")
	l.ok("export", "o", "--format", "latex", "-o", "table.tex")
	table := l.read("table.tex")
	if !strings.Contains(table, `a\_b] 5\% \& \textbackslash{}x`) || !strings.Contains(table, ` \pm `) ||
		strings.Contains(table, `risk\_se`) {
		t.Errorf("the table is\n%s", table)
	}
	if _, err := exec.LookPath("pdflatex"); err != nil {
		t.Skip("pdflatex is not installed")
	}
	l.write("paper.tex", `\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}`)
	l.spawn("pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex").exit(0)
}
