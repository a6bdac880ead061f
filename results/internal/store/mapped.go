package store

import (
	"sync/atomic"

	bolt "go.etcd.io/bbolt"
)

const (
	// mostMapped is about how much of the file may stay in this process's memory. Less would cost more page faults.
	mostMapped = 32 << 20
	// faultBytes is how much Linux maps around a page that is read.
	faultBytes = 64 << 10
)

// mappedPages keeps the file from filling the process. bbolt maps all of it, and every page that was ever read
// would stay resident. Pages that are let go remain in the system's cache, and come back when they are read.
type mappedPages struct {
	// size is that of the file's used part when it was last known to be ours. The map is never shorter.
	size    atomic.Int64
	touched atomic.Int64
}

func (m *mappedPages) measure(tx *bolt.Tx) { m.size.Store(tx.Size()) }

// touch counts bytes that have been read. The open transaction keeps the map in place.
func (m *mappedPages) touch(tx *bolt.Tx, bytes int) {
	if size := m.size.Load(); size > mostMapped && m.touched.Add(int64(bytes)) > mostMapped {
		m.touched.Store(0)
		releasePages(tx.DB().Info().Data, uintptr(size))
	}
}
