package datafile

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Nothing in this file changes how a table is read. It warns where the user may have meant something else.

var (
	totalLabel   = regexp.MustCompile(`(?i)^((grand |sub-? ?)?totals?|sum|summe|gesamt)\s*:?$`)
	averageLabel = regexp.MustCompile(`(?i)^(mean|average|avg)\s*:?$`)
	// indexName is what pandas and R call row names that were saved, read and saved again.
	indexName = regexp.MustCompile(`^(Unnamed: 0(\.\d+)?|\.\.\.1|row\.?names)$`)
)

func (t *delimited) quoteRecord(rec record) string {
	return quote(strings.Join(rec.fields, string(t.delimiter)))
}

func (t *delimited) doubtHeader() {
	if t.Header != Unsaid {
		return
	}
	if len(t.units) > 0 {
		t.warn(t.units[0].line, "the row %s under the header is skipped as units; "+
			"start it with # if so, or set header: true under data if it is data", t.quoteRecord(t.units[0]))
	}
	var title record
	if len(t.titles) > 0 {
		title = t.titles[len(t.titles)-1]
	}
	switch {
	case t.names != nil && t.delimiter == ' ' && len(title.fields) == t.width && t.isHeader(title.fields):
		t.warn(title.line, "%s is skipped as a title, and line %d is the header; "+
			"start it with # if so, or set header: true under data if it is the header",
			t.quoteRecord(title), t.headerLine)
	case t.names != nil:
	case t.isShortHeader(title) && t.kept[0] == 0 && startsWithDistinctIntegers(t.rows):
		t.warn(title.line, "%s is skipped as a title, and column 1 is an input; "+
			"set header: true under data if they are a header and R's row names, or header: false if not",
			t.quoteRecord(title))
	case t.mayBeHeader(t.rows[0], t.rows[1:]):
		t.warn(t.rows[0].line, "the row %s is read as data, but may be a header; set header: true or false under data",
			t.quoteRecord(t.rows[0]))
	}
}

func startsWithDistinctIntegers(rows []record) bool {
	seen := map[int]bool{}
	for _, rec := range rows {
		n, err := strconv.Atoi(rec.field(0))
		if err != nil || seen[n] {
			return false
		}
		seen[n] = true
	}
	return true
}

// suggestHeader adds to the fault of a row that it may be the header, if it is the first of a table without one.
func (t *delimited) suggestHeader(fault error, rec record) error {
	if t.names != nil || t.Header != Unsaid || rec.line != t.rows[0].line || !t.mayBeHeader(rec, t.rows[1:]) {
		return fault
	}
	return fmt.Errorf("%w. If the row names the columns, set header: true under data", fault)
}

// mayBeHeader reports whether the first row has names such as 0, 1, 2, years or wavelengths.
func (t *delimited) mayBeHeader(first record, rest []record) bool {
	if len(rest) == 0 {
		return false
	}
	_, texts, _ := t.tally(first.fields)
	return texts > 0 || isCounting(first.fields) && !isCounting(rest[0].fields) || hasEmptyCorner(first, rest) ||
		isPandasNames(first.fields) && first.field(1) == "1" && 2*rest[0].count(isFraction) > len(first.fields) ||
		t.isEvenlySpaced(first) && !t.isEvenlySpaced(rest[0]) || t.standsApart(first, rest)
}

func (t *delimited) isEvenlySpaced(rec record) bool {
	var numbers []float64
	for _, field := range rec.fields {
		if x, ok := t.notation.parse(field); ok {
			numbers = append(numbers, x)
		}
	}
	if len(numbers) < 3 {
		return false
	}
	step := numbers[1] - numbers[0]
	for k := 2; k < len(numbers); k++ {
		if math.Abs(numbers[k]-numbers[k-1]-step) > 1e-6*math.Abs(step) {
			return false
		}
	}
	return step != 0
}

// standsApart reports whether each value of the first row is further from its column than that is wide.
func (t *delimited) standsApart(first record, rest []record) bool {
	const enough = 7 // rows to judge a column's range by
	for _, k := range t.kept {
		var others []float64
		for _, rec := range rest {
			if x, ok := t.notation.parse(rec.field(k)); ok {
				others = append(others, x)
			}
		}
		x, ok := t.notation.parse(first.field(k))
		if !ok || len(others) < enough {
			return false
		}
		least := slices.Min(others)
		most := slices.Max(others)
		if max(least-x, x-most) <= most-least {
			return false
		}
	}
	return true
}

func (t *delimited) doubtIndex() {
	for _, k := range t.kept[:len(t.kept)-1] {
		if c := t.column(k); indexName.MatchString(c.name) {
			t.warn(t.headerLine, "%s is an input, but may hold row names; add %s under data, or rename it",
				c, dropAdvice(c))
			return
		}
	}
}

// rowDoubts gathers the doubtful rows as they are read.
type rowDoubts struct {
	hashed, totals, averages lineSet
	label                    string // of the first total
	lastLine                 int    // of data
}

// seeComment notes a comment that would be read as a row of data if comments were off.
func (t *delimited) seeComment(rec record) {
	isUnreadable := func(k int) bool {
		_, ok := t.value(rec.field(k), k)
		return !ok
	}
	if t.Comment == Unsaid && !rec.broken && t.fits(rec) && !slices.ContainsFunc(t.kept, isUnreadable) {
		t.hashed.add(rec.line)
	}
}

// seeRow looks at the labels of a row that is kept.
func (t *delimited) seeRow(rec record) {
	t.lastLine = rec.line
	for _, k := range t.unread {
		field := rec.field(k)
		if averageLabel.MatchString(field) {
			t.averages.add(rec.line)
		}
		if totalLabel.MatchString(field) {
			if t.totals.count == 0 {
				t.label = field
			}
			t.totals.add(rec.line)
			return
		}
	}
}

func (t *delimited) doubtRows(values []float64) {
	if t.hashed.count > 0 {
		t.warn(t.hashed.first, "what is skipped as a comment (%s) looks like data; "+
			"set comment: false under data to read it, or comment: true to skip it", t.hashed)
	}
	advice := "if it sums up other rows, start it with #"
	if t.Comment == No {
		advice = "if it sums up other rows, remove it"
	}
	switch {
	case t.totals.count > 0:
		t.warn(t.totals.first, "a row labelled %s (%s) is read as data; %s", quote(t.label), t.totals, advice)
	case t.averages.first == t.lastLine && t.lastLine > 0:
		t.warn(t.lastLine, "the last row is labelled as an average, and is read as data; %s", advice)
	case endsWithTotal(values, len(t.kept)):
		t.warn(t.lastLine, "the last row equals the total of the others, and is read as data; %s", advice)
	}
}

func endsWithTotal(values []float64, width int) bool {
	const enough = 4 // rows, for it to be no chance
	if len(values) < enough*width {
		return false
	}
	last := values[len(values)-width:]
	for k, total := range last {
		sum := 0.0
		for row := range slices.Chunk(values[:len(values)-width], width) {
			sum += row[k]
		}
		if math.Abs(sum-total) > 1e-3*math.Abs(total) {
			return false
		}
	}
	return slices.ContainsFunc(last, func(x float64) bool { return x != 0 })
}
