package formula

import (
	"errors"
	"slices"

	"github.com/expr-lang/expr/ast"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

var (
	comparisons = map[string]pb.Operation{
		"<": pb.Operation_OPERATION_LESS, "<=": pb.Operation_OPERATION_LESS_OR_EQUAL,
		">": pb.Operation_OPERATION_LESS, ">=": pb.Operation_OPERATION_LESS_OR_EQUAL,
		"==": pb.Operation_OPERATION_EQUAL, "!=": pb.Operation_OPERATION_EQUAL,
	}
	connectives = map[string]pb.Operation{"and": pb.Operation_OPERATION_MIN, "or": pb.Operation_OPERATION_MAX}
	spellings   = map[string]string{"and": "and", "&&": "and", "or": "or", "||": "or"}
)

func isNot(n *ast.UnaryNode) bool { return n.Operator == "not" || n.Operator == "!" }

// isCondition reports whether a node is a comparison, or one of and, or and not.
func isCondition(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.UnaryNode:
		return isNot(n)
	case *ast.BinaryNode:
		return comparisons[n.Operator] != 0 || spellings[n.Operator] != ""
	}
	return false
}

func test(operation pb.Operation, text string, operands ...*term) *term {
	return &term{operation: operation, text: text, operands: operands, condition: true}
}

func not(t *term) *term { return test(pb.Operation_OPERATION_SUBTRACT, "-", literal(1), t) }

// condition reads what must be one, as in where. A plain number there is more likely a slip than a test for 0.
func (r *reader) condition(node ast.Node) (*term, error) {
	if isCondition(node) {
		return r.logic(node, r.condition)
	}
	if call, ok := node.(*ast.CallNode); ok && call.Callee.String() == "if" {
		return r.truth(node)
	}
	return nil, errors.New("it is not a condition; compare with < <= > >= == != and join with and, or, not")
}

// truth reads any formula, as 1 where it is not 0.
func (r *reader) truth(node ast.Node) (*term, error) {
	t, err := r.number(node)
	if err != nil || t.condition {
		return t, err
	}
	r.noteTest(t)
	return not(test(pb.Operation_OPERATION_EQUAL, "==", t, literal(0))), nil
}

// noteTest lists the comparison with 0 that a term in the place of a condition stands for.
func (r *reader) noteTest(t *term) {
	if !t.condition {
		r.comparisons = append(r.comparisons, Comparison{Operator: "!=", Left: outline(t)})
	}
}

// logic reads a node for which isCondition holds. The operands of and, or and not go to read.
func (r *reader) logic(node ast.Node, read func(ast.Node) (*term, error)) (*term, error) {
	if n, ok := node.(*ast.UnaryNode); ok {
		t, err := read(n.Node)
		return not(t), err
	}
	n := node.(*ast.BinaryNode)
	if word := spellings[n.Operator]; word != "" {
		sides, err := readAll(read, n.Left, n.Right)
		return test(connectives[word], word, sides...), err
	}
	return r.comparison(n)
}

func (r *reader) comparison(n *ast.BinaryNode) (*term, error) {
	// The parser binds not more tightly than >, but people mean not (d > n).
	if left, ok := n.Left.(*ast.UnaryNode); ok && isNot(left) {
		t, err := r.comparison(&ast.BinaryNode{Operator: n.Operator, Left: left.Node, Right: n.Right})
		return not(t), err
	}
	sides, err := readAll(r.number, n.Left, n.Right)
	if err != nil {
		return nil, err
	}
	r.comparisons = append(r.comparisons, Comparison{n.Operator, outline(sides[0]), outline(sides[1])})
	if n.Operator == "!=" {
		return not(test(pb.Operation_OPERATION_EQUAL, "==", sides...)), nil
	}
	t := test(comparisons[n.Operator], n.Operator, sides...)
	t.swapped = n.Operator[0] == '>'
	return t, nil
}

func outline(t *term) Side {
	return Side{Names: t.namesOutsideConditions(nil), Bare: t.operation == input}
}

func (t *term) namesOutsideConditions(list []string) []string {
	switch {
	case t.condition:
		return list
	case t.operation == input && !slices.Contains(list, t.text):
		return append(list, t.text)
	}
	for _, operand := range t.operands {
		list = operand.namesOutsideConditions(list)
	}
	return list
}
