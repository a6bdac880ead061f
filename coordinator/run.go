package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
	"github.com/sgdsweep/sgdsweep/worker"
)

const progressEvery = 200 * time.Millisecond

// RunConfig describes a call of [Run]. Only Sweep and Dir are needed, and Data if the sweep has any.
type RunConfig struct {
	Config
	// Threads is how many local threads compute, by default one for each core.
	Threads int
	// RemoteOnly starts no local thread, and leaves the work to workers that join.
	RemoteOnly bool
	// Name stands for the sweep in messages, and Version for the calling program in the report.
	Name, Version string
	// Progress, if set, is called on Run's goroutine: when workers can join, five times a second
	// while they compute, and when they have finished.
	Progress func(Progress)
}

// Progress is how far a run has come.
type Progress struct {
	Status *pb.StatusResponse
	// Address is where workers are served.
	Address string
	// Superseded is the numerics version of the folder's earlier results if they cannot be reused, or else 0.
	Superseded uint32
	// Computed is set in the last call: every result is durable, and the tables come next.
	Computed bool
}

// Outcome is what a finished run did.
type Outcome struct {
	// Status counts the repeats that are stored, and those that this run computed.
	Status *pb.StatusResponse
	// Summary has the findings and the files written. It is empty for a part, whose tables [Merge] writes.
	Summary results.Summary
}

// Run computes what a folder lacks of a sweep, then writes its tables and report, as "sgdsweep run" does.
// If ctx ends first nothing stored is lost, and the same call carries on.
//
// A finished run removes the [JoinFile] and [KeysFile] that it made, unless Listen or RemoteOnly is set or a
// worker has joined.
//
// It refuses a folder that another run is using. A fault of the configuration, such as a cell too large
// for this machine's memory, is a [results.ErrInput].
func Run(ctx context.Context, config RunConfig) (outcome Outcome, err error) {
	if err := config.check(); err != nil {
		return outcome, err
	}
	if config.Threads < 0 {
		return outcome, badInput("Threads is %d; give a positive number, or 0 for one on each core", config.Threads)
	}
	needs := config.needs(ctx)
	memory := worker.Memory()
	if err := needs.Fit(memory, !config.RemoteOnly); err != nil {
		return outcome, badInput("%s: %w", cmp.Or(config.Name, "the sweep"), err)
	}
	if err := RefuseLive(ctx, config.Dir); err != nil {
		return outcome, err
	}
	c, err := open(ctx, config.Config, needs.Thread)
	if err != nil {
		return outcome, err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	tell := func(computed bool) {
		if config.Progress != nil {
			config.Progress(Progress{
				Status: c.Status(), Address: c.join.GetAddress(), Superseded: c.store.Superseded(), Computed: computed,
			})
		}
	}
	if config.Part == nil {
		defer c.startLivePage(ctx, config.Version)()
	}
	tell(false)
	computed := make(chan error, 1)
	go func() { computed <- c.compute(ctx, config, memory-uint64(needs.CoordinatorBytes)) }()
	for waiting := true; waiting; {
		select {
		case err = <-computed:
			waiting = false
		case <-time.After(progressEvery):
			tell(false)
		}
	}
	if err != nil {
		return outcome, err
	}
	tell(true)
	outcome.Status = c.Status()
	if config.Part == nil {
		outcome.Summary, err = publish(ctx, c.store, config.Version)
	}
	if err == nil && config.Listen == "" && !config.RemoteOnly {
		err = c.removeUnsharedKeys()
	}
	return outcome, err
}

// compute returns once the sweep is done or has failed, and the local threads have stopped.
// Those may use so much memory.
func (c *Coordinator) compute(ctx context.Context, config RunConfig, memory uint64) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if config.RemoteOnly {
			return
		}
		join := c.Join()
		join.Address = join.GetLocal()
		threads := cmp.Or(config.Threads, runtime.GOMAXPROCS(0))
		local := worker.Config{Join: join, Threads: threads, Memory: memory, Wait: time.Minute}
		local.Rounds = config.Sweep.GetPrecision() > 0
		if err := worker.Run(ctx, local); err != nil {
			stop(err)
		}
	}()
	err := c.Wait(ctx)
	if err != nil {
		stop(err)
	}
	<-stopped
	return err
}

// MergeConfig describes a call of [Merge].
type MergeConfig struct {
	// Dir receives the results of the folders in Parts.
	Dir   string
	Parts []string
	// Version stands for the calling program in the report.
	Version string
}

// Merge joins the folders of parts, then writes the tables and report, as "sgdsweep merge" does.
func Merge(ctx context.Context, config MergeConfig) (results.Summary, error) {
	if len(config.Parts) == 0 {
		return results.Summary{}, badInput("there are no Parts to merge; give the folder of each")
	}
	if err := RefuseLive(ctx, config.Dir); err != nil {
		return results.Summary{}, err
	}
	store, err := results.Merge(ctx, config.Dir, config.Parts)
	if err != nil {
		return results.Summary{}, err
	}
	summary, err := publish(ctx, store, config.Version)
	if old := store.Superseded(); old != 0 {
		summary.Warnings = append(summary.Warnings,
			fmt.Sprintf("%s held results of numerics %d; its tables are now those of the newer parts", config.Dir, old))
	}
	return summary, errors.Join(err, store.Close())
}

func publish(ctx context.Context, store *results.Store, version string) (results.Summary, error) {
	summary, err := store.Publish(ctx, version)
	if lost := store.Intact(); lost != nil {
		return results.Summary{}, lost
	}
	if err != nil {
		return results.Summary{}, fmt.Errorf("cannot write the tables: %w; "+
			"the results are stored, and the same command carries on from there", err)
	}
	return summary, nil
}
