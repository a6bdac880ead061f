package observe

import (
	"math"
	"math/bits"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/exact"
	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/update"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Iterate is one trajectory at a checkpoint. Its vectors are padded.
type Iterate struct {
	// Rule and Checkpoint are indexes into the task's, and Repeat is one into the repeats that run together.
	Rule, Checkpoint, Repeat int
	// Result is the vector whose risk is reported, in the [problem.Form] of its path and the dataset's coordinates.
	Result []float64
	// With [problem.Coefficients], Residuals is Xw − y of the last w. Lag is nil, or the coefficients of w − Result.
	Residuals, Lag []float64
	// States has those of the update, on the general path. One that is a number has the length 1.
	States [][]float64
}

// Observer records the quantities of one task.
type Observer struct {
	ds     *problem.Dataset
	task   *pb.Task
	record Record
	// forms and centres have an entry for each rule. A centre is nil, or has GD's iterate at each checkpoint. With
	// coefficients, the rows that [sparse] needs follow.
	forms   []problem.Form
	centres []*linalg.Matrix
	// early counts the first checkpoints, at which few coefficients are not 0.
	early  int
	sparse sparse
	// peaks has the [Peak] of each rule in each repeat.
	peaks []float64
	// zero is w* in the form of errors.
	zero []float64
	// Each queue is made when it is first needed, and then listed in queues.
	fluctuations, risks, losses, averageLosses *queue
	queues                                     []*queue

	// kept has the values of the first keptRepeats of the present repeats, for each rule.
	runValues   RunValues
	kept        []float64
	keptRepeats int
	singles     [problem.Coefficients + 1]*singles
	// measurer is nil without measures. It reads vectors in the user's own coordinates, in which basis has the
	// dataset's axes unless they are the same.
	measurer *update.Measurer
	basis    *linalg.Matrix
	// readsLast is set where the built-in rule's w is not its result. schedule has the factor at each checkpoint.
	readsLast bool
	schedule  []float64
	// These are scratch.
	run      update.Run
	last     [1][]float64
	risksNow []float64
}

// New returns an observer for rules that run in those forms. It needs [Observer.FindCentres] before it reads.
func New(ds *problem.Dataset, task *pb.Task, forms []problem.Form) *Observer {
	o := &Observer{ds: ds, task: task, record: RecordOf(task.GetFamily()), forms: forms}
	o.zero = make([]float64, len(ds.Wstar))
	o.runValues = RunValuesOf(task.GetFamily())
	o.prepareMeasures()
	if ds.Gram != nil {
		o.early = earlyCheckpoints(ds, task.GetFamily())
	}
	return o
}

// FindCentres computes those that the observer does not have yet, and reports whether the pacer let it.
func (o *Observer) FindCentres(pacer *job.Pacer, used feature.Set) bool {
	f := o.task.GetFamily()
	for i := len(o.centres); i < len(o.forms); i++ {
		r := o.task.GetRules()[i]
		find := func() *linalg.Matrix {
			iterates := exact.Iterates(pacer, o.ds, o.forms[i], f, r)
			if o.forms[i] == problem.Coefficients {
				return withGradients(o.ds, iterates, o.early)
			}
			return iterates
		}
		var centre *linalg.Matrix
		switch {
		case !Centred(f, used|feature.OfRule(r)):
			o.centres = append(o.centres, nil)
			continue
		case pacer.Loops.Restoring():
			centre = find() // a remembered one would leave this rule's saved loop to the next rule
		default:
			centre = o.ds.Remember(r, f, o.forms[i], find)
		}
		if centre == nil {
			return false
		}
		o.centres = append(o.centres, centre)
	}
	return true
}

// HoldCentres saves or restores those that have been found.
func (o *Observer) HoldCentres(tape *job.Tape) {
	job.Length(tape, &o.centres)
	for i, m := range o.centres {
		var rows, columns int
		if m != nil {
			rows, columns = m.Rows, m.Cols
		}
		tape.Hold(&rows, &columns)
		if m == nil && rows > 0 {
			o.centres[i] = linalg.New(rows, columns)
		}
		for k := range rows {
			tape.Hold(o.centres[i].Row(k))
		}
	}
}

// Start turns to so many repeats from first on.
func (o *Observer) Start(first uint64, repeats int) {
	o.peaks = make([]float64, repeats*len(o.forms))
	o.keptRepeats = int(min(uint64(repeats), o.task.GetKeep()-min(first, o.task.GetKeep())))
	values := o.keptRepeats * len(o.forms) * o.runValues.Len() * o.record.checkpoints
	o.kept = slices.Grow(o.kept[:0], values)[:values]
}

// inDataset takes the result of a linear update that runs in the user's own coordinates, for the sake of its
// measures, back to the dataset's.
func (o *Observer) inDataset(at *Iterate) {
	if o.basis != nil && o.task.GetFamily().GetUpdate() != nil {
		along := o.basis.Apply(at.Result)
		at.Result = linalg.Vector(o.ds.Inputs())
		copy(at.Result, along)
	}
}

// Hold saves or restores what is remembered of the present repeats. It flushes first.
func (o *Observer) Hold(tape *job.Tape) {
	o.Flush()
	tape.Hold(o.peaks, o.kept)
}

// NextProbe returns the first step after done at which [Observer.Probe] wants to see the iterates: 32, 48, 64, 96 and
// so on, and then every multiple of period.
func (o *Observer) NextProbe(done, period uint64) uint64 {
	if _, wanted := o.record.Index(Peak, 0); !wanted {
		return math.MaxUint64
	}
	if done < 32 {
		return 32
	}
	spacing := min(1<<(bits.Len64(done)-2), period)
	return done - done%spacing + spacing
}

// Probe takes an iterate into its [Peak].
func (o *Observer) Probe(at *Iterate) {
	o.inDataset(at)
	var size float64
	if o.forms[at.Rule] == problem.Coefficients {
		size = o.loss(at.Residuals)
	} else {
		size = o.ds.Risk(at.Result, o.ds.Wstar)
	}
	*o.peakOf(at) = max(*o.peakOf(at), size)
}

func (o *Observer) peakOf(at *Iterate) *float64 { return &o.peaks[at.Repeat*len(o.forms)+at.Rule] }

func (o *Observer) peak(at *Iterate, to destination) { to.set(*o.peakOf(at)) }

// Read sets the values of an iterate in the moments of its repeat, at the latest by the next [Observer.Flush].
func (o *Observer) Read(at *Iterate, out simd.Moments) {
	o.inDataset(at)
	for k := range o.record.quantities {
		to := destination{out, o.record.index(k, at.Checkpoint)*len(o.forms) + at.Rule}
		o.record.quantities[k].read(o, at, to)
	}
	if o.measurer != nil || at.Repeat < o.keptRepeats {
		o.readSingle(at, out)
	}
}

// Flush sets the values that are still waiting for a matrix product.
func (o *Observer) Flush() {
	for _, q := range o.queues {
		q.flush()
	}
	for form, s := range o.singles {
		if s != nil {
			o.flushSingles(s, problem.Form(form))
		}
	}
}

func (o *Observer) newQueue(by *linalg.Matrix, value func(row, product, extra []float64) float64) *queue {
	iterates := uint64(len(o.forms)*o.record.checkpoints) * (o.task.GetEnd() - o.task.GetFirst())
	const mostValues = 1 << 20 // of the products
	q := newQueue(min(int(min(256, iterates)), max(8, mostValues/max(1, by.Cols))), by, value)
	o.queues = append(o.queues, q)
	return q
}

func (o *Observer) sampledRisk(at *Iterate, to destination) {
	centres := o.centres[at.Rule]
	switch k := at.Checkpoint; {
	case centres == nil:
		o.risk(at, to)
	case o.forms[at.Rule] != problem.Coefficients:
		to.set(o.ds.Risk(at.Result, centres.Row(k)))
	case k < o.early:
		to.set(o.sparse.fluctuation(o.ds.RiskForm(), at.Result, centres.Row(k), centres.Row(o.record.checkpoints+k)))
	default:
		if o.fluctuations == nil {
			// Rounding may leave the form slightly below 0. An overflow to −Inf must stay one.
			form := o.ds.RiskForm()
			o.fluctuations = o.newQueue(form, func(a, la, _ []float64) float64 { return math.Abs(simd.On.Dot(la, a)) })
			o.fluctuations.multiply = func(products, rows *linalg.Matrix) { products.MulLower(rows, form) }
		}
		row, _ := o.fluctuations.add(to)
		copy(row, at.Result)
		simd.On.Axpy(-1, centres.Row(k), row)
	}
}

// risk is ½‖w − w*‖²_H, without the floor.
func (o *Observer) risk(at *Iterate, to destination) {
	switch o.forms[at.Rule] {
	case problem.Weights:
		to.set(o.ds.Risk(at.Result, o.ds.Wstar))
	case problem.Errors:
		to.set(o.ds.Risk(at.Result, o.zero))
	case problem.Coefficients:
		if o.risks == nil {
			o.risks = o.newQueue(o.ds.X, func(_, w, _ []float64) float64 { return o.ds.Risk(w, o.ds.Wstar) })
		}
		row, _ := o.risks.add(to)
		copy(row, at.Result)
	}
}

func (o *Observer) trainLoss(at *Iterate, to destination) {
	switch {
	case o.forms[at.Rule] == problem.Weights:
		if o.losses == nil {
			form := o.ds.LossForm(o.task.GetFamily())
			o.losses = o.newQueue(form, func(_, residuals, _ []float64) float64 { return o.loss(residuals) })
		}
		row, _ := o.losses.add(to)
		row[copy(row, at.Result[:o.ds.X.Cols])] = -1
	case at.Lag == nil:
		to.set(o.loss(at.Residuals))
	default:
		if o.averageLosses == nil {
			o.averageLosses = o.newQueue(o.ds.Gram, func(_, behind, residuals []float64) float64 {
				simd.On.Axpy(-1, behind, residuals)
				return o.loss(residuals)
			})
			o.averageLosses.extras = linalg.New(o.averageLosses.rows.Rows, o.ds.X.Rows)
		}
		row, residuals := o.averageLosses.add(to)
		copy(row, at.Lag)
		copy(residuals, at.Residuals)
	}
}

func (o *Observer) loss(residuals []float64) float64 {
	return simd.On.Dot(residuals, residuals) / float64(2*o.ds.X.Rows)
}

// AddCost adds that of reading one repeat of one cell.
func AddCost(c *job.Cost, f *pb.Family) {
	n, d := problem.Shape(f.GetProblem())
	each := 10 + 2*d
	if rank := min(n, d); n > 0 {
		each = 100 + 3*rank + 0.025*rank*rank
	}
	each += update.MeasureNanoseconds(f.GetMeasures(), d, 0.2*min(2*n, d)*d)
	c.Quantities = RecordOf(f).Len()
	if f.GetMeasures() != nil {
		each += 200 + 3*d + 0.05*min(n, d)*d + 20*float64(c.Quantities)/float64(len(f.GetCheckpoints()))
		c.Fixed += 3 * 8 * max(1<<19, 2*d)
	}
	c.Repeat += float64(len(f.GetCheckpoints())) * each * 1e-9
	c.PerCell += 64 * float64(c.Quantities)
	c.PerSummary += 32 * float64(c.Quantities)
}
