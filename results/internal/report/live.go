package report

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/folder"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
	"github.com/sgdsweep/sgdsweep/results/internal/points"
	"github.com/sgdsweep/sgdsweep/results/internal/tables"
)

const (
	// drawingShare is the most of a run's time that goes to the figures of its live page.
	drawingShare = 0.02
	// listedWorkers is the most that the page names.
	listedWorkers = 50
	// leastGap is the least time between two writings that a page allows for.
	leastGap    = 8 * time.Second
	stampLayout = "2006-01-02 15:04:05 MST"
)

// Live writes report.html again and again while a sweep runs.
type Live struct {
	Dir, Version string
	// Began is when the run did, and Tables gives its results so far.
	Began  time.Time
	Tables func() *tables.Set

	// content is as of drawn, which is zero before the first drawing. That took cost.
	content pageContent
	drawn   time.Time
	cost    time.Duration
	// written is when the page last was, and longestGap the longest time between two writings.
	written    time.Time
	longestGap time.Duration
}

// progressContent is what the template shows of a run.
type progressContent struct {
	// Computed is set when only the tables are left.
	Running, Computed bool
	// Edition differs at each writing. After ReloadSeconds the page loads an address that ends in #Edition. If the
	// file is still the same, the warning with that id is then the :target, and the style sheet shows it. A delayed
	// animation could not do this, since each reload would start it again.
	Edition                       string
	ReloadSeconds                 int
	Percent                       int
	Repeats, Left, Written, Drawn string
	Workers                       []workerContent
	MoreWorkers                   int
}

type workerContent struct {
	*pb.WorkerStatus
	Speed string
}

// Write writes the page. It draws the figures anew only when the run has gone on long enough to pay for that.
// A share done of 1 means that only the tables are left.
func (l *Live) Write(ctx context.Context, status *pb.StatusResponse, now time.Time) error {
	if l.content.Sweep == nil {
		sweep := l.Tables().Sweep
		l.content = pageContent{Sweep: sweep, Size: sweepSize(sweep), Version: l.Version}
		l.cost = drawingCost(sweep)
	}
	progress := progressOf(status, now)
	waited := min(now.Sub(l.Began), now.Sub(l.drawn))
	if progress.Running && !progress.Computed && l.cost.Seconds() <= drawingShare*waited.Seconds() {
		if err := l.draw(ctx); err != nil {
			return err
		}
		l.drawn = now
	}
	content := l.content
	content.Progress = progress
	if !l.written.IsZero() {
		l.longestGap = max(l.longestGap, now.Sub(l.written))
	}
	l.written = now
	progress.ReloadSeconds = int(2 * (max(leastGap, l.longestGap) + l.cost).Seconds())
	if !l.drawn.IsZero() {
		content.Progress.Drawn = l.drawn.Format(stampLayout)
	}
	return folder.Write(l.Dir, reportFile, 0o666, content.write)
}

func (l *Live) draw(ctx context.Context) error {
	began := time.Now()
	set := l.Tables()
	p := newPage(set, l.Version)
	if err := set.Feed(ctx, p.consumers()); err != nil {
		return err
	}
	p.collect() // the errors of slopes take many passes, and wait for the last page
	content, err := p.content(Summary{}, p.figures())
	l.content = content
	l.cost = time.Since(began)
	return err
}

// drawingCost is a guess at the time of a drawing, until one has been timed.
func drawingCost(sweep *pb.Sweep) time.Duration {
	cost := 50 * time.Millisecond
	perRow := time.Microsecond
	if slices.ContainsFunc(sweep.GetFigures(), func(spec *pb.Figure) bool { return points.ReadsRuns(sweep, spec) }) {
		perRow += time.Duration(sweep.GetKeep()) * time.Duration(2+len(sweep.GetMeasures())) * 100 * time.Nanosecond
	}
	for _, c := range sweep.GetCells() {
		f := sweep.GetFamilies()[c.GetFamily()]
		perCheckpoint := perRow + time.Duration(tables.Coordinates(f))*100*time.Nanosecond
		perDataset := 10*time.Microsecond + time.Duration(len(f.GetCheckpoints()))*perCheckpoint
		cost += time.Duration(sweep.GetDatasets()) * perDataset
	}
	return cost
}

func progressOf(status *pb.StatusResponse, now time.Time) *progressContent {
	p := &progressContent{
		Running:  status.GetState() == pb.State_STATE_RUNNING,
		Computed: status.GetFractionDone() == 1,
		Edition:  fmt.Sprint("at", now.UnixMilli()),
		Percent:  int(100 * status.GetFractionDone()),
		Written:  now.Format(stampLayout),
	}
	if total := status.GetRepeatsTotal(); total > 0 {
		p.Repeats = humanize.Commaf(float64(status.GetRepeatsDone())) + " of " + humanize.Commaf(float64(total))
	}
	if status.SecondsLeft != nil {
		p.Left = roughly(status.GetSecondsLeft())
	}
	for _, w := range status.GetWorkers()[:min(listedWorkers, len(status.GetWorkers()))] {
		p.Workers = append(p.Workers, workerContent{w, humanize.SIWithDigits(w.GetStepsPerSecond(), 1, "steps/s")})
	}
	p.MoreWorkers = len(status.GetWorkers()) - len(p.Workers)
	return p
}

func roughly(seconds float64) string {
	switch {
	case seconds < 120:
		return naming.Plural(int(math.Ceil(seconds)), "second")
	case seconds < 2*3600:
		return fmt.Sprintf("%.0f minutes", seconds/60)
	case seconds < 2*86400:
		return fmt.Sprintf("%.1f hours", seconds/3600)
	}
	return fmt.Sprintf("%.1f days", seconds/86400)
}
