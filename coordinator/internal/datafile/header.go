package datafile

import (
	"slices"
	"strconv"
	"strings"
)

// findHeader names the columns, and returns the index of the record with the names, or -1, and that of the
// first record that may be data. The record at end has all its numbers.
func (s *source) findHeader(l *layout, records []record, end int) (header, start int, err error) {
	if s.Header == No {
		return -1, 0, nil
	}
	for k := end - 1; k >= 0; k-- {
		rec := records[k]
		if l.isHeader(rec.fields) || hasEmptyCorner(rec, records[k+1:]) && isPandasNames(rec.fields[1:]) {
			// Of two such rows, the second may give units. Between spaces, the first is more likely a title.
			header = k
			for header > 0 && (l.delimiter != ' ' || s.Header == Yes) && l.isHeaderAbove(records, header) {
				header--
			}
			l.names = records[header].fields
			if s.Header == Yes {
				return header, header + 1, nil
			}
			return header, k + 1, nil
		}
		if !l.isShortHeader(rec) {
			continue
		}
		if s.Header == Yes || startsWithRowNames(records[k+1:]) {
			l.names = append([]string{""}, rec.fields...)
			return k, k + 1, nil
		}
		isHeader := func(r record) bool { return l.isHeader(r.fields) }
		if l.delimiter != ' ' && !slices.ContainsFunc(records[:k], isHeader) {
			return 0, 0, s.errorf(rec.line, "the header has %d names but the rows have %d fields; name every column, "+
				"set header: true under data if the first has row names, or start a title with #", l.width-1, l.width)
		}
	}
	return -1, 0, nil
}

// isHeader reports whether the fields name the columns. A title padded with empty fields does not.
func (l *layout) isHeader(fields []string) bool {
	if len(fields) > l.width && slices.ContainsFunc(fields[l.width:], isFilled) {
		return false
	}
	if len(fields) < l.width && slices.Contains(l.numeric[len(fields):], true) {
		return false
	}
	if len(fields) > 2 && fields[0] == "" && isCounting(fields[1:]) {
		return true // pandas, for a frame without names
	}
	columns, texts, numbers := l.tally(fields)
	return 2*texts > columns || texts > 0 && numbers == 0 && fields[0] == ""
}

// isHeaderAbove reports whether the record before the k-th is as good a header.
func (l *layout) isHeaderAbove(records []record, k int) bool {
	return l.isHeader(records[k-1].fields) && records[k-1].count(isFilled) >= records[k].count(isFilled)
}

// isShortHeader reports whether a record may be a header from R, which has no name for its row names.
func (l *layout) isShortHeader(rec record) bool {
	short := len(rec.fields)
	return short == l.width-1 && short >= 2 && rec.count(isText) == short
}

func startsWithRowNames(rows []record) bool {
	first, err := strconv.Atoi(rows[0].field(0))
	counting := err == nil && (first == 0 || first == 1)
	named := true
	for k, rec := range rows {
		counting = counting && rec.field(0) == strconv.Itoa(first+k)
		named = named && (isText(rec.field(0)) || rec.quoted && !strings.ContainsAny(rec.field(0), ".,"))
	}
	return counting || named
}

// isCounting reports whether the fields are 0, 1, 2 and so on.
func isCounting(fields []string) bool {
	for k, field := range fields {
		if field != strconv.Itoa(k) {
			return false
		}
	}
	return true
}

// isPandasNames reports whether the fields are what pandas calls the columns of frames that it has joined: names,
// and runs of 0, 1, 2 and so on for those frames that had none.
func isPandasNames(fields []string) bool {
	next := 0
	for _, field := range fields {
		switch {
		case field == "0":
			next = 1
		case field == strconv.Itoa(next):
			next++
		case !isText(field):
			return false
		}
	}
	return len(fields) > 1
}

// hasEmptyCorner reports whether a row lacks only its first field, above rows that each have their own name there.
func hasEmptyCorner(first record, rest []record) bool {
	if first.field(0) != "" || first.count(isFilled) != len(first.fields)-1 {
		return false
	}
	seen := map[string]bool{}
	for _, rec := range rest {
		name := rec.field(0)
		if name == "" || isFraction(name) || seen[name] {
			return false
		}
		seen[name] = true
	}
	return true
}

// checkCountingRow refuses a first row of 0, 1, 2 above a row of fractions, as pandas writes for a
// frame without names.
func (s *source) checkCountingRow(rows []record) error {
	first := rows[0]
	if s.Header == Unsaid && first.line == 1 && len(rows) > 1 && len(first.fields) > 2 &&
		isCounting(first.fields) && rows[1].count(isFraction) == len(first.fields) {
		return s.errorf(first.line, "the row 0, 1, 2... may be a header or data; set header: true or false under data")
	}
	return nil
}

func isFraction(field string) bool { return strings.ContainsAny(field, ".,") && isNumber(field) }

// namesFromComment takes the header that numpy.savetxt writes after a #.
func (l *layout) namesFromComment(rec record) {
	if !rec.comment || rec.broken {
		return
	}
	names := slices.Clone(rec.fields)
	names[0] = strings.TrimLeft(names[0], "# ")
	if names[0] == "" && l.delimiter == ' ' {
		names = names[1:]
	}
	if len(names) == l.width && l.isHeader(names) {
		l.names = names
		l.headerLine = rec.line
	}
}
