package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"math"

	bolt "go.etcd.io/bbolt"

	"github.com/sgdsweep/sgdsweep/results/internal/plan"
)

const (
	// recordValues bounds a record of kept runs, unless a single repeat has more. A commit rewrites the neighbours
	// of each record that it adds, and opening a store for writing maps faultBytes of every record.
	recordValues = 1 << 15
	// readValues is about how many are read in one transaction.
	readValues = 1 << 16
)

// keptRuns is the kept runs of one cell on one dataset. Each record has the values of some consecutive repeats,
// and no two overlap. It is valid within its transaction.
type keptRuns struct {
	bucket *bolt.Bucket
	mapped *mappedPages
	cell   plan.Key
}

func runsPrefix(cell plan.Key) []byte { return append([]byte{kindRuns}, cell[1:]...) }

// runsKey has the end before the first repeat, so that one seek finds the record that holds a repeat.
func runsKey(cell plan.Key, s plan.Span) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(runsPrefix(cell), s.End), s.First)
}

func parseRunsKey(key []byte) (cell plan.Key, s plan.Span) {
	cell = plan.Key(key)
	cell[0] = plan.KeyPrefix
	rest := key[len(cell):]
	return cell, plan.Span{First: binary.BigEndian.Uint64(rest[8:]), End: binary.BigEndian.Uint64(rest)}
}

// overlapping lists, in order, the sealed records that have any of some repeats. It reads only their keys.
func (r keptRuns) overlapping(want plan.Span) iter.Seq2[plan.Span, []byte] {
	return func(yield func(plan.Span, []byte) bool) {
		if want.First >= want.End {
			return
		}
		prefix := runsPrefix(r.cell)
		c := r.bucket.Cursor()
		start := runsKey(r.cell, plan.Span{End: want.First + 1})
		for key, sealed := c.Seek(start); bytes.HasPrefix(key, prefix); key, sealed = c.Next() {
			r.mapped.touch(r.bucket.Tx(), faultBytes)
			if _, s := parseRunsKey(key); s.First >= want.End || !yield(s, sealed) {
				return
			}
		}
	}
}

func (r keptRuns) MissingRuns(want plan.Span) (gaps []plan.Span) {
	for s := range r.overlapping(want) {
		if s.First > want.First {
			gaps = append(gaps, plan.Span{First: want.First, End: s.First})
		}
		want.First = s.End
	}
	if want.First < want.End {
		gaps = append(gaps, want)
	}
	return gaps
}

func (r keptRuns) Runs(want plan.Span) (end uint64, values []float64, err error) {
	end = want.First
	for s, sealed := range r.overlapping(want) {
		if s.First > end || len(values) >= readValues {
			break
		}
		r.mapped.touch(r.bucket.Tx(), len(sealed))
		content, err := unsealRuns(runsKey(r.cell, s), sealed)
		if err != nil {
			return 0, nil, err
		}
		part := plan.Span{First: end, End: min(s.End, want.End)}
		content = repeatsOf(content, s, part)
		if values == nil {
			each := uint64(len(content)) / 8 / part.Size()
			values = make([]float64, 0, min(each*want.Size(), readValues+recordValues))
		}
		for k := 0; k < len(content); k += 8 {
			values = append(values, math.Float64frombits(binary.LittleEndian.Uint64(content[k:])))
		}
		end = part.End
	}
	return end, values, nil
}

func unsealRuns(key, sealed []byte) ([]byte, error) {
	content, ok := unseal(key, sealed)
	if !ok {
		return nil, fmt.Errorf("record %x fails its checksum", key)
	}
	return content, nil
}

// repeatsOf cuts a part out of the values, or the bytes, of some repeats.
func repeatsOf[T any](all []T, whole, part plan.Span) []T {
	each := uint64(len(all)) / whole.Size()
	return all[(part.First-whole.First)*each : (part.End-whole.First)*each]
}

// addRuns files those of some repeats that the store lacks, so they may arrive any number of times.
func (w *writer) addRuns(cell plan.Key, s plan.Span, values []float64) error {
	for _, gap := range (keptRuns{w.bucket, w.mapped, cell}).MissingRuns(s) {
		most := max(1, recordValues*s.Size()/uint64(len(values)))
		for first := gap.First; first < gap.End; first += most {
			piece := plan.Span{First: first, End: min(first+most, gap.End)}
			part := repeatsOf(values, s, piece)
			content := make([]byte, 0, 8*len(part)+4)
			for _, x := range part {
				content = binary.LittleEndian.AppendUint64(content, math.Float64bits(x))
			}
			if err := w.addBytes(runsKey(cell, piece), content); err != nil {
				return err
			}
		}
	}
	return nil
}

// mergeRuns files a sealed record of kept runs from another store.
func (w *writer) mergeRuns(key, sealed []byte) error {
	content, err := unsealRuns(key, sealed)
	if err != nil {
		return err
	}
	cell, s := parseRunsKey(key)
	for _, gap := range (keptRuns{w.bucket, w.mapped, cell}).MissingRuns(s) {
		if err := w.addBytes(runsKey(cell, gap), bytes.Clone(repeatsOf(content, s, gap))); err != nil {
			return err
		}
	}
	return nil
}
