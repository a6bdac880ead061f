package parameter

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Check returns why a sweep cannot be run or stored, with its data if it has any. One that was loaded from a file
// always can.
func Check(sweep *pb.Sweep, data *pb.Data) error {
	switch {
	case len(sweep.GetCells()) == 0:
		return errors.New("the sweep has no cells; make one with coordinator.Load")
	case sweep.GetDatasets() == 0:
		return errors.New("the sweep has 0 datasets; it needs at least 1")
	}
	listed := map[string]bool{}
	for _, v := range sweep.GetVectors() {
		listed[string(v.GetDigest())] = len(v.GetValues()) > 0
	}
	c := checker{sound: map[checkedVector]bool{}, listed: listed, prover: &program.Prover{}}
	for i, f := range sweep.GetFamilies() {
		if err := c.sweepFamily(sweep, f, data); err != nil {
			return fmt.Errorf("family %d of the sweep: %w", i, err)
		}
	}
	for i, cell := range sweep.GetCells() {
		if err := checkCell(sweep, cell); err != nil {
			return fmt.Errorf("cell %d of the sweep: %w", i, err)
		}
	}
	return nil
}

// CheckTask returns why a task cannot be computed.
func CheckTask(task *pb.Task) error {
	if len(task.GetRules()) == 0 || task.GetFirst() > task.GetEnd() {
		return fmt.Errorf("the task has %d rules and the repeats from %d to %d; it needs a rule and a rising range",
			len(task.GetRules()), task.GetFirst(), task.GetEnd())
	}
	for _, r := range task.GetRules() {
		if err := checkRule(r); err != nil {
			return err
		}
	}
	return checker{sound: map[checkedVector]bool{}}.family(task.GetFamily())
}

func checkCell(sweep *pb.Sweep, cell *pb.Cell) error {
	if int(cell.GetFamily()) >= len(sweep.GetFamilies()) {
		return fmt.Errorf("it is of family %d, and there are %d", cell.GetFamily(), len(sweep.GetFamilies()))
	}
	unknown := func(label uint32) bool { return int(label) >= len(sweep.GetLabels()) }
	if len(cell.GetLabels()) != len(sweep.GetColumns()) || slices.ContainsFunc(cell.GetLabels(), unknown) {
		return fmt.Errorf("its labels are %v; it needs one of the sweep's %d for each of %d columns",
			cell.GetLabels(), len(sweep.GetLabels()), len(sweep.GetColumns()))
	}
	return checkRule(cell.GetRule())
}

func checkRule(r *pb.Rule) error {
	fields := fieldsOf(r)
	for _, p := range byLevel[OfRule] {
		if err := p.checkNumber(number(fields.Field(p.index))); err != nil {
			return err
		}
	}
	return nil
}

type checker struct {
	// sound has the vectors that have passed, since many families may share a long one.
	sound map[checkedVector]bool
	// listed has the digests of the sweep's vectors. It is nil for a task.
	listed map[string]bool
	// prover is nil for a task, whose sweep has passed.
	prover *program.Prover
}

type checkedVector struct {
	name   string
	vector *pb.Vector
}

func (c checker) sweepFamily(sweep *pb.Sweep, f *pb.Family, data *pb.Data) error {
	if err := c.family(f); err != nil {
		return err
	}
	if err := c.ranges(f); err != nil {
		return err
	}
	p := f.GetProblem()
	if p.GetExperiment() != sweep.GetExperiment() {
		return fmt.Errorf("its experiment is %v and the sweep's %v", p.GetExperiment(), sweep.GetExperiment())
	}
	values := int(p.GetData().GetRows()+p.GetData().GetTestRows()) * (int(p.GetD()) + 1)
	if p.GetData() != nil && (data.GetD() != p.GetD() || len(data.GetValues()) != values ||
		data.GetTestRows() != p.GetData().GetTestRows()) {
		return fmt.Errorf("it needs data with %d rows of %d inputs; pass the data that was loaded with the sweep",
			p.GetData().GetRows(), p.GetD())
	}
	return nil
}

// ranges checks the programs of a family that is otherwise sound, at every step up to its last checkpoint.
func (c checker) ranges(f *pb.Family) error {
	for _, p := range byLevel[OfFamily] {
		if !p.OfStep || p.in(f).IsNil() {
			continue
		}
		if !p.In(f.GetProblem().GetExperiment()) {
			return fmt.Errorf("it has %s, which belongs to %v", p.Name, p.Only)
		}
		steps := p.in(f).Interface().(*pb.Program)
		if err := c.prover.Within(steps, slices.Max(f.GetCheckpoints()), p.Domain.Least, p.Domain.Most); err != nil {
			return fmt.Errorf("%s must be %s, but %w", p.Name, p.Domain.Text, err)
		}
	}
	return c.batchRange(f)
}

// batchRange checks that a batch which changes is whole, and stays within the family's largest.
func (c checker) batchRange(f *pb.Family) error {
	instructions := f.GetBatchSchedule().GetInstructions()
	if instructions == nil {
		return nil
	}
	if instructions[len(instructions)-1].GetOperation() != pb.Operation_OPERATION_ROUND {
		return errors.New("batch_schedule must end by rounding its value")
	}
	err := c.prover.Within(f.GetBatchSchedule(), slices.Max(f.GetCheckpoints()), 1, float64(f.GetBatch()))
	if err != nil {
		return fmt.Errorf("batch_schedule must be from 1 to batch = %d, but %w", f.GetBatch(), err)
	}
	return nil
}

// checkRiskFields checks the label noise, the start and the changing batch of a family whose parameters are sound.
func checkRiskFields(f *pb.Family) error {
	p := f.GetProblem()
	hasLaw, hasFormula := p.GetNoiseLaw() != 0, p.GetNoiseFormula() != nil
	switch {
	case p.GetExperiment() == mixing && f.GetStart() == nil:
		return errors.New("it has no start, which mixing needs")
	case p.GetExperiment() == mixing && (hasLaw || hasFormula || f.GetBatchSchedule() != nil):
		return errors.New("it has noise_law, noise_formula or batch_schedule, which belong to the risk experiment")
	case hasLaw && hasFormula:
		return errors.New("it has both noise_law and noise_formula; leave one unset")
	case (hasLaw || hasFormula) && (p.GetData() != nil || p.GetLatent() > 0):
		return errors.New("it has a law of label noise, which a problem with data or random features lacks")
	case f.GetStart() == nil && f.GetUpdate().GetWeights()+f.GetMeasures().GetUpdate().GetWeights() > 0:
		return errors.New("its update names its weights, which only a family with a start does")
	case f.GetBatchSchedule() != nil && f.GetBatch() < 2:
		return fmt.Errorf("batch is %d; with a batch_schedule it is the largest batch, and at least 2", f.GetBatch())
	}
	if hasFormula {
		if err := program.CheckNoise(p.GetNoiseFormula()); err != nil {
			return fmt.Errorf("noise_formula: %w", err)
		}
	}
	if f.GetBatchSchedule() != nil {
		if err := program.Check(f.GetBatchSchedule(), 1); err != nil {
			return fmt.Errorf("batch_schedule: %w", err)
		}
	}
	return nil
}

func (c checker) family(f *pb.Family) error {
	problem := f.GetProblem()
	if e := problem.GetExperiment(); e != risk && e != mixing {
		return fmt.Errorf("its experiment is %v; it must be %v or %v", e, risk, mixing)
	}
	for i := range declared {
		p := &declared[i]
		replaced := p.Synthetic && problem.GetData() != nil
		if p.Level == OfRule || replaced || !p.In(problem.GetExperiment()) || p.UsedIf != nil && !p.UsedIf(f) {
			continue
		}
		width := problem.GetD()
		if p.Level == OfProblem {
			width = cmp.Or(problem.GetLatent(), width)
		}
		if err := c.value(p, p.in(f), int(width)); err != nil {
			return err
		}
	}
	if latent := problem.GetLatent(); latent > 0 && (latent < problem.GetD() || problem.GetData() != nil) {
		return fmt.Errorf("latent is %d; it must be at least d = %d, and 0 with data", latent, problem.GetD())
	}
	readsSpectrum := f.GetUpdate() != nil && program.Analyse(f.GetUpdate()).ReadsSpectrum
	if readsSpectrum && (problem.GetData() != nil || problem.GetLatent() > 0) {
		return errors.New("its update reads spectrum, which a problem with data or random features lacks")
	}
	if err := cmp.Or(checkRiskFields(f), checkPrograms(f)); err != nil {
		return err
	}
	times := f.GetCheckpoints()
	for k := 1; k < len(times); k++ {
		if times[k] <= times[k-1] {
			return fmt.Errorf("checkpoint %d follows %d; they must rise", times[k], times[k-1])
		}
	}
	if rows := problem.GetData().GetRows(); problem.GetData() != nil && (rows == 0 || problem.GetN() > rows) {
		return fmt.Errorf("n is %d, but the data has %d rows", problem.GetN(), rows)
	}
	return nil
}

// checkPrograms checks the measures of a family whose parameters are sound, and the coordinates that it names.
func checkPrograms(f *pb.Family) error {
	d, measured := int(f.GetProblem().GetD()), f.GetMeasures().GetUpdate()
	switch {
	case f.GetMeasures() != nil && f.GetProblem().GetExperiment() != risk:
		return errors.New("it has measures, which belong to the risk experiment")
	case (measured != nil) != (f.GetMeasures() != nil && f.GetUpdate() != nil):
		return errors.New("its measures need an update if the family has one, and otherwise none")
	case measured != nil:
		if err := program.CheckUpdate(measured); err != nil {
			return fmt.Errorf("the update with the names that its measures read: %w", err)
		}
	}
	programs := []*pb.Program{f.GetUpdate().GetProgram(), measured.GetProgram()}
	for k, m := range f.GetMeasures().GetMeasures() {
		if m.GetProgram() == nil {
			continue
		}
		if err := program.CheckMeasure(m, measured); err != nil {
			return fmt.Errorf("measure %d: %w", k, err)
		}
		programs = append(programs, m.GetProgram())
	}
	for _, p := range programs {
		if err := program.CheckEntries(p, d); err != nil {
			return err
		}
	}
	return nil
}

// value checks one parameter of a family in d dimensions.
func (c checker) value(p *Parameter, v reflect.Value, d int) error {
	switch {
	case p.Optional && v.IsZero():
		return nil
	case p.isVector:
		return c.vector(p, v.Interface().(*pb.Vector), d)
	case p.IsUpdate:
		if err := program.CheckUpdate(v.Interface().(*pb.Update)); err != nil {
			return fmt.Errorf("%s: %w", p.Name, err)
		}
		return nil
	case p.OfStep:
		if err := program.Check(v.Interface().(*pb.Program), 1); err != nil {
			return fmt.Errorf("%s: %w", p.Name, err)
		}
		return nil
	case v.Kind() != reflect.Slice:
		return p.checkNumber(number(v))
	}
	if n := v.Len(); n == 0 || p.PerCoordinate && n != 1 && n != d {
		return fmt.Errorf("it has %d %s, with d = %d", n, p.field.Name(), d)
	}
	for k := range v.Len() {
		if err := p.checkNumber(number(v.Index(k))); err != nil {
			return err
		}
	}
	return nil
}

func (c checker) vector(p *Parameter, v *pb.Vector, d int) error {
	switch {
	case len(v.GetValues()) != d || len(v.GetDigest()) == 0:
		return fmt.Errorf("%s has %d values; it needs %d and their digest, as from kernel.NewVector",
			p.Name, len(v.GetValues()), d)
	case c.listed != nil && !c.listed[string(v.GetDigest())]:
		return fmt.Errorf("%s is not among the sweep's vectors; list it there with its values", p.Name)
	case c.sound[checkedVector{p.Name, v}]:
		return nil
	}
	for _, x := range v.GetValues() {
		if err := p.checkNumber(x); err != nil {
			return err
		}
	}
	c.sound[checkedVector{p.Name, v}] = true
	return nil
}

func (p *Parameter) checkNumber(x float64) error {
	switch {
	case p.Words == nil && !p.Domain.Holds(x):
		return fmt.Errorf("%s is %v; it must be %s", p.Name, x, p.Domain.Text)
	case p.isUnsetWord(x):
		return fmt.Errorf("%s is set to %s; leave it unset for that", p.Name, p.unsetWord)
	case p.Words != nil && (x < 1 || int(x) > len(p.Words)):
		return fmt.Errorf("%s is number %v of its enum; it must be one of %v", p.Name, x, p.Words)
	}
	return nil
}
