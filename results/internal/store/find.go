package store

import (
	"bytes"
	"cmp"
	"fmt"

	bolt "go.etcd.io/bbolt"

	"github.com/sgdsweep/sgdsweep/results/internal/pages"
	"github.com/sgdsweep/sgdsweep/results/internal/plan"
)

// commitSeeker is shared by the readers of one commit.
type commitSeeker struct {
	*pages.Seeker
	commit int
}

// Find implements [plan.Source].
func (s *Store) Find(read func(find func(plan.Key) plan.Stored) error) error {
	return s.view(func(b *bolt.Bucket) error {
		if b.Root() == 0 { // so few records have no page of their own
			return read(func(key plan.Key) plan.Stored { return readTree(b.Cursor(), &s.mapped, key) })
		}
		seeker := s.seeker.Load()
		if tx := b.Tx(); seeker == nil || seeker.commit != tx.ID() {
			seeker = &commitSeeker{pages.NewSeeker(s.file, uint64(b.Root()), tx.Size()), tx.ID()}
			s.seeker.Store(seeker)
		}
		var unreadable error
		err := read(func(key plan.Key) plan.Stored {
			t := &tree{key: key, keptRuns: keptRuns{b, &s.mapped, key}}
			err := seeker.Seek(t.key[:], func(k, sealed []byte) { t.take(k, bytes.Clone(sealed)) })
			unreadable = cmp.Or(unreadable, err)
			return t
		})
		if unreadable != nil {
			return cmp.Or(s.Intact(), fmt.Errorf("cannot read %s: %w", s.db.Path(), unreadable))
		}
		return err
	})
}
