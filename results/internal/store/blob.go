package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/proto/parameter"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/memory"
)

const pieceSize = 1 << 20

// piecesPerCommit bounds the memory of a commit, in which bbolt makes two more copies of each.
const piecesPerCommit = 8

func pieceKey(blob *pb.Blob, piece uint32) []byte {
	return binary.BigEndian.AppendUint32(append([]byte{kindBlob}, blob.GetDigest()...), piece)
}

// pieces is an encoded message, cut up as it is stored.
type pieces [][]byte

func (p *pieces) append(content []byte) {
	for len(content) > 0 {
		if len(*p) == 0 || len((*p)[len(*p)-1]) == pieceSize {
			*p = append(*p, nil)
		}
		last := &(*p)[len(*p)-1]
		n := min(len(content), pieceSize-len(*last))
		*last = append(*last, content[:n]...)
		content = content[n:]
	}
}

// blob names the message. It is nil for none.
func (p pieces) blob() *pb.Blob {
	if p == nil {
		return nil
	}
	sum := sha256.New()
	for _, piece := range p {
		sum.Write(piece)
	}
	return &pb.Blob{Digest: sum.Sum(nil)[:16], Pieces: uint32(len(p))}
}

// encodeSweep writes each vector's values once, however many families share it. It encodes one family or cell
// at a time, since a copy of a million would double the memory of a run.
func encodeSweep(ctx context.Context, sweep *pb.Sweep) (p pieces, err error) {
	var scratch []byte
	options := proto.MarshalOptions{Deterministic: true}
	fields := sweep.ProtoReflect().Descriptor().Fields()
	for k := range fields.Len() {
		field := fields.Get(k)
		if !sweep.ProtoReflect().Has(field) {
			continue
		}
		value := sweep.ProtoReflect().Get(field)
		if !field.IsList() || field.Message() == nil {
			alone := &pb.Sweep{}
			alone.ProtoReflect().Set(field, value)
			if scratch, err = options.MarshalAppend(scratch[:0], alone); err != nil {
				return nil, err
			}
			p.append(scratch)
			continue
		}
		for i := range value.List().Len() {
			m := value.List().Get(i).Message().Interface()
			if f, ok := m.(*pb.Family); ok {
				m = parameter.MapVectors(f, func(v *pb.Vector) *pb.Vector { return &pb.Vector{Digest: v.GetDigest()} })
			}
			scratch = protowire.AppendTag(scratch[:0], field.Number(), protowire.BytesType)
			scratch = protowire.AppendVarint(scratch, uint64(options.Size(m)))
			scratch, err = options.MarshalAppend(scratch, m)
			if err := errors.Join(err, context.Cause(ctx)); err != nil {
				return nil, err
			}
			p.append(scratch)
		}
	}
	return p, nil
}

func encodeData(data *pb.Data) (pieces, error) {
	content, err := proto.Marshal(data)
	return slices.Collect(slices.Chunk(content, pieceSize)), err
}

// putBlob stores a message unless the store has it as old. Until a header names it, its pieces are spare.
func (s *Store) putBlob(ctx context.Context, old *pb.Blob, p pieces) (*pb.Blob, error) {
	blob := p.blob()
	if proto.Equal(blob, old) {
		return old, nil
	}
	for first := 0; first < len(p); first += piecesPerCommit {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		err := s.update(func(w *writer) error {
			for i := first; i < min(first+piecesPerCommit, len(p)); i++ {
				key := pieceKey(blob, uint32(i))
				if w.bucket.Get(key) != nil {
					continue // an interrupted run came so far
				}
				if err := w.addBytes(key, p[i]); err != nil {
					return err
				}
				p[i] = nil
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return blob, nil
}

// removeSparePieces deletes those of every blob that the header does not name.
func (w *writer) removeSparePieces() error {
	var spare [][]byte
	c := w.bucket.Cursor()
	for key, _ := c.Seek([]byte{kindBlob}); len(key) > 0 && key[0] == kindBlob; key, _ = c.Next() {
		has := func(b *pb.Blob) bool { return b != nil && bytes.HasPrefix(key[1:], b.GetDigest()) }
		if !has(w.header.GetSweep()) && !has(w.header.GetData()) {
			spare = append(spare, bytes.Clone(key))
		}
	}
	for _, key := range spare {
		if err := w.remove(key); err != nil {
			return err
		}
	}
	return nil
}

// readBlob puts a blob together from a source of sealed records.
func readBlob(get func(key []byte) []byte, blob *pb.Blob) ([]byte, error) {
	content := make([]byte, 0, len(get(pieceKey(blob, 0)))*int(blob.GetPieces()))
	for piece := range blob.GetPieces() {
		key := pieceKey(blob, piece)
		value, ok := unseal(key, get(key))
		if !ok {
			return nil, fmt.Errorf("record %x is missing or fails its checksum", key)
		}
		content = append(content, value...)
	}
	return content, nil
}

// decodeSweep takes one field at a time, so that the families share their instructions before the next is decoded.
func decodeSweep(content []byte) (*pb.Sweep, error) {
	sweep := &pb.Sweep{}
	var instructions program.Shared
	for len(content) > 0 {
		_, _, size := protowire.ConsumeField(content)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		known := len(sweep.GetFamilies())
		if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(content[:size], sweep); err != nil {
			return nil, err
		}
		for _, f := range sweep.GetFamilies()[known:] {
			instructions.Add(f)
		}
		content = content[size:]
	}
	return sweep, nil
}

// checkRoom refuses a sweep and its data that will not fit in memory while they are decoded.
func checkRoom(dir string, h *pb.Header) error {
	need := 2 * pieceSize * (uint64(h.GetSweep().GetPieces()) + uint64(h.GetData().GetPieces()))
	if limit := memory.Limit(); need > limit {
		return BadInput("the sweep in %s needs at least %s of memory, and the limit here is %s; use a larger machine",
			dir, humanize.IBytes(need), humanize.IBytes(limit))
	}
	return nil
}

// readSweep returns the sweep and data that a header names. Either may be nil.
func readSweep(get func(key []byte) []byte, h *pb.Header) (sweep *pb.Sweep, data *pb.Data, err error) {
	if h.GetSweep() == nil {
		return nil, nil, nil
	}
	content, err := readBlob(get, h.GetSweep())
	if err == nil {
		sweep, err = decodeSweep(content)
	}
	if err != nil {
		return nil, nil, err
	}
	vectors := map[string]*pb.Vector{}
	for _, v := range sweep.GetVectors() {
		vectors[string(v.GetDigest())] = v
	}
	for i, f := range sweep.GetFamilies() {
		sweep.Families[i] = parameter.MapVectors(f, func(v *pb.Vector) *pb.Vector {
			return vectors[string(v.GetDigest())]
		})
	}
	restoreStatedRules(sweep)
	if h.GetData() != nil {
		data = &pb.Data{}
		if content, err = readBlob(get, h.GetData()); err == nil {
			err = proto.Unmarshal(content, data)
		}
	}
	return sweep, data, err
}

// restoreStatedRules completes a sweep of an earlier release, which had a typed update's alpha and beta
// only as labels.
func restoreStatedRules(sweep *pb.Sweep) {
	for _, c := range sweep.GetCells() {
		if c.GetStatedRule() != nil || sweep.GetFamilies()[c.GetFamily()].GetUpdate() == nil {
			continue
		}
		c.StatedRule = proto.CloneOf(c.GetRule())
		for k, column := range sweep.GetColumns() {
			if p, _ := parameter.Lookup(column.GetName()); p.Name == "alpha" || p.Name == "beta" {
				x, _ := strconv.ParseFloat(sweep.GetLabels()[c.GetLabels()[k]], 64) // an empty label gives 0
				p.SetNumber(c.GetStatedRule(), x)
			}
		}
	}
}
