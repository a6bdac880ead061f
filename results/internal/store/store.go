// Package store keeps records durably in an output folder. It decides nothing about the work.
//
// A [Store] is one bbolt file with a header, the latest sweep, and a tree of results for every cell and
// dataset ever computed there. Each record has a checksum, and the whole file is verified whenever it is
// opened. [Store.Add] writes results and [Store.Find] reads them. [Merge] joins the folders of parts,
// and [Repair] salvages a damaged store.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/atomicfile"
	"github.com/sgdsweep/sgdsweep/results/internal/folder"
	"github.com/sgdsweep/sgdsweep/results/internal/pages"
	"github.com/sgdsweep/sgdsweep/results/internal/plan"
)

// File is the name of the store in its folder.
const File = "store.db"

// Files returns the names of the store, its owner file and the list of files that were written.
func Files() []string { return []string{File, ownerFile, folder.Ledger} }

// ErrInput marks errors that come from what the user asked for, not from a failure.
var ErrInput = folder.ErrInput

// BadInput returns an error that matches [ErrInput].
func BadInput(format string, args ...any) error { return folder.BadInput(format, args...) }

// Store is an open output folder. One goroutine may write while any number read.
type Store struct {
	dir   string
	db    *bolt.DB
	owner *owner
	data  *pb.Data
	// layout is nil until the store has a sweep.
	layout     *plan.Layout
	closing    sync.Once
	superseded uint32
	mapped     mappedPages
	// file is the one that db has open.
	file   *os.File
	seeker atomic.Pointer[commitSeeker]

	// writing is held through a commit.
	writing sync.Mutex
	// lastSeen is the file as the last commit left it. It is nil unless Open took the store for writing.
	lastSeen *fileState

	mu     sync.Mutex
	header *pb.Header
}

// Dir returns the folder.
func (s *Store) Dir() string { return s.dir }

// Layout returns the layout of the store's sweep and part.
func (s *Store) Layout() *plan.Layout { return s.layout }

// Superseded returns the numerics version that Open found, if it set another, and otherwise 0.
func (s *Store) Superseded() uint32 { return s.superseded }

// Header returns the header of the last commit. It must not be changed.
func (s *Store) Header() *pb.Header {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.header
}

// openBolt sets db and file. The freelist is not stored: bbolt rebuilds it from the tree, which verify has checked.
func (s *Store) openBolt(path string, readOnly bool) (err error) {
	s.seeker.Store(nil)
	s.db, err = bolt.Open(path, 0o644, &bolt.Options{
		Timeout: time.Second, ReadOnly: readOnly, PageSize: pages.Size,
		NoFreelistSync: true, FreelistType: bolt.FreelistMapType,
		OpenFile: func(name string, flag int, mode fs.FileMode) (_ *os.File, err error) {
			s.file, err = os.OpenFile(name, flag, mode)
			return s.file, err
		},
	})
	return err
}

var (
	errDamaged = errors.New("is damaged")
	// ErrLocked marks the error for a folder that another process is using.
	ErrLocked = errors.New("is locked by another sgdsweep")
)

func damaged(dir string, cause error) error {
	return fmt.Errorf("%s %w: %w; \"sgdsweep check --repair %s\" keeps what is sound",
		filepath.Join(dir, File), errDamaged, cause, dir)
}

// openVerified opens a store for reading once every page and record has been checked, under the lock.
func openVerified(ctx context.Context, dir string) (*Store, error) {
	path := filepath.Join(dir, File)
	info, err := os.Stat(path)
	if err != nil {
		return nil, BadInput("%s has no %s; name the output folder of a run, such as out/NAME", dir, File)
	}
	if info.Size() < 2*pages.Size {
		return nil, damaged(dir, fmt.Errorf("it has only %d bytes", info.Size()))
	}
	s := &Store{dir: dir}
	err = s.openBolt(path, true)
	if err != nil {
		return nil, explainOpen(dir, err)
	}
	if s.header, err = verify(ctx, path); err != nil {
		err = cmp.Or(context.Cause(ctx), damaged(dir, err))
	} else if s.header.GetFormat() > Format {
		err = fmt.Errorf("%s has store format %d, and this sgdsweep knows formats up to %d; use a newer release",
			path, s.header.GetFormat(), Format)
	}
	if err == nil {
		err = s.db.View(func(tx *bolt.Tx) error {
			s.mapped.measure(tx)
			return nil
		})
	}
	if err != nil {
		return nil, errors.Join(err, s.db.Close())
	}
	return s, nil
}

// OpenReadOnly opens a folder that no run is using, and verifies every record.
func OpenReadOnly(ctx context.Context, dir string) (*Store, error) {
	if err := refuseElsewhere(ctx, dir); err != nil {
		return nil, err
	}
	s, err := openVerified(ctx, dir)
	if err != nil {
		return nil, err
	}
	var sweep *pb.Sweep
	err = s.view(func(b *bolt.Bucket) (err error) {
		if err := checkRoom(dir, s.header); err != nil {
			return err
		}
		sweep, s.data, err = readSweep(b.Get, s.header)
		return err
	})
	if err == nil && sweep == nil {
		err = fmt.Errorf("%s holds no sweep; run the sweep file again, "+
			"and any results that it holds will be reused", dir)
	}
	if err == nil {
		s.layout, err = plan.NewLayout(ctx, sweep, s.header.GetPart())
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Data returns the table of the latest sweep, or nil if it has none.
func (s *Store) Data() *pb.Data { return s.data }

// Open takes a folder for writing, makes it if need be, and sets its sweep; data and part may be nil.
// Results of earlier sweeps stay.
func Open(
	ctx context.Context, dir string, sweep *pb.Sweep, data *pb.Data, part *pb.Part, numerics *pb.Numerics,
) (*Store, error) {
	if err := checkOwnerFile(dir); err != nil {
		return nil, err
	}
	if err := folder.Begin(dir); err != nil {
		return nil, err
	}
	if err := awaitOwner(ctx, dir); err != nil {
		return nil, err
	}
	removeAbandoned(dir)
	path := filepath.Join(dir, File)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if err := create(path); err != nil {
			return nil, fmt.Errorf("cannot create %s: %w", path, err)
		}
	}
	s, err := openVerified(ctx, dir)
	if err != nil {
		return nil, err
	}
	if err := s.db.Close(); err != nil {
		return nil, err
	}
	if err = s.openBolt(path, false); err != nil {
		return nil, explainOpen(dir, err)
	}
	// Another writer may have come and gone between the two locks.
	err = s.view(func(b *bolt.Bucket) error { return decode(headerKey, b.Get(headerKey), s.header) })
	old := s.header.GetNumerics()
	if err == nil && old.GetVersion() == numerics.GetVersion() && !proto.Equal(old, numerics) {
		err = fmt.Errorf("%s was computed by a build or processor that rounds differently "+
			"(self-test %016x, here %016x); carry on where it was begun, or use another folder",
			dir, old.GetSelfTest(), numerics.GetSelfTest())
	}
	if err == nil && old.GetVersion() > numerics.GetVersion() {
		err = BadInput("%s holds results of numerics %d, which those of the older numerics %d would replace; "+
			"give --out another folder", dir, old.GetVersion(), numerics.GetVersion())
	}
	if old.GetVersion() != numerics.GetVersion() {
		s.superseded = old.GetVersion()
	}
	if err == nil {
		s.owner, err = claim(dir)
	}
	if err == nil {
		s.lastSeen, err = s.readFileState()
	}
	if err == nil {
		err = s.setSweep(ctx, sweep, data, part, numerics)
	}
	if err == nil && part != nil {
		err = s.copyFromMerged(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// create makes an empty store. If another process has made one meanwhile, that one stands.
func create(path string) error {
	return build(filepath.Dir(path), func(*Store) error { return nil }, func(temporary string) error {
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			return os.Rename(temporary, path)
		}
		return nil
	})
}

// build makes a store under a temporary name, so that a full disk leaves no broken one behind.
func build(dir string, fill func(*Store) error, place func(temporary string) error) (err error) {
	temporary := atomicfile.Temporary(dir)
	defer func() { err = errors.Join(err, os.RemoveAll(temporary)) }()
	s := &Store{dir: dir, header: &pb.Header{Format: Format}}
	if err = s.openBolt(temporary, false); err != nil {
		return explainSystem(err)
	}
	if err = s.update(func(*writer) error { return nil }); err == nil {
		err = fill(s)
	}
	if err := errors.Join(err, s.Close()); err != nil {
		return err
	}
	return place(temporary)
}

func (s *Store) setSweep(
	ctx context.Context, sweep *pb.Sweep, data *pb.Data, part *pb.Part, numerics *pb.Numerics,
) error {
	var layout *plan.Layout
	var layingOut errgroup.Group
	layingOut.Go(func() (err error) {
		layout, err = plan.NewLayout(ctx, sweep, part)
		return err
	})
	var sweepBlob, dataBlob *pb.Blob
	content, err := encodeSweep(ctx, sweep)
	if err == nil {
		sweepBlob, err = s.putBlob(ctx, s.header.GetSweep(), content)
	}
	if err == nil {
		content, err = encodeData(data)
	}
	if err == nil {
		dataBlob, err = s.putBlob(ctx, s.header.GetData(), content)
	}
	if err = cmp.Or(err, layingOut.Wait()); err != nil {
		return err
	}
	s.data = data
	s.layout = layout
	err = s.update(func(w *writer) error {
		h := w.header
		h.Numerics = numerics
		h.Part = part
		h.RepeatsComputed = 0
		h.Workers = nil
		h.Sweep = sweepBlob
		h.Data = dataBlob
		return w.removeSparePieces()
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
	s.writing.Lock()
	defer s.writing.Unlock()
	if _, err := s.compareFile(false); err != nil {
		return err
	}
	w := &writer{header: proto.CloneOf(s.header), mapped: &s.mapped}
	if s.layout != nil {
		w.repeats = s.layout.Sweep.GetRepeats()
	}
	w.header.Generation++
	err := s.db.Update(func(tx *bolt.Tx) (err error) {
		if w.bucket, err = tx.CreateBucketIfNotExists(bucketName); err != nil {
			return err
		}
		s.mapped.measure(tx)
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
	var lost error
	if s.lastSeen, lost = s.compareFile(true); lost != nil {
		return lost
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w; what was stored is safe, and the same command carries on from there",
			filepath.Join(s.dir, File), err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.header = w.header
	return nil
}

// Close releases the folder. Further calls do nothing.
func (s *Store) Close() (err error) {
	s.closing.Do(func() { err = errors.Join(s.owner.release(), s.db.Close()) })
	return err
}
