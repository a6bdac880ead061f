package sample

import (
	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/random"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Kind is what a value of the parameter sampling means.
type Kind struct {
	// Independent is set where every sample is drawn anew and uniformly.
	Independent bool
	// Deterministic is set where all repeats get the same samples.
	Deterministic bool
	// HasTrainingSet is unset where the samples come from the whole population.
	HasTrainingSet bool

	newPicker func() picker
	// orderNanoseconds is what a repeat spends on the order of its n rows, if it makes so many picks.
	orderNanoseconds func(n, picks float64) float64
}

var kinds = map[pb.Sampling]Kind{
	pb.Sampling_SAMPLING_FRESH: {Independent: true, newPicker: newUniform, orderNanoseconds: noOrder},
	pb.Sampling_SAMPLING_REPLACEMENT: {
		Independent: true, HasTrainingSet: true, newPicker: newUniform, orderNanoseconds: noOrder,
	},
	pb.Sampling_SAMPLING_RESHUFFLE: {
		HasTrainingSet:   true,
		newPicker:        func() picker { return &epochs{shuffleFirst: true, shuffleLater: true} },
		orderNanoseconds: func(n, picks float64) float64 { return 3 * max(n, picks) },
	},
	pb.Sampling_SAMPLING_SHUFFLE_ONCE: {
		HasTrainingSet:   true,
		newPicker:        func() picker { return &epochs{shuffleFirst: true} },
		orderNanoseconds: func(n, _ float64) float64 { return 3 * n },
	},
	pb.Sampling_SAMPLING_CYCLIC: {
		Deterministic: true, HasTrainingSet: true,
		newPicker:        func() picker { return &epochs{} },
		orderNanoseconds: func(n, _ float64) float64 { return n },
	},
}

// RepeatsAreEqual reports whether nothing in a family with those features is left to chance, once it has its dataset.
func RepeatsAreEqual(f *pb.Family, used feature.Set) bool {
	return KindOf(f).Deterministic && !used.HasAny(feature.Draws)
}

// KindOf describes a family's sampling.
func KindOf(f *pb.Family) Kind { return kinds[f.GetSampling()] }

func noOrder(_, _ float64) float64 { return 0 }

// picker yields the rows that one repeat trains on.
type picker interface {
	Seed(address random.Address, repeat uint64, n uint32)
	Fill(out []uint32)
	Hold(*job.Tape)
}

func newUniform() picker { return &random.Indices{} }

// epochs takes every row once before it takes any again.
type epochs struct {
	shuffleFirst, shuffleLater bool
	stream                     random.Stream
	// order is that of the present epoch, and next the place in it.
	order []uint32
	next  int
}

func (e *epochs) Seed(address random.Address, repeat uint64, n uint32) {
	e.stream = address.Stream(repeat)
	e.order = random.Identity(int(n))
	e.next = 0
	if e.shuffleFirst {
		e.stream.Shuffle(e.order)
	}
}

func (e *epochs) Fill(out []uint32) {
	for len(out) > 0 {
		if e.next == len(e.order) {
			e.next = 0
			if e.shuffleLater {
				e.stream.Shuffle(e.order)
			}
		}
		taken := copy(out, e.order[e.next:])
		out = out[taken:]
		e.next += taken
	}
}

func (e *epochs) Hold(tape *job.Tape) {
	e.stream.Hold(tape)
	tape.Hold(e.order, &e.next)
}

// trainingRows has a picker for each repeat.
type trainingRows struct {
	*Stretch
	address random.Address
	// room is the number of picks in a stretch.
	n, room int
	pickers []picker
}

func newTrainingRows(s *Stretch, ds *problem.Dataset, f *pb.Family, address random.Address, steps int) Source {
	t := &trainingRows{Stretch: s, address: address, n: ds.X.Rows, room: max(steps, int(f.GetBatch()))}
	s.Rows, s.Y, s.Stride = ds.X.Data, ds.Y, ds.X.Stride
	s.allocatePicks(t.room)
	for range s.Picks {
		t.pickers = append(t.pickers, KindOf(f).newPicker())
	}
	return t
}

func (t *trainingRows) Start(first uint64) {
	for i, p := range t.pickers {
		p.Seed(t.address, first+uint64(i), uint32(t.n))
	}
}

func (t *trainingRows) Limit(batch int) int { return t.room / batch }
func (t *trainingRows) CanHold() bool       { return true }

func (t *trainingRows) Fill(steps, batch int) {
	for i, p := range t.pickers {
		p.Fill(t.Picks[i][1:][:steps*batch])
	}
}

func (t *trainingRows) Hold(tape *job.Tape) {
	for _, p := range t.pickers {
		p.Hold(tape)
	}
}
