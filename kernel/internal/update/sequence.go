package update

import (
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Sequence gives a program's value at step 1, then 2 and so on. That of a nil program is 1.
type Sequence struct {
	evaluator *program.Evaluator
	steps     []float64
	// Done counts the values given.
	Done uint64
}

const sequenceBlock = 256

// NewSequence starts at step 1.
func NewSequence(p *pb.Program) *Sequence {
	if p == nil {
		return &Sequence{}
	}
	return &Sequence{evaluator: program.NewEvaluator(p, sequenceBlock), steps: make([]float64, sequenceBlock)}
}

// Fill gives the next values.
func (s *Sequence) Fill(out []float64) {
	for s.evaluator != nil && len(out) > 0 {
		n := min(len(out), sequenceBlock)
		for j := range n {
			s.Done++
			s.steps[j] = float64(s.Done)
		}
		s.evaluator.Run(out[:n], s.steps)
		out = out[n:]
	}
	for j := range out {
		out[j] = 1
	}
}

// OneByOne returns a function that gives the next value of a program, and adds what that remembers to state.
func OneByOne(p *pb.Program, state *job.Variables) func() float64 {
	s := NewSequence(p)
	if !program.Varies(p) {
		var only [1]float64
		s.Fill(only[:])
		return func() float64 { return only[0] }
	}
	block := make([]float64, sequenceBlock)
	used := len(block)
	state.Add(block, &used, &s.Done)
	return func() float64 {
		if used == len(block) {
			s.Fill(block)
			used = 0
		}
		used++
		return block[used-1]
	}
}
