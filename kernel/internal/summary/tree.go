// Package summary averages repeats along one fixed binary tree over their numbers.
//
// A node covers an aligned power-of-two range of repeats and is always the join of its two halves.
// So its bits do not depend on who computed which repeats, or on how many at a time.
package summary

import (
	"cmp"
	"math/bits"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Prefix is the least k for which the node [0, k) is kept after it has been joined,
// so that the stopping rule of a precision run can be replayed.
const Prefix = 32

// NodeAt returns the size of the largest node that starts at first and ends by end. At 0 it is at
// most Prefix, so that the nodes of a range never skip a kept one.
func NodeAt(first, end uint64) uint64 {
	size := uint64(1) << (bits.Len64(end-first) - 1)
	if first == 0 {
		return min(size, Prefix)
	}
	return min(size, first&-first)
}

type node struct {
	first, count uint64
	moments      simd.Moments
}

// Tree gathers consecutive repeats of several cells. Quantity q of cell c is at q·cells + c.
type Tree struct {
	cells, quantities int
	end               uint64
	nodes             []node
	free              []simd.Moments
	// Failures and Runs have an entry for each cell. The latter has the values of its kept repeats.
	Failures []Failure
	Runs     [][]float64
}

// Failure is a [pb.Failure] with its repeat. It is unset until one is Found.
type Failure struct {
	Found        bool
	Repeat, Step uint64
	Instruction  uint32
}

// NewTree starts at repeat first.
func NewTree(cells, quantities int, first uint64) *Tree {
	t := &Tree{cells: cells, quantities: quantities, end: first}
	t.Failures, t.Runs = make([]Failure, cells), make([][]float64, cells)
	return t
}

// End is the first repeat not yet added.
func (t *Tree) End() uint64 { return t.end }

// Size is the number of moments in a node.
func (t *Tree) Size() int { return t.cells * t.quantities }

// Scratch returns room for a node's moments, to be filled and given to Add.
func (t *Tree) Scratch() simd.Moments {
	if n := len(t.free) - 1; n >= 0 {
		m := t.free[n]
		t.free = t.free[:n]
		return m
	}
	return simd.Blocks((t.Size() + simd.Lanes - 1) / simd.Lanes)
}

// Add appends the node of the next count repeats, and keeps moments.
func (t *Tree) Add(count uint64, moments simd.Moments) {
	right := node{t.end, count, moments}
	t.end += count
	for n := len(t.nodes) - 1; n >= 0; n-- {
		left := t.nodes[n]
		if left.count != right.count || NodeAt(left.first, t.end) == left.count {
			break
		}
		simd.On.Join(left.moments, right.moments, float64(left.count)/2)
		t.free = append(t.free, right.moments)
		t.nodes = t.nodes[:n]
		right = node{left.first, 2 * left.count, left.moments}
	}
	t.nodes = append(t.nodes, right)
}

// Fill adds repeats up to end that all have the given values.
func (t *Tree) Fill(end uint64, moments simd.Moments) {
	for t.end < end {
		count := NodeAt(t.end, end)
		node := t.Scratch()
		for i := range t.Size() {
			m := moments.At(i)
			m.Overflowed *= float64(count)
			node.Set(i, m)
		}
		t.Add(count, node)
	}
}

// Hold saves or restores the tree.
func (t *Tree) Hold(tape *job.Tape) {
	job.Length(tape, &t.nodes)
	for i := range t.nodes {
		n := &t.nodes[i]
		if tape.Restoring {
			n.moments = t.Scratch()
		}
		tape.Hold(&n.first, &n.count, n.moments.Floats())
	}
	tape.Hold(&t.end, t.Failures)
	for i := range t.Runs {
		job.Length(tape, &t.Runs[i])
		tape.Hold(t.Runs[i])
	}
}

// Summaries returns one cell's nodes.
func (t *Tree) Summaries(cell int) []*pb.Summary {
	out := make([]*pb.Summary, len(t.nodes))
	for i, n := range t.nodes {
		at := func(q int) simd.Moment { return n.moments.At(q*t.cells + cell) }
		out[i] = encode(n.first, n.count, t.quantities, at)
		if f := t.Failures[cell]; f.Found && n.first <= f.Repeat && f.Repeat < n.first+n.count {
			out[i].Failure = &pb.Failure{Step: f.Step, Instruction: f.Instruction}
		}
	}
	return out
}

func encode(first, count uint64, n int, at func(q int) simd.Moment) *pb.Summary {
	s := &pb.Summary{
		First: first, Count: count,
		Mean: make([]float64, n), M2: make([]float64, n), Exponent: make([]int64, n), Overflowed: make([]uint64, n),
	}
	for q := range n {
		m := at(q)
		s.Mean[q] = m.Mean
		s.M2[q] = m.M2
		s.Exponent[q] = int64(m.Exponent)
		s.Overflowed[q] = uint64(m.Overflowed)
	}
	return s
}

// Concat summarises the repeats of a and then b.
func Concat(a, b *pb.Summary) *pb.Summary {
	s := encode(a.GetFirst(), a.GetCount()+b.GetCount(), len(a.GetMean()), func(q int) simd.Moment {
		return Of(a, q).With(Of(b, q)).Moment
	})
	s.Failure = cmp.Or(a.GetFailure(), b.GetFailure())
	return s
}
