package coordinator

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
)

const defaultSnapshot = time.Minute

// snapshotFile matches a snapshot's name, and the temporary one of a write that was cut short.
var snapshotFile = regexp.MustCompile(`^([0-9a-f]{32}\.snapshot|\.sgdsweep-.*\.tmp)$`)

// snapshots is the folder where the states of unfinished tasks are saved.
// Each file has a task with its length before it, a count of steps, and then the snapshot.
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

func (s *snapshots) write(t *pb.Task, steps uint64, content func(io.Writer) error) error {
	if err := os.MkdirAll(s.dir, 0o777); err != nil {
		return err
	}
	s.used.Store(true)
	return results.WriteFile(s.path(t), 0o666, func(f *os.File) error {
		_, err := protodelim.MarshalTo(f, t)
		if err == nil {
			err = binary.Write(f, binary.LittleEndian, steps)
		}
		if err == nil {
			err = content(f)
		}
		return err
	})
}

// savedTask is a snapshot's file while it is open.
type savedTask struct {
	task    *pb.Task
	steps   uint64
	content *io.SectionReader
}

func readSnapshot(path string, use func(savedTask) error) (err error) {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	reader := bufio.NewReader(f)
	saved := savedTask{task: &pb.Task{}}
	if err := (protodelim.UnmarshalOptions{MaxSize: maxMessage}).UnmarshalFrom(reader, saved.task); err != nil {
		return err
	}
	if err := binary.Read(reader, binary.LittleEndian, &saved.steps); err != nil {
		return err
	}
	read, err := f.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	start := read - int64(reader.Buffered())
	saved.content = io.NewSectionReader(f, start, info.Size()-start)
	return use(saved)
}

// reaches reports whether a task has a snapshot with at least so many steps.
func (s *snapshots) reaches(t *pb.Task, steps uint64) (reached bool) {
	_ = readSnapshot(s.path(t), func(saved savedTask) error { // one that cannot be read reaches nowhere
		reached = saved.steps >= steps
		return nil
	})
	return reached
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
		_ = readSnapshot(path, func(saved savedTask) error { // one that cannot be read is removed below
			if c.snapshots.path(saved.task) == path {
				c.sched.Expect(saved.task)
			}
			return nil
		})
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
