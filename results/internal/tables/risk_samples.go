package tables

import (
	"context"
	"slices"
	"sync"

	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// This file counts the samples that a run has seen.

// BatchChanges reports whether the batch of some cell changes with the step. Then curves has the column samples.
func BatchChanges(sweep *pb.Sweep) bool {
	return slices.ContainsFunc(sweep.GetFamilies(), func(f *pb.Family) bool { return f.GetBatchSchedule() != nil })
}

// batchSums has the samples up to each checkpoint, for the families with a changing batch that were asked for.
type batchSums struct {
	sync.Mutex
	of map[*pb.Family][]uint64
}

// samplesSeen is the sum of the batches of the i-th cell up to t, which is one of its checkpoints.
func (s *stream) samplesSeen(i int, t uint64) (uint64, error) {
	f := s.familyOf(i)
	if f.GetBatchSchedule() == nil {
		return t * uint64(f.GetBatch()), nil
	}
	s.batchSums.Lock()
	defer s.batchSums.Unlock()
	if s.batchSums.of[f] == nil {
		sums, err := sumBatches(s.ctx, f)
		if err != nil {
			return 0, err
		}
		s.batchSums.of[f] = sums
	}
	k, _ := slices.BinarySearch(f.GetCheckpoints(), t)
	return s.batchSums.of[f][k], nil
}

// sumBatches adds up a changing batch to each checkpoint.
func sumBatches(ctx context.Context, f *pb.Family) (sums []uint64, err error) {
	const block = 1024
	var steps, batches [block]float64
	var done, sum uint64
	evaluator := program.NewEvaluator(f.GetBatchSchedule(), block)
	for _, t := range f.GetCheckpoints() {
		for done < t {
			if err := context.Cause(ctx); err != nil {
				return nil, err
			}
			length := min(block, t-done)
			for j := range length {
				steps[j] = float64(done + j + 1)
			}
			evaluator.Run(batches[:length], steps[:length])
			for _, batch := range batches[:length] {
				sum += uint64(batch)
			}
			done += length
		}
		sums = append(sums, sum)
	}
	return sums, nil
}
