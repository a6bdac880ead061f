package main

import (
	"github.com/mmcloughlin/avo/reg"
)

// instructionSize is that of an Instruction.
const instructionSize = 40

const fusedSignature = "func(list []Instruction, s *Shape)"

// operand is the offset of a register in a list of instructions.
func operand(instruction, offset int) int { return instruction*instructionSize + offset }

func (a isa) fused() {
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

// listedVector returns a function that gives the address of a group's vector, in the register at that offset in the
// list of a Fused.
func listedVector(offset int) func(group reg.Register) reg.Register {
	register := word(at(base("list"), offset))
	picks, address := local(word(at(register, registerPicks))), rowsOf(register)
	return func(group reg.Register) reg.Register { return address(pick(indexed(word(picks), group, 4))) }
}

// listedNumber is the same for a number.
func listedNumber(offset int) func(group reg.Register) reg.Register {
	address := rowsOf(word(at(base("list"), offset)))
	return func(group reg.Register) reg.Register { return address(word(group)) }
}

// fusedKernel emits a Fused that takes the vectors and the numbers at those offsets in its list. body gets the memory
// of the former and the values of the latter.
func (a isa) fusedKernel(name string, vectorsAt, numbersAt []int, body func(v, n []vectors)) {
	a.kernel(name, fusedSignature, func() {
		length := shape(shapeLength)
		var vectorsOf, numbersOf []func(group reg.Register) reg.Register
		for _, offset := range vectorsAt {
			vectorsOf = append(vectorsOf, listedVector(offset))
		}
		for _, offset := range numbersAt {
			numbersOf = append(numbersOf, listedNumber(offset))
		}
		count(shape(shapeGroups), 1, func(g reg.Register) {
			var starts []reg.Register
			for _, address := range vectorsOf {
				starts = append(starts, address(g))
			}
			// A narrow vector holds only part of a number, so each part of the entries has a loop of its own.
			for part := 0; part < 64; part += a.bytes() {
				var numbers []vectors
				for _, address := range numbersOf {
					numbers = append(numbers, a.load(vectors{at(address(g), part)}))
				}
				inStrides(length, []int{max(16, 4*a.lanes), 8}, func(j reg.Register, stride int) {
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
