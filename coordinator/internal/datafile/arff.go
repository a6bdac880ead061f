package datafile

import (
	"regexp"
	"strings"
)

var (
	arffStart     = regexp.MustCompile(`(?i)\A(\s*%.*\n)*\s*@relation\b`)
	arffAttribute = regexp.MustCompile(`(?im)^[ \t]*@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))`)
	arffData      = regexp.MustCompile(`(?im)^[ \t]*@data\b`)
	arffComment   = regexp.MustCompile(`(?m)^[ \t]*%.*`)
)

// readARFF reads the rows below @data as a table, whose columns the attributes name. Lines keep their numbers.
func (s *source) readARFF() (*Table, error) {
	data := arffData.FindStringIndex(s.text)
	if data == nil {
		return nil, s.errorf(0, "the ARFF file has no line @data; write one above the rows")
	}
	declarations := s.text[:data[1]]
	var names []string
	for _, match := range arffAttribute.FindAllStringSubmatch(declarations, -1) {
		names = append(names, match[1]+match[2]+match[3])
	}
	rows := arffComment.ReplaceAllString(s.text[data[1]:], "")
	s.text = strings.Repeat("\n", strings.Count(declarations, "\n")) + rows
	if strings.HasPrefix(strings.TrimSpace(s.text), "{") {
		return nil, s.errorf(0, "the file is sparse ARFF; save it as dense ARFF, CSV or LIBSVM")
	}
	s.Header = No
	l, err := s.findLayout()
	if err != nil {
		return nil, err
	}
	if l.width != len(names) {
		return nil, s.errorf(l.rows[0].line, "the ARFF file declares %s, but its rows have %d fields; "+
			"declare each column, and put text that holds a comma in double quotes",
			plural(len(names), "attribute"), l.width)
	}
	l.names = names
	return s.readDelimited(l)
}
