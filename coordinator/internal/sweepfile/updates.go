package sweepfile

import (
	"cmp"
	"errors"
	"fmt"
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
		if err := f.findUses(u); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) findUses(u *Update) error {
	for _, line := range u.lines {
		for _, word := range line.formula.SampleWords {
			if slices.Contains(f.Names, word) || slices.Contains(u.states, word) {
				return u.errorAt(line.Place, "inside mean, x and y are one sample's input and label, "+
					"but this file has its own %s; rename yours", word)
			}
		}
		line.formula = f.expandSums(line.formula, u.states)
		uses, err := f.constantsOf(line.formula, u.states, "assign it in the update, or add it to the grid")
		if err != nil {
			return u.errorAt(line.Place, "%w", err)
		}
		u.Uses = union(u.Uses, uses)
	}
	if err := u.inferTypes(); err != nil {
		return err
	}
	return u.checkForAnyCell()
}

// expandSums leaves only the sums that are constants of a cell, in a formula where the own names are not.
func (f *File) expandSums(typed *formula.Formula, own []string) *formula.Formula {
	return typed.ExpandSums(func(name string) bool {
		name = Canonical(name)
		drawn := name == "wstar" && !slices.Contains(f.Names, name)
		return drawn || name == "step" || name == "eta" || name == "batch" && f.batchReadsStep ||
			slices.Contains(own, name)
	})
}

// constantsOf checks the names of an update's line or of a measure, and lists those that are constants in a cell.
// The advice is for a name that is not defined.
func (f *File) constantsOf(expanded *formula.Formula, own []string, advice string) (uses []string, err error) {
	for _, name := range expanded.Names {
		name = Canonical(name)
		_, isInput := updateInputs[name]
		_, isSum := formula.Summand(name)
		switch {
		case name == "spectrum" && (f.Data != nil || f.Features):
			return nil, errors.New("spectrum is not known with data or model, whose inputs have no given variances; " +
				"estimate a preconditioner from the gradients, as in v = v + g^2")
		case isInput, vectorWords[name] != 0, slices.Contains(own, name):
			continue
		case !isSum:
			if err := f.checkConstant(name, own, advice); err != nil {
				return nil, err
			}
		}
		uses = union(uses, []string{name})
	}
	return uses, nil
}

// checkConstant refuses a name that is not one number in each cell.
func (f *File) checkConstant(name string, own []string, otherwise string) error {
	p, known := f.Parameter(name)
	given := append([]string{"d", "trace", "lmax", "lmin", "horizon"}, f.Names...)
	if f.Data != nil {
		given = append(given, "rows")
	}
	switch {
	case name == "t":
		return errors.New("t is a list of checkpoints; the number of the update is step, and the last is horizon")
	case name == "schedule":
		return errors.New("schedule is not a number; write eta, which includes it")
	case p.PerCoordinate, p.Words != nil, p.OfStep, p.IsUpdate:
		return fmt.Errorf("%s is not one number, and of the problem's vectors only spectrum and wstar can be read; "+
			"use an axis of your own", name)
	case slices.Contains(given, name), known && p.In(f.Experiment) && (f.Data == nil || !p.Synthetic):
		return nil
	case known:
		return fmt.Errorf("this sweep has no %s, because of its experiment or its data; "+
			"use an axis of your own, with another name", name)
	case formula.Update.Calls[name] > 0, formula.IsDraw(name):
		return fmt.Errorf("%s is a function; write %[1]s(...)", name)
	case name == "x", name == "y":
		return fmt.Errorf("%s is not defined here: x and y are one sample's input and label only inside an update's "+
			"mean; write it there, as in mean((dot(x, w) - y)*x), or else %s", name, otherwise)
	}
	advice := Advise(name, slices.Concat(own, given, []string{"eta", "step", "spectrum", "wstar"}), otherwise)
	if advice != otherwise {
		advice = strings.TrimSuffix(advice, "?") + ", or else " + otherwise
	}
	return fmt.Errorf("%s is not defined; %s", quote(name), strings.Replace(advice, "did you mean", "write", 1))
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
