package grid

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

func risk(grid string, rest ...string) string {
	return "experiment: risk\ngrid: {" + grid + "}\n" + strings.Join(rest, "\n")
}

func mixing(grid string, rest ...string) string {
	return strings.Replace(risk(grid, rest...), "risk", "mixing", 1)
}

func load(t *testing.T, src Source, text string) *pb.Sweep {
	t.Helper()
	src.Name = "s.yaml"
	src.Text = strings.NewReader(text)
	sweep, _, err := Load(src)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return sweep
}

// rows shows the header and then each cell's labels.
func rows(sweep *pb.Sweep) string {
	var fields []string
	for _, c := range sweep.GetColumns() {
		fields = append(fields, c.GetName())
	}
	lines := []string{strings.Join(fields, ",")}
	for _, cell := range sweep.GetCells() {
		for k, label := range cell.GetLabels() {
			fields[k] = sweep.GetLabels()[label]
		}
		lines = append(lines, strings.Join(fields, ","))
	}
	return strings.Join(lines, " ")
}

var expansions = []struct{ text, want string }{
	{mixing("d: 1, eta: [9, {from: 1, to: 3, step: 1}, 2, {from: 10, to: 1e3, points: 3, scale: log}], t: 1"),
		"d,eta 1,9 1,1 1,2 1,3 1,10 1,100 1,1000"},
	{risk("d: [{from: 1, to: n, step: 1}, 9], n: [1, 2], eta: 1, t: 1"), "d,n,eta 1,1,1 1,2,1 9,1,1 2,2,1 9,2,1"},
	{risk("n: [2, 1], d: [{from: 1, to: n, step: 1}, 9], eta: 1, t: 1"), "n,d,eta 2,1,1 2,2,1 2,9,1 1,1,1 1,9,1"},
	{mixing("d: 2, spectrum: [1/i, {from: 1, to: d, step: 1}, {each: [3, 4]}], eta: trace, t: 1"),
		"d,spectrum,eta 2,1/i,1.5 2,1,2 2,2,4 2,[3, 4],7"},
	{mixing("d: 3, eta: [0.1, 0.2], t: 1", "where: eta*d <= 0.3"), "d,eta 3,0.1"},
	{mixing("d: 1, law: [uniform, laplace], eta: 1, t: 1", `where: not "uniform" == law`), "d,law,eta 1,laplace,1"},
	{mixing("spectrum: [{each: [1e-120]}, {each: [1e120]}], eta: 1e-120, t: 1"),
		"spectrum,eta [1e-120],1e-120 [1e120],1e-120"},
	{risk("d: 2*n, n: [1, 2], gamma: [0.1, 1e-7, 0.1], t: 1"), "d,n,eta 2,1,0.1 2,1,1e-07 4,2,0.1 4,2,1e-07"},
	{risk("n: 1e6, d: 10/4, eta: 1/trace + beta, t: 1"), "n,d,eta 1000000,3,0.3333333333333333"},
	{mixing("d: 1, eta: {from: 0.8, to: 1, step: 0.1}, t: 1"), "d,eta 1,0.8 1,0.9 1,1"},
	{mixing("d: 1, eta: {from: 1, to: 2, step: 0.75}, t: 1"), "d,eta 1,1 1,1.75 1,2"},
	{mixing("d: 1, eta: {from: 0.01, to: 1, points: 3, scale: log}, t: 1"), "d,eta 1,0.01 1,0.1 1,1"},
	{mixing("d: 1, eta: 1, beta: {from: -0.3, to: 0.1, step: 0.1}, t: 1"),
		"d,eta,beta 1,1,-0.3 1,1,-0.2 1,1,-0.1 1,1,0 1,1,0.1"},
	{mixing("d: {from: 1, to: 2, points: 5}, eta: 1, t: 1"), "d,eta 1,1 2,1"},
	{risk("d: {from: 1, to: n, step: 1}, n: [2, 3], eta: 1, t: 1"), "d,n,eta 1,2,1 1,3,1 2,2,1 2,3,1 3,3,1"},
	{risk("n: [1, 2], sampling: [Fresh, cyclic], d: 1, eta: 1, t: 1"),
		"n,sampling,d,eta ,fresh,1,1 1,cyclic,1,1 2,cyclic,1,1"},
	{risk("n: [1, 2], sampling: fresh, d: 2*n, eta: 1, t: 1"), "n,sampling,d,eta 1,fresh,2,1 2,fresh,4,1"},
	{risk("n: 1, d: 1, wstar: -1/i, prior_sd: [1, 2], eta: 1, t: 1"), "n,d,wstar,prior_sd,eta 1,1,(-1/i),,1"},
	{mixing("d: 1, law: [uniform, ternary], k: [2, 3], kurtosis: k, eta: 1, t: 1"),
		"d,law,k,kurtosis,eta 1,uniform,,,1 1,ternary,2,2,1 1,ternary,3,3,1"},
	{mixing("spectrum: [{each: [1/d]}, {each: [1, 3]}], eta: lmax/lmin, t: 1"), "spectrum,eta [1/d],1 [1, 3],3"},
	{mixing("d: [0, 1], eta: [0, 1], t: 1", "where: d > 0 and eta*trace > 0"), "d,eta 1,1"},
	{mixing("d: 1, eta: [1, 2], k: 2*eta, t: 1", "where: k > 2"), "d,eta,k 1,2,4"},
	{risk("n: 1, d: 1, sampling: [cyclic, shuffle-once], eta: 1, t: 1", "where: sampling == shuffle-once"),
		"n,d,sampling,eta 1,1,shuffle-once,1"},
	{mixing("d: 1, eta: [1, 2], t: 1", "cases: [{}, {eta: c, c: 3, beta: 0.5, start: 1}, {eta: 1}]"),
		"d,eta,c,beta,start 1,1,,0,1/sqrt(d) 1,2,,0,1/sqrt(d) 1,3,3,0.5,1"},
}

func TestCellsAndTheirLabels(t *testing.T) {
	for _, c := range expansions {
		if got := rows(load(t, Source{}, c.text)); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.text, got, c.want)
		}
	}
}

func TestFamiliesHoldOnlyWhatTheyUse(t *testing.T) {
	ones := kernel.NewVector([]float64{1, 1})
	gaussian := []pb.Law{pb.Law_LAW_GAUSSIAN}
	for text, want := range map[string]*pb.Family{
		risk("n: 3, d: 2, eta: [1, 2], t: [10, 0, 10, 1e3]", "seed: 7"): {
			Problem: &pb.Problem{Experiment: 1, Seed: 7, D: 2, N: 3, Spectrum: ones, Laws: gaussian,
				NoiseSd: 1, PriorSd: 1},
			Batch: 1, Sampling: pb.Sampling_SAMPLING_REPLACEMENT, Checkpoints: []uint64{0, 10, 1000},
		},
		risk("sampling: fresh, spectrum: i^2, wstar: 1/spectrum, law: {each: [gaussian, gaussian]}, " +
			"eta: 1, t: 5/eta"): {
			Problem: &pb.Problem{Experiment: 1, D: 2, Spectrum: kernel.NewVector([]float64{1, 4}), Laws: gaussian,
				NoiseSd: 1, Wstar: kernel.NewVector([]float64{1, 0.25})},
			Batch: 1, Sampling: pb.Sampling_SAMPLING_FRESH, Checkpoints: []uint64{5},
		},
		mixing("law: {each: [ternary, uniform]}, start: [1, i/i], eta: 1, t: {from: 1, to: 3, points: 9}"): {
			Problem: &pb.Problem{Experiment: 2, D: 2, Spectrum: ones,
				Laws: []pb.Law{pb.Law_LAW_TERNARY, pb.Law_LAW_UNIFORM}, Kurtosis: 3},
			Batch: 1, Start: ones, Particles: 1, Epsilon: 0.001, Checkpoints: []uint64{1, 2, 3},
		},
	} {
		sweep := load(t, Source{}, text)
		if got := sweep.GetFamilies(); len(got) != 1 || !proto.Equal(got[0], want) {
			t.Errorf("%s\n got %v\nwant %v", text, got, want)
		}
		if !slices.Contains(sweep.GetVectors(), sweep.GetFamilies()[0].GetProblem().GetSpectrum()) {
			t.Errorf("%s: the spectrum is not shared with the sweep", text)
		}
	}
}

func TestColumnsKnowTheirRoles(t *testing.T) {
	sweep := load(t, Source{}, risk("k: [2, 3], n: 2^k, ratio: [2], d: ratio*n, spectrum: i^-2, wstar: 1/d, "+
		"c: [1], eta: c, e: 2, t: e*n, ridge: trace, s: 1, noise_sd: s, beta: s", "cases: [{alpha: 1}]"))
	var tuning, size, axis []string
	for _, c := range sweep.GetColumns() {
		for list, set := range map[*[]string]bool{&tuning: c.GetTuning(), &size: c.GetSize(), &axis: c.GetAxis()} {
			if set {
				*list = append(*list, c.GetName())
			}
		}
	}
	got := fmt.Sprint(tuning, size, axis)
	if want := "[c eta e beta alpha] [k n d wstar ridge] [k ratio c alpha]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTuningKeepsTheProblemsAlone(t *testing.T) {
	for _, rule := range []string{"", ", c: [1, 2], eta: c, beta: [0, 0.5], t: 9"} {
		sweep := load(t, Source{Tuning: true}, mixing("d: [1, 2], ridge: 0.5"+rule))
		if got := rows(sweep); got != "d,ridge 1,0.5 2,0.5" || sweep.GetFamilies()[0].GetCheckpoints() != nil ||
			!proto.Equal(sweep.GetCells()[0].GetRule(), &pb.Rule{Ridge: 0.5}) {
			t.Errorf("got %v", sweep)
		}
	}
}

func TestDataIsThePopulation(t *testing.T) {
	calls := 0
	src := Source{Dir: t.TempDir(), Spectrum: func(*pb.Data) (float64, float64) { calls++; return 8, 2 }}
	if err := os.WriteFile(filepath.Join(src.Dir, "a.csv"), []byte("1,2,9\n3,4,9\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	const data = "data: {file: a.csv, scale: none}"
	sweep := load(t, src, risk("eta: [trace, d + n], t: 1", data))
	p := sweep.GetFamilies()[0].GetProblem()
	if rows(sweep) != "eta 15 4" || calls != 0 || p.GetN() != 2 || p.GetData().GetRows() != 2 ||
		p.GetSpectrum() != nil {
		t.Errorf("got %v after %d calls", sweep, calls)
	}
	got := rows(load(t, src, mixing("t: 1", data, "cases: [{eta: lmax}, {eta: lmin}]")))
	if got != "eta 8 2" || calls != 1 {
		t.Errorf("got %s after %d calls", got, calls)
	}
	src.Text = strings.NewReader(risk("n: 3, eta: 1, t: 1", data))
	if _, _, err := Load(src); err == nil || !strings.Contains(err.Error(), "the data has 2 rows") {
		t.Errorf("got %v", err)
	}
}

func TestTargetsKeepTheirOrder(t *testing.T) {
	got := load(t, Source{}, risk("n: 1, d: 1, eta: 1, t: 1", "targets: [0.5, 1/10, 0.5, 2]")).GetTargets()
	if !slices.Equal(got, []float64{0.5, 0.1, 2}) {
		t.Errorf("got %v", got)
	}
}

func TestCheckpointsAndTargetsMayListRanges(t *testing.T) {
	sweep := load(t, Source{}, risk("n: [2, 3], d: 1, eta: 1, t: [50, 0, {from: 1, to: n, step: 1}, 1]",
		"targets: [5, {from: 0.01, to: 1, points: 3, scale: log}]"))
	families := sweep.GetFamilies()
	got := fmt.Sprint(families[0].GetCheckpoints(), families[1].GetCheckpoints(), sweep.GetTargets())
	if want := "[0 1 2 50] [0 1 2 3 50] [5 0.01 0.1 1]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWordsCompareOnlyWithTheirOwnParameter(t *testing.T) {
	for _, where := range []string{
		"sampling == uniform", "fresh != law", "sampling == law", "sampling == 1", "sampling == d", "d == fresh",
		"gaussian == replacement", "sampling < fresh", "sampling + 1 == reshuffle", "law == -uniform", "law == pi",
		"d > 0 or not sampling == 'uniform'",
	} {
		text := risk("n: 1, d: 1, eta: 1, t: 1", "where: "+where)
		_, _, err := Load(Source{Name: "s.yaml", Text: strings.NewReader(text)})
		if err == nil || !strings.HasPrefix(err.Error(), "s.yaml:3: ") || !strings.Contains(err.Error(), "is a word") {
			t.Errorf("%s: got %v", where, err)
		}
	}
}

func TestDataOfAnExtremeScaleIsRefused(t *testing.T) {
	for _, table := range []string{"1e70,1\n3e70,2\n", "1e-70,1\n3e-70,2\n"} {
		text := risk("eta: 1, t: 1", "data: {file: a.csv, scale: none}")
		src := Source{Dir: t.TempDir(), Text: strings.NewReader(text)}
		if err := os.WriteFile(filepath.Join(src.Dir, "a.csv"), []byte(table), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, _, err := Load(src); err == nil || !strings.Contains(err.Error(), "1e-120 and 1e120") {
			t.Errorf("%q: got %v", table, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	const rest, many = ", eta: 1, t: 1", "{from: 1, to: 1e4, step: 1}"
	for text, want := range map[string]string{
		risk("d: 1" + rest):                                                "n is missing",
		risk("n: 1" + rest):                                                "d is missing",
		mixing("d: 1, t: 1"):                                               "eta is missing",
		mixing("d: a, a: b, b: d" + rest):                                  "cycle, d -> a -> b -> d",
		mixing("d: 1, spectrum: 1/trace" + rest):                           "cycle",
		mixing("d: 1, eta: 1/t, t: 1"):                                     "list of checkpoints",
		mixing("d: 1"+rest, "where: t > 1"):                                ":3: where uses t",
		mixing("d: 1, eta: 1/trce, t: 1"):                                  "did you mean trace?",
		mixing("d: 1, eta: i, t: 1"):                                       "uses i",
		mixing("d: 1, eta: spectrum, t: 1"):                                "each coordinate",
		mixing("d: 1, eta: law, t: 1"):                                     "a word",
		mixing("d: n" + rest):                                              "does not have",
		mixing("d: 1, spectrum: i^-alpha" + rest):                          "spectrum depends on alpha",
		mixing("d: k, k: eta" + rest):                                      "d depends on eta",
		mixing("d: [1, 2], eta: 1 - d, t: 1"):                              "eta is 0 (1 - d with d = 1)",
		mixing("d: 1, eta: 1/0, t: 1"):                                     "finite",
		mixing("d: 1, eta: 1e31, t: 1"):                                    "limit is 1e30",
		mixing("d: 1, beta: -1e31" + rest):                                 "limit of 1e30",
		mixing("d: 1, ridge: -1" + rest):                                   "0 or more",
		mixing("d: 3, spectrum: 2 - i" + rest):                             "spectrum is -1 at i = 3",
		mixing("d: 3, spectrum: 0" + rest):                                 "trace of spectrum is 0",
		mixing("d: 3, start: 0" + rest):                                    "never differ",
		mixing("d: 3, start: {each: [1]}" + rest):                          "but d is 3",
		mixing("d: 1, law: ternary, kurtosis: 0.5" + rest):                 "at least 1",
		mixing("d: 1"+rest, "where: d > 1"):                                "no cell is left",
		mixing("d: {from: 2, to: 1, step: 1}" + rest):                      "swap",
		mixing("d: {from: 1, to: 2, step: 0}" + rest):                      "step is 0",
		mixing("d: 1, eta: 1, t: {from: 0, to: 9, points: 3, scale: log}"): "above 0",
		risk("n: 1, d: 1, sampling: cyclic"+rest, "exact: true"):           "exact: true needs",
		risk("n: 1, d: 1"+rest, "targets: [0]"):                            "a target is 0",
		risk("eta: 1, t: 1", "data: none.csv"):                             ":3: there is no file",

		mixing("d: 2, spectrum: 1e200, eta: 1e-201, t: 1"): "trace of spectrum is 2e+200; it must be within the limits",
		risk("n: 1, d: 1, spectrum: 1e-155" + rest):        "1e-120 and 1e120",

		mixing("d: 1, eta: 1, t: [0, {from: 1, to: 1e5, step: 1}]"):         "100001 values and the limit is 100000",
		mixing("d: 1, t: 1, eta: [1, {from: 1, to: 1e15, step: 1}]"):        "cells and the limit",
		mixing("d: [1, {from: 2, to: 1, step: 1}]" + rest):                  "swap",
		mixing("d: 2, spectrum: [i, {from: 1, to: i, step: 1}]" + rest):     "uses i",
		mixing("spectrum: [{from: 1, to: d, step: 1}, {each: [1]}]" + rest): "cycle",

		mixing("d: 1e7" + rest): "d is 10000000; it must be from 1 to the limit of 1000000",

		risk("d: 1, n: 2e9" + rest):     "limit of 1000000000",
		mixing("d: 1, eta: 1, t: 2e12"): "limit of 1000000000000",

		mixing("d: 1, eta: 1, t: {from: 1, to: 1e9, step: 1}"):             "1000000000 values and the limit is 100000",
		mixing("d: 1, t: 1, eta: "+many+", beta: "+many, "where: eta < 0"): "100000000 cells and the limit is 10000000",
		risk("n: 1, d: 1, t: "+many+", eta: "+many, "datasets: 2"):         "200000000 and the limit is 100000000",

		mixing("d: 1, t: 1, eta: " + many + ", beta: {from: 0, to: eta, step: 1}"): "cells and the limit",
		mixing("d: 1, t: 1, eta: {from: 1e-300, to: 1e300, step: 1e-300}"):         "cells and the limit",
		mixing("d: 1e6, spectrum: i^-r, r: " + many + rest):                        "values in all",
		risk("n: {from: 1, to: 1001, step: 1}, d: 1, eta: [1, 2], t: 1", "targets: {from: 1, to: 2, points: 1e5}"): "" +
			"1001 groups × 100000 targets is 100100000 and the limit is 100000000",
		risk("n: 1, d: 1"+rest, "targets: {from: 1, to: 2, points: 1e9}"): "limit is 100000",
	} {
		_, _, err := Load(Source{Name: "s.yaml", Text: strings.NewReader(text)})
		if err == nil || !strings.HasPrefix(err.Error(), "s.yaml:") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", text, err, want)
		}
	}
}

func BenchmarkManyFamilies(b *testing.B) {
	const hundred = "{from: 0.01, to: 1, points: 100}"
	text := risk("n: {from: 2, to: 11, step: 1}, d: 4, noise_sd: " + hundred + ", prior_sd: " + hundred +
		", eta: 0.01, t: 1")
	for b.Loop() {
		if _, _, err := Load(Source{Text: strings.NewReader(text)}); err != nil {
			b.Fatal(err)
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, c := range slices.Concat(expansions, stepExpansions, measureExpansions) {
		f.Add(c.text, "repeats=2", false)
	}
	for _, c := range methodExpansions {
		f.Add(c.text, "grid.schedule=1/batch", false)
	}
	f.Fuzz(func(t *testing.T, text, override string, tuning bool) {
		if strings.Contains(strings.ToLower(text+override), "data") {
			t.Skip("it could name any file")
		}
		src := Source{Name: "s.yaml", Text: strings.NewReader(text), Overrides: []string{override}, Tuning: tuning}
		sweep, _, err := Load(src)
		if err != nil {
			return
		}
		if _, err := proto.Marshal(sweep); err != nil || len(sweep.GetCells()) == 0 {
			t.Fatalf("%d cells, %v", len(sweep.GetCells()), err)
		}
	})
}
