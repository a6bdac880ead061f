package job

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"io"
)

// BlockBytes is the most in one block. A snapshot is a series of blocks, each with its length before it and after it
// a SHA-256 of all that came before. So it is checked as it arrives, and no damaged byte reaches a variable.
const BlockBytes = 31 << 10 // a block is one message, and above 32 KB gRPC gives each a megabyte

var errDamaged = errors.New("the snapshot is damaged, or of another task")

// BlockWriter writes blocks. It is of use behind a buffer, since every Write ends one.
type BlockWriter struct {
	To io.Writer
	// Sum has been given whatever the snapshot is tied to.
	Sum hash.Hash

	block []byte
}

func (w *BlockWriter) Write(content []byte) (written int, err error) {
	for written < len(content) && err == nil {
		part := content[written:min(len(content), written+BlockBytes)]
		w.block = append(binary.LittleEndian.AppendUint32(w.block[:0], uint32(len(part))), part...)
		w.Sum.Write(w.block)
		w.block = w.Sum.Sum(w.block)
		_, err = w.To.Write(w.block)
		written += len(part)
	}
	return written, err
}

// BlockReader reads what a [BlockWriter] with the same Sum wrote.
type BlockReader struct {
	From io.Reader
	Sum  hash.Hash

	block, unread []byte
}

func (r *BlockReader) Read(content []byte) (int, error) {
	if len(r.unread) == 0 {
		if err := r.next(); err != nil {
			return 0, err
		}
	}
	n := copy(content, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *BlockReader) next() error {
	if r.block == nil {
		r.block = make([]byte, 4+BlockBytes+sha256.Size)
	}
	if _, err := io.ReadFull(r.From, r.block[:4]); err != nil {
		return err
	}
	length := binary.LittleEndian.Uint32(r.block)
	if length > BlockBytes {
		return errDamaged
	}
	end := 4 + length
	if _, err := io.ReadFull(r.From, r.block[4:end+sha256.Size]); err != nil {
		return err
	}
	r.Sum.Write(r.block[:end])
	if !bytes.Equal(r.Sum.Sum(nil), r.block[end:end+sha256.Size]) {
		return errDamaged
	}
	r.unread = r.block[4:end]
	return nil
}
