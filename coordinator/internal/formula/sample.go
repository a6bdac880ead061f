package formula

import (
	"errors"
	"fmt"
	"slices"

	"github.com/expr-lang/expr/ast"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// This file reads the words that are random: draws, and means over the batch.

const mean = pb.Operation_OPERATION_MEAN

// Noise is the dialect of a law of label noise.
var Noise = Dialect{Draws: true}

// law is a function that draws. Its arguments are its parameters, and then d for a vector.
type law struct {
	number, vector pb.Operation
	parameters     int
	// ofNumber and ofVector show how it is called.
	ofNumber, ofVector string
}

var (
	laws = map[string]law{
		"normal":  {pb.Operation_OPERATION_NORMAL, pb.Operation_OPERATION_NORMALS, 0, "normal()", "normal(d)"},
		"uniform": {pb.Operation_OPERATION_UNIFORM, pb.Operation_OPERATION_UNIFORMS, 0, "uniform()", "uniform(d)"},
		"student": {
			pb.Operation_OPERATION_STUDENT, pb.Operation_OPERATION_STUDENTS, 1, "student(df)", "student(df, d)",
		},
	}
	// sampleWords are the names that mean gives a meaning to.
	sampleWords = map[string]pb.Operation{
		"x": pb.Operation_OPERATION_SAMPLE_INPUT, "y": pb.Operation_OPERATION_SAMPLE_LABEL,
	}
)

// IsDraw reports whether a name is that of a function that draws.
func IsDraw(name string) bool { return laws[name].number != 0 }

func (t *term) isDraw() bool { return t.operation != input && IsDraw(t.text) }

// draw reads a call of a law. Its first operand numbers it among the draws of its text.
func (r *reader) draw(name string, nodes []ast.Node) (*term, error) {
	l := laws[name]
	isVector := r.Entries && len(nodes) == l.parameters+1 && nodes[l.parameters].String() == "d"
	switch {
	case !r.Draws && r.Entries:
		return nil, fmt.Errorf("a measure draws nothing, and so has no %s; assign the draw to a name in an update",
			name)
	case !r.Draws:
		return nil, fmt.Errorf("%s is a function of noise_law and of lines under updates alone; here there are %s",
			name, functionList)
	case r.inMean:
		return nil, fmt.Errorf("a mean cannot hold a draw; add %s outside it, or assign it on an earlier line",
			l.ofVector)
	case len(nodes) != l.parameters && !r.Entries:
		return nil, fmt.Errorf("a label's noise is one number; write %s, and scale or shift that", l.ofNumber)
	case len(nodes) != l.parameters && !isVector:
		return nil, fmt.Errorf("write %s for a number or %s for a vector, and scale or shift that",
			l.ofNumber, l.ofVector)
	}
	number := literal(float64(r.FirstDraw + r.draws))
	r.draws++
	parameters, err := readAll(r.number, nodes[:l.parameters]...)
	t := apply(l.number, name, append([]*term{number}, parameters...)...)
	if isVector {
		t.operation = l.vector
	}
	return t, err
}

// mean reads mean(f).
func (r *reader) mean(node ast.Node) (*term, error) {
	if r.inMean {
		return nil, errors.New("a mean cannot hold another; assign the inner one on an earlier line, as in m = mean(x)")
	}
	r.inMean = true
	f, err := r.number(node)
	r.inMean = false
	return apply(mean, "mean", f), err
}

// atPoint reads grad, fullgrad or loss. Inside a mean, grad and loss are those of one sample.
func (r *reader) atPoint(name string, point *term) (*term, error) {
	switch {
	case name == "fullgrad" && point.isPerSample():
		return nil, errors.New("fullgrad cannot be taken at a point that depends on one sample; " +
			"take the mean first, as in fullgrad(mean(...))")
	case name == "fullgrad":
		return apply(pb.Operation_OPERATION_FULL_GRADIENT, name, point), nil
	case name == "grad" && r.inMean:
		return apply(pb.Operation_OPERATION_SAMPLE_GRADIENT, name, point), nil
	case name == "grad":
		return apply(pb.Operation_OPERATION_GRADIENT, name, point), nil
	case r.inMean:
		return apply(pb.Operation_OPERATION_SAMPLE_LOSS, name, point), nil
	}
	return apply(mean, "mean", apply(pb.Operation_OPERATION_SAMPLE_LOSS, name, point)), nil
}

func (t *term) isPerSample() bool {
	return t.operation >= pb.Operation_OPERATION_SAMPLE_INPUT && t.operation <= pb.Operation_OPERATION_SAMPLE_LOSS ||
		t.summand != nil && t.summand.isPerSample() ||
		t.operation != mean && slices.ContainsFunc(t.operands, (*term).isPerSample)
}
