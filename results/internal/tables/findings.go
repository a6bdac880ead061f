package tables

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sgdsweep/sgdsweep/kernel"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
)

// Findings are what a reader should know of a sweep's results before opening the tables.
type Findings struct{ Headlines, Warnings []string }

// concern is one kind of warning. Its text follows a count of cells or groups.
type concern struct {
	rank       int
	noun, text string
}

var hitCap = concern{20, "cell", "hit the cap of repeats before reaching the precision; raise repeats"}

// notes are what the producers notice on their way.
type notes struct {
	mu       sync.Mutex
	concerns map[concern]*examples
	// headline and precise are each written by one producer.
	headline []string
	precise  int
}

type examples struct {
	count int
	names []string
}

// note records that a concern applies to the i-th cell, or to its group.
func (s *stream) note(c concern, i int, shown naming.Filter) { s.noteWith(c, i, shown, "") }

// noteAt records that a concern applies to the i-th cell at those of its checkpoints, if any, where holds is true.
func (s *stream) noteAt(c concern, i int, checkpoints []uint64, holds func(k int) bool) {
	if where := naming.Checkpoints(checkpoints, holds); where != "" {
		s.noteWith(c, i, naming.Every, where)
	}
}

// noteWith is note with some words to follow the name.
func (s *stream) noteWith(c concern, i int, shown naming.Filter, detail string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.concerns == nil {
		s.concerns = map[concern]*examples{}
	}
	e := cmp.Or(s.concerns[c], &examples{})
	s.concerns[c] = e
	e.count++
	if e.count <= 3 {
		name := s.Name(i, shown)
		if name != "" && detail != "" {
			name += ": "
		}
		if name+detail != "" {
			e.names = append(e.names, name+detail)
		}
	}
}

// noteStop records how a cell of a precision run ended.
func (s *stream) noteStop(i int, c *cell) {
	switch {
	case s.Sweep.GetPrecision() == 0 || !c.Complete || c.Overflowed:
	case c.Precise:
		s.precise++
	default:
		s.note(hitCap, i, naming.Every)
	}
}

func (s *stream) incompleteWarning() string {
	if !s.incomplete.Load() {
		return ""
	}
	if part := s.layout.Part; part != nil {
		return fmt.Sprintf("the table is incomplete: this folder holds only part %d of %d; merge the parts",
			part.GetIndex(), part.GetCount())
	}
	return "the table is incomplete: the sweep has not finished, and each row has the repeats stored so far"
}

func (s *stream) findings() Findings {
	found := Findings{Headlines: s.headline}
	if p := s.Sweep.GetPrecision(); p > 0 {
		cells := naming.Plural(len(s.Sweep.GetCells()), "cell")
		text := fmt.Sprintf("%d of %s reached a precision of %g.", s.precise, cells, p)
		found.Headlines = append(found.Headlines, text)
	}
	if warning := s.incompleteWarning(); warning != "" {
		found.Warnings = append(found.Warnings, warning)
	}
	byRank := func(a, b concern) int { return cmp.Or(a.rank-b.rank, strings.Compare(a.text, b.text)) }
	for _, c := range slices.SortedFunc(maps.Keys(s.concerns), byRank) {
		e := s.concerns[c]
		text := naming.Plural(e.count, c.noun) + " " + c.text
		if e.names != nil {
			text += " (" + strings.Join(naming.Rounded(e.names, 4, s.Labels...), " | ")
			if e.count > len(e.names) {
				text += " | …"
			}
			text += ")"
		}
		found.Warnings = append(found.Warnings, text)
	}
	var gaps []string
	for _, f := range s.Sweep.GetFamilies() {
		for _, gap := range kernel.Gaps(f) {
			if len(gaps) < 8 && !slices.Contains(gaps, gap) {
				gaps = append(gaps, gap)
			}
		}
	}
	for _, gap := range gaps {
		found.Headlines = append(found.Headlines, gap+".") // no warning, since there is nothing to put right
	}
	return found
}
