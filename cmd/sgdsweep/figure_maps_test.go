//go:build unix

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const mapSweep = `experiment: risk
repeats: 0
grid: {sampling: fresh, d: [2, 4], spectrum: 1/i, wstar: 1, batch: [1, 4], eta: [0.01, 0.05, 0.2], t: [10, 100]}
figures:
`

func TestAHeatMapsTilesAreTheBestRowsOfTheTable(t *testing.T) {
	l := newLab(t)
	l.write("s.yaml", mapSweep+
		"  m: {x: t, y: 2*batch, z: exact_risk, best: {over: eta}, zlabel: Least, legend: {d: Size}}")
	l.ok("run", "s.yaml", "--out", "o")
	tiles := rows(l.read("o/figures/m.csv"))
	if len(tiles) != 8 {
		t.Fatalf("%d tiles, want 8", len(tiles))
	}
	for _, tile := range tiles {
		rivals := rows(l.read("o/curves.csv"), "d="+tile["d"], "t="+tile["x"], fmt.Sprint("batch=", tile.number("y")/2))
		want := min(rivals[0].number("exact_risk"), rivals[1].number("exact_risk"), rivals[2].number("exact_risk"))
		if tile.number("z") != want {
			t.Errorf("the tile %v should have z = %v", tile, want)
		}
	}
	l.start("run", "s.yaml", "--out", "p", "--set", "figures.m.xlim=[1, 2]").exit(0, "no tile within xlim and ylim")
	for _, text := range []string{"Least", "Size = 2", "Size = 4"} {
		if !strings.Contains(l.read("o/figures/m.svg"), text) {
			t.Errorf("the picture lacks %q", text)
		}
	}
}

func TestImpossibleMapsAndGuidesAreRefusedWhenRead(t *testing.T) {
	l := newLab(t)
	l.write("bad.csv", "t,risk\n1,2\n2,oops\n3,4\n")
	l.write("long.csv", "t,risk\n"+strings.Repeat("1,2\n", 10_001))
	for figure, message := range map[string]string{
		"{x: eta, y: batch, z: exact_risk, colour: d}":            "remove colour or z",
		"{x: eta, y: [batch, d], z: exact_risk}":                  "keep one",
		"{y: exact_risk, zlim: [1, 2]}":                           "zlim but no z",
		"{x: eta, y: batch, z: exact_risk, zlim: [0, 1]}":         "zscale: linear",
		"{x: eta, y: 0*batch, z: exact_risk}":                     "two values",
		"{x: t, y: 1, z: exact_risk}":                             "makes 12, and the limit is 9",
		"{y: exact_risk, guides: d/x}":                            "differs among the cells of a panel",
		"{y: exact_risk, guides: sum(x*spectrum)}":                "x outside any sum",
		"{y: exact_risk, guides: {file: no.csv, x: t, y: risk}}":  "there is no file no.csv",
		"{y: exact_risk, guides: {file: bad.csv, x: t, y: loss}}": "no such column",
		"{y: exact_risk, guides: {file: bad.csv, x: t, y: risk}}": "oops",
		"{y: exact_risk, guides: {file: long.csv, x: 1, y: 2}}":   "the limit is 10000",
		"{y: exact_risk, legend: [a, b]}":                         "legend is a list",
	} {
		l.write("s.yaml", mapSweep+"  f: "+figure)
		l.start("plan", "s.yaml").exit(2, "s.yaml:5", message)
	}
}

func TestAGuideReadsTheNumbersOfItsPanel(t *testing.T) {
	l := newLab(t)
	// The harmonic numbers of 2 and 4 are 3/2 and 25/12.
	l.write("s.yaml", mapSweep+`
  a: {y: exact_risk, panel: d, guides: sum(spectrum)/x, legend: {sum(spectrum)/x: G}, title: T}
  b: {y: exact_risk, panel: d, guides: (1.5 + (d-2)*7/24)/x, legend: {(1.5 + (d-2)*7/24)/x: G}, title: T}
  c: {y: exact_risk, panel: d, guides: 1.5/x, legend: {1.5/x: G}, title: T}
`)
	l.ok("run", "s.yaml", "--out", "o")
	if a := l.read("o/figures/a.png"); a != l.read("o/figures/b.png") || a == l.read("o/figures/c.png") {
		t.Error("sum(spectrum)/x is not drawn with each panel's own sum")
	}
}

func TestAFolderAloneRedrawsItsFigures(t *testing.T) {
	l := newLab(t)
	l.write("data.csv", "a,b,y\n1,2,3\n2,1,1\n0,1,5\n4,4,2\n")
	l.write("ode.csv", "\ufeffname;risk;t\r\nlast;0,3;100\r\nfirst;0,5;1\r\n")
	l.write("s.yaml", `experiment: risk
repeats: 2
data: data.csv
grid: {eta: [0.1/trace, 0.2/trace], t: [1, 10, 100]}
figures:
  f: {x: t*trace, y: risk, guides: [lmax/x, {file: ode.csv, x: t, y: risk, label: Theory}]}
`)
	changes := []string{"--set", "figures.f.title=New", "--set", "figures.g={x: t, y: eta, z: lmin*risk}"}
	l.ok("run", "s.yaml", "--out", "o")
	l.ok(append([]string{"run", "s.yaml", "--out", "want"}, changes...)...)
	for _, name := range []string{"s.yaml", "data.csv", "ode.csv", "o/sweep.yaml"} {
		must(0, os.Remove(l.path(name)))
	}
	l.ok(append([]string{"report", "o"}, changes...)...)
	for _, name := range []string{"f.csv", "f.png", "g.csv", "g.png"} {
		if l.read("o/figures/"+name) != l.read("want/figures/"+name) {
			t.Errorf("%s differs from that of a run", name)
		}
	}
	if !strings.Contains(l.read("o/figures/f.svg"), "Theory") {
		t.Error("the guide of the file is lost")
	}
	l.start("report", "o", "--set", "repeats=3").exit(2, "report changes only figures")
	l.start("report", "o", "--set", "figures.f.y=rsik").exit(2, "--set figures.f.y=rsik")
}

func TestARunLeavesItsSweepUnlessThePathIsTheUsers(t *testing.T) {
	l := newLab(t)
	text := mapSweep + "  f: {y: [exact_risk, min(gd_risk, 1)], where: eta > 0.1, title: 'null'} # mine\n"
	l.write("s.yaml", text)
	l.ok("run", "s.yaml", "--out", "o")
	l.ok("run", "o/sweep.yaml", "--out", "o", "--set", "grid.d=3")
	if l.read("o/sweep.yaml") != text {
		t.Error("the input is not as it was typed")
	}
	l.ok("run", "s.yaml", "--out", "o", "--set", "grid.d=5")
	l.ok("run", "o/sweep.yaml", "--out", "again")
	for _, name := range []string{"/curves.csv", "/figures/f.png"} {
		if l.read("o"+name) != l.read("again"+name) {
			t.Errorf("the sweep that was left gives another %s", name)
		}
	}
	l.write("o/sweep.yaml", "mine")
	l.ok("run", "s.yaml", "--out", "o")
	if l.read("o/sweep.yaml") != "mine" {
		t.Error("the user's file was replaced")
	}
}
