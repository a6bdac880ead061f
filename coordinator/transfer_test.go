package coordinator

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// uploading plays a worker's side of an upload.
type uploading struct {
	grpc.ServerStream
	requests []*pb.UploadRequest
}

func (*uploading) Context() context.Context      { return context.Background() }
func (*uploading) Send(*pb.UploadResponse) error { return nil }

func (u *uploading) Recv() (*pb.UploadRequest, error) {
	if len(u.requests) == 0 {
		return nil, io.EOF
	}
	next := u.requests[0]
	u.requests = u.requests[1:]
	return next, nil
}

type downloading struct {
	grpc.ServerStream
	got []byte
}

func (d *downloading) Send(response *pb.DownloadResponse) error {
	d.got = append(d.got, response.GetChunk()...)
	return nil
}

func TestOnlyAWholeSnapshotWithMoreStepsReplacesTheLast(t *testing.T) {
	s := service{Coordinator: start(t, smallSweep, time.Minute)}
	shard := lease(t, dial(t, s.Join()), hello(1)).GetId()
	for _, c := range []struct {
		steps        uint64
		afresh, last bool
		sent, want   string
	}{
		{5, false, true, "first", "irst"},
		{5, false, true, "as far", "irst"},
		{4, false, true, "behind", "irst"},
		{9, false, false, "cut short", "irst"},
		{6, false, true, "further", "urther"},
		{1, true, true, "anew", "new"},
	} {
		header := &pb.UploadRequest_Header{Worker: hello(1), Shard: shard, Steps: c.steps, Afresh: c.afresh}
		requests := []*pb.UploadRequest{{Header: header}, {Chunk: []byte(c.sent), Last: c.last}}
		err := s.Upload(&uploading{requests: requests})
		var d downloading
		must(0, s.Download(&pb.DownloadRequest{Worker: hello(1), Shard: shard, Offset: 1}, &d))
		if (err == nil) != c.last || string(d.got) != c.want {
			t.Errorf("after %q: error %v, and %q is saved from the second byte on, not %q", c.sent, err, d.got, c.want)
		}
	}
}

// sendState uploads a snapshot of a shard's first task.
func sendState(s service, from *pb.Worker, shard *pb.Shard, steps uint64) error {
	header := &pb.UploadRequest_Header{Worker: from, Shard: shard.GetId(), Steps: steps}
	return s.Upload(&uploading{requests: []*pb.UploadRequest{{Header: header}, {Chunk: []byte("state"), Last: true}}})
}

func TestWorkersThatSaveTheSameStepsAgainCountAsLost(t *testing.T) {
	const sweep = "{experiment: risk, repeats: 1, grid: {n: 4, d: 6, eta: 0.01, t: 5}}"
	s := service{Coordinator: start(t, sweep, 200*time.Millisecond)}
	client := dial(t, s.Join())
	// The first snapshot is progress, and starts the count again. It is sent once its worker has been lost,
	// so that the count does not depend on how long a write takes.
	first := lease(t, client, hello(1))
	for len(s.Coordinator.Status().GetWorkers()) > 0 {
		time.Sleep(10 * time.Millisecond)
	}
	must(0, sendState(s, hello(1), first, 7))
	for id := range uint64(5) {
		must(0, sendState(s, hello(2+id), lease(t, client, hello(2+id)), 7))
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := s.Wait(ctx); err == nil || !strings.Contains(err.Error(), "5 workers in a row vanished") {
		t.Errorf("the run ended with %v", err)
	}
}

func TestASnapshotThatCannotBeWrittenIsWarnedOfOnce(t *testing.T) {
	s := service{Coordinator: start(t, smallSweep, time.Minute)}
	var log bytes.Buffer
	s.config.Log = slog.New(slog.NewTextHandler(&log, nil))
	shard := lease(t, dial(t, s.Join()), hello(1))
	must(0, os.WriteFile(s.snapshots.dir, []byte("the user's"), 0o600))
	for steps := range uint64(2) {
		if sendState(s, hello(1), shard, steps) == nil {
			t.Error("the worker was not told")
		}
	}
	if strings.Count(log.String(), "cannot save a snapshot") != 1 {
		t.Error(&log)
	}
}

func TestSaveAndLeaseStillCarryASnapshot(t *testing.T) {
	s := service{Coordinator: start(t, smallSweep, 100*time.Millisecond)}
	client := dial(t, s.Join())
	shard := lease(t, client, hello(1))
	state := bytes.Repeat([]byte("state"), 1<<18)
	must(s.Save(t.Context(), &pb.SaveRequest{Worker: hello(1), Shard: shard.GetId(), Snapshot: state}))
	if again := lease(t, client, hello(2)); !bytes.Equal(again.GetTasks()[0].GetSnapshot(), state) {
		t.Error("a worker that does not stream was not given the snapshot")
	}
	streamed := s.offer(&pb.Shard{Tasks: []*pb.Task{s.taskOf(shard.GetId(), 0)}}, true)
	if len(streamed.GetSavedTasks()) != 1 || streamed.GetShard().GetTasks()[0].GetSnapshot() != nil {
		t.Error("a worker that streams was to be told of the snapshot, and not given it")
	}
	if streamed.GetSavingShare() != 0.05 || streamed.GetSnapshotSeconds() != 60 {
		t.Errorf("the default is every %g s within %g of the time",
			streamed.GetSnapshotSeconds(), streamed.GetSavingShare())
	}
}
