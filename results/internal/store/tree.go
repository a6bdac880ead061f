package store

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/plan"
)

// outlivesJoin reports whether a node stays after it has become part of a larger one. The stopping rule may replay
// it, or it is needed to make up the present number of repeats, as [0, 4) and [4, 6) make up 6.
func outlivesJoin(s plan.Span, repeats uint64) bool {
	return s.First == 0 && s.End >= kernel.FirstRound ||
		s.End <= repeats && s.End == repeats&^(s.Size()-1) && repeats&s.Size() != 0
}

// nodeKey is the key of a node. It sorts nodes by their first repeat, and then the larger first.
func nodeKey(k plan.Key, s plan.Span) []byte {
	return append(binary.BigEndian.AppendUint64(k[:], s.First), byte(bits.LeadingZeros64(s.Size())))
}

// tree is the records of one cell on one dataset: its exact values, stored under the key itself, and nodes
// of the tree over repeats. It implements [plan.Stored], and is valid within its transaction.
type tree struct {
	keptRuns
	key   plan.Key
	exact []byte
	// nodes is in key order. Any two are disjoint or nested.
	nodes []node
}

type node struct {
	plan.Span
	// A node has its stored bytes, or its summary if it was made in this transaction.
	sealed  []byte
	summary *pb.Summary
}

func readTree(c *bolt.Cursor, mapped *mappedPages, key plan.Key) *tree {
	t := &tree{key: key, keptRuns: keptRuns{c.Bucket(), mapped, key}}
	size := 0
	for k, v := c.Seek(key[:]); bytes.HasPrefix(k, key[:]); k, v = c.Next() {
		size += len(v)
		t.take(k, v)
	}
	mapped.touch(c.Bucket().Tx(), size+faultBytes)
	return t
}

// take adds the next of the tree's records.
func (t *tree) take(key, sealed []byte) {
	rest := key[len(t.key):]
	if len(rest) == 0 {
		t.exact = sealed
		return
	}
	first := binary.BigEndian.Uint64(rest)
	t.nodes = append(t.nodes, node{Span: plan.Span{First: first, End: first + 1<<(63-rest[8])}, sealed: sealed})
}

func (t *tree) decodeNode(n node) (*pb.Summary, error) {
	if n.summary != nil {
		return n.summary, nil
	}
	s := &pb.Summary{}
	return s, decode(nodeKey(t.key, n.Span), n.sealed, s)
}

func (t *tree) Exact(withExactRisk bool) (*pb.Exact, error) {
	e := &pb.Exact{}
	if t.exact == nil {
		return nil, nil
	}
	if err := decode(t.key[:], t.exact, e); err != nil || withExactRisk && !e.GetCostly() {
		return nil, err
	}
	return e, nil
}

func (t *tree) Missing(want plan.Span, limit uint64) (gaps []plan.Span) {
	for _, n := range t.nodes {
		if n.End > limit || n.End <= want.First || n.First >= want.End {
			continue
		}
		if n.First > want.First {
			gaps = append(gaps, plan.Span{First: want.First, End: n.First})
		}
		want.First = n.End
	}
	if want.First < want.End {
		gaps = append(gaps, want)
	}
	return gaps
}

// chain returns the largest nodes that run from repeat 0 as far as they can within limit.
func (t *tree) chain(limit uint64) (chain []node, end uint64) {
	for _, n := range t.nodes {
		if n.First == end && n.End <= limit {
			chain = append(chain, n)
			end = n.End
		}
	}
	return chain, end
}

func (t *tree) Reach(limit uint64) uint64 {
	_, end := t.chain(limit)
	return end
}

func (t *tree) Summary(repeats uint64) (total *pb.Summary, err error) {
	chain, _ := t.chain(repeats)
	for _, n := range chain {
		s, err := t.decodeNode(n)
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
func (t *tree) insert(s *pb.Summary, goal, repeats uint64) error {
	for {
		at := plan.Span{First: s.GetFirst(), End: s.GetFirst() + s.GetCount()}
		if slices.ContainsFunc(t.nodes, func(n node) bool {
			return n.Span == at || n.Contains(at) && !outlivesJoin(at, repeats) && (n.End <= goal || at.End > goal)
		}) {
			return nil
		}
		t.nodes = slices.DeleteFunc(t.nodes, func(n node) bool {
			return at.Contains(n.Span) && !outlivesJoin(n.Span, repeats)
		})
		t.nodes = append(t.nodes, node{Span: at, summary: s})
		i := slices.IndexFunc(t.nodes, func(n node) bool {
			return n.First == at.First^at.Size() && n.Size() == at.Size()
		})
		if i < 0 {
			return nil
		}
		sibling, err := t.decodeNode(t.nodes[i])
		if err != nil {
			return err
		}
		if sibling.GetFirst() < at.First {
			s, sibling = sibling, s
		}
		s = kernel.Join(s, sibling)
	}
}

// merge files a result under a key.
func (w *writer) merge(key plan.Key, result *pb.CellResult, goal uint64) error {
	t := readTree(w.bucket.Cursor(), w.mapped, key)
	before := slices.Clone(t.nodes)
	for _, s := range result.GetSummaries() {
		if err := t.insert(s, goal, w.repeats); err != nil {
			return err
		}
	}
	if e := result.GetExact(); e != nil && (t.exact == nil || e.GetCostly()) {
		if t.exact != nil {
			w.header.Records-- // it is replaced
		}
		if err := w.add(key[:], e); err != nil {
			return err
		}
	}
	for _, old := range before {
		if !slices.ContainsFunc(t.nodes, func(n node) bool { return n.Span == old.Span && n.summary == nil }) {
			if err := w.remove(nodeKey(key, old.Span)); err != nil {
				return err
			}
		}
	}
	for _, n := range t.nodes {
		if n.summary != nil {
			if err := w.add(nodeKey(key, n.Span), n.summary); err != nil {
				return err
			}
		}
	}
	return nil
}

// mergeRecord files a sealed result record from another store.
func (w *writer) mergeRecord(key, sealed []byte) error {
	if key[0] == kindRuns {
		return w.mergeRuns(key, sealed)
	}
	result := &pb.CellResult{}
	var err error
	if len(key) == len(plan.Key{}) {
		result.Exact = &pb.Exact{}
		err = decode(key, sealed, result.GetExact())
	} else {
		result.Summaries = []*pb.Summary{{}}
		err = decode(key, sealed, result.GetSummaries()[0])
	}
	if err != nil {
		return err
	}
	return w.merge(plan.Key(key), result, w.repeats)
}

// TreeBytes estimates the store's size for one cell on one dataset, whose summaries have so many quantities.
func TreeBytes(quantities int, repeats uint64) float64 {
	nodes := bits.OnesCount64(repeats) + bits.Len64(repeats/(2*kernel.FirstRound))
	return 1.4 * float64(200+32*quantities+nodes*(90+19*quantities))
}

// Add makes the results of tasks durable, with the list of workers. goal tells how many repeats a cell
// is heading for, which decides the nodes that are worth keeping.
func (s *Store) Add(
	tasks []*pb.Task, done []*pb.TaskResult, workers []*pb.WorkerStatus, goal func(plan.CellID) uint64,
) error {
	return s.update(func(w *writer) error {
		for i, task := range tasks {
			kept := plan.Span{First: task.GetFirst(), End: done[i].GetEnd()}.Below(task.GetKeep())
			for j, id := range s.layout.CellsOf(task) {
				key, result := id.Key(task.GetDataset()), done[i].GetCells()[j]
				if err := w.merge(key, result, goal(id)); err != nil {
					return err
				}
				if err := w.addRuns(key, kept, result.GetRuns()); err != nil {
					return err
				}
				w.header.RepeatsComputed += done[i].GetEnd() - task.GetFirst()
			}
		}
		w.header.Workers = workers
		return nil
	})
}
