package results

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const storeFile = "store.db"

// ErrInput marks errors that come from what the user asked for, not from a failure.
var ErrInput = errors.New("bad input")

type inputError struct{ error }

func (inputError) Is(target error) bool { return target == ErrInput }

func badInput(format string, args ...any) error { return inputError{fmt.Errorf(format, args...)} }

// Store is an open output folder. One goroutine may write while any number read.
type Store struct {
	dir   string
	db    *bolt.DB
	owner *owner
	sweep *pb.Sweep
	data  *pb.Data
	*layout

	mu     sync.Mutex
	header *pb.Header
	tally
}

// The freelist is not stored: bbolt rebuilds it from the tree, which verify has checked.
func openBolt(path string, readOnly bool) (*bolt.DB, error) {
	return bolt.Open(path, 0o644, &bolt.Options{
		Timeout: time.Second, ReadOnly: readOnly, PageSize: pageSize, NoFreelistSync: true, FreelistType: bolt.FreelistMapType,
	})
}

var (
	errDamaged = errors.New("is damaged")
	// ErrLocked marks the error for a folder that another process is using.
	ErrLocked = errors.New("is locked by another sgdsweep")
)

func damaged(dir string, cause error) error {
	return fmt.Errorf("%s %w: %w; \"sgdsweep check --repair %s\" keeps what is sound", filepath.Join(dir, storeFile), errDamaged, cause, dir)
}

func explainOpen(dir string, err error) error {
	if errors.Is(err, bolterrors.ErrTimeout) {
		return fmt.Errorf("%s %w; wait for it to end, or use another folder", filepath.Join(dir, storeFile), ErrLocked)
	}
	return err
}

// openVerified opens a store for reading once every page and record has been checked, under the lock.
func openVerified(dir string) (*Store, error) {
	path := filepath.Join(dir, storeFile)
	info, err := os.Stat(path)
	if err != nil {
		return nil, badInput("%s has no %s; name the output folder of a run, such as out/NAME", dir, storeFile)
	}
	if info.Size() < 2*pageSize {
		return nil, damaged(dir, fmt.Errorf("it has only %d bytes", info.Size()))
	}
	s := &Store{dir: dir}
	if s.db, err = openBolt(path, true); errors.Is(err, bolterrors.ErrTimeout) || errors.Is(err, fs.ErrPermission) {
		return nil, explainOpen(dir, err)
	} else if err != nil {
		return nil, damaged(dir, err)
	}
	if s.header, err = verify(path); err != nil {
		err = damaged(dir, err)
	} else if s.header.GetFormat() > Format {
		err = fmt.Errorf("%s has store format %d, and this sgdsweep knows formats up to %d; use a newer release", path, s.header.GetFormat(), Format)
	}
	if err != nil {
		return nil, errors.Join(err, s.db.Close())
	}
	return s, nil
}

// OpenReadOnly opens a folder that no run is using, and verifies every record.
func OpenReadOnly(dir string) (*Store, error) {
	s, err := openVerified(dir)
	if err != nil {
		return nil, err
	}
	err = s.view(func(b *bolt.Bucket) (err error) {
		s.sweep, s.data, err = readSweep(b.Get, s.header)
		return err
	})
	if err == nil && s.sweep == nil {
		err = fmt.Errorf("%s holds no sweep; run the sweep file again, and any results that it holds will be reused", dir)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.layout = newLayout(s.sweep, s.header.GetPart())
	return s, nil
}

// Open takes a folder for writing, makes it if need be, and sets its sweep; data and part may be nil.
// Results of earlier sweeps stay.
func Open(ctx context.Context, dir string, sweep *pb.Sweep, data *pb.Data, part *pb.Part) (*Store, error) {
	return open(ctx, dir, sweep, data, part, kernel.Numerics())
}

func open(ctx context.Context, dir string, sweep *pb.Sweep, data *pb.Data, part *pb.Part, numerics *pb.Numerics) (*Store, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	if err := awaitOwner(ctx, dir); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, storeFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := create(path, func(*Store) error { return nil }); err != nil {
			return nil, fmt.Errorf("cannot create %s: %w", path, err)
		}
	}
	s, err := openVerified(dir)
	if err != nil {
		return nil, err
	}
	if err := s.db.Close(); err != nil {
		return nil, err
	}
	if s.db, err = openBolt(path, false); err != nil {
		return nil, explainOpen(dir, err)
	}
	// Another writer may have come and gone between the two locks.
	err = s.view(func(b *bolt.Bucket) error { return decode(headerKey, b.Get(headerKey), s.header) })
	if old := s.header.GetNumerics(); err == nil && old.GetVersion() == numerics.GetVersion() && !proto.Equal(old, numerics) {
		err = fmt.Errorf("%s was computed by a build or processor that rounds differently (self-test %016x, here %016x); "+
			"carry on where it was begun, or use another folder", dir, old.GetSelfTest(), numerics.GetSelfTest())
	}
	if err == nil {
		s.owner, err = claim(dir)
	}
	if err == nil {
		err = s.setSweep(sweep, data, part, numerics)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// create builds a store under a temporary name, so that a full disk leaves no broken one behind.
// If another process has made the store meanwhile, that one stands.
func create(path string, fill func(*Store) error) (err error) {
	temporary := fmt.Sprintf("%s.new-%d-%d", path, os.Getpid(), time.Now().UnixNano())
	defer func() { err = errors.Join(err, os.RemoveAll(temporary)) }()
	s := &Store{dir: filepath.Dir(path), header: &pb.Header{Format: Format}}
	if s.db, err = openBolt(temporary, false); err != nil {
		return err
	}
	if err = s.update(func(*writer) error { return nil }); err == nil {
		err = fill(s)
	}
	if err := errors.Join(err, s.Close()); err != nil {
		return err
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return os.Rename(temporary, path)
	}
	return nil
}

func (s *Store) setSweep(sweep *pb.Sweep, data *pb.Data, part *pb.Part, numerics *pb.Numerics) error {
	content, err := encodeSweep(sweep)
	if err != nil {
		return err
	}
	var rows []byte
	if data != nil {
		if rows, err = proto.Marshal(data); err != nil {
			return err
		}
	}
	s.sweep, s.data, s.layout = sweep, data, newLayout(sweep, part)
	err = s.update(func(w *writer) (err error) {
		h := w.header
		h.Numerics, h.Part, h.RepeatsComputed, h.Workers = numerics, part, 0, nil
		if h.Sweep, err = w.replaceBlob(h.GetSweep(), content); err == nil {
			h.Data, err = w.replaceBlob(h.GetData(), rows)
		}
		return err
	})
	if err != nil {
		return err
	}
	// Damage can undo the last commit. After an empty one, that cannot bring back an older sweep.
	return s.update(func(*writer) error { return nil })
}

// view reads in a transaction, which must be short: a long one stalls the writer and grows the file.
func (s *Store) view(read func(*bolt.Bucket) error) error {
	return s.db.View(func(tx *bolt.Tx) error { return read(tx.Bucket(bucketName)) })
}

// update makes changes durable together with the header, or makes none.
func (s *Store) update(change func(*writer) error) error {
	w := &writer{header: proto.CloneOf(s.header), repeats: s.sweep.GetRepeats()}
	w.header.Generation++
	err := s.db.Update(func(tx *bolt.Tx) (err error) {
		if w.bucket, err = tx.CreateBucketIfNotExists(bucketName); err != nil {
			return err
		}
		w.bucket.FillPercent = 0.9 // keys mostly arrive in order
		if err := change(w); err != nil {
			return err
		}
		value, err := proto.Marshal(w.header)
		if err != nil {
			return err
		}
		return errors.Join(w.bucket.Put(headerKey, seal(headerKey, value)), s.owner.check())
	})
	if err != nil {
		return fmt.Errorf("cannot write %s: %w; what was stored is safe, and the same command carries on from there", filepath.Join(s.dir, storeFile), err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.header = w.header
	return nil
}

// Close releases the folder.
func (s *Store) Close() error { return errors.Join(s.owner.release(), s.db.Close()) }

// WriteFile replaces a file in one step, so that no reader and no crash finds half of it.
func WriteFile(path string, mode fs.FileMode, write func(*os.File) error) error {
	temporary := path + ".tmp"
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	if err = errors.Join(write(f), f.Close()); err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temporary))
	}
	return nil
}
