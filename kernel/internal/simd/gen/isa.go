package main

import (
	"fmt"
	"math"
	"regexp"

	"github.com/mmcloughlin/avo/attr"
	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// isa is an instruction set, and a small vector language on top of it.
type isa struct {
	name             string
	lanes, registers int
	// The Gram kernels take up to bundle vectors through a row together, and keep so many chains of FMAs going.
	bundle, chains int
	vec            func() reg.VecVirtual
	// held, unless nil, keeps each constant in its register from its first use.
	held map[uint64]vectors
}

// vectors is a bundle of operands that every operation treats alike, which interleaves their
// dependency chains. A bundle of one stands for as many copies as needed.
type vectors []op.Op

func (v vectors) at(i int) op.Op { return v[i%len(v)] }

func (a isa) wide() bool { return a.lanes == 8 }
func (a isa) arm() bool  { return a.lanes == 2 }
func (a isa) bytes() int { return 8 * a.lanes }

// ownType matches the types of package simd, which avo cannot see. All are behind pointers or in slices.
var ownType = regexp.MustCompile(`(\[Unit\]\[\]uint32|\b[A-Z]\w*)`)

// kernel emits one function.
func (a isa) kernel(name, signature string, body func()) {
	emitted[a.name] = append(emitted[a.name], declaration{name, signature})
	b.TEXT(name+a.name, attr.NOSPLIT, ownType.ReplaceAllString(signature, "byte"))
	body()
	b.VZEROUPPER()
	b.RET()
}

func arg(name string) reg.Register  { return b.Load(b.Param(name), b.GP64()) }
func base(name string) reg.Register { return b.Load(b.Param(name).Base(), b.GP64()) }
func size(name string) reg.Register { return b.Load(b.Param(name).Len(), b.GP64()) }

// slot is an argument where it lies, for kernels that are short of registers.
func slot(name string) op.Mem {
	p, err := b.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return p.Addr
}

func at(p reg.Register, offset int) op.Mem { return op.Mem{Base: p, Disp: offset} }

func indexed(p, i reg.Register, scale uint8) op.Mem {
	return op.Mem{Base: p, Index: i, Scale: scale}
}

func word(from op.Op) reg.Register {
	r := b.GP64()
	b.MOVQ(from, r)
	return r
}

func advance(p op.Op, bytes int) { b.ADDQ(op.I32(bytes), p) }

var labels int

func label() string {
	labels++
	return fmt.Sprint("l", labels)
}

// count repeats body for i = 0, step, ... below end, and at least once.
func count(end op.Op, step int, body func(i reg.Register)) {
	i := b.GP64()
	top := label()
	b.XORL(i.As32(), i.As32())
	b.Label(top)
	body(i)
	advance(i, step)
	b.CMPQ(i, end)
	b.JLT(op.LabelRef(top))
}

// inStrides runs body from j = 0 up to n, with each stride in turn for as long as that fits.
func inStrides(n op.Op, strides []int, body func(j reg.Register, stride int)) {
	j := b.GP64()
	b.XORL(j.As32(), j.As32())
	for _, stride := range strides {
		top, end := label(), label()
		last := word(n)
		advance(last, -stride)
		b.JLT(op.LabelRef(end))
		b.CMPQ(j, last)
		b.JGT(op.LabelRef(end))
		b.Label(top)
		body(j, stride)
		advance(j, stride)
		b.CMPQ(j, last)
		b.JLE(op.LabelRef(top))
		b.Label(end)
	}
}

// times repeats body n times, and at least once. It uses n up.
func times(n op.Op, body func()) {
	top := label()
	b.Label(top)
	body()
	b.DECQ(n)
	b.JG(op.LabelRef(top))
}

// each runs body on every struct of a slice argument, which may not be empty.
func each(slice string, bytes int, body func(p reg.Register)) {
	p := base(slice)
	left := b.AllocLocal(8)
	b.MOVQ(size(slice), left)
	times(left, func() {
		body(p)
		advance(p, bytes)
	})
}

// ifZero branches on a word in memory.
func ifZero(m op.Mem, zero, otherwise func()) {
	other, end := label(), label()
	b.CMPQ(m, op.U8(0))
	b.JNE(op.LabelRef(other))
	zero()
	b.JMP(op.LabelRef(end))
	b.Label(other)
	otherwise()
	b.Label(end)
}

// span is the memory of n consecutive values.
func (a isa) span(m op.Mem, n int) vectors {
	v := make(vectors, n/a.lanes)
	for i := range v {
		v[i] = m.Offset(i * a.bytes())
	}
	return v
}

func (a isa) apply(n int, emit func(i int, dst reg.VecVirtual)) vectors {
	out := make(vectors, n)
	for i := range out {
		dst := a.vec()
		emit(i, dst)
		out[i] = dst
	}
	return out
}

func (a isa) load(m vectors) vectors {
	return a.apply(len(m), func(i int, dst reg.VecVirtual) { b.VMOVUPD(m[i], dst) })
}

func store(v, m vectors) {
	for i := range m {
		b.VMOVUPD(v.at(i), m[i])
	}
}

func (a isa) splat(m op.Op) vectors {
	if a.arm() {
		return a.apply(1, func(_ int, dst reg.VecVirtual) { b.VMOVDDUP(m, dst) })
	}
	return a.apply(1, func(_ int, dst reg.VecVirtual) { b.VBROADCASTSD(m, dst) })
}

// splatPair fills a vector with copies of two neighbours in memory.
func (a isa) splatPair(m op.Mem) vectors {
	instruction := map[int]func(from, to op.Op){
		2: func(from, to op.Op) { b.VMOVUPD(from, to) },
		4: b.VBROADCASTF128,
		8: func(from, to op.Op) { b.VBROADCASTF64X2(from, to) },
	}[a.lanes]
	return a.apply(1, func(_ int, dst reg.VecVirtual) { instruction(m, dst) })
}

var constants = map[uint64]op.Mem{}

func (a isa) bits(v uint64) vectors {
	if _, ok := constants[v]; !ok {
		constants[v] = b.ConstData(fmt.Sprintf("c%x", v), op.U64(v))
	}
	if a.held == nil {
		return a.splat(constants[v])
	}
	if a.held[v] == nil {
		a.held[v] = a.splat(constants[v])
	}
	return a.held[v]
}

func (a isa) number(v float64) vectors { return a.bits(math.Float64bits(v)) }

func (a isa) zeros(n int) vectors {
	return a.apply(n, func(_ int, dst reg.VecVirtual) { b.VXORPD(dst, dst, dst) })
}

// binary is x ∘ y; only y may be memory.
func (a isa) binary(instruction func(...op.Op), x, y vectors) vectors {
	return a.apply(max(len(x), len(y)), func(i int, dst reg.VecVirtual) { instruction(y.at(i), x.at(i), dst) })
}

func (a isa) add(x, y vectors) vectors  { return a.binary(b.VADDPD, x, y) }
func (a isa) sub(x, y vectors) vectors  { return a.binary(b.VSUBPD, x, y) }
func (a isa) mul(x, y vectors) vectors  { return a.binary(b.VMULPD, x, y) }
func (a isa) min(x, y vectors) vectors  { return a.binary(b.VMINPD, x, y) }
func (a isa) div(x, y vectors) vectors  { return a.binary(b.VDIVPD, x, y) }
func (a isa) max(x, y vectors) vectors  { return a.binary(b.VMAXPD, x, y) }
func (a isa) and(x, y vectors) vectors  { return a.binary(b.VANDPD, x, y) }
func (a isa) or(x, y vectors) vectors   { return a.binary(b.VORPD, x, y) }
func (a isa) xor(x, y vectors) vectors  { return a.binary(b.VXORPD, x, y) }
func (a isa) iadd(x, y vectors) vectors { return a.binary(b.VPADDQ, x, y) }
func (a isa) isub(x, y vectors) vectors { return a.binary(b.VPSUBQ, x, y) }

// pairSums adds neighbouring lanes, and interleaves the sums of x with those of y.
func (a isa) pairSums(x, y vectors) vectors {
	return a.apply(len(x), func(i int, dst reg.VecVirtual) { b.VHADDPD(y[i], x[i], dst) })
}

func (a isa) shl(x vectors, n uint8) vectors { return a.binary(b.VPSLLQ, x, vectors{op.U8(n)}) }
func (a isa) shr(x vectors, n uint8) vectors { return a.binary(b.VPSRLQ, x, vectors{op.U8(n)}) }

// into sets acc = instruction(acc, x, y) in place; only y may be memory.
func into(instruction func(...op.Op), acc, x, y vectors) vectors {
	for i := range acc {
		instruction(y.at(i), x.at(i), acc[i])
	}
	return acc
}

// fma sets acc += x·y with one rounding.
func fma(acc, x, y vectors) vectors { return into(b.VFMADD231PD, acc, x, y) }

// fmaEntry sets acc += x·entry, for one number in memory.
func (a isa) fmaEntry(acc, x vectors, entry op.Op) vectors {
	if a.arm() || a.registers == 32 && len(acc) == 1 {
		return into(b.VFMADD231PD_BCST, acc, x, vectors{entry})
	}
	return fma(acc, x, a.splat(entry))
}

// scaleAdd returns u·x + y with one rounding, and uses u up.
func (a isa) scaleAdd(u, x, y vectors) vectors {
	if a.arm() {
		return fma(a.apply(len(u), func(i int, dst reg.VecVirtual) { b.VMOVUPD(y.at(i), dst) }), u, x)
	}
	return into(b.VFMADD213PD, u, x, y)
}

// fourLanes is a with at most four lanes.
func (a isa) fourLanes() isa {
	if a.wide() {
		a.lanes = 4
		a.vec = b.YMM
	}
	return a
}

// fold adds the upper four of eight partial sums to the lower four. With two lanes, it also adds neighbours.
func (a isa) fold(s vectors) reg.VecVirtual {
	if a.arm() {
		halves := a.add(s[:2], s[2:])
		return a.pairSums(halves[:1], halves[1:])[0].(reg.VecVirtual)
	}
	q := b.YMM()
	if a.wide() {
		b.VEXTRACTF64X4(op.U8(1), s[0], q)
		b.VADDPD(q, s[0].(reg.VecVirtual).AsY(), q)
	} else {
		b.VADDPD(s[1], s[0], q)
	}
	return q
}

// total sums eight partial sums in the order of the twin's total.
func (a isa) total(s vectors) reg.VecVirtual {
	q := a.fold(s)
	x := b.XMM()
	if a.arm() {
		b.VHADDPD(q, q, q)
		return q
	}
	if a.wide() { // the other two instructions cannot reach the upper sixteen registers
		b.VADDPD(a.fourLanes().binary(b.VUNPCKHPD, vectors{q}, vectors{q})[0], q, q)
		b.VEXTRACTF64X2(op.U8(1), q, x)
	} else {
		b.VHADDPD(q, q, q)
		b.VEXTRACTF128(op.U8(1), q, x)
	}
	b.VADDSD(x, q.AsX(), x)
	return x
}

// two52 is the float whose low bits read as an integer.
const two52 = 1 << 52

// toFloat converts integers below 2^52 and subtracts bias.
func (a isa) toFloat(x vectors, bias float64) vectors {
	return a.sub(a.or(x, a.number(two52)), a.number(two52+bias))
}
