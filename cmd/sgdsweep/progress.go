package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/sgdsweep/sgdsweep/results/phase"
)

const (
	// A phase gets no bar before barDelay, and no line in a log before logDelay.
	barDelay, logDelay = 500 * time.Millisecond, 2 * time.Second
	// fullBar is the bar's count at 100%.
	fullBar = 1 << 20
)

// display shows the phases under way: as a bar on a terminal, and otherwise as a line now and then.
type display struct {
	out io.Writer
	// text is read by the bar's goroutine.
	text atomic.Value

	mu   sync.Mutex
	bars *mpb.Progress
	bar  *mpb.Bar
	// written is when something else last went to the terminal.
	written time.Time
	// logged has the schedule of lines for each name of a phase.
	logged map[string]logTimes
}

type logTimes struct{ first, next time.Time }

var screen = &display{out: os.Stderr}

// follow shows the process's phases until stop is called.
func (d *display) follow() (stop func()) {
	show := d.log
	if term.IsTerminal(int(os.Stderr.Fd())) {
		show = d.draw
	}
	stopped := make(chan struct{})
	var loop sync.WaitGroup
	loop.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-time.After(200 * time.Millisecond):
				show(phase.Open(), time.Now())
			}
		}
	})
	return func() {
		close(stopped)
		loop.Wait()
		d.mu.Lock()
		defer d.mu.Unlock()
		d.hide()
	}
}

func (d *display) draw(open []phase.State, now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	open = longRunningPhases(open, now, barDelay)
	if len(open) == 0 || now.Sub(d.written) < barDelay {
		d.hide()
		return
	}
	d.text.Store(progressLine(open, now))
	if d.bar == nil {
		d.bars = mpb.New(mpb.WithOutput(d.out), mpb.WithWidth(16))
		label := decor.Any(func(decor.Statistics) string { return d.text.Load().(string) })
		d.bar = d.bars.AddBar(fullBar+1, mpb.AppendDecorators(label))
	}
	share := 0.0
	if i := slices.IndexFunc(open, func(s phase.State) bool { return s.Share > 0 }); i >= 0 {
		share = open[i].Share
	}
	d.bar.SetCurrent(int64(share * fullBar))
}

// hide takes the bar away, if there is one. It needs the lock.
func (d *display) hide() {
	if d.bar != nil {
		d.bar.Abort(true)
		d.bars.Wait()
		d.bar = nil
	}
}

// log writes a line once a phase has lasted, the next after 10 s, and then ever fewer.
func (d *display) log(open []phase.State, now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	open = longRunningPhases(open, now, barDelay)
	if len(open) == 0 || now.Sub(open[0].Began) < logDelay {
		return
	}
	times, seen := d.logged[open[0].Name]
	if now.Before(times.next) {
		return
	}
	if !seen {
		times.first = now
	}
	times.next = now.Add(min(max(10*time.Second, now.Sub(times.first)/4), 10*time.Minute))
	if d.logged == nil {
		d.logged = map[string]logTimes{}
	}
	d.logged[open[0].Name] = times
	fmt.Fprintln(d.out, progressLine(open, now))
}

// longRunningPhases keeps the oldest phase of each name, if it has lasted so long.
func longRunningPhases(open []phase.State, now time.Time, least time.Duration) (kept []phase.State) {
	for _, s := range open {
		sameName := func(other phase.State) bool { return other.Name == s.Name }
		if now.Sub(s.Began) >= least && !slices.ContainsFunc(kept, sameName) {
			kept = append(kept, s)
		}
	}
	return kept
}

func progressLine(open []phase.State, now time.Time) string {
	var parts []string
	for _, s := range open {
		text := duration(now.Sub(s.Began).Seconds())
		if s.Share >= 0 {
			text = fmt.Sprintf("%.0f%% in %s", math.Floor(100*s.Share), text)
		}
		if s.Expected >= 0 {
			text += ", planned " + duration(s.Expected)
		}
		if s.Detail != "" {
			text += ", " + s.Detail
		}
		parts = append(parts, s.Name+": "+text)
	}
	return strings.Map(visible, oneLine(strings.Join(parts, "; ")))
}

// aroundBar is a writer that may share the terminal with the bar, and so takes the bar away first.
type aroundBar struct{ io.Writer }

func (w aroundBar) Write(p []byte) (int, error) {
	screen.mu.Lock()
	screen.hide()
	screen.written = time.Now()
	screen.mu.Unlock()
	return w.Writer.Write(p)
}
