package datafile

import (
	"regexp"
	"strconv"
	"strings"
)

// notation is a way to write numbers: a decimal mark, and marks between groups of three digits.
type notation struct {
	name    string
	mark    string
	grouped *regexp.Regexp
	plain   *strings.Replacer
}

func newNotation(name, mark, group string) *notation {
	groups := group + "' \u00a0\u202f’"
	pairs := []string{mark, "."}
	for _, r := range groups {
		pairs = append(pairs, string(r), "")
	}
	grouped := regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([` + groups + `]\d{3})+([` + mark + `]\d+)?$`)
	return &notation{name, mark, grouped, strings.NewReplacer(pairs...)}
}

var (
	decimalPoint = newNotation("a decimal point", ".", ",")
	decimalComma = newNotation("a decimal comma", ",", ".")
)

// parse reads a finite number.
func (n *notation) parse(text string) (float64, bool) {
	if rest, ok := strings.CutPrefix(text, "−"); ok {
		text = "-" + rest
	}
	simple := true
	for _, c := range []byte(text) {
		simple = simple && ('0' <= c && c <= '9' || c == n.mark[0] || c == '-' || c == '+' || c == 'e' || c == 'E')
	}
	if !simple && !n.grouped.MatchString(text) {
		return 0, false
	}
	if !simple || n.mark != "." {
		text = n.plain.Replace(text)
	}
	x, err := strconv.ParseFloat(text, 64)
	return x + 0, err == nil // -0 becomes 0
}

func isNumber(text string) bool {
	if _, ok := decimalPoint.parse(text); ok {
		return true
	}
	_, ok := decimalComma.parse(text)
	return ok
}

func isMissing(text string) bool {
	switch strings.ToLower(text) {
	case "", "na", "nan", "?", "n/a", "#n/a", "<na>", "null":
		return true
	}
	return false
}

func isText(field string) bool { return !isMissing(field) && !isNumber(field) }
