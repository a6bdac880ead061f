package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/pages"
)

// Check verifies every page and record of a folder's store, and returns the number of records.
func Check(ctx context.Context, dir string) (records uint64, err error) {
	if err := refuseElsewhere(ctx, dir); err != nil {
		return 0, err
	}
	s, err := openVerified(ctx, dir)
	if err != nil {
		return 0, err
	}
	return s.header.GetRecords() + 1, s.Close()
}

// Repair sets a damaged store aside and keeps its sound records in a new one. It returns the new
// name of the damaged file, or "" if the store was sound and has been left alone.
func Repair(ctx context.Context, dir string) (aside string, err error) {
	if err := awaitOwner(ctx, dir); err != nil {
		return "", err
	}
	removeAbandoned(dir)
	s, err := openVerified(ctx, dir)
	if err == nil {
		return "", s.Close()
	}
	if !errors.Is(err, errDamaged) {
		return "", err
	}
	path := filepath.Join(dir, File)
	for n := 1; !errors.Is(err, fs.ErrNotExist); n++ {
		aside = fmt.Sprintf("%s.damaged-%d", path, n)
		_, err = os.Lstat(aside)
	}
	// The damaged file keeps its place until the new one is whole.
	fill := func(s *Store) error { return s.salvageFrom(ctx, path) }
	return aside, build(dir, fill, func(repaired string) error {
		if os.Link(path, aside) != nil { // the filesystem has no links
			if err := os.Rename(path, aside); err != nil {
				return err
			}
		}
		return os.Rename(repaired, path)
	})
}

func (s *Store) salvageFrom(ctx context.Context, path string) error {
	blobs := map[string][]byte{}
	latest := &pb.Header{}
	err := salvage(ctx, path, func(key, sealed []byte) error {
		h := &pb.Header{}
		if key[0] == kindBlob {
			blobs[string(key)] = sealed
		} else if key[0] == kindHeader && decode(key, sealed, h) == nil && h.GetGeneration() > latest.GetGeneration() {
			latest = h
		}
		return nil
	})
	if err != nil {
		return err
	}
	if latest.GetFormat() > Format {
		return fmt.Errorf("%s has store format %d; repair it with a newer release", path, latest.GetFormat())
	}
	if err := checkRoom(filepath.Dir(path), latest); err != nil {
		return err
	}
	// Without its sweep the store still keeps its results, for the next run to find.
	s.header.Numerics = latest.GetNumerics()
	sweep, data, lost := readSweep(func(key []byte) []byte { return blobs[string(key)] }, latest)
	if lost == nil && sweep != nil {
		if err := s.setSweep(ctx, sweep, data, latest.GetPart(), latest.GetNumerics()); err != nil {
			return err
		}
	}
	return s.copyResults(ctx, func(visit func(key, sealed []byte) error) error { return salvage(ctx, path, visit) })
}

// verify checks the tree, every checksum and the number of records, and returns the header.
func verify(ctx context.Context, path string) (*pb.Header, error) {
	header := &pb.Header{}
	var records uint64
	err := pages.Walk(ctx, path, bucketName, func(key, sealed []byte) error {
		if _, ok := unseal(key, sealed); !ok {
			return fmt.Errorf("record %.48x fails its checksum", key)
		}
		if bytes.Equal(key, headerKey) {
			return decode(key, sealed, header)
		}
		records++
		return context.Cause(ctx)
	})
	if err != nil {
		return nil, err
	}
	if header.GetFormat() == 0 || records != header.GetRecords() {
		return nil, fmt.Errorf("it has %d records where its header counts %d", records, header.GetRecords())
	}
	return header, nil
}

// salvage visits every sound record in a file. That includes those of freed pages: a result never
// changes, so an old copy is as good as a new one.
func salvage(ctx context.Context, path string, visit func(key, sealed []byte) error) error {
	return pages.Salvage(ctx, path, bucketName, func(key, sealed []byte) error {
		if _, ok := unseal(key, sealed); !ok || ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return visit(key, sealed)
	})
}
