package main

import (
	"slices"

	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// instructionSize is that of an Instruction.
const instructionSize = 40

func (a isa) fused() {
	operand := func(instruction, offset int) int { return instruction*instructionSize + offset }
	a.fusedKernel("combineThenAdd",
		[]int{inOut, inU, inV, operand(1, inOut)}, []int{inA, inB, operand(1, inB)},
		func(v, n []vectors) {
			velocity := a.add(a.mul(n[0], v[1]), a.mul(n[1], v[2]))
			store(velocity, v[0])
			store(fma(a.load(v[3]), n[2], velocity), v[3])
		})
	a.fusedKernel("addTwice",
		[]int{inU, inV, operand(1, inV), operand(1, inOut)}, []int{inB, operand(1, inB)},
		func(v, n []vectors) { store(fma(fma(a.load(v[0]), n[0], v[1]), n[1], v[2]), v[3]) })
	a.fusedKernel("momentsThenAdd",
		[]int{inV, inOut, operand(1, inOut), operand(3, inOut)},
		[]int{inA, inB, operand(1, inA), operand(1, inB), operand(2, inA), operand(2, inB), operand(3, inB)},
		func(v, n []vectors) {
			g := a.load(v[0])
			second := a.add(a.mul(n[2], v[2]), a.mul(n[3], a.mul(g, g)))
			store(second, v[2])
			divisor := a.add(a.sqrt(a.mul(n[4], second)), n[5])
			first := a.add(a.mul(n[0], v[1]), a.mul(n[1], v[0]))
			store(first, v[1])
			quotient := a.div(first, divisor)
			store(fma(a.load(v[3]), n[6], quotient), v[3])
		})
}

// fusedKernel emits a Fused that takes the vectors and the numbers at those offsets in its list. body gets the memory
// of the former and the values of the latter.
func (a isa) fusedKernel(name string, vectorsAt, numbersAt []int, body func(v, n []vectors)) {
	a.kernel(name, "func(list []Instruction, s *Shape)", func() {
		length := shape(shapeLength)
		strides := []int{16, 8}
		if a.wide() {
			strides[0] = 32
		}
		var addresses []func(i reg.Register) reg.Register
		var picks []op.Mem
		for _, offset := range slices.Concat(vectorsAt, numbersAt) {
			register := word(at(base("list"), offset))
			addresses = append(addresses, rowsOf(register))
			picks = append(picks, local(word(at(register, registerPicks))))
		}
		count(shape(shapeGroups), 1, func(g reg.Register) {
			var starts []reg.Register
			for k := range vectorsAt {
				starts = append(starts, addresses[k](pick(indexed(word(picks[k]), g, 4))))
			}
			// A narrow vector holds only part of a number, so each part of the entries has a loop of its own.
			for part := 0; part < 64; part += a.bytes() {
				var numbers []vectors
				for _, address := range addresses[len(vectorsAt):] {
					numbers = append(numbers, a.load(vectors{at(address(word(g)), part)}))
				}
				inStrides(length, strides, func(j reg.Register, stride int) {
					memory := make([]vectors, len(starts))
					for k, p := range starts {
						for unit := range stride / 8 {
							memory[k] = append(memory[k], indexed(p, j, 8).Offset(64*unit+part))
						}
					}
					body(memory, numbers)
				})
			}
		})
	})
}
