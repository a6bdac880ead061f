package grid

import (
	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/sweepfile"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// compileUpdate folds the prepared inputs into an update. It is nil for sgd.
func (v *variable) compileUpdate(item *sweepfile.Item) (*pb.Update, error) {
	if item.Update == nil {
		return nil, nil
	}
	for _, name := range item.Uses {
		if _, err := v.scope.vars[name].within(finite); err != nil {
			return nil, err
		}
	}
	m := v.scope.memo
	key := v.key(item, item.Uses)
	if m.updates[key] == nil {
		u, err := item.Update.Compile(func(name string) float64 { return v.bind(name)() + 0 }) // -0 becomes 0
		if err != nil {
			return nil, err
		}
		m.updates[key] = u
	}
	return m.updates[key], nil
}

// update takes the update of a cell with the given checkpoints. It is nil for sgd and after an error.
func (r *reader) update(v *variable, checkpoints []uint64) *pb.Update {
	x := r.take(v)
	if r.err != nil || x.update == nil {
		return nil
	}
	r.checkHorizon(v, checkpoints[len(checkpoints)-1])
	if r.file.Exact {
		r.fail(v.place().Errorf("update is %s, but exact: true is for sgd alone; remove exact, "+
			"without which a linear update still gets exact_risk on fresh samples", x.item.Text))
	}
	return x.update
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
