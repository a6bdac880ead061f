package coordinator

import (
	"context"
	"errors"
	"io"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const (
	// At most mostUploads snapshots arrive at once, each with at most streamWindow bytes that are not yet on disk.
	mostUploads, streamWindow = 32, 1 << 20
	// downloadChunk is the size of the messages in which a snapshot leaves. Above 32 KB, gRPC gives each a megabyte.
	downloadChunk = 31 << 10
	// mostInLease leaves room in a gRPC message for the shard.
	mostInLease = 192 << 20
	// savingShare is the most of its time that a worker spends on saving, unless the user has set the interval.
	savingShare = 0.05
)

// offer returns the answer that deals a shard, and tells of its snapshots in the way that the worker can take.
func (c *Coordinator) offer(shard *pb.Shard, streams bool) *pb.LeaseResponse {
	response := &pb.LeaseResponse{Shard: shard, SnapshotSeconds: c.config.Snapshot.Seconds()}
	if c.config.Snapshot == 0 {
		response.SnapshotSeconds = defaultSnapshot.Seconds()
		response.SavingShare = savingShare
	}
	c.mu.Lock()
	first := slices.IndexFunc(shard.GetTasks(), c.sched.Begun)
	for i, t := range shard.GetTasks() {
		if streams && c.sched.Begun(t) {
			response.SavedTasks = append(response.SavedTasks, uint32(i))
		}
	}
	c.mu.Unlock()
	if streams || first < 0 {
		return response
	}
	// A second snapshot might not fit in the message. Without any, the task merely starts over.
	_ = readSnapshot(c.snapshots.path(shard.GetTasks()[first]), func(saved savedTask) (err error) {
		if saved.content.Size() <= mostInLease {
			response.Shard = proto.CloneOf(shard)
			response.Shard.Tasks[first].Snapshot, err = io.ReadAll(saved.content)
		}
		return err
	})
	return response
}

// taskOf returns a task of a shard, or nil if it is no longer wanted.
func (c *Coordinator) taskOf(shard uint64, index uint32) *pb.Task {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sched.Task(shard, int(index))
}

// keep writes the snapshot of a task. A failure that is not the worker's own is logged once.
func (c *Coordinator) keep(t *pb.Task, h *pb.UploadRequest_Header, content func(io.Writer) error) error {
	err := c.snapshots.write(t, h.GetSteps(), content)
	if _, ofStream := status.FromError(err); !ofStream && !errors.Is(err, errOvertaken) {
		c.snapshots.warned.Do(func() {
			c.config.Log.Warn("cannot save a snapshot, so an interruption would lose more work", "reason", err)
		})
	}
	c.mu.Lock()
	if err == nil {
		c.sched.Begin(h.GetShard(), int(h.GetTask()))
	}
	finished := !c.sched.Begun(t)
	c.mu.Unlock()
	if finished && err == nil {
		c.snapshots.remove(t)
	}
	return err
}

func (s service) Save(_ context.Context, request *pb.SaveRequest) (*pb.SaveResponse, error) {
	if err := s.checkWorker(request.GetWorker()); err != nil {
		return nil, err
	}
	if t := s.taskOf(request.GetShard(), request.GetTask()); t != nil {
		header := &pb.UploadRequest_Header{Shard: request.GetShard(), Task: request.GetTask()}
		_ = s.keep(t, header, func(to io.Writer) error { // it has been logged, and is no reason for the worker to stop
			_, err := to.Write(request.GetSnapshot())
			return err
		})
	}
	return &pb.SaveResponse{}, nil
}

var errOvertaken = errors.New("a snapshot with as many steps has been saved")

func (s service) Upload(stream pb.SnapshotStreamService_UploadServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	header := first.GetHeader()
	if err := s.checkWorker(header.GetWorker()); err != nil {
		return err
	}
	select {
	case s.uploads <- struct{}{}:
		defer func() { <-s.uploads }()
	case <-stream.Context().Done():
		return status.FromContextError(stream.Context().Err()).Err()
	}
	t := s.taskOf(header.GetShard(), header.GetTask())
	wanted := func() bool { return header.GetAfresh() || !s.snapshots.reaches(t, header.GetSteps()) }
	if t == nil || !wanted() {
		return nil
	}
	if err := stream.Send(&pb.UploadResponse{}); err != nil {
		return err
	}
	err = s.keep(t, header, func(to io.Writer) error {
		if err := receive(stream, to); err != nil {
			return err
		}
		if !wanted() {
			return errOvertaken
		}
		return nil
	})
	if errors.Is(err, errOvertaken) {
		return nil
	}
	return err
}

// receive copies the chunks of an upload. One that ends before its last message is not whole.
func receive(stream pb.SnapshotStreamService_UploadServer, to io.Writer) error {
	for {
		request, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return status.Error(codes.InvalidArgument, "the snapshot ends before its last message")
		} else if err != nil {
			return err
		}
		if _, err := to.Write(request.GetChunk()); err != nil || request.GetLast() {
			return err
		}
	}
}

func (s service) Download(request *pb.DownloadRequest, stream pb.SnapshotStreamService_DownloadServer) error {
	if err := s.checkWorker(request.GetWorker()); err != nil {
		return err
	}
	t := s.taskOf(request.GetShard(), request.GetTask())
	if t == nil {
		return status.Error(codes.NotFound, "the task is no longer wanted")
	}
	var unsent error
	// What cannot be read is left out. The worker then finds the snapshot cut short, and starts the task over.
	_ = readSnapshot(s.snapshots.path(t), func(saved savedTask) (err error) {
		for at := int64(request.GetOffset()); err == nil && unsent == nil; at += downloadChunk {
			chunk := make([]byte, downloadChunk)
			var n int
			n, err = saved.content.ReadAt(chunk, at)
			unsent = stream.Send(&pb.DownloadResponse{Chunk: chunk[:n]})
		}
		return err
	})
	return unsent
}
