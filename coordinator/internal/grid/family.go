package grid

import (
	"math"
	"slices"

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

func (r *reader) number(name string, d domain) float64 {
	v := r.vars[name]
	r.take(v)
	x, err := v.within(d)
	r.fail(err)
	return x
}

// vector takes a per-coordinate parameter and lists its values in the sweep.
func (r *reader) vector(sweep *pb.Sweep, name string, d domain) *pb.Vector {
	v := r.vars[name]
	x := r.take(v).vector
	if r.err != nil {
		return nil
	}
	switch values := x.message.GetValues(); {
	case !d.holds(x.min) || !d.holds(x.max):
		i := slices.IndexFunc(values, func(x float64) bool { return !d.holds(x) })
		r.fail(v.place().Errorf("%s is %s at i = %d%s; it must be %s", name, format(values[i]), i+1, v.context(), d.text))
	case name == "spectrum" && !positive.holds(x.sum):
		r.fail(v.place().Errorf("the trace of spectrum is %s%s; it must be %s", format(x.sum), v.context(), positive.text))
	case name == "start" && x.min == 0 && x.max == 0:
		r.fail(v.place().Errorf("start is 0 in every coordinate%s, so the chains never differ; give one another value", v.context()))
	case !x.listed:
		x.listed, sweep.Vectors = true, append(sweep.Vectors, x.message)
	}
	return x.message
}

func (r *reader) family(sweep *pb.Sweep) *pb.Family {
	p := &pb.Problem{Experiment: r.file.Experiment, Seed: r.file.Seed, D: uint32(r.number("d", dimensions))}
	f := &pb.Family{Problem: p, Batch: uint32(r.number("batch", batches))}
	if r.table != nil {
		p.Data = r.table.ref
	} else {
		p.Spectrum = r.vector(sweep, "spectrum", nonNegative)
		if p.Laws = r.take(r.vars["law"]).laws; slices.Contains(p.GetLaws(), pb.Law_LAW_TERNARY) {
			p.Kurtosis = r.number("kurtosis", kurtoses)
		}
	}
	if p.GetExperiment() == pb.Experiment_EXPERIMENT_RISK {
		r.training(sweep, f)
	} else {
		f.Start = r.vector(sweep, "start", finite)
		f.Particles = uint32(r.number("particles", swarms))
		f.Epsilon = r.number("epsilon", positive)
	}
	if !r.tuning {
		f.Checkpoints = r.take(r.vars["t"]).checkpoints
	}
	return f
}

// training fills in the parameters that only the risk experiment has.
func (r *reader) training(sweep *pb.Sweep, f *pb.Family) {
	p, sampling := f.GetProblem(), r.vars["sampling"]
	f.Sampling = pb.Sampling(r.take(sampling).number)
	if fresh := f.GetSampling() == pb.Sampling_SAMPLING_FRESH; !fresh {
		p.N = uint32(r.number("n", samples))
		if r.file.Exact && f.GetSampling() != pb.Sampling_SAMPLING_REPLACEMENT {
			r.fail(sampling.place().Errorf("sampling is %s, but exact: true needs samples that are drawn independently; "+
				"use replacement or fresh, or remove exact", sampling.value.item.Text))
		}
	}
	if r.table != nil {
		if n, rows := r.vars["n"], r.table.ref.GetRows(); p.GetN() > rows {
			r.fail(n.place().Errorf("n is %d%s, but the data has %d rows; lower n, or leave it out to use them all", p.GetN(), n.context(), rows))
		}
		return
	}
	p.NoiseSd = r.number("noise_sd", nonNegative)
	if r.vars["wstar"].set() {
		p.Wstar = r.vector(sweep, "wstar", finite)
	} else {
		p.PriorSd = r.number("prior_sd", nonNegative)
	}
}

// rule returns eta, alpha, beta and ridge.
func (r *reader) rule() [4]float64 {
	ridge := r.number("ridge", nonNegative)
	if r.tuning {
		return [4]float64{3: ridge}
	}
	eta, alpha := r.number("eta", positive), r.number("alpha", finite)
	if r.file.Experiment == pb.Experiment_EXPERIMENT_RISK {
		return [4]float64{eta, alpha, r.number("beta", finite), ridge}
	}
	beta := r.number("beta", momenta)
	if growth := eta * (1 + math.Abs(alpha)) * (r.vars["trace"].get().number + ridge); growth > maxGrowth {
		r.fail(r.vars["eta"].place().Errorf("eta*(1+|alpha|)*(trace+ridge) is %s with eta = %s, and the limit is 1e30; lower eta",
			format(growth), format(eta)))
	}
	return [4]float64{eta, alpha, beta, ridge}
}
