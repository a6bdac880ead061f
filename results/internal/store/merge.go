package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	bolt "go.etcd.io/bbolt"
	"google.golang.org/protobuf/proto"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/folder"
	"github.com/sgdsweep/sgdsweep/results/phase"
)

// Merge files the results of the folders of parts in dir. It also returns how many parts the sweep was
// cut into, which may be more than were given. Nothing is written unless accept passes their sweep.
func Merge(
	ctx context.Context, dir string, parts []string, accept func(*pb.Sweep) error,
) (s *Store, count uint32, err error) {
	progress := phase.From(ctx).Begin("merging")
	defer progress.End()
	model, err := commonSweep(ctx, dir, parts)
	if err == nil {
		err = accept(model.layout.Sweep)
	}
	if err != nil {
		return nil, 0, err
	}
	s, err = Open(ctx, dir, model.layout.Sweep, model.data, nil, model.header.GetNumerics())
	if err != nil {
		return nil, 0, err
	}
	for i, part := range parts {
		progress.Reach(float64(i), float64(len(parts)))
		if err := s.copyFolder(ctx, part); err != nil {
			return nil, 0, errors.Join(err, s.Close())
		}
	}
	return s, max(1, model.header.GetPart().GetCount()), nil
}

// commonSweep returns the closed store of a part, having checked that all hold the same work.
func commonSweep(ctx context.Context, dir string, parts []string) (model *Store, err error) {
	if len(parts) == 0 {
		return nil, BadInput("there is nothing to merge; name the folders of the parts")
	}
	kinds := make([]string, len(parts))
	votes := map[string]int{}
	leader := 0
	for i, part := range parts {
		if folder.Same(part, dir) {
			return nil, BadInput("%s is both a part and the output folder; give --out another one", part)
		}
		s, err := OpenReadOnly(ctx, part)
		if err != nil {
			return nil, err
		}
		kinds[i] = fmt.Sprint(s.layout.Digest(), s.header.GetNumerics().GetSelfTest())
		votes[kinds[i]]++
		if model == nil || votes[kinds[i]] > votes[kinds[leader]] {
			model = s
			leader = i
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
		return nil, BadInput("%s: of another sweep than %s (its cells, repeats, keep, seed or numerics differ); "+
			"leave it out, or run it again from the same file", strings.Join(foreign, ", "), parts[leader])
	}
	return model, nil
}

func (s *Store) copyFolder(ctx context.Context, dir string) error {
	part, err := openVerified(ctx, dir)
	if err != nil {
		return err
	}
	return errors.Join(s.copyResults(ctx, func(visit func(key, sealed []byte) error) error {
		return part.view(func(b *bolt.Bucket) error {
			return b.ForEach(func(key, sealed []byte) error {
				part.mapped.touch(b.Tx(), len(key)+len(sealed))
				return visit(key, sealed)
			})
		})
	}), part.Close())
}

// copyFromMerged copies a part's share of the results in the folder above its own, where parts are merged.
// Extending a sweep moves the borders of its parts, so a part may come to own what another computed.
func (s *Store) copyFromMerged(ctx context.Context) error {
	merged, err := openVerified(ctx, filepath.Join(s.dir, ".."))
	if err != nil {
		return context.Cause(ctx) // A store that is absent, busy or damaged only costs time.
	}
	if !proto.Equal(merged.header.GetNumerics(), s.header.GetNumerics()) {
		return merged.Close()
	}
	return errors.Join(s.copyResults(ctx, func(visit func(key, sealed []byte) error) error {
		return merged.view(func(b *bolt.Bucket) error {
			c := b.Cursor()
			for key, repeats := range s.layout.Keys() {
				if err := context.Cause(ctx); err != nil {
					return err
				}
				merged.mapped.touch(b.Tx(), faultBytes)
				for k, v := c.Seek(key[:]); bytes.HasPrefix(k, key[:]); k, v = c.Next() {
					if err := visit(k, v); err != nil {
						return err
					}
				}
				repeats = repeats.Below(s.layout.Sweep.GetKeep())
				for span, sealed := range (keptRuns{b, &merged.mapped, key}).overlapping(repeats) {
					merged.mapped.touch(b.Tx(), len(sealed))
					if err := visit(runsKey(key, span), sealed); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}), merged.Close())
}

// copyResults adds those of another store's records that are results, some megabytes to a commit.
func (s *Store) copyResults(ctx context.Context, records func(visit func(key, sealed []byte) error) error) error {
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
		if key[0] == kindResult || key[0] == kindRuns {
			batch = append(batch, [2][]byte{bytes.Clone(key), bytes.Clone(sealed)})
			size += len(sealed) + 512
		}
		if size > 8<<20 {
			return flush()
		}
		return context.Cause(ctx)
	})
	if err != nil {
		return err
	}
	return flush()
}
