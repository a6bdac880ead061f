// Command gen writes the AVX-512, AVX2 and NEON kernels of package simd, and their declarations.
//
// Each kernel is written once against [isa] and emitted for every vector width. What it computes
// is defined by its Go twin, and the offsets here follow the structs declared beside the twins.
//
// avo knows only x86. So the NEON kernels are first emitted as x86 code with two lanes and 32 registers,
// and then translated an instruction at a time.
package main

import (
	"errors"

	b "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/pass"
)

func main() {
	b.ConstraintExpr("!purego")
	avx512 := isa{name: "AVX512", lanes: 8, registers: 32, bundle: 4, chains: 4, vec: b.ZMM}
	avx2 := isa{name: "AVX2", lanes: 4, registers: 16, bundle: 2, chains: 2, vec: b.YMM}
	neon := isa{name: "NEON", lanes: 2, registers: 32, bundle: 2, chains: 8, vec: b.XMM}
	for _, a := range []isa{avx512, avx2, neon} {
		a.blas()
		a.eigen()
		a.draws()
		a.gram()
		a.primal(1)
		a.primal(2)
		a.primal(4)
		a.rule()
		a.tiles()
		a.nodes()
		a.machine()
		a.halve()
		a.join()
	}
	pass.Compile = pass.Concat(pass.Compile, pass.Func(func(file *ir.File) error {
		return errors.Join(
			moveToARM(file, neon, "../kernels_arm64.s"),
			declare("../kernels_amd64.go", avx512, avx2),
			declare("../kernels_arm64.go", neon),
		)
	}))
	b.Generate()
}
