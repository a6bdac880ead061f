package sweepfile

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/formula"
	"github.com/sgdsweep/sgdsweep/proto/parameter"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const (
	builtIn    = "sgd"
	maxUpdates = 100
	// oneFixedUpdate is why mixing has no schedule, average or update.
	oneFixedUpdate = "belongs to the risk experiment: mixing measures the rate at which one fixed update " +
		"brings two chains together; remove it"
)

// isUpdateName is no regular expression, since one of Unicode letters takes a tenth of a short run to compile.
func isUpdateName(name string) bool {
	isOther := func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N) && !strings.ContainsRune("_.+ -", r) }
	return name != "" && utf8.RuneCountInString(name) <= 64 && !strings.ContainsAny(name[:1], ".+ -") &&
		!strings.ContainsFunc(name, isOther)
}

func (f *File) readUpdates(key field) error {
	if n := len(key.value.fields); n == 0 || n > maxUpdates {
		return key.Errorf("updates must be a map of 1 to %d names; "+
			"write adam: | under it, and indent the assignments under that", maxUpdates)
	}
	for _, named := range key.value.fields {
		switch {
		case named.key == builtIn:
			return named.Errorf("sgd is the built-in update; give yours another name, such as my_sgd")
		case !isUpdateName(named.key):
			return named.Errorf("%s cannot name an update; use up to 64 letters, digits, _ and -", quote(named.typed))
		}
		u, err := readUpdate(named)
		if err != nil {
			return err
		}
		f.updates = append(f.updates, u)
	}
	return nil
}

// readUpdateItem reads a value of update, which linkUpdates then looks up.
func readUpdateItem(_ parameter.Parameter, n *node) (*Item, error) {
	if n.kind != scalar {
		return nil, n.Errorf("update is %s; it must be sgd or a name under updates, or a list of those", n.describe())
	}
	return &Item{Place: n.Place, Text: n.text}, nil
}

// findUpdateUses checks the names of every update, even one that no cell takes, and lists its constants.
func (f *File) findUpdateUses() error {
	for _, u := range f.updates {
		for _, line := range u.lines {
			if reason := f.reserved(line.name, forState); reason != "" {
				return u.errorAt(line.Place, "%s is %s, so it cannot be assigned; choose another name",
					line.name, reason)
			}
		}
		for _, line := range u.lines {
			for _, name := range line.formula.Names {
				if err := f.addUse(u, line.Place, Canonical(name)); err != nil {
					return err
				}
			}
		}
		// Its shape is the same for all but special values of the constants.
		if _, err := u.Compile(func(string) float64 { return math.Phi }); err != nil {
			return err
		}
	}
	return nil
}

// addUse checks a name that a line reads.
func (f *File) addUse(u *Update, at Place, name string) error {
	if name == "spectrum" && (f.Data != nil || f.Features) {
		return u.errorAt(at, "spectrum is not known with data or model, whose inputs have no given variances; "+
			"estimate a preconditioner from the gradients, as in v = v + g^2")
	}
	if _, isInput := updateInputs[name]; isInput || slices.Contains(u.states, name) {
		return nil
	}
	sum, err := Sum(name, at)
	switch {
	case err != nil:
		return err
	case sum == nil:
		err = f.checkConstant(u, at, name)
	case slices.ContainsFunc(sum.Uses, u.changes):
		err = u.errorAt(at, "sum adds up a formula of i that is the same at every step; "+
			"for the coordinates of a vector write dot(u, 1), dot(u, v) or norm(u)")
	}
	u.Uses = union(u.Uses, []string{name})
	return err
}

// changes reports whether a name may differ from one step to the next.
func (u *Update) changes(name string) bool {
	return name == "step" || name == "eta" || slices.Contains(u.states, name)
}

// checkConstant refuses a name that is not one number in each cell.
func (f *File) checkConstant(u *Update, at Place, name string) error {
	p, known := f.Parameter(name)
	given := append([]string{"d", "trace", "lmax", "lmin", "horizon"}, f.Names...)
	if f.Data != nil {
		given = append(given, "rows")
	}
	switch {
	case name == "t":
		return u.errorAt(at, "t is a list of checkpoints; the number of the update is step, and the last is horizon")
	case name == "schedule":
		return u.errorAt(at, "schedule is not a number; write eta, which includes it")
	case name == "i", p.PerCoordinate, p.Words != nil, p.OfStep, p.IsUpdate:
		return u.errorAt(at, "%s is not one number, and of the problem's vectors an update can read only spectrum; "+
			"use an axis of your own", name)
	case slices.Contains(given, name), known && p.In(f.Experiment) && (f.Data == nil || !p.Synthetic):
		return nil
	case known:
		return u.errorAt(at, "this sweep has no %s, because of its experiment or its data; "+
			"use an axis of your own, with another name", name)
	case formula.Update.Calls[name] > 0:
		return u.errorAt(at, "%s is a function; write %[2]s(...)", name)
	}
	const otherwise = "assign it in the update, or add it to the grid"
	advice := Advise(name, slices.Concat(u.states, given, []string{"eta", "step", "spectrum"}), otherwise)
	if advice != otherwise {
		advice = strings.TrimSuffix(advice, "?") + ", or else " + otherwise
	}
	return u.errorAt(at, "%s is not defined; %s", quote(name), strings.Replace(advice, "did you mean", "write", 1))
}

// linkUpdates decides whether update is the parameter, and if so looks up its values. In a file without updates it
// is an axis like any other if a formula reads it.
func (f *File) linkUpdates() error {
	uses, err := f.uses()
	if err != nil {
		return err
	}
	f.ownUpdate = !f.hasUpdates && slices.Contains(uses, "update")
	if f.hasUpdates && !slices.Contains(f.Names, "update") {
		f.Warnings = append(f.Warnings, "the file has updates, but every cell runs sgd; "+
			"choose among them in the grid, as in update: [sgd, "+f.updates[0].Name+"]")
	}
	for _, e := range f.entries() {
		if e.Name != "update" || f.ownUpdate {
			continue
		}
		if f.Experiment == pb.Experiment_EXPERIMENT_MIXING {
			return e.Errorf("update %s", oneFixedUpdate)
		}
		e.Uses = nil
		for _, item := range e.Items {
			if err := f.linkUpdate(item); err != nil {
				return err
			}
			e.Uses = union(e.Uses, item.Uses)
		}
	}
	return nil
}

// UpdateWords lists the values that update can take, in lower case. An item's Number is its place here, from 1.
func (f *File) UpdateWords() []string {
	names := []string{builtIn}
	for _, u := range f.updates {
		names = append(names, strings.ToLower(u.Name))
	}
	return names
}

func (f *File) linkUpdate(item *Item) error {
	if strings.EqualFold(item.Text, builtIn) {
		*item = Item{Place: item.Place, Text: builtIn, Number: 1}
		return nil
	}
	names := f.UpdateWords()
	if k := slices.Index(names, strings.ToLower(item.Text)); k > 0 {
		u := f.updates[k-1]
		*item = Item{Place: item.Place, Text: u.Name, Number: float64(k + 1), Update: u, Uses: u.Uses}
		return nil
	}
	otherwise := "use " + strings.Join(names, " or ") + ", or write its equations under the top-level key updates"
	return item.Errorf("there is no update %s; %s", quote(cmp.Or(item.Text, "{...}")),
		Suggest(strings.ToLower(item.Text), names, otherwise))
}
