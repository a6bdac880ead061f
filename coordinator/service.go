package coordinator

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
)

// service answers the calls of workers and of the status and export commands.
type service struct {
	pb.UnimplementedCoordinatorServiceServer
	pb.UnimplementedSnapshotServiceServer
	pb.UnimplementedSnapshotStreamServiceServer
	*Coordinator
}

var errStopping = status.Error(codes.Unavailable, "the coordinator is stopping")

// checkWorker turns away a worker whose results could not be used.
func (c *Coordinator) checkWorker(w *pb.Worker) error {
	code := codes.FailedPrecondition
	ours, theirs := kernel.Numerics(), w.GetNumerics()
	var err error
	switch {
	case w.GetProtocol() != pb.Protocol_PROTOCOL_V1:
		err = fmt.Errorf("the worker speaks protocol %d and the coordinator %d; use the same release for both",
			w.GetProtocol(), pb.Protocol_PROTOCOL_V1)
	case !proto.Equal(theirs, ours):
		err = fmt.Errorf("the worker's numerics (version %d, self-test %016x) are not the coordinator's (%d, %016x); "+
			"use the same release on the same kind of processor",
			theirs.GetVersion(), theirs.GetSelfTest(), ours.GetVersion(), ours.GetSelfTest())
	case w.GetThreads() == 0:
		err = errors.New("the worker has no threads")
	default:
		code = codes.ResourceExhausted
		err = c.footprint.Fit(w.GetMemoryBytes())
	}
	if err == nil {
		return nil
	}
	c.config.Log.Warn("turned a worker away", "host", w.GetHost(), "reason", err)
	return status.Error(code, err.Error())
}

// dismiss turns away a worker that cannot compute a shard, and deals all its shards to others at once.
// It needs the lock.
func (c *Coordinator) dismiss(w *pb.Worker, reason string) error {
	if c.dismissed[w.GetId()] == nil {
		c.config.Log.Warn("turned a worker away", "host", w.GetHost(), "reason", reason)
		c.dismissed[w.GetId()] = status.Error(codes.FailedPrecondition, reason)
	}
	delete(c.notToldDone, w.GetId())
	c.sched.Dismiss(w.GetId())
	c.wakeWorkers()
	return c.dismissed[w.GetId()]
}

// leaseShard returns a shard that the worker can read, or else a channel that is closed when there may be one.
func (c *Coordinator) leaseShard(request *pb.LeaseRequest) (shard *pb.Shard, workChanged <-chan struct{}, err error) {
	w := request.GetWorker()
	known := knownFields(request.GetKnown())
	if len(known) == 0 {
		known = firstRelease
	}
	complete := known.complete()
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.dismissed[w.GetId()]; err != nil {
		return nil, nil, err
	}
	shard = c.sched.Lease(time.Now(), w)
	if c.firstDealt.IsZero() {
		c.firstDealt = time.Now()
	}
	if shard != nil && !complete {
		if name := known.lacks(shard.ProtoReflect()); name != "" {
			reason := fmt.Sprintf("a task has %s, which the worker does not know; use the coordinator's release", name)
			return nil, nil, c.dismiss(w, reason)
		}
	}
	return shard, c.workChanged, nil
}

// holdTimeout fires when a call has been held open long enough: well within a lease, and within the caller's deadline.
func (c *Coordinator) holdTimeout(ctx context.Context) <-chan time.Time {
	hold := min(c.config.Lease/4, 5*time.Second)
	if deadline, ok := ctx.Deadline(); ok {
		hold = min(hold, time.Until(deadline)/2)
	}
	return time.After(hold)
}

// tellIfDone reports whether the sweep is done, and notes that the worker is about to be told.
func (c *Coordinator) tellIfDone(w *pb.Worker) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.firstWorker == nil {
		c.firstWorker = new(w.GetId())
	}
	c.severalWorkers = c.severalWorkers || *c.firstWorker != w.GetId()
	if c.isDone() {
		delete(c.notToldDone, w.GetId())
		return true
	}
	c.notToldDone[w.GetId()] = time.Now()
	return false
}

func (s service) Lease(ctx context.Context, request *pb.LeaseRequest) (*pb.LeaseResponse, error) {
	if err := s.checkWorker(request.GetWorker()); err != nil {
		return nil, err
	}
	timeout := s.holdTimeout(ctx)
	for !s.tellIfDone(request.GetWorker()) {
		shard, workChanged, err := s.leaseShard(request)
		if err != nil {
			return nil, err
		}
		if shard != nil {
			return s.offer(shard, request.GetStreamsSnapshots()), nil
		}
		select {
		case <-workChanged:
		case <-s.done:
		case <-timeout:
			return &pb.LeaseResponse{}, nil
		case <-ctx.Done():
			return nil, status.FromContextError(ctx.Err()).Err()
		case <-s.serving.Done():
			return nil, errStopping
		}
	}
	return &pb.LeaseResponse{Done: true}, nil
}

func (s service) Heartbeat(ctx context.Context, request *pb.HeartbeatRequest) (*pb.HeartbeatResponse, error) {
	if err := s.checkWorker(request.GetWorker()); err != nil {
		return nil, err
	}
	s.mu.Lock()
	drop := s.sched.Heartbeat(time.Now(), request.GetWorker(), request.GetShards())
	s.mu.Unlock()
	if drop != nil {
		return &pb.HeartbeatResponse{Drop: drop, Done: s.tellIfDone(request.GetWorker())}, nil
	}
	select {
	case <-s.done:
	case <-s.holdTimeout(ctx):
	case <-ctx.Done():
		return nil, status.FromContextError(ctx.Err()).Err()
	case <-s.serving.Done():
		return nil, errStopping
	}
	return &pb.HeartbeatResponse{Done: s.tellIfDone(request.GetWorker())}, nil
}

func (s service) Report(_ context.Context, request *pb.ReportRequest) (*pb.ReportResponse, error) {
	if err := s.checkWorker(request.GetWorker()); err != nil {
		return nil, err
	}
	if reason := request.GetRefusal(); reason != "" {
		s.mu.Lock()
		defer s.mu.Unlock()
		return nil, s.dismiss(request.GetWorker(), reason)
	}
	r, err := s.accept(request)
	if err != nil {
		s.config.Log.Warn("rejected a result", "host", request.GetWorker().GetHost(), "reason", err)
		return nil, status.Errorf(codes.InvalidArgument, "the result does not fit its shard: %v", err)
	}
	if r == nil {
		return &pb.ReportResponse{}, nil // another copy has been counted
	}
	r.bytes = proto.Size(request)
	select {
	case s.toSave <- *r:
	case <-s.serving.Done():
	}
	select {
	case <-r.saved:
		return &pb.ReportResponse{}, nil
	case <-s.serving.Done():
		return nil, errStopping
	}
}

// accept takes a shard's results off the scheduler, or returns nil if they are no longer wanted.
func (c *Coordinator) accept(request *pb.ReportRequest) (*pendingSave, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	tasks := c.sched.Tasks(request.GetShard())
	given := request.GetResults()
	if tasks == nil {
		return nil, nil
	}
	if len(given) > len(tasks) {
		return nil, fmt.Errorf("it answers %d tasks of %d", len(given), len(tasks))
	}
	save := &pendingSave{tasks: tasks[:len(given)], results: given, saved: make(chan struct{}), since: time.Now()}
	for i, result := range given {
		if err := kernel.Fits(tasks[i], result); err != nil {
			return nil, err
		}
		if c.sched.Begun(tasks[i]) {
			save.begun = append(save.begun, tasks[i])
		}
	}
	c.sched.Finish(time.Now(), request.GetWorker(), request.GetShard(), given, request.GetSeconds())
	c.unsaved++
	return save, nil
}

func (s service) FetchData(
	request *pb.FetchDataRequest, stream grpc.ServerStreamingServer[pb.FetchDataResponse],
) error {
	data := s.config.Data
	digest := s.config.Sweep.GetFamilies()[0].GetProblem().GetData().GetDigest()
	if data == nil || !bytes.Equal(request.GetDigest(), digest) {
		return status.Error(codes.NotFound, "the sweep has no such data")
	}
	row := int(data.GetD()) + 1
	for values := range slices.Chunk(data.GetValues(), max(1, 1<<17/row)*row) {
		if err := stream.Send(&pb.FetchDataResponse{Rows: &pb.Data{D: data.GetD(), Values: values}}); err != nil {
			return err
		}
	}
	return nil
}

func (s service) Status(context.Context, *pb.StatusRequest) (*pb.StatusResponse, error) {
	return s.Coordinator.Status(), nil
}

func (s service) Export(request *pb.ExportRequest, stream grpc.ServerStreamingServer[pb.ExportResponse]) error {
	warning, err := s.store.Export(stream.Context(), request.GetTable(), exportWriter{stream})
	if errors.Is(err, results.ErrInput) {
		return status.Error(codes.InvalidArgument, err.Error())
	} else if err != nil {
		return err
	}
	return stream.Send(&pb.ExportResponse{Warning: warning})
}

type exportWriter struct {
	grpc.ServerStreamingServer[pb.ExportResponse]
}

func (w exportWriter) Write(p []byte) (int, error) {
	return len(p), w.Send(&pb.ExportResponse{Csv: bytes.Clone(p)})
}
