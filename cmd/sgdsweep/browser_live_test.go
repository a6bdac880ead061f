//go:build browser

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
)

// headingsProbe frames pages, and prints the first heading that each shows after a minute, and how often it loaded.
const headingsProbe = `<!DOCTYPE html><meta charset="utf-8"><link rel="icon" href="data:,"><pre></pre>%s
<script>
setTimeout(() => {
	const shown = {};
	for (const frame of document.querySelectorAll('iframe')) {
		const heading = [...frame.contentDocument.querySelectorAll('h2')].find(h => h.checkVisibility());
		shown[frame.name] = {heading: heading?.textContent, loads: frame.loads};
	}
	document.querySelector('pre').textContent = JSON.stringify(shown);
}, 60000);
</script>`

func TestBrowserShowsARunAfterEachSignalInEachPhase(t *testing.T) {
	allowHangUps(t)
	l := newLab(t)
	// It is quick to compute and has long tables. A run without threads computes until it is given a worker.
	l.write("s.yaml", `{experiment: risk, repeats: 2, grid: {n: 4, d: 2,
  eta: {from: 0.001, to: 0.1, points: 400}, t: {from: 1, to: 500, points: 500}}}`)
	signals := []struct {
		syscall.Signal
		code int
	}{{syscall.SIGHUP, 129}, {syscall.SIGINT, 130}, {syscall.SIGTERM, 143}, {syscall.SIGKILL, -1}}
	runs := map[string]*process{}
	start := func(dir string) { runs[dir] = l.start("run", "s.yaml", "--out", dir, "--threads", "0") }
	awaitText := func(file, text string) {
		l.await(text+" in "+file, func() bool {
			content, _ := os.ReadFile(l.path(file)) // it may not be there yet
			return strings.Contains(string(content), text)
		})
	}
	for _, s := range signals {
		start(fmt.Sprint("computing", s.code))
		start(fmt.Sprint("tables", s.code))
	}
	// The first page of this run cannot be written, and the second must be.
	l.spawn("sh", "-c", `exec "$0" run s.yaml --out alive --threads 0 2>alive.log`, binary)
	awaitText("alive/join.json", "token")
	l.write("alive/report.html", "in the way")
	for _, s := range signals {
		dir := fmt.Sprint("starting", s.code)
		start(dir)
		awaitText(dir+"/join.json", "token")
		runs[dir].signal(s.Signal).exit(s.code)
		if _, err := os.Stat(l.path(dir + "/report.html")); err == nil {
			t.Errorf("%s has a page before one is due", dir)
		}
	}
	awaitText("alive.log", "cannot rewrite report.html")
	must(0, os.Remove(l.path("alive/report.html")))
	want := map[string]string{"alive": "Running: 0% done"}
	for _, s := range signals {
		computing, tables := fmt.Sprint("computing", s.code), fmt.Sprint("tables", s.code)
		awaitText(computing+"/report.html", "Running: 0% done")
		runs[computing].signal(s.Signal).exit(s.code)
		awaitText(tables+"/report.html", "Running: 0% done")
		l.start("worker", tables+"/join.json")
		awaitText(tables+"/report.html", "Running: writing the tables")
		runs[tables].signal(s.Signal).exit(s.code)
		want[computing] = "Stopped: 0% done"
		want[tables] = "Stopped: only the tables are left"
		if s.Signal == syscall.SIGKILL {
			want[computing] = "No longer updated: 0% done when last written"
			want[tables] = "No longer updated: 100% done when last written"
		}
	}

	// The browser's clock runs fast, so the living run's page is replayed with another edition at each load.
	awaitText("alive/report.html", "Running")
	alive := l.read("alive/report.html")
	var frames strings.Builder
	for dir := range want {
		fmt.Fprintf(&frames, `<iframe name=%s src="%[1]s/report.html" onload="this.loads = (this.loads ?? 0) + 1">`+
			`</iframe>`, dir)
	}
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(l.dir)))
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, headingsProbe, &frames) })
	mux.HandleFunc("/alive/report.html", func(w http.ResponseWriter, r *http.Request) {
		edition := "at" + r.URL.RawQuery
		renew := strings.NewReplacer("?at", "?"+edition, "#at", "#"+edition, `id="at`, `id="`+edition)
		fmt.Fprint(w, renew.Replace(alive))
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	var got map[string]struct {
		Heading string
		Loads   int
	}
	probe(t, server.URL, &got, "--virtual-time-budget=61000")
	for dir, heading := range want {
		if got[dir].Heading != heading || got[dir].Loads < 2 {
			t.Errorf("%s shows %+v, want %q after a reload", dir, got[dir], heading)
		}
	}
}
