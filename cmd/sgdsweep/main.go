// Command sgdsweep runs Monte Carlo sweeps of SGD on least squares.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sgdsweep/sgdsweep/kernel"
	"github.com/sgdsweep/sgdsweep/results"
	"github.com/sgdsweep/sgdsweep/worker"
)

func main() {
	limitHeadroom()
	// GOMEMLIMIT may have set a lower one.
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), int64(worker.Memory()/10*9)))
	ctx, interrupt := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		first := interrupted{<-signals}
		interrupt(first)
		// A second Ctrl-C ends it at once. Slurm may send SIGTERM twice, so that does not.
		for s := range signals {
			if s == os.Interrupt {
				os.Exit(exitCode(first))
			}
		}
	}()
	stopDisplay := screen.follow()
	err := execute(ctx)
	stopDisplay()
	if cause := context.Cause(ctx); err != nil && cause != nil {
		err = cause
	}
	if err != nil {
		fmt.Fprintln(stderr, "sgdsweep:", err)
	}
	os.Exit(exitCode(err))
}

// inputError is a fault in what the user typed or wrote.
type inputError struct{ error }

func badInput(format string, args ...any) error { return inputError{fmt.Errorf(format, args...)} }

type interrupted struct{ os.Signal }

func (i interrupted) Error() string {
	return fmt.Sprintf("stopped by a signal (%s); nothing stored is lost, and the same command carries on", i.Signal)
}

func exitCode(err error) int {
	var stopped interrupted
	switch {
	case err == nil:
		return 0
	case errors.As(err, &stopped) && stopped.Signal == os.Interrupt:
		return 130
	case errors.As(err, &stopped) && stopped.Signal == syscall.SIGHUP:
		return 129
	case errors.As(err, &stopped):
		return 143
	case errors.As(err, new(inputError)), errors.Is(err, results.ErrInput), errors.Is(err, worker.ErrInput):
		return 2
	}
	return 1
}

// outlivesReader marks a command whose work must not end because nobody reads its messages any more.
const outlivesReader = "outlives-reader"

var longRunning = map[string]string{outlivesReader: "yes"}

// leastMemory is what a command may take before it can tell what its work needs.
const leastMemory = 16 << 20

func execute(ctx context.Context) error {
	root := &cobra.Command{
		Use:   "sgdsweep",
		Short: "Monte Carlo sweeps of SGD on least squares",
		Long: `sgdsweep runs a grid of SGD experiments from one file, on a laptop or across machines.
It resumes after any interruption and gives the same bytes every time.

Exit codes: 0 done, 1 failed, 2 bad input or usage, 129 after SIGHUP, 130 after SIGINT, 143 after SIGTERM.
SGDSWEEP_KERNEL=avx512|avx2|neon|generic forces a kernel path.`,
		Example: `  sgdsweep run example:figure1
  sgdsweep example figure1 > study.yaml`,
		SilenceErrors: true, SilenceUsage: true,
	}
	// Whatever fails before a command's own code begins is a fault of usage.
	began := false
	for _, c := range []*cobra.Command{
		runCommand(), planCommand(), workerCommand(), statusCommand(), exportCommand(), reportCommand(),
		mergeCommand(), slurmCommand(), tuneCommand(), checkCommand(), exampleCommand(), versionCommand(),
	} {
		run := c.RunE
		c.RunE = func(c *cobra.Command, args []string) error {
			began = true
			if c.Annotations[outlivesReader] != "" {
				signal.Ignore(syscall.SIGPIPE)
			}
			if limit := worker.Memory(); limit < leastMemory {
				return badInput("a command needs %s of memory, and the limit here is %s; "+
					"raise ulimit -v, ulimit -d or the job's memory", bytesText(leastMemory), bytesText(float64(limit)))
			}
			if path := os.Getenv("SGDSWEEP_KERNEL"); path != "" {
				if err := kernel.UsePath(path); err != nil {
					return badInput("SGDSWEEP_KERNEL: %w", err)
				}
			}
			return run(c, args)
		}
		root.AddCommand(c)
	}
	c, err := root.ExecuteContextC(ctx)
	if err != nil && !began {
		return badInput("%w\nusage: %s\nRun \"%s --help\" for more", err, c.UseLine(), c.CommandPath())
	}
	return err
}

func logger() *slog.Logger { return slog.New(slog.NewTextHandler(aroundBar{os.Stderr}, nil)) }

// interruptible returns when work does or when ctx ends, for work that holds nothing worth tidying.
func interruptible(ctx context.Context, work func() error) error {
	ended := make(chan error, 1)
	go func() { ended <- work() }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func completeFolder(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}
