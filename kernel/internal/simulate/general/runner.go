package general

import (
	"cmp"
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/observe"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/sample"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simulate/stepping"
	"github.com/sgdsweep/sgdsweep/kernel/internal/update"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// runner has all the trajectories of a path, so that they share the work of laying out their samples.
type runner struct {
	*stepping.Shared
	form     problem.Form
	supply   *supply
	machines []*update.Machine
	blocks   []*block
	// trajectories and places have an entry for each trajectory.
	trajectories []stepping.Trajectory
	places       []place
	// room has a vector for each state of a trajectory that is read.
	room [][]float64
}

type block struct {
	*update.Block
	// states is the number of a trajectory's, and moving counts the trajectories that are not lost.
	states, size, moving int
}

// place is where a trajectory lies.
type place struct {
	*block
	index int
	// lost is set once its result has turned NaN. Its place then holds some other run, which nobody reads.
	lost bool
}

func runners(form problem.Form) func(s *stepping.Shared, rules []int) []stepping.Runner {
	return func(s *stepping.Shared, rules []int) []stepping.Runner {
		r := &runner{Shared: s, form: form}
		var target []float64
		if form == problem.Weights && (s.Scheme == sample.NarrowDraws || s.Scheme == sample.WideDraws) {
			target = s.Dataset.DrawnTarget
		}
		layout, _ := layoutOf(s, len(rules))
		r.supply = newSupply(s, layout, target)
		for len(rules) > 0 {
			count := 1
			for count < len(rules) && shareAMachine(s.Rules[rules[0]], s.Rules[rules[count]]) {
				count++
			}
			r.add(rules[:count])
			rules = rules[count:]
		}
		return []stepping.Runner{r}
	}
}

func shareAMachine(a, b *pb.Rule) bool {
	return a.GetAlpha() == b.GetAlpha() && a.GetBeta() == b.GetBeta() && (a.GetRidge() == 0) == (b.GetRidge() == 0)
}

func (r *runner) compile(rule *pb.Rule, layout update.Layout) *update.Machine {
	ds, f := r.Dataset, r.Family
	setting := update.Setting{
		Layout: layout, Batch: int(f.GetBatch()), Spectrum: ds.Spectrum, Rotation: ds.Rotation,
		Target: ds.Wstar, FullGradient: ds.FullGradient(), Start: ds.Start(f),
		Ridge: rule.GetRidge() != 0, Schedule: f.GetSchedule() != nil, Average: f.GetAverage() != nil,
	}
	if f.GetUpdate() == nil {
		setting.BuiltIn = rule
	}
	target := ds.DrawnTarget
	if r.form == problem.Errors {
		setting.Origin, target = target, nil
	}
	if r.Scheme == sample.GaussianBatches {
		setting.Gaussian = &update.Gaussian{Target: target, NoiseVariance: ds.Noise * ds.Noise}
	}
	return update.Compile(update.Of(f, rule), setting)
}

// add makes a machine for some rules, and the blocks of their trajectories.
func (r *runner) add(rules []int) {
	layout, sharing := layoutOf(r.Shared, len(rules))
	m := r.compile(r.Rules[rules[0]], layout)
	r.machines = append(r.machines, m)
	if m.NeedsSquares && r.supply.squaring == nil {
		r.supply.findSquares()
	}
	for len(r.room) < m.States() {
		r.room = append(r.room, linalg.Vector(layout.D))
	}
	each := layout.PerGroup()
	for some := range slices.Chunk(rules, sharing) {
		all := r.Shared.Trajectories(some)
		slices.SortStableFunc(all, func(a, b stepping.Trajectory) int { // so that a group has one rule
			return cmp.Or(a.Repeat/each-b.Repeat/each, a.Rule-b.Rule)
		})
		for members := range slices.Chunk(all, each*layout.Groups) {
			b := &block{Block: m.NewBlock((len(members) + each - 1) / each), states: m.States(), size: len(members)}
			for i, t := range members {
				b.Picks[i/each], b.DrawnAt[i/each] = r.supply.picks[t.Repeat/each], t.Repeat/each*r.supply.steps
				b.Eta[i/each], b.Ridge[i/each] = r.Rules[t.Rule].GetEta(), r.Rules[t.Rule].GetRidge()
				r.places = append(r.places, place{block: b, index: i})
			}
			r.blocks = append(r.blocks, b)
			r.trajectories = append(r.trajectories, members...)
		}
	}
}

func (r *runner) Trajectories() []stepping.Trajectory { return r.trajectories }

func (r *runner) Reset() {
	for _, d := range r.supply.draws {
		d.start(r.First)
	}
	for _, b := range r.blocks {
		b.Reset()
		b.moving = b.size
	}
	for i := range r.places {
		r.places[i].lost = false
	}
}

func (r *runner) Advance(steps int) {
	most := r.supply.turnTo(r.Factors.Batch)
	for done := 0; done < steps; done += most {
		n := min(steps-done, most)
		at := r.supply.prepare(done, n)
		for _, m := range r.machines {
			m.Prepare(r.Done+uint64(done), n)
		}
		for _, b := range r.blocks {
			if b.moving > 0 {
				b.Run(&r.supply.Samples, at, r.Factors.Schedule[done:][:n], r.Factors.Retain[done:][:n])
			}
		}
	}
}

// result is the state whose risk is reported.
func (r *runner) result(p *place) int {
	if r.Family.GetAverage() != nil {
		return p.states - 1
	}
	return 0
}

// Settle starts a lost trajectory anew, since NaN would send its neighbours' roots down a slower way.
func (r *runner) Settle(i int) (moves bool) {
	p := &r.places[i]
	if p.index == 0 {
		p.Flush()
	}
	if slices.ContainsFunc(p.Read(r.result(p), p.index, r.room[0]), math.IsNaN) {
		r.lose(p)
		p.Restart(p.index)
	}
	return !p.lost
}

func (r *runner) lose(p *place) {
	if !p.lost {
		p.lost = true
		p.moving--
	}
}

func (r *runner) Read(i int, to *observe.Iterate) {
	p := &r.places[i]
	to.States, to.Lag = to.States[:0], nil
	for k := range p.states {
		state := p.Read(k, p.index, r.room[k])
		for j := 0; p.lost && j < len(state); j++ {
			state[j] = math.NaN()
		}
		to.States = append(to.States, state)
	}
	to.Result = r.room[r.result(p)]
}

func (r *runner) Hold(tape *job.Tape, i int) {
	p := &r.places[i]
	for k := 0; i == 0 && k < len(r.supply.draws); k++ {
		r.supply.draws[k].hold(tape)
	}
	lost := p.lost
	tape.Hold(&lost)
	if lost {
		r.lose(p)
	}
	for k := range p.states {
		state := p.Read(k, p.index, r.room[k])
		tape.Hold(state)
		p.Write(k, p.index, state)
	}
}
