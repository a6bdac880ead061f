package kernel

import (
	"bytes"
	"crypto/sha256"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const (
	// snapshotLayout goes up whenever a loop holds other variables, so that older snapshots are passed over.
	snapshotLayout = 4
	// maxSnapshot leaves room in a gRPC message for the task. Of a larger state only the outer loops are saved.
	maxSnapshot = 192 << 20
)

// checksum ties a snapshot's content to its task, and to the arithmetic that made it.
func checksum(task *pb.Task, content []byte) []byte {
	sum := sha256.New()
	fmt.Fprintln(sum, snapshotLayout, Numerics().GetSelfTest(), FamilyID(task.GetFamily(), NumericsVersion),
		ProblemID(task.GetFamily().GetProblem()),
		task.GetDataset(), task.GetFirst(), task.GetEnd(), task.GetExact(), task.GetCostly(), task.GetKeep())
	for _, r := range task.GetRules() {
		fmt.Fprintln(sum, RuleID(r))
	}
	sum.Write(content)
	return sum.Sum(nil)
}

// seal returns a checksum and then the frames, or nil if there are none.
func seal(task *pb.Task, frames []job.Frame) []byte {
	var snapshot pb.Snapshot
	for _, f := range frames {
		snapshot.Frames = append(snapshot.Frames, &pb.Snapshot_Frame{Name: f.Name, State: f.State})
	}
	content, err := proto.Marshal(&snapshot)
	if err != nil || frames == nil {
		return nil
	}
	return append(checksum(task, content), content...)
}

// unseal returns the frames of a task's snapshot, or nil if that is damaged or of another task.
func unseal(task *pb.Task) (frames []job.Frame) {
	if len(task.GetSnapshot()) < sha256.Size {
		return nil
	}
	sum, content := task.GetSnapshot()[:sha256.Size], task.GetSnapshot()[sha256.Size:]
	var snapshot pb.Snapshot
	if !bytes.Equal(sum, checksum(task, content)) || proto.Unmarshal(content, &snapshot) != nil {
		return nil
	}
	for _, f := range snapshot.GetFrames() {
		frames = append(frames, job.Frame{Name: f.GetName(), State: f.GetState()})
	}
	return frames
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
