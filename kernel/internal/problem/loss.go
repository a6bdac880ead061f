package problem

import (
	"sync"

	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// lazyMatrix is one that is computed when it is first wanted.
type lazyMatrix struct {
	once   sync.Once
	matrix *linalg.Matrix
}

func (l *lazyMatrix) get(compute func() *linalg.Matrix) *linalg.Matrix {
	l.once.Do(func() { l.matrix = compute() })
	return l.matrix
}

// slowToCompress is the n·d² from which compressing the rows takes over 10 ms.
const slowToCompress = 1e8

// LossForm returns L of d+1 rows with ‖[w, −1]·L‖ = ‖Xw − y‖. It is compressed to d+1 columns, unless that is slow and
// a family reads so few losses that X itself adds little to its steps. The two round differently, so the number of
// repeats or rules has no say.
func (ds *Dataset) LossForm(f *pb.Family) *linalg.Matrix {
	n, d := float64(ds.X.Rows), float64(ds.X.Cols)
	rowsRead := n * float64(len(f.GetCheckpoints()))
	rowsStepped := float64(job.Last(f)) * float64(f.GetBatch())
	if n <= d+1 || n*d*d >= slowToCompress && 4*rowsRead <= rowsStepped {
		return ds.lossForms.plain.get(ds.labelledColumns)
	}
	return ds.lossForms.compressed.get(func() *linalg.Matrix { return linalg.Compress(ds.labelledColumns()) })
}

// labelledColumns returns the transpose of X, with y as a last row.
func (ds *Dataset) labelledColumns() *linalg.Matrix {
	d := ds.X.Cols
	l := linalg.New(d+1, ds.X.Rows)
	for i := range ds.X.Rows {
		for j, x := range ds.X.Row(i)[:d] {
			l.Data[j*l.Stride+i] = x
		}
	}
	copy(l.Row(d), ds.Y)
	return l
}
