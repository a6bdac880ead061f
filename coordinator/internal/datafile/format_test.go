package datafile

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// Go has no bzip2 writer.
const plainInBzip2 = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x46\xbe\xee\xe9\x00\x00\x07\x58\x00\x00\x10\x00" +
	"\x07\x7f\xe0\x20\x00\x22\x23\x69\x0d\x1e\x28\x40\x00\x07\x67\x84\xca\x16\xd0\x1e\xca\xa9" +
	"\x01\xc3\x15\x1f\x17\x72\x45\x38\x50\x90\x46\xbe\xee\xe9"

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func npyFile(dtype, fortran, shape string, values any) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }", dtype, fortran, shape)
	var order binary.ByteOrder = binary.LittleEndian
	if dtype[0] == '>' {
		order = binary.BigEndian
	}
	body, _ := binary.Append(nil, order, values)
	return fmt.Sprintf("\x93NUMPY\x01\x00\x76\x00%-117s\n%s", header, body)
}

func TestEveryElementTypeOfNumPyIsRead(t *testing.T) {
	for dtype, values := range map[string]any{
		"<i8": []int64{1, 0}, ">i4": []int32{1, 0}, "<i2": []int16{1, 0}, "|i1": []int8{1, 0},
		"<u8": []uint64{1, 0}, "<u4": []uint32{1, 0}, "<u2": []uint16{1, 0}, "|u1": []uint8{1, 0},
		"|b1": []bool{true, false},
	} {
		data, _, err := load(npyFile(dtype, "False", "1, 2", values), Options{Scale: None})
		if err != nil || !slices.Equal(data.GetValues(), []float64{1, 0}) {
			t.Errorf("%s: got %v, %v", dtype, data, err)
		}
	}
}

func TestNumPyElementsKeepTheirSignAndSize(t *testing.T) {
	for _, c := range []struct {
		dtype  string
		values any
		want   []float64
	}{
		{">i2", []int16{-300, 2}, []float64{-300, 2}},
		{"|i1", []int8{-128, 127}, []float64{-128, 127}},
		{"<i8", []int64{-1 << 40, 1}, []float64{-1 << 40, 1}},
		{"<u4", []uint32{1 << 31, 1}, []float64{1 << 31, 1}},
		{">f2", []uint16{0x8001, 0x7bff}, []float64{-0x1p-24, 65504}},
	} {
		data, _, err := load(npyFile(c.dtype, "False", "1, 2", c.values), Options{Scale: None})
		if err != nil || !slices.Equal(data.GetValues(), c.want) {
			t.Errorf("%s: got %v, %v", c.dtype, data, err)
		}
	}
}

func TestTheLimitOnTheUnpackedSizeStopsTheReading(t *testing.T) {
	const limit = 27_000
	member := gzipped(strings.Repeat(plain, limit/len(plain)))
	table, err := read("f", strings.NewReader(member), limit, Options{})
	if err != nil || len(table.Values) != 9000 {
		t.Fatalf("at the limit: %v", err)
	}
	file := strings.NewReader(strings.Repeat(member, 1000))
	_, err = read("f", file, limit, Options{})
	if err == nil || !strings.Contains(err.Error(), "over the limit of 27000 bytes") || file.Len() == 0 {
		t.Errorf("got %v, with %d bytes unread", err, file.Len())
	}
}
