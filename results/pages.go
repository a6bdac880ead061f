package results

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"os"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// bbolt trusts its file: a flipped bit can make it crash, hang or hide records. So this file reads
// version 2 of bbolt's page format with every bound checked, and bbolt sees only what has passed.
const (
	pageSize = 4096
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
	return pageFile{f, uint64(info.Size() / pageSize)}, nil
}

// read returns a page with those it runs over.
func (f pageFile) read(id uint64) ([]byte, error) {
	if id >= f.pages {
		return nil, fmt.Errorf("page %d is past the end", id)
	}
	page := make([]byte, pageSize)
	if _, err := f.ReadAt(page, int64(id*pageSize)); err != nil {
		return nil, err
	}
	further := uint64(native.Uint32(page[12:]))
	if native.Uint64(page) != id || id+further >= f.pages {
		return nil, fmt.Errorf("page %d has a broken header", id)
	}
	page = append(page, make([]byte, further*pageSize)...)
	_, err := f.ReadAt(page[pageSize:], int64((id+1)*pageSize))
	return page, err
}

// element is a leaf's record, or a branch's key and child.
type element struct {
	key, value []byte
	child      uint64
	flags      uint32
}

// elements returns those of a page that lie within it, and whether that is all of them.
func elements(page []byte) (list []element, sound bool) {
	if len(page) < pageHeader {
		return nil, false
	}
	kind, count := native.Uint16(page[8:]), int(native.Uint16(page[10:]))
	if kind != branchPage && kind != leafPage {
		return nil, false
	}
	for at := pageHeader; at < pageHeader+count*elementSize && at+elementSize <= len(page); at += elementSize {
		var e element
		field := func(i int) uint64 { return uint64(native.Uint32(page[at+4*i:])) }
		offset, keySize, valueSize := field(1), field(2), field(3)
		if e.flags = uint32(field(0)); kind == branchPage {
			e.flags, e.child, offset, keySize, valueSize = 0, native.Uint64(page[at+8:]), field(0), field(1), 0
		}
		if rest := page[at:]; offset+keySize+valueSize <= uint64(len(rest)) && (kind == leafPage || e.child > 1) {
			e.key, e.value = rest[offset:][:keySize], rest[offset+keySize:][:valueSize]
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
		if _, err := f.ReadAt(meta, id*pageSize+pageHeader); err != nil {
			return 0, err
		}
		sum := fnv.New64a()
		sum.Write(meta[:56])
		if commit := native.Uint64(meta[48:]); sum.Sum64() == native.Uint64(meta[56:]) && commit >= latest {
			latest, root, used = commit, native.Uint64(meta[16:]), native.Uint64(meta[40:])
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
}

// walk checks the subtree of a page, whose first key must be the one its parent has for it.
func (w *walker) walk(id uint64, first []byte) error {
	page, err := w.read(id)
	if err != nil {
		return err
	}
	for i := range uint64(len(page) / pageSize) {
		if w.seen[id+i] {
			return fmt.Errorf("page %d is used twice", id+i)
		}
		w.seen[id+i] = true
	}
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

// inlinePage returns where the store's bucket starts: at a page, or if that is 0 in the bytes returned.
func inlinePage(e element) (root uint64, page []byte, ok bool) {
	if e.flags != 1 || !bytes.Equal(e.key, bucketName) || len(e.value) < 16 {
		return 0, nil, false
	}
	return native.Uint64(e.value), e.value[16:], true
}

// verify checks the tree, every checksum and the number of records, and returns the header.
func verify(path string) (header *pb.Header, err error) {
	f, err := openPages(path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	root, err := f.root()
	if err != nil {
		return nil, err
	}
	var last []byte
	var records uint64
	w, header := &walker{pageFile: f, seen: make([]bool, f.pages)}, &pb.Header{}
	record := func(e element) error {
		if _, ok := unseal(e.key, e.value); !ok || e.flags != 0 || bytes.Compare(last, e.key) >= 0 {
			return fmt.Errorf("record %.48x fails its checksum or is out of place", e.key)
		}
		if last = e.key; bytes.Equal(e.key, headerKey) {
			return decode(e.key, e.value, header)
		}
		records++
		return nil
	}
	w.visit = func(e element) error {
		bucket, page, ok := inlinePage(e)
		if w.visit = record; !ok {
			return fmt.Errorf("page %d does not lead to the records", root)
		} else if bucket == 0 {
			return w.walkPage(root, page, nil)
		}
		return w.walk(bucket, nil)
	}
	if err := w.walk(root, nil); err != nil {
		return nil, err
	}
	if header.GetFormat() == 0 || records != header.GetRecords() {
		return nil, fmt.Errorf("it has %d records where its header counts %d", records, header.GetRecords())
	}
	return header, nil
}

// salvage visits every sound record in any leaf of a file, whether or not the tree leads to it.
// That includes freed pages: a result never changes, so an old copy is as good as a new one.
func salvage(path string, visit func(key, sealed []byte) error) (err error) {
	f, err := openPages(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	for id := range f.pages {
		page, unreadable := f.read(id)
		if unreadable != nil {
			continue
		}
		list, _ := elements(page)
		if len(list) == 1 {
			if _, inline, ok := inlinePage(list[0]); ok {
				list, _ = elements(inline)
			}
		}
		for _, e := range list {
			if _, ok := unseal(e.key, e.value); ok {
				if err := visit(e.key, e.value); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
