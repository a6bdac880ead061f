package datafile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/phase"
)

const (
	maxBytes  = 1 << 30
	maxValues = 1 << 29
	maxInputs = 1_000_000
)

// Answer is a setting that may be left to the reader.
type Answer int

// An answer other than Unsaid also ends the warnings about the question.
const (
	Unsaid Answer = iota
	Yes
	No
)

// Options say how to read a table. The zero value has the defaults.
type Options struct {
	// Target and Drop name columns in any letter case, or number them from 1.
	Target string
	Drop   []string
	// Input, if set, names the one input that is read from delimited text. Target must then be set too.
	Input string
	// MostRows, unless 0, is a limit on the rows, and MostBytes one on the size of the file.
	MostRows  int
	MostBytes int64
	// DropMissing leaves out a row with a missing value, which is otherwise an error.
	DropMissing bool
	// Header is whether the first row below the titles names the columns.
	Header Answer
	// Comment is whether rows that start with # are skipped. Unsaid skips them.
	Comment Answer
	// DecimalComma is whether the decimal mark is a comma, not a point.
	DecimalComma Answer
	Scale        Scale
	// Memory, unless 0, is the bytes that reading may take.
	Memory uint64
	// Phases lists the reading while it lasts.
	Phases *phase.List

	// features, unless nil, are indices that a LIBSVM file has even if it does not name them.
	features *indices
	// paired is set for a training file and its test file, of which only one need have a column in Drop.
	paired bool
	// trainingTarget is nil unless the file is a test file.
	trainingTarget *column
}

// source is a file that is being read.
type source struct {
	name string
	Options
	Account
	text string // with LF line ends
	// progress follows the lines of the text, of which there are lineCount.
	progress  *phase.Phase
	lineCount int
	// incomplete counts the rows dropped for missing values, and gaps those values.
	incomplete int
	gaps       map[column]int
	// absent has the fault of each entry of Drop that a paired file lacks.
	absent map[string]error
}

// Table is the chosen columns of a file, before scaling.
type Table struct {
	// Values has, for each row, the inputs and then the target.
	Values []float64
	Account
	name    string
	columns []column
	// features is nil unless the file is LIBSVM.
	features *indices
	// namesZero is set if a LIBSVM file itself has the index 0.
	namesZero bool
	// absent has the fault of each entry of Drop that a paired file lacks.
	absent map[string]error
}

// Width is the number of values in a row.
func (t *Table) Width() int { return len(t.columns) }

func (t *Table) rows() int { return len(t.Values) / t.Width() }

// Load reads the table at path, and scales it by the rows that are not held out. Those come first in the data.
func Load(path string, options Options, held HeldOut) (*pb.Data, Account, error) {
	t, test, err := readSplit(path, options, held)
	if err != nil {
		return nil, Account{}, err
	}
	return t.scaled(options.Scale, test)
}

// scaled joins the table and the held-out one, which may be nil.
func (t *Table) scaled(scale Scale, test *Table) (*pb.Data, Account, error) {
	scaling, err := t.Fit(scale)
	if err != nil {
		return nil, Account{}, err
	}
	var inputs []string
	for _, k := range scaling.kept[:len(scaling.kept)-1] {
		inputs = append(inputs, t.columns[k].short())
	}
	noun := "training row"
	if test == nil {
		noun = "row"
		test = &Table{columns: t.columns}
	}
	summary := fmt.Sprintf("%s: %s, %s (%s), target %s",
		printable(filepath.Base(t.name)), plural(t.rows(), noun),
		plural(len(inputs), "input"), some(inputs), t.columns[t.Width()-1])
	data := scaling.Apply(t.Values)
	held := scaling.Apply(test.Values).GetValues()
	if err := checkHeldOut(test.name, held); err != nil {
		return nil, Account{}, err
	}
	data.Values = append(data.Values, held...)
	data.TestRows = uint32(test.rows())
	return data, Account{
		Notes:    slices.Concat([]string{summary}, t.Notes, scaling.Notes, test.Notes),
		Warnings: slices.Concat(t.Warnings, scaling.Warnings, test.Warnings),
	}, nil
}

// Read reads the columns that the options choose. It has at least one row and one input.
func Read(path string, options Options) (*Table, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no file %s; give its path relative to the sweep file", printable(path))
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	if options.MostBytes > 0 {
		if info, err := f.Stat(); err == nil && info.Size() > options.MostBytes {
			return nil, fmt.Errorf("%s has %d bytes and the limit is %d; use fewer rows or columns",
				printable(path), info.Size(), options.MostBytes)
		}
		return read(path, f, options.MostBytes, options)
	}
	if info, err := f.Stat(); err == nil && info.Size() > maxBytes {
		return nil, fmt.Errorf("%s has %d bytes and the limit is 1 GiB (%d); use a sample of its rows",
			printable(path), info.Size(), maxBytes)
	}
	return read(path, f, maxBytes, options)
}

func read(name string, r io.Reader, limit int64, options Options) (*Table, error) {
	s := &source{name: name, Options: options, gaps: map[column]int{}, absent: map[string]error{}}
	s.progress = options.Phases.Begin("reading " + filepath.Base(name))
	defer s.progress.End()
	t, err := s.readAnyFormat(r, limit)
	if err != nil {
		return nil, err
	}
	if len(t.Values) == 0 {
		return nil, s.errorf(0, "every row has a missing value; drop the columns that are mostly empty")
	}
	if s.MostRows > 0 && t.rows() > s.MostRows {
		return nil, s.errorf(0, "the file has %d rows and the limit is %d; use fewer", t.rows(), s.MostRows)
	}
	s.noteMissing(t.rows())
	t.name = name
	t.absent = s.absent
	t.Account = s.Account
	return t, nil
}

// checkSize refuses a dense table before it is allocated.
func (s *source) checkSize(line, rows, inputs int) error {
	switch {
	case inputs > maxInputs:
		return s.errorf(line, "the table has %d inputs and the limit is %d; use fewer columns", inputs, maxInputs)
	case rows > maxValues/(inputs+1):
		return s.errorf(line,
			"%d rows of %d inputs and a target are %.0f values, and the limit is %d; use fewer rows or columns",
			rows, inputs, float64(rows)*float64(inputs+1), maxValues)
	}
	return s.checkMemory(line, rows*(inputs+1))
}

// checkMemory refuses so many values unless they fit twice beside the text, since held-out rows are copied.
func (s *source) checkMemory(line, values int) error {
	bytes := uint64(16*values + len(s.text))
	if s.Memory == 0 || bytes <= s.Memory {
		return nil
	}
	return s.errorf(line, "the table needs at least %s of memory, and the limit here is %s; "+
		"use fewer rows or columns, or a larger machine", humanize.IBytes(bytes), humanize.IBytes(s.Memory))
}
