// Package latex turns a CSV table into LaTeX, and knows the characters of LaTeX's usual symbols.
package latex

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// WriteTable copies a table to a tabular for booktabs, row by row. A column NAME_se goes into the cells of NAME.
func WriteTable(w io.Writer, table io.Reader) error {
	rows := csv.NewReader(table)
	header, err := rows.Read()
	if err != nil {
		return err
	}
	// shown has the places of the columns that stay, and errorOf those of their errors, or -1.
	var shown, errorOf []int
	var cells []string
	for i, name := range header {
		if estimate, isError := strings.CutSuffix(name, "_se"); !isError || !slices.Contains(header, estimate) {
			shown = append(shown, i)
			errorOf = append(errorOf, slices.Index(header, name+"_se"))
			cells = append(cells, escape(name))
		}
	}
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "\\begin{tabular}{%s}\n\\toprule\n", strings.Repeat("l", len(shown)))
	fmt.Fprintf(out, "%s \\\\\n\\midrule\n", strings.Join(cells, " & "))
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			fmt.Fprint(out, "\\bottomrule\n\\end{tabular}\n")
			return out.Flush()
		} else if err != nil {
			return err
		}
		for k, i := range shown {
			switch {
			case header[i] == "label":
				cells[k] = escape(row[i])
			case errorOf[k] >= 0:
				cells[k] = estimate(row[i], row[errorOf[k]])
			default:
				cells[k] = field(row[i])
			}
		}
		if _, err := fmt.Fprintf(out, "%s \\\\\n", strings.Join(cells, " & ")); err != nil {
			return err
		}
	}
}

// field keeps a whole number whole, gives any other six digits, and escapes text.
func field(text string) string {
	v, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || math.IsNaN(v):
		return escape(text)
	case math.IsInf(v, 1):
		return `$\infty$`
	case math.IsInf(v, -1):
		return `$-\infty$`
	case !strings.ContainsAny(text, ".e"):
		return "$" + text + "$"
	case v == math.Trunc(v) && math.Abs(v) < 1e15:
		return fmt.Sprintf("$%.0f$", v)
	}
	digits, power, scientific := strings.Cut(strconv.FormatFloat(v, 'g', 6, 64), "e")
	if exponent, _ := strconv.Atoi(power); scientific {
		return fmt.Sprintf(`$%s \times 10^{%d}$`, digits, exponent)
	}
	return "$" + digits + "$"
}

// estimate gives an error two digits, and its value as many places. An error below the value's twelfth digit is
// only rounding, and is left out.
func estimate(valueText, errorText string) string {
	value, valueErr := strconv.ParseFloat(valueText, 64)
	se, seErr := strconv.ParseFloat(errorText, 64)
	if valueErr != nil || seErr != nil || !(se > max(1e-12*math.Abs(value), 1e-300)) {
		return field(valueText)
	}
	if math.IsInf(se, 1) {
		return field(valueText) + ` $\pm$ $\infty$`
	}
	exponent, last := decade(max(math.Abs(value), se)), decade(se)-1
	if exponent >= -3 && exponent < 5 && last <= 0 {
		return fmt.Sprintf(`$%.*f \pm %.*f$`, -last, value, -last, se)
	}
	unit, places := math.Pow10(exponent), exponent-last
	return fmt.Sprintf(`$(%.*f \pm %.*f) \times 10^{%d}$`, places, value/unit, places, se/unit, exponent)
}

// decade is the power of ten of a number's first digit, once it is rounded to two.
func decade(v float64) int {
	_, power, _ := strings.Cut(strconv.FormatFloat(v, 'e', 1, 64), "e")
	exponent, _ := strconv.Atoi(power)
	return exponent
}

// escape makes LaTeX print text as it is.
func escape(text string) string {
	_, commands := symbols()
	var out strings.Builder
	for _, r := range text {
		raised := slices.Index([]rune("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"), r)
		lowered := slices.Index([]rune("₀₁₂₃₄₅₆₇₈₉₊₋"), r)
		switch {
		case strings.ContainsRune("_%&#${}", r):
			out.WriteString(`\` + string(r))
		case r == '\\':
			out.WriteString(`\textbackslash{}`)
		case r == '^':
			out.WriteString(`\textasciicircum{}`)
		case r == '~':
			out.WriteString(`\textasciitilde{}`)
		case r == '−':
			out.WriteString("$-$")
		case r == '<' || r == '>':
			out.WriteString("$" + string(r) + "$")
		case strings.ContainsRune("[*-`", r): // these would join the end of the row above, or a ligature
			out.WriteString("{}" + string(r))
		case commands[r] != "":
			out.WriteString(`$\` + commands[r] + "$")
		case raised >= 0:
			fmt.Fprintf(&out, "$^{%c}$", "0123456789+-"[raised])
		case lowered >= 0:
			fmt.Fprintf(&out, "$_{%c}$", "0123456789+-"[lowered])
		case !unicode.IsGraphic(r):
			out.WriteByte(' ')
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
