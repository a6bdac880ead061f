package results

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/sgdsweep/sgdsweep/kernel"
	"github.com/sgdsweep/sgdsweep/proto/parameter"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/folder"
	"github.com/sgdsweep/sgdsweep/results/internal/plan"
	"github.com/sgdsweep/sgdsweep/results/internal/store"
	"github.com/sgdsweep/sgdsweep/results/phase"
)

// Format is the version of the store's layout. Every later release must open it.
const Format = store.Format

var (
	// ErrInput marks errors that come from what the user asked for, not from a failure.
	ErrInput = store.ErrInput
	// ErrLocked marks the error for a folder that another process is using.
	ErrLocked = store.ErrLocked
	// ErrElsewhere is the [ErrLocked] of a folder that a process on another host is writing to.
	ErrElsewhere = store.ErrElsewhere
)

// Store is an open output folder. One goroutine may write while any number read.
type Store struct {
	records *store.Store

	mu sync.Mutex
	// tally belongs to the writer, which copies its counts for the readers.
	tally  *plan.Tally
	counts plan.Counts
	// lacked is what the last Pending found missing.
	lacked plan.Work
	page   pageState
}

func newStore(records *store.Store, err error) (*Store, error) {
	if err != nil {
		return nil, err
	}
	return &Store{records: records, tally: plan.NewTally(records.Layout(), records)}, nil
}

// Open takes a folder for writing, makes it if need be, and sets its sweep; data and part may be nil.
// Results of earlier sweeps stay. A malformed sweep or part is refused with [ErrInput] before anything is
// made. Open does not change the sweep, and the caller must not while the store is open.
func Open(ctx context.Context, dir string, sweep *pb.Sweep, data *pb.Data, part *pb.Part) (*Store, error) {
	defer phase.From(ctx).Begin("opening the store").End()
	if err := parameter.Check(sweep, data); err != nil {
		return nil, store.BadInput("%w", err)
	}
	if part != nil && (part.GetIndex() < 1 || part.GetIndex() > part.GetCount()) {
		return nil, store.BadInput("there is no part %d of %d; parts count from 1", part.GetIndex(), part.GetCount())
	}
	return newStore(store.Open(ctx, dir, sweep, data, part, kernel.Numerics()))
}

// OpenReadOnly opens a folder that no run is using, and verifies every record.
func OpenReadOnly(dir string) (*Store, error) {
	defer phase.Begin("opening the store").End()
	return newStore(store.OpenReadOnly(context.Background(), dir))
}

// Intact fails if the store's file has been deleted or replaced since it was opened for writing.
func (s *Store) Intact() error { return s.records.Intact() }

// Superseded returns the numerics version that the folder had before [Open], if this program has another.
// Its results stay in the store, but none is reused. Otherwise it returns 0.
func (s *Store) Superseded() uint32 { return s.records.Superseded() }

// Close releases the folder. Further calls do nothing.
func (s *Store) Close() error { return s.records.Close() }

// Pending calls yield with the work that the store lacks, one problem and dataset at a time.
func (s *Store) Pending(yield func(tasks []*pb.Task)) error {
	return s.Survey(context.Background(), yield)
}

// Survey is [Store.Pending] that gives up when ctx ends.
func (s *Store) Survey(ctx context.Context, yield func(tasks []*pb.Task)) error {
	var lacked plan.Work
	tally, err := plan.Survey(ctx, s.records.Layout(), s.records, func(tasks []*pb.Task) {
		lacked.Add(tasks)
		yield(tasks)
	})
	if err != nil {
		return err
	}
	lacked.Compare(s.records.Layout(), tally.Counts)
	s.setTally(tally)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lacked = lacked
	return nil
}

// Lacking calls yield with the work that the store lacks of some sweep, which need not be its own.
func (s *Store) Lacking(sweep *pb.Sweep, yield func(tasks []*pb.Task)) error {
	layout, err := plan.NewLayout(context.Background(), sweep, s.records.Layout().Part)
	if err == nil {
		_, err = plan.Survey(context.Background(), layout, s.records, yield)
	}
	return err
}

// Commit makes the results of tasks from Pending durable, with the list of workers. Each repeat must
// come once. Under precision it yields the next round of every cell that has finished one.
func (s *Store) Commit(
	tasks []*pb.Task, results []*pb.TaskResult, workers []*pb.WorkerStatus, yield func(tasks []*pb.Task),
) error {
	if err := s.records.Add(tasks, results, workers, s.tally.Goal); err != nil {
		return err
	}
	if err := s.tally.Advance(tasks, results, yield); err != nil {
		return err
	}
	s.setTally(s.tally)
	return nil
}

func (s *Store) setTally(tally *plan.Tally) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally = tally
	s.counts = tally.Counts
}

// Progress returns the counts of repeats as of the last Pending or Commit, and the workers of that commit.
// Its FractionDone is as of the last Pending.
func (s *Store) Progress() *pb.StatusResponse {
	s.mu.Lock()
	defer s.mu.Unlock()
	header := s.records.Header()
	return &pb.StatusResponse{
		RepeatsTotal:    s.counts.Total,
		RepeatsDone:     s.counts.Done,
		RepeatsComputed: header.GetRepeatsComputed(),
		Workers:         header.GetWorkers(),
		FractionDone:    1 - s.lacked.Share,
	}
}

// Status surveys a store that no run is using.
func (s *Store) Status() (*pb.StatusResponse, error) {
	state := pb.State_STATE_DONE
	err := s.Pending(func([]*pb.Task) { state = pb.State_STATE_INTERRUPTED })
	status := s.Progress()
	status.State = state
	speed := 0.0
	for _, w := range status.GetWorkers() {
		speed += w.GetStepsPerSecond()
	}
	if state == pb.State_STATE_DONE {
		status.SecondsLeft = new(0.0)
	} else if speed > 0 && s.lacked.Steps > 0 {
		status.SecondsLeft = new(s.lacked.Steps / speed)
	}
	return status, err
}

// Merge joins the folders of parts into dir, and returns its store once the sweep is whole.
// It may be repeated, with the parts in any order and a few at a time.
func Merge(ctx context.Context, dir string, parts []string) (*Store, error) {
	records, count, err := store.Merge(ctx, dir, parts, func(sweep *pb.Sweep) error {
		return Outputs{Dir: dir, Sweep: sweep, Inputs: folder.Inputs(dir)}.Check(ctx)
	})
	s, err := newStore(records, err)
	if err != nil {
		return nil, err
	}
	if err := s.requireWhole(ctx, count); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// requireWhole fails if work is left, and says which of count parts it belongs to.
func (s *Store) requireWhole(ctx context.Context, count uint32) error {
	whole := true
	if err := s.Survey(ctx, func([]*pb.Task) { whole = false }); err != nil || whole {
		return err
	}
	parts, err := plan.UnfinishedParts(ctx, s.records.Layout(), s.records, count)
	if err != nil {
		return err
	}
	var names []string
	for _, part := range parts {
		names = append(names, fmt.Sprint(part))
	}
	return store.BadInput("missing or unfinished: part %s of %d; what was given is merged into %s, "+
		"so finish the rest and merge again", strings.Join(names, ", "), count, s.records.Dir())
}

// Check verifies every page and record of a folder's store, and returns the number of records.
func Check(dir string) (records uint64, err error) { return store.Check(context.Background(), dir) }

// Repair sets a damaged store aside and keeps its sound records in a new one. It returns the new
// name of the damaged file, or "" if the store was sound and has been left alone.
func Repair(ctx context.Context, dir string) (aside string, err error) {
	defer phase.From(ctx).Begin("repairing").End()
	return store.Repair(ctx, dir)
}

// Owned reports whether a process has taken the folder for writing. It may have died since.
func Owned(dir string) bool { return store.Owned(dir) }

// UnitBytes estimates the store's size for one cell on one dataset, whose summaries have so many quantities.
func UnitBytes(quantities int, repeats uint64) float64 { return store.TreeBytes(quantities, repeats) }
