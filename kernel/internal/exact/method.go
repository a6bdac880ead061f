package exact

import (
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/linear"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/update"
	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// MethodOf returns a cell's steps as a linear method. Without a dataset it has its shape alone.
func MethodOf(ds *problem.Dataset, f *pb.Family, r *pb.Rule) linear.Method {
	m := builtIn(f, r)
	if u := f.GetUpdate(); u != nil {
		typed := update.Shape(u, program.Analyse(u))
		if ds != nil {
			typed = update.Linear(u, ds.Spectrum, r.GetEta(), f.GetSchedule(), m.HasStart)
		}
		typed.Ridge, typed.HasStart = m.Ridge, m.HasStart
		typed.Constant = typed.Constant && m.Constant
		m = typed
	}
	m.Filling += update.FactorNanoseconds(f) * 1e-9
	if average := f.GetAverage(); average != nil {
		weights := func(state *job.Variables) func() float64 { return update.OneByOne(average, state) }
		return m.Averaged(!program.Varies(average), weights)
	}
	return m
}

// batchesOf starts the sequence of a family's batches.
func batchesOf(f *pb.Family) func(state *job.Variables) func() float64 {
	return func(state *job.Variables) func() float64 {
		if f.GetBatchSchedule() == nil {
			return func() float64 { return float64(f.GetBatch()) }
		}
		return update.OneByOne(f.GetBatchSchedule(), state)
	}
}

// builtIn has the state w, and with momentum its velocity.
func builtIn(f *pb.Family, r *pb.Rule) linear.Method {
	m := linear.Method{Size: 1, Ridge: r.GetRidge(), Constant: !program.Varies(f.GetSchedule())}
	if r.GetAlpha() != 0 || r.GetBeta() != 0 {
		m.Size = 2
	}
	hasStart := f.GetStart() != nil // a closure that read m would move it to the heap
	m.HasStart = hasStart
	m.Rest = []float64{1, 0}[:m.Size]
	m.Start = func(_ []float64, state *job.Variables) func([]linear.Step) {
		factor := update.OneByOne(f.GetSchedule(), state)
		return func(steps []linear.Step) {
			s := steps[0]
			s.A[0], s.B[0], s.C[0], s.O[0] = 1, -r.GetEta()*factor(), 1, 1
			if hasStart {
				s.Initial[0] = 1
			}
			if len(s.B) == 2 {
				s.A[1], s.A[3], s.B[1], s.C[1] = r.GetBeta(), r.GetBeta(), s.B[0], r.GetAlpha()
			}
		}
	}
	return m
}
