// Package worker computes shards for a coordinator: lease, compute, report.
//
// [Run] is the whole of a worker, whether it is a process on another machine or the local threads of
// a run. It holds no state worth keeping, so it may be killed at any moment. [Dial] also serves the
// commands that ask a running coordinator for its status or a table.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Config describes a worker.
type Config struct {
	// JoinFile is read again whenever contact is lost. Join, if set, takes its place.
	JoinFile string
	Join     *pb.Join
	// Threads must be at least 1.
	Threads int
	// Memory is the bytes that the worker may use, by default all of [Memory].
	Memory uint64
	// Rounds says that datasets will be wanted again, as under precision, so heavy ones are kept while they fit.
	Rounds bool
	// Wait is how long to go without contact. It should cover a coordinator's time back in the queue.
	Wait time.Duration
	// Log hears of contact made and lost. It may be nil.
	Log *slog.Logger
}

type worker struct {
	link
	hello  *pb.Worker
	known  map[string]uint32
	cache  *datasetCache
	tables tableCache

	heldMu sync.Mutex
	held   map[uint64]context.CancelFunc
}

// Run works until the sweep is done, and then returns nil. If ctx ends first, it hands in the repeats
// that are finished, or a snapshot of long ones, and returns the cause. It refuses a task that it cannot
// read in full, as one from a later release may be, and returns the reason.
func Run(ctx context.Context, config Config) error {
	if config.Threads < 1 {
		return fmt.Errorf("%w: Threads is %d; give at least 1", ErrInput, config.Threads)
	}
	if config.Join == nil && config.JoinFile == "" {
		return fmt.Errorf("%w: no join file is named; give the join.json of the run's output folder", ErrInput)
	}
	if config.Join != nil && !usable(config.Join) {
		return fmt.Errorf("%w: Join lacks an address, token or fingerprint; use ReadJoin or Coordinator.Join", ErrInput)
	}
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	memory := cmp.Or(config.Memory, Memory())
	w := &worker{
		link: link{config: config},
		hello: &pb.Worker{
			Id: rand.Uint64(), Protocol: pb.Protocol_PROTOCOL_V1, Numerics: kernel.Numerics(),
			Host: host, Threads: uint32(config.Threads), Kernel: kernel.Path(), MemoryBytes: memory,
		},
		known: knownTypes(),
		cache: newDatasetCache(config.Threads+1, 0.75*float64(memory)), // the rest is for garbage
		held:  map[uint64]context.CancelFunc{},
	}
	w.cache.rounds = config.Rounds
	defer kernel.OfferThreads(config.Threads)()
	group, working := errgroup.WithContext(ctx)
	group.Go(func() error { return w.heartbeat(working) })
	for range config.Threads {
		group.Go(func() error { return w.work(working, ctx) })
	}
	err = group.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closeClient()
	if errors.Is(err, errDone) {
		return nil
	}
	return err
}

// heartbeat keeps the leases. The coordinator sets the pace by holding each call open.
func (w *worker) heartbeat(ctx context.Context) error {
	for {
		var response *pb.HeartbeatResponse
		err := w.callBriefly(ctx, func(ctx context.Context, c *Client) (err error) {
			w.heldMu.Lock()
			held := slices.Collect(maps.Keys(w.held))
			w.heldMu.Unlock()
			response, err = c.Heartbeat(ctx, &pb.HeartbeatRequest{Worker: w.hello, Shards: held})
			return err
		})
		if err != nil {
			return err
		}
		if response.GetDone() {
			return errDone
		}
		for _, id := range response.GetDrop() {
			w.release(id)
		}
	}
}

func (w *worker) release(shard uint64) {
	w.heldMu.Lock()
	defer w.heldMu.Unlock()
	if cancel := w.held[shard]; cancel != nil {
		cancel()
		delete(w.held, shard)
	}
}

// work is one thread. ctx ends for any reason to stop. caller is Run's own context, which ends as on a signal.
func (w *worker) work(ctx, caller context.Context) error {
	for {
		var response *pb.LeaseResponse
		err := w.callBriefly(ctx, func(ctx context.Context, c *Client) (err error) {
			response, err = c.Lease(ctx, &pb.LeaseRequest{Worker: w.hello, Known: w.known, StreamsSnapshots: true})
			return err
		})
		switch {
		case err != nil:
		case response.GetDone():
			err = errDone
		case response.GetShard() != nil:
			err = w.runShard(ctx, caller, response)
		}
		if err != nil {
			return err
		}
	}
}
