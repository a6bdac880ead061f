package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
)

func header(table string) string {
	line, _, _ := strings.Cut(table, "\n")
	return line
}

func TestGroupedTablesFollowFromTheCurves(t *testing.T) {
	l := newLab(t)
	l.write("s.yaml", `{experiment: risk, datasets: 6, repeats: 8, grid: {n: [8, 16, 32], d: 2*n, spectrum: i^-2,
		batch: 2,
  c: [0.02, 0.1, 0.5, 40], eta: c/trace, t: {from: 1, to: 3000, points: 12, scale: log}}}`)
	l.start("run", "s.yaml").exit(0, "3 cells diverged")
	curves, best, complexity := l.read("out/s/curves.csv"), l.read("out/s/best.csv"), l.read("out/s/complexity.csv")
	for table, want := range map[string]string{
		best:                        "n,d,spectrum,batch,method,eta,alpha,beta,t,risk,risk_se,at_edge",
		complexity:                  "n,d,spectrum,batch,method,target,eta,alpha,beta,t,gradients",
		l.read("out/s/scaling.csv"): "spectrum,batch,method,points,slope,slope_se",
		l.ok("export", "out/s", "--table", "datasets"): "n,d,spectrum,batch,c,eta,dataset,t," +
			"repeats,diverged,risk,risk_se,gd_risk",
	} {
		if header(table) != want {
			t.Errorf("header %s, want %s", header(table), want)
		}
	}
	for method, column := range map[string]string{"gd": "gd_risk", "sgd": "risk"} {
		var logN, logRisk, relative []float64
		for _, n := range []string{"n=8", "n=16", "n=32"} {
			want := slices.MinFunc(rows(curves, n), func(a, b record) int {
				return cmp.Compare(a.number(column), b.number(column))
			})
			got := rows(best, n, "method="+method)[0]
			edge := want["c"] == "0.02" || want["t"] == "1" || want["t"] == "3000"
			if got["risk"] != want[column] || got["risk_se"] != want[column+"_se"] ||
				got["eta"] != want["eta"] || got["t"] != want["t"] || got["at_edge"] != fmt.Sprint(edge) {
				t.Errorf("best is %v, want %v", got, want)
			}
			logN, logRisk = append(logN, math.Log(want.number("n"))), append(logRisk, math.Log(want.number(column)))
			relative = append(relative, want.number(column+"_se")/want.number(column))
			targets := rows(complexity, n, "method="+method)
			for _, c := range targets {
				first, perStep := math.Inf(1), map[string]float64{"gd": want.number("n"), "sgd": 2}[method]
				for _, r := range rows(curves, n) {
					if r.number(column) <= c.number("target") {
						first = min(first, r.number("t"))
					}
				}
				if math.IsInf(first, 1) != (c["t"] == "") ||
					c["t"] != "" && (c.number("t") != first || c.number("gradients") != first*perStep) {
					t.Errorf("complexity is %v, want t = %v", c, first)
				}
			}
			if len(targets) != 20 || targets[0]["target"] != rows(best, n, "method=gd")[0]["risk"] {
				t.Errorf("the default targets are %v", targets)
			}
		}
		got := rows(l.read("out/s/scaling.csv"), "method="+method)[0]
		_, slope := stat.LinearRegression(logN, logRisk, nil, false)
		se := math.Hypot(relative[0], relative[2]) / math.Log(4)
		if math.Abs(got.number("slope")-slope)+math.Abs(got.number("slope_se")-se) > 1e-12 {
			t.Errorf("scaling is %v, want %v ± %v", got, slope, se)
		}
	}
}

func TestPrecisionStopsAtTheFirstCountThatSuffices(t *testing.T) {
	for _, c := range []struct{ text, table, column string }{
		{"experiment: risk\ngrid: {n: 10, d: 20, spectrum: i^-2, eta: [0.002, 0.02, 0.1, 0.5], t: [10, 100]}",
			"curves", "risk"},
		{"experiment: mixing\ngrid: {d: 2, spectrum: i^-2, eta: [0.001, 0.1, 1.5], batch: [1, 30], t: [100, 400]}",
			"rates", "lyapunov_rate"},
	} {
		l := newLab(t)
		l.write("s.yaml", c.text)
		l.start("run", "s.yaml", "--set", "precision=0.005", "--set", "repeats=600").
			exit(0, "reached a precision of 0.005", "hit the cap")
		got, counts := rows(l.ok("export", "out/s", "--table", c.table)), map[string]bool{}
		stopped := map[string]bool{}
		for _, repeats := range []int{32, 64, 128, 256, 512, 600} {
			l.ok("run", "s.yaml", "--out", "fixed", "--set", fmt.Sprint("repeats=", repeats))
			fixed, loose := rows(l.ok("export", "fixed", "--table", c.table)), map[string]bool{}
			cell := func(r record) string { return r["eta"] + "," + r["batch"] }
			for _, r := range fixed {
				loose[cell(r)] = loose[cell(r)] || r.number(c.column+"_se") > 0.005*math.Abs(r.number(c.column))
			}
			for i, r := range fixed {
				if key := fmt.Sprint(i); !stopped[key] && (!loose[cell(r)] || repeats == 600) {
					stopped[key] = true
					counts[r["repeats"]] = true
					if fmt.Sprint(got[i]) != fmt.Sprint(r) {
						t.Errorf("got %v, want %v", got[i], r)
					}
				}
			}
		}
		if len(counts) < 3 {
			t.Errorf("the cells stopped only at %v", counts)
		}
	}
}

func TestWarningsNameTheCause(t *testing.T) {
	for message, text := range map[string]string{
		"low ess":                  "{experiment: risk, grid: {sampling: fresh, d: 1, eta: 0.8, t: [10, 100]}}",
		"ended with a risk over":   "{experiment: risk, grid: {n: 16, d: 8, noise_law: student(5), eta: 1, t: 100}}",
		"usually means divergence": "{experiment: risk, grid: {n: 16, d: 8, eta: 1, t: 100}}",
		"set particles":            "{experiment: mixing, grid: {d: 1, eta: 0.5, t: [30, 100]}}",
		"lost every particle": "{experiment: mixing, grid: {d: 1, law: ternary, kurtosis: 2, " +
			"eta: 0.5, particles: 8, t: [10, 40]}}",
		"exact_rate is negative":         "{experiment: mixing, grid: {d: 1, eta: 8, t: [30, 100]}}",
		"estimated rates are empty":      "{experiment: mixing, grid: {d: 1, eta: 0.1, t: 100}}",
		"pseudospectral_radius is empty": "{experiment: mixing, grid: {d: 17, eta: 0.01, t: [1, 2]}}",
	} {
		l := newLab(t)
		l.write("s.yaml", text)
		l.start("run", "s.yaml").exit(0, message)
	}
}

func TestBadInputExitsTwoBeforeAnyWork(t *testing.T) {
	l := newLab(t)
	l.write("s.yaml", "experiment: risk\ngrid:\n  n: 1.5\n  d: 3\n  eta: 0.1\n  t: 10\n")
	for command, message := range map[string]string{
		"run s.yaml":                             "s.yaml:3:",
		"run absent.yaml":                        "absent.yaml",
		"run example:nil":                        "figure1, figure2",
		"run":                                    "usage:",
		"launch":                                 "unknown command",
		"run example:figure1 --part 4/3":         "K from 1 to N",
		"run example:figure1 --threads -1":       "--threads -1",
		"run example:figure1 --listen 7070":      "HOST:PORT",
		"run example:figure1 --set exact=true":   "its limit is t =",
		"run example:samplings --set exact=true": "reshuffle",
		"run example:figure1 --set grid.batch=0": "batch",
		"run example:figure1 --set grid.n=1e9 --set grid.d=1e5": "of memory",
		"run example:table1 --set grid.n=5":                     "risk",
		"tune example:figure1":                                  "experiment: mixing",
		"export nowhere":                                        "no store.db",
		"worker s.yaml":                                         "not a join file",
		"slurm example:figure1 --workers 0":                     "at least 1",
	} {
		l.start(strings.Fields(command)...).exit(2, message)
	}
	l.with("SGDSWEEP_KERNEL=sse").start("version").exit(2, "generic")
	if entries := must(os.ReadDir(l.dir)); len(entries) != 1 {
		t.Errorf("left %v behind", entries)
	}
}

func TestOutputFilesAreWholeAndCurrent(t *testing.T) {
	l := newLab(t)
	l.write("s.yaml", fmt.Sprintf(sweeps["plain"], 100))
	l.spawn("sh", "-c", `"$0" run s.yaml 2>&1 | true`, binary).exit(0)
	l.write("kept.csv", "old")
	must(0, os.Symlink("kept.csv", l.path("link.csv")))
	l.start("export", "out/s", "--table", "nope", "-o", "link.csv").exit(2)
	if l.read("kept.csv") != "old" {
		t.Error("a failed export changed its file")
	}
	l.ok("export", "out/s", "-o", "link.csv")
	if l.read("kept.csv") != l.read("out/s/curves.csv") {
		t.Error("the export is not the run's table")
	}
	l.write("s.yaml", fmt.Sprintf(sweeps["mixing"], 1000))
	l.ok("run", "s.yaml")
	if _, err := os.Stat(l.path("out/s/best.csv")); err == nil {
		t.Error("a risk table has outlived its sweep")
	}
}

func TestLIBSVMEqualsItsDenseTable(t *testing.T) {
	l := newLab(t)
	l.write("sparse", "1.5 1:2 3:1\n-1 2:4\n0.25 1:1 2:1 3:-2\n3 3:5\n")
	l.write("dense.csv", "2,0,1,1.5\n0,4,0,-1\n1,1,-2,0.25\n0,0,5,3\n")
	l.write("s.yaml", "{experiment: risk, datasets: 3, data: {file: sparse}, grid: {n: 3, eta: 0.5/lmax, t: [0, 9]}}")
	l.ok("run", "s.yaml", "--out", "want")
	l.ok("run", "s.yaml", "--set", "data.file=dense.csv")
	l.same("out/s", "want")
}

func TestTheReadmesSweepEndsBrieflyAndWithoutAWarning(t *testing.T) {
	t.Parallel()
	summary := newLab(t).start("run", "example:adaptive").exit(0, "update that is not linear").stderr.String()
	_, findings, found := strings.Cut(summary, "Best")
	if !found || strings.Contains(summary, "warning") || strings.Count(findings, "\n") > 6 {
		t.Error(summary)
	}
}

func TestFigure1HasThePapersShape(t *testing.T) {
	l := newLab(t)
	summary := l.start("run", "example:figure1", "--set", "repeats=16").exit(0).stderr.String()
	if strings.Contains(summary, "warning") {
		t.Errorf("Figure 1 has a warning:\n%s", summary)
	}
	curves := l.read("out/figure1/curves.csv")
	for _, spectrum := range []string{"spectrum=i^-2", "spectrum=1/(i*log(i+10)^2)"} {
		lowest := func(eta, column string) (least float64) {
			var values []float64
			for _, r := range rows(curves, spectrum, eta) {
				values = append(values, r.number(column))
				if r.number("risk") <= r.number("gd_risk") {
					t.Errorf("SGD is not above GD in %v", r)
				}
			}
			least = slices.Min(values)
			if least > 0.8*values[0] || least > 0.8*values[len(values)-1] {
				t.Errorf("%s at %s, %s is not U-shaped", column, spectrum, eta)
			}
			return least
		}
		if lowest("eta=0.2", "risk") <= lowest("eta=0.02", "risk") ||
			math.Abs(lowest("eta=0.2", "gd_risk")/lowest("eta=0.02", "gd_risk")-1) > 0.01 {
			t.Errorf("on %s the larger step should hurt SGD and not GD", spectrum)
		}
	}
}

func TestPlanAndTuneWriteNothing(t *testing.T) {
	l := newLab(t)
	l.write("s.yaml", "{experiment: mixing, repeats: 10, grid: {d: 1, eta: [0.5, 0.7], t: [1, 1e12]}}")
	got := l.start("plan", "s.yaml").exit(0, "over ten minutes").stdout.String()
	// The mean square grows by 1 − 2η + 3η², which is least at η = 1/3 and passes 1 at 2/3.
	for _, want := range []string{
		"cells      2,", "steps      2e+13", "diverging  1 of 2", "eta = 0.7: exact_rate -0.0677",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the plan lacks %q:\n%s", want, got)
		}
	}
	l.start("plan", "example:figure1", "--set", "grid.sampling=cyclic", "--set", "grid.t=1e12").
		exit(0, "over ten minutes")
	tuned := l.ok("tune", "s.yaml")
	if r := rows(tuned); len(r) != 1 || math.Abs(r[0].number("sgd_eta")-1.0/3) > 1e-6 ||
		header(tuned) != "d,eta,alpha,beta,exact_rate,sgd_eta,sgd_exact_rate,"+
			"eq18_eta,eq18_alpha,eq18_beta,eq18_exact_rate" {
		t.Errorf("tune printed\n%s", tuned)
	}
	if entries := must(os.ReadDir(l.dir)); len(entries) != 1 {
		t.Errorf("left %v behind", entries)
	}
}

func TestEveryExampleIsPlannedAndRuns(t *testing.T) {
	t.Parallel()
	for _, name := range exampleNames() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			l.ok("plan", examplePrefix+name)
			args := []string{"run", examplePrefix + name, "--set", "repeats=4", "--set", "grid.t=[1, 10, 20]"}
			if strings.Contains(string(must(exampleText(name))), "datasets:") {
				args = append(args, "--set", "datasets=2")
			}
			// Examples of exact curves have more dimensions than repeats can afford.
			if strings.Contains(string(must(exampleText(name))), "repeats: 0\ngrid:\n  sampling: fresh") {
				args = append(args, "--set", "grid.d=8")
			}
			l.ok(args...)
			s := l.status("out/" + name)
			last := rows(l.read("out/"+name+"/curves.csv"), "t=20", "repeats=4")
			if s.State != "done" || s.Computed != s.Total || len(last) == 0 {
				t.Errorf("the status is %v, with %d rows at the last checkpoint", s, len(last))
			}
		})
	}
}

func TestEverySweepInTheManualRuns(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	found := 0
	l.write("housing.data", "1 2 3\n2 1 5\n4 4 4\n0 7 1\n")
	for _, page := range append(must(filepath.Glob("../../docs/*.md")), "../../README.md") {
		yaml := regexp.MustCompile("(?s)```yaml\n(experiment:.*?)```")
		for _, block := range yaml.FindAllSubmatch(must(os.ReadFile(page)), -1) {
			found++
			l.write("s.yaml", string(block[1]))
			l.ok("run", "s.yaml", "--out", fmt.Sprint(found), "--set", "repeats=4")
			l.tables(fmt.Sprint(found))
		}
	}
	if found < 4 {
		t.Errorf("found only %d sweeps in the manual", found)
	}
}

// A store that a release has written must open in every later one. Never regenerate these folders.
func TestStoresOfEarlierReleasesOpen(t *testing.T) {
	t.Parallel()
	folders := must(filepath.Glob("testdata/format-*"))
	if len(folders) < 2 {
		t.Fatalf("the fixtures are %v", folders)
	}
	for _, folder := range folders {
		l := newLab(t)
		must(0, os.CopyFS(l.path("old"), os.DirFS(folder)))
		l.ok("check", "old")
		for _, path := range must(filepath.Glob(l.path("old/*.csv"))) {
			name := strings.TrimSuffix(filepath.Base(path), ".csv")
			want := l.read("old/" + name + ".csv")
			var got string
			if name == "fits" {
				must(0, os.Remove(path)) // or it might be compared with itself
				l.ok("report", "old")
				got = l.read("old/fits.csv")
				if header(got) == header(want)+",slope_sampling_se" { // which comes last with several datasets
					got = regexp.MustCompile(`(?m),[^,\n]*$`).ReplaceAllString(strings.TrimSpace(got), "") + "\n"
				}
			} else {
				got = l.ok("export", "old", "--table", name)
			}
			if filepath.Base(folder) == "format-1-risk" && strings.Contains(header(want), ",method,") {
				// That release chose SGD's rows by their estimates, though it had exact values.
				checkExactChoices(t, name, got, l.read("old/curves.csv"))
				got = sgdValues.ReplaceAllString(got, "")
				want = sgdValues.ReplaceAllString(want, "")
			}
			if got != want {
				t.Errorf("%s: %s has changed", folder, name)
			}
		}
		l.ok("report", "old")
		if s := l.status("old"); s.State != "done" || s.Done == 0 {
			t.Errorf("%s: %+v", folder, s)
		}
	}
}
