package datafile

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// dtypes has the size of each element type and the value of its bits, by NumPy's code for it.
var dtypes = map[string]struct {
	size  int
	value func(bits uint64) float64
}{
	"f8": {8, math.Float64frombits}, "f4": {4, singleFloat}, "f2": {2, halfFloat},
	"i8": {8, integer[int64]}, "i4": {4, integer[int32]}, "i2": {2, integer[int16]}, "i1": {1, integer[int8]},
	"u8": {8, integer[uint64]}, "u4": {4, integer[uint64]}, "u2": {2, integer[uint64]}, "u1": {1, integer[uint64]},
	"b1": {1, func(bits uint64) float64 { return float64(min(bits, 1)) }},
}

func integer[T uint64 | int64 | int32 | int16 | int8](bits uint64) float64 { return float64(T(bits)) }

func singleFloat(bits uint64) float64 { return float64(math.Float32frombits(uint32(bits))) }

// halfFloat reads IEEE 754's binary16: a sign, 5 bits of exponent and 10 of fraction.
func halfFloat(bits uint64) float64 {
	sign := 1 - 2*float64(bits>>15)
	exponent := int(bits >> 10 & 0x1f)
	fraction := float64(bits & 0x3ff)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		return sign * math.Ldexp(0x400+fraction, exponent-25)
	case fraction == 0:
		return sign * math.Inf(1)
	}
	return math.NaN()
}

// The header is a Python dictionary with these keys. Python 2 wrote an L after a long integer.
var (
	npyType  = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([<>|=]?)([^'"]*)['"]|(\[.*\]))`)
	npyOrder = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShape = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\s,L]*)\)`)
)

// npyHeader describes the array that follows it.
type npyHeader struct {
	size               int // bytes
	dtype              string
	bigEndian, fortran bool
	shape              []int
}

// parseNumPyHeader reads versions 1 to 3 of the format from the start of a file.
func parseNumPyHeader(start string) (h npyHeader, ok bool) {
	const version, length, shortest = 6, 8, 12 // two offsets, and the end of the longest length
	if len(start) < shortest || start[version] < 1 || start[version] > 3 {
		return h, false
	}
	end := shortest + uint64(binary.LittleEndian.Uint32([]byte(start[length:shortest])))
	if start[version] == 1 {
		end = length + 2 + uint64(binary.LittleEndian.Uint16([]byte(start[length:shortest])))
	}
	if end > uint64(len(start)) {
		return h, false
	}
	dtype := npyType.FindStringSubmatch(start[:end])
	order := npyOrder.FindStringSubmatch(start[:end])
	shape := npyShape.FindStringSubmatch(start[:end])
	if dtype == nil || order == nil || shape == nil {
		return h, false
	}
	h = npyHeader{size: int(end), dtype: dtype[2] + dtype[3], bigEndian: dtype[1] == ">", fortran: order[1] == "True"}
	for _, text := range strings.Fields(strings.NewReplacer(",", " ", "L", " ").Replace(shape[1])) {
		n, err := strconv.Atoi(text)
		if err != nil {
			return h, false
		}
		h.shape = append(h.shape, n)
	}
	return h, true
}

// bits joins the bytes of an element.
func (h npyHeader) bits(element []byte) (bits uint64) {
	for k, b := range element {
		if h.bigEndian {
			k = len(element) - 1 - k
		}
		bits |= uint64(b) << (8 * k)
	}
	return bits
}

// readMatrix checks the shape against the limits, and then against the file, before it allocates.
func (s *source) readMatrix(content *bufio.Reader) (rows, width int, at func(row, k int) float64, err error) {
	h, ok := parseNumPyHeader(head(content))
	if !ok {
		return 0, 0, nil, s.errorf(0, "the .npy header is damaged or too long; save a plain matrix with numpy.save")
	}
	dtype, known := dtypes[h.dtype]
	if !known {
		return 0, 0, nil, s.errorf(0, "the array has dtype %s; save it with astype(float)", quote(h.dtype))
	}
	if len(h.shape) != 2 || h.shape[0] < 1 || h.shape[1] < 2 {
		return 0, 0, nil, s.errorf(0, "the array has shape %v; save a matrix with a row for each sample, "+
			"as numpy.column_stack([X, y]) gives", h.shape)
	}
	rows = h.shape[0]
	width = h.shape[1]
	if err := s.checkSize(0, rows, width-1); err != nil {
		return 0, 0, nil, err
	}
	size := int64(rows) * int64(width) * int64(dtype.size)
	if size > maxBytes {
		return 0, 0, nil, s.errorf(0, "the array has %d bytes and the limit is 1 GiB (%d); use a sample of its rows",
			size, maxBytes)
	}
	file, err := io.ReadAll(content)
	if err != nil {
		return 0, 0, nil, s.errorf(0, "%v", err)
	}
	body := file[h.size:]
	if int64(len(body)) != size {
		return 0, 0, nil, s.errorf(0, "an array of shape %v has %d bytes, but the file holds %d; "+
			"save one whole array to it", h.shape, size, len(body))
	}
	element := func(k int) float64 { return dtype.value(h.bits(body[k*dtype.size:][:dtype.size])) }
	if h.fortran {
		return rows, width, func(row, k int) float64 { return element(k*rows + row) }, nil
	}
	return rows, width, func(row, k int) float64 { return element(row*width + k) }, nil
}

// readNumPy numbers rows from 1, in place of lines.
func (s *source) readNumPy(content *bufio.Reader) (*Table, error) {
	if err := s.refuseTextKeys("a .npy file"); err != nil {
		return nil, err
	}
	rows, width, at, err := s.readMatrix(content)
	if err != nil {
		return nil, err
	}
	t := &delimited{source: s, layout: &layout{width: width}}
	if err := t.chooseColumns(); err != nil {
		return nil, err
	}
	values := make([]float64, 0, rows*len(t.kept))
	for row := range rows {
		before := len(values)
		for _, k := range t.kept {
			switch x := at(row, k); {
			case math.IsInf(x, 0):
				return nil, s.errorf(row+1, "%s has %v, which is not a finite number; write NaN if it is missing",
					t.column(k), x)
			case !math.IsNaN(x):
				values = append(values, x+0) // -0 becomes 0
			default:
				if err := s.missing(row+1, t.column(k), "NaN"); err != nil {
					return nil, err
				}
			}
		}
		values = s.endRow(values, before, len(t.kept))
	}
	return &Table{Values: values, columns: t.keptColumns()}, nil
}
