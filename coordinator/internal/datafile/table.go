package datafile

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// delimited is a file of fields whose layout is known.
type delimited struct {
	*source
	*layout
	kept   []int // the inputs, then the target
	unread []int // the other columns
	// blank are the columns that delimiters at the edge of a table make: no name and no values.
	blank    []int
	least    int // the fields that a row needs
	notation *notation
	rowDoubts
}

func (s *source) readDelimited(l *layout) (*Table, error) {
	t := &delimited{source: s, layout: l}
	if err := t.chooseColumns(); err != nil {
		return nil, err
	}
	if err := t.chooseNotation(); err != nil {
		return nil, err
	}
	if err := t.refuseTextColumns(); err != nil {
		return nil, err
	}
	// A value takes two bytes of text, so this is within the limit on values.
	most := min(s.lineCount*len(t.kept), len(s.text)/2+1)
	if err := s.checkMemory(0, most); err != nil {
		return nil, err
	}
	values := make([]float64, 0, most)
	var comments lineSet
	for rec := range t.records(t.delimiter) {
		s.progress.Reach(float64(rec.line), float64(s.lineCount))
		switch {
		case rec.line == t.headerLine:
		case rec.comment:
			comments.add(rec.line)
			t.seeComment(rec)
		case rec.line >= t.rows[0].line:
			var err error
			if values, err = t.appendRow(values, rec); err != nil {
				return nil, t.suggestHeader(err, rec)
			}
		}
	}
	t.noteLayout(comments)
	t.doubtHeader()
	t.doubtIndex()
	t.doubtRows(values)
	return &Table{Values: values, columns: t.keptColumns()}, nil
}

func (t *delimited) noteLayout(comments lineSet) {
	if t.names == nil {
		t.note("no header; the data start on line %d", t.rows[0].line)
	}
	if len(t.titles) > 0 {
		t.note("skipped %s: titles", lineSet{len(t.titles), t.titles[0].line})
	}
	if len(t.units) > 0 {
		t.note("skipped %s: text under the header", lineSet{len(t.units), t.units[0].line})
	}
	if comments.count > 0 {
		t.note("skipped %s: comments", comments)
	}
	if t.notation == decimalComma {
		t.note("numbers have %s", t.notation.name)
	}
	var flags []column
	for _, k := range t.kept {
		if t.boolean[k] {
			flags = append(flags, t.column(k))
		}
	}
	if flags != nil {
		t.note("true or yes is 1, and false or no is 0, in %s", some(flags))
	}
}

// body yields the rows of data.
func (t *delimited) body() iter.Seq[record] {
	return func(yield func(record) bool) {
		for rec := range t.records(t.delimiter) {
			if rec.line >= t.rows[0].line && !rec.comment && !yield(rec) {
				return
			}
		}
	}
}

// value reads a field of the k-th column.
func (t *delimited) value(field string, k int) (float64, bool) {
	if t.boolean[k] && isBoolean(field) {
		return booleans[strings.ToLower(field)], true
	}
	return t.notation.parse(field)
}

// fits reports whether a row has as many fields as the table.
func (t *delimited) fits(rec record) bool {
	n := len(rec.fields)
	return n >= t.least && (n <= t.width || !slices.ContainsFunc(rec.fields[t.width:], isFilled))
}

func (t *delimited) appendRow(values []float64, rec record) ([]float64, error) {
	if rec.broken {
		return nil, t.errorf(rec.line,
			"field %d has a stray or unclosed quote; put the whole field in quotes, and double those inside it",
			len(rec.fields)+1)
	}
	if !t.fits(rec) {
		return nil, t.errorf(rec.line,
			"the row has %d fields and the others have %d; mend or remove it, or start it with # if it is a note",
			len(rec.fields), t.width)
	}
	for _, k := range t.blank {
		if field := rec.field(k); field != "" {
			return nil, t.errorf(rec.line,
				"%s is empty in the first rows but has %s here; name it, or add %s under data",
				t.column(k), quote(field), dropAdvice(t.column(k)))
		}
	}
	before := len(values)
	for _, k := range t.kept {
		field := rec.fields[k]
		x, ok := t.value(field, k)
		switch {
		case ok:
			values = append(values, x)
		case !isMissing(field):
			return nil, t.fieldError(rec, k)
		default:
			if err := t.missing(rec.line, t.column(k), field); err != nil {
				return nil, err
			}
		}
	}
	values = t.endRow(values, before, len(t.kept))
	if len(values) > before {
		t.seeRow(rec)
	}
	return values, nil
}

// endRow drops the values from start on, unless they make a whole row.
func (s *source) endRow(values []float64, start, width int) []float64 {
	if len(values) == start+width {
		return values
	}
	s.incomplete++
	return values[:start]
}

// refuseTextColumns names every column of text in one message.
func (t *delimited) refuseTextColumns() error {
	suspects := slices.DeleteFunc(slices.Clone(t.kept), func(k int) bool { return t.numeric[k] })
	var texts []column
	var line int
	var example string
	for rec := range t.body() {
		if len(suspects) == 0 {
			break
		}
		if rec.broken || !t.fits(rec) {
			continue
		}
		var others []int
		for _, k := range suspects {
			switch {
			case !isText(rec.field(k)):
				others = append(others, k)
			case k == t.kept[len(t.kept)-1] && t.Target != "":
				return t.errorf(rec.line, "the target, %s, holds text, such as %s; "+
					"write plain numbers, or choose another target", t.column(k), quote(rec.field(k)))
			default:
				texts = append(texts, t.column(k))
				line = cmp.Or(line, rec.line)
				example = cmp.Or(example, rec.field(k))
			}
		}
		suspects = others
	}
	switch len(texts) {
	case 0:
		return nil
	case 1:
		return t.errorf(line, "%s holds text, such as %s; add %s under data, or code it as numbers",
			texts[0], quote(example), dropAdvice(texts...))
	}
	return t.errorf(line, "%d columns hold text, such as %s in %s; add %s under data, or code them as numbers",
		len(texts), quote(example), texts[0], dropAdvice(texts...))
}

func (t *delimited) fieldError(rec record, k int) error {
	c := t.column(k)
	field := rec.fields[k]
	switch {
	case isNumber(field) && t.DecimalComma != Unsaid:
		return t.errorf(rec.line, "%s has %s, but decimal asks for %s; correct the one or the other",
			c, quote(field), t.notation.name)
	case isNumber(field):
		return t.errorf(rec.line, "%s has %s, but earlier numbers have %s; use one decimal mark throughout",
			c, quote(field), t.notation.name)
	case totalLabel.MatchString(field) || averageLabel.MatchString(field):
		return t.errorf(rec.line, "%s has %s; if the row sums up others, remove it or start it with #", c, quote(field))
	}
	return t.errorf(rec.line,
		"%s has %s, which is not a finite number; correct it, write NA if it is missing, or add %s under data",
		c, quote(field), dropAdvice(c))
}
