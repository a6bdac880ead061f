package problem

import (
	"cmp"
	"slices"
	"sync"

	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/linear"
	"github.com/sgdsweep/sgdsweep/kernel/internal/random"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/proto/parameter"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Dataset is one draw of a problem. It is safe to share between threads.
type Dataset struct {
	*Population
	Measure
	// Wstar is nil for the mixing experiment.
	Wstar []float64
	// Noise is the standard deviation of a synthetic label about its mean.
	Noise float64
	// LeastLoss is that of the held-out rows, if there are any.
	LeastLoss float64
	// X and what follows are nil where every sample is a new draw of a synthetic law.
	X *linalg.Matrix
	Y []float64
	// Basis is empty in a dataset that [Dataset.For] returns for a family that has no use for it.
	Basis

	decomposed       sync.Once
	inOwnCoordinates func() *Dataset
	ownWithBasis     func() *Dataset
	// Rotation is nil unless fresh samples are drawn in other coordinates than the iterate's, and then has those as
	// rows. DrawnTarget is w* in the coordinates that they are drawn in.
	Rotation    *linalg.Matrix
	DrawnTarget []float64
	// rows are the table's that were chosen, or nil for all. features has the axes of random features.
	rows     []uint32
	features *linalg.Matrix

	// latestNodes has what [Dataset.NodesFrom] last returned, and for which start.
	latestNodes struct {
		sync.Mutex
		start    []float64
		spectrum *linear.Spectrum
	}
	// Unseen returns the part of ½ tr H that lies outside the span of the rows.
	Unseen func() float64
	// RiskForm returns the lower triangular L with aᵀLa = ½‖Xᵀa‖²_H.
	RiskForm func() *linalg.Matrix
	// lossForms has what [Dataset.LossForm] returns.
	lossForms struct{ plain, compressed lazyMatrix }

	// moments has XᵀX and Xᵀy, once a full gradient has needed them.
	moments struct {
		once        sync.Once
		square      *linalg.Matrix
		correlation []float64
	}

	mu sync.Mutex
	// remembered has what Remember has kept, of so many values in all.
	remembered map[string]memo
	values     int
}

// NewDataset draws the index-th dataset of a problem; table is nil unless it has data.
func NewDataset(p *pb.Problem, index uint32, table *Table) *Dataset {
	return Draw(p, index, table).withBasis()
}

// Draw is [NewDataset], but leaves the decomposition to the first call of [Dataset.For] that needs it.
func Draw(p *pb.Problem, index uint32, table *Table) *Dataset {
	ds := &Dataset{Population: NewPopulation(p, table), Noise: p.GetNoiseSd()}
	switch {
	case p.GetExperiment() != pb.Experiment_EXPERIMENT_RISK:
		return ds
	case table != nil:
		ds.choose(p, index)
	case p.GetLatent() > 0:
		ds.project(p, index)
	default:
		ds.Weights = cmp.Or(p.GetTestSpectrum(), p.GetSpectrum()).GetValues()
		ds.Wstar = target(p, index, int(p.GetD()))
	}
	if n := int(p.GetN()); n > 0 && table == nil {
		ds.X = random.Matrix(random.At(p, index, random.Inputs), n, ds.Coordinates, ds.Ternary)
		ds.Y = random.Normals(random.At(p, index, random.Noise), n, ds.Noise)
		if noise := random.NewLabelNoise(p, index); noise != nil {
			ds.Y = noise.Labels(n)
		}
		simd.On.Axpy(1, ds.X.Apply(ds.Wstar), ds.Y)
	}
	ds.DrawnTarget = ds.Wstar
	ds.inOwnCoordinates = sync.OnceValue(ds.native)
	ds.ownWithBasis = sync.OnceValue(func() *Dataset { return ds.native().withBasis() })
	if ds.X != nil {
		ds.Unseen = sync.OnceValue(ds.unseen)
		ds.RiskForm = sync.OnceValue(ds.riskForm)
	}
	return ds
}

func (ds *Dataset) withBasis() *Dataset {
	if ds.X != nil {
		ds.decomposed.Do(func() { ds.Basis = decompose(ds.X, ds.Y) })
	}
	return ds
}

// choose takes n distinct rows of the table, or all of them in their own order.
func (ds *Dataset) choose(p *pb.Problem, index uint32) {
	t := ds.Table
	n := int(p.GetN())
	ds.X = t.X
	ds.Y = t.y
	ds.Wstar = t.wstar
	ds.Measure = t.measure
	ds.LeastLoss = t.leastLoss
	if n == 0 || n == t.X.Rows {
		return
	}
	order := random.Identity(t.X.Rows)
	stream := random.At(p, index, random.Subset).Stream(0)
	stream.Shuffle(order)
	ds.rows = slices.Clone(order[:n])
	ds.X = choose(t.X, ds.rows)
	ds.Y = linalg.Vector(n)
	for i, row := range ds.rows {
		ds.Y[i] = t.y[row]
	}
}

// NodesFrom returns the coordinates as the exact recursions on fresh samples take them, with a start that may be nil.
func (ds *Dataset) NodesFrom(start []float64) *linear.Spectrum {
	latest := &ds.latestNodes
	latest.Lock()
	defer latest.Unlock()
	if latest.spectrum == nil || !slices.Equal(latest.start, start) {
		latest.start, latest.spectrum = start, ds.nodes(start)
	}
	return latest.spectrum
}

func (ds *Dataset) nodes(start []float64) *linear.Spectrum {
	if start != nil && ds.Rotation != nil {
		start = ds.Rotation.Apply(linalg.Padded(start))
	}
	all := make([]linear.Coordinate, len(ds.Weights))
	for j, c := range ds.Coordinates[:len(all)] {
		all[j] = linear.Coordinate{
			Variance: ds.Spectrum[j], Kurtosis: random.Kurtosis(c.Law, ds.Ternary),
			Target: ds.DrawnTarget[j], Weight: ds.Weights[j],
		}
		if start != nil {
			all[j].Start = start[j]
		}
	}
	return linear.NewSpectrum(all)
}

// unseen is Σ ½·h_j·‖(I − VᵀV)e_j‖².
func (ds *Dataset) unseen() (sum float64) {
	d := len(ds.Weights)
	if len(ds.Values) == d {
		return 0
	}
	seen := make([]float64, d)
	for k := range ds.Values {
		for j, v := range ds.V.Row(k)[:d] {
			seen[j] += v * v
		}
	}
	column := make([]float64, len(ds.Values))
	for j, weight := range ds.Weights {
		left := 1 - seen[j]
		if left < 1e-7 { // the difference has too few digits, so the vector itself is formed
			for k := range column {
				column[k] = ds.V.Row(k)[j]
			}
			rest := ds.V.Combine(column)
			rest[j]--
			left = simd.On.Dot(rest, rest)
		}
		sum += weight * left / 2
	}
	return sum
}

// smallDataset is the number of entries below which computing again is quicker than looking up.
const smallDataset = 1024

type memo struct {
	family []byte
	matrix *linalg.Matrix
}

// Remember returns the matrix that compute makes for a cell in some form. Every shard of a cell
// needs the same one, so it is kept while all of them together are smaller than X, or than 2 MiB for fresh
// samples. A nil one is not.
func (ds *Dataset) Remember(r *pb.Rule, f *pb.Family, form Form, compute func() *linalg.Matrix) *linalg.Matrix {
	room := min(256*len(ds.Spectrum), 1<<18)
	if ds.X != nil {
		room = len(ds.X.Data)
	}
	if room < smallDataset {
		return compute()
	}
	key := string(parameter.Encode([]byte{byte(form)}, r))
	family := parameter.Encode(nil, f)
	ds.mu.Lock()
	m, ok := ds.remembered[key]
	ds.mu.Unlock()
	if ok && slices.Equal(m.family, family) {
		return m.matrix
	}
	m = memo{family, compute()}
	if m.matrix == nil {
		return nil
	}
	ds.mu.Lock()
	defer ds.mu.Unlock()
	ds.values += len(m.matrix.Data)
	if ds.values < room {
		if ds.remembered == nil {
			ds.remembered = map[string]memo{}
		}
		ds.remembered[key] = m
	}
	return m.matrix
}

func (ds *Dataset) riskForm() *linalg.Matrix {
	n := ds.X.Rows
	l := ds.Form(ds.X)
	for i := range n {
		l.Row(i)[i] /= 2
		clear(l.Row(i)[i+1:])
	}
	return l
}
