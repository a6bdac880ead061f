package sweepfile

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/formula"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// This file reads the text of one update and compiles it. updates.go ties updates to the rest of the file.

// maxAssignments is the most lines that an update may have, not counting comments and empty ones.
const maxAssignments = 100

// Update is a rule that the file spells out under updates.
type Update struct {
	Place
	// Name is as typed.
	Name string
	// Uses holds the names that are constants in a cell: all but its own, step, eta, spectrum, i and wstar.
	Uses []string

	lines []*assignment
	// states are the assigned names, in order of first assignment.
	states  []string
	vectors map[string]bool
	// draws counts the calls that draw.
	draws int
}

type assignment struct {
	Place
	name    string
	formula *formula.Formula
}

var (
	updateInputs = map[string]int{"step": program.Step, "eta": program.Eta, "spectrum": program.Spectrum}
	// vectorWords are the vectors that updates and measures read without an input.
	vectorWords = map[string]pb.Operation{
		"i": pb.Operation_OPERATION_COORDINATES, "wstar": pb.Operation_OPERATION_TARGET,
	}
	// withoutComparisons drops the operators that hold an = and assign nothing.
	withoutComparisons = strings.NewReplacer("==", "", "<=", "", ">=", "", "!=", "")
	// token matches a number, so that the e of 1e-8 is no name, or else a name with the bracket of a call.
	token = regexp.MustCompile(`\d[\w.]*|[\pL_][\pL\p{Nd}_]*(\s*\()?`)
)

func (u *Update) errorAt(at Place, format string, args ...any) error {
	return at.Errorf("update %s: "+format, append([]any{u.Name}, args...)...)
}

// readUpdate reads a block of lines, or a list of them.
func readUpdate(key field) (*Update, error) {
	u := &Update{Place: key.Place, Name: strings.TrimSpace(key.typed)}
	blocks := []*node{key.value}
	if key.value.kind == list {
		blocks = key.value.items
	}
	spellings := map[string]string{}
	for _, block := range blocks {
		if block.kind != scalar || block.folded {
			return nil, u.errorAt(block.Place, "it must be lines of assignments; write %s: | and indent "+
				"them under it, as in w = w - eta*grad(w)", u.Name)
		}
		for at, line := range block.lines() {
			line, _, _ = strings.Cut(line, "#")
			if strings.TrimSpace(line) == "" {
				continue
			}
			if err := u.readLine(at, line); err != nil {
				return nil, err
			}
			if err := u.checkSpellings(at, line, spellings); err != nil {
				return nil, err
			}
		}
	}
	if !slices.Contains(u.states, "w") {
		return nil, u.errorAt(u.Place, "w is never assigned, so the weights would stay 0; "+
			"add a line such as w = w - eta*grad(w)")
	}
	return u, nil
}

func (u *Update) readLine(at Place, line string) error {
	line = strings.TrimSpace(line)
	left, right, assigns := strings.Cut(line, "=")
	left = strings.TrimSpace(left)
	switch {
	case len(u.lines) == maxAssignments:
		return u.errorAt(at, "it has more assignments than the limit of %d; join some of them", maxAssignments)
	case !assigns || !identifier.MatchString(left):
		return u.errorAt(at, "%s is not an assignment; write one name, = and a formula, as in w = w - eta*g",
			quote(line))
	case strings.Contains(withoutComparisons.Replace(right), "="):
		return u.errorAt(at, "%s has more than one =; give each assignment its own line, under %s: |",
			quote(line), u.Name)
	}
	dialect := formula.Update
	dialect.FirstDraw = u.draws
	f, err := dialect.Parse(right)
	if err != nil {
		return u.errorAt(at, "cannot read %s: %w", quote(line), err)
	}
	u.draws += f.Draws
	name := Canonical(left)
	u.lines = append(u.lines, &assignment{at, name, f})
	u.states = union(u.states, []string{name})
	return nil
}

// checkSpellings refuses names that differ only in case, which in a paper are different things.
func (u *Update) checkSpellings(at Place, line string, spellings map[string]string) error {
	for _, typed := range token.FindAllString(line, -1) {
		if !identifier.MatchString(typed) {
			continue
		}
		name := strings.ToLower(typed)
		if first, seen := spellings[name]; seen && first != typed {
			return u.errorAt(at, "it has both %s and %s, and letter case is ignored; "+
				"spell them alike if they are one thing, or else rename one", first, typed)
		}
		spellings[name] = typed
	}
	return nil
}

func (u *Update) isVector(name string) bool {
	return u.vectors[name] || name == "spectrum" || vectorWords[name] != 0
}

// inferTypes finds the names that some line gives a vector, and checks every line against that.
func (u *Update) inferTypes() (err error) {
	u.vectors = map[string]bool{"w": true, "result": slices.Contains(u.states, "result")}
	for changed := true; changed; {
		changed = false
		for _, line := range u.lines {
			if !u.vectors[line.name] && line.formula.IsVector(u.isVector) {
				u.vectors[line.name] = true
				changed = true
			}
		}
	}
	for _, line := range u.lines {
		if line.formula, err = line.formula.OnVectors(u.isVector, u.vectors[line.name]); err != nil {
			return u.errorAt(line.Place, "%w", err)
		}
	}
	return nil
}

// Cell is what the programs of updates and measures depend on.
type Cell struct {
	// Constant gives the value of each name in Uses.
	Constant func(name string) float64
	// Batch is the program of a batch that changes, or nil.
	Batch    *pb.Program
	HasStart bool
}

// constants gives the value of each name in Uses.
type constants func(b *program.Builder, name string) program.Value

func (c Cell) inUpdate(b *program.Builder, name string) program.Value {
	if name == "batch" && c.Batch != nil {
		return b.Inline(c.Batch, b.Input(program.Step))
	}
	return b.Constant(c.Constant(name))
}

// inMeasure takes the batch of step 1 at t = 0.
func (c Cell) inMeasure(b *program.Builder, name string) program.Value {
	if name == "batch" && c.Batch != nil {
		return b.Inline(c.Batch, b.Apply(pb.Operation_OPERATION_MAX, b.Input(program.Step), b.Constant(1)))
	}
	return b.Constant(c.Constant(name))
}

// commonValue is the value of a name that means the same in updates and in measures.
func commonValue(b *program.Builder, name string, constant constants) program.Value {
	if k, isInput := updateInputs[name]; isInput {
		return b.Input(k)
	}
	if op := vectorWords[name]; op != 0 {
		return b.Apply(op)
	}
	return constant(b, name)
}

// result is the name whose risk is reported.
func (u *Update) result() string {
	if slices.Contains(u.states, "result") {
		return "result"
	}
	return "w"
}

// Compile returns what the update computes in a cell.
func (u *Update) Compile(c Cell) (*pb.Update, error) {
	compiled, err := u.buildFor(c, []string{u.result()})
	if err != nil {
		return nil, u.explain(compiled, err, "%w; make it smaller")
	}
	return compiled, u.checkLearns(compiled)
}

// buildFor is build for a cell. With a start it also keeps w, and says which state that is.
func (u *Update) buildFor(c Cell, kept []string) (*pb.Update, error) {
	if !c.HasStart {
		return u.build(c.inUpdate, kept)
	}
	kept = union(kept, []string{"w"})
	compiled, err := u.build(c.inUpdate, kept)
	if err == nil {
		compiled.Weights = uint32(slices.Index(kept, "w"))
	}
	return compiled, err
}

// explain gives an error of build its line if it has one, and otherwise puts it in the format.
func (u *Update) explain(compiled *pb.Update, err error, format string) error {
	if at, ok := errors.AsType[*program.InstructionError](err); ok {
		return u.errorAt(u.placeOf(compiled, at.Position), "%w", err)
	}
	return u.errorAt(u.Place, format, err)
}

// placeOf returns the line that an instruction comes from.
func (u *Update) placeOf(compiled *pb.Update, position int) Place {
	at := u.Place
	if lines := compiled.GetLines(); lines != nil {
		at.Line = int(lines[position])
	}
	return at
}

// build returns the checked update whose first states are the kept names.
func (u *Update) build(constant constants, kept []string) (*pb.Update, error) {
	var b program.Builder
	values := map[string]program.Value{}
	for name, k := range updateInputs {
		values[name] = b.Input(k)
	}
	for k, name := range u.states {
		values[name] = b.Input(program.FirstState + k)
	}
	meaning := func(name string, _ []program.Value) (program.Value, error) {
		if v, known := values[Canonical(name)]; known {
			return v, nil
		}
		return commonValue(&b, Canonical(name), constant), nil
	}
	for _, line := range u.lines {
		b.AtLine(line.Line)
		v, err := line.formula.Build(&b, meaning)
		if err != nil {
			return nil, err
		}
		values[line.name] = v
	}
	states := make([]program.State, len(u.states))
	for k, name := range u.states {
		states[k] = program.State{Next: values[name], Vector: u.vectors[name]}
	}
	first := make([]int, len(kept))
	for k, name := range kept {
		first[k] = slices.Index(u.states, name)
	}
	compiled := b.UpdateKeeping(states, first)
	return compiled, program.CheckUpdate(compiled)
}
