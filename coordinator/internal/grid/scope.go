package grid

import (
	"slices"
	"strings"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/formula"
	"github.com/sgdsweep/sgdsweep/coordinator/internal/sweepfile"
	"github.com/sgdsweep/sgdsweep/proto/parameter"
)

// nameSet has one bit for each name in the file, in the file's order.
type nameSet uint64

// A nameSet must have room for every name.
var _ nameSet = 1 << (sweepfile.MaxNames - 1)

// variable is a parameter, a user's axis, or a number derived from them such as trace.
type variable struct {
	name    string
	at      sweepfile.Place
	param   parameter.Parameter // zero unless it is one
	bit     nameSet             // zero unless the file names it
	scope   *scope
	isSum   bool               // its entry is added up over the coordinates
	measure *sweepfile.Measure // set if it stands for one

	// The value comes from entry or from derive. With neither, the variable is not set.
	entry  *sweepfile.Entry
	derive func() value

	inputs []*variable // all that its value may read
	behind nameSet     // itself and its inputs, all the way down
	axes   nameSet     // the axes that can change its value
	linked bool

	choice    int         // on an axis, the index of the present value
	ends      []float64   // in a list with ranges, the number of values up to the end of each item; nil when stale
	followers []*variable // on an axis, the variables that go stale when it moves
	fresh     bool
	value     value
	compiled  map[*sweepfile.Item]formula.Func
	i         int // the coordinate being computed, from 0
}

func (v *variable) set() bool { return v.entry != nil || v.derive != nil }

// isAxis reports whether cells choose among its values. All checkpoints belong to one cell.
func (v *variable) isAxis() bool {
	return v.entry != nil && v.name != "t" && (v.entry.HasRange || len(v.entry.Items) > 1)
}

func (v *variable) isOwn() bool { return v.param.Name == "" && v.bit != 0 }

func (v *variable) isVector() bool { return v.param.PerCoordinate && v.param.Words == nil }

// isTuned reports whether it is one of the parameters that a group ranges over, or that Source.Tuning drops.
func (v *variable) isTuned() bool {
	return v.param.Tuned || v.name == "t" || isMethod(v.param) && v.scope.tuning
}

// isMethod reports whether a parameter is schedule, average or update, which tables show as text.
func isMethod(p parameter.Parameter) bool { return p.OfStep || p.IsUpdate }

func (v *variable) isLabel() bool { return v.name == "label" && v.scope.file.Labelled }

// overCoordinates reports whether its formulas are computed for each i.
func (v *variable) overCoordinates() bool { return v.param.PerCoordinate || v.isSum }

// scope is the grid as one case overrides it.
type scope struct {
	*loader
	at    sweepfile.Place
	vars  map[string]*variable
	order []*variable // the file's names first, in its order
	where *variable   // nil without a condition
	guide *variable   // nil unless the loader has one
	// shown are the user's axes that feed the condition and no parameter, and the label.
	shown []*variable
	axes  []*variable // in the order of walking
	// parameters are those that this sweep has, in the order of their table.
	parameters []*variable
	measures   []*variable
}

func (l *loader) newScope(block sweepfile.Block) (*scope, error) {
	s := &scope{loader: l, at: block.Place, vars: make(map[string]*variable, 32)}
	for k, name := range l.file.Names {
		s.declare(name).bit = 1 << k
	}
	for _, p := range parameter.All() {
		if _, meant := l.file.Parameter(p.Name); meant && p.In(l.file.Experiment) && (l.table == nil || !p.Synthetic) {
			v := s.declare(p.Name)
			v.entry = l.defaults[p.Name]
			s.parameters = append(s.parameters, v)
		}
	}
	for _, e := range slices.Concat(l.file.Grid.Entries, block.Entries) {
		s.vars[e.Name].entry = e
		s.vars[e.Name].at = e.Place
	}
	if w := l.file.Where; w != nil {
		s.where = &variable{name: "where", at: w.Place, scope: s}
		s.where.entry = &sweepfile.Entry{Place: w.Place, Items: []*sweepfile.Item{w}, Uses: w.Uses}
		s.order = append(s.order, s.where)
	}
	if g := l.guide; g != nil {
		s.guide = &variable{name: "guides", at: g.Place, scope: s}
		s.guide.entry = &sweepfile.Entry{Place: g.Place, Items: []*sweepfile.Item{g}, Uses: g.Uses}
		s.order = append(s.order, s.guide)
	}
	s.declareMeasures()
	if err := s.declareSums(); err != nil {
		return nil, err
	}
	s.deriveRest()
	if l.file.HasSteps() || s.measures != nil && s.vars["horizon"] == nil {
		s.deriveHorizon()
	}
	if err := s.checkRequired(); err != nil {
		return nil, err
	}
	if err := s.linkAll(); err != nil {
		return nil, err
	}
	return s, s.checkWords()
}

func (s *scope) declare(name string) *variable {
	if s.vars[name] == nil {
		p, _ := s.file.Parameter(name)
		s.vars[name] = &variable{name: name, at: s.at, param: p, scope: s}
		s.order = append(s.order, s.vars[name])
	}
	return s.vars[name]
}

// width is the variable that counts the coordinates: d, or with random features latent.
func (s *scope) width() *variable {
	if s.file.Features {
		return s.vars["latent"]
	}
	return s.vars["d"]
}

// width counts the coordinates of v. Those of start are the learner's own.
func (v *variable) width() *variable {
	if v.name == "start" {
		return v.scope.vars["d"]
	}
	return v.scope.width()
}

// deriveRest defines the variables that follow from the data or from other variables.
func (s *scope) deriveRest() {
	d, trace, lmax, lmin := s.declare("d"), s.declare("trace"), s.declare("lmax"), s.declare("lmin")
	if t := s.table; t != nil {
		d.derive = func() value { return value{number: float64(t.d)} }
		trace.derive = func() value { return value{number: t.trace} }
		lmax.derive = func() value { x, _ := t.extremes(); return value{number: x} }
		lmin.derive = func() value { _, x := t.extremes(); return value{number: x} }
		allRows := func() value { return value{number: float64(t.ref.GetRows())} }
		if n := s.vars["n"]; n != nil && !n.set() {
			n.derive = allRows
		}
		if s.vars["rows"] == nil {
			s.declare("rows").derive = allRows
		}
		return
	}
	spectrum := s.vars["spectrum"]
	summary := func(v *variable, pick func(*vector) float64) {
		v.inputs = []*variable{spectrum}
		v.derive = func() value {
			of := spectrum.get()
			if of.err != nil {
				return value{err: of.err}
			}
			return value{number: pick(of.vector), reads: of.reads}
		}
	}
	summary(trace, func(x *vector) float64 { return x.sum })
	summary(lmax, func(x *vector) float64 { return x.max })
	summary(lmin, func(x *vector) float64 { return x.min })
	if !s.width().set() {
		s.deriveDimension(s.width())
	}
}

// deriveDimension takes d, or latent, from the length of an each list. It depends on which list is chosen and
// not on the values, so they may use d in turn.
func (s *scope) deriveDimension(d *variable) {
	var sources []*variable
	for _, v := range s.order {
		if v.entry != nil && v.entry.HasEach && v.width() == d {
			sources = append(sources, v)
			if v.isAxis() {
				d.axes |= v.bit
			}
			for _, name := range v.entry.RangeUses { // they decide which item a choice falls on
				if in := s.vars[name]; in != nil {
					d.inputs = append(d.inputs, in)
				}
			}
		}
	}
	if sources == nil {
		return
	}
	d.derive = func() value {
		for _, v := range sources {
			if item, _ := v.chosen(); item.Each != nil {
				return value{number: float64(len(item.Each))}
			}
		}
		return value{err: d.unset()}
	}
}

func (v *variable) unset() error {
	example := map[string]string{
		"eta":    "the step size, as in eta: 0.1",
		"t":      "the checkpoints, as in t: [10, 100, 1000]",
		"d":      "the dimension, as in d: 100",
		"n":      "the number of training samples, as in n: 100",
		"latent": "the number of coordinates that the d features are projected from, as in latent: 4*d",
	}[v.name]
	if example == "" {
		example = "it a value in the grid or in this case"
	}
	return v.at.Errorf("%s is missing; give %s", v.name, example)
}

func (s *scope) checkRequired() error {
	for _, name := range []string{"eta", "t", "d", s.width().name} {
		if v := s.vars[name]; !v.set() && (!s.tuning || !v.isTuned()) {
			return v.unset()
		}
	}
	return nil
}

// linkAll links the variables and orders the axes that matter to this case.
func (s *scope) linkAll() error {
	var fed, moving nameSet
	for _, v := range s.order {
		if err := s.link(v, nil); err != nil {
			return err
		}
		if v.param.Name != "" {
			fed |= v.behind
		}
		if v == s.where || v.measure != nil || v.param.Name != "" && (!s.tuning || !v.isTuned()) {
			moving |= v.axes
		}
	}
	for _, v := range s.order {
		if v.param.Level == parameter.OfProblem || v.param.PerCoordinate {
			if rule := v.ruleBehind(); rule != nil {
				return v.at.Errorf("%s depends on %s, a parameter of the update rule, "+
					"so the rule would change with the problem; "+
					"give the axis another name, such as r", v.name, rule.name)
			}
		}
		if v.isLabel() && v.set() || v.isOwn() && s.where != nil && v.bit&s.where.behind&^fed != 0 {
			s.shown = append(s.shown, v)
		}
	}
	s.addAxes(moving)
	return nil
}

// ruleBehind returns a tuned parameter if v depends on one, even at its default.
func (v *variable) ruleBehind() *variable {
	seen := map[*variable]bool{}
	for queue := slices.Clone(v.inputs); len(queue) > 0; queue = queue[1:] {
		if in := queue[0]; in.param.Tuned {
			return in
		} else if !seen[in] {
			seen[in] = true
			queue = append(queue, in.inputs...)
		}
	}
	return nil
}

func (s *scope) link(v *variable, path []*variable) error {
	if v.linked {
		return nil
	}
	if k := slices.Index(path, v); k >= 0 {
		return cycleError(append(path[k:], v))
	}
	if v.entry != nil {
		for _, name := range v.entry.Uses {
			in, err := s.resolve(v, name)
			if err != nil {
				return err
			}
			if in != nil {
				v.inputs = append(v.inputs, in)
			}
		}
		if v.overCoordinates() {
			v.inputs = append(v.inputs, v.width())
		}
	}
	v.behind = v.bit
	if v.isAxis() {
		v.axes |= v.bit
	}
	for _, in := range v.inputs {
		if err := s.link(in, append(path, v)); err != nil {
			return err
		}
		v.behind, v.axes = v.behind|in.behind, v.axes|in.axes
	}
	if t := s.vars["t"]; v.mayChange() { // its largest value follows t, though it is no formula of t
		if err := s.link(t, append(path, v)); err != nil {
			return err
		}
		v.axes |= t.axes
	}
	v.linked = true
	return nil
}

func cycleError(cycle []*variable) error {
	names := make([]string, len(cycle))
	for k, v := range cycle {
		names[k] = v.name
	}
	typed := slices.IndexFunc(cycle, func(v *variable) bool { return v.bit != 0 })
	return cycle[max(typed, 0)].at.Errorf("the formulas form a cycle, %s; give one of them a number",
		strings.Join(names, " -> "))
}
