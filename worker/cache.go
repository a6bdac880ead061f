package worker

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/phase"
)

// heavySetup is the estimated seconds of preparing from which a dataset is worth more room in the cache.
const heavySetup = 0.02

// Kept is the bytes of a task's dataset if that is heavy enough to be kept between rounds, and otherwise 0.
func Kept(task *pb.Task) float64 {
	if d := demandOf(task, nil, nil); d.setup > heavySetup {
		return d.shared
	}
	return 0
}

// datasetCache keeps the most recently used datasets, and makes tasks take turns, so that the two together stay
// within a number of bytes. A task that exceeds them runs alone.
//
// It starts with one entry more than there are threads, and gains one whenever a heavy dataset is wanted after it
// was dropped, as in the rounds of a precision run. If rounds is set it does not wait for that.
type datasetCache struct {
	bytes  float64
	rounds bool
	// turn is held by the first task in the queue, which waits for freed.
	turn  *semaphore.Weighted
	freed chan struct{}

	mu      sync.Mutex
	entries int
	recent  []*entry
	// running counts the tasks under way, and busy is their bytes with those of their datasets.
	running int
	busy    float64
	// heavy has the datasets that were slow to prepare here, whether or not they are still kept.
	heavy map[datasetID]bool
}

func newDatasetCache(entries int, bytes float64) *datasetCache {
	return &datasetCache{
		entries: entries, bytes: bytes, turn: semaphore.NewWeighted(1), freed: make(chan struct{}, 1),
		heavy: map[datasetID]bool{},
	}
}

type datasetID struct {
	problem kernel.ID
	index   uint32
}

type entry struct {
	id    datasetID
	bytes float64
	users int
	// dataset prepares it on the first call, and makes other callers wait.
	dataset func() *kernel.Dataset
}

// demand is what a task asks of the cache.
type demand struct {
	id      datasetID
	prepare func() *kernel.Dataset
	// setup is seconds. The others are the bytes of the sweep's table, of the dataset, and of the task itself.
	setup, table, shared, own float64
}

func demandOf(task *pb.Task, table *kernel.Table, phases *phase.List) demand {
	p := task.GetFamily().GetProblem()
	index := task.GetDataset()
	cost := kernel.Estimate(task.GetFamily(), task.GetRules(), task.GetCostly())
	return demand{
		id: datasetID{kernel.ProblemID(p), index},
		prepare: func() *kernel.Dataset {
			defer phases.Begin("setting up a dataset").Expect(cost.Setup).End()
			return kernel.PrepareFor(task.GetFamily(), index, table)
		},
		setup: cost.Setup, table: kernel.EstimateTable(p.GetData(), p.GetD()).Shared, shared: cost.Shared,
		own: cost.Fixed + cost.CellBytes(task.GetEnd()-task.GetFirst())*float64(len(task.GetRules())),
	}
}

// take waits until there is room for a task, and returns its dataset. The caller must call release after the task.
func (c *datasetCache) take(ctx context.Context, d demand) (dataset *kernel.Dataset, release func(), err error) {
	e, err := c.await(ctx, d)
	if err != nil {
		return nil, nil, err
	}
	return e.dataset(), func() { c.leave(e, d) }, nil
}

func (c *datasetCache) await(ctx context.Context, d demand) (*entry, error) {
	if err := c.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.turn.Release(1)
	for {
		if e, dropped := c.enter(d); e != nil {
			// The collector would find a dropped dataset only once the next has been allocated.
			if dropped > c.bytes/8 {
				runtime.GC()
			}
			return e, nil
		}
		select {
		case <-c.freed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// enter returns a task's entry, or nil if there is no room for it yet, and the bytes that it has dropped.
func (c *datasetCache) enter(d demand) (e *entry, dropped float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.recent, func(e *entry) bool { return e.id == d.id })
	need := d.own
	if i < 0 {
		need += d.shared
	} else if c.recent[i].users == 0 {
		need += c.recent[i].bytes
	}
	room := c.bytes - d.table - c.busy - need
	if room < 0 && c.running > 0 {
		return nil, 0
	}
	if i >= 0 {
		e = c.recent[i]
		c.recent = slices.Delete(c.recent, i, i+1)
	} else {
		e = &entry{id: d.id, bytes: d.shared, dataset: sync.OnceValue(d.prepare)}
		c.notePreparing(d)
	}
	e.users++
	c.running++
	c.busy += need
	c.recent = slices.Insert(c.recent, 0, e)
	return e, c.trim(room)
}

// trim drops the idle entries that are past the count or the room, and returns their bytes.
func (c *datasetCache) trim(room float64) (dropped float64) {
	place := 0
	c.recent = slices.DeleteFunc(c.recent, func(e *entry) bool {
		place++
		if e.users > 0 {
			return false
		}
		room -= e.bytes
		if place <= c.entries && room >= 0 {
			return false
		}
		dropped += e.bytes
		return true
	})
	return dropped
}

func (c *datasetCache) leave(e *entry, d demand) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running--
	c.busy -= d.own
	e.users--
	if e.users == 0 {
		c.busy -= e.bytes
	}
	select {
	case c.freed <- struct{}{}:
	default:
	}
}

func (c *datasetCache) notePreparing(d demand) {
	switch {
	case c.heavy[d.id], c.rounds && d.setup > heavySetup:
		c.entries++
	case d.setup > heavySetup:
		c.heavy[d.id] = true
	}
}
