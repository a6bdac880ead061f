package results_test

import (
	"html"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sgdsweep/sgdsweep/coordinator"
	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
)

func reportCheck(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// reportStore opens a sweep file's store, and computes it if finish is set.
func reportStore(t *testing.T, dir, text string, finish bool, overrides ...string) *results.Store {
	t.Helper()
	source := coordinator.Source{Name: "sweep.yaml", Text: strings.NewReader(text), Overrides: overrides}
	sweep, _, err := coordinator.Load(source)
	reportCheck(t, err)
	s, err := results.Open(t.Context(), dir, sweep, nil, nil)
	reportCheck(t, err)
	t.Cleanup(func() { reportCheck(t, s.Close()) })
	var queue []*pb.Task
	add := func(tasks []*pb.Task) { queue = append(queue, tasks...) }
	reportCheck(t, s.Pending(add))
	for finish && len(queue) > 0 {
		var done []*pb.TaskResult
		tasks := queue
		queue = nil
		for _, task := range tasks {
			dataset := kernel.Prepare(task.GetFamily().GetProblem(), task.GetDataset(), nil)
			done = append(done, dataset.Run(t.Context(), task))
		}
		reportCheck(t, s.Commit(tasks, done, nil, add))
	}
	return s
}

func reportRead(t *testing.T, dir string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(dir, "report.html"))
	reportCheck(t, err)
	return string(page)
}

func reportOf(t *testing.T, text string, overrides ...string) string {
	t.Helper()
	dir := t.TempDir()
	_, err := reportStore(t, dir, text, true, overrides...).Publish(t.Context(), "v1.2.3")
	reportCheck(t, err)
	return reportRead(t, dir)
}

func reportMatches(pattern, page string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(page, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

func TestReportShowsWhatTheSweepHas(t *testing.T) {
	const risk, mixing = "experiment: risk\nrepeats: 4\ngrid: ", "experiment: mixing\nrepeats: 4\ngrid: "
	for name, c := range map[string]struct {
		sweep, figures string
		// says are whole labels or parts of the page. The labels never name the constant d.
		says []string
	}{
		"Scaling": {risk + "{n: [4, 8, 16], d: 3, eta: [0.01, 0.1], t: [0, 1, 10, 100]}",
			"risk scaling steps gradients heatmap",
			[]string{">n = 16<", ">eta<", ">0.01<", ">SGD<", ">GD<", ">GD: slope ",
				"stroke-dasharray", "fill-opacity", "leaves out values of 0"}},
		"Exact": {risk + "{sampling: fresh, d: 3, wstar: 1, eta: 0.1, t: [1, 10]}", "risk steps gradients",
			[]string{">SGD, exact<"}},
		"OneCheckpoint": {risk + "{n: 4, d: 3, eta: [0.01, 0.1, 90], t: 500}", "risk",
			[]string{"Risk against eta", ">eta<"}},
		"OnlyTheStart": {risk + "{n: 4, d: 3, eta: 0.1, t: 0}", "risk", []string{">steps t<"}},
		"NoRepeats": {"experiment: risk\nrepeats: 0\ngrid: {n: 9, d: 3, eta: 0.1, t: [1, 10]}", "risk steps gradients",
			[]string{"exact values only", ">GD<"}},
		"ZeroRisk": {risk + "{n: 4, d: 3, wstar: 0, noise_sd: 0, eta: 0.1, t: [1, 10]}", "risk", []string{">0<"}},
		"AllDiverged": {risk + "{n: [4, 5], d: 3, eta: [50, 90], t: [1000, 2000]}", "risk heatmap",
			[]string{"4 cells diverged", ">no finite values<", ">diverged<"}},
		"ManyCells": {risk + "{n: 4, d: 3, noise_sd: {from: 1, to: 7, step: 1}, " +
			"eta: {from: 0.001, to: 0.1, points: 10, scale: log}, t: [0, 9]}", "risk steps gradients heatmap",
			[]string{"Showing 48 of 70 cells", "Showing the first 6 of 7 groups",
				">0.001668<", ">noise_sd = 7<"}},
		"LongCurve": {mixing + "{d: 1, eta: 0.01, t: {from: 0, to: 5000, step: 1}}", "distance rates",
			[]string{"thinned to about 300 points"}},
		"RateMap": {mixing + "{d: 1, eta: [0.1, 0.5, 1000], beta: [0, 0.5], t: [0, 2500, 5000]}",
			"distance rates heatmap",
			[]string{">exact<", ">estimated<", ">diverged<", ">diverging cells<",
				">lyapunov_rate<", ">0.186<", "at a triangle"}},
		"ChainsMeet": {mixing + "{d: 1, law: rademacher, eta: 1, t: [0, 5, 10]}", "distance", nil},
		"ExactRatesAlone": {"experiment: mixing\nrepeats: 0\ngrid: {d: 1, eta: [0.1, 0.2], beta: [0, 0.5], t: 9}",
			"distance heatmap", []string{">exact<"}},
	} {
		t.Run(name, func(t *testing.T) {
			page := reportOf(t, c.sweep)
			if got := strings.Join(reportMatches(`<figure id="(\w+)"`, page), " "); got != c.figures {
				t.Errorf("figures %q, want %q", got, c.figures)
			}
			for _, want := range c.says {
				if !strings.Contains(page, want) {
					t.Errorf("the page lacks %q", want)
				}
			}
			if bad := reportMatches(`(="[^"]*(NaN|Inf)|<text[^>]*>[^<]*\bd = )`, page); bad != nil {
				t.Errorf("the page has %q", bad)
			}
		})
	}
}

func TestFiguresDoNotDependOnTheOrderOfKeys(t *testing.T) {
	pictures := func(grid string) []string {
		return reportMatches(`(?s)<figure id="(?:risk|heatmap)".*?(<svg.*?</svg>)`,
			reportOf(t, "experiment: risk\nrepeats: 0\ngrid: {eta: 0.1, t: 50, "+grid+"}"))
	}
	first := pictures("n: [4, 8, 16], d: [2, 3]")
	if len(first) != 2 || !slices.Equal(first, pictures("d: [2, 3], n: [4, 8, 16]")) {
		t.Errorf("the %d figures differ", len(first))
	}
	if !strings.Contains(first[0], ">n<") || !strings.Contains(first[0], ">d<") {
		t.Error("want n along x, and d in the legend")
	}
}

func TestReportIsOrderedRepeatableAndInert(t *testing.T) {
	const attack = `</title></pre><script>alert("η")</script><img src=x>`
	sweep := "# " + attack + "\nexperiment: risk\ntitle: '" + attack + "'\nseed: 77\n" +
		"grid: {n: 4, d: 2, spectrum: [1, 1/i], eta: [0.1, 90], t: [1, 1000]}"
	page := reportOf(t, sweep, "repeats=3")
	if page != reportOf(t, sweep, "repeats=3") {
		t.Error("two reports of one sweep differ")
	}
	got := reportMatches(`<section id="(\w+)"`, page)
	if !slices.Equal(got, []string{"findings", "warnings", "figures", "tables", "reproduce"}) {
		t.Errorf("sections %v", got)
	}
	got = reportMatches(`(?s)<(?:h1>|pre>\n|dd>(?:<code>)?)([^<]*)<`, page)
	if !slices.Equal(got, []string{attack, sweep, "--set 'repeats=3'", "77", "v1.2.3", "3"}) {
		t.Errorf("the title and the way to reproduce are %q", got)
	}
	page = regexp.MustCompile(`<a href="\w+\.csv">`).ReplaceAllString(page, "") // a table beside the page
	if bad := reportMatches(`(<script|<img|<link|href=|url\()`, page); bad != nil {
		t.Errorf("the page has %q", bad)
	}
}

func TestReportOfAnUnfinishedStoreReplacesOnlyItsOwnFigures(t *testing.T) {
	dir := t.TempDir()
	earlier := reportStore(t, dir, "experiment: mixing\ngrid: {d: 1, eta: 0.1, t: 1}", false)
	_, err := earlier.Report(t.Context(), "v1")
	reportCheck(t, err)
	reportCheck(t, earlier.Close())
	s := reportStore(t, dir, "experiment: risk\ngrid: {n: 4, d: 2, eta: 0.1, t: [1, 10]}", false)
	reportCheck(t, os.WriteFile(filepath.Join(dir, "figures", "rates.pdf"), nil, 0o600))
	_, err = s.Report(t.Context(), "v1")
	reportCheck(t, err)
	figures, _ := filepath.Glob(filepath.Join(dir, "figures", "*"))
	tables, _ := filepath.Glob(filepath.Join(dir, "*.csv"))
	var names []string
	for _, path := range slices.Concat(figures, tables) {
		names = append(names, filepath.Base(path))
	}
	if want := []string{"rates.pdf", "risk.pdf", "risk.png", "risk.svg"}; !slices.Equal(names, want) {
		t.Errorf("files %v, want %v", names, want)
	}
	if !strings.Contains(reportRead(t, dir), "the sweep has not finished") {
		t.Error("the page has no warning")
	}
}

func TestFindingsCopeWithMissingExactValues(t *testing.T) {
	const sweep = "experiment: risk\ngrid: {sampling: fresh, d: 2, wstar: 1, eta: 0.1, t: [1, 10]}"
	for _, c := range []struct {
		repeats string
		says    []string
	}{
		{"repeats=4", []string{"1 group lacked some exact_risk", "estimates (t = 10)", "Best risk: SGD 0."}},
		{"repeats=0", []string{"1 group lacked some exact_risk", "set repeats", "Best risk: GD 0."}},
	} {
		dir := t.TempDir()
		s := reportStore(t, dir, sweep, false, c.repeats)
		var tasks []*pb.Task
		reportCheck(t, s.Pending(func(more []*pb.Task) { tasks = append(tasks, more...) }))
		var done []*pb.TaskResult
		for _, task := range tasks {
			result := kernel.Prepare(task.GetFamily().GetProblem(), task.GetDataset(), nil).Run(t.Context(), task)
			for _, cell := range result.GetCells() {
				if exact := cell.GetExact().GetRisk(); exact != nil {
					exact.ExactRisk[1] = math.NaN()
				}
			}
			done = append(done, result)
		}
		reportCheck(t, s.Commit(tasks, done, nil, func([]*pb.Task) {}))
		_, err := s.Publish(t.Context(), "v1")
		reportCheck(t, err)
		for _, want := range c.says {
			if !strings.Contains(reportRead(t, dir), want) {
				t.Errorf("with %s the page lacks %q", c.repeats, want)
			}
		}
	}
}

func TestTheLivePageFollowsTheStatusAndLeavesNoTrace(t *testing.T) {
	const text = "{experiment: risk, repeats: 2, grid: {n: 9, d: 4, eta: 0.01, t: [1, 10]}}"
	dir := t.TempDir()
	s := reportStore(t, dir, text, true)
	write := s.LivePage("v1")
	status := &pb.StatusResponse{
		State: pb.State_STATE_RUNNING, FractionDone: 0.257, SecondsLeft: new(5400.0),
		Workers: []*pb.WorkerStatus{{Host: "<b>node</b>", Threads: 3}},
	}
	reportCheck(t, write(t.Context(), status))
	for _, want := range []string{"Running: 25% done", "About 90 minutes", "&lt;b&gt;node", `"refresh"`, "Written at"} {
		if !strings.Contains(reportRead(t, dir), want) {
			t.Errorf("the live page lacks %q", want)
		}
	}
	status.State = pb.State_STATE_INTERRUPTED
	reportCheck(t, write(t.Context(), status))
	if page := reportRead(t, dir); !strings.Contains(page, "refresh") || !strings.Contains(page, "Stopped: 25% done") {
		t.Error("the page of a stopped run does not reload, or does not say that it has stopped")
	}
	_, err := s.Publish(t.Context(), "v1")
	reportCheck(t, err)
	reportCheck(t, write(t.Context(), status)) // too late
	plain := t.TempDir()
	_, err = reportStore(t, plain, text, true).Publish(t.Context(), "v1")
	reportCheck(t, err)
	if reportRead(t, dir) != reportRead(t, plain) {
		t.Error("the final page depends on the live ones")
	}
}
