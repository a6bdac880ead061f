package observe

import (
	"github.com/sgdsweep/sgdsweep/kernel/internal/linalg"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
)

// destination is where a value belongs.
type destination struct {
	out simd.Moments
	i   int
}

func (d destination) set(x float64) { d.out.Set(d.i, simd.Sample(x, 0)) }

// queue gathers rows that are to be multiplied by one matrix, so that they share a product.
type queue struct {
	rows, products *linalg.Matrix
	// extras has a row to go with each, if value needs one.
	extras   *linalg.Matrix
	multiply func(products, rows *linalg.Matrix)
	value    func(row, product, extra []float64) float64
	waiting  []destination
}

func newQueue(length int, by *linalg.Matrix, value func(row, product, extra []float64) float64) *queue {
	return &queue{
		rows: linalg.New(length, by.Rows), products: linalg.New(length, by.Cols), value: value,
		multiply: func(products, rows *linalg.Matrix) { products.Mul(rows, by) },
	}
}

// add returns the row and the extra one to fill in for a value.
func (q *queue) add(to destination) (row, extra []float64) {
	if len(q.waiting) == q.rows.Rows {
		q.flush()
	}
	q.waiting = append(q.waiting, to)
	return q.rows.Row(len(q.waiting) - 1), q.extra(len(q.waiting) - 1)
}

func (q *queue) extra(i int) []float64 {
	if q.extras == nil {
		return nil
	}
	return q.extras.Row(i)
}

func (q *queue) flush() {
	q.multiply(q.products, q.rows.Top(len(q.waiting)))
	for i, to := range q.waiting {
		to.set(q.value(q.rows.Row(i), q.products.Row(i), q.extra(i)))
	}
	q.waiting = q.waiting[:0]
}
