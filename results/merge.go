package results

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	bolt "go.etcd.io/bbolt"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Merge joins the folders of parts into dir, and returns its store once the sweep is whole.
// It may be repeated, with the parts in any order and a few at a time.
func Merge(ctx context.Context, dir string, parts []string) (*Store, error) {
	model, err := commonSweep(dir, parts)
	if err != nil {
		return nil, err
	}
	s, err := open(ctx, dir, model.sweep, model.data, nil, model.header.GetNumerics())
	if err != nil {
		return nil, err
	}
	for _, part := range parts {
		if err == nil {
			err = errors.Join(s.absorbFolder(part), context.Cause(ctx))
		}
	}
	if err == nil {
		err = s.nameMissing(max(1, model.header.GetPart().GetCount()))
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// commonSweep returns the closed store of a part, having checked that all hold the same work.
func commonSweep(dir string, parts []string) (model *Store, err error) {
	kinds, votes := make([]string, len(parts)), map[string]int{}
	out, _ := filepath.Abs(dir)
	leader := 0
	for i, part := range parts {
		if path, _ := filepath.Abs(part); path == out {
			return nil, badInput("%s is both a part and the output folder; give --out another one", part)
		}
		s, err := OpenReadOnly(part)
		if err != nil {
			return nil, err
		}
		kinds[i] = s.workID()
		if votes[kinds[i]]++; model == nil || votes[kinds[i]] > votes[kinds[leader]] {
			model, leader = s, i
		}
		if err := s.Close(); err != nil {
			return nil, err
		}
	}
	var foreign []string
	for i, kind := range kinds {
		if kind != kinds[leader] {
			foreign = append(foreign, parts[i])
		}
	}
	if foreign != nil {
		return nil, badInput("%s: of another sweep than %s (its cells, repeats, seed or numerics differ); leave it out, or run it again from the same file",
			strings.Join(foreign, ", "), parts[leader])
	}
	return model, nil
}

// workID is equal for stores that are after the same results with the same bits.
func (s *Store) workID() string {
	h, w := sha256.New(), s.sweep
	fmt.Fprintln(h, w.GetRepeats(), w.GetDatasets(), w.GetPrecision(), w.GetExact(), s.header.GetNumerics().GetSelfTest())
	for _, f := range s.families {
		h.Write(f.family[:])
		for _, id := range f.ids {
			h.Write(id[:])
		}
	}
	return string(h.Sum(nil))
}

func (s *Store) absorbFolder(dir string) error {
	part, err := openVerified(dir)
	if err != nil {
		return err
	}
	return errors.Join(s.absorb(func(visit func(key, sealed []byte) error) error {
		return part.view(func(b *bolt.Bucket) error { return b.ForEach(visit) })
	}), part.Close())
}

// absorb files the results among another store's records, some megabytes to a commit.
func (s *Store) absorb(records func(visit func(key, sealed []byte) error) error) error {
	var batch [][2][]byte
	size := 0
	flush := func() error {
		defer func() { batch, size = nil, 0 }()
		return s.update(func(w *writer) error {
			for _, r := range batch {
				if err := w.mergeRecord(r[0], r[1]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := records(func(key, sealed []byte) error {
		if key[0] == kindResult {
			batch, size = append(batch, [2][]byte{bytes.Clone(key), bytes.Clone(sealed)}), size+len(sealed)+512
		}
		if size > 8<<20 {
			return flush()
		}
		return nil
	})
	if err != nil {
		return err
	}
	return flush()
}

// nameMissing fails if work is left, and says which of count parts it belongs to.
func (s *Store) nameMissing(count uint32) error {
	whole := s.layout
	defer func() { s.layout = whole }()
	lacks := func(part *pb.Part) (found bool, err error) {
		s.layout = whole.forPart(part)
		err = s.Pending(func([]*pb.Task) { found = true })
		return found, err
	}
	if incomplete, err := lacks(nil); !incomplete || err != nil {
		return err
	}
	var missing []string
	for k := range count {
		if incomplete, err := lacks(&pb.Part{Index: k + 1, Count: count}); err != nil {
			return err
		} else if incomplete {
			missing = append(missing, strconv.Itoa(int(k+1)))
		}
	}
	return badInput("missing or unfinished: part %s of %d; what was given is merged into %s, so finish the rest and merge again",
		strings.Join(missing, ", "), count, s.dir)
}
