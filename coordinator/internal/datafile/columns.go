package datafile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// column is a column of the file.
type column struct {
	number int // from 1, or 0 for the label of a LIBSVM file
	name   string
}

func (c column) String() string {
	switch {
	case c.number == 0:
		return c.name
	case c.name == "":
		return fmt.Sprintf("column %d", c.number)
	}
	return fmt.Sprintf("column %d (%s)", c.number, quote(c.name))
}

func (c column) short() string {
	if c.name == "" {
		return fmt.Sprintf("column %d", c.number)
	}
	return quote(c.name)
}

// key is how a sweep file names the column.
func (c column) key() string {
	switch {
	case c.name == "" || isNumber(c.name) || printable(c.name) != c.name || strings.ContainsRune(c.name, '\uFFFD'):
		return strconv.Itoa(c.number)
	case strings.ContainsAny(c.name, ",:#[]{}\"'?*&!|>%@`"):
		return strconv.Quote(c.name)
	}
	return c.name
}

// dropAdvice is the setting that leaves the columns out.
func dropAdvice(columns ...column) string {
	const most = 500
	var keys []string
	for _, c := range columns[:min(len(columns), most)] {
		keys = append(keys, c.key())
	}
	if len(columns) > most {
		keys = append(keys, "...")
	}
	return "drop: [" + strings.Join(keys, ", ") + "]"
}

func (s *source) noteLeftOut(columns []column, reason string) {
	if columns != nil {
		s.note("left out %s: %s", some(columns), reason)
	}
}

func (t *delimited) keptColumns() []column {
	columns := make([]column, len(t.kept))
	for i, k := range t.kept {
		columns[i] = t.column(k)
	}
	return columns
}

// foldedName is the same for names that differ in letter case or spacing alone.
func foldedName(name string) string {
	return strings.ToLower(strings.ToUpper(strings.Join(strings.Fields(name), " ")))
}

func sameName(a, b string) bool { return foldedName(a) == foldedName(b) }

// find returns the index of the column that a name or number means.
func (t *delimited) find(key, name string) (int, error) {
	match := func(other string) bool { return sameName(name, other) }
	named := slices.IndexFunc(t.names[:min(len(t.names), t.width)], match)
	number, err := strconv.Atoi(name)
	numbered := err == nil && 1 <= number && number <= t.width
	switch {
	case named >= 0 && slices.ContainsFunc(t.names[named+1:], match):
		return 0, t.errorf(0, "%s is %s, and several columns have that name; give a number, such as %d",
			key, quote(name), named+1)
	case named >= 0 && numbered && named != number-1:
		return 0, t.errorf(0, "%s is %s, which is the name of column %d and the number of another; rename the columns",
			key, name, named+1)
	case named >= 0:
		return named, nil
	case numbered:
		return number - 1, nil
	case err == nil && t.names == nil:
		return 0, absentError{t.errorf(0, "%s is %s, but there is no such column; give a number from 1 to %d",
			key, name, t.width)}
	case t.names == nil && t.rows != nil && t.Header == Unsaid:
		return 0, t.errorf(t.rows[0].line, "%s is %s, but the file has no header, as %s is read as data; "+
			"set header: true under data if that row names the columns, or give a number from 1 to %d",
			key, quote(name), t.quoteRecord(t.rows[0]), t.width)
	case t.names == nil:
		return 0, t.errorf(0, "%s is %s, but the file has no header; give a number from 1 to %d",
			key, quote(name), t.width)
	}
	return 0, absentError{t.errorf(0, "%s is %s, but there is no such column; give a number from 1 to %d or one of %s",
		key, quote(name), t.width, fmt.Sprintf("%.400s", printable(strings.Join(t.names, ", "))))}
}

// absentError says that a file certainly lacks a column.
type absentError struct{ error }

// excuse returns the fault of an entry of drop, unless the column is absent and another file may have it.
func (s *source) excuse(name string, fault error) error {
	if _, absent := errors.AsType[absentError](fault); !absent || !s.paired {
		return fault
	}
	s.absent[name] = fault
	return nil
}

// requireTarget refuses a test file that lacks the training file's target.
func (t *delimited) requireTarget() error {
	target := t.trainingTarget
	if target == nil {
		return nil
	}
	lacking := false
	if t.names != nil && target.name != "" && target.number > 0 {
		lacking = !slices.ContainsFunc(t.names, func(name string) bool { return sameName(name, target.name) })
	} else if t.Target != "" {
		_, err := t.find("target", t.Target)
		_, lacking = errors.AsType[absentError](err)
	}
	if !lacking {
		return nil
	}
	return t.errorf(0, "the file lacks the target, %s, so no risk can be measured on it; "+
		"give a file that has it, or hold out a share of the training rows, as in test: 0.2", *target)
}

// choosePair reads two columns as x and y, and no others.
func (t *delimited) choosePair() error {
	x, err := t.find("x", t.Input)
	if err != nil {
		return err
	}
	y, err := t.find("y", t.Target)
	if err != nil {
		return err
	}
	t.kept = []int{x, y}
	t.least = max(x, y) + 1
	for k := range t.width {
		if k != x && k != y {
			t.unread = append(t.unread, k)
		}
	}
	return nil
}

func (t *delimited) chooseColumns() error {
	if t.Input != "" {
		return t.choosePair()
	}
	if err := t.requireTarget(); err != nil {
		return err
	}
	skip := make([]bool, t.width)
	var dropped []column
	for _, name := range t.Drop {
		if k, err := t.find("drop", name); err == nil {
			skip[k] = true
			dropped = append(dropped, t.column(k))
		} else if err := t.excuse(name, err); err != nil {
			return err
		}
	}
	t.noteLeftOut(dropped, "listed in drop")
	target := -1
	for k := range t.width {
		filled := t.rows == nil || slices.ContainsFunc(t.rows, func(r record) bool { return r.field(k) != "" })
		if !filled && t.column(k).name == "" && !skip[k] {
			t.blank = append(t.blank, k)
			skip[k] = true
			continue
		}
		t.least = k + 1
		if !skip[k] {
			target = k
		}
	}
	if t.Target != "" {
		var err error
		if target, err = t.find("target", t.Target); err != nil {
			return err
		}
		if skip[target] {
			return t.errorf(0, "the target, %s, is dropped or empty; take it out of drop, or choose another",
				t.column(target))
		}
	}
	if t.rowNames && !skip[0] && target != 0 {
		if k := slices.IndexFunc(t.rows, func(r record) bool { return isFraction(r.field(0)) && !r.quoted }); k >= 0 {
			return t.errorf(t.rows[k].line,
				"column 1 has no name, but %s is no row number; name the column, or add drop: [1] under data",
				t.rows[k].fields[0])
		}
		skip[0] = true
		t.noteLeftOut([]column{t.column(0)}, "row names")
	}
	for k := range t.width {
		if skip[k] {
			t.unread = append(t.unread, k)
		} else if k != target {
			t.kept = append(t.kept, k)
		}
	}
	if t.kept == nil {
		return t.errorf(0, "no input column is left beside the target; drop fewer, or add one")
	}
	t.kept = append(t.kept, target)
	return t.checkSize(0, 0, len(t.kept)-1)
}
