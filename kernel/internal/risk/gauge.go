package risk

import (
	"math"

	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// gauge turns states into q and the training loss. One of the two always needs a matrix product,
// so states queue up and share it.
//
// Where rows are drawn independently, q = ½‖w − ŵ‖²_H with ŵ the iterate of GD: its mean is the
// fluctuation of Theorem 4.1, and it varies far less than the risk. Otherwise q is the risk itself.
type gauge struct {
	ds                 *problem.Dataset
	rules, checkpoints int
	// centres has GD's iterates, or in the Gram form their coefficients, for each rule, and then their
	// pulls at the early checkpoints. It may be nil.
	centres []*linalg.Matrix
	// early counts the first checkpoints, at which few coefficients are not 0. See [sparse].
	early          int
	form           *linalg.Matrix
	queue, product *linalg.Matrix
	waiting        []place
	sparse         sparse
}

// place is where a value belongs.
type place struct {
	out simd.Moments
	i   int
}

func (p place) set(x float64) { p.out.Set(p.i, simd.Sample(x, 0)) }

func newGauge(ds *problem.Dataset, task *pb.Task) *gauge {
	f := task.GetFamily()
	g := &gauge{ds: ds, rules: len(task.GetRules()), checkpoints: len(f.GetCheckpoints())}
	if independent(f.GetSampling()) {
		g.early = earlyCheckpoints(ds, f)
		for _, r := range task.GetRules() {
			g.centres = append(g.centres, ds.Remember(r, f, func() *linalg.Matrix {
				return withPulls(ds, centres(ds, r, f.GetCheckpoints()), g.early)
			}))
		}
	}
	switch {
	case !ds.Dual():
		g.form = ds.LossForm()
	case g.centres != nil:
		g.form = ds.RiskForm()
	default:
		g.form = ds.X
	}
	rows := int(min(256, uint64(g.rules*g.checkpoints)*(task.GetEnd()-task.GetFirst())))
	g.queue, g.product = linalg.New(rows, g.form.Rows), linalg.New(rows, g.form.Cols)
	return g
}

// centres returns GD's iterates in the form that SGD runs in.
func centres(ds *problem.Dataset, r *pb.Rule, times []uint64) *linalg.Matrix {
	along := descend(ds, r, times)
	if !ds.Dual() {
		return linalg.Product(along, ds.V)
	}
	for j, s := range ds.Values {
		singular := math.Sqrt(s * float64(ds.X.Rows))
		for k := range times {
			along.Row(k)[j] /= singular
		}
	}
	return linalg.Product(along, ds.U)
}

// read sets a rule's values at checkpoint k in out, at the latest by the next flush.
func (g *gauge) read(state []float64, rule, k int, out simd.Moments) {
	q, loss := place{out, k*g.rules + rule}, place{out, (g.checkpoints+k)*g.rules + rule}
	row := g.queue.Row(len(g.waiting))
	if g.ds.Dual() {
		loss.set(g.loss(state[:len(row)]))
		if k < g.early {
			q.set(g.sparse.fluctuation(g.form, state[len(row):], g.centres[rule].Row(k), g.centres[rule].Row(g.checkpoints+k)))
			return
		}
		copy(row, state[len(row):])
		if g.centres != nil {
			simd.On.Axpy(-1, g.centres[rule].Row(k), row)
		}
		g.waiting = append(g.waiting, q)
	} else {
		centre := g.ds.Wstar
		if g.centres != nil {
			centre = g.centres[rule].Row(k)
		}
		q.set(g.ds.Risk(state, centre))
		row[copy(row, state[:g.ds.X.Cols])] = -1
		g.waiting = append(g.waiting, loss)
	}
	if len(g.waiting) == g.queue.Rows {
		g.flush()
	}
}

func (g *gauge) loss(residuals []float64) float64 {
	return simd.On.Dot(residuals, residuals) / float64(2*g.ds.X.Rows)
}

func (g *gauge) flush() {
	queued := g.queue.Top(len(g.waiting))
	if g.ds.Dual() && g.centres != nil {
		g.product.MulLower(queued, g.form)
	} else {
		g.product.Mul(queued, g.form)
	}
	for i, value := range g.waiting {
		switch row := g.product.Row(i); {
		case !g.ds.Dual():
			value.set(g.loss(row))
		case g.centres != nil:
			// Rounding may leave the form slightly below 0. An overflow to −Inf must stay one.
			value.set(math.Abs(simd.On.Dot(row, queued.Row(i))))
		default:
			value.set(g.ds.Risk(row, g.ds.Wstar))
		}
	}
	g.waiting = g.waiting[:0]
}
