package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/sgdsweep/sgdsweep/results/internal/pages"
)

func TestWhatTheSystemRefusesIsNoDamage(t *testing.T) {
	for errno, advised := range map[syscall.Errno]bool{
		syscall.ENOSYS: true, syscall.EOPNOTSUPP: true, syscall.ENOLCK: true, syscall.ENODEV: true,
		syscall.ENOMEM: false, syscall.EMFILE: false, syscall.EACCES: false,
	} {
		err := explainOpen("out", fmt.Errorf("bbolt: %w", errno))
		if errors.Is(err, errDamaged) || strings.Contains(err.Error(), "with flock") != advised {
			t.Errorf("%v gave: %v", errno, err)
		}
	}
	if err := explainOpen("out", bolterrors.ErrChecksum); !errors.Is(err, errDamaged) {
		t.Errorf("a wrong checksum gave: %v", err)
	}
}

// SMB lets a locked file be opened again, but not read. So does a folder, which here takes the store's name.
func TestALockedStoreIsReadOnlyThroughItsOwnDescriptor(t *testing.T) {
	s := &Store{dir: t.TempDir()}
	if err := os.Mkdir(filepath.Join(s.dir, File), 0o700); err != nil {
		t.Fatal(err)
	}
	err := s.openBolt(filepath.Join(s.dir, "locked"), false)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.db.Close() })
	if s.lastSeen, err = s.readFileState(); err != nil {
		t.Fatal(err)
	}
	if err := s.Intact(); err != nil {
		t.Errorf("an untouched store gave: %v", err)
	}
	if _, err := s.file.WriteAt([]byte("another store"), pages.Size); err != nil {
		t.Fatal(err)
	}
	if err := s.Intact(); err == nil || !strings.Contains(err.Error(), "deleted or replaced") {
		t.Errorf("a store that was copied over gave: %v", err)
	}
}
