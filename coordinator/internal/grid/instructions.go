package grid

import (
	"math"

	"github.com/dustin/go-humanize"

	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// instructionSet keeps one copy of each instruction. The programs of a sweep mostly differ in a constant or two, and
// an instruction takes ten times the room of a pointer to it.
type instructionSet struct {
	known map[instructionKey]*pb.Instruction
	// uses counts the instructions of all families.
	uses uint64
}

type instructionKey struct {
	operation pb.Operation
	operands  [3]uint32
	bits      uint64
}

// share replaces the instructions of a family's programs with equal ones that the set already has.
func (s *instructionSet) share(f *pb.Family) {
	if s.known == nil {
		s.known = map[instructionKey]*pb.Instruction{}
	}
	for _, p := range program.All(f) {
		for k, in := range p.GetInstructions() {
			key := instructionKey{operation: in.GetOperation(), bits: math.Float64bits(in.GetNumber())}
			copy(key.operands[:], in.GetOperands())
			if s.known[key] == nil {
				s.known[key] = in
			}
			p.Instructions[k] = s.known[key]
			s.uses++
		}
	}
}

// checkInstructions refuses a sweep as soon as the programs of its first cells fill the memory.
func (l *loader) checkInstructions(s *instructionSet) error {
	const useBytes, knownBytes = 40, 200 // with the stored sweep and the garbage
	if l.memory == 0 || useBytes*s.uses+knownBytes*uint64(len(s.known)) <= l.memory {
		return nil
	}
	return l.file.Grid.Errorf("the cells' updates, schedules and measures need more than the %s of memory that is "+
		"the limit here, since each value of a constant in them makes a copy; use fewer values or a larger machine",
		humanize.IBytes(l.memory))
}
