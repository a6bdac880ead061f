package simd

import "math"

// Model is a training set as the kernels read it: the rows of X in the primal form,
// and those of A = XXᵀ in the Gram form, where w = Xᵀa and r = Aa − y.
//
// The Gram kernels take steps in blocks. To fill a block, pick row Width, which like column
// Width must exist and be zero.
type Model struct {
	Rows, Y       []float64
	Stride, Width int
	// Offset is what a ridge adds to the state before shrinking it: y in the Gram form, w* for a state of w − w*.
	Offset []float64
	// Factors and Retains have the schedule and 1 − ρ of the average, for each of the steps to take.
	Factors, Retains []float64
	// LagFactors has, for each step, the factor with which plain SGD adds it to a scaled lag.
	LagFactors []float64
	// These are for Gaussian batches: the diagonal of H, a χ² draw for each row, and the labels' variance.
	Variances, Chi []float64
	Labels         float64
}

func (m *Model) row(i uint32) []float64 { return m.Rows[int(i)*m.Stride:][:m.Width] }

// GramBlock is what the number of steps given to a plain Gram kernel must be a multiple of.
const GramBlock = 8

// Bundle is one repeat of plain SGD in the Gram form, at several step sizes that share its rows.
//
// For GramRows, residual j of step size k is R[k·Stride + j] and its coefficient is A[4j + k].
// For GramLanes they are R[LaneIndex(k, j)] and A[8j + k]. Both have room for j = Width.
// For the scheduled kernels, a row's 4 or 8 coefficients are followed by as many lags.
type Bundle struct {
	R, A  []float64
	Picks []uint32
	Gain  [8]float64 // −η
	// Momentum has one for each step to take. Only MomentumRows uses it, in place of Gain.
	Momentum []MomentumStep
	_        [44]uint64 // where the assembly keeps the c and the rows of its next steps, aligned
}

// gramRows takes the steps c = −η·r_i, a_i += c, r += c·A_i. The assembly solves for several c at
// once and then passes over r, with the same FMAs in the same order.
func gramRows(m *Model, bundles []Bundle, steps int) {
	for _, b := range bundles {
		for _, i := range b.Picks[:steps] {
			c := float64(b.R[i] * b.Gain[0])
			b.A[4*i] += c
			axpy(c, m.row(i), b.R)
		}
	}
}

// LaneIndex keeps two coordinates of the even step sizes in one vector, and those of the odd ones in the next. So each
// load of two entries of a row serves two FMAs.
func LaneIndex(k, j int) int { return j&^1*8 + k&1*8 + k&^1 + j&1 }

func addToLanes(r []float64, c *[8]float64, row []float64) {
	for j, entry := range row {
		for k := range c {
			r[LaneIndex(k, j)] = math.FMA(c[k], entry, r[LaneIndex(k, j)])
		}
	}
}

// gramLanes is gramRows for eight step sizes.
func gramLanes(m *Model, bundles []Bundle, steps int) {
	for _, b := range bundles {
		for _, i := range b.Picks[:steps] {
			var c [8]float64
			for k := range c {
				c[k] = float64(b.R[LaneIndex(k, int(i))] * b.Gain[k])
				b.A[8*int(i)+k] += c[k]
			}
			addToLanes(b.R, &c, m.row(i))
		}
	}
}

// scheduledRows is gramRows under a schedule. It also sums the steps, times their LagFactors, in the lags.
func scheduledRows(m *Model, bundles []Bundle, steps int) {
	for _, b := range bundles {
		for t, i := range b.Picks[:steps] {
			c := float64(b.R[i] * float64(b.Gain[0]*m.Factors[t]))
			b.A[8*i] += c
			b.A[8*i+4] = math.FMA(c, m.LagFactors[t], b.A[8*i+4])
			axpy(c, m.row(i), b.R)
		}
	}
}

// scheduledLanes is scheduledRows for eight step sizes.
func scheduledLanes(m *Model, bundles []Bundle, steps int) {
	for _, b := range bundles {
		for t, i := range b.Picks[:steps] {
			var c [8]float64
			for k := range c {
				at := 16*int(i) + k
				c[k] = float64(b.R[LaneIndex(k, int(i))] * float64(b.Gain[k]*m.Factors[t]))
				b.A[at] += c[k]
				b.A[at+8] = math.FMA(c[k], m.LagFactors[t], b.A[at+8])
			}
			addToLanes(b.R, &c, m.row(i))
		}
	}
}

// MomentumStep is the numbers of one step of MomentumRows, two for each rule.
type MomentumStep struct{ Read, Gain [4]float64 }

// momentumRows runs momentum. A rule takes the places of two step sizes in the bundle: its residual is a mix of their
// two vectors, and each of them gets a multiple of the row.
func momentumRows(m *Model, bundles []Bundle, steps int) {
	for _, b := range bundles {
		for t, i := range b.Picks[:steps] {
			g := &b.Momentum[t]
			residual := float64(b.R[i]*g.Read[0]) + float64(b.R[m.Stride+int(i)]*g.Read[1])
			for k := range 2 {
				c := float64(residual * float64(g.Gain[k]*m.Factors[t]))
				b.A[4*int(i)+k] += c
				axpy(c, m.row(i), b.R[k*m.Stride:])
			}
		}
	}
}

// PrimalGroup is four trajectories of plain SGD in the primal form.
// Coordinate j of trajectory k is W[GroupIndex(k, j)].
type PrimalGroup struct {
	W       []float64
	Picks   [4][]uint32
	Gain    [4]float64 // η
	Pending [4]float64
}

// GroupIndex interleaves four trajectories by whole vectors.
func GroupIndex(k, j int) int { return j>>3<<5 + k<<3 + j&7 }

// primal, at step t, adds Pending times row Picks[t] to w, then sets Pending = η·Factors[t]·(y − x·w) for row
// Picks[t+1]. So T updates take T+1 steps, from Pending = 0, with any row first and last. The assembly
// reads Picks[t+3] too, to fetch that row early.
func primal(m *Model, groups []PrimalGroup, steps int) {
	for n := range groups {
		q := &groups[n]
		for k, picks := range q.Picks {
			for t := range steps {
				s := [8]float64{m.Y[picks[t+1]]}
				next := m.row(picks[t+1])
				for j, x := range m.row(picks[t]) {
					w := &q.W[GroupIndex(k, j)]
					*w = math.FMA(q.Pending[k], x, *w)
					s[j&7] = math.FMA(-*w, next[j], s[j&7])
				}
				q.Pending[k] = total(&s) * float64(q.Gain[k]*m.Factors[t])
			}
		}
	}
}
