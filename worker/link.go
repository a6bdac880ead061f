package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// ErrInput marks errors that trying again cannot cure: a file that is no join file, a Config that
// makes no sense, or a sweep too large for this machine.
var ErrInput = errors.New("cannot work")

var errDone = errors.New("the sweep is done")

// outages are the failures that trying again may cure.
var outages = []codes.Code{codes.Unavailable, codes.DeadlineExceeded, codes.Canceled, codes.Internal}

// link keeps a worker in touch with a coordinator that may start late, restart or move.
type link struct {
	config Config

	mu     sync.Mutex
	join   *pb.Join
	client *Client
	// failingSince is when calls began to fail, and zero while they succeed.
	failingSince time.Time
	// unusableSince is when the join file began to be there but of no use, and zero otherwise.
	unusableSince time.Time
	contacted     bool
}

// call tries until it gets an answer, a refusal, or no contact for the time that the worker may wait.
func (l *link) call(ctx context.Context, try func(context.Context, *Client) error) error {
	var failure error
	for {
		client, err := l.connect(failure)
		if err != nil {
			return err
		}
		failure = fs.ErrNotExist
		if client != nil {
			failure = try(ctx, client)
		}
		s := status.Convert(failure)
		switch {
		case failure == nil:
			l.noteContact()
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case s.Code() == codes.ResourceExhausted:
			return fmt.Errorf("%w: %s", ErrInput, s.Message())
		case s.Code() == codes.NotFound:
			return failure
		case client != nil && !slices.Contains(outages, s.Code()):
			return fmt.Errorf("turned away by the coordinator: %s", s.Message())
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (l *link) noteContact() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.contacted || !l.failingSince.IsZero() {
		l.config.Log.Info("working for the coordinator", "address", l.join.GetAddress(), "threads", l.config.Threads)
	}
	l.failingSince = time.Time{}
	l.contacted = true
}

// connect returns the client to try, which is nil while there is no join file. After a failure it
// reads that file again, and decides whether to give up.
func (l *link) connect(failure error) (*Client, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if failure == nil && l.client != nil {
		return l.client, nil
	}
	join, unread := l.readJoin()
	old := l.join
	switch {
	case unread != nil:
		// A file that is being copied into place may be unreadable for a moment.
		grace := min(l.config.Wait, 500*time.Millisecond)
		if old == nil && !l.unusableSince.IsZero() && time.Since(l.unusableSince) >= grace {
			return nil, fmt.Errorf("%w: %w", ErrInput, unread)
		}
	case join.GetDone() && l.contacted:
		return nil, errDone
	case join.GetAddress() != old.GetAddress() || join.GetToken() != old.GetToken() ||
		join.GetFingerprint() != old.GetFingerprint():
		l.closeClient()
		var err error
		if l.client, err = Dial(join.GetAddress(), join); err != nil {
			return nil, fmt.Errorf("%w: address %q: %w", ErrInput, join.GetAddress(), err)
		}
		l.join = join
	case l.client.wrongCertificate.Load():
		return nil, fmt.Errorf("the certificate at %s does not have the join file's fingerprint; "+
			"copy join.json again from the coordinator's folder", join.GetAddress())
	}
	if failure == nil {
		return l.client, nil
	}
	cause := fmt.Sprintf("no answer from %s (%s)", l.join.GetAddress(), status.Convert(failure).Message())
	advice := "start the coordinator, or raise --wait"
	switch {
	case l.join == nil && errors.Is(unread, fs.ErrNotExist):
		cause = "no join file at " + l.config.JoinFile
	case l.join == nil:
		cause = unread.Error()
	case join.GetDone():
		cause += ", whose last run had finished"
	case !l.contacted:
		advice += `; if it is running, check its --listen and --advertise, or behind a firewall use "run --part"`
	}
	if l.failingSince.IsZero() {
		l.failingSince = time.Now()
		l.config.Log.Info("waiting for the coordinator", "cause", cause, "up_to", l.config.Wait)
	}
	if time.Since(l.failingSince) >= l.config.Wait {
		return nil, fmt.Errorf("gave up after %s without contact: %s; %s", l.config.Wait, cause, advice)
	}
	return l.client, nil
}

// readJoin needs the lock.
func (l *link) readJoin() (*pb.Join, error) {
	if l.config.Join != nil {
		return l.config.Join, nil
	}
	join, err := ReadJoin(l.config.JoinFile)
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, errUnfinished) {
		l.unusableSince = time.Time{}
	} else if l.unusableSince.IsZero() {
		l.unusableSince = time.Now()
	}
	return join, err
}

func (l *link) closeClient() {
	if l.client != nil {
		_ = l.client.Close() // it fails only if closed already
	}
}

// patience is how long an answer, or the next chunk of a stream, may take.
func (l *link) patience() time.Duration { return min(max(l.config.Wait, 2*time.Second), time.Minute) }

// callBriefly is call for a request that the coordinator answers within seconds.
func (l *link) callBriefly(ctx context.Context, try func(context.Context, *Client) error) error {
	return l.call(ctx, func(ctx context.Context, c *Client) error {
		ctx, cancel := context.WithTimeout(ctx, l.patience())
		defer cancel()
		return try(ctx, c)
	})
}
