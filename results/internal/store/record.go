package store

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	bolt "go.etcd.io/bbolt"
	"google.golang.org/protobuf/proto"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/plan"
)

// Format is the version of the store's layout. Every later release must open it.
const Format = 1

// The store is one bucket. A key's first byte tells its kind.
const (
	kindBlob   = 'b'
	kindHeader = 'h'
	kindRuns   = 'k'
	kindResult = plan.KeyPrefix
)

var (
	bucketName = []byte("sgdsweep")
	headerKey  = []byte{kindHeader}
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// seal appends a checksum of key and value, since bbolt has none for data.
func seal(key, value []byte) []byte {
	return binary.BigEndian.AppendUint32(value, checksum(key, value))
}

func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value)
}

// unseal returns the value of a sound record.
func unseal(key, sealed []byte) ([]byte, bool) {
	n := len(sealed) - crc32.Size
	if n < 0 || len(key) == 0 {
		return nil, false
	}
	return sealed[:n], binary.BigEndian.Uint32(sealed[n:]) == checksum(key, sealed[:n])
}

func decode(key, sealed []byte, m proto.Message) error {
	value, ok := unseal(key, sealed)
	if !ok {
		return fmt.Errorf("record %x fails its checksum", key)
	}
	return proto.Unmarshal(value, m)
}

// writer changes records within one transaction, and keeps the header's count of them.
type writer struct {
	bucket *bolt.Bucket
	mapped *mappedPages
	header *pb.Header
	// repeats is what the present sweep asks for.
	repeats uint64
}

// add stores a message under a key that is not in use.
func (w *writer) add(key []byte, m proto.Message) error {
	value, err := proto.Marshal(m)
	if err != nil {
		return err
	}
	return w.addBytes(key, value)
}

func (w *writer) addBytes(key, value []byte) error {
	w.header.Records++
	return w.bucket.Put(key, seal(key, value))
}

// remove deletes a record that exists.
func (w *writer) remove(key []byte) error {
	w.header.Records--
	return w.bucket.Delete(key)
}
