package coordinator

import (
	"context"
	"time"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// The live page is written at the shorter interval at first, and less often as the run grows long.
const leastPageInterval, mostPageInterval = 8 * time.Second, time.Minute

// updateLivePage keeps report.html up to date until ctx ends. If the sweep is not done by then, the page says so.
func (c *Coordinator) updateLivePage(ctx context.Context, version string) {
	write := c.store.LivePage(version)
	began := time.Now()
	for written := false; ; written = true {
		var err error
		select {
		case <-time.After(min(max(leastPageInterval, time.Since(began)/100), mostPageInterval)):
			err = write(ctx, c.Status())
		case <-ctx.Done():
			if written && !c.isDone() {
				status := c.Status()
				status.State = pb.State_STATE_INTERRUPTED
				_ = write(context.WithoutCancel(ctx), status) // the run has an error of its own to report
			}
			return
		}
		if err != nil && ctx.Err() == nil {
			c.config.Log.Warn("report.html no longer follows the run", "reason", err)
			return
		}
	}
}
