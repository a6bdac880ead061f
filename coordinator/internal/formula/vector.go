package formula

import (
	"fmt"
	"slices"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const (
	broadcast = pb.Operation_OPERATION_BROADCAST
	entry     = pb.Operation_OPERATION_ENTRY
)

// These are the dialects of the right side of an update's line, and of a measure. Such a formula needs
// [Formula.ExpandSums] and then [Formula.OnVectors].
var (
	Update = Dialect{Entries: true, Draws: true, Calls: map[string]int{
		"grad": 1, "fullgrad": 1, "loss": 1, "mean": 1, "sign": 1, "norm": 1, "dot": 2,
	}}
	Measure = Dialect{Entries: true, Calls: map[string]int{"fullgrad": 1, "sign": 1, "norm": 1, "dot": 2}}
)

// givesVector has the operations whose type does not follow from their operands. All but the draws take vectors.
var givesVector = map[pb.Operation]bool{
	pb.Operation_OPERATION_GRADIENT: true, pb.Operation_OPERATION_FULL_GRADIENT: true,
	pb.Operation_OPERATION_SAMPLE_GRADIENT: true, pb.Operation_OPERATION_SAMPLE_LOSS: false,
	pb.Operation_OPERATION_SAMPLE_INPUT: true, pb.Operation_OPERATION_SAMPLE_LABEL: false,
	pb.Operation_OPERATION_NORMAL: false, pb.Operation_OPERATION_NORMALS: true,
	pb.Operation_OPERATION_UNIFORM: false, pb.Operation_OPERATION_UNIFORMS: true,
	pb.Operation_OPERATION_STUDENT: false, pb.Operation_OPERATION_STUDENTS: true,
}

// ExpandSums turns each sum that is no constant of a cell into a product with the vector of ones. Those are the sums
// that read a name for which varies is true, or use what only a dialect has. The others stay names.
func (f *Formula) ExpandSums(varies func(name string) bool) *Formula {
	root, _ := f.root.expandSums(varies)
	return &Formula{Names: root.names(nil), root: root}
}

func (t *term) expandSums(varies func(name string) bool) (expanded *term, varying bool) {
	if t.summand != nil {
		if summand, varying := t.summand.expandSums(varies); varying {
			return apply(dialectCall, "dot", summand, literal(1)), true
		}
		return t, false
	}
	copied := *t
	copied.operands = nil
	_, hasOwnType := givesVector[t.operation]
	varying = hasOwnType || t.operation == dialectCall || t.operation == entry || t.operation == mean ||
		t.operation == input && varies(t.text)
	for _, operand := range t.operands {
		x, operandVaries := operand.expandSums(varies)
		copied.operands = append(copied.operands, x)
		varying = varying || operandVaries
	}
	return &copied, varying
}

// IsVector reports whether the formula gives a vector, if the names for which vector is true are vectors.
func (f *Formula) IsVector(vector func(name string) bool) bool { return f.root.isVector(vector) }

func (t *term) isVector(vector func(name string) bool) bool {
	switch ownType, hasOwnType := givesVector[t.operation]; {
	case t.operation == input:
		return vector(t.text)
	case hasOwnType:
		return ownType
	case t.operation == entry, t.text == "dot", t.text == "norm":
		return false
	}
	return slices.ContainsFunc(t.operands, func(operand *term) bool { return operand.isVector(vector) })
}

// OnVectors turns the calls of a dialect into operations, for [Formula.Build]. A number that stands where a vector
// belongs goes to every coordinate, and so does the formula's own value if wanted is set.
func (f *Formula) OnVectors(vector func(name string) bool, wanted bool) (*Formula, error) {
	root, err := f.root.onVectors(vector)
	if err != nil {
		return nil, err
	}
	if wanted {
		root = root.spread()
	}
	return &Formula{Names: f.Names, root: root}, nil
}

// spread makes a vector of a number.
func (t *term) spread() *term {
	if t.vector {
		return t
	}
	return &term{operation: broadcast, operands: []*term{t}, vector: true}
}

func (t *term) onVectors(vector func(name string) bool) (*term, error) {
	typed := &term{operation: t.operation, text: t.text, number: t.number, swapped: t.swapped}
	typed.vector = t.operation == input && vector(t.text)
	ownType, hasOwnType := givesVector[t.operation]
	for _, operand := range t.operands {
		x, err := operand.onVectors(vector)
		if err != nil {
			return nil, err
		}
		if t.operation == dialectCall && t.text != "sign" || hasOwnType && !t.isDraw() {
			x = x.spread()
		}
		typed.operands = append(typed.operands, x)
		typed.vector = typed.vector || x.vector
	}
	switch {
	case t.isDraw() && typed.vector:
		return nil, fmt.Errorf("the df of student is %s, a vector; write a number, as in student(3, d)", t.operands[1])
	case hasOwnType:
		typed.vector = ownType
	case t.operands == nil:
	case t.operation == entry:
		return typed.checkEntry(t)
	case t.operation == choose && typed.vector: // a condition that is a constant leaves one branch alone
		typed.operands[1] = typed.operands[1].spread()
		typed.operands[2] = typed.operands[2].spread()
	case t.text == "sign":
		typed.operation = pb.Operation_OPERATION_SIGN
	case t.text == "dot":
		return apply(pb.Operation_OPERATION_DOT, "dot", typed.operands...), nil
	case t.text == "norm":
		square := apply(pb.Operation_OPERATION_DOT, "dot", typed.operands[0])
		square.twice = true
		return apply(pb.Operation_OPERATION_SQRT, "sqrt", square), nil
	}
	return typed, nil
}

// checkEntry checks the types of u[k]. Messages quote the term as it was typed.
func (t *term) checkEntry(asTyped *term) (*term, error) {
	switch u, k := asTyped.operands[0], asTyped.operands[1]; {
	case !t.operands[0].vector:
		return nil, fmt.Errorf("%s is a number, so it has no coordinate %s; remove the square brackets", u, k)
	case t.operands[1].vector:
		return nil, fmt.Errorf("%s is a vector, so it names no coordinate of %s; write one number, as in w[1]", k, u)
	}
	t.vector = false
	return t, nil
}
