package coordinator

import (
	"context"
	"sync"
	"time"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// The live page is written at the shorter interval at first, and less often as the run grows long.
const leastPageInterval, mostPageInterval = 8 * time.Second, time.Minute

// startLivePage keeps report.html up to date until the function that it returns is called. Unless the final page
// has been published by then, the page says that the run has stopped.
func (c *Coordinator) startLivePage(ctx context.Context, version string) (stop func()) {
	write := c.store.LivePage(version)
	ctx, cancel := context.WithCancel(ctx)
	var writing sync.WaitGroup
	written := false
	writing.Go(func() { written = c.updateLivePage(ctx, write) })
	return func() {
		cancel()
		writing.Wait()
		if written && c.store.Intact() == nil {
			status := c.pageStatus()
			status.State = pb.State_STATE_INTERRUPTED
			_ = write(context.WithoutCancel(ctx), status) // the run has an error of its own to report
		}
	}
}

// updateLivePage writes the page until ctx ends, and reports whether it was ever due. A short run has none.
func (c *Coordinator) updateLivePage(
	ctx context.Context, write func(context.Context, *pb.StatusResponse) error,
) (due bool) {
	began := time.Now()
	computed := c.done
	warned := false
	for {
		select {
		case <-time.After(min(max(leastPageInterval, time.Since(began)/100), mostPageInterval)):
			due = true
		case <-computed:
			computed = nil
		case <-ctx.Done():
			return due
		}
		if !due {
			continue
		}
		// Windows cannot replace a file while a browser reads it, so the next attempt may well succeed.
		if err := write(ctx, c.pageStatus()); err != nil && ctx.Err() == nil && !warned {
			c.config.Log.Warn("cannot rewrite report.html; the run goes on, and will try again", "reason", err)
			warned = true
		}
	}
}

// pageStatus is the run's status, with a share done that is 1 exactly when only the tables are left.
func (c *Coordinator) pageStatus() *pb.StatusResponse {
	status := c.Status()
	status.FractionDone = min(status.GetFractionDone(), 0.999)
	if c.isDone() {
		status.FractionDone = 1
	}
	return status
}
