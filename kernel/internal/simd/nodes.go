package simd

import "math"

// Nodes is the moments of a linear method with k states along some eigenvalues, eight to a block. A step is
//
//	ζ = Cᵀμ + Ahead,   μ⁺ = A·μ + Drive + B·((σ + λ)ζ + λ),
//	e = target·ζ² + CᵀSC,   S⁺ = M·S·Mᵀ + 2·BBᵀ(gain·residual + own·e),   M = A + (σ + λ)·BCᵀ.
//
// M is never formed, since 1 − ησ would lose the digits of a tiny ησ.
type Nodes struct {
	// constants has σ, target, gain and own for each block; Means has μ; Covariances has the upper triangle of S,
	// or is nil.
	constants, Means, Covariances []float64
	// steps has the numbers of a [NodeStep] for each block if stepStride is not 0, and otherwise once.
	steps      []float64
	stepStride int
	scratch    []float64
	blocks, k  int
	ridge      float64
}

// NodeStates is the most states that have vector kernels. More are stepped one node at a time.
const NodeStates = 4

// NodeStep is the numbers of one step, and where the next one takes its gradient.
type NodeStep struct {
	A, B, C, Drive, NextC []float64
	Ahead, NextAhead      float64
}

// NewNodeStep has room for Drive alone.
func NewNodeStep(k int) *NodeStep { return &NodeStep{Drive: make([]float64, k)} }

func triangle(k int) int { return k * (k + 1) / 2 }

// pair is the place of entry (p, q) in an upper triangle.
func pair(k, p, q int) int {
	p, q = min(p, q), max(p, q)
	return p*k - p*(p-1)/2 + q - p
}

// stepSize counts A, B, C, Drive, NextC, Ahead, NextAhead and the products of NextC with itself.
func stepSize(k int) int { return k*k + 4*k + 2 + triangle(k) }

// NewNodes returns zeros. With apart, each node has its own steps.
func NewNodes(k, count int, ridge float64, covariances, apart bool) Nodes {
	count = Pad(count)
	n := Nodes{constants: Floats(4 * count), Means: Floats(k * count), blocks: count / 8, k: k, ridge: ridge}
	if covariances {
		n.Covariances = Floats(triangle(k) * count)
		n.scratch = Floats(8 * triangle(k))
	}
	if apart {
		n.stepStride = 8 * stepSize(k)
	}
	n.steps = Floats(max(n.stepStride*n.blocks, 8*stepSize(k)))
	return n
}

// entry is the place of the e-th of a node's size entries.
func entry(node, e, size int) int { return (node/8*size+e)*8 + node%8 }

// SetNode sets the constants of the i-th node.
func (n *Nodes) SetNode(i int, variance, target, gain, own float64) {
	for e, v := range [...]float64{variance, target, gain, own} {
		n.constants[entry(i, e, 4)] = v
	}
}

// Target returns that of the i-th node.
func (n *Nodes) Target(i int) float64 { return n.constants[entry(i, 1, 4)] }

// Mean points to entry p of the i-th node's μ.
func (n *Nodes) Mean(i, p int) *float64 { return &n.Means[entry(i, p, n.k)] }

// Covariance returns entry (p, q) of the i-th node's S.
func (n *Nodes) Covariance(i, p, q int) float64 {
	return n.Covariances[entry(i, pair(n.k, p, q), triangle(n.k))]
}

// SetCovariance sets it.
func (n *Nodes) SetCovariance(i, p, q int, v float64) {
	n.Covariances[entry(i, pair(n.k, p, q), triangle(n.k))] = v
}

// SetStep sets the step of the i-th node if they have their own, and else of all.
func (n *Nodes) SetStep(i int, s *NodeStep) {
	at := entry(i, 0, stepSize(n.k))
	put := func(values ...float64) {
		for _, v := range values {
			if n.stepStride != 0 {
				n.steps[at] = v
			} else if math.Float64bits(n.steps[at]) != math.Float64bits(v) {
				to := (*[8]float64)(n.steps[at:])
				to[0], to[1], to[2], to[3], to[4], to[5], to[6], to[7] = v, v, v, v, v, v, v, v
			}
			at += 8
		}
	}
	for _, list := range [...][]float64{s.A, s.B, s.C, s.Drive, s.NextC} {
		put(list...)
	}
	put(s.Ahead, s.NextAhead)
	for p, left := range s.NextC {
		put(left * left)
		for _, right := range s.NextC[p+1:] {
			put(2 * left * right)
		}
	}
}

// Step takes one, and returns Σ σ·e for the next. That is 0 without covariances.
func (n *Nodes) Step(residual float64) float64 {
	kernels := On.NodeMoments
	if n.Covariances == nil {
		kernels = On.NodeMeans
	}
	if n.k > len(kernels) {
		return stepNodes(n, residual)
	}
	return kernels[n.k-1](n, residual)
}

// chain returns start + Σ x_i·y_i, by one FMA after another.
func chain(start float64, x, y []float64) float64 {
	for i, v := range x {
		start = math.FMA(v, y[i], start)
	}
	return start
}

// product is chain from the first product.
func product(x, y []float64) float64 { return chain(float64(x[0]*y[0]), x[1:], y[1:]) }

func stepNodes(n *Nodes, residual float64) float64 {
	k := n.k
	room := make([]float64, stepSize(k)+k*k+5*k)
	take := func(size int) (x []float64) {
		x, room = room[:size], room[size:]
		return x
	}
	numbers := room[:stepSize(k)]
	a, b, c, drive, nextC, aheads, pairs := take(k*k), take(k), take(k), take(k), take(k), take(2), take(triangle(k))
	s, mean, next, g, u, row := take(k*k), take(k), take(k), take(k), take(k), take(k)
	var sums [8]float64
	for i := range 8 * n.blocks {
		for e := range numbers {
			numbers[e] = n.steps[i/8*n.stepStride+8*e+i%8]
		}
		constant := func(e int) float64 { return n.constants[entry(i, e, 4)] }
		curvature := constant(0) + n.ridge
		for p := range mean {
			mean[p] = *n.Mean(i, p)
		}
		zeta := chain(aheads[0], mean, c)
		gradient := math.FMA(curvature, zeta, n.ridge)
		for p := range next {
			next[p] = chain(math.FMA(gradient, b[p], drive[p]), mean, a[p*k:])
			*n.Mean(i, p) = next[p]
		}
		if n.Covariances == nil {
			continue
		}
		for e := range s {
			s[e] = n.Covariance(i, e/k, e%k)
		}
		for p := range g {
			g[p] = product(s[p*k:][:k], c)
		}
		gamma := product(g, c)
		e := math.FMA(float64(zeta*constant(1)), zeta, gamma)
		half := math.FMA(float64(float64(curvature*0.5)*curvature), gamma,
			math.FMA(e, constant(3), float64(residual*constant(2))))
		for p := range u {
			u[p] = math.FMA(half, b[p], float64(curvature*product(g, a[p*k:])))
		}
		zeta = chain(aheads[1], next, nextC)
		e = float64(float64(zeta*constant(1)) * zeta)
		for p := range k {
			for q := range row {
				row[q] = product(s[q*k:][:k], a[p*k:])
			}
			for q := p; q < k; q++ {
				v := chain(math.FMA(u[p], b[q], float64(u[q]*b[p])), row, a[q*k:])
				n.Covariances[entry(i, pair(k, p, q), triangle(k))] = v
				e = math.FMA(v, pairs[pair(k, p, q)], e)
			}
		}
		sums[i%8] = math.FMA(e, constant(0), sums[i%8])
	}
	return total(&sums)
}
