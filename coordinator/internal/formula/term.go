package formula

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const (
	functionList = "sqrt, log, log2, log10, exp, cos, abs, min, max, floor, ceil, round, mod, if and sum"

	constant = pb.Operation_OPERATION_CONSTANT
	input    = pb.Operation_OPERATION_INPUT
	choose   = pb.Operation_OPERATION_SELECT
	// dialectCall is a function that only a [Dialect] has.
	dialectCall = pb.Operation_OPERATION_UNSPECIFIED
)

var (
	unary = map[string]pb.Operation{
		"sqrt": pb.Operation_OPERATION_SQRT, "log": pb.Operation_OPERATION_LOG, "log2": pb.Operation_OPERATION_LOG2,
		"log10": pb.Operation_OPERATION_LOG10, "exp": pb.Operation_OPERATION_EXP, "cos": pb.Operation_OPERATION_COS,
		"abs": pb.Operation_OPERATION_ABS, "floor": pb.Operation_OPERATION_FLOOR, "ceil": pb.Operation_OPERATION_CEIL,
		"round": pb.Operation_OPERATION_ROUND,
	}
	variadic  = map[string]pb.Operation{"min": pb.Operation_OPERATION_MIN, "max": pb.Operation_OPERATION_MAX}
	operators = map[string]pb.Operation{
		"+": pb.Operation_OPERATION_ADD, "-": pb.Operation_OPERATION_SUBTRACT, "*": pb.Operation_OPERATION_MULTIPLY,
		"/": pb.Operation_OPERATION_DIVIDE, "^": pb.Operation_OPERATION_POWER, "**": pb.Operation_OPERATION_POWER,
	}
	// others are the remaining functions of every formula, each with its number of arguments.
	others = map[string]int{"sum": 1, "mod": 2, "if": 3}
)

// Reserved reports whether no axis can have the name, because it is a function, a constant or a keyword.
// Files may have axes named cos, sum and mod, which only a bracket makes functions.
func Reserved(name string) bool {
	switch name {
	case "pi", "and", "or", "not", "in", "true", "false", "nil":
		return true
	}
	return unary[name] != 0 && name != "cos" || variadic[name] != 0
}

// term is a constant, a name (an input), or an operation on other terms.
type term struct {
	operation pb.Operation
	// text is the name, the function or the operator.
	text     string
	number   float64
	operands []*term
	// swapped is set where the operation takes its operands in reverse, as < does for a > b.
	swapped bool
	// twice is set where its one operand is both of the operation's, and vector where it gives one.
	twice, vector bool
	// condition is set where it gives 1 or 0.
	condition bool
	// summand is set for the name that stands for a sum.
	summand *term
}

func apply(operation pb.Operation, text string, operands ...*term) *term {
	return &term{operation: operation, text: text, operands: operands}
}

func literal(x float64) *term { return &term{operation: constant, number: x} }

// String writes a number's term so that it reads back the same.
func (t *term) String() string {
	if t.operation == constant {
		return strconv.FormatFloat(t.number, 'g', -1, 64)
	}
	infix := operators[t.text] != 0
	operands := t.operands
	if t.isDraw() {
		operands = operands[1:]
	}
	var parts []string
	for _, operand := range operands {
		part := operand.String()
		if infix && operators[operand.text] != 0 {
			part = "(" + part + ")"
		}
		parts = append(parts, part)
	}
	switch {
	case t.operands == nil:
		return t.text
	case t.operation == entry:
		return "(" + parts[0] + ")[" + parts[1] + "]"
	case comparisons[t.text] != 0, connectives[t.text] != 0:
		return "(" + strings.Join(parts, " "+t.text+" ") + ")"
	case !infix:
		return t.text + "(" + strings.Join(parts, ", ") + ")"
	case len(parts) == 1:
		return t.text + parts[0]
	}
	return strings.Join(parts, t.text)
}

// names appends the names that the list lacks.
func (t *term) names(list []string) []string {
	if t.operation == input && !slices.Contains(list, t.text) {
		return append(list, t.text)
	}
	for _, operand := range t.operands {
		list = operand.names(list)
	}
	return list
}

// reader turns the syntax that formulas allow into terms, and refuses the rest.
type reader struct {
	Dialect
	comparisons []Comparison
	draws       int
	sampleWords []string
	inMean      bool
}

func (r *reader) number(node ast.Node) (*term, error) {
	if isCondition(node) {
		return r.logic(node, r.truth)
	}
	switch n := node.(type) {
	case *ast.IntegerNode:
		return literal(float64(n.Value)), nil
	case *ast.FloatNode:
		return literal(n.Value), nil
	case *ast.IdentifierNode:
		return r.name(n.Value)
	case *ast.StringNode:
		if r.Condition && !strings.Contains(n.Value, "(") {
			return r.name(n.Value)
		}
	case *ast.UnaryNode:
		return r.signed(n)
	case *ast.BinaryNode:
		return r.arithmetic(n)
	case *ast.MemberNode:
		if _, dotted := n.Property.(*ast.StringNode); !dotted {
			return r.entry(n)
		}
	case *ast.BuiltinNode:
		return r.call(n.Name, n.Arguments)
	case *ast.CallNode:
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok {
			return r.call(callee.Value, n.Arguments)
		}
	}
	return nil, errors.New("it is not arithmetic; use numbers, names, + - * / ^ and the functions " + functionList)
}

func (r *reader) name(name string) (*term, error) {
	switch {
	case name == "pi":
		return literal(math.Pi), nil
	case Reserved(name):
		return nil, fmt.Errorf("%s is a function; write %[1]s(...)", name)
	case r.Words[name] != nil:
		return r.Words[name].root, nil
	case r.inMean && sampleWords[name] != 0:
		r.sampleWords = append(r.sampleWords, name)
		return apply(sampleWords[name], name), nil
	}
	return apply(input, name), nil
}

func (r *reader) entry(n *ast.MemberNode) (*term, error) {
	if !r.Entries {
		return nil, errors.New("u[k] is for updates and measures alone; here write sum(if(i == k, u, 0))")
	}
	operands, err := readAll(r.number, n.Node, n.Property)
	return apply(entry, "[]", operands...), err
}

func (r *reader) signed(n *ast.UnaryNode) (*term, error) {
	x, err := r.number(n.Node)
	if err != nil || n.Operator == "+" {
		return x, err
	}
	return apply(pb.Operation_OPERATION_NEGATE, "-", x), nil
}

func readAll(read func(ast.Node) (*term, error), nodes ...ast.Node) (terms []*term, err error) {
	terms = make([]*term, len(nodes))
	for k, node := range nodes {
		if terms[k], err = read(node); err != nil {
			return nil, err
		}
	}
	return terms, nil
}

func (r *reader) arithmetic(n *ast.BinaryNode) (*term, error) {
	if left, ok := n.Left.(*ast.UnaryNode); ok && isNot(left) && !isCondition(left.Node) &&
		(n.Operator == "+" || n.Operator == "-") {
		return nil, fmt.Errorf("it is unclear how far %s reaches; write not (a + b > c), or (a == 0) + b",
			left.Operator)
	}
	sides, err := readAll(r.number, n.Left, n.Right)
	switch {
	case err != nil:
		return nil, err
	case n.Operator == "..":
		return nil, errors.New(".. is not an operator; a range is {from: 1, to: 10, step: 1}")
	case n.Operator == "%":
		return nil, errors.New("the operators are + - * / ^; for the remainder a % b write mod(a, b)")
	case operators[n.Operator] == 0:
		return nil, fmt.Errorf("%s does not give a number; the operators are + - * / ^", n.Operator)
	}
	return apply(operators[n.Operator], n.Operator, sides...), nil
}

func (r *reader) checkCall(name string, arguments int) error {
	wanted := max(r.Calls[name], others[name])
	if unary[name] != 0 {
		wanted = 1
	}
	known := wanted > 0
	switch {
	case variadic[name] != 0 && arguments < 2:
		return fmt.Errorf("%s takes two or more arguments, not %d", name, arguments)
	case variadic[name] != 0, known && arguments == wanted:
		return nil
	case known && wanted == 1:
		return fmt.Errorf("%s takes one argument, not %d", name, arguments)
	case name == "if":
		return fmt.Errorf("if takes 3 arguments, not %d; write if(condition, value, otherwise)", arguments)
	case known:
		return fmt.Errorf("%s takes %d arguments, not %d", name, wanted, arguments)
	case r.Words[name] != nil:
		return fmt.Errorf("%s is a word and takes no arguments; write it alone, or as a factor", name)
	case name == "ln":
		return errors.New("there is no function ln; log is the natural logarithm")
	case name == "ema":
		return errors.New("ema is a function of average alone; write average: ema(0.99)")
	case Update.Calls[name] > 0 && r.Entries:
		return fmt.Errorf("a measure has no batch, and so no %s; write fullgrad(w) or train_loss, "+
			"or a name that an update assigns", name)
	case Update.Calls[name] > Measure.Calls[name]:
		return fmt.Errorf("%s is a function of lines under updates alone; here there are %s", name, functionList)
	case Update.Calls[name] > 0:
		return fmt.Errorf("%s is a function of lines under updates and of measures alone; here there are %s",
			name, functionList)
	}
	functions := slices.Sorted(maps.Keys(r.Calls))
	if r.Draws {
		functions = append(functions, slices.Sorted(maps.Keys(laws))...)
	}
	return fmt.Errorf("there is no function %s; the functions are %s",
		name, strings.Join(append(functions, functionList), ", "))
}

func (r *reader) call(name string, nodes []ast.Node) (*term, error) {
	if IsDraw(name) && r.Words[name] == nil {
		return r.draw(name, nodes)
	}
	if err := r.checkCall(name, len(nodes)); err != nil {
		return nil, err
	}
	if name == "mean" {
		return r.mean(nodes[0])
	}
	drawsBefore := r.draws
	arguments, err := readAll(r.number, nodes...)
	switch {
	case err != nil:
		return nil, err
	case name == "grad", name == "fullgrad", name == "loss":
		return r.atPoint(name, arguments[0])
	case name == "sum" && !r.Entries && r.draws > drawsBefore:
		return nil, errors.New("a sum is a constant of the cell, so it cannot hold a draw; add the draws with +")
	case name == "sum":
		return &term{operation: input, text: "sum(" + arguments[0].String() + ")", summand: arguments[0]}, nil
	case name == "mod":
		return apply(pb.Operation_OPERATION_MOD, name, arguments...), nil
	case name == "if":
		r.noteTest(arguments[0])
		return apply(choose, name, arguments...), nil
	case unary[name] != 0:
		return apply(unary[name], name, arguments...), nil
	case variadic[name] == 0:
		return apply(dialectCall, name, arguments...), nil
	}
	result := arguments[0]
	for _, next := range arguments[1:] {
		result = apply(variadic[name], name, result, next)
	}
	return result, nil
}
