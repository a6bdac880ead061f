package grid

import (
	"slices"
	"strings"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/formula"
	"github.com/sgdsweep/sgdsweep/coordinator/internal/sweepfile"
	"github.com/sgdsweep/sgdsweep/proto/parameter"
)

// condition returns a test of where. It reads names only as it needs them, so d > 0 and trace < 9
// never asks for the trace of no coordinates.
func (s *scope) condition() func() (bool, error) {
	if s.where == nil {
		return func() (bool, error) { return true, nil }
	}
	var err error
	holds := s.file.Where.Formula.Compile(func(name string) formula.Func {
		in := s.vars[sweepfile.Canonical(name)]
		if in == nil {
			word := float64(s.wordValue(name))
			return func() float64 { return word }
		}
		return func() float64 {
			x := in.get()
			if err == nil {
				err = x.err
			}
			return x.number
		}
	})
	return func() (bool, error) {
		ok := holds() != 0
		return ok, err
	}
}

// words lists the values of a parameter that takes words. It is nil for other variables.
func (s *scope) words(v *variable) []string {
	if v.param.IsUpdate {
		return s.file.UpdateWords()
	}
	return v.param.Words
}

// findWord returns the parameter that has a word among its values, such as law for uniform, and the number that
// stands for it. They are "" and 0 for any other name.
func (s *scope) findWord(word string) (owner string, number int) {
	for _, p := range parameter.All() {
		if p.Word(word) > 0 {
			return p.Name, p.Word(word)
		}
	}
	if v := s.vars["update"]; v != nil && slices.Contains(s.words(v), word) {
		return v.name, slices.Index(s.words(v), word) + 1
	}
	return "", 0
}

func (s *scope) wordValue(word string) int {
	_, number := s.findWord(word)
	return number
}

// checkWords refuses every use of a word in where, except to ask whether its own parameter has it.
// Words are held as numbers, so any other comparison would give an answer that means nothing.
func (s *scope) checkWords() error {
	if s.where == nil {
		return nil
	}
	for _, c := range s.file.Where.Formula.Comparisons {
		if s.asksForWord(c.Operator, c.Left, c.Right) || s.asksForWord(c.Operator, c.Right, c.Left) {
			continue
		}
		names := slices.Concat(c.Left.Names, c.Right.Names)
		for _, name := range names {
			if v := s.vars[name]; v != nil && s.words(v) != nil {
				return s.where.at.Errorf("where: %s is a word, and compares only by == or != with one of %s; "+
					"change %q", name, strings.Join(s.words(v), ", "), s.file.Where.Text)
			}
		}
		for _, name := range names {
			if owner, _ := s.findWord(name); s.vars[name] == nil && owner != "" {
				return s.where.at.Errorf("where: %s is a word of %s, and compares with nothing else; "+
					"write %[2]s == %[1]s", name, owner)
			}
		}
	}
	return nil
}

// asksForWord reports whether a comparison has the form of law == uniform.
func (s *scope) asksForWord(operator string, name, word formula.Side) bool {
	if operator != "==" && operator != "!=" || !name.Bare || !word.Bare {
		return false
	}
	owner, _ := s.findWord(word.Names[0])
	p, _ := s.file.Parameter(name.Names[0]) // noise_law shares its words with law
	return s.vars[word.Names[0]] == nil && (owner == name.Names[0] || p.Word(word.Names[0]) > 0)
}
