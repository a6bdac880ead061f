package update

import (
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// choose is if(condition, a, b). A NaN in the branch that is not taken does no harm.
func (c *compiler) choose(condition, a, b *value) value {
	where := func(x, condition float64) float64 {
		if condition != 0 {
			return x
		}
		return 0
	}
	elsewhere := func(x, condition float64) float64 { return where(x, 1-where(1, condition)) }
	switch {
	case condition.terms != nil:
		first, second := c.entryByEntry(where, a, condition), c.entryByEntry(elsewhere, b, condition)
		return value{terms: append(first.terms, second.terms...)}
	case a.terms != nil || b.terms != nil:
		return vectorOf(c.one, c.pointwise(chooseVectors, c.formed(a), c.formed(b), condition.number, nil))
	}
	first := c.onNumbers(where, nil, a.number, condition.number)
	return value{number: c.sum(first, c.onNumbers(elsewhere, nil, b.number, condition.number))}
}

// chooseVectors gives U where A is not 0, and else V.
func chooseVectors(in *simd.Instruction, s *simd.Shape) {
	for g := range s.Groups {
		out, u, v, condition := in.Out.Vector(g, s), in.U.Vector(g, s), in.V.Vector(g, s), in.A.Number(g)
		taken := 0
		for _, x := range condition {
			if x != 0 {
				taken++
			}
		}
		switch taken {
		case simd.Unit:
			copy(out, u)
		case 0:
			copy(out, v)
		default:
			for j := range out {
				x := v[j]
				if condition[j%simd.Unit] != 0 {
					x = u[j]
				}
				out[j] = x
			}
		}
	}
}

// branch says whether all the uses of an instruction lie within one branch of an if, and which.
type branch struct {
	within    bool
	condition int
	taken     bool
}

// branchesOf finds that of every instruction. Those that are kept as states are within none.
func branchesOf(p *pb.Program, kept []uint32) []branch {
	branches, read := make([]branch, len(p.GetInstructions())), make([]bool, len(p.GetInstructions()))
	for _, k := range kept {
		read[k] = true
	}
	for i, in := range slices.Backward(p.GetInstructions()) {
		for position, k := range in.GetOperands() {
			use := branches[i]
			if in.GetOperation() == pb.Operation_OPERATION_SELECT && position > 0 {
				use = branch{true, int(in.GetOperands()[0]), position == 1}
			}
			if read[k] && branches[k] != use {
				use = branch{}
			}
			branches[k], read[k] = use, true
		}
	}
	return branches
}

// guard is a branch whose condition is a number. The zero value is none.
type guard struct {
	condition *number
	taken     bool
}

// passes reports whether some trajectory of a block takes the branch.
func (g guard) passes(s *simd.Shape) bool {
	if g.condition == nil {
		return true
	}
	values := g.condition.Data[:max(simd.Unit, s.Groups*g.condition.Stride)]
	return slices.ContainsFunc(values, func(x float64) bool { return (x != 0) == g.taken })
}

// around returns a kernel that does nothing where no trajectory takes the branch.
func (g guard) around(kernel simd.Kernel) simd.Kernel {
	if g.condition == nil {
		return kernel
	}
	return func(in *simd.Instruction, s *simd.Shape) {
		if g.passes(s) {
			kernel(in, s)
		}
	}
}
