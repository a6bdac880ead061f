package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/sched"
	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
	"github.com/sgdsweep/sgdsweep/worker"
)

const (
	defaultLease = 30 * time.Second
	// commitBytes of results are enough for one commit, in which the store makes several copies of them.
	commitBytes = 32 << 20
)

// Config describes a run.
type Config struct {
	Sweep *pb.Sweep
	// Data and Part may be nil.
	Data *pb.Data
	Part *pb.Part
	Dir  string
	// Inputs may be nil. It is a pointer so that a Config can be compared.
	Inputs *Inputs
	// Listen is HOST:PORT, by default on loopback. Advertise is the host that workers are told to call.
	Listen, Advertise string
	// Lease is how long a silent worker keeps its shards. If it is too short, a slow network has them
	// computed twice, though counted once. If it is too long, a dead worker's shards wait, though near
	// the end they are dealt again sooner. The default is 30 s.
	Lease time.Duration
	// Snapshot is how often a worker saves a long task, and so the most work that a kill loses. Each one sends the
	// task's whole state over the network to the disk. The default is a minute, or longer where saving would
	// take over 5% of the time.
	Snapshot time.Duration
	// Log hears of workers turned away and results rejected. It may be nil.
	Log *slog.Logger
}

// Inputs are the files that a sweep was read from. No output may replace them.
type Inputs struct{ Paths []string }

func (in *Inputs) paths() []string {
	if in == nil {
		return nil
	}
	return in.Paths
}

// Outputs describes what the run will do to its folder.
func (c Config) Outputs() results.Outputs {
	outputs := results.Outputs{Dir: c.Dir, Others: []string{JoinFile}, Inputs: c.Inputs.paths()}
	if c.Part == nil {
		outputs.Sweep = c.Sweep
	}
	return outputs
}

// Coordinator is a running sweep.
type Coordinator struct {
	config    Config
	store     *results.Store
	snapshots snapshots
	// uploads has an item for each snapshot that is arriving.
	uploads   chan struct{}
	server    *grpc.Server
	join      *pb.Join
	madeKeys  bool
	footprint Footprint
	toSave    chan pendingSave
	// done is closed once every result is durable. serving ends with a failure, or with Close.
	done        chan struct{}
	serving     context.Context
	stopServing context.CancelCauseFunc
	loops       sync.WaitGroup
	closeOnce   func() error

	mu    sync.Mutex
	sched *sched.Scheduler
	// firstDealt is when the first shard went out. Time spent waiting for workers says nothing of their speed.
	firstDealt time.Time
	// unsaved counts the reports accepted and not yet durable.
	unsaved int
	// workChanged is closed and replaced when a waiting worker may find work.
	workChanged chan struct{}
	// notToldDone has the workers that have yet to hear that the sweep is done, and when each was last heard.
	notToldDone map[uint64]time.Time
	// firstWorker is the id of the first worker to call, and severalWorkers is set once another has.
	firstWorker    *uint64
	severalWorkers bool
	// dismissed has the answer for each worker that could not compute a shard.
	dismissed map[uint64]error
}

// pendingSave is accepted results on their way to the store.
type pendingSave struct {
	tasks   []*pb.Task
	results []*pb.TaskResult
	bytes   int
	// begun are those of the tasks that have a snapshot.
	begun []*pb.Task
	saved chan struct{}
	since time.Time
}

// Start opens the folder, finds what it lacks, and serves workers. The caller must Close it.
// A fault of the configuration is a [results.ErrInput].
func Start(ctx context.Context, config Config) (*Coordinator, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	needs := config.needs(ctx)
	if err := needs.Fit(worker.Memory(), false); err != nil {
		return nil, inputError{err}
	}
	return open(ctx, config, needs.Thread)
}

// open is Start for a configuration that has been checked.
func open(ctx context.Context, config Config, footprint Footprint) (*Coordinator, error) {
	config.Lease = cmp.Or(config.Lease, defaultLease)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	if err := config.Outputs().Check(ctx); err != nil {
		return nil, err
	}
	store, err := results.Open(ctx, config.Dir, config.Sweep, config.Data, config.Part)
	if err != nil {
		return nil, err
	}
	c := &Coordinator{
		config: config, store: store, footprint: footprint, toSave: make(chan pendingSave, 1024),
		done: make(chan struct{}), workChanged: make(chan struct{}), notToldDone: map[uint64]time.Time{},
		dismissed: map[uint64]error{}, snapshots: snapshots{dir: filepath.Join(config.Dir, "snapshots")},
		uploads: make(chan struct{}, mostUploads),
	}
	c.closeOnce = sync.OnceValue(c.shutDown)
	// Shards are numbered from a random point, so that one of an earlier run is merely unknown.
	c.sched = sched.New(config.Lease, rand.Uint64()>>1, func(t *pb.Task) kernel.Cost {
		return kernel.Estimate(t.GetFamily(), t.GetRules(), t.GetCostly())
	})
	if err = store.Protect(ctx, config.Inputs.paths()); err == nil {
		err = leaveSweep(config.Dir, config.Sweep)
	}
	if err == nil {
		err = c.survey(ctx)
	}
	if err == nil {
		err = c.serve()
	}
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return c, nil
}

func (c *Coordinator) serve() error {
	keys, err := loadKeys(c.config.Dir)
	if err != nil {
		return err
	}
	c.madeKeys = keys.made
	l, err := listen(c.config.Dir, c.config.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	if c.join, err = keys.join(l, c.config.Advertise); err == nil {
		err = writeJoin(c.config.Dir, c.join)
	}
	if err != nil {
		return errors.Join(err, l.Close())
	}
	c.serving, c.stopServing = context.WithCancelCause(context.Background())
	c.wakeWorkers()
	c.server = newServer(keys)
	pb.RegisterCoordinatorServiceServer(c.server, service{Coordinator: c})
	pb.RegisterSnapshotServiceServer(c.server, service{Coordinator: c})
	pb.RegisterSnapshotStreamServiceServer(c.server, service{Coordinator: c})
	grpc_health_v1.RegisterHealthServer(c.server, health.NewServer())
	c.loops.Go(func() { c.stopServing(c.server.Serve(l)) })
	c.loops.Go(func() { c.stopServing(c.saveReports()) })
	c.loops.Go(func() { c.stopServing(c.tickScheduler()) })
	c.loops.Go(c.keepPostingStatus)
	return nil
}

// wakeWorkers has the waiting workers look for work again, and ends the sweep if nothing is left. It needs the lock.
func (c *Coordinator) wakeWorkers() {
	close(c.workChanged)
	c.workChanged = make(chan struct{})
	if c.unsaved == 0 && c.sched.Done() && !c.isDone() {
		close(c.done)
	}
}

func (c *Coordinator) isDone() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// saveReports drains the waiting reports into each commit, so that they share its two syncs.
func (c *Coordinator) saveReports() error {
	var workers []*pb.WorkerStatus
	var listed time.Time
	for {
		var batch []pendingSave
		select {
		case <-c.serving.Done():
			return nil
		case r := <-c.toSave:
			batch = append(batch, r)
		}
		for size := batch[0].bytes; len(c.toSave) > 0 && size < commitBytes; {
			r := <-c.toSave
			batch = append(batch, r)
			size += r.bytes
		}
		var all pendingSave
		for _, r := range batch {
			all.tasks = append(all.tasks, r.tasks...)
			all.results = append(all.results, r.results...)
		}
		if len(workers) < 100 || time.Since(listed) > time.Second {
			c.mu.Lock()
			workers = c.sched.Workers()
			listed = time.Now()
			c.mu.Unlock()
		}
		var next [][]*pb.Task
		collect := func(tasks []*pb.Task) { next = append(next, tasks) }
		if err := c.store.Commit(all.tasks, all.results, workers, collect); err != nil {
			return err
		}
		c.mu.Lock()
		for _, tasks := range next {
			c.sched.Add(tasks)
		}
		for _, r := range batch {
			c.sched.Stored(time.Since(r.since))
		}
		c.unsaved -= len(batch)
		if next != nil || c.sched.Done() {
			c.wakeWorkers()
		}
		c.mu.Unlock()
		for _, r := range batch {
			c.snapshots.remove(r.begun...)
			close(r.saved)
		}
	}
}

// tickScheduler gives the scheduler the time, and sees that the store is still there.
func (c *Coordinator) tickScheduler() error {
	for {
		select {
		case <-c.serving.Done():
			return nil
		case <-time.After(min(c.config.Lease/4, 250*time.Millisecond)):
		}
		if err := c.store.Intact(); err != nil {
			return err
		}
		c.mu.Lock()
		err := c.sched.Tick(time.Now())
		for id, seen := range c.notToldDone {
			if time.Since(seen) > c.config.Lease {
				delete(c.notToldDone, id)
			}
		}
		c.wakeWorkers()
		c.mu.Unlock()
		if poison, ok := errors.AsType[sched.PoisonError](err); ok {
			return fmt.Errorf("giving up on the cell %s: %w; "+
				"look in their logs for lack of memory or a time limit, then run again",
				describe(c.config.Sweep, poison.Task.GetFamily(), poison.Task.GetRules()[0]), err)
		}
	}
}

// Join is what a worker needs to reach this coordinator.
func (c *Coordinator) Join() *pb.Join { return proto.CloneOf(c.join) }

// Store is the folder's store, open until Close.
func (c *Coordinator) Store() *results.Store { return c.store }

// Status reports progress.
func (c *Coordinator) Status() *pb.StatusResponse {
	status := c.store.Progress()
	c.mu.Lock()
	defer c.mu.Unlock()
	status.State = pb.State_STATE_RUNNING
	status.Workers = c.sched.Workers()
	status.Progress = c.sched.Progress()
	status.FractionDone += (1 - status.GetFractionDone()) * status.GetProgress()
	if share := status.GetProgress(); share > 0 {
		status.SecondsLeft = new(time.Since(c.firstDealt).Seconds() * (1 - share) / share)
	}
	return status
}

// Wait returns nil once every result is durable. Otherwise it returns why the run failed or ctx ended.
func (c *Coordinator) Wait(ctx context.Context) error {
	select {
	case <-c.done:
		if err := c.store.Intact(); err != nil {
			return err
		}
		join := c.Join()
		join.Done = true
		return writeJoin(c.config.Dir, join)
	case <-c.serving.Done():
		return context.Cause(c.serving)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Close stops serving and releases the folder. After a finished sweep it first gives the workers
// a moment to hear of that. A second call returns what the first did.
func (c *Coordinator) Close() error { return c.closeOnce() }

func (c *Coordinator) shutDown() error {
	for waited := 0; c.isDone() && waited < 100; waited++ {
		c.mu.Lock()
		n := len(c.notToldDone)
		c.mu.Unlock()
		if n == 0 {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	c.stopServing(nil)
	// The last answers must reach the wire, but a graceful stop would wait for ever on a stalled peer.
	forceStop := time.AfterFunc(500*time.Millisecond, c.server.Stop)
	c.server.GracefulStop()
	forceStop.Stop()
	c.loops.Wait()
	c.snapshots.close()
	c.post(pb.State_STATE_UNSPECIFIED)
	return c.store.Close()
}
