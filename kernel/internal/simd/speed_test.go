package simd

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

// best reports the fastest of a kernel's calls, which other load on the machine disturbs least.
func best(b *testing.B, steps int, call func()) {
	least := time.Hour
	for b.Loop() {
		began := time.Now()
		call()
		least = min(least, time.Since(began))
	}
	b.ReportMetric(float64(least)/float64(steps), "ns/step")
}

// eachCache runs a kernel on as many rows as fit each level of cache, to tell arithmetic from memory.
func eachCache(b *testing.B, width int, rows []int, run func(b *testing.B, m *Model, picks func() []uint32)) {
	for _, n := range rows {
		b.Run(fmt.Sprint("rows=", n), func(b *testing.B) {
			a := arena{Rand: rand.New(rand.NewPCG(1, 1))}
			stride := width + 8*(width/64)
			m := &Model{Rows: Floats(n * stride), Y: Floats(n), Stride: stride, Width: width}
			for i := range m.Rows {
				m.Rows[i] = 1 // or all would be one page of zeros
			}
			run(b, m, func() []uint32 { return a.picks(4096+8, n) })
		})
	}
}

func BenchmarkGramRows(b *testing.B) {
	eachCache(b, 128, []int{8, 128}, func(b *testing.B, m *Model, picks func() []uint32) {
		bundles := make([]Bundle, 2)
		k := min(2, len(On.GramRows))
		for i := range bundles {
			bundles[i] = Bundle{R: Floats(2 * m.Stride), A: Floats(4 * m.Stride), Picks: picks()}
		}
		best(b, 2*k*4096, func() { On.GramRows[k-1](m, bundles, 4096) })
	})
}

func BenchmarkGramLanes(b *testing.B) {
	for _, width := range []int{128, 1024} {
		b.Run(fmt.Sprint("n=", width), func(b *testing.B) {
			eachCache(b, width, []int{8, width}, func(b *testing.B, m *Model, picks func() []uint32) {
				bundles := make([]Bundle, max(1, 256/width))
				for i := range bundles {
					bundles[i] = Bundle{R: Floats(8 * m.Stride), A: Floats(8 * m.Stride), Picks: picks()}
				}
				best(b, 8*len(bundles)*4096, func() { On.GramLanes(m, bundles, 4096) })
			})
		})
	}
}

func BenchmarkPrimal(b *testing.B) {
	eachCache(b, 32, []int{32, 1024, 4096}, func(b *testing.B, m *Model, picks func() []uint32) {
		groups := make([]PrimalGroup, 4)
		for i := range groups {
			p, q := picks(), picks()
			groups[i] = PrimalGroup{W: Floats(4 * m.Width), Picks: [4][]uint32{p, p, q, q}}
		}
		m.Factors = Floats(4096)
		best(b, 16*4096, func() { On.Primal[1](m, groups, 4096) })
	})
}

func BenchmarkGaussian(b *testing.B) {
	for _, p := range Paths {
		b.Run(p.Name, func(b *testing.B) {
			x := Floats(2 * Lanes * 64)
			scales := Floats(64)
			for i := range scales {
				scales[i] = 1
			}
			best(b, 16*len(x), func() {
				for range 16 {
					p.Gaussian(x, scales)
				}
			})
		})
	}
}
