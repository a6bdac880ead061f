package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sgdsweep/sgdsweep/results/internal/atomicfile"
	"github.com/sgdsweep/sgdsweep/results/internal/folder"
	"github.com/sgdsweep/sgdsweep/results/phase"
)

// Some cluster filesystems lock per node or not at all, so bbolt's lock keeps out only the processes
// of one host. A writer also keeps an owner file fresh, and stops if it finds another's name there.
// The clocks of two hosts may differ by any amount, so the file's time is only ever watched for a change.
const (
	ownerFile    = "owner.json"
	ownerRefresh = time.Second
	// A writer waits for ownerSilence before it takes a folder over. A reader can do no harm, and waits less.
	ownerSilence  = 30 * time.Second
	readerSilence = 5 * time.Second
)

// ErrElsewhere is the [ErrLocked] of a folder that a process on another host is writing to.
var ErrElsewhere = fmt.Errorf("%w on another host", ErrLocked)

type ownerRecord struct {
	Host string `json:"host"`
	PID  int    `json:"pid"`
	ID   string `json:"id"`
}

type owner struct {
	ownerRecord
	path       string
	stop, done chan struct{}
}

// readOwner takes the time from the open file, since NFS may answer a mere stat from its cache.
func readOwner(path string) (r ownerRecord, written time.Time, err error) {
	f, err := os.Open(path)
	if err != nil {
		return r, written, err
	}
	info, noInfo := f.Stat()
	text, err := io.ReadAll(f)
	if err := errors.Join(noInfo, err, f.Close()); err != nil {
		return r, written, err
	}
	return r, info.ModTime(), json.Unmarshal(text, &r)
}

// Owned reports whether a process has taken the folder for writing. It may have died since.
func Owned(dir string) bool {
	_, _, err := readOwner(filepath.Join(dir, ownerFile))
	return err == nil
}

// checkOwnerFile refuses an owner.json that is the user's. Ours is rewritten by other hosts, so it is
// known by its form and not by the ledger; a crash may have left it empty.
func checkOwnerFile(dir string) error {
	path := filepath.Join(dir, ownerFile)
	info, err := os.Lstat(path)
	if err == nil && info.Size() > 0 {
		r, _, err := readOwner(path)
		if !errors.Is(err, fs.ErrNotExist) && (r.PID == 0 || r.ID == "") {
			return folder.Taken(path)
		}
	}
	return nil
}

// awaitOwner returns once no process of another host can be using the folder.
func awaitOwner(ctx context.Context, dir string) error { return watchOwner(ctx, dir, ownerSilence) }

// refuseElsewhere keeps a reader from a store that another host is changing, which would look damaged.
func refuseElsewhere(ctx context.Context, dir string) error {
	if err := watchOwner(ctx, dir, readerSilence); errors.Is(err, ErrElsewhere) {
		return err
	}
	return context.Cause(ctx) // an owner.json that cannot be read may be the user's
}

// watchOwner fails if a process of another host shows a sign of life before it has been silent for so long.
func watchOwner(ctx context.Context, dir string, silence time.Duration) error {
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	path := filepath.Join(dir, ownerFile)
	watching := phase.From(ctx).Begin("checking whether another host is using " + dir).Expect(silence.Seconds())
	defer watching.End()
	began := time.Now()
	_, first, _ := readOwner(path)
	for {
		other, written, err := readOwner(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.As(err, new(*json.SyntaxError)) {
			return err
		}
		// A file that is absent, or was cut short by a crash, names no host.
		if other.Host == "" || other.Host == host {
			return nil
		}
		if !written.Equal(first) {
			return fmt.Errorf("%s %w, process %d on %s; wait for it to end, or use another folder",
				dir, ErrElsewhere, other.PID, other.Host)
		}
		if time.Since(began) > silence {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(200 * time.Millisecond):
		}
	}
}

func claim(dir string) (*owner, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	o := &owner{
		ownerRecord: ownerRecord{Host: host, PID: os.Getpid(), ID: rand.Text()},
		path:        filepath.Join(dir, ownerFile),
		stop:        make(chan struct{}),
		done:        make(chan struct{}),
	}
	err = atomicfile.Write(o.path, 0o666, func(f *os.File) error { return json.NewEncoder(f).Encode(o.ownerRecord) })
	if err != nil {
		return nil, err
	}
	go func() {
		defer close(o.done)
		for {
			select {
			case <-o.stop:
				return
			case now := <-time.After(ownerRefresh):
				if o.check() == nil {
					_ = os.Chtimes(o.path, now, now) // at worst another takes over, and check stops us
				}
			}
		}
	}()
	return o, nil
}

// check fails if another process has taken the folder over. A nil owner has nothing to lose.
func (o *owner) check() error {
	if o == nil {
		return nil
	}
	current, _, err := readOwner(o.path)
	if err == nil && current.ID != o.ID {
		err = fmt.Errorf("process %d on %s has taken the folder over", current.PID, current.Host)
	}
	return err
}

func (o *owner) release() error {
	if o == nil {
		return nil
	}
	close(o.stop)
	<-o.done
	if o.check() == nil {
		return os.Remove(o.path)
	}
	return nil
}
