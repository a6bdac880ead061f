package linear

import (
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
)

// flushPeriod is how often, in steps, moments that are about to turn subnormal are set to 0.
const flushPeriod = 256

// walk takes a method's steps one by one on some nodes: their means, and their covariances if it has any.
type walk struct {
	Method
	// groups has the feeding nodes, and then any others. Each starts a new block of the kernel.
	groups []simd.Nodes
	// feeding counts the nodes of the first group.
	feeding int
	// undriven is set if those of the second group have w* = 0.
	undriven bool
	nodes    []walked
	t        uint64
	// batch is the one that the kernel has, and nextBatch is nil unless it changes.
	batch     float64
	nextBatch func() float64
	// taken is the latest update, and coming the next.
	taken, coming []Step
	next          func([]Step)
	nextState     job.Variables
	// labels is the variance of the labels' noise, and residual that of the next gradient's residual.
	labels, residual float64
	// overflowed is set once no mean is finite that could matter.
	overflowed bool
	// probe is the greatest of a shallow level's lumped nodes, or -1. outgrown is set once that has moved.
	probe    int
	outgrown bool
}

// walked is a node as a walk follows it: its coordinates have w₀ = start·w*, and it may begin with the covariance of
// a w₀ whose variances sum to spread.
type walked struct {
	node
	start, spread float64
}

// walkedNodes returns those that stand for some nodes, and how many of them feed the noise. With a start each node
// becomes two, since a form Q that is quadratic in w* and w₀ is
//
//	w*(w* − w₀)·Q(1, 0) + w*w₀·Q(1, 1) + w₀(w₀ − w*)·Q(0, 1),
//
// and the last term moves as a covariance does.
func walkedNodes(n *nodes, hasStart bool) (all []walked, feeding int) {
	for j, whole := range n.all {
		if hasStart {
			fromZero, fromTarget := whole, whole
			fromZero.target = -whole.cross
			fromTarget.target, fromTarget.count = whole.target+whole.cross, 0
			all = append(all, walked{fromZero, 0, whole.offset + whole.cross}, walked{fromTarget, 1, 0})
		} else {
			all = append(all, walked{node: whole})
		}
		if j < n.feeding {
			feeding = len(all)
		}
	}
	return all, feeding
}

// newWalk follows the means alone. The first so many variances have w* = 1 and some start, and any others w* = 0 and
// w₀ = 1.
func newWalk(m Method, variances []float64, driven int, start float64) *walk {
	w := startWalk(m, variances, driven, false)
	if w.undriven = driven < len(variances); w.undriven {
		// The ridge then only adds to the curvature.
		w.groups[1] = simd.NewNodes(m.Size, len(variances)-driven, 0, false, m.BySpectrum)
	}
	for j, variance := range variances {
		if j < driven {
			w.begin(j, walked{node: node{variance: variance, target: 1}, start: start})
			continue
		}
		g, i := w.place(j)
		w.nodes[j].start = 1
		g.SetNode(i, variance+m.Ridge, 1, 0, 0)
		for p, v := range w.coming[min(j, len(w.coming)-1)].Initial {
			*g.Mean(i, p) = v
		}
	}
	return w
}

// newFullWalk follows the covariances too.
func newFullWalk(m Method, n *nodes, noise Noise) *walk {
	all, feeding := walkedNodes(n, m.HasStart)
	variances := make([]float64, len(all))
	for j := range all {
		variances[j] = all[j].variance
	}
	w := startWalk(m, variances, feeding, true)
	w.labels = noise.Labels
	w.residual = noise.Labels
	for j, node := range all {
		w.begin(j, node)
		if j < feeding {
			first := w.coming[min(j, len(w.coming)-1)]
			ahead := 0.0
			if m.HasStart {
				ahead = dot(first.C, first.Initial)
			}
			miss := node.start*ahead - 1
			w.residual += node.variance * (node.target*miss*miss + node.spread*ahead*ahead)
		}
		if node.variance < n.lumped && (w.probe < 0 || node.variance > all[w.probe].variance) {
			w.probe = j
		}
	}
	w.setBatch(noise.Batch)
	if noise.Batches != nil {
		w.nextBatch = noise.Batches(&w.nextState)
	}
	return w
}

// startWalk returns a walk whose nodes have yet to begin.
func startWalk(m Method, variances []float64, feeding int, covariances bool) *walk {
	w := &walk{Method: m, nodes: make([]walked, len(variances)), feeding: feeding, probe: -1}
	w.next = m.Start(variances, &w.nextState)
	for _, count := range []int{feeding, len(variances) - feeding} {
		if count > 0 {
			w.groups = append(w.groups, simd.NewNodes(m.Size, count, m.Ridge, covariances, m.BySpectrum))
		}
	}
	w.taken = m.Steps(len(variances))
	w.coming = m.Steps(len(variances))
	w.next(w.coming)
	return w
}

// begin puts the j-th node at step 0.
func (w *walk) begin(j int, n walked) {
	w.nodes[j] = n
	g, i := w.place(j)
	g.SetNode(i, n.variance, n.target, 0, 0)
	first := w.coming[min(j, len(w.coming)-1)]
	for p, left := range first.Initial {
		*g.Mean(i, p) = first.distance(p, w.Rest, n.start)
		for q := p; w.HasStart && n.spread != 0 && q < w.Size; q++ {
			g.SetCovariance(i, p, q, n.spread*left*first.Initial[q])
		}
	}
}

// setBatch gives the coming steps the noise of so many samples.
func (w *walk) setBatch(batch float64) {
	if batch == w.batch {
		return
	}
	w.batch = batch
	for j := range w.nodes {
		n := &w.nodes[j]
		g, i := w.place(j)
		share := n.variance / batch / 2
		g.SetNode(i, n.variance, n.target, share*n.count, share*n.variance*(n.kurtosis-2))
	}
}

func (w *walk) hold(tape *job.Tape) {
	tape.Hold(&w.t, &w.residual, &w.overflowed, &w.outgrown)
	tape.Hold(w.nextState...)
	for _, step := range slices.Concat(w.taken, w.coming) {
		step.Hold(tape)
	}
	for _, g := range w.groups {
		tape.Hold(g.Means, g.Covariances)
	}
	if tape.Restoring {
		w.load(simd.NewNodeStep(w.Size))
	}
}

// place returns the group of the j-th node, and its number there.
func (w *walk) place(j int) (*simd.Nodes, int) {
	if j < w.feeding {
		return &w.groups[0], j
	}
	return &w.groups[1], j - w.feeding
}

// advance goes on to time t, and reports whether the pacer let it.
func (w *walk) advance(pacer *job.Pacer, t uint64) bool {
	work := 16 * (len(w.groups[0].Means) + 64)
	if w.BySpectrum && !w.Constant {
		work *= 100
	}
	numbers := simd.NewNodeStep(w.Size)
	for w.t < t && !w.overflowed && !w.outgrown {
		if w.t == 0 || !w.Constant {
			w.taken, w.coming = w.coming, w.taken
			w.next(w.coming)
			w.load(numbers)
		}
		if w.nextBatch != nil {
			w.setBatch(w.nextBatch())
		}
		feedback := w.groups[0].Step(w.residual)
		if len(w.groups) > 1 {
			w.groups[1].Step(w.residual)
		}
		w.residual = w.labels + feedback
		w.t++
		if w.t%flushPeriod == 0 {
			w.flush()
			w.outgrown = w.lumpHasMoved()
		}
		if !pacer.CountAtSavePoint(work) {
			return false
		}
	}
	return true
}

// load hands the kernel the update that is to be taken, and where the next one looks.
func (w *walk) load(numbers *simd.NodeStep) {
	k := w.Size
	for j, s := range w.taken {
		numbers.A, numbers.B, numbers.C = s.A, s.B, s.C
		numbers.NextC = w.coming[j].C
		numbers.Ahead = Excess(s.C, w.Rest, 1)
		numbers.NextAhead = Excess(numbers.NextC, w.Rest, 1)
		for p, rest := range w.Rest {
			numbers.Drive[p] = Excess(s.A[p*k:][:k], w.Rest, rest)
		}
		if w.BySpectrum {
			g, i := w.place(j)
			g.SetStep(i, w.withoutIdleDrive(j >= w.feeding, numbers))
			continue
		}
		for n := range w.groups {
			w.groups[n].SetStep(0, w.withoutIdleDrive(n > 0, numbers))
		}
	}
}

// withoutIdleDrive clears what w* adds to a step, if that is for a second group which has none.
func (w *walk) withoutIdleDrive(second bool, numbers *simd.NodeStep) *simd.NodeStep {
	if second && w.undriven {
		numbers.Ahead, numbers.NextAhead = 0, 0
		clear(numbers.Drive)
	}
	return numbers
}

func (w *walk) flush() {
	for n := range w.groups {
		flushBelow(w.groups[n].Means, 0x1p-460)
		flushBelow(w.groups[n].Covariances, 0x1p-920)
	}
	// An overflow in a covariance spares the means. One in a mean ends the risks, but other means go on.
	w.overflowed = w.groups[0].Covariances != nil && len(w.groups) == 1 && math.IsNaN(w.residual) && w.lostAMean()
}

// lumpHasMoved reports whether the lumped nodes may differ by more than their polynomial can follow. Comparing two
// levels would not show it, since the nodes of both may have converged while smaller variances have not.
func (w *walk) lumpHasMoved() bool {
	if w.probe < 0 {
		return false
	}
	g, i := w.place(w.probe)
	ahead := 0.0
	for p, rest := range w.Rest {
		ahead += w.coming[0].C[p] * (*g.Mean(i, p) + rest)
	}
	return !(math.Abs(ahead) < 0.75 && math.Abs(w.mean(w.probe, 0)) < 0.75)
}

// lostAMean reports whether a node with a target has overflowed.
func (w *walk) lostAMean() bool {
	g := &w.groups[0]
	if !slices.ContainsFunc(g.Means, math.IsNaN) {
		return false
	}
	for j := range w.feeding {
		if g.Target(j) != 0 && math.IsNaN(w.mean(j, 1)) {
			return true
		}
	}
	return false
}

func flushBelow(x []float64, least float64) {
	for i, v := range x {
		if math.Abs(v) < least {
			x[i] = 0
		}
	}
}

func (w *walk) output(j int) []float64 { return w.taken[min(j, len(w.taken)-1)].O }

// mean returns the j-th node's mean result less target, in units of w*, or without a w* in units of w₀.
func (w *walk) mean(j int, target float64) float64 {
	g, i := w.place(j)
	sum := 0.0
	if !w.undriven || j < w.feeding {
		sum = Excess(w.output(j), w.Rest, target)
	}
	if w.t == 0 {
		sum += w.nodes[j].start // no step has set an output yet
	}
	for p, o := range w.output(j) {
		sum += o * *g.Mean(i, p)
	}
	return sum
}

// squares returns the two parts of the risk: that of the nodes' means, and that of their covariances.
func (w *walk) squares() (means, covariances float64) {
	for j := range w.nodes {
		n := &w.nodes[j]
		if n.target != 0 && n.weight != 0 { // such a node stays at 0, even if its steps are unstable
			x := w.mean(j, 1)
			means += n.weight * n.target * x * x / 2
		}
		covariances += n.weight * w.variance(j) / 2
	}
	return orInf(means), covariances
}

// variance returns that of the j-th node's result, summed over its coordinates.
func (w *walk) variance(j int) (sum float64) {
	if w.t == 0 {
		return w.nodes[j].spread
	}
	g, i := w.place(j)
	for p, left := range w.output(j) {
		for q, right := range w.output(j) {
			sum += left * right * g.Covariance(i, p, q)
		}
	}
	return sum
}
