//go:build browser

package main

import (
	"context"
	"encoding/json"
	"html"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"
)

const browserTitle = `<script>alert("η")</script><img src="/leak">`

// browserSweep has figures that are hard to set: markup and long words as labels, and many panels in a small size.
const browserSweep = `
experiment: risk
grid:
  d: 4
  n: [8, 16, 32, 64]
  eta: {from: 0.000502, to: 0.3, points: 12, scale: log}
  t: {from: 1, to: 200, points: 12, scale: log}
cases:
  - {label: '</text><img src="/leak">', beta: 0}
  - {label: 'heavy ball, with a name that is long', beta: 0.5}
figures:
  marked-up:
    {x: n, y: risk, best: {over: [eta, t]}, fit: true, guides: [1/x], size: [3.25, 3.25],
     title: &text '` + browserTitle + `', xlabel: *text, ylabel: *text}
  crowded: {y: risk, colour: eta, dash: label, panel: n, size: [3.25, 4]}
  limited:
    {y: [risk, train_loss], best: {over: [eta, n]}, xscale: linear, xlim: [0, 200], ylim: [1e-9, 1e9],
     ylabel: a label that is a good deal longer than the side of its panel, size: [3.25, 2.4]}
`

// browserProbe frames the report, which can run no script itself, and prints what the browser made of it.
const browserProbe = `<!DOCTYPE html><meta charset="utf-8"><link rel="icon" href="data:,">
<iframe src="/report.html" width="1000" height="800"></iframe>
<iframe src="/report.html" width="390"></iframe><pre></pre>
<script>
onload = () => {
	const page = frames[0].document, all = (root, selector) => [...root.querySelectorAll(selector)];
	const faults = all(page, 'script, img').map(e => 'a ' + e.tagName + ' element');
	for (const svg of all(page, 'svg')) {
		const frame = svg.getBoundingClientRect(), texts = all(svg, 'text');
		if (frame.width < 300 || frame.height < 200 || texts.length < 8) faults.push('an empty figure');
		const boxes = texts.map(text => text.getBoundingClientRect());
		boxes.forEach((a, i) => {
			if (a.left < frame.left || a.right > frame.right || a.top < frame.top || a.bottom > frame.bottom)
				faults.push('cut off: ' + texts[i].textContent);
			boxes.slice(0, i).forEach((b, k) => {
				if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2 &&
					Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2)
					faults.push('overlap: ' + texts[i].textContent + ' and ' + texts[k].textContent);
			});
		});
	}
	if (page.documentElement.scrollWidth > 1000) faults.push('the page scrolls sideways');
	const phone = frames[1].document;
	if (phone.documentElement.scrollWidth > 390) faults.push('the page scrolls sideways at 390 px');
	for (const svg of all(phone, 'svg')) {
		const scale = svg.getBoundingClientRect().width / svg.viewBox.baseVal.width;
		const least = Math.min(...all(svg, 'text').map(text => scale * parseFloat(getComputedStyle(text).fontSize)));
		if (!(least >= 8)) faults.push('text of ' + least + ' px at 390 px');
	}
	document.querySelector('pre').textContent = JSON.stringify({
		title: page.querySelector('h1').textContent, figures: all(page, 'figure').map(f => f.id), faults,
		links: all(page, 'a').map(a => a.getAttribute('href')),
		overrides: all(page, 'dd code').map(code => code.textContent).join(' '),
		labels: all(page, 'svg text').map(text => text.textContent)});
};
</script>`

func browserFlags(t *testing.T) []string {
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium refuses to start as root with its sandbox
	}
	return args
}

// probe loads a page, and reads the JSON that it prints.
func probe(t *testing.T, url string, result any, flags ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	args := slices.Concat(browserFlags(t), flags, []string{"--dump-dom", url})
	dom, err := exec.CommandContext(ctx, "chromium", args...).Output()
	if err != nil {
		t.Fatalf("this test needs chromium on PATH: %v", err)
	}
	printed := regexp.MustCompile(`<pre>(.+)</pre>`).FindSubmatch(dom)
	if printed == nil || json.Unmarshal([]byte(html.UnescapeString(string(printed[1]))), result) != nil {
		t.Fatalf("the probe gave no result:\n%s", dom)
	}
}

func TestBrowserShowsTheReport(t *testing.T) {
	file := filepath.Join(t.TempDir(), "sweep.yaml")
	if err := os.WriteFile(file, []byte(browserSweep), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		sweep string
		// figures are some of the page's, in order, and labels some of their texts.
		figures, labels []string
	}{
		{"example:figure1", []string{"risk", "steps", "gradients", "heatmap"}, nil},
		{"example:rate-map", []string{"distance", "rates", "heatmap"}, nil},
		{file, []string{"marked-up", "crowded", "limited", "risk", "scaling", "steps", "gradients", "heatmap"},
			[]string{browserTitle, `</text><img src="/leak">`, "0.000502"}},
	} {
		t.Run(filepath.Base(c.sweep), func(t *testing.T) {
			dir := t.TempDir()
			run := exec.CommandContext(t.Context(), binary, "run", c.sweep, "--out", dir,
				"--set", "repeats=8", "--set", "title='"+browserTitle+"'")
			if out, err := run.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			var strays sync.Map
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch r.URL.Path {
				case "/":
					_, _ = w.Write([]byte(browserProbe)) // a failure shows as a missing result
				case "/report.html":
					http.ServeFile(w, r, filepath.Join(dir, "report.html"))
				default:
					strays.Store(r.URL.Path, true)
				}
			}))
			defer server.Close()
			var got struct {
				Title, Overrides               string
				Figures, Labels, Links, Faults []string
			}
			probe(t, server.URL, &got)
			for _, pattern := range []string{"*.csv", "figures/*"} {
				for _, name := range must(fs.Glob(os.DirFS(dir), pattern)) {
					if !slices.Contains(got.Links, name) {
						t.Errorf("the page has no link to %s", name)
					}
				}
			}
			for _, link := range got.Links {
				if _, err := os.Stat(filepath.Join(dir, link)); err != nil {
					t.Errorf("a link is broken: %v", err)
				}
			}
			pasted := must(exec.CommandContext(t.Context(), "sh", "-c", "printf '%s\\n' "+got.Overrides).Output())
			if want := "--set\nrepeats=8\n--set\ntitle='" + browserTitle + "'\n"; string(pasted) != want {
				t.Errorf("a shell reads the overrides as %q, want %q", pasted, want)
			}
			named := slices.DeleteFunc(got.Figures, func(name string) bool { return !slices.Contains(c.figures, name) })
			if got.Title != browserTitle || !slices.Equal(named, c.figures) || len(got.Faults) > 0 {
				t.Errorf("the browser shows %q with the figures %q and the faults %q", got.Title, named, got.Faults)
			}
			for _, label := range c.labels {
				if !slices.Contains(got.Labels, label) {
					t.Errorf("no figure says %q", label)
				}
			}
			for path := range strays.Range {
				t.Errorf("the report asked for %s", path)
			}
		})
	}
}
