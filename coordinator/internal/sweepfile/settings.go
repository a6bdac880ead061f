package sweepfile

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/formula"
	"github.com/sgdsweep/sgdsweep/proto/parameter"
)

func readText(f field) (string, error) {
	if f.value.kind != scalar || f.value.text == "" {
		return "", f.Errorf("%s is %s; give it one value", f.key, f.value.describe())
	}
	return f.value.text, nil
}

func readWord(f field, words []string) (string, error) {
	word := strings.ReplaceAll(strings.ToLower(f.value.text), "_", "-")
	if !slices.Contains(words, word) {
		return "", f.Errorf("%s cannot be %s; %s", f.key, f.value.describe(), oneOf(word, words))
	}
	return word, nil
}

func readBool(f field) (bool, error) {
	switch strings.ToLower(f.value.text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, f.Errorf("%s is %s; write true or false", f.key, f.value.describe())
}

// readNumber reads a number, or a formula that has no names.
func readNumber(f field) (float64, error) {
	if _, err := readText(f); err != nil {
		return 0, err
	}
	item, err := readItem(parameter.Parameter{Name: f.key}, f.value)
	switch {
	case err != nil:
		return 0, err
	case len(item.Uses) > 0:
		return 0, f.Errorf("%s is %s; it is the same for all cells, so write a number", f.key, quote(item.Text))
	case item.Formula != nil:
		return item.Formula.Compile(nil)(), nil
	}
	return item.Number, nil
}

// readNumbers reads a number, a list or a range that has no names.
func readNumbers(f field) (*Entry, error) {
	e, err := readEntry(f.key, f.Place, f.value)
	if err == nil && len(e.Uses) > 0 {
		return nil, f.Errorf("%s uses %s, but they are the same for all cells; write numbers", f.key, e.Uses[0])
	}
	return e, err
}

// readWhole reads a whole number exactly, although a seed has more digits than a float64.
func readWhole(f field, least, most uint64) (uint64, error) {
	v, err := readNumber(f)
	if err != nil {
		return 0, err
	}
	exact := new(big.Rat)
	switch text := f.value.text; {
	case decimal.MatchString(text) && math.Abs(v) >= 1 && len(text) < 100:
		exact, _ = exact.SetString(strings.ReplaceAll(text, "_", ""))
	case math.Abs(v) < 1<<53:
		exact.SetFloat64(v)
	default:
		exact = nil
	}
	if exact != nil && exact.IsInt() && exact.Num().IsUint64() {
		if whole := exact.Num().Uint64(); least <= whole && whole <= most {
			return whole, nil
		}
	}
	return 0, f.Errorf("%s is %s; it must be a whole number from %d to the limit of %s",
		f.key, quote(f.value.text), least, strconv.FormatUint(most, 10))
}

func readWhere(f field) (*Item, error) {
	text, err := readText(f)
	if err != nil {
		return nil, err
	}
	// The hyphen of this word is no minus sign.
	condition, err := formula.ParseCondition(strings.ReplaceAll(strings.ToLower(text), "shuffle-once", "shuffle_once"))
	if err != nil {
		return nil, f.Errorf("where: cannot read %s: %w", quote(text), err)
	}
	return &Item{Place: f.Place, Text: text, Formula: condition, Uses: union(nil, condition.Names)}, nil
}
