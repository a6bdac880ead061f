package program

import (
	"math"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Shared keeps one copy of each instruction. The programs of a sweep mostly differ in a constant or two, and an
// instruction takes ten times the room of a pointer to it. The zero value is ready to use.
type Shared struct {
	known map[node]*pb.Instruction
	// uses counts the instructions of all families.
	uses uint64
}

// Add replaces the instructions of a family's programs with equal ones of earlier families.
func (s *Shared) Add(f *pb.Family) {
	if s.known == nil {
		s.known = map[node]*pb.Instruction{}
	}
	for _, p := range All(f) {
		for k, in := range p.GetInstructions() {
			n := node{operation: in.GetOperation(), bits: math.Float64bits(in.GetNumber())}
			n.arity = len(in.GetOperands())
			for i := range min(n.arity, len(n.operands)) {
				n.operands[i] = Value(in.GetOperands()[i])
			}
			if s.known[n] == nil {
				s.known[n] = in
			}
			p.Instructions[k] = s.known[n]
			s.uses++
		}
	}
}

// Bytes is about the memory that the families' programs take, with their stored copy and the garbage.
func (s *Shared) Bytes() uint64 { return 40*s.uses + 200*uint64(len(s.known)) }
