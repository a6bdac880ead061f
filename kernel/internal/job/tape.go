package job

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"reflect"
	"slices"
)

// pieceLength is how many items of a list are converted at once, so that a long one is never copied whole.
const pieceLength = 8 << 10

var errUnfit = errors.New("the variables do not fit the snapshot")

// Tape saves variables or restores them. One function does both, so that the two cannot drift apart.
type Tape struct {
	Restoring bool

	// A tape with nowhere to read from or write to only measures.
	from io.Reader
	to   io.Writer
	// size counts the bytes measured, or those still to be read.
	size  int64
	piece []byte
	err   error
}

// Variables lists some for a tape, from code that has none at hand. A nil list takes nothing.
type Variables []any

// Add lists more.
func (v *Variables) Add(variables ...any) {
	if v != nil {
		*v = append(*v, variables...)
	}
}

// Hold saves or restores variables: pointers to an int, and whatever package binary reads into.
func (t *Tape) Hold(variables ...any) {
	for _, v := range variables {
		if n, ok := v.(*int); ok {
			wide := int64(*n)
			t.hold(&wide)
			*n = int(wide)
		} else {
			t.hold(v)
		}
	}
}

func (t *Tape) hold(variable any) {
	list := reflect.Indirect(reflect.ValueOf(variable))
	if list.Kind() != reflect.Slice || list.Len() <= pieceLength {
		t.holdPiece(variable)
		return
	}
	for from := 0; from < list.Len(); from += pieceLength {
		t.holdPiece(list.Slice(from, min(from+pieceLength, list.Len())).Interface())
	}
}

func (t *Tape) holdPiece(variable any) {
	size := binary.Size(variable)
	switch {
	case t.err != nil || size < 0 || t.Restoring && int64(size) > t.size:
		t.Fail()
	case t.Restoring:
		t.size -= int64(size)
		t.piece = slices.Grow(t.piece[:0], size)[:size]
		if _, t.err = io.ReadFull(t.from, t.piece); t.err == nil {
			_, t.err = binary.Decode(t.piece, binary.LittleEndian, variable)
		}
	case t.to == nil:
		t.size += int64(size)
	default:
		if t.piece, t.err = binary.Append(t.piece[:0], binary.LittleEndian, variable); t.err == nil {
			_, t.err = t.to.Write(t.piece)
		}
	}
}

// Fail marks a loop that cannot be saved, or restored.
func (t *Tape) Fail() { t.err = cmp.Or(t.err, errUnfit) }

// Length holds that of a list, and gives the list as many items when it is restored.
func Length[List ~[]T, T any](t *Tape, list *List) {
	n := len(*list)
	t.Hold(&n)
	switch {
	case !t.Restoring:
	case t.err != nil || n < 0 || int64(n) > t.size:
		t.Fail()
	case n <= cap(*list):
		*list = (*list)[:n]
	default:
		*list = make(List, n)
	}
}
