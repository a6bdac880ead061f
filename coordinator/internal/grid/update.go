package grid

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/sweepfile"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// updateKey is all that a compiled update depends on.
type updateKey struct {
	memoKey
	hasStart bool
}

// checkFinite refuses a prepared input that is no finite number.
func (v *variable) checkFinite(uses []string) error {
	for _, name := range uses {
		if _, err := v.scope.vars[name].within(finite); err != nil {
			return err
		}
	}
	return nil
}

// cell describes the present cell to an update or a measure whose inputs are prepared.
func (s *scope) cell(hasStart bool) sweepfile.Cell {
	constant := func(name string) float64 { return s.vars[name].value.number + 0 } // -0 becomes 0
	return sweepfile.Cell{Constant: constant, Batch: s.changingBatch(), HasStart: hasStart}
}

// compileUpdate folds the prepared inputs into an update. It is nil for sgd.
func (v *variable) compileUpdate(item *sweepfile.Item, hasStart bool) (*pb.Update, error) {
	if item.Update == nil {
		return nil, nil
	}
	if err := v.checkFinite(item.Uses); err != nil {
		return nil, err
	}
	m := v.scope.memo
	key := updateKey{v.key(item, item.Uses), hasStart}
	if m.updates[key] == nil {
		u, err := item.Update.Compile(v.scope.cell(hasStart))
		if err != nil {
			return nil, err
		}
		m.updates[key] = u
	}
	return m.updates[key], nil
}

// update takes the update of a family whose checkpoints and start are read. It is nil for sgd and after an error.
func (r *reader) update(v *variable, f *pb.Family) *pb.Update {
	x := r.take(v)
	if r.err != nil || x.update == nil {
		return nil
	}
	r.checkHorizon(v, slices.Max(f.GetCheckpoints()))
	if r.file.Exact {
		r.fail(v.place().Errorf("update is %s, but exact: true is for sgd alone; remove exact, "+
			"without which a linear update still gets exact_risk on fresh samples", x.item.Text))
	}
	if f.GetStart() == nil {
		return x.update
	}
	u, err := v.compileUpdate(x.item, true)
	r.fail(err)
	return u
}

// hasOwnUpdate reports whether the present cell runs another update than sgd.
func (s *scope) hasOwnUpdate() bool {
	v := s.vars["update"]
	return v != nil && v.param.IsUpdate && !s.tuning && v.get().update != nil
}

// statedRule adds to a typed update's rule the tuned parameters that its cell reads. It is nil for sgd.
func (r *reader) statedRule(rule *pb.Rule) *pb.Rule {
	if !r.hasOwnUpdate() {
		return nil
	}
	stated := proto.CloneOf(rule)
	for _, v := range r.parameters {
		if v.param.Tuned && v.bit&r.reads != 0 {
			v.param.SetNumber(stated, v.get().number)
		}
	}
	return stated
}
