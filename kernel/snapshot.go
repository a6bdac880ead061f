package kernel

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"

	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/kernel/internal/crew"
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const (
	// snapshotLayout goes up whenever a loop holds other variables, so that older snapshots are passed over.
	snapshotLayout = 5
	// maxSnapshot leaves room in a gRPC message for the task.
	maxSnapshot = 192 << 20
)

// Pause is a moment at which a task can be saved. It is of no use after the call that it is given to.
type Pause struct {
	// Stopping is set at the last pause, once the context has ended.
	Stopping bool
	// Afresh is set if the task was given a snapshot that it could not use.
	Afresh bool
	// Steps is higher in a snapshot of the task that is further on.
	Steps uint64
	// Save writes a snapshot, in small pieces, from which any kernel path goes on to the same bits.
	Save func(io.Writer) error
}

// RunStreaming is [Dataset.Run] for a state of any size. It goes on from the snapshot in saved, unless that is nil or
// unsound, and calls pause about every millisecond.
func (d *Dataset) RunStreaming(ctx context.Context, task *pb.Task, saved io.Reader, pause func(Pause)) *pb.TaskResult {
	defer crew.Work()()
	for afresh := false; ; afresh = true {
		pacer := job.NewPacer(ctx)
		if saved != nil && !afresh {
			pacer.Loops.Resume(&job.BlockReader{From: saved, Sum: checksum(task)})
		}
		save := func(to io.Writer) error {
			blocks := bufio.NewWriterSize(&job.BlockWriter{To: to, Sum: checksum(task)}, job.BlockBytes)
			return errors.Join(pacer.Loops.Save(blocks), blocks.Flush())
		}
		pacer.Pause = func(stopping bool) { pause(Pause{stopping, afresh, pacer.Loops.Steps, save}) }
		if result := d.run(pacer, task); !pacer.Loops.Mismatched {
			return result
		}
		if ctx.Err() != nil {
			return nil
		}
	}
}

// RunSaving is [Dataset.Run], and calls pause about every millisecond, and last with stopping set if ctx ends.
// During that call, snapshot returns a value for Task.snapshot from which any kernel path goes on to the same bits,
// or nil if the state is over 192 MB.
func (d *Dataset) RunSaving(
	ctx context.Context, task *pb.Task, pause func(stopping bool, snapshot func() []byte),
) *pb.TaskResult {
	var saved io.Reader
	if len(task.GetSnapshot()) > 0 {
		saved = bytes.NewReader(task.GetSnapshot())
	}
	return d.RunStreaming(ctx, task, saved, func(p Pause) {
		if pause == nil {
			return
		}
		pause(p.Stopping, func() []byte {
			var snapshot message
			if p.Save(&snapshot) != nil {
				return nil
			}
			return snapshot
		})
	})
}

// message collects a snapshot of up to maxSnapshot bytes.
type message []byte

func (m *message) Write(more []byte) (int, error) {
	if len(*m)+len(more) > maxSnapshot {
		return 0, bytes.ErrTooLarge
	}
	*m = append(*m, more...)
	return len(more), nil
}

// checksum begins the sum that ties a snapshot's content to its task, and to the arithmetic that made it.
func checksum(task *pb.Task) hash.Hash {
	sum := sha256.New()
	fmt.Fprintln(sum, snapshotLayout, Numerics().GetSelfTest(), FamilyID(task.GetFamily(), NumericsVersion),
		ProblemID(task.GetFamily().GetProblem()),
		task.GetDataset(), task.GetFirst(), task.GetEnd(), task.GetExact(), task.GetCostly(), task.GetKeep())
	for _, r := range task.GetRules() {
		fmt.Fprintln(sum, RuleID(r))
	}
	return sum
}

func holdExact(tape *job.Tape, list *[]*pb.Exact) {
	job.Length(tape, list)
	for i, exact := range *list {
		encoded, err := proto.Marshal(exact)
		job.Length(tape, &encoded)
		tape.Hold(encoded)
		if tape.Restoring {
			(*list)[i] = &pb.Exact{}
			err = proto.Unmarshal(encoded, (*list)[i])
		}
		if err != nil {
			tape.Fail()
		}
	}
}
