package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/chart"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
	"github.com/sgdsweep/sgdsweep/results/internal/points"
)

// channel is a way to tell curves apart.
type channel int

const (
	byColour channel = iota
	byDash
	byPanel
	channels
	// open is for a trait that the file leaves to be assigned.
	open = channels
)

const mostDashes, mostPanels = 4, 9

// kind is what a trait is about. Where two traits say the same, the earlier kind is named.
type kind int

const (
	seriesKind kind = iota
	labelKind
	methodKind
	problemKind
	tuningKind
)

// costs says how badly each channel suits a kind. Methods are compared on one panel, and problems side by side.
var costs = [...][channels]float64{
	seriesKind:  {1, 0, 6},
	labelKind:   {0, 1.5, 3.2},
	methodKind:  {0, 1.5, 3.2},
	problemKind: {1, 3, 2},
	tuningKind:  {0.5, 3, 3.5},
}

// methodWords are the columns whose values need no name beside them.
var methodWords = []string{"sampling", "schedule", "update", "method"}

// trait is something in which curves differ: a separating column, or the formula of y.
type trait struct {
	name string
	// title is the name as it is shown.
	title   string
	kind    kind
	channel channel
	// values are rising if they are ordered, and else as they first appear. of has each curve's place among them.
	values  []string
	of      []int
	ordered bool
}

func newTrait(spec *pb.Figure, name string, k kind, texts []string) trait {
	t := trait{name: name, title: shownAs(spec, name), kind: k, channel: open, ordered: k > labelKind}
	numbers := map[string]float64{}
	for _, text := range texts {
		if _, seen := numbers[text]; !seen {
			v, err := strconv.ParseFloat(text, 64)
			numbers[text] = v
			t.values = append(t.values, text)
			t.ordered = t.ordered && (err == nil || text == "")
		}
	}
	if t.ordered {
		slices.SortStableFunc(t.values, func(a, b string) int { return cmp.Compare(numbers[a], numbers[b]) })
	}
	places := map[string]int{}
	for place, text := range t.values {
		places[text] = place
	}
	for _, text := range texts {
		t.of = append(t.of, places[text])
	}
	short := t.values
	if k != labelKind {
		short = naming.Rounded(slices.Clone(t.values), 4)
	}
	for place, rounded := range short {
		t.values[place] = cmp.Or(legendText(spec, t.values[place]), legendText(spec, rounded), rounded)
	}
	return t
}

// legendText returns what a figure's legend has for a value, an axis or a series, or "".
func legendText(spec *pb.Figure, name string) string {
	for _, entry := range spec.GetLegend() {
		if entry.GetName() == name {
			return entry.GetText()
		}
	}
	return ""
}

func shownAs(spec *pb.Figure, name string) string { return cmp.Or(legendText(spec, name), name) }

func seriesNames(spec *pb.Figure) (names []string) {
	for _, y := range spec.GetY() {
		names = append(names, shownAs(spec, y.GetText()))
	}
	return names
}

func kindOf(sweep *pb.Sweep, name string) kind {
	for _, c := range sweep.GetColumns() {
		switch {
		case c.GetName() != name:
		case c.GetLabel():
			return labelKind
		case c.GetTuning() && !slices.Contains(methodWords, name):
			return tuningKind
		}
	}
	if slices.Contains(methodWords, name) {
		return methodKind
	}
	return problemKind
}

// namedChannels returns the columns that a figure names for each channel.
func namedChannels(spec *pb.Figure) [][]string {
	return [][]string{byColour: spec.GetColour(), byDash: spec.GetDash(), byPanel: spec.GetPanel()}
}

// columnTraits returns a trait for each separating column that is not under group, in order.
func columnTraits(sweep *pb.Sweep, spec *pb.Figure, curves []points.Curve) (traits []trait) {
	texts := make([]string, len(curves))
	for k, name := range spec.GetSeparating() {
		if slices.Contains(spec.GetGroup(), name) {
			continue
		}
		for i, c := range curves {
			texts[i] = c.Key[k]
		}
		t := newTrait(spec, name, kindOf(sweep, name), texts)
		for ch, names := range namedChannels(spec) {
			if slices.Contains(names, name) {
				t.channel = channel(ch)
			}
		}
		traits = append(traits, t)
	}
	return traits
}

// needed leaves out a trait that the figure does not name, and that others settle, as a case's label does.
// They must settle it in the whole sweep, and not just by chance in the curves shown.
func needed(sweep *pb.Sweep, all []trait, curves int) (traits []trait) {
	all = slices.SortedFunc(slices.Values(all), func(a, b trait) int {
		return cmp.Or(trueFirst(a.channel != open, b.channel != open),
			cmp.Compare(min(a.kind, problemKind), min(b.kind, problemKind)),
			len(a.values)-len(b.values), trueFirst(!a.ordered, !b.ordered), cmp.Compare(a.name, b.name))
	})
	var names []string
	apart := 1
	for _, t := range all {
		n := len(split(append(traits, t), curves).first)
		alone := !slices.ContainsFunc(traits, func(other trait) bool { return other.channel == t.channel })
		named, varies := t.channel != open, len(t.values) > 1
		if n > apart || named && (alone || varies) || varies && points.Settled(sweep, []string{t.name}, names) == nil {
			traits = append(traits, t)
			names = append(names, t.name)
			apart = n
		}
	}
	return traits
}

// traitsOf lists what tells curves apart: the needed columns, and the formula of y if there are several.
func traitsOf(sweep *pb.Sweep, spec *pb.Figure, curves []points.Curve) []trait {
	traits := needed(sweep, columnTraits(sweep, spec, curves), len(curves))
	if len(spec.GetY()) == 1 {
		return traits
	}
	series := trait{kind: seriesKind, channel: open}
	series.values = seriesNames(spec)
	for _, c := range curves {
		series.of = append(series.of, c.Series)
	}
	return append(traits, series)
}

// classes are the sets of curves that agree in some traits, in the order of those traits' values.
type classes struct {
	traits []trait
	// of has each curve's class, and first a curve of each class.
	of, first []int
}

func split(traits []trait, curves int) classes {
	c := classes{traits: traits, of: make([]int, curves)}
	compare := func(a, b int) int {
		for _, t := range traits {
			if t.of[a] != t.of[b] {
				return t.of[a] - t.of[b]
			}
		}
		return 0
	}
	order := indexes(curves)
	slices.SortFunc(order, compare)
	for k, curve := range order {
		if k == 0 || compare(order[k-1], curve) != 0 {
			c.first = append(c.first, curve)
		}
		c.of[curve] = len(c.first) - 1
	}
	return c
}

func (c classes) ordered() bool { return len(c.traits) == 1 && c.traits[0].ordered }

// room is how many classes a channel can tell apart.
func (c classes) room(ch channel) int {
	if ch == byColour && c.ordered() {
		return chart.OrderedColors
	}
	return [channels]int{chart.DistinctColors, mostDashes, mostPanels}[ch]
}

// name puts a curve's class into words.
func (c classes) name(curve int) string {
	var parts []string
	for _, t := range c.traits {
		value := t.values[t.of[curve]]
		switch {
		case value == "":
		case t.kind < problemKind && !t.ordered:
			parts = append(parts, value)
		default:
			parts = append(parts, t.title+" = "+value)
		}
	}
	if parts == nil && len(c.traits) > 0 {
		return "no " + c.traits[0].title
	}
	return strings.Join(parts, ", ")
}

// legend has an entry for each class. A lone parameter is named once, in the title.
func (c classes) legend(style func(curve int) chart.Style) (l chart.Legend) {
	if len(c.traits) == 0 {
		return l
	}
	t := c.traits[0]
	if len(c.traits) == 1 && (t.kind >= problemKind || t.ordered || t.title != t.name) {
		l.Title = t.title
	}
	for _, curve := range c.first {
		label := c.name(curve)
		if l.Title != "" {
			label = cmp.Or(t.values[t.of[curve]], "none")
		}
		l.Entries = append(l.Entries, chart.Entry{Label: label, Style: style(curve)})
	}
	return l
}

// search goes through the ways to give the open traits a channel.
type search struct {
	// allowed says whether the first of the remaining traits may join a channel, which then has the classes c.
	allowed func(remaining []trait, ch channel, c classes) bool
	// stop is told each complete way, and how badly its channels suit their traits. It returns true to end the search.
	stop func(way [channels]classes, cost float64) bool
}

// run reports whether stop ended the search.
func (s search) run(traits []trait, curves int) bool {
	none := split(nil, curves)
	return s.extend([channels]classes{none, none, none}, 0, traits)
}

func (s search) extend(way [channels]classes, cost float64, remaining []trait) bool {
	if len(remaining) == 0 {
		return s.stop(way, cost)
	}
	t := remaining[0]
	for ch := range channels {
		if t.channel == ch || t.channel == open {
			with := way
			with[ch] = split(append(slices.Clip(way[ch].traits), t), len(way[ch].of))
			if s.allowed(remaining, ch, with[ch]) && s.extend(with, cost+costs[t.kind][ch], remaining[1:]) {
				return true
			}
		}
	}
	return false
}

// assign returns the classes of the way that reads best.
func assign(traits []trait, curves int) (best [channels]classes) {
	const mostTried = 5 // any further open traits go to panels
	tried := func(remaining []trait, ch channel, _ classes) bool {
		return remaining[0].channel != open || len(remaining) <= mostTried || ch == byPanel
	}
	least := math.Inf(1)
	search{tried, func(way [channels]classes, cost float64) bool {
		if cost += crowding(way); cost < least {
			least = cost
			best = way
		}
		return false
	}}.run(traits, curves)
	return best
}

// crowding is the cost of curves that find no room, of channels that serve several traits, and of unused colour.
func crowding(way [channels]classes) float64 {
	cost := 0.2 * float64(len(way[byPanel].first))
	if len(way[byColour].traits) == 0 {
		cost += 3
	}
	for ch, c := range way {
		if lost := float64(len(c.first)) / float64(c.room(channel(ch))); lost > 1 {
			cost += 100 * math.Log(lost)
		}
		for k := 1; k < len(c.traits); k++ {
			cost += [channels]float64{3, 5, 0.5}[ch]
			if c.traits[0].channel != open && c.traits[k].channel == open {
				cost += 10
			}
		}
	}
	return cost
}

// hasRoom tells whether a curve is among the evenly spaced classes that each channel can show.
func hasRoom(way [channels]classes, curve int) bool {
	for ch, c := range way {
		if !slices.Contains(spread(c.first, c.room(channel(ch))), c.first[c.of[curve]]) {
			return false
		}
	}
	return true
}
