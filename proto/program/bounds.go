package program

import (
	"math"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// interval holds every value that an instruction takes for some inputs. Its ends are NaN if it may be NaN, or if
// nothing is known.
//
// Rounding is monotone, so arithmetic on the ends bounds the computed values exactly. Powers, logarithms and
// cosines are not rounded correctly, and get some slack.
type interval struct{ low, high float64 }

const slack = 1e-15

var unknown = interval{math.NaN(), math.NaN()}

func (x interval) isPoint() bool { return math.Float64bits(x.low) == math.Float64bits(x.high) }

func (x interval) hasZero() bool { return x.low <= 0 && 0 <= x.high }

func (x interval) hasInfinity() bool { return math.IsInf(x.low, 0) || math.IsInf(x.high, 0) }

// widen moves each end outwards by a share of its size, less than 1.
func (x interval) widen(share float64) interval {
	return interval{min(x.low*(1-share), x.low*(1+share)), max(x.high*(1-share), x.high*(1+share))}
}

func (x interval) abs() interval {
	ends := x.through(math.Abs)
	if x.hasZero() {
		ends.low = 0
	}
	return ends
}

// through bounds a monotone function.
func (x interval) through(f func(float64) float64) interval {
	a, b := f(x.low), f(x.high)
	return interval{min(a, b), max(a, b)}
}

// corners bounds a function that is monotone in each argument.
func corners(f func(x, y float64) float64, x, y interval) interval {
	a, b, c, d := f(x.low, y.low), f(x.low, y.high), f(x.high, y.low), f(x.high, y.high)
	return interval{min(a, b, c, d), max(a, b, c, d)}
}

// bound holds the values of a checked program whose one input is in the interval. It has a value for each
// instruction in scratch.
func bound(p *pb.Program, in interval, scratch []interval) interval {
	for k, instruction := range p.GetInstructions() {
		operands := instruction.GetOperands()
		switch op := instruction.GetOperation(); op {
		case constant:
			scratch[k] = interval{instruction.GetNumber(), instruction.GetNumber()}
		case input:
			scratch[k] = in
		case choose:
			scratch[k] = boundChoice(scratch[operands[0]], scratch[operands[1]], scratch[operands[2]])
		default:
			scratch[k] = boundOperation(op, scratch[operands[0]], scratch[operands[len(operands)-1]])
		}
	}
	return scratch[len(scratch)-1]
}

func boundOperation(op pb.Operation, x, y interval) interval {
	f := operations[op]
	switch {
	case op == pb.Operation_OPERATION_LESS, op == pb.Operation_OPERATION_LESS_OR_EQUAL:
		return boundOrder(op, x, y)
	case op == pb.Operation_OPERATION_EQUAL:
		below := boundOrder(pb.Operation_OPERATION_LESS_OR_EQUAL, x, y)
		above := boundOrder(pb.Operation_OPERATION_LESS_OR_EQUAL, y, x)
		return corners(math.Min, below, above)
	case math.IsNaN(x.low) || math.IsNaN(y.low):
		return unknown
	case f.unary != nil && x.isPoint():
		return x.through(f.unary)
	case x.isPoint() && y.isPoint():
		return corners(f.binary, x, y)
	}
	switch op {
	case pb.Operation_OPERATION_ADD, pb.Operation_OPERATION_SUBTRACT,
		pb.Operation_OPERATION_MIN, pb.Operation_OPERATION_MAX:
		return corners(f.binary, x, y)
	case pb.Operation_OPERATION_MULTIPLY:
		if x.hasZero() && y.hasInfinity() || y.hasZero() && x.hasInfinity() {
			return unknown
		}
		return corners(f.binary, x, y)
	case pb.Operation_OPERATION_DIVIDE:
		if y.hasZero() && (x.hasZero() || !y.isPoint()) {
			return unknown
		}
		return corners(f.binary, x, y)
	case pb.Operation_OPERATION_POWER:
		return boundPower(x, y)
	case pb.Operation_OPERATION_MOD:
		return boundMod(x, y)
	case pb.Operation_OPERATION_NEGATE, pb.Operation_OPERATION_SQRT,
		pb.Operation_OPERATION_FLOOR, pb.Operation_OPERATION_CEIL, pb.Operation_OPERATION_ROUND:
		return x.through(f.unary)
	case pb.Operation_OPERATION_ABS:
		return x.abs()
	case pb.Operation_OPERATION_EXP:
		return x.through(f.unary).widen(slack)
	case pb.Operation_OPERATION_LOG, pb.Operation_OPERATION_LOG2, pb.Operation_OPERATION_LOG10:
		ends := x.through(f.unary).widen(slack)
		return interval{ends.low - slack, ends.high + slack}
	case pb.Operation_OPERATION_COS:
		return boundCosine(x)
	default:
		return unknown
	}
}

// boundOrder bounds < or <=, which give 1 or 0 even for a NaN.
func boundOrder(op pb.Operation, x, y interval) interval {
	if math.IsNaN(x.low) || math.IsNaN(y.low) {
		return interval{0, 1}
	}
	return corners(operations[op].binary, x, y)
}

func boundChoice(condition, yes, no interval) interval {
	switch {
	case condition.low == 0 && condition.high == 0:
		return no
	case condition.low > 0 || condition.high < 0:
		return yes
	}
	return interval{min(yes.low, no.low), max(yes.high, no.high)}
}

func boundMod(x, y interval) interval {
	quotient := boundOperation(pb.Operation_OPERATION_DIVIDE, x, y)
	switch {
	case y.hasZero() || quotient.hasInfinity() || math.IsInf(x.abs().high+y.abs().high, 0):
		return unknown
	case y.isPoint() && floor(quotient.low) == floor(quotient.high): // it is monotone within one period
		return corners(mod, x, y)
	}
	return interval{min(y.low, 0), max(y.high, 0)}
}

func boundPower(x, y interval) interval {
	if math.Signbit(x.low) {
		switch {
		case !y.isPoint() || y.hasInfinity() || y.low != math.Trunc(y.low):
			return unknown
		case math.Mod(y.low, 2) == 0:
			x = x.abs()
		case y.low < 0 && x.hasZero():
			return unknown
		}
	}
	// The error of math.Pow grows with the exponent and with the logarithm of the base, which is below 750.
	share := slack * (200 + max(-y.low, y.high))
	if share >= 1 {
		return unknown
	}
	return corners(math.Pow, x, y).widen(share)
}

func boundCosine(x interval) interval {
	switch {
	case x.hasInfinity():
		return unknown
	case max(-x.low, x.high) > 1e9:
		return interval{-1, 1}
	}
	ends := x.through(math.Cos)
	ends = interval{max(ends.low-slack, -1), min(ends.high+slack, 1)}
	// The extremes lie at whole numbers of half turns.
	turns := interval{x.low / math.Pi, x.high / math.Pi}.widen(slack)
	for k := math.Ceil(turns.low); k <= min(turns.high, turns.low+2); k++ {
		if math.Mod(k, 2) == 0 {
			ends.high = 1
		} else {
			ends.low = -1
		}
	}
	return ends
}
