package update

import "github.com/sgdsweep/sgdsweep/kernel/internal/simd"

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
