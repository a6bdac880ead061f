// Package simd holds every inner loop, four times over: in AVX-512, AVX2, NEON and plain Go.
//
// The Go twin of a kernel defines it, down to the order of its roundings, and the assembly (written
// by ./gen) gives the same bits. Callers go through [On]. Unless a kernel says otherwise, no slice or
// count may be empty, and a vector's length is a multiple of 8, with zeros in the padding.
package simd

//go:generate go run -C gen . -out ../kernels_amd64.s

import (
	"fmt"
	"strings"
	"unsafe"
)

// Path is one implementation of all the kernels. Each is described at its twin.
type Path struct {
	Name string

	Dot, LongDot func(x, y []float64) float64
	Axpy         func(c float64, x, y []float64)
	Multiply     func(x, y []float64)
	Rotate       func(c, s float64, x, y []float64)
	Dots         func(c, x, y []float64, cStride, xStride, yStride, width int)
	SelfDots     func(c, x []float64, cStride, xStride, width int)
	// Panel and WidePanel are matrix products for multiples of 8 and 32 columns. WidePanel may be nil.
	Panel, WidePanel func(c, x, y []float64, cStride, xStride, yStride, rows, depth, width int)

	Turn    func(steps []Turns, strip []float64)
	Reflect func(r *Reflection, i int, upper, lower []float64) (first, second float64)

	Bits                       func(g *Generators, out []float64)
	Reduce                     func(words []float64, out []uint32, n uint64) (least uint32)
	Gaussian, Uniform, Laplace func(x, scales []float64)
	GaussianRow                func(g *Generators, x, scales []float64)
	Ternary                    func(x, scales []float64, below uint64)

	// GramRows[k-1], ScheduledRows[k-1] and MomentumRows[k-1] serve bundles of k rules.
	GramRows, ScheduledRows, MomentumRows []func(m *Model, bundles []Bundle, steps int)
	GramLanes, ScheduledLanes             func(m *Model, bundles []Bundle, steps int)
	// Primal[k] serves groups whose trajectories have the same picks in runs of 2^k.
	Primal                 []func(m *Model, groups []PrimalGroup, steps int)
	RuleGram, RuleGaussian func(m *Model, states []RuleState, steps int, c, sum []float64)

	RuleAlone func(m *Model, w *RuleState, steps int)

	// ChainsPlain and ChainsSmall[d-1] equal ChainsFull for a batch of one without ridge.
	ChainsFull, ChainsPlain func(s *Samples, tiles []Tile, steps int)
	ChainsSmall             []func(s *Samples, tiles []Tile, steps int)
	Rescale                 func(tiles []Tile, d int)
	Measure                 func(tiles []Tile, d int, out []Block)
	Rates                   func(from, to []Block, span float64)
	Weigh                   func(tiles []Tile, form [][3]float64, out []float64)

	// NodeMeans[k-1] and NodeMoments[k-1] serve methods of k states, without and with covariances.
	NodeMeans, NodeMoments []func(n *Nodes, residual float64) float64

	// These are the instructions of the general path.
	Combine, AddScaled, Scale, Times, Quotient, Root, Magnitude, Signs, Least, OverRoot, PlusSquare Kernel

	NumberSum, NumberDifference, NumberProduct, NumberQuotient, NumberLeast, NumberGreatest, NumberRoot Kernel

	ResidualAlong, ResidualAcross            Kernel
	AddTwice, CombineThenAdd, MomentsThenAdd Fused
	CopyUnits                                func(to, from []float64, units, toStep, fromStep int)
	// These serve d coordinates across the lanes, at the index d − 1, and keep them in registers. Each has the bits
	// of the instructions that it replaces, which serve any d past the end of its list.
	//
	// The steps take a residual of U and V, and then add that multiple of V to U. They do so by an addScaled, by the
	// two instructions of AddTwice, or by those of CombineThenAdd with V as the first operand and the velocity changed
	// in place. BatchAcross sets out to the sum of x(x·z − y) over some consecutive rows, for one group.
	PlainStep, NoisyStep, MomentumStep []Fused
	BatchAcross                        []func(out, z []float64, rows *Register, first, count int)
	// BatchGradient[k-1] serves k points that share their picks.
	BatchGradient []func(out, z []float64, rows *Register, picks []uint32, length int)
	Gather        func(to, from *Register, picks *[Unit][]uint32, rows, width int)

	Halve func(blocks []Block, spread float64)
	Join  func(left, right []Block, spread float64)
}

var generic = Path{
	Name: "generic",
	Dot:  dot, Axpy: axpy, Multiply: multiply, Rotate: rotate, Panel: panel, Turn: turn, Reflect: reflect,
	Bits: bitsGo, Reduce: reduce, Gaussian: gaussian, Uniform: uniform, Laplace: laplace, Ternary: ternary,
	GaussianRow: gaussianRow, Dots: dots, SelfDots: selfDots,
	GramRows: []func(*Model, []Bundle, int){gramRows}, GramLanes: gramLanes,
	ScheduledRows: []func(*Model, []Bundle, int){scheduledRows}, ScheduledLanes: scheduledLanes,
	MomentumRows: []func(*Model, []Bundle, int){momentumRows},
	Primal:       []func(*Model, []PrimalGroup, int){primal, primal, primal},
	RuleGram:     ruleGram, RuleGaussian: ruleGaussian, RuleAlone: ruleAlone,
	ChainsFull: chains, ChainsPlain: chains, Rescale: rescale, Measure: measure, Rates: rates, Weigh: weigh,
	Combine: combine, Times: times, Quotient: quotient, Root: root, Magnitude: magnitude, Signs: signs, Least: least,
	OverRoot: overRoot, PlusSquare: plusSquare, AddScaled: addScaled, Scale: scale,
	NumberSum: numberSum, NumberDifference: numberDifference, NumberProduct: numberProduct, NumberRoot: numberRoot,
	NumberQuotient: numberQuotient, NumberLeast: numberLeast, NumberGreatest: numberGreatest,
	ResidualAlong: residualAlong, ResidualAcross: residualAcross, Gather: gather, LongDot: longDot,
	CombineThenAdd: combineThenAdd, MomentsThenAdd: momentsThenAdd, CopyUnits: copyUnits, AddTwice: addTwice,
	BatchGradient: []func(_, _ []float64, _ *Register, _ []uint32, _ int){batchGradient},
	Halve:         halve, Join: join,
}

// Paths lists what this processor can run, fastest first.
var Paths = append(assembly(), &generic)

// On is the path in use.
var On = Paths[0]

// Use switches paths. No kernel may be running.
func Use(name string) error {
	var names []string
	for _, p := range Paths {
		if strings.EqualFold(p.Name, name) {
			On = p
			return nil
		}
		names = append(names, p.Name)
	}
	return fmt.Errorf("no kernel path %q on this processor; choose from %s", name, strings.Join(names, ", "))
}

// Pad rounds a length up to whole vectors.
func Pad(n int) int { return (n + 7) &^ 7 }

// Floats returns n zeros that start on a cache line. Unaligned rows run 1.45 times slower.
func Floats(n int) []float64 {
	raw := make([]float64, n+8)
	skip := int(-uintptr(unsafe.Pointer(&raw[0])) % 64 / 8)
	return raw[skip : skip+n : skip+n]
}
