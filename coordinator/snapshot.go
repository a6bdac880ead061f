package coordinator

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
)

const defaultSnapshot = time.Minute

// snapshotFile matches a snapshot's name, and the temporary one of a write that was cut short.
var snapshotFile = regexp.MustCompile(`^([0-9a-f]{32}\.snapshot|\.sgdsweep-.*\.tmp)$`)

// snapshots is the folder where the states of unfinished tasks are saved.
// Each file has a task with its length before it, and then the snapshot.
// They are kept beside the store and not in it, since bbolt never gives back the room of what it deletes.
// A task without its snapshot merely starts over, so no failure here ends a run.
type snapshots struct {
	dir string
	// used is set once the folder is known to be this program's.
	used   atomic.Bool
	warned sync.Once
}

func (s *snapshots) path(t *pb.Task) string {
	sum := sha256.New()
	f := t.GetFamily()
	fmt.Fprintln(sum, kernel.FamilyID(f, kernel.NumericsVersion), kernel.ProblemID(f.GetProblem()),
		t.GetDataset(), t.GetFirst(), t.GetEnd(), t.GetExact(), t.GetCostly())
	for _, r := range t.GetRules() {
		fmt.Fprintln(sum, kernel.RuleID(r))
	}
	return filepath.Join(s.dir, fmt.Sprintf("%x.snapshot", sum.Sum(nil)[:16]))
}

func (s *snapshots) files() (paths []string) {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		if snapshotFile.MatchString(entry.Name()) {
			paths = append(paths, filepath.Join(s.dir, entry.Name()))
			s.used.Store(true)
		}
	}
	return paths
}

func (s *snapshots) write(t *pb.Task, snapshot []byte) error {
	if err := os.MkdirAll(s.dir, 0o777); err != nil {
		return err
	}
	s.used.Store(true)
	return results.WriteFile(s.path(t), 0o666, func(f *os.File) error {
		_, err := protodelim.MarshalTo(f, t)
		if err == nil {
			_, err = f.Write(snapshot)
		}
		return err
	})
}

// readSnapshot returns the task in a file, with its snapshot if whole is set.
func readSnapshot(path string, whole bool) (*pb.Task, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	reader := bufio.NewReader(f)
	t := &pb.Task{}
	err = protodelim.UnmarshalOptions{MaxSize: maxMessage}.UnmarshalFrom(reader, t)
	if err == nil && whole {
		t.Snapshot, err = io.ReadAll(reader)
	}
	return t, errors.Join(err, f.Close())
}

func (s *snapshots) remove(tasks ...*pb.Task) {
	for _, t := range tasks {
		_ = os.Remove(s.path(t)) // the next run tries again
	}
}

func (s *snapshots) close() {
	if s.used.Load() {
		_ = os.Remove(s.dir) // it stays unless it is empty
	}
}

// survey gives the scheduler the work that the store lacks, and removes the snapshots that are of no use for it.
func (c *Coordinator) survey(ctx context.Context) error {
	files := c.snapshots.files()
	for _, path := range files {
		if t, err := readSnapshot(path, false); err == nil && c.snapshots.path(t) == path {
			c.sched.Expect(t)
		}
	}
	if err := c.store.Survey(ctx, c.sched.Add); err != nil {
		return err
	}
	wanted := map[string]bool{}
	for _, t := range c.sched.AllBegun() {
		wanted[c.snapshots.path(t)] = true
	}
	for _, path := range files {
		if !wanted[path] {
			_ = os.Remove(path) // the next run tries again
		}
	}
	return nil
}

// withSnapshot adds to a shard the snapshot of its first task that has one. More might not fit in a message.
func (c *Coordinator) withSnapshot(shard *pb.Shard) *pb.Shard {
	c.mu.Lock()
	i := slices.IndexFunc(shard.GetTasks(), c.sched.Begun)
	c.mu.Unlock()
	if i < 0 {
		return shard
	}
	saved, err := readSnapshot(c.snapshots.path(shard.GetTasks()[i]), true)
	if err != nil || len(saved.GetSnapshot()) == 0 {
		return shard
	}
	shard = proto.CloneOf(shard)
	shard.GetTasks()[i].Snapshot = saved.GetSnapshot()
	return shard
}

func (s service) Save(_ context.Context, request *pb.SaveRequest) (*pb.SaveResponse, error) {
	if err := s.checkWorker(request.GetWorker()); err != nil {
		return nil, err
	}
	s.mu.Lock()
	t := s.sched.Begin(request.GetShard(), int(request.GetTask()))
	s.mu.Unlock()
	if t == nil {
		return &pb.SaveResponse{}, nil
	}
	if err := s.snapshots.write(t, request.GetSnapshot()); err != nil {
		s.snapshots.warned.Do(func() {
			s.config.Log.Warn("cannot save a snapshot, so an interruption would lose more work", "reason", err)
		})
	}
	s.mu.Lock()
	finished := !s.sched.Begun(t)
	s.mu.Unlock()
	if finished {
		s.snapshots.remove(t)
	}
	return &pb.SaveResponse{}, nil
}
