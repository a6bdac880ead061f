package mixing

import (
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/lanes"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/random"
	"github.com/sgdsweep/sgdsweep/kernel/internal/recur"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/summary"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// swarm is one repeat of one rule: n chains that are resampled by weight, so that the rare paths
// which carry the mean square stay in the sample. Lanes past n hold zeros.
type swarm struct {
	*lanes.Chains
	n, d int
	form [][3]float64
	// The mean square is factor times that of the chains.
	factor simd.Moment
	stream random.Stream
	// from is the weighted level at t_from.
	from simd.Moment
	*workspace
}

// workspace is shared by the swarms of a task.
type workspace struct {
	weights, ones, copied []float64
	euclidean             [][3]float64
}

func simulateParticles(pacer *job.Pacer, p *problem.Population, task *pb.Task, tree *summary.Tree) {
	f := task.GetFamily()
	n := int(f.GetParticles())
	d := len(p.Spectrum)
	batch := int(f.GetBatch())
	times := f.GetCheckpoints()
	tiles := (n + simd.Lanes - 1) / simd.Lanes
	sampler := p.Sampler(tiles * batch)
	perStep := tiles * batch * simd.Lanes
	shared := &workspace{
		weights: simd.Floats(tiles * simd.Lanes), ones: slices.Repeat([]float64{1}, tiles*simd.Lanes),
		copied: make([]float64, 2*d*tiles*simd.Lanes), euclidean: slices.Repeat([][3]float64{{2, -2, 1}}, d),
	}
	swarms := make([]swarm, len(task.GetRules()))
	for i, r := range task.GetRules() {
		s := &swarms[i]
		*s = swarm{
			Chains: lanes.New(sampler, slices.Repeat([]*pb.Rule{r}, tiles), d, batch), n: n, d: d,
			workspace: shared,
		}
		s.form = shared.lyapunovForm(recur.Modes(r, p.Spectrum))
		for k := range s.Tiles {
			s.Tiles[k].Offset = k * batch * simd.Lanes
		}
	}
	v, exponent := start(p, f)
	from, _ := window(times)
	draws := random.At(f.GetProblem(), 0, random.Particles)
	choices := random.At(f.GetProblem(), 0, random.Resampling)
	for tree.End() < task.GetEnd() {
		sampler.Seed(draws, tree.End()*simd.Lanes)
		for i := range swarms {
			swarms[i].reset(v, exponent, choices.Stream(tree.End()))
		}
		out := tree.Scratch()
		t := uint64(0)
		used := sampler.Stride
		k := 0
		end := pacer.Loops.Keep("particles", func(tape *job.Tape) {
			tape.Hold(&k, &t, &used, out.Floats())
			sampler.Hold(tape)
			for i := range swarms {
				swarms[i].hold(tape)
			}
		})
		for ; k < len(times); k++ {
			for t < times[k] {
				if used == sampler.Stride {
					sampler.Next()
					used = 0
				}
				for i := range swarms {
					swarms[i].step(sampler.X[used:])
				}
				used += perStep
				t++
				if !pacer.CountAtSavePoint(16 * perStep * d * (len(swarms) + 2)) {
					return
				}
			}
			for i := range swarms {
				s := &swarms[i]
				out.Set(k*len(swarms)+i, s.level(s.euclidean))
				if k == from {
					s.from = s.level(s.form)
				}
				if k == len(times)-1 {
					out.Set(len(times)*len(swarms)+i, simd.Rate(s.from, s.level(s.form), span(times)))
				}
			}
		}
		end()
		tree.Add(1, out)
	}
}

func (s *swarm) hold(tape *job.Tape) {
	s.Hold(tape)
	s.stream.Hold(tape)
	tape.Hold(&s.factor, &s.from)
}

// lyapunovForm returns the weight uᵀMu in terms of v and m, where M = I + ĀᵀMĀ is the distance that
// the mean step has still to cover. With momentum it varies far less than the Euclidean distance,
// which serves where the mean step does not contract.
func (w *workspace) lyapunovForm(modes []recur.Mode) [][3]float64 {
	form := make([][3]float64, len(modes))
	for j, m := range modes {
		p, q := m.Companion()
		a := 2 * (1 - q) / ((1 + q) * m.H * (1 - q + p))
		if m.Radius() >= 1 || !(a > 0 && a < 1e30) {
			return w.euclidean
		}
		b := p * q * a / (1 - q)
		c := 1 + q*q*a
		form[j] = [3]float64{a + 2*b + c, -2 * (b + c), c}
	}
	return form
}

func (s *swarm) reset(v []float64, exponent float64, stream random.Stream) {
	s.Reset(v, 0)
	last := s.Tiles[len(s.Tiles)-1].State
	for j := range s.d {
		clear(last[2*j*simd.Lanes:][(s.n-1)%simd.Lanes+1 : simd.Lanes])
	}
	s.factor = simd.Sample(1, 2*exponent)
	s.stream = stream
}

// weigh fills the weights and returns their sum.
func (s *swarm) weigh(form [][3]float64) float64 {
	simd.On.Weigh(s.Tiles, form, s.weights)
	return simd.On.Dot(s.weights, s.ones)
}

// level estimates the mean of a quadratic form.
func (s *swarm) level(form [][3]float64) simd.Moment {
	return simd.Sample(s.factor.Mean*s.weigh(form)/float64(s.n), s.factor.Exponent)
}

func (s *swarm) step(x []float64) {
	s.Samples.X = x
	s.Step(&s.Samples, s.Tiles, 1)
	sum := s.weigh(s.form)
	if sum*sum < float64(s.n)/2*simd.On.Dot(s.weights, s.weights) {
		s.resample(sum)
	} else if _, e := math.Frexp(sum); e < -64 || e > 64 {
		scale := math.Ldexp(1, -e/2)
		for _, tile := range s.Tiles {
			for i := range tile.State {
				tile.State[i] *= scale
			}
		}
		s.factor.Exponent += float64(2 * (e / 2))
	}
}

// resample draws n survivors systematically and gives each the weight 1.
func (s *swarm) resample(sum float64) {
	size := 2 * s.d * simd.Lanes
	mean := sum / float64(s.n)
	for k, tile := range s.Tiles {
		copy(s.copied[k*size:], tile.State)
	}
	last := s.n - 1
	for s.weights[last] <= 0 {
		last--
	}
	offset := s.stream.Float()
	source := 0
	reached := s.weights[0]
	for i := range s.n {
		for reached <= (float64(i)+offset)*mean && source < last {
			source++
			reached += s.weights[source]
		}
		scale := 1 / math.Sqrt(s.weights[source])
		to := s.Tiles[i/simd.Lanes].State[i%simd.Lanes:]
		from := s.copied[source/simd.Lanes*size+source%simd.Lanes:]
		for j := 0; j < size; j += simd.Lanes {
			to[j] = scale * from[j]
		}
	}
	s.factor = simd.Sample(s.factor.Mean*mean, s.factor.Exponent)
}
