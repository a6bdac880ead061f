package linear

import (
	"math"
	"math/bits"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/summary"
)

const (
	// rowsAtOnce bounds the checkpoints that go through the powers together.
	rowsAtOnce = 4096
	// negligible is where an entry is set to 0, relative to the largest, so that no product is subnormal.
	negligible = 0x1p-500
)

// system is one step of a constant method as a linear map on all the nodes' moments. A node has the upper triangle
// of its second moment S about the rest and, if the step is driven, its mean m, both summed over its coordinates
// with their w*². The last entry is a constant, and is 0 if nothing needs it.
type system struct {
	nodes *nodes
	steps []*shifted
	rest  []float64
	noise Noise
	// own is the number of entries of a node.
	own    int
	driven bool
	// unit is the constant, which is about as large as the moments.
	unit float64
}

func newSystem(m Method, n *nodes, noise Noise) *system {
	steps := m.Steps(len(n.all))
	m.Start(n.variances(), nil)(steps)
	s := &system{nodes: n, rest: m.Rest, noise: noise, own: m.Size * (m.Size + 1) / 2}
	var signal, trace float64
	for j, node := range n.all {
		step := newShifted(m.Size)
		step.set(steps[min(j, len(steps)-1)], node.variance, m.Ridge, m.Rest)
		s.steps = append(s.steps, step)
		s.driven = s.driven || step.ahead != 0 || step.off != 0 || dot(step.drive, step.drive) != 0
		if j < n.feeding {
			signal += node.variance * node.target
			trace += node.variance * node.count
		}
	}
	if s.driven {
		s.own += m.Size
	}
	if s.driven || noise.Labels > 0 {
		s.unit = (signal + noise.Labels) / trace
	}
	return s
}

func (s *system) size() int { return s.own*len(s.nodes.all) + 1 }

// moments is a node's entries, spread out.
type moments struct{ second, mean []float64 }

func (s *system) unpack(entries []float64) moments {
	k := len(s.rest)
	m := moments{make([]float64, k*k), make([]float64, k)}
	for p := range k {
		for q := p; q < k; q++ {
			m.second[p*k+q] = entries[0]
			m.second[q*k+p] = entries[0]
			entries = entries[1:]
		}
	}
	copy(m.mean, entries)
	return m
}

// square returns the sum of (vᵀδ + off)² over a node's coordinates, whose w*² sum to target.
func (m moments) square(v []float64, off, target float64) float64 {
	sum := off * (2*dot(v, m.mean) + off*target)
	for p, x := range v {
		sum += x * dot(v, m.second[p*len(v):])
	}
	return sum
}

// change adds to out what a step adds to the j-th node's entries, but for the noise that the residual brings. It
// returns what the node adds to the residual. one is what the constant entry stands for.
func (s *system) change(out []float64, j int, entries []float64, one float64) (residual float64) {
	k := len(s.rest)
	node, step, m := s.nodes.all[j], s.steps[j], s.unpack(entries)
	target := one * node.target
	ahead := m.square(step.C, step.ahead, target)
	noise := (node.kurtosis - 2) * node.variance * node.variance * ahead / s.noise.Batch
	// left is change·S, and moved the next mean but for the drive.
	left, moved := make([]float64, k*k), make([]float64, k)
	for p := range k {
		row := step.change[p*k:][:k]
		moved[p] = m.mean[p] + dot(row, m.mean)
		for q := range k {
			left[p*k+q] = dot(row, m.second[q*k:])
		}
	}
	f := step.drive
	for p := range k {
		for q := p; q < k; q++ {
			out[0] += left[p*k+q] + left[q*k+p] + dot(left[p*k:][:k], step.change[q*k:]) +
				moved[p]*f[q] + f[p]*moved[q] + target*f[p]*f[q] + step.B[p]*step.B[q]*noise
			out = out[1:]
		}
	}
	for p := range out {
		out[p] += dot(step.change[p*k:][:k], m.mean) + target*f[p]
	}
	if j >= s.nodes.feeding {
		return 0
	}
	return node.variance * ahead
}

// matrix returns the map less the identity. It acts on rows from the right.
func (s *system) matrix() *linalg.Matrix {
	k := len(s.rest)
	// spread is what a unit of residual adds to every entry.
	spread := linalg.Vector(s.size())
	for j, node := range s.nodes.all {
		b, out := s.steps[j].B, spread[j*s.own:][:0]
		for p := range k {
			for _, right := range b[p:] {
				out = append(out, b[p]*right*node.variance*node.count/s.noise.Batch)
			}
		}
	}
	m := linalg.New(s.size(), s.size())
	constant := m.Row(s.size() - 1)
	entries := make([]float64, s.own)
	for j := range s.nodes.all {
		for e := range entries {
			row := m.Row(j*s.own + e)
			entries[e] = 1
			simd.On.Axpy(s.change(row[j*s.own:][:s.own], j, entries, 0), spread, row)
			entries[e] = 0
		}
		if s.unit != 0 {
			simd.On.Axpy(s.change(constant[j*s.own:][:s.own], j, entries, 1/s.unit), spread, constant)
		}
	}
	if s.unit != 0 {
		simd.On.Axpy(s.noise.Labels/s.unit, spread, constant)
	} else {
		constant[s.size()-1] = -1 // or it would set the scale, and a falling risk would underflow
	}
	return m
}

func (s *system) start() []float64 {
	var entries []float64
	for j, node := range s.nodes.all {
		// A coordinate begins at the distance w*·u + (w₀ − w*)·v from the rest. Without a start v is 0.
		u, v := make([]float64, len(s.rest)), s.steps[j].Initial
		for p := range u {
			u[p] = s.steps[j].distance(p, s.rest, 1)
		}
		for p := range u {
			for q := p; q < len(u); q++ {
				entries = append(entries, node.target*u[p]*u[q]+node.cross*(u[p]*v[q]+v[p]*u[q])+node.offset*v[p]*v[q])
			}
		}
		for p := 0; s.driven && p < len(u); p++ {
			entries = append(entries, node.target*u[p]+node.cross*v[p])
		}
	}
	return append(entries, s.unit)
}

func (s *system) risk(entries []float64) (sum float64) {
	one := 0.0
	if s.unit != 0 {
		one = entries[s.size()-1] / s.unit
	}
	for j, node := range s.nodes.all {
		step := s.steps[j]
		sum += node.weight * s.unpack(entries[j*s.own:][:s.own]).square(step.O, step.off, one*node.target) / 2
	}
	return sum
}

// risks fills out with the risk at each of some rising times above 0, and reports whether the pacer let it.
func (s *system) risks(pacer *job.Pacer, times []uint64, out []float64) bool {
	first := 0
	defer pacer.Loops.Keep("rows", func(tape *job.Tape) { tape.Hold(&first) })()
	for ; first < len(times); first += rowsAtOnce {
		if !s.someRisks(pacer, times[first:min(first+rowsAtOnce, len(times))], out[first:]) {
			return false
		}
	}
	return true
}

func (s *system) someRisks(pacer *job.Pacer, times []uint64, out []float64) bool {
	start := s.start()
	exponents := slices.Repeat([]float64{normalise(start)}, len(times))
	states := linalg.New(len(times), s.size())
	for k := range times {
		copy(states.Row(k), start)
	}
	p := newPower(s.matrix())
	bit := 0
	defer pacer.Loops.Keep("squaring", func(tape *job.Tape) {
		tape.Hold(&bit, states.Data, exponents, p.matrix.Data, p.ones, &p.exponent)
	})()
	for bit < bits.Len64(times[len(times)-1]) {
		if bit > 0 && !p.square(pacer) {
			return false
		}
		p.apply(states, exponents, func(k int) bool { return times[k]>>bit&1 == 1 })
		bit++
		if !pacer.CountAtSavePoint(0) {
			return false
		}
	}
	for k := range times {
		out[k] = summary.Ldexp(s.risk(states.Row(k)), exponents[k])
	}
	return true
}

// power is 2^exponent times the sum of a matrix and a diagonal of ones and zeros. An entry of the diagonal is kept
// apart while the matrix's is small: plain powers lose tiny steps, and the identity throughout loses tiny risks.
type power struct {
	matrix, spare *linalg.Matrix
	ones          []float64
	exponent      float64
}

func newPower(change *linalg.Matrix) *power {
	p := &power{matrix: change, spare: linalg.New(change.Rows, change.Rows)}
	p.ones = slices.Repeat([]float64{1}, change.Rows)
	p.tidy()
	return p
}

func (p *power) tidy() {
	huge := largest(p.matrix.Data) > 0x1p200
	for i, one := range p.ones {
		if entry := &p.matrix.Row(i)[i]; huge || math.Abs(*entry) > 0.5 {
			*entry += one
			p.ones[i] = 0
		}
	}
	if slices.Contains(p.ones, 1) {
		flushBelow(p.matrix.Data, negligible)
	} else {
		p.exponent += normalise(p.matrix.Data)
	}
}

func (p *power) square(pacer *job.Pacer) bool {
	const block = 256
	m := p.matrix
	for first := 0; first < m.Rows; first += block {
		rows := min(block, m.Rows-first)
		p.spare.Part(first, rows).Mul(m.Part(first, rows), m)
		if !pacer.Count(rows * m.Rows * m.Rows) {
			return false
		}
	}
	for i, one := range p.ones {
		from, to := m.Row(i), p.spare.Row(i)
		for j, other := range p.ones {
			to[j] += (one + other) * from[j]
		}
	}
	p.matrix, p.spare = p.spare, p.matrix
	p.exponent *= 2
	p.tidy()
	return true
}

// apply multiplies the chosen rows of states by the power. Row k stands for itself times 2^exponents[k].
func (p *power) apply(states *linalg.Matrix, exponents []float64, chosen func(k int) bool) {
	moved := linalg.Product(states, p.matrix)
	for k := range exponents {
		if !chosen(k) {
			continue
		}
		row := states.Row(k)
		for j, one := range p.ones {
			row[j] = moved.Row(k)[j] + one*row[j]
		}
		exponents[k] += p.exponent + normalise(row)
	}
}

func largest(x []float64) (size float64) {
	for _, v := range x {
		if v = math.Abs(v); v > size {
			size = v
		}
	}
	return size
}

// normalise scales x by a power of two so that its largest entry is near 1, and returns the exponent taken out.
func normalise(x []float64) float64 {
	_, e := math.Frexp(largest(x))
	e = max(e, -1000)
	scale := math.Ldexp(1, -e)
	for i := range x {
		x[i] *= scale
	}
	flushBelow(x, negligible)
	return float64(e)
}
