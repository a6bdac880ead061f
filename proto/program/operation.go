package program

import (
	"math"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// operation has one of its two functions.
type operation struct {
	unary  func(x float64) float64
	binary func(x, y float64) float64
}

var operations = map[pb.Operation]operation{
	pb.Operation_OPERATION_ADD:           {binary: func(x, y float64) float64 { return x + y }},
	pb.Operation_OPERATION_SUBTRACT:      {binary: func(x, y float64) float64 { return x - y }},
	pb.Operation_OPERATION_MULTIPLY:      {binary: func(x, y float64) float64 { return x * y }},
	pb.Operation_OPERATION_DIVIDE:        {binary: func(x, y float64) float64 { return x / y }},
	pb.Operation_OPERATION_POWER:         {binary: math.Pow},
	pb.Operation_OPERATION_MIN:           {binary: math.Min},
	pb.Operation_OPERATION_MAX:           {binary: math.Max},
	pb.Operation_OPERATION_MOD:           {binary: mod},
	pb.Operation_OPERATION_NEGATE:        {unary: func(x float64) float64 { return -x }},
	pb.Operation_OPERATION_ABS:           {unary: math.Abs},
	pb.Operation_OPERATION_SIGN:          {unary: sign},
	pb.Operation_OPERATION_SQRT:          {unary: math.Sqrt},
	pb.Operation_OPERATION_LOG:           {unary: math.Log},
	pb.Operation_OPERATION_LOG2:          {unary: math.Log2},
	pb.Operation_OPERATION_LOG10:         {unary: log10},
	pb.Operation_OPERATION_EXP:           {unary: math.Exp},
	pb.Operation_OPERATION_COS:           {unary: math.Cos},
	pb.Operation_OPERATION_FLOOR:         {unary: floor},
	pb.Operation_OPERATION_CEIL:          {unary: ceil},
	pb.Operation_OPERATION_ROUND:         {unary: math.Round},
	pb.Operation_OPERATION_LESS:          {binary: func(x, y float64) float64 { return truth(x < y && !same(x, y)) }},
	pb.Operation_OPERATION_LESS_OR_EQUAL: {binary: func(x, y float64) float64 { return truth(x < y || same(x, y)) }},
	pb.Operation_OPERATION_EQUAL:         {binary: func(x, y float64) float64 { return truth(same(x, y)) }},
}

// Function returns what an operation computes from one number or from two. The other result is nil, and both are
// for an operation that is not arithmetic on numbers.
func Function(op pb.Operation) (unary func(x float64) float64, binary func(x, y float64) float64) {
	return operations[op].unary, operations[op].binary
}

// OnEntries is [Function] for the entries of vectors, which are compared exactly. An operation that takes one operand
// passes over y.
func OnEntries(op pb.Operation) func(x, y float64) float64 {
	switch f := operations[op]; {
	case op == pb.Operation_OPERATION_LESS:
		return func(x, y float64) float64 { return truth(x < y) }
	case op == pb.Operation_OPERATION_LESS_OR_EQUAL:
		return func(x, y float64) float64 { return truth(x <= y) }
	case op == pb.Operation_OPERATION_EQUAL:
		return func(x, y float64) float64 { return truth(x == y) }
	case f.unary != nil:
		return func(x, _ float64) float64 { return f.unary(x) }
	default:
		return f.binary
	}
}

// mod is 0 where floor takes the quotient as whole.
func mod(x, y float64) float64 {
	if quotient := x / y; same(quotient, math.Round(quotient)) && !math.IsInf(quotient, 0) {
		return 0
	}
	return x - float64(y*math.Floor(x/y))
}

func sign(x float64) float64 {
	if x == 0 || math.IsNaN(x) {
		return x
	}
	return math.Copysign(1, x)
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// log10 is exact at powers of ten, where math.Log10 would make floor(log10(1000)) equal 2.
func log10(x float64) float64 {
	y := math.Log10(x)
	if whole := math.Round(y); math.Abs(whole) <= 300 && math.Pow10(int(whole)) == x {
		return whole
	}
	return y
}

// same reports whether two numbers differ by no more than rounding, as 0.1*3 and 0.3 do.
func same(a, b float64) bool {
	size := min(math.Abs(a), math.Abs(b))
	tolerance := 1e-12 * size
	if size < 1e13 {
		tolerance = min(tolerance, 0.01) // counts go up to 1e12, and must differ from their neighbours and halves
	}
	return a == b || math.Abs(a-b) <= tolerance && !math.IsInf(size, 0)
}

func floor(x float64) float64 {
	if whole := math.Round(x); same(x, whole) {
		return whole
	}
	return math.Floor(x)
}

func ceil(x float64) float64 { return -floor(-x) }
