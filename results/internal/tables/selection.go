package tables

import (
	"math"
	"math/bits"
	"slices"
)

// This file finds the values of given ranks among more numbers than memory holds. It counts the numbers in the
// buckets of a histogram, divides the buckets that hold a wanted rank again in the next pass, and sorts only the few
// numbers that are left.

const (
	// mostSorted is the size up to which an interval's numbers are gathered and sorted.
	mostSorted = 256
	// mostBucketBits limits a histogram to what a processor's cache holds.
	mostBucketBits = 16
)

// sortKey maps numbers to integers of the same order. NaN counts as +Inf.
func sortKey(v float64) uint64 {
	if math.IsNaN(v) {
		v = math.Inf(1)
	}
	b := math.Float64bits(v + 0) // -0 becomes 0
	return b ^ (uint64(int64(b)>>63) | 1<<63)
}

func fromSortKey(key uint64) float64 {
	return math.Float64frombits(key ^ (uint64(int64(^key)>>63) | 1<<63))
}

// interval is those numbers of a series whose keys lie in some range.
type interval struct {
	// A key is in the bucket (key - start) >> shift.
	start uint64
	shift int
	// counted is set once a pass has filled least, most, and either keys or ends.
	counted     bool
	least, most uint64
	// keys is for a small interval. Otherwise ends has the number of keys in each bucket and those before it, and
	// parts has an interval for each bucket that has been asked about.
	keys  []uint64
	ends  []int
	parts []*interval
}

// newInterval returns one that awaits a pass, in which it will get so many keys from first to last.
func newInterval(first, last uint64, count int) *interval {
	in := &interval{start: first, least: math.MaxUint64}
	if count <= mostSorted {
		in.keys = make([]uint64, 0, count)
		return in
	}
	in.shift = max(0, bits.Len64(last-first)-min(mostBucketBits, bits.Len(uint(count/16))))
	in.ends = make([]int, (last-first)>>in.shift+1)
	in.parts = make([]*interval, len(in.ends))
	return in
}

// add hands a key to the interval within this one that awaits it, if there is one.
func (in *interval) add(key uint64) {
	for in.counted {
		if in.parts == nil {
			return
		}
		if in = in.parts[(key-in.start)>>in.shift]; in == nil {
			return
		}
	}
	in.least = min(in.least, key)
	in.most = max(in.most, key)
	if in.ends == nil {
		in.keys = append(in.keys, key)
	} else {
		in.ends[(key-in.start)>>in.shift]++
	}
}

// endPass makes ready the intervals that the pass has filled.
func (in *interval) endPass() {
	if in.counted {
		for _, part := range in.parts {
			if part != nil {
				part.endPass()
			}
		}
		return
	}
	in.counted = true
	slices.Sort(in.keys)
	for k := 1; k < len(in.ends); k++ {
		in.ends[k] += in.ends[k-1]
	}
}

// ranked returns the number of a rank, counted from 0. If that is not known yet, the next pass will come closer.
func (in *interval) ranked(rank int) (v float64, known bool) {
	switch {
	case !in.counted:
		return 0, false
	case in.least == in.most:
		return fromSortKey(in.least), true
	case in.ends == nil:
		return fromSortKey(in.keys[rank]), true
	}
	bucket, _ := slices.BinarySearch(in.ends, rank+1)
	before := 0
	if bucket > 0 {
		before = in.ends[bucket-1]
	}
	if in.parts[bucket] == nil {
		first := in.start + uint64(bucket)<<in.shift
		last := first + min(1<<in.shift-1, in.most-first)
		in.parts[bucket] = newInterval(max(first, in.least), last, in.ends[bucket]-before)
	}
	return in.parts[bucket].ranked(rank - before)
}
