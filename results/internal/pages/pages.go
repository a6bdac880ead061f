// Package pages reads a bbolt file without bbolt, chiefly to check it before bbolt opens it.
//
// bbolt trusts its file: a flipped bit can make it crash, hang or hide records. So this package reads
// version 2 of bbolt's page format with every bound checked. [Walk] follows the tree and fails at the
// first fault; [Salvage] ignores the tree and finds what it can. A [Seeker] looks records up in a
// large file. None knows what a record means.
package pages

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"os"

	"github.com/sgdsweep/sgdsweep/results/phase"
)

// Size is the number of bytes in a page.
const Size = 4096

const (
	// A page starts with its number, kind, count of elements and count of further pages it runs over.
	pageHeader, elementSize = 16, 16
	branchPage, leafPage    = 1, 2
)

var native = binary.NativeEndian

type pageFile struct {
	*os.File
	// pages is the number that may be read.
	pages uint64
}

func openPages(path string) (pageFile, error) {
	f, err := os.Open(path)
	if err != nil {
		return pageFile{}, err
	}
	info, err := f.Stat()
	if err != nil {
		return pageFile{}, errors.Join(err, f.Close())
	}
	return pageFile{f, uint64(info.Size() / Size)}, nil
}

// read returns a page with those it runs over.
func (f pageFile) read(id uint64) ([]byte, error) { return f.readInto(new([Size]byte), id) }

// readInto is read that uses the buffer if it is enough.
func (f pageFile) readInto(buffer *[Size]byte, id uint64) ([]byte, error) {
	if id >= f.pages {
		return nil, fmt.Errorf("page %d is past the end", id)
	}
	page := buffer[:]
	if _, err := f.ReadAt(page, int64(id*Size)); err != nil {
		return nil, err
	}
	further := uint64(native.Uint32(page[12:]))
	if native.Uint64(page) != id || id+further >= f.pages {
		return nil, fmt.Errorf("page %d has a broken header", id)
	}
	page = append(page, make([]byte, further*Size)...)
	_, err := f.ReadAt(page[Size:], int64((id+1)*Size))
	return page, err
}

// element is a leaf's record, or a branch's key and child.
type element struct {
	key, value []byte
	child      uint64
	flags      uint32
}

func kindAndCount(page []byte) (kind uint16, count int) {
	return native.Uint16(page[8:]), int(native.Uint16(page[10:]))
}

// elementAt returns the i-th of a branch or leaf, if it lies within the page.
func elementAt(page []byte, i int) (e element, sound bool) {
	at := pageHeader + i*elementSize
	if at+elementSize > len(page) {
		return e, false
	}
	kind, _ := kindAndCount(page)
	rest := page[at:]
	field := func(i int) uint64 { return uint64(native.Uint32(rest[4*i:])) }
	offset, keySize, valueSize := field(1), field(2), field(3)
	if kind == branchPage {
		offset, keySize, valueSize = field(0), field(1), 0
		e.child = native.Uint64(rest[8:])
	} else {
		e.flags = uint32(field(0))
	}
	if offset+keySize+valueSize > uint64(len(rest)) || kind == branchPage && e.child <= 1 {
		return element{}, false
	}
	e.key, e.value = rest[offset:][:keySize], rest[offset+keySize:][:valueSize]
	return e, true
}

// elements returns those of a page that lie within it, and whether that is all of them.
func elements(page []byte) (list []element, sound bool) {
	if len(page) < pageHeader {
		return nil, false
	}
	kind, count := kindAndCount(page)
	if kind != branchPage && kind != leafPage {
		return nil, false
	}
	for i := range min(count, len(page)/elementSize) {
		if e, ok := elementAt(page, i); ok {
			list = append(list, e)
		}
	}
	return list, len(list) == count && count > 0
}

// root returns the first page of the latest commit, as bbolt chooses it, and limits f to that commit.
func (f *pageFile) root() (root uint64, err error) {
	var latest, used uint64
	for id := range int64(2) {
		meta := make([]byte, 64)
		if _, err := f.ReadAt(meta, id*Size+pageHeader); err != nil {
			return 0, err
		}
		sum := fnv.New64a()
		sum.Write(meta[:56])
		if commit := native.Uint64(meta[48:]); sum.Sum64() == native.Uint64(meta[56:]) && commit >= latest {
			latest = commit
			root = native.Uint64(meta[16:])
			used = native.Uint64(meta[40:])
		}
	}
	if used > f.pages {
		return 0, fmt.Errorf("it is cut short, at %d of %d pages", f.pages, used)
	}
	f.pages = used
	return root, nil
}

// walker visits a tree's records in order, and each page at most once.
type walker struct {
	pageFile
	seen  []bool
	visit func(element) error
	// walked counts the pages seen, for progress.
	walked   int
	progress *phase.Phase
}

// walk checks the subtree of a page, whose first key must be the one its parent has for it.
func (w *walker) walk(id uint64, first []byte) error {
	page, err := w.read(id)
	if err != nil {
		return err
	}
	for i := range uint64(len(page) / Size) {
		if w.seen[id+i] {
			return fmt.Errorf("page %d is used twice", id+i)
		}
		w.seen[id+i] = true
	}
	w.walked += len(page) / Size
	w.progress.Reach(float64(w.walked), float64(w.pages))
	return w.walkPage(id, page, first)
}

func (w *walker) walkPage(id uint64, page, first []byte) error {
	list, sound := elements(page)
	if !sound || first != nil && !bytes.Equal(list[0].key, first) {
		return fmt.Errorf("page %d is broken", id)
	}
	for _, e := range list {
		var err error
		if e.child != 0 {
			err = w.walk(e.child, e.key)
		} else {
			err = w.visit(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// inlinePage returns where the named bucket starts: at a page, or if that is 0 in the bytes returned.
func inlinePage(e element, bucketName []byte) (root uint64, page []byte, ok bool) {
	if e.flags != 1 || !bytes.Equal(e.key, bucketName) || len(e.value) < 16 {
		return 0, nil, false
	}
	return native.Uint64(e.value), e.value[16:], true
}

// Walk checks the tree of a file that has one bucket, and visits its records in the order of their keys.
func Walk(ctx context.Context, path string, bucketName []byte, visit func(key, value []byte) error) (err error) {
	f, err := openPages(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	root, err := f.root()
	if err != nil {
		return err
	}
	var last []byte
	record := func(e element) error {
		if e.flags != 0 || bytes.Compare(last, e.key) >= 0 {
			return fmt.Errorf("record %.48x is out of place", e.key)
		}
		last = e.key
		return visit(e.key, e.value)
	}
	w := &walker{pageFile: f, seen: make([]bool, f.pages), progress: phase.From(ctx).Begin("verifying the store")}
	defer w.progress.End()
	w.visit = func(e element) error {
		bucket, page, ok := inlinePage(e, bucketName)
		if !ok {
			return fmt.Errorf("page %d does not lead to the records", root)
		}
		w.visit = record
		if bucket == 0 {
			return w.walkPage(root, page, nil)
		}
		return w.walk(bucket, nil)
	}
	return w.walk(root, nil)
}

// Salvage visits what looks like a record in any page of a file, whether or not the tree leads to it.
// That includes freed pages, and the caller must tell sound records from damaged ones.
func Salvage(ctx context.Context, path string, bucketName []byte, visit func(key, value []byte) error) (err error) {
	f, err := openPages(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	progress := phase.From(ctx).Begin("searching the pages")
	defer progress.End()
	for id := range f.pages {
		progress.Reach(float64(id), float64(f.pages))
		page, unreadable := f.read(id)
		if unreadable != nil {
			continue
		}
		list, _ := elements(page)
		if len(list) == 1 {
			if _, inline, ok := inlinePage(list[0], bucketName); ok {
				list, _ = elements(inline)
			}
		}
		for _, e := range list {
			if err := visit(e.key, e.value); err != nil {
				return err
			}
		}
	}
	return nil
}
