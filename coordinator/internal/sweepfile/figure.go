package sweepfile

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/formula"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const (
	maxFigures = 32
	maxSeries  = 4
	maxGuides  = 8
	leastSize  = 1.5
	mostSize   = 20
)

// Figure is one entry of figures. Its names are not yet tied to the columns of a table.
type Figure struct {
	Place
	Name, Title string
	Table       Name
	// X is t unless it is given. Where and By may be nil.
	X, Where, By *RowFormula
	Y, Guides    []*RowFormula
	// Over is nil without best.
	Over, Colour, Dash, Panel []Name
	Fit                       *pb.Fit
	XAxis, YAxis              FigureAxis
	Size                      []float64

	// Z is set for a heat map.
	Z          *RowFormula
	ZAxis      FigureAxis
	Legend     []LegendEntry
	GuideFiles []GuideFile

	// Band is nil where it shows the errors of y.
	Band            *Band
	Group           []Name
	RelativeTo      []AxisValue
	ShowCompetitors bool
}

// Name is a name and where it was typed.
type Name struct {
	Place
	Text string
}

// RowFormula is a formula of the columns of a table.
type RowFormula struct {
	Place
	Key, Text string
	Formula   *formula.Formula
	// Quoted has the text that each of some names in Formula stands for.
	Quoted map[string]string
}

// FigureAxis is what a figure says of its x or y axis. All of it may be left out.
type FigureAxis struct {
	Label, Scale string
	Limits       []float64
	LimitsAt     Place
}

var (
	figureKeys = []string{"table", "x", "y", "where", "best", "band", "group", "relative_to",
		"colour", "color", "dash", "panel", "fit", "guides",
		"title", "xlabel", "ylabel", "xlim", "ylim", "size", "xscale", "yscale",
		"z", "zlabel", "zlim", "zscale", "legend"}
	figureName = regexp.MustCompile(`^[\pL\p{Nd}_-]{1,50}$`)
	// quotedText matches the words of a condition that the parser would not take for names.
	quotedText = regexp.MustCompile(`"[^"]*"|'[^']*'|(?i:\b(true|false|shuffle-once)\b)`)
)

func (f *File) readFigures(key field) error {
	if key.value.kind != mapping {
		return key.Errorf("figures is %s; name each figure under it, as in risks: {x: t, y: risk}",
			key.value.describe())
	}
	if count := len(key.value.fields); count > maxFigures {
		return key.Errorf("there are %d figures and the limit is %d; remove some", count, maxFigures)
	}
	for _, entry := range key.value.fields {
		figure, err := readFigure(entry)
		if err != nil {
			return err
		}
		f.Figures = append(f.Figures, figure)
	}
	return nil
}

func readFigure(entry field) (*Figure, error) {
	g := &Figure{Place: entry.Place, Name: entry.typed, Table: Name{entry.Place, "curves"}}
	switch {
	case !figureName.MatchString(g.Name):
		return nil, g.Errorf("a figure cannot be named %s, since its files are; use up to 50 letters, digits, - and _",
			quote(g.Name))
	case entry.value.kind != mapping:
		return nil, g.Errorf("figure %s is %s; each figure has a name and then its keys, as in risks: {x: t, y: risk}",
			g.Name, entry.value.describe())
	}
	for _, key := range entry.value.fields {
		if err := g.readKey(key); err != nil {
			return nil, err
		}
	}
	if g.Y == nil {
		return nil, g.Errorf("figure %s has no y; say what to draw, as in y: risk", g.Name)
	}
	if err := g.checkMap(entry.value.fields); err != nil {
		return nil, err
	}
	if g.X != nil {
		return g, nil
	}
	var err error
	g.X, err = readRowFormula(field{Place: g.Place, key: "x", value: &node{Place: g.Place, kind: scalar, text: "t"}})
	return g, err
}

func (g *Figure) readKey(key field) (err error) {
	axis := &g.XAxis
	if strings.HasPrefix(key.key, "y") {
		axis = &g.YAxis
	} else if strings.HasPrefix(key.key, "z") {
		axis = &g.ZAxis
	}
	switch key.key {
	case "table":
		g.Table = Name{key.Place, Canonical(key.value.text)}
		_, err = readText(key)
	case "x":
		g.X, err = readRowFormula(key)
	case "y":
		g.Y, err = readRowFormulas(key, maxSeries)
	case "guides":
		err = g.readGuides(key)
	case "z":
		g.Z, err = readRowFormula(key)
	case "legend":
		g.Legend, err = readLegend(key)
	case "where":
		g.Where, err = readRowFormula(key)
	case "best":
		err = g.readBest(key)
	case "colour", "color":
		if g.Colour != nil {
			return key.Errorf("colour and color are the same key; keep one")
		}
		g.Colour, err = readAxes(key)
	case "band":
		g.Band, err = readBand(key)
	case "relative_to":
		g.RelativeTo, err = readRelativeTo(key)
	case "group":
		g.Group, err = readAxes(key)
	case "dash":
		g.Dash, err = readAxes(key)
	case "panel":
		g.Panel, err = readAxes(key)
	case "fit":
		g.Fit, err = readFit(key)
	case "title":
		g.Title, err = readLine(key)
	case "xlabel", "ylabel", "zlabel":
		axis.Label, err = readLine(key)
	case "xscale", "yscale", "zscale":
		axis.Scale, err = readWord(key, rangeScales)
	case "xlim", "ylim", "zlim":
		axis.LimitsAt = key.Place
		axis.Limits, err = readPair(key, "[0.01, 10]")
		if err == nil && axis.Limits[0] >= axis.Limits[1] {
			err = key.Errorf("%s runs from %v to %v; put the lower end first", key.key, axis.Limits[0], axis.Limits[1])
		}
	case "size":
		g.Size, err = readPair(key, "[3.25, 2.4]")
		if err == nil && (slices.Min(g.Size) < leastSize || slices.Max(g.Size) > mostSize) {
			err = key.Errorf("size is %v by %v; give inches, within the limits of %v and %v, as in [3.25, 2.4]",
				g.Size[0], g.Size[1], leastSize, mostSize)
		}
	default:
		if key.value.kind == empty {
			return key.Errorf("figure %s has no key %s; put a list in square brackets, and text with a comma in quotes",
				g.Name, quote(key.typed))
		}
		err = key.Errorf("figure %s has no key %s; %s", g.Name, quote(key.typed), oneOf(key.key, figureKeys))
	}
	return err
}

func (g *Figure) readBest(best field) (err error) {
	for _, key := range best.value.fields {
		switch key.key {
		case "over":
			g.Over, err = readAxes(key)
		case "by":
			g.By, err = readRowFormula(key)
		case "show":
			g.ShowCompetitors, err = readBool(key)
		default:
			err = key.Errorf("best has no key %s; it has over, by and show, as in best: {over: [eta, t], by: risk}",
				quote(key.typed))
		}
		if err != nil {
			return err
		}
	}
	if g.Over == nil {
		return best.Errorf("best is %s without over; name the axes that compete, as in best: {over: eta}",
			best.value.describe())
	}
	return nil
}

func readFit(key field) (*pb.Fit, error) {
	fit := &pb.Fit{Least: math.Inf(-1), Most: math.Inf(1)}
	if key.value.kind != mapping {
		wanted, err := readBool(key)
		if err != nil {
			return nil, fmt.Errorf("%w, or the ends of x, as in fit: {from: 10, to: 1e4}", err)
		}
		if !wanted {
			return nil, nil
		}
	}
	ends := map[string]*float64{"from": &fit.Least, "to": &fit.Most}
	for _, end := range key.value.fields {
		if ends[end.key] == nil {
			return nil, end.Errorf("fit has no key %s; it has from and to", quote(end.typed))
		}
		var err error
		if *ends[end.key], err = readFinite(end); err != nil {
			return nil, err
		}
	}
	if fit.GetLeast() >= fit.GetMost() {
		return nil, key.Errorf("fit runs from %v to %v; from must be below to", fit.GetLeast(), fit.GetMost())
	}
	return fit, nil
}

func readFinite(key field) (float64, error) {
	x, err := readNumber(key)
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return 0, key.Errorf("%s has %s; it must be a finite number", key.key, key.value.describe())
	}
	return x, err
}

// each gives the items of a list, or a single value, as keys of their own.
func (f field) each() []field {
	if len(f.value.items) == 0 {
		return []field{f}
	}
	fields := make([]field, len(f.value.items))
	for k, n := range f.value.items {
		fields[k] = field{n.Place, f.key, f.typed, n}
	}
	return fields
}

func readPair(key field, example string) ([]float64, error) {
	if len(key.value.items) != 2 {
		return nil, key.Errorf("%s is %s and takes two numbers, as in %s", key.key, key.value.describe(), example)
	}
	var pair []float64
	for _, item := range key.each() {
		x, err := readFinite(item)
		if err != nil {
			return nil, err
		}
		pair = append(pair, x)
	}
	return pair, nil
}

func readLine(key field) (string, error) {
	text, err := readText(key)
	if length := utf8.RuneCountInString(text); length > maxLabel {
		return "", key.Errorf("%s has %d characters and the limit is %d; shorten it", key.key, length, maxLabel)
	}
	if strings.ContainsFunc(text, unicode.IsControl) {
		return "", key.Errorf("%s is %s; it must be one line without control characters", key.key, quote(text))
	}
	return text, err
}

func readAxes(key field) (names []Name, err error) {
	for _, item := range key.each() {
		if !identifier.MatchString(item.value.text) {
			return nil, item.Errorf("%s is %s; name an axis, or several as in [eta, beta]",
				key.key, item.value.describe())
		}
		names = append(names, Name{item.Place, Canonical(item.value.text)})
	}
	return names, nil
}

func readRowFormulas(key field, limit int) (formulas []*RowFormula, err error) {
	if count := len(key.value.items); count > limit {
		return nil, key.Errorf("%s has %d formulas and the limit is %d; make two figures", key.key, count, limit)
	}
	for _, item := range key.each() {
		r, err := readRowFormula(item)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(formulas, func(other *RowFormula) bool { return other.Text == r.Text }) {
			return nil, item.Errorf("%s has %s twice; keep one", key.key, quote(r.Text))
		}
		formulas = append(formulas, r)
	}
	return formulas, nil
}

func readRowFormula(key field) (*RowFormula, error) {
	text, err := readText(key)
	if err != nil {
		return nil, err
	}
	r := &RowFormula{Place: key.Place, Key: key.key, Quoted: map[string]string{}}
	r.Text = strings.Join(strings.Fields(text), " ")
	dialect := formula.Dialect{Condition: key.key == "where"}
	if dialect.Condition {
		text = quotedText.ReplaceAllStringFunc(text, func(word string) string {
			name := fmt.Sprintf("_quoted%d", len(r.Quoted))
			if word[0] == '"' || word[0] == '\'' {
				word = word[1 : len(word)-1]
			}
			r.Quoted[name] = word
			return name
		})
	}
	if r.Formula, err = dialect.Parse(text); err != nil {
		return nil, key.Errorf("%s: cannot read %s: %w", key.key, quote(r.Text), err)
	}
	return r, nil
}

func figuresSchema() object {
	text := ofType("string", "number")
	axes := oneOrList(ofType("string"))
	pair := object{"type": "array", "minItems": 2, "maxItems": 2, "items": ref("value")}
	ends := record(object{"from": ref("value"), "to": ref("value")})
	best := record(object{"over": axes, "by": ref("value"), "show": ofType("boolean")}, "over")
	reference := object{"type": "object", "minProperties": 1, "additionalProperties": ref("value")}
	file := record(object{"file": text, "x": text, "y": text, "label": text}, "file", "x", "y")
	figure := record(object{
		"band":        about("false, or formulas for the band's two edges.", anyOf(ofType("boolean"), pair)),
		"group":       about("The axes that separate curves without a colour, dash or legend entry.", axes),
		"relative_to": about("Divide y by that of the curve with these values.", reference),

		"table":  about("The table whose rows are drawn. Default: curves.", ofType("string")),
		"x":      about("A formula of parameters and columns. Default: t.", ref("value")),
		"y":      about("One formula of parameters and columns, several, or survival.", oneOrList(ref("value"))),
		"where":  about("A condition on rows.", ofType("string")),
		"best":   about("Keep the least row, by y unless by is given, over some axes.", best),
		"colour": about("The axes that colours tell apart.", axes),
		"color":  about("Another name for colour.", axes),
		"dash":   about("The axes that dashes tell apart.", axes),
		"panel":  about("The axes that panels tell apart.", axes),
		"fit":    about("A least-squares line on the figure's axes.", anyOf(ofType("boolean"), ends)),
		"guides": about("Formulas of x, or columns of files, drawn thin.", oneOrList(anyOf(ref("value"), file))),
		"size":   about("Width and height in inches.", pair),
		"title":  text,
		"xlabel": text,
		"ylabel": text,
		"xlim":   pair,
		"ylim":   pair,
		"xscale": oneOfWords(rangeScales),
		"yscale": oneOfWords(rangeScales),
		"z":      about("A formula to draw as a heat map over x and y.", ref("value")),
		"zlabel": text,
		"zlim":   pair,
		"zscale": oneOfWords(rangeScales),
		"legend": about("Texts for values, axes and series.", object{"type": "object", "additionalProperties": text}),
	}, "y")
	return object{"type": "object", "maxProperties": maxFigures, "additionalProperties": figure}
}
