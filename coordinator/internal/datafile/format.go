package datafile

import (
	"bufio"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// headBytes is enough to tell a format, and holds the header of a NumPy matrix.
const headBytes = 4096

var bzip2Start = regexp.MustCompile(`^BZh[1-9]1AY&SY`)

// otherFormats explain why a file could not be read as text.
var otherFormats = []struct {
	at          int
	start, name string
}{
	{0, "PK\x03\x04", "a zip archive, as .xlsx, .ods and .npz files are"},
	{0, "\xd0\xcf\x11\xe0", "an Excel .xls workbook"},
	{0, "PAR1", "Parquet"},
	{0, "ARROW1", "Arrow or Feather"},
	{0, "\x89HDF", "HDF5"},
	{0, "MATLAB ", "a MATLAB file"},
	{0, "SQLite format", "an SQLite database"},
	{0, "\x80\x04\x95", "a Python pickle"},
	{0, "\x80\x05\x95", "a Python pickle"},
	{0, "X\n\x00\x00", "an R .rds file"},
	{0, "RDX", "an R .RData file"},
	{0, "<stata_dta>", "a Stata file"},
	{0, "\xfd7zXZ", "packed with xz"},
	{0, "\x28\xb5\x2f\xfd", "packed with zstd"},
	{0, "7z\xbc\xaf", "a 7z archive"},
	{0, "\x1f\x8b", "packed twice"},
	{257, "ustar", "a tar archive"},
	{0, "%PDF", "a PDF"},
	{0, "{\"", "JSON"},
	{0, "{\n", "JSON"},
	{0, "[{", "JSON"},
	{0, "[[", "JSON"},
	{0, "[\n", "JSON"},
	{0, "<?xml", "XML"},
	{0, "<!DOCTYPE", "a web page"},
	{0, "<html", "a web page"},
	{0, "version https://git-lfs", "a Git LFS pointer to the data"},
}

// head returns the first bytes, and leaves them to be read. A failure recurs when they are.
func head(r *bufio.Reader) string {
	start, _ := r.Peek(headBytes)
	return string(start)
}

// unpacked reads the content of a file, and fails once it is over the limit.
type unpacked struct {
	io.Reader
	size, limit int64
	// memory, unless 0, must hold the content four times over while its buffer grows.
	memory  uint64
	failure error
}

func (u *unpacked) Read(p []byte) (int, error) {
	if u.failure != nil {
		return 0, u.failure
	}
	n, err := u.Reader.Read(p)
	u.size += int64(n)
	switch {
	case u.size > u.limit:
		u.failure = fmt.Errorf("the content is over the limit of %d bytes, unpacked; use a sample of its rows", u.limit)
	case u.memory > 0 && uint64(4*u.size) > u.memory:
		u.failure = fmt.Errorf("the content is over %s, too much to read in the %s of memory here; "+
			"use a sample of its rows, or a larger machine", humanize.IBytes(u.memory/4), humanize.IBytes(u.memory))
	case err != nil && !errors.Is(err, io.EOF):
		u.failure = unreadable(err)
	default:
		return n, err
	}
	return n, u.failure
}

func unreadable(err error) error {
	return fmt.Errorf("cannot be read to its end (%w); give a whole, undamaged file", err)
}

func unpack(r *bufio.Reader) (io.Reader, error) {
	switch start := head(r); {
	case strings.HasPrefix(start, "\x1f\x8b"):
		return gzip.NewReader(r)
	case bzip2Start.MatchString(start):
		return bzip2.NewReader(r), nil
	}
	return r, nil
}

// readAnyFormat goes by the content, not by the file's name.
func (s *source) readAnyFormat(file io.Reader, limit int64) (*Table, error) {
	content, err := unpack(bufio.NewReaderSize(file, headBytes))
	if err != nil {
		return nil, s.errorf(0, "%v", unreadable(err))
	}
	r := bufio.NewReaderSize(&unpacked{Reader: content, limit: limit, memory: s.Memory}, headBytes)
	start := head(r)
	if strings.HasPrefix(start, "\x93NUMPY") {
		return s.readNumPy(r)
	}
	t, err := s.readText(r)
	if err != nil {
		return nil, s.explain(err, start)
	}
	return t, nil
}

func (s *source) readText(r *bufio.Reader) (*Table, error) {
	var text strings.Builder
	decoded := transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	if _, err := io.Copy(&text, decoded); err != nil {
		return nil, s.errorf(0, "%v", err)
	}
	if strings.ContainsRune(text.String(), 0) {
		return nil, s.errorf(0,
			"the file is not text in UTF-8, but binary, UTF-32 or UTF-16 without its mark; save it as CSV in UTF-8")
	}
	s.text = strings.ReplaceAll(strings.ReplaceAll(text.String(), "\r\n", "\n"), "\r", "\n")
	s.lineCount = strings.Count(s.text, "\n") + 1
	if arffStart.MatchString(s.text) {
		return s.readARFF()
	}
	if s.isLIBSVM() {
		return s.readLIBSVM()
	}
	l, err := s.findLayout()
	if err != nil {
		return nil, err
	}
	return s.readDelimited(l)
}

// explain names the format or the encoding where either may be the cause of a failure.
func (s *source) explain(err error, start string) error {
	for _, f := range otherFormats {
		if strings.HasPrefix(start[min(f.at, len(start)):], f.start) {
			return s.errorf(0, "the file is %s; give the table as CSV, LIBSVM or .npy, plain or in gzip or bzip2",
				f.name)
		}
	}
	if before, _, found := strings.Cut(s.text, "\uFFFD"); found {
		return fmt.Errorf("%w. Line %d is not UTF-8, which may be the cause; save the file as UTF-8",
			err, strings.Count(before, "\n")+1)
	}
	return err
}

// refuseTextKeys is for formats that have neither a header nor a choice of notation.
func (s *source) refuseTextKeys(format string) error {
	switch {
	case s.Header == Yes:
		return s.errorf(0, "%s has no header; remove header: true", format)
	case s.Comment == No:
		return s.errorf(0, "%s has no rows of data that start with #; remove comment: false", format)
	case s.DecimalComma == Yes:
		return s.errorf(0, "%s has no decimal commas; remove decimal: comma", format)
	}
	return nil
}
