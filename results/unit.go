package results

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// unitKey names one cell on one dataset: the kind, 8 bytes of the problem's ID, the dataset, and
// the IDs of the family and the rule. Work is dealt in this order too, so commits touch few pages.
// Exact values are stored under the key itself, and nodes under the key and their span.
type unitKey [1 + 8 + 4 + 2*len(kernel.ID{})]byte

// familyKey is the part of a unitKey that a family decides.
type familyKey struct{ problem, family kernel.ID }

func keyOf(f *pb.Family, numerics uint32) familyKey {
	return familyKey{kernel.ProblemID(f.GetProblem()), kernel.FamilyID(f, numerics)}
}

func (f familyKey) unit(rule kernel.ID, dataset uint32) (k unitKey) {
	k[0] = kindResult
	copy(k[1:9], f.problem[:])
	binary.BigEndian.PutUint32(k[9:], dataset)
	copy(k[13:], f.family[:])
	copy(k[13+len(rule):], rule[:])
	return k
}

// span is the repeats [first, end).
type span struct{ first, end uint64 }

func spanOf(s *pb.Summary) span { return span{s.GetFirst(), s.GetFirst() + s.GetCount()} }

func (s span) size() uint64         { return s.end - s.first }
func (s span) contains(o span) bool { return s.first <= o.first && o.end <= s.end }

// kept reports whether a node stays after it has become part of a larger one: the stopping rule
// may replay it, or it is one of those that make up the present number of repeats.
func (s span) kept(repeats uint64) bool {
	return s.first == 0 && s.end >= kernel.FirstRound || s.end <= repeats && s.end == repeats&^(s.size()-1) && repeats&s.size() != 0
}

// node is the key of a node. It sorts nodes by their first repeat, and then the larger first.
func (k unitKey) node(s span) []byte {
	return append(binary.BigEndian.AppendUint64(k[:], s.first), byte(bits.LeadingZeros64(s.size())))
}

// unit is the records of one cell on one dataset. It is valid within its transaction.
type unit struct {
	key   unitKey
	exact []byte
	// nodes is in key order. Any two are disjoint or nested.
	nodes []node
}

type node struct {
	span
	// A node has its stored bytes, or its summary if it was made in this transaction.
	sealed  []byte
	summary *pb.Summary
}

func readUnit(c *bolt.Cursor, key unitKey) unit {
	u := unit{key: key}
	for k, v := c.Seek(key[:]); bytes.HasPrefix(k, key[:]); k, v = c.Next() {
		if rest := k[len(key):]; len(rest) == 0 {
			u.exact = v
		} else {
			first := binary.BigEndian.Uint64(rest)
			u.nodes = append(u.nodes, node{span: span{first, first + 1<<(63-rest[8])}, sealed: v})
		}
	}
	return u
}

func (u *unit) summary(n node) (*pb.Summary, error) {
	if n.summary != nil {
		return n.summary, nil
	}
	s := &pb.Summary{}
	return s, decode(u.key.node(n.span), n.sealed, s)
}

// exactValues returns nil if there are none, or if the costly ones are wanted and missing.
func (u *unit) exactValues(costly bool) (*pb.Exact, error) {
	e := &pb.Exact{}
	if u.exact == nil {
		return nil, nil
	}
	if err := decode(u.key[:], u.exact, e); err != nil || costly && !e.GetCostly() {
		return nil, err
	}
	return e, nil
}

// missing returns the parts of want that no node within the first limit repeats covers.
func (u *unit) missing(want span, limit uint64) (gaps []span) {
	for _, n := range u.nodes {
		if n.end > limit || n.end <= want.first || n.first >= want.end {
			continue
		}
		if n.first > want.first {
			gaps = append(gaps, span{want.first, n.first})
		}
		want.first = n.end
	}
	if want.first < want.end {
		gaps = append(gaps, want)
	}
	return gaps
}

// chain returns the largest nodes that run from repeat 0 as far as they can within limit.
func (u *unit) chain(limit uint64) (chain []node, end uint64) {
	for _, n := range u.nodes {
		if n.first == end && n.end <= limit {
			chain, end = append(chain, n), n.end
		}
	}
	return chain, end
}

// first summarises the first repeats, which chain must be able to reach. It is nil for none.
func (u *unit) first(repeats uint64) (total *pb.Summary, err error) {
	chain, _ := u.chain(repeats)
	for _, n := range chain {
		s, err := u.summary(n)
		if err != nil {
			return nil, err
		}
		if total != nil {
			s = kernel.Join(total, s)
		}
		total = s
	}
	return total, nil
}

// insert adds a node and joins it with its sibling for as long as there is one. A node that adds
// nothing is ignored, so a result may arrive any number of times. goal is the count being built:
// a node within it is of use even if one that reaches beyond contains it.
func (u *unit) insert(s *pb.Summary, goal, repeats uint64) error {
	for {
		at := spanOf(s)
		if slices.ContainsFunc(u.nodes, func(n node) bool {
			return n.span == at || n.contains(at) && !at.kept(repeats) && (n.end <= goal || at.end > goal)
		}) {
			return nil
		}
		u.nodes = slices.DeleteFunc(u.nodes, func(n node) bool { return at.contains(n.span) && !n.kept(repeats) })
		u.nodes = append(u.nodes, node{span: at, summary: s})
		i := slices.IndexFunc(u.nodes, func(n node) bool { return n.first == at.first^at.size() && n.size() == at.size() })
		if i < 0 {
			return nil
		}
		sibling, err := u.summary(u.nodes[i])
		if err != nil {
			return err
		}
		if sibling.GetFirst() < at.first {
			s, sibling = sibling, s
		}
		s = kernel.Join(s, sibling)
	}
}

// merge files a result under a key.
func (w *writer) merge(key unitKey, result *pb.CellResult, goal uint64) error {
	u := readUnit(w.bucket.Cursor(), key)
	before := slices.Clone(u.nodes)
	for _, s := range result.GetSummaries() {
		if err := u.insert(s, goal, w.repeats); err != nil {
			return err
		}
	}
	if e := result.GetExact(); e != nil && (u.exact == nil || e.GetCostly()) {
		if u.exact != nil {
			w.header.Records-- // it is replaced
		}
		if err := w.add(key[:], e); err != nil {
			return err
		}
	}
	for _, old := range before {
		if !slices.ContainsFunc(u.nodes, func(n node) bool { return n.span == old.span && n.summary == nil }) {
			if err := w.remove(key.node(old.span)); err != nil {
				return err
			}
		}
	}
	for _, n := range u.nodes {
		if n.summary != nil {
			if err := w.add(key.node(n.span), n.summary); err != nil {
				return err
			}
		}
	}
	return nil
}

// mergeRecord files a sealed result record from another store.
func (w *writer) mergeRecord(key, sealed []byte) error {
	result := &pb.CellResult{}
	var err error
	if len(key) == len(unitKey{}) {
		result.Exact = &pb.Exact{}
		err = decode(key, sealed, result.GetExact())
	} else {
		result.Summaries = []*pb.Summary{{}}
		err = decode(key, sealed, result.GetSummaries()[0])
	}
	if err != nil {
		return err
	}
	return w.merge(unitKey(key), result, w.repeats)
}

// UnitBytes estimates the store's size for one cell on one dataset, whose summaries have so many quantities.
func UnitBytes(quantities int, repeats uint64) float64 {
	nodes := bits.OnesCount64(repeats) + bits.Len64(repeats/(2*kernel.FirstRound))
	return 1.4 * float64(200+32*quantities+nodes*(90+19*quantities))
}
