package grid

import (
	"errors"
	"slices"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/sweepfile"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// mayChange reports whether v is a batch with a value that reads step.
func (v *variable) mayChange() bool {
	readsStep := func(item *sweepfile.Item) bool { return item.ReadsStep }
	return v.name == "batch" && v.entry != nil && slices.ContainsFunc(v.entry.Items, readsStep)
}

// changingBatch returns the program of the present cell's batch. It is nil unless that has been read and changes.
func (s *scope) changingBatch() *pb.Program { return s.vars["batch"].value.program }

// batch completes the value of a batch that reads step. Its number is the largest up to the last checkpoint, and it
// has a program only if it changes by then.
func (v *variable) batch(out *value) error {
	if v.scope.tuning {
		return v.place().Errorf("batch is %s, but a rule is tuned for one batch; give it a number, "+
			"as with --set grid.batch=8", out.item.Text)
	}
	t := v.scope.vars["t"].get()
	if t.err != nil {
		return t.err
	}
	last := max(t.checkpoints[len(t.checkpoints)-1], 1)
	out.number = 1
	p, err := v.program(out.item)
	if p == nil {
		return err
	}
	prover := &v.scope.prover
	d := v.param.Domain
	if err := prover.Within(p, last, d.Least, d.Most); err != nil {
		return v.rangeError(err, last)
	}
	for most := d.Most; out.number < most; {
		middle := float64(int(out.number+most) / 2)
		err := prover.Within(p, last, d.Least, middle)
		outside, isOutside := errors.AsType[*program.OutsideError](err)
		switch {
		case isOutside:
			out.number = outside.Value
		case err != nil:
			return v.rangeError(err, last)
		default:
			most = middle
		}
	}
	if prover.Within(p, last, out.number, out.number) != nil {
		out.program = p
	}
	return nil
}
