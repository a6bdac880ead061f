package grid

import (
	"errors"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/sweepfile"
	"github.com/sgdsweep/sgdsweep/proto/parameter"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// deriveHorizon makes horizon a whole number of steps. It is the last checkpoint, unless the case has such an axis.
func (s *scope) deriveHorizon() {
	horizon := s.declare("horizon")
	horizon.param.Whole = true
	if horizon.set() {
		return
	}
	t := s.vars["t"]
	horizon.inputs = []*variable{t}
	horizon.derive = func() value {
		of := t.get()
		if of.err != nil {
			return value{err: of.err}
		}
		return value{number: float64(of.checkpoints[len(of.checkpoints)-1]), reads: of.reads}
	}
}

// program compiles a schedule, an average, a batch or a law of noise whose inputs are prepared. It is nil for the
// constant 1.
func (v *variable) program(item *sweepfile.Item) (*pb.Program, error) {
	m := v.scope.memo
	key := v.key(item, item.Uses)
	if p, known := m.programs[key]; known {
		return p, nil
	}
	var b program.Builder
	result, err := item.Formula.Build(&b, func(name string, arguments []program.Value) (program.Value, error) {
		switch {
		case arguments != nil: // ema is the one call
			return b.Apply(pb.Operation_OPERATION_SUBTRACT, b.Constant(1), arguments[0]), nil
		case name == "step" && v.scope.vars[name] == nil:
			return b.Input(0), nil
		case name == "batch" && v.scope.changingBatch() != nil:
			return b.Inline(v.scope.changingBatch(), b.Input(0)), nil
		}
		return b.Constant(v.bind(name)() + 0), nil // -0 becomes 0
	})
	if err != nil {
		return nil, err
	}
	if v.param.Whole {
		result = b.Apply(pb.Operation_OPERATION_ROUND, result)
	}
	if x, known := b.Known(result); known && x == 1 {
		m.programs[key] = nil
		return nil, nil
	}
	p := b.Program(result)
	encoded, err := proto.Marshal(p)
	if err != nil {
		return nil, err
	}
	if m.byEncoding[string(encoded)] == nil {
		m.byEncoding[string(encoded)] = p
	}
	m.programs[key] = m.byEncoding[string(encoded)]
	return m.programs[key], nil
}

// steps takes a schedule or an average, and checks it up to the last checkpoint. It is nil after an error.
func (r *reader) steps(v *variable, checkpoints []uint64) *pb.Program {
	x := r.take(v)
	if r.err != nil {
		return nil
	}
	last := checkpoints[len(checkpoints)-1]
	r.checkHorizon(v, last)
	if r.err != nil || x.program == nil {
		return nil
	}
	p, err := r.inRange(v.scope.memo, rangeCheck{x.program, last, v.param.Domain})
	if err != nil {
		r.fail(v.rangeError(err, last))
	}
	return p
}

// rangeError explains why a program of the step was not shown to stay in its range.
func (v *variable) rangeError(err error, last uint64) error {
	d := v.param.Domain
	if outside, ok := errors.AsType[*program.OutsideError](err); ok {
		return v.place().Errorf("%s is %s at step %d%s; it must be %s, at every step from 1 to t = %d",
			v.name, format(outside.Value), outside.Step, v.context(), d.Text, last)
	}
	bounded := "max(0, min(1, ...))"
	if v.name == "batch" {
		bounded = "max(1, min(64, ...))"
	}
	return v.place().Errorf("%s%s must be %s, up to step %d, and %w; write its bounds out, as in %s, or lower t",
		v.name, v.context(), d.Text, last, err, bounded)
}

// noise compiles a formula of draws whose inputs are prepared.
func (v *variable) noise(item *sweepfile.Item) (*pb.Program, error) {
	if err := v.checkFinite(item.Uses); err != nil {
		return nil, err
	}
	p, err := v.program(item)
	if err != nil {
		return nil, err
	}
	if err := program.CheckNoise(p); err != nil {
		return nil, v.place().Errorf("noise_law%s: %w", v.context(), err)
	}
	return p, nil
}

// roundingSlack is how far a schedule or an average may leave its range, and be clamped to it.
const roundingSlack = 1e-9

// rangeCheck asks whether a program stays in a domain from step 1 to last.
type rangeCheck struct {
	program *pb.Program
	last    uint64
	domain  parameter.Domain
}

// inRange returns the program itself if it stays in its range, since it is part of a cell's identity. One that
// leaves the range by rounding alone comes back clamped.
func (r *reader) inRange(m memo, c rangeCheck) (*pb.Program, error) {
	if p, known := m.clamped[c]; known {
		return p, nil
	}
	err := r.prover.Within(c.program, c.last, c.domain.Least, c.domain.Most)
	if _, outside := errors.AsType[*program.OutsideError](err); !outside {
		return c.program, err
	}
	err = r.prover.Within(c.program, c.last, c.domain.Least-roundingSlack, c.domain.Most+roundingSlack)
	if err != nil {
		return nil, err
	}
	p := followedBy(c.program, pb.Operation_OPERATION_MAX, c.domain.Least)
	m.clamped[c] = followedBy(p, pb.Operation_OPERATION_MIN, c.domain.Most)
	return m.clamped[c], nil
}

// followedBy returns a new program, which applies an operation to the value of p and a number.
func followedBy(p *pb.Program, op pb.Operation, x float64) *pb.Program {
	n := uint32(len(p.GetInstructions()))
	return &pb.Program{Instructions: append(slices.Clone(p.GetInstructions()),
		&pb.Instruction{Operation: pb.Operation_OPERATION_CONSTANT, Number: x},
		&pb.Instruction{Operation: op, Operands: []uint32{n - 1, n}},
	)}
}

// checkHorizon refuses a last checkpoint past the horizon, if v reads that.
func (r *reader) checkHorizon(v *variable, last uint64) {
	h := r.vars["horizon"]
	if h == nil || v.value.reads&h.bit == 0 {
		return
	}
	if horizon := h.get().number; horizon < float64(last) || math.IsNaN(horizon) {
		r.fail(h.place().Errorf("t is %d, past the horizon of %s%s that %s: %s reads; "+
			"raise horizon, or end t there, as in t: horizon",
			last, format(horizon), h.context(), v.name, v.value.item.Text))
	}
}
