// Package update runs updates: those that users type, and the built-in rule.
//
// [Compile] turns one into a [Machine]: a list of instructions, each of which is one SIMD loop over a [Block] of
// trajectories. [Linear] runs a linear one on unit vectors instead, which gives the matrices of its exact values.
package update

import (
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
)

// Machine takes the steps of an update. It serves any number of blocks, one at a time.
type Machine struct {
	Layout
	// NeedsSquares is set if the update takes the norm of a sample.
	NeedsSquares bool
	shape        simd.Shape
	// ofBlock are the instructions that depend on the rules alone, ofStep those that depend on the step alone, and
	// always the rest.
	ofBlock, ofStep, always []instruction
	// tabulated are the results of ofStep that other instructions read. table has their values at the first steps,
	// for later repeats, and then at the steps of the last [Machine.Prepare], which start at prepared.
	tabulated []*simd.Register
	table     []float64
	prepared  int
	// These are set from outside.
	step, schedule, retain, eta, ridge, share *simd.Register
	// skipping is set during a pass over the batch that no trajectory needs.
	skipping bool
	// t counts the steps of the present run that have been taken.
	t int
	// row has the sample that each group is at. It is the one at that place in the lists of the block's picks.
	row     *simd.Register
	at      int
	block   *Block
	samples *Samples
	states  []state
	// swapped are the states that do not change in place.
	swapped []state
	alone   *alone
}

type instruction struct {
	kernel simd.Kernel
	role   role
	// readOnce is set if it gives a vector that one instruction reads, and that is not kept.
	readOnce bool
	// parts are the instructions that a fused one takes.
	parts []simd.Instruction
	simd.Instruction
}

// state has the registers that it is read from and left in, which may be the same.
type state struct {
	old, next *simd.Register
	vector    bool
	// start is nil for zeros.
	start []float64
}

// Samples are those of some steps, in the layout of the machine.
type Samples struct {
	// Rows has their inputs and labels. With Gaussian batches the labels are only their noise, and Chi has χ² draws.
	Rows simd.Register
	Chi  []float64
	// Batch is that of the steps, and RowsPerStep the number of picks that each uses up.
	Batch, RowsPerStep int
	// Draws has an entry for each instruction of the update. That of a draw has its values at the prepared steps,
	// one step after another for each repeat, or across the lanes for each eight. A number takes eight values.
	Draws []simd.Register
	// LessSquares has −‖x‖² of each row, laid out as the labels are, if [Machine.NeedsSquares].
	LessSquares []float64
}

// Block is the trajectories that take their steps together.
type Block struct {
	// Picks has a list for each group: the rows of its coming steps.
	Picks [][]uint32
	// DrawnAt has for each group the place of its first step among those of [Samples.Draws].
	DrawnAt []int
	// Eta and Ridge have a number for each group.
	Eta, Ridge []float64

	machine *Machine
	states  [][]float64
}

// NewBlock returns one of so many groups, at most those of the layout. It has yet to be reset.
func (m *Machine) NewBlock(groups int) *Block {
	b := &Block{machine: m, Picks: make([][]uint32, groups), DrawnAt: make([]int, groups)}
	b.Eta, b.Ridge = make([]float64, groups), make([]float64, groups)
	for _, s := range m.states {
		b.states = append(b.states, simd.Floats(m.Groups*s.old.Stride))
	}
	return b
}

// mostTabulated bounds the numbers that a machine remembers for later repeats.
const mostTabulated = 1 << 17

// Prepare turns to so many steps after the first done, for all blocks.
func (m *Machine) Prepare(done uint64, steps int) {
	n := len(m.tabulated)
	if n == 0 {
		return
	}
	remembered := uint64(mostTabulated / n)
	m.table = m.table[:min(len(m.table), n*int(remembered))]
	tabulate := func(from, to uint64) {
		for step := from + 1; step <= to; step++ {
			setNumber(m.step, 0, float64(step))
			m.execute(m.ofStep)
			for _, r := range m.tabulated {
				m.table = append(m.table, r.Data[0])
			}
		}
	}
	end := done + uint64(steps)
	tabulate(uint64(len(m.table)/n), min(end, remembered))
	tabulate(max(done, remembered), end)
	m.prepared = n * int(min(done, remembered))
}

func setNumber(r *simd.Register, group int, x float64) {
	n := r.Number(group)
	n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7] = x, x, x, x, x, x, x, x
}

func (m *Machine) execute(list []instruction) {
	shape := &m.shape
	for i := range list {
		in := &list[i]
		in.kernel(&in.Instruction, shape)
	}
}

// Run takes the prepared steps, with a schedule and a 1 − ρ for each. The first reads the picks from that place on.
func (b *Block) Run(samples *Samples, first int, schedule, retain []float64) {
	m := b.machine
	if m.alone != nil && len(b.Picks) == 1 {
		m.alone.run(b, &samples.Rows, first, schedule, retain)
		return
	}
	m.block, m.samples, m.shape.Groups = b, samples, len(b.Picks)
	m.row.Data, m.row.Stride, m.row.Labels = samples.Rows.Data, samples.Rows.Stride, samples.Rows.Labels
	for g := range b.Picks {
		setNumber(m.eta, g, b.Eta[g])
		setNumber(m.ridge, g, b.Ridge[g])
		if m.OneRule {
			break
		}
	}
	for k, s := range m.states {
		s.old.Data = b.states[k]
	}
	if m.share != nil {
		setNumber(m.share, 0, 1/float64(samples.Batch))
	}
	m.execute(m.ofBlock)
	table := m.table[m.prepared:]
	for t := range schedule {
		if m.schedule != nil {
			setNumber(m.schedule, 0, schedule[t])
		}
		if m.retain != nil {
			setNumber(m.retain, 0, retain[t])
		}
		for k, r := range m.tabulated {
			setNumber(r, 0, table[t*len(m.tabulated)+k])
		}
		m.t, m.at = t, first+t*samples.RowsPerStep
		m.turnTo(m.at)
		m.execute(m.always)
		for _, s := range m.swapped {
			s.old.Data, s.next.Data = s.next.Data, s.old.Data
		}
	}
	for k, s := range m.states {
		b.states[k] = s.old.Data
	}
}

// turnTo points each group at the row at that place in its picks.
func (m *Machine) turnTo(at int) {
	lists := m.block.Picks
	present := m.row.Picks[:len(lists)]
	for g := range lists {
		present[g] = lists[g][at]
	}
}

// States is the number of a trajectory's: the update's own, and then any average.
func (m *Machine) States() int { return len(m.states) }

// place returns the memory from the first entry of a trajectory's state on, and the entries' distance and number.
func (b *Block) place(state, trajectory int) (data []float64, step, count int) {
	m := b.machine
	s := &m.states[state]
	data = b.states[state][trajectory/m.PerGroup()*s.old.Stride+trajectory%m.PerGroup():]
	switch {
	case s.vector:
		return data, m.PerGroup(), m.D
	case m.Across:
		return data, 1, 1
	}
	return data, 1, simd.Unit
}

// Read copies a trajectory's state into room, and returns that part of it. A number has one entry.
func (b *Block) Read(state, trajectory int, room []float64) []float64 {
	data, step, count := b.place(state, trajectory)
	if !b.machine.states[state].vector {
		count = 1
	}
	if step == 1 {
		return room[:copy(room, data[:count])]
	}
	for j := range room[:count] {
		room[j] = data[j*step]
	}
	return room[:count]
}

// Write is the inverse of [Block.Read].
func (b *Block) Write(state, trajectory int, values []float64) {
	data, step, count := b.place(state, trajectory)
	if step == 1 && len(values) >= count {
		copy(data, values[:count])
		return
	}
	for j := range count {
		data[j*step] = values[min(j, len(values)-1)]
	}
}

// Reset puts every trajectory at its start.
func (b *Block) Reset() {
	for k, s := range b.machine.states {
		clear(b.states[k])
		for group := range slices.Chunk(b.states[k], s.old.Stride) {
			copy(group, s.start)
		}
	}
}

// Restart sets a trajectory's states to 0.
func (b *Block) Restart(trajectory int) {
	for k := range b.states {
		b.Write(k, trajectory, []float64{0})
	}
}

// Flush sets to 0 what has decayed so far that it will soon be subnormal, and slow.
func (b *Block) Flush() {
	for _, values := range b.states {
		for j, v := range values {
			if math.Abs(v) < 0x1p-900 {
				values[j] = 0
			}
		}
	}
}
