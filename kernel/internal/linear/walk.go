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
	t       uint64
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

// newWalk follows the means alone.
func newWalk(m Method, variances []float64) *walk {
	return startWalk(m, variances, len(variances), false)
}

// newFullWalk follows the covariances too.
func newFullWalk(m Method, n *nodes, noise Noise) *walk {
	w := startWalk(m, n.variances(), n.feeding, true)
	w.labels = noise.Labels
	w.residual = noise.Labels
	for j, node := range n.all {
		g, i := w.place(j)
		share := node.variance / noise.Batch / 2
		g.SetNode(i, node.variance, node.target, share*node.count, share*node.variance*(node.kurtosis-2))
		if j < n.feeding {
			w.residual += node.variance * node.target // every state starts at 0
		}
		if node.variance < n.lumped && (w.probe < 0 || node.variance > n.all[w.probe].variance) {
			w.probe = j
		}
	}
	return w
}

func startWalk(m Method, variances []float64, feeding int, covariances bool) *walk {
	w := &walk{Method: m, feeding: feeding, probe: -1}
	w.next = m.Start(variances, &w.nextState)
	for _, count := range []int{feeding, len(variances) - feeding} {
		if count > 0 {
			w.groups = append(w.groups, simd.NewNodes(m.Size, count, m.Ridge, covariances, m.BySpectrum))
		}
	}
	for j, variance := range variances {
		g, i := w.place(j)
		g.SetNode(i, variance, 1, 0, 0)
		for p, rest := range m.Rest {
			*g.Mean(i, p) = -rest
		}
	}
	w.taken = m.Steps(len(variances))
	w.coming = m.Steps(len(variances))
	w.next(w.coming)
	return w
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
			g.SetStep(i, numbers)
			continue
		}
		for n := range w.groups {
			w.groups[n].SetStep(0, numbers)
		}
	}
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

// mean returns the j-th node's mean result less target, in units of w*.
func (w *walk) mean(j int, target float64) float64 {
	g, i := w.place(j)
	sum := Excess(w.output(j), w.Rest, target)
	for p, o := range w.output(j) {
		sum += o * *g.Mean(i, p)
	}
	return sum
}

// variance returns that of the j-th node's result, summed over its coordinates.
func (w *walk) variance(j int) (sum float64) {
	g, i := w.place(j)
	for p, left := range w.output(j) {
		for q, right := range w.output(j) {
			sum += left * right * g.Covariance(i, p, q)
		}
	}
	return sum
}
