package worker

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/phase"
)

const (
	// After a signal, the kernels have until stopGrace to return, or until saveGrace to send a snapshot, and the
	// coordinator has until reportGrace to take what is finished. A worker promises to exit in 5 s.
	stopGrace, saveGrace, reportGrace = time.Second, 3500 * time.Millisecond, 4 * time.Second
	// A task that is stopped before it has run for worthSaving hands in its finished repeats, and loses the rest.
	worthSaving = 2 * time.Second
)

// computation is a shard under way.
type computation struct {
	shard *pb.Shard
	lease *pb.LeaseResponse
	// The next snapshot is taken at due, and every is the time between two. If every is 0, none is taken.
	every time.Duration
	due   time.Time
	// results has room for all the tasks.
	results chan *pb.TaskResult
	// sending is held while a snapshot is sent.
	sending sync.Mutex
}

// outlast returns a context that ends some time after ctx does.
func outlast(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return longer, func() {
		stop()
		cancel()
	}
}

// refuse tells the coordinator why a shard will not be computed, and returns that reason.
func (w *worker) refuse(ctx context.Context, shard *pb.Shard, reason error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportGrace)
	defer cancel()
	// The coordinator answers with an error, by which it turns this worker away.
	// If the call is lost, the lease runs out instead.
	_ = w.call(ctx, func(ctx context.Context, c *Client) error {
		_, err := c.Report(ctx, &pb.ReportRequest{Worker: w.hello, Shard: shard.GetId(), Refusal: reason.Error()})
		return err
	})
	return reason
}

// runShard computes one shard, passes on its snapshots, and reports it.
func (w *worker) runShard(ctx, caller context.Context, lease *pb.LeaseResponse) error {
	shard := lease.GetShard()
	if err := checkShard(shard); err != nil {
		return w.refuse(ctx, shard, err)
	}
	wanted, cancel := context.WithCancel(ctx)
	w.heldMu.Lock()
	w.held[shard.GetId()] = cancel
	w.heldMu.Unlock()
	defer w.release(shard.GetId())

	began := time.Now()
	every := time.Duration(lease.GetSnapshotSeconds() * float64(time.Second))
	c := &computation{
		shard: shard, lease: lease, every: every, due: began.Add(every),
		results: make(chan *pb.TaskResult, len(shard.GetTasks())),
	}
	last, cancelLast := outlast(ctx, reportGrace)
	defer cancelLast()
	ended := make(chan error, 1)
	go func() { ended <- w.compute(wanted, c) }()
	if err := c.await(ctx, ended); status.Code(err) == codes.NotFound {
		return nil // the shard is of an earlier run, or has been finished by another worker
	} else if err != nil && wanted.Err() == nil {
		return err
	}
	report := &pb.ReportRequest{Worker: w.hello, Shard: shard.GetId(), Seconds: time.Since(began).Seconds()}
	for range len(c.results) {
		report.Results = append(report.Results, <-c.results)
	}
	send := func(ctx context.Context, client *Client) error {
		_, err := client.Report(ctx, report)
		return err
	}
	if wanted.Err() == nil {
		err := w.call(ctx, send)
		if caller.Err() == nil {
			return err
		}
	}
	if caller.Err() != nil {
		_ = w.call(last, send) // if it fails, the lease runs out instead
	}
	return context.Cause(ctx)
}

// await returns once the computation has ended, or soon after ctx has.
func (c *computation) await(ctx context.Context, ended <-chan error) error {
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	// Preparing a dataset cannot be interrupted, and is not worth waiting for. A snapshot on its way is.
	select {
	case <-ended:
	case <-time.After(stopGrace):
		c.sending.Lock()
		defer c.sending.Unlock()
	}
	return nil
}

// pauseAfter is the time from the end of a snapshot that took so long to the start of the next.
func (c *computation) pauseAfter(took time.Duration) time.Duration {
	if share := c.lease.GetSavingShare(); share > 0 {
		return max(c.every, time.Duration(float64(took)*(1-share)/share))
	}
	return c.every
}

func (c *computation) isDue() bool { return c.every > 0 && time.Now().After(c.due) }

// compute sends the results of a shard's tasks in order, until ctx ends. Results are not held back beyond the
// time for a snapshot: the shard then ends, and the coordinator deals the rest again.
func (w *worker) compute(ctx context.Context, c *computation) error {
	for i, task := range c.shard.GetTasks() {
		if i > 0 && c.isDue() {
			break
		}
		table, err := w.tables.get(ctx, &w.link, task.GetFamily().GetProblem())
		if err != nil {
			return err
		}
		dataset, release, err := w.cache.take(ctx, demandOf(task, table, phase.From(ctx)))
		if err != nil {
			return err
		}
		result, err := w.runTask(ctx, c, dataset, uint32(i))
		release()
		if result == nil {
			return err
		}
		c.results <- result
	}
	return nil
}

// runTask computes one task. It returns nil if there is nothing to hand in, or if a snapshot holds all that is done.
func (w *worker) runTask(
	outer context.Context, c *computation, dataset *kernel.Dataset, index uint32,
) (*pb.TaskResult, error) {
	task := c.shard.GetTasks()[index]
	ctx, stop := context.WithCancelCause(outer)
	defer stop(nil)
	sending, cancel := outlast(outer, saveGrace)
	defer cancel()
	var earlier io.Reader
	saved := slices.Contains(c.lease.GetSavedTasks(), index)
	if saved {
		request := &pb.DownloadRequest{Worker: w.hello, Shard: c.shard.GetId(), Task: index}
		earlier = &download{link: &w.link, ctx: ctx, fail: stop, request: request}
	}
	began := time.Now()
	var replaced, sentLast bool
	result := dataset.RunStreaming(ctx, task, earlier, func(pause kernel.Pause) {
		switch {
		case sentLast:
			return
		case pause.Stopping && (saved || c.isDue() || c.every > 0 && time.Since(began) >= worthSaving):
			// The task has run long enough to be worth a last snapshot.
		case pause.Stopping || !c.isDue():
			return
		case index > 0:
			stop(errHandIn) // the next pause takes the snapshot
			return
		}
		c.sending.Lock()
		defer c.sending.Unlock()
		header := &pb.UploadRequest_Header{
			Worker: w.hello, Shard: c.shard.GetId(), Task: index, Steps: pause.Steps, Afresh: pause.Afresh && !replaced,
		}
		start := time.Now()
		if w.save(sending, header, pause) {
			saved, replaced = true, true
		}
		if sentLast = ctx.Err() != nil; !sentLast {
			c.due = time.Now().Add(c.pauseAfter(time.Since(start)))
		}
	})
	if result != nil && (!saved || result.GetEnd() == task.GetEnd()) {
		return result, nil
	}
	if err := context.Cause(ctx); !errors.Is(err, errHandIn) {
		return nil, err
	}
	return nil, nil
}

var errHandIn = errors.New("the shard's finished tasks are to be handed in")
