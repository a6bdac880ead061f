package chart

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"gonum.org/v1/plot/vg"

	"github.com/sgdsweep/sgdsweep/results/internal/latex"
)

// The capitals of \mathbb and \mathcal.
const (
	blackboard   = "𝔸𝔹ℂ𝔻𝔼𝔽𝔾ℍ𝕀𝕁𝕂𝕃𝕄ℕ𝕆ℙℚℝ𝕊𝕋𝕌𝕍𝕎𝕏𝕐ℤ"
	calligraphic = "𝒜ℬ𝒞𝒟ℰℱ𝒢ℋℐ𝒥𝒦ℒℳ𝒩𝒪𝒫𝒬ℛ𝒮𝒯𝒰𝒱𝒲𝒳𝒴𝒵"
)

// lowLetters have no ascender, so an accent sits lower on them.
const lowLetters = "acegmnopqrsuvwxyzαγεηικμνπρστυχω"

var (
	functions = strings.Fields("arg cos det dim exp inf lim ln log max min Pr sin sup tan tanh")
	accents   = map[string]string{`\hat`: "ˆ", `\tilde`: "˜", `\bar`: "ˉ", `\dot`: "˙"}
	spaces    = map[string]vg.Length{`\,`: 0.17, `\:`: 0.22, `\;`: 0.28, `~`: 0.28, `\!`: -0.17, `\quad`: 1}
	synonyms  = map[string]rune{"-": '−', "*": '∗', "'": '′', `\|`: '‖'}
	mathToken = regexp.MustCompile(`(?s)\\[a-zA-Z]+|\\.|.`)
)

// span is plain text in one style. If it has none, it is a rule of some length.
type span struct {
	text       string
	at         vg.Point
	size, rule vg.Length
	italic     bool
}

// setting is typeset text, which starts at the origin.
type setting struct {
	spans []span
	width vg.Length
}

func plain(text string, size vg.Length, italic bool) setting {
	return setting{[]span{{text: text, size: size, italic: italic}}, advance(face(size, italic), text)}
}

// put places another setting, and widens this one to hold it.
func (s *setting) put(other setting, x, y vg.Length) {
	for _, part := range other.spans {
		part.at = part.at.Add(vg.Point{X: x, Y: y})
		s.spans = append(s.spans, part)
	}
	s.width = max(s.width, x+other.width)
}

// formula reads and sets mathematics. It is not go-latex, which sets neither exponents nor subscripts.
type formula struct {
	tokens []string
	err    error
}

// mathStyle is how a part of a formula is set. alphabet is the command that chose its letters, if any.
type mathStyle struct {
	size     vg.Length
	script   bool
	alphabet string
}

// setMath sets what stands between two dollar signs.
func setMath(source string, size vg.Length) (setting, error) {
	f := formula{tokens: append(mathToken.FindAllString(source, -1), "}")}
	s := f.group(mathStyle{size: size})
	if len(f.tokens) > 0 {
		f.fail("a } has no {")
	}
	return s, f.err
}

func (f *formula) fail(reason string) {
	f.err = cmp.Or(f.err, errors.New(reason))
	f.tokens = nil
}

// next takes a token. After a failure it closes every group.
func (f *formula) next(style mathStyle) string {
	for len(f.tokens) > 0 {
		token := f.tokens[0]
		f.tokens = f.tokens[1:]
		if token != " " || style.alphabet == `\text` {
			return token
		}
	}
	f.fail("a { has no }")
	return "}"
}

// group sets all up to the closing brace.
func (f *formula) group(style mathStyle) (s setting) {
	// An exponent and a subscript both start at the end of their base. space is owed to whatever follows them.
	var base, space vg.Length
	var scripts string
	afterTerm := false
	for token := f.next(style); token != "}"; token = f.next(style) {
		if token == "^" || token == "_" {
			if strings.Contains(scripts, token) {
				f.fail("a second " + token + " needs braces")
			}
			scripts += token
			small := mathStyle{size: style.size * 0.72, script: true, alphabet: style.alphabet}
			rise := 0.38 * style.size
			if token == "_" {
				rise = -0.2 * style.size
			}
			s.put(f.atom(f.next(small), small), base+0.04*style.size, rise)
			continue
		}
		atom := f.atom(token, style)
		var last rune
		if len(atom.spans) == 1 {
			last, _ = utf8.DecodeLastRuneInString(atom.spans[0].text)
		}
		operator, function := latex.IsOperator(last), slices.Contains(functions, token[1:])
		before := space
		space = 0
		switch {
		case style.script || style.alphabet == `\text`:
		case operator && afterTerm:
			before = 0.22 * style.size
			space = before
		case token == "(":
			before *= 0.5
		case function && afterTerm:
			before = 0.17 * style.size
			fallthrough
		case function || token == ",":
			space = 0.17 * style.size
		}
		start := s.width + before
		s.put(atom, start, 0)
		s.width = start + atom.width
		base = s.width
		scripts = ""
		afterTerm = !operator && !strings.ContainsRune("([{,/", last)
	}
	return s
}

// atom sets a character, a group, or a command with its argument.
func (f *formula) atom(token string, style mathStyle) (s setting) {
	switch token {
	case "{":
		return f.group(style)
	case "}", "^", "_":
		f.fail("a command, ^ or _ lacks its argument")
		return s
	case `\left`, `\right`:
		return f.atom(f.next(style), style)
	case `\mathbb`, `\mathcal`, `\mathrm`, `\operatorname`, `\text`:
		first := f.next(style)
		style.alphabet = token
		return f.atom(first, style)
	case `\sqrt`:
		if len(f.tokens) > 0 && f.tokens[0] == "[" {
			f.fail(`\sqrt takes no index`)
		}
		s = plain("√", style.size, false)
		under := f.atom(f.next(style), style)
		under.spans = append(under.spans, span{at: vg.Point{Y: 0.89 * style.size}, size: style.size, rule: under.width})
		s.put(under, s.width, 0)
		return s
	}
	if token == `\ ` {
		token = "~"
	}
	if width, ok := spaces[token]; ok {
		return setting{width: width * style.size}
	}
	if mark, ok := accents[token]; ok {
		s = f.atom(f.next(style), style)
		var rise vg.Length
		if len(s.spans) != 1 || !strings.ContainsAny(s.spans[0].text, lowLetters) {
			rise = 0.2 * style.size
		}
		accent := plain(mark, style.size, false)
		s.put(accent, (s.width-accent.width)/2+0.08*style.size, rise)
		return s
	}
	name, command := strings.CutPrefix(token, `\`)
	r, _ := utf8.DecodeRuneInString(name)
	switch {
	case style.alphabet == `\text` && !command:
	case synonyms[token] != 0:
		r = synonyms[token]
	case slices.Contains(functions, name):
		return plain(name, style.size, false)
	case command && !strings.ContainsRune("{}_%&#$", r):
		if r = latex.Symbol(name); r == 0 {
			f.fail(token + " is not known")
		}
	}
	if capitals := map[string]string{`\mathbb`: blackboard, `\mathcal`: calligraphic}[style.alphabet]; capitals != "" {
		switch {
		case r >= 'A' && r <= 'Z':
			r = []rune(capitals)[r-'A']
		case r == '1' && capitals == blackboard:
			r = '𝟙'
		default:
			f.fail(fmt.Sprintf("%s has no %s", style.alphabet, token))
		}
	}
	italic := style.alphabet == "" && (unicode.IsLower(r) || r >= 'A' && r <= 'Z')
	return plain(string(r), style.size, italic)
}
