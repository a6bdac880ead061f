package plan

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// A Source tells what is stored.
type Source interface {
	// Find calls read with a look-up into one consistent state. What it returns is valid until read ends,
	// which must be soon.
	Find(read func(find func(Key) Stored) error) error
}

// Stored is what a source has of one cell on one dataset.
type Stored interface {
	// Exact returns the exact values. It is nil if there are none, or if they lack those that only
	// "exact: true" computes and withExactRisk is set.
	Exact(withExactRisk bool) (*pb.Exact, error)
	// Missing returns the parts of want that no summary within the first limit repeats covers.
	Missing(want Span, limit uint64) []Span
	// Reach returns the most first repeats, up to limit, that can be summarised.
	Reach(limit uint64) uint64
	// Summary summarises as many of the first repeats as Reach counts. It is nil for none.
	Summary(limit uint64) (*pb.Summary, error)
	// MissingRuns returns the parts of want whose runs are not kept.
	MissingRuns(want Span) []Span
	// Runs returns the values of the kept runs from want.First up to end. It stops at a gap, and after
	// about a megabyte at most.
	Runs(want Span) (end uint64, values []float64, err error)
}

// Span is the repeats [First, End).
type Span struct{ First, End uint64 }

// Size is the number of repeats.
func (s Span) Size() uint64 { return s.End - s.First }

// Contains reports whether s has every repeat of o.
func (s Span) Contains(o Span) bool { return s.First <= o.First && o.End <= s.End }

// Below returns the repeats of s that are below a limit.
func (s Span) Below(limit uint64) Span { return Span{s.First, max(s.First, min(s.End, limit))} }

// union returns the repeats that are in either list, in order and in the fewest spans.
func union(a, b []Span) (all []Span) {
	if b == nil {
		return a
	}
	both := slices.Concat(a, b)
	slices.SortFunc(both, func(x, y Span) int { return cmp.Compare(x.First, y.First) })
	for _, s := range both {
		if last := len(all) - 1; last >= 0 && s.First <= all[last].End {
			all[last].End = max(all[last].End, s.End)
		} else {
			all = append(all, s)
		}
	}
	return all
}

// KeyPrefix is the first byte of every [Key].
const KeyPrefix = 'r'

// Key names one cell on one dataset: the prefix, 8 bytes of the problem's ID, the dataset, and the IDs of
// the family and the rule. Work is dealt in this order too, so commits touch few pages. It is part of
// the store's format.
type Key [1 + 8 + 4 + 2*len(kernel.ID{})]byte

// familyKey is the part of a Key that a family decides.
type familyKey struct{ problem, family kernel.ID }

func keyOf(f *pb.Family, numerics uint32) familyKey {
	return familyKey{kernel.ProblemID(f.GetProblem()), kernel.FamilyID(f, numerics)}
}

// CellID names a cell by what it computes, in whatever sweep.
type CellID struct {
	familyKey
	rule kernel.ID
}

// Key returns the cell's key on a dataset.
func (c CellID) Key(dataset uint32) (k Key) {
	k[0] = KeyPrefix
	copy(k[1:9], c.problem[:])
	binary.BigEndian.PutUint32(k[9:], dataset)
	copy(k[13:], c.family[:])
	copy(k[13+len(c.family):], c.rule[:])
	return k
}

// CellsOf returns the cell of each of a task's rules.
func (l *Layout) CellsOf(task *pb.Task) []CellID {
	key := keyOf(task.GetFamily(), l.Sweep.GetNumerics())
	ids := make([]CellID, len(task.GetRules()))
	for i, rule := range task.GetRules() {
		ids[i] = CellID{key, kernel.RuleID(rule)}
	}
	return ids
}
