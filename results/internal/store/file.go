package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"

	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/sgdsweep/sgdsweep/results/internal/atomicfile"
	"github.com/sgdsweep/sgdsweep/results/internal/pages"
)

// explainOpen words a failure of bbolt to open a folder's store. What the system refuses is no damage.
func explainOpen(dir string, err error) error {
	path := filepath.Join(dir, File)
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("%s %w; wait for it to end, or use another folder", path, ErrLocked)
	case errors.As(err, new(syscall.Errno)):
		return fmt.Errorf("cannot open %s: %w", path, explainSystem(err))
	}
	return damaged(dir, err)
}

// explainSystem adds the way out if the filesystem lacks what bbolt cannot do without.
func explainSystem(err error) error {
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.ENOLCK) || errors.Is(err, syscall.ENODEV) {
		return fmt.Errorf("%w; a store needs a filesystem with flock and mmap: use a folder on another one, "+
			"or have Lustre mounted with flock or localflock", err)
	}
	return err
}

// fileState tells a store's file from any other, even from one copied over it: every commit changes
// one of the first two pages.
type fileState struct {
	info fs.FileInfo
	head [2 * pages.Size]byte
}

// readFileState identifies the file that the folder has now. It reads the pages through the descriptor
// that holds the lock, because SMB refuses to read through any other. Opening the file, unlike os.Stat,
// makes a network filesystem ask its server.
func (s *Store) readFileState() (*fileState, error) {
	named, err := os.Open(filepath.Join(s.dir, File))
	if err != nil {
		return nil, err
	}
	info, err := named.Stat()
	if err := errors.Join(err, named.Close()); err != nil {
		return nil, err
	}
	state := &fileState{info: info}
	if s.lastSeen != nil && !os.SameFile(info, s.lastSeen.info) {
		return state, nil // the locked file may be gone from the server
	}
	_, err = s.file.ReadAt(state.head[:], 0)
	return state, err
}

// compareFile fails unless the folder still has the file that Open took, and unchanged unless this
// process has just committed. It returns the state to compare with next, and needs the writing lock.
func (s *Store) compareFile(committed bool) (*fileState, error) {
	if s.lastSeen == nil {
		return nil, nil
	}
	path := filepath.Join(s.dir, File)
	now, err := s.readFileState()
	if err == nil && os.SameFile(now.info, s.lastSeen.info) && (committed || now.head == s.lastSeen.head) {
		return now, nil
	}
	if _, failed := errors.AsType[*fs.PathError](err); failed && !errors.Is(err, fs.ErrNotExist) {
		return s.lastSeen, err
	}
	return s.lastSeen, fmt.Errorf("%s was deleted or replaced during the run, and the results in it are gone; "+
		"run again to compute what the folder lacks", path)
}

// Intact fails if the file has been deleted or replaced since Open. It does not wait for a commit
// under way, which looks for itself.
func (s *Store) Intact() error {
	if !s.writing.TryLock() {
		return nil
	}
	defer s.writing.Unlock()
	_, err := s.compareFile(false)
	return err
}

var firstReleaseTemporary = regexp.MustCompile(`^store\.db(\.repaired)?\.new-\d+-\d{19}$`)

// removeAbandoned clears up after killed writers, those of the first release included.
func removeAbandoned(dir string) {
	atomicfile.RemoveAbandoned(dir)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if firstReleaseTemporary.MatchString(entry.Name()) {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // it harms nothing if it stays
		}
	}
}
