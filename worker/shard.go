package worker

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/phase"
)

const (
	// On a signal, the kernels get stopGrace to return and the coordinator gets reportGrace to take what is
	// finished or saved. Together they stay under the 5 s that a worker promises to exit in.
	stopGrace, reportGrace = time.Second, 3 * time.Second
	// A task that is stopped before it has run for worthSaving hands in its finished repeats, and loses the rest.
	worthSaving = 2 * time.Second
)

// computation is a shard under way.
type computation struct {
	shard *pb.Shard
	// The next snapshot is taken at due, and every is the time between two. If every is 0, none is taken.
	every time.Duration
	due   time.Time
	// results has room for all the tasks, and saves for one snapshot.
	results chan *pb.TaskResult
	saves   chan *pb.SaveRequest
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
		shard: shard, every: every, due: began.Add(every),
		results: make(chan *pb.TaskResult, len(shard.GetTasks())), saves: make(chan *pb.SaveRequest, 1),
	}
	ended := make(chan error, 1)
	go func() { ended <- w.compute(wanted, c) }()
	if err := w.await(ctx, c, ended); status.Code(err) == codes.NotFound {
		return nil // the shard is of an earlier run, with other data
	} else if err != nil && wanted.Err() == nil {
		return err
	}
	report := &pb.ReportRequest{Worker: w.hello, Shard: shard.GetId(), Seconds: time.Since(began).Seconds()}
	for range len(c.results) {
		report.Results = append(report.Results, <-c.results)
	}
	unsent := c.takeSave()
	send := func(ctx context.Context, client *Client) error {
		if unsent != nil && int(unsent.GetTask()) >= len(report.GetResults()) {
			if err := w.save(ctx, client, unsent); err != nil {
				return err
			}
		}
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
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportGrace)
		defer cancel()
		_ = w.call(last, send) // if it fails, the lease runs out instead
	}
	return context.Cause(ctx)
}

// await sends snapshots until the computation has ended.
func (w *worker) await(ctx context.Context, c *computation, ended <-chan error) error {
	for {
		select {
		case err := <-ended:
			return err
		case request := <-c.saves:
			err := w.call(ctx, func(ctx context.Context, client *Client) error {
				return w.save(ctx, client, request)
			})
			if ctx.Err() != nil {
				c.queueSave(request)
			} else if err != nil {
				return err
			}
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			// Preparing a dataset cannot be interrupted, and is not worth waiting for.
			select {
			case <-ended:
			case <-time.After(stopGrace):
			}
			return nil
		}
	}
}

func (w *worker) save(ctx context.Context, client *Client, request *pb.SaveRequest) error {
	request.Worker = w.hello
	_, err := client.snapshots.Save(ctx, request)
	return err
}

// takeSave returns the snapshot that waits to be sent, or nil.
func (c *computation) takeSave() *pb.SaveRequest {
	select {
	case request := <-c.saves:
		return request
	default:
		return nil
	}
}

// queueSave queues a snapshot unless one is waiting, and reports whether it did.
func (c *computation) queueSave(request *pb.SaveRequest) bool {
	select {
	case c.saves <- request:
		return true
	default:
		return false
	}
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
		result := c.run(ctx, dataset, i)
		release()
		if result == nil {
			return ctx.Err()
		}
		c.results <- result
	}
	return nil
}

// run computes one task. It returns nil if there is nothing to hand in, or if a snapshot holds all that is done.
func (c *computation) run(ctx context.Context, dataset *kernel.Dataset, index int) *pb.TaskResult {
	task := c.shard.GetTasks()[index]
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	began := time.Now()
	saved := len(task.GetSnapshot()) > 0
	result := dataset.RunSaving(ctx, task, func(stopping bool, snapshot func() []byte) {
		switch {
		case stopping && (saved || c.isDue() || c.every > 0 && time.Since(began) >= worthSaving):
			// The task has run long enough to be worth a last snapshot.
		case stopping || !c.isDue() || len(c.saves) > 0:
			return
		case index > 0:
			stop() // the next pause takes the snapshot
			return
		}
		if state := snapshot(); state != nil {
			request := &pb.SaveRequest{Shard: c.shard.GetId(), Task: uint32(index), Snapshot: state}
			for !c.queueSave(request) {
				c.takeSave()
			}
			saved = true
		}
		if !stopping {
			c.due = time.Now().Add(c.every)
		}
	})
	if saved && result.GetEnd() < task.GetEnd() {
		return nil
	}
	return result
}
