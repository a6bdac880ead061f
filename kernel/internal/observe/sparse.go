package observe

import (
	"math"

	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// sparse finds q in the Gram form while SGD has seen few rows, as it has at many log-spaced
// checkpoints. With GD's coefficients c and the gradient g = (L + Lᵀ)c of the form there,
//
//	q = (a − c)ᵀL(a − c) = aᵀLa − a·g + ½c·g,
//
// which costs the square of the rows seen, not of n. No digits are lost: with at most an eighth of
// the rows seen, a − c is as large as a and c are.
type sparse struct {
	seen   []int
	values []float64
}

// earlyCheckpoints counts those where that pays in the Gram form. Each is decided by its own t.
func earlyCheckpoints(ds *problem.Dataset, f *pb.Family) (count int) {
	for _, t := range f.GetCheckpoints() {
		if n := uint64(ds.X.Rows); n >= 256 && t*uint64(f.GetBatch()) <= n/8 {
			count++
		}
	}
	return count
}

// withGradients returns the rows of centres, followed by the g of its first ones.
func withGradients(ds *problem.Dataset, centres *linalg.Matrix, early int) *linalg.Matrix {
	if early == 0 || centres == nil {
		return centres
	}
	l := ds.RiskForm()
	c := centres.Top(early)
	left := linalg.New(early, l.Cols).MulLower(c, l)
	right := linalg.Product(l, c.T()).T()
	all := linalg.New(centres.Rows+early, centres.Cols)
	copy(all.Data, centres.Data)
	for k := range early {
		simd.On.Axpy(1, left.Row(k), right.Row(k))
		copy(all.Row(centres.Rows+k), right.Row(k))
	}
	return all
}

func (s *sparse) fluctuation(l *linalg.Matrix, a, centre, gradient []float64) float64 {
	s.seen = s.seen[:0]
	s.values = s.values[:0]
	q := simd.On.Dot(centre, gradient) / 2
	for i, value := range a[:l.Rows] {
		if value == 0 {
			continue
		}
		s.seen = append(s.seen, i)
		s.values = append(s.values, value)
		row := l.Row(i)
		sum := -gradient[i]
		for k, j := range s.seen {
			sum += row[j] * s.values[k]
		}
		q += value * sum
	}
	return math.Abs(q)
}
