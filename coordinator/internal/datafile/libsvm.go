package datafile

import (
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var libsvmRow = regexp.MustCompile(`^[^\s:;]+(\s+qid:\d+)?\s+\d+:[^\s:,;]*(\s|$)`)

// indices are those of a LIBSVM file's features.
type indices struct{ base, count int }

// lines yields the numbered lines that hold more than a comment.
func (s *source) lines() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(s.text) {
			number++
			line, _, _ = strings.Cut(line, "#")
			line = strings.TrimSpace(line)
			if line != "" && !yield(number, line) {
				return
			}
		}
	}
}

// isLIBSVM reports whether most of the first lines with several fields are a label and index:value pairs.
func (s *source) isLIBSVM() bool {
	seen, votes := 0, 0
	for _, line := range s.lines() {
		label := line[:max(strings.IndexAny(line, " \t"), 0)]
		if libsvmRow.MatchString(line) && !isText(label) {
			votes++
		} else if !isNumber(line) {
			votes--
		}
		seen++
		if seen == sampleRows {
			break
		}
	}
	return votes > 0
}

// eachPair calls visit for the index:value pairs after a line's label.
func (s *source) eachPair(line int, pairs []string, visit func(index int, value string) error) error {
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, ":")
		if key == "qid" {
			continue
		}
		index, err := strconv.ParseUint(key, 10, 31)
		if !ok || err != nil {
			return s.errorf(line, "%s is not a LIBSVM pair; write index:value with an index up to the limit of %d",
				quote(pair), maxInputs)
		}
		if err := visit(int(index), value); err != nil {
			return err
		}
	}
	return nil
}

// measureLIBSVM finds the rows, the columns, and the first index, which scikit-learn writes as 0.
func (s *source) measureLIBSVM() (rows, columns, base int, err error) {
	last := 0
	base = 1
	if known := s.features; known != nil {
		base = known.base
		last = known.base + known.count - 1
	}
	for line, text := range s.lines() {
		rows++
		err := s.eachPair(line, strings.Fields(text)[1:], func(index int, _ string) error {
			base = min(base, index)
			last = max(last, index)
			return nil
		})
		if err != nil {
			return 0, 0, 0, err
		}
		if err := s.checkSize(line, rows, last-base+1); err != nil {
			return 0, 0, 0, err
		}
	}
	return rows, last - base + 1, base, nil
}

// keptFeatures returns the numbers, from 1, of the features that are not dropped.
func (s *source) keptFeatures(columns int) ([]int, error) {
	if s.Target != "" && !strings.EqualFold(s.Target, "label") {
		return nil, s.errorf(0, "target is %s, but the target of a LIBSVM file is its label; remove target",
			quote(s.Target))
	}
	kept := make([]int, columns)
	for k := range kept {
		kept[k] = k + 1
	}
	var dropped []column
	for _, name := range s.Drop {
		number, err := strconv.Atoi(name)
		if err == nil && 1 <= number && number <= columns {
			kept[number-1] = 0
			dropped = append(dropped, column{number: number})
			continue
		}
		fault := s.errorf(0, "there is no column %s to drop; a LIBSVM file has no names, so give a number from 1 to %d",
			quote(name), columns)
		if err := s.excuse(name, absentError{fault}); err != nil {
			return nil, err
		}
	}
	s.noteLeftOut(dropped, "listed in drop")
	kept = slices.DeleteFunc(kept, func(number int) bool { return number == 0 })
	if len(kept) == 0 {
		return nil, s.errorf(0, "no input column is left; drop fewer")
	}
	return kept, nil
}

func (s *source) readLIBSVM() (*Table, error) {
	if err := s.refuseTextKeys("a LIBSVM file"); err != nil {
		return nil, err
	}
	rows, columns, base, err := s.measureLIBSVM()
	if err != nil {
		return nil, err
	}
	kept, err := s.keptFeatures(columns)
	if err != nil {
		return nil, err
	}
	m := &Table{features: &indices{base, columns}}
	for _, number := range kept {
		m.columns = append(m.columns, column{number: number})
	}
	m.columns = append(m.columns, column{name: "label"})
	m.Values = make([]float64, 0, rows*m.Width())
	seenOn := make([]int, columns)
	for line, text := range s.lines() {
		s.progress.Reach(float64(line), float64(s.lineCount))
		row := m.Values[len(m.Values) : len(m.Values)+m.Width()]
		complete := true
		store := func(k int, value string) error {
			var ok bool
			row[k], ok = decimalPoint.parse(value)
			switch {
			case ok && !strings.Contains(value, ","):
			case !isMissing(value):
				return s.errorf(line, "%s has %s; write a finite number with a decimal point",
					m.columns[k], quote(value))
			default:
				complete = false
				return s.missing(line, m.columns[k], value)
			}
			return nil
		}
		fields := strings.Fields(text)
		if err := store(len(kept), fields[0]); err != nil {
			return nil, err
		}
		err := s.eachPair(line, fields[1:], func(index int, value string) error {
			if seenOn[index-base] == line {
				return s.errorf(line, "index %d is given twice; keep one", index)
			}
			seenOn[index-base] = line
			m.namesZero = m.namesZero || index == 0
			if k, ok := slices.BinarySearch(kept, index-base+1); ok {
				return store(k, value)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if complete {
			m.Values = m.Values[:len(m.Values)+m.Width()]
		} else {
			clear(row)
			s.incomplete++
		}
	}
	return m, nil
}
