package worker

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// transfer limits how long a stream may stand still. The whole of it may take any time.
type transfer struct {
	cancel   context.CancelFunc
	patience time.Duration
}

// step ends the stream unless one of its calls returns in time.
func (t transfer) step(call func() error) error {
	defer time.AfterFunc(t.patience, t.cancel).Stop()
	return call()
}

// upload is a snapshot on its way to the coordinator.
type upload struct {
	transfer
	stream pb.SnapshotStreamService_UploadClient
}

func (u upload) send(request *pb.UploadRequest) error {
	return u.step(func() error { return u.stream.Send(request) })
}

func (u upload) awaitAnswer() error {
	return u.step(func() error {
		_, err := u.stream.Recv()
		return err
	})
}

// Write does not copy the chunk, since Send has encoded it when it returns and nothing traces the call.
func (u upload) Write(chunk []byte) (int, error) {
	return len(chunk), u.send(&pb.UploadRequest{Chunk: chunk})
}

// save sends a snapshot straight from the task's variables, and reports whether the coordinator now has one that is
// as far on. It tries once: while the coordinator is away, the task had better go on computing.
func (w *worker) save(ctx context.Context, header *pb.UploadRequest_Header, pause kernel.Pause) bool {
	client, err := w.connect(nil)
	if err != nil || client == nil {
		return false
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	u := upload{transfer: transfer{cancel, w.patience()}}
	if u.stream, err = client.snapshots.Upload(ctx); err != nil || u.send(&pb.UploadRequest{Header: header}) != nil {
		return false
	}
	if err := u.awaitAnswer(); err != nil {
		return errors.Is(err, io.EOF) // the coordinator has no need of it
	}
	return pause.Save(u) == nil && u.send(&pb.UploadRequest{Last: true}) == nil && errors.Is(u.awaitAnswer(), io.EOF)
}

// download reads a task's snapshot from the coordinator. After an outage it goes on from the byte that it had reached.
type download struct {
	link *link
	ctx  context.Context
	// fail is called with the reason if the rest cannot be had, which is no fault of the snapshot.
	fail    context.CancelCauseFunc
	request *pb.DownloadRequest

	transfer
	stream pb.SnapshotStreamService_DownloadClient
	unread []byte
	ended  bool
}

func (d *download) Read(to []byte) (int, error) {
	for len(d.unread) == 0 {
		if d.ended {
			return 0, io.EOF
		}
		if err := d.link.call(d.ctx, d.receive); err != nil {
			d.fail(err)
			return 0, err
		}
	}
	n := copy(to, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

func (d *download) receive(ctx context.Context, client *Client) (err error) {
	if d.stream == nil {
		ctx, d.cancel = context.WithCancel(ctx)
		d.patience = d.link.patience()
		d.stream, err = client.snapshots.Download(ctx, d.request)
	}
	if err == nil {
		err = d.step(func() error {
			response, err := d.stream.Recv()
			d.unread = response.GetChunk()
			return err
		})
	}
	d.request.Offset += uint64(len(d.unread))
	if err != nil {
		d.cancel()
		d.stream = nil
	}
	if d.ended = errors.Is(err, io.EOF); d.ended {
		return nil
	}
	return err
}
