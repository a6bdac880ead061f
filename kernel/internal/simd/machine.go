package simd

import "math"

// This file has the instructions of the general path, which takes a step on a block of trajectories at once.
//
// A block is made of groups, in one of two layouts. Across the lanes, a group is eight trajectories, and a vector has
// coordinate j of the l-th at 8j + l. Along the lanes, a group is one trajectory, and a vector is its padded
// coordinates. In both, a number has eight values for each group, which along the lanes are equal. So only the
// instructions that sum over coordinates need to know the layout, and they give the same bits in both.

// Unit is the length of a group's number.
const Unit = 8

// Register is a vector or a number of every group.
type Register struct {
	Data []float64
	// A number of group g starts at g·Stride, and a vector at Picks[g]·Stride. Groups share it if Stride is 0.
	Stride int
	Picks  []uint32
	// Labels has a number for each pick: one value along the lanes, and eight across them.
	Labels []float64
}

// Instruction names the registers of a kernel: two vectors, two numbers, and a result of either kind. The result's
// groups follow each other without gaps. It may be an operand.
type Instruction struct{ Out, U, V, A, B *Register }

// Shape is that of a block.
type Shape struct {
	// Length is that of a group's vector.
	Groups, Length int
	// These are for sums along the lanes. The first Long entries feed four sets of partial sums, since one would wait
	// on its own additions. Mask has all bits set for those of the last eight entries that are no padding.
	Long int
	Mask [Unit]uint64
	// Along is 1 along the lanes, where a kernel need find only one of a number's equal values, and otherwise 0.
	Along int
}

// Kernel carries out an instruction. A NaN always comes through it.
type Kernel func(in *Instruction, s *Shape)

// Vector returns a group's.
func (r *Register) Vector(group int, s *Shape) []float64 {
	return r.Data[int(r.Picks[group])*r.Stride:][:s.Length]
}

// Number returns a group's.
func (r *Register) Number(group int) *[Unit]float64 { return (*[Unit]float64)(r.Data[group*r.Stride:]) }

// Pointwise returns the kernel that applies a function to every entry. The registers that it does not use must
// still be there.
func Pointwise(f func(u, v, a, b float64) float64) Kernel {
	return func(in *Instruction, s *Shape) {
		for g := range s.Groups {
			u, v, a, b := in.U.Vector(g, s), in.V.Vector(g, s), in.A.Number(g), in.B.Number(g)
			out := in.Out.Data[g*s.Length:][:s.Length]
			for j := range out {
				out[j] = f(u[j], v[j], a[j%Unit], b[j%Unit])
			}
		}
	}
}

// Only addScaled fuses a product, so that elsewhere a·u − a·u is 0 as it is on paper.
var (
	combine    = Pointwise(func(u, v, a, b float64) float64 { return float64(a*u) + float64(b*v) })
	addScaled  = Pointwise(func(u, v, _, b float64) float64 { return math.FMA(b, v, u) })
	scale      = Pointwise(func(u, _, a, _ float64) float64 { return a * u })
	times      = Pointwise(func(u, v, _, _ float64) float64 { return u * v })
	quotient   = Pointwise(func(u, v, a, b float64) float64 { return u / (float64(a*v) + b) })
	root       = Pointwise(func(u, _, a, _ float64) float64 { return math.Sqrt(a * u) })
	overRoot   = Pointwise(func(u, v, a, b float64) float64 { return u / (math.Sqrt(a*v) + b) })
	plusSquare = Pointwise(func(u, v, a, b float64) float64 { return float64(a*u) + float64(b*float64(v*v)) })
	magnitude  = Pointwise(func(u, _, _, _ float64) float64 { return math.Abs(u) })
	least      = Pointwise(func(u, v, a, b float64) float64 { return min(a*u, b*v) })
	signs      = Pointwise(func(u, _, _, _ float64) float64 {
		return math.Copysign(min(math.Abs(u)*0x1p600*0x1p600, 1), u)
	})
)

// Fused carries out some instructions in one pass, with their bits.
type Fused func(list []Instruction, s *Shape)

// combineThenAdd is a step of momentum. The second instruction adds a multiple of the first's result in place.
func combineThenAdd(list []Instruction, s *Shape) {
	combine(&list[0], s)
	addScaled(&list[1], s)
}

// addTwice is a step with noise. The second instruction adds to the result of the first, which need not be stored.
func addTwice(list []Instruction, s *Shape) {
	addScaled(&list[0], s)
	addScaled(&list[1], s)
}

// momentsThenAdd is a step of Adam. The two moments are changed in place, from the same V, and are the operands of the
// quotient. That need not be stored, and a multiple of it is added in place.
func momentsThenAdd(list []Instruction, s *Shape) {
	combine(&list[0], s)
	plusSquare(&list[1], s)
	overRoot(&list[2], s)
	addScaled(&list[3], s)
}

// OnNumbers returns the kernel that applies a function to the numbers.
func OnNumbers(f func(a, b float64) float64) Kernel {
	return func(in *Instruction, s *Shape) {
		for g := range s.Groups {
			a, b := in.A.Number(g), in.B.Number(g)
			for l := range Unit {
				in.Out.Data[g*Unit+l] = f(a[l], b[l])
			}
		}
	}
}

var (
	numberSum        = OnNumbers(func(a, b float64) float64 { return a + b })
	numberDifference = OnNumbers(func(a, b float64) float64 { return a - b })
	numberProduct    = OnNumbers(func(a, b float64) float64 { return a * b })
	numberQuotient   = OnNumbers(func(a, b float64) float64 { return a / b })
	numberLeast      = OnNumbers(func(a, b float64) float64 { return min(a, b) })
	numberGreatest   = OnNumbers(func(a, b float64) float64 { return max(a, b) })
	numberRoot       = OnNumbers(func(a, _ float64) float64 { return math.Sqrt(a) })
)

// residual returns u·v − label, over the entries at every step-th place. It sums as [primal] does, but for the
// first long terms.
func residual(u, v []float64, step, long int, label float64) float64 {
	s := [4][8]float64{{label}}
	for j := 0; j*step < len(u); j++ {
		set := 0
		if j < long {
			set = j >> 3 & 3
		}
		s[set][j&7] = math.FMA(-u[j*step], v[j*step], s[set][j&7])
	}
	for l := range 8 {
		s[0][l] = (s[0][l] + s[1][l]) + (s[2][l] + s[3][l])
	}
	return 0 - total(&s[0])
}

// residualAlong sets the number A·(U·V − the label of V), along the lanes.
func residualAlong(in *Instruction, s *Shape) {
	d := s.Length
	for d > 0 && s.Mask[(d-1)%Unit] == 0 {
		d--
	}
	for g := range s.Groups {
		r := residual(in.U.Vector(g, s)[:d], in.V.Vector(g, s), 1, s.Long, in.V.Labels[in.V.Picks[g]])
		for l, factor := range in.A.Number(g) {
			in.Out.Number(g)[l] = r * factor
		}
	}
}

// residualAcross is residualAlong across the lanes, with no long entries.
func residualAcross(in *Instruction, s *Shape) {
	for g := range s.Groups {
		labels := in.V.Labels[Unit*in.V.Picks[g]:]
		for l := range Unit {
			from := min(l, s.Length)
			r := residual(in.U.Vector(g, s)[from:], in.V.Vector(g, s)[from:], Unit, 0, labels[l])
			in.Out.Number(g)[l] = r * in.A.Number(g)[l]
		}
	}
}

// batchGradient adds x(x·z − y) to out for each picked row in turn. The padding of z must be 0. The assembly has a
// kernel for several z that follow each other, and it reads four picks past the last, to fetch those rows early.
func batchGradient(out, z []float64, rows *Register, picks []uint32, length int) {
	for _, i := range picks {
		x := rows.Data[int(i)*rows.Stride:][:length]
		axpy(residual(z[:length], x, 1, 0, rows.Labels[i]), x, out)
	}
}

// gather lays the first rows that eight repeats pick across the lanes, as the first rows of to. It copies width
// coordinates, an even number, and the labels.
func gather(to, from *Register, picks *[Unit][]uint32, rows, width int) {
	for l := range picks {
		for t, i := range picks[l][:rows] {
			to.Labels[Unit*t+l] = from.Labels[i]
			for j, x := range from.Data[int(i)*from.Stride:][:width] {
				to.Data[t*to.Stride+Unit*j+l] = x
			}
		}
	}
}

// copyUnits copies so many runs of eight values, which start a step apart.
func copyUnits(to, from []float64, units, toStep, fromStep int) {
	for k := range units {
		copy(to[k*toStep:][:Unit], from[k*fromStep:])
	}
}
