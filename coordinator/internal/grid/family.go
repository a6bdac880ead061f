package grid

import (
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/proto/parameter"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// reader takes the parameters of the present cell. It keeps the first error and the names it has read;
// the columns of the other names stay empty.
type reader struct {
	*scope
	reads nameSet
	err   error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) take(v *variable) *value {
	x := v.get()
	r.reads |= x.reads
	r.fail(x.err)
	return x
}

// number takes a parameter that is one number or word.
func (r *reader) number(v *variable) float64 {
	taken := r.take(v)
	if v.param.Words != nil {
		return taken.number
	}
	x, err := v.within(v.param.Domain)
	r.fail(err)
	return x
}

// vector takes a per-coordinate parameter and lists its values in the sweep. It is nil after an error, and
// for a run that starts at 0.
func (r *reader) vector(sweep *pb.Sweep, v *variable) *pb.Vector {
	x := r.take(v).vector
	if r.err != nil {
		return nil
	}
	d := v.param.Domain
	values := x.message.GetValues()
	isZeroStart := v.name == "start" && x.min == 0 && x.max == 0
	switch {
	case !d.Holds(x.min) || !d.Holds(x.max):
		i := slices.IndexFunc(values, func(x float64) bool { return !d.Holds(x) })
		r.fail(v.place().Errorf("%s is %s at i = %d%s; it must be %s",
			v.name, format(values[i]), i+1, v.context(), d.Text))
	case (v.name == "spectrum" || v.name == "test_spectrum") && !traces.Holds(x.sum):
		r.fail(v.place().Errorf("the trace of %s is %s%s; it must be %s, so choose other units",
			v.name, format(x.sum), v.context(), traces.Text))
	case isZeroStart && r.file.Experiment == pb.Experiment_EXPERIMENT_RISK:
		return nil
	case isZeroStart:
		r.fail(v.place().Errorf("start is 0 in every coordinate%s, so the chains never differ; give one another value",
			v.context()))
	case !x.listed:
		x.listed = true
		sweep.Vectors = append(sweep.Vectors, x.message)
	}
	return x.message
}

// family takes the parameters of the problem and the family: first those that every cell has, and then those that
// depend on them.
func (r *reader) family(sweep *pb.Sweep, f *pb.Family) {
	f.Problem.Experiment = r.file.Experiment
	f.Problem.Seed = r.file.Seed
	if r.table != nil {
		f.Problem.D = r.table.d
		f.Problem.Data = r.table.ref
	}
	for _, v := range r.parameters {
		if v.param.Level != parameter.OfRule && v.param.UsedIf == nil {
			r.fill(sweep, f, v)
		}
	}
	for _, v := range r.parameters {
		if v.param.UsedIf != nil && v.param.UsedIf(f) {
			r.fill(sweep, f, v)
		}
	}
	if p := f.GetProblem(); p.GetTestSpectrum() == p.GetSpectrum() { // equal vectors are one message
		p.TestSpectrum = nil
	}
	if batch := r.vars["batch"]; r.err == nil && batch.mayChange() && !r.tuning {
		r.checkHorizon(batch, slices.Max(f.GetCheckpoints()))
		f.BatchSchedule = batch.value.program
	}
	r.checkFeatures(f.GetProblem())
	r.checkTraining(f)
	r.addMeasures(f)
	r.checkEntries(f)
}

// checkFeatures refuses what random features cannot be drawn from.
func (r *reader) checkFeatures(p *pb.Problem) {
	if r.err != nil || !r.file.Features {
		return
	}
	if v := r.vars["latent"]; p.GetLatent() < p.GetD() {
		r.fail(v.place().Errorf("latent is %d%s, below d = %d; the d features are projections of the latent "+
			"coordinates, so raise latent or lower d", p.GetLatent(), v.context(), p.GetD()))
	}
	if v := r.vars["law"]; !slices.Equal(p.GetLaws(), []pb.Law{pb.Law_LAW_GAUSSIAN}) {
		r.fail(v.place().Errorf("law is %s, but random features are exact only for gaussian inputs; "+
			"remove law or model", v.value.item.Text))
	}
}

// fill takes one parameter into a family or its problem.
func (r *reader) fill(sweep *pb.Sweep, f *pb.Family, v *variable) {
	var holder proto.Message = f
	if v.param.Level == parameter.OfProblem {
		holder = f.GetProblem()
	}
	switch {
	case v.param.Optional && !v.set(), r.tuning && v.isTuned():
	case v.name == "t":
		f.Checkpoints = r.take(v).checkpoints
	case v.name == "law":
		f.Problem.Laws = r.take(v).laws
	case v.param.OfStep:
		v.param.SetMessage(holder, r.steps(v, f.GetCheckpoints()))
	case v.param.IsUpdate:
		f.Update = r.update(v, f)
	case v.isVector():
		if vector := r.vector(sweep, v); vector != nil {
			v.param.SetMessage(holder, vector)
		}
	case v.name == "noise_law" && r.take(v).program != nil:
		f.Problem.NoiseFormula = v.value.program
	default:
		v.param.SetNumber(holder, r.number(v))
	}
}

// checkTraining refuses a training set that does not go with the file's settings.
func (r *reader) checkTraining(f *pb.Family) {
	n := f.GetProblem().GetN()
	if r.err != nil || n == 0 {
		return
	}
	v := r.vars["sampling"]
	if r.file.Exact && f.GetSampling() != pb.Sampling_SAMPLING_REPLACEMENT {
		r.fail(v.place().Errorf("sampling is %s, but exact: true needs samples that are drawn independently; "+
			"use replacement or fresh, or remove exact", v.value.item.Text))
	}
	v = r.vars["n"]
	if r.table != nil && n > r.table.ref.GetRows() {
		rows := "rows"
		if r.file.Data.HoldsOut() {
			rows = "rows that are not held out"
		}
		r.fail(v.place().Errorf("n is %d%s, but the data has %d %s; lower n, or leave it out to use them all",
			n, v.context(), r.table.ref.GetRows(), rows))
	}
}

func (r *reader) rule(rule *pb.Rule) {
	own := r.hasOwnUpdate()
	for _, v := range r.parameters {
		if own && (v.name == "alpha" || v.name == "beta") {
			continue // they are constants of the update, if it reads them
		}
		if v.param.Level == parameter.OfRule && (!r.tuning || !v.param.Tuned) {
			v.param.SetNumber(rule, r.number(v))
		}
	}
	if r.err == nil && !r.tuning && r.file.Experiment == pb.Experiment_EXPERIMENT_MIXING {
		r.checkGrowth(rule)
	}
}

// checkGrowth refuses a rule under which a mixing chain could overflow before it is rescaled.
func (r *reader) checkGrowth(rule *pb.Rule) {
	momenta := parameter.Domain{Least: -maxGrowth, Most: maxGrowth, Text: "within the limit of 1e30 either way"}
	_, err := r.vars["beta"].within(momenta)
	r.fail(err)
	growth := rule.GetEta() * (1 + math.Abs(rule.GetAlpha())) * (r.vars["trace"].get().number + rule.GetRidge())
	if growth > maxGrowth {
		r.fail(r.vars["eta"].place().Errorf(
			"eta*(1+|alpha|)*(trace+ridge) is %s with eta = %s, and the limit is 1e30; lower eta",
			format(growth), format(rule.GetEta())))
	}
}
