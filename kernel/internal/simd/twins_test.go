package simd

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// arena hands out seeded random vectors with guard values between them, so that comparing two
// arenas also finds writes out of bounds.
type arena struct {
	*rand.Rand
	memory []float64
}

func (a *arena) floats(n int) []float64 {
	from := len(a.memory) + 1 + a.IntN(8)
	for len(a.memory) < from+n+8 {
		a.memory = append(a.memory, a.NormFloat64()/8)
	}
	return a.memory[from : from+n : from+n]
}

func (a *arena) positive(n int) []float64 {
	x := a.floats(n)
	for i := range x {
		x[i] = math.Abs(x[i])
	}
	return x
}

func (a *arena) keep(v ...float64) { a.memory = append(a.memory, v...) }

func (a *arena) picks(n, below int) []uint32 {
	out := make([]uint32, n)
	for i := range out {
		out[i] = uint32(a.IntN(below))
	}
	return out
}

func (a *arena) model() *Model {
	width := 8 * (1 + a.IntN(9))
	m := &Model{Rows: a.floats((width + 1) * (width + 8)), Y: a.floats(width), Stride: width + 8, Width: width}
	clear(m.Rows[width*m.Stride:])
	for i := range width {
		m.Rows[i*m.Stride+width] = 0
	}
	return m
}

func (a *arena) coefficients(ridge bool, batch int) Coefficients {
	if !ridge {
		return NewCoefficients(a.Float64(), a.Float64(), a.Float64(), 0, batch)
	}
	return NewCoefficients(a.Float64(), a.Float64(), a.Float64(), a.Float64(), batch)
}

// ruleState has any mix of momentum, extrapolation, ridge and average.
func (a *arena) ruleState(width, rows int) RuleState {
	w := RuleState{Gain: -a.Float64(), X: a.floats(width), A: a.floats(width), Picks: a.picks(rows, width)}
	if a.IntN(2) == 0 {
		w.Alpha = float64(a.IntN(2)) * a.Float64()
		w.Beta = a.Float64()
		w.Speed = a.floats(width)
		w.ASpeed = a.floats(width)
		w.ASpeed[0] = 0x1p-750
	}
	if a.IntN(2) == 0 {
		w.Shrink = -a.Float64()
	}
	if a.IntN(2) == 0 {
		w.Lag = a.floats(width)
	}
	return w
}

func (a *arena) tiles(d int, ridge bool) []Tile {
	tiles := make([]Tile, 1+a.IntN(3))
	for n := range tiles {
		tiles[n] = Tile{Coefficients: a.coefficients(ridge, 1), State: a.floats(2 * Lanes * d), Offset: Lanes * n}
		tiles[n].Exponent[n] = -7000
		for j := range d {
			v, m := tiles[n].at(j, 5)
			*v, *m = 0, 0
		}
	}
	return tiles
}

func (a *arena) keepBlocks(blocks []Block) {
	for _, b := range blocks {
		a.keep(slices.Concat(b.mean[:], b.m2[:], b.exponent[:], b.overflowed[:])...)
	}
}

var exercises = map[string]func(*Path, *arena){
	"blas": func(p *Path, a *arena) {
		n := 8 * (1 + a.IntN(9))
		x, y := a.floats(n), a.floats(n)
		p.Axpy(0.3, x, y)
		p.Multiply(x, y)
		p.Rotate(0.6, 0.8, x, y)
		a.keep(p.Dot(x, y))
		p.Dots(a.floats(4*5), a.floats(4*(n+8)), a.floats(4*n), 5, n+8, n, n)
		p.SelfDots(a.floats(4*5), a.floats(4*(n+8)), 5, n+8, n)
	},
	"panel": func(p *Path, a *arena) {
		rows := 4 * (1 + a.IntN(3))
		depth := 1 + a.IntN(9)
		c := a.floats(rows * 80)
		x := a.floats(rows * 11)
		y := a.floats(depth * 88)
		wide := p.WidePanel
		if wide == nil {
			wide = p.Panel
		}
		wide(c, x, y, 80, 11, 88, rows, depth, 64)
		p.Panel(c[64:], x, y[64:], 80, 11, 88, rows, depth, 16)
	},
	"draws": func(p *Path, a *arena) {
		var g Generators
		for i := range 4 * Lanes {
			g[i/Lanes][i%Lanes] = a.Uint64()
		}
		words := make([]float64, 2*Lanes)
		rows := make([]uint32, 4*Lanes)
		p.Bits(&g, words)
		a.keep(float64(p.Reduce(words, rows, uint64(a.Uint32()))))
		for _, i := range rows {
			a.keep(float64(i))
		}
		scales := a.floats(1 + a.IntN(5))
		for _, law := range []func(x, scales []float64){
			p.Gaussian, p.Uniform, p.Laplace, func(x, s []float64) { p.Ternary(x, s, 1<<51) },
		} {
			x := a.floats(2 * Lanes * len(scales))
			p.Bits(&g, x)
			x[0], x[1] = 0, math.Float64frombits(mantissa)
			law(x, scales)
		}
		p.GaussianRow(&g, a.floats(2*Lanes*len(scales)), a.floats(2*Lanes*len(scales)))
		p.Bits(&g, a.floats(Lanes))
	},
	"gram rows": func(p *Path, a *arena) {
		m := a.model()
		steps := GramBlock * (1 + a.IntN(4))
		picks := a.picks(steps, m.Width+1)
		r := a.floats(12 * m.Stride)
		for k := range 12 {
			r[k*m.Stride+m.Width] = 0
		}
		k := 1 + a.IntN(12)%len(p.GramRows) // the same draw on every path; the bundling must not matter
		bundles := make([]Bundle, 12/k)
		for n := range bundles {
			bundles[n] = Bundle{R: r[n*k*m.Stride:], A: make([]float64, 4*m.Stride), Picks: picks}
			for j := range k {
				bundles[n].Gain[j] = -0.1 * float64(n*k+j)
			}
		}
		p.GramRows[k-1](m, bundles, steps)
		for i := range 12 * m.Width {
			a.keep(bundles[i%12/k].A[4*(i/12)+i%12%k])
		}
	},
	"gram lanes": func(p *Path, a *arena) {
		m := a.model()
		steps := GramBlock * (1 + a.IntN(4))
		bundles := make([]Bundle, 1+a.IntN(3))
		for n := range bundles {
			bundles[n] = Bundle{
				R: a.floats(8 * m.Stride), A: a.floats(8 * m.Stride),
				Picks: a.picks(steps, m.Width+1), Gain: [8]float64(a.floats(8)),
			}
			clear(bundles[n].R[8*m.Width:])
		}
		p.GramLanes(m, bundles, steps)
	},
	"primal": func(p *Path, a *arena) {
		m := a.model()
		steps := 1 + a.IntN(20)
		groups := make([]PrimalGroup, 1+a.IntN(3))
		sharing := a.IntN(3)
		for n := range groups {
			groups[n] = PrimalGroup{W: a.floats(4 * m.Width), Gain: [4]float64(a.floats(4))}
			for k := range 4 {
				groups[n].Picks[k] = a.picks(steps+3, m.Width)
				groups[n].Picks[k] = groups[n].Picks[k>>sharing<<sharing]
			}
		}
		m.Factors = a.floats(steps)
		p.Primal[sharing](m, groups, steps)
	},
	"rule": func(p *Path, a *arena) {
		kernels := []func(*Model, []RuleState, int, []float64, []float64){p.RuleGram, p.RuleGaussian}
		for k, kernel := range kernels {
			m := a.model()
			steps := 1 + a.IntN(9)
			batch := 1 + a.IntN(3)
			if k == 1 {
				batch = 1
				m.Variances = a.positive(m.Width)
				m.Chi = a.positive(m.Width)
				m.Labels = a.Float64()
			}
			m.Offset = a.floats(m.Width)
			m.Factors = a.floats(steps)
			m.Retains = a.floats(steps)
			states := make([]RuleState, 3)
			for n := range states {
				states[n] = a.ruleState(m.Width, steps*batch)
			}
			if m.Width <= 64 {
				p.RuleAlone(m, &states[0], steps)
			}
			kernel(m, states, steps, make([]float64, batch), make([]float64, m.Width))
		}
	},
	"scheduled gram": func(p *Path, a *arena) {
		m := a.model()
		steps := GramBlock * (1 + a.IntN(4))
		m.Factors = a.floats(steps)
		m.LagFactors = a.floats(steps)
		picks := a.picks(steps, m.Width+1)
		lanes := Bundle{Picks: picks, Gain: [8]float64(a.floats(8))}
		lanes.R, lanes.A = a.floats(8*m.Stride), a.floats(16*m.Stride)
		clear(lanes.R[8*m.Width:])
		p.ScheduledLanes(m, []Bundle{lanes}, steps)
		r := a.floats(12 * m.Stride)
		k := 1 + a.IntN(12)%len(p.ScheduledRows)
		bundles := make([]Bundle, 12/k)
		for i := range 12 {
			r[i*m.Stride+m.Width] = 0
			b := &bundles[i/k]
			if i%k == 0 {
				b.R, b.Picks = r[i*m.Stride:], picks
				b.A = make([]float64, 8*m.Stride)
			}
			b.Gain[i%k] = -0.1 * float64(i+1)
		}
		p.ScheduledRows[k-1](m, bundles, steps)
		for i := range 12 * m.Width {
			b, at := bundles[i%12/k], 8*(i/12)+i%12%k
			a.keep(b.A[at], b.A[at+4])
		}
	},
	"momentum": func(p *Path, a *arena) {
		m := a.model()
		steps := GramBlock * (1 + a.IntN(4))
		m.Factors = a.floats(steps)
		picks := a.picks(steps, m.Width+1)
		r := a.floats(8 * m.Stride)
		k := 1 + a.IntN(12)%len(p.MomentumRows)
		bundles := make([]Bundle, 4/k)
		for i := range 4 {
			r[2*i*m.Stride+m.Width], r[(2*i+1)*m.Stride+m.Width] = 0, 0
			b := &bundles[i/k]
			if i%k == 0 {
				*b = Bundle{R: r[2*i*m.Stride:], Picks: picks, A: Floats(4 * m.Stride)}
				b.Momentum = make([]MomentumStep, steps)
			}
			for t := range b.Momentum {
				copy(b.Momentum[t].Read[i%k*2:], a.floats(2))
				copy(b.Momentum[t].Gain[i%k*2:], a.floats(2))
			}
		}
		p.MomentumRows[k-1](m, bundles, steps)
		for i := range 4 * m.Width {
			a.keep(bundles[i%4/k].A[4*(i/4)+i%4%k*2:][:2]...)
		}
	},
	"eigen": func(p *Path, a *arena) {
		turns := make([]Turns, 1+a.IntN(9))
		for k := range Wave * len(turns) {
			turns[k/Wave][k%Wave] = [2]float64(a.floats(2))
		}
		p.Turn(turns, a.floats((len(turns)+Wave)*StripWidth))
		r := &Reflection{a.floats(40), a.floats(40), a.floats(40), a.floats(40)}
		a.keep(p.Reflect(r, 2*a.IntN(20), a.floats(40), a.floats(40)))
	},
	"nodes": func(p *Path, a *arena) {
		defer func(before *Path) { On = before }(On)
		On = p
		k := 1 + a.IntN(5)
		n := NewNodes(k, 1+a.IntN(20), a.Float64(), a.IntN(3) > 0, a.IntN(2) == 0)
		n.constants, n.Means, n.steps = a.floats(len(n.constants)), a.floats(len(n.Means)), a.floats(len(n.steps))
		if n.Covariances != nil {
			n.Covariances = a.floats(len(n.Covariances))
		}
		a.keep(n.Step(n.Step(0.3)))
	},
	"machine": func(p *Path, a *arena) {
		s := &Shape{Groups: 1 + a.IntN(3), Length: Unit * (1 + a.IntN(19))}
		a.keep(p.LongDot(a.floats(s.Length), a.floats(s.Length)))
		s.Long = a.IntN(2) * (s.Length - Unit) &^ 31
		for j := range 1 + a.IntN(Unit) {
			s.Mask[j] = math.MaxUint64
		}
		odd := []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), 5e-324, -1e308}
		register := func(length, odds int) *Register {
			r := &Register{a.floats(3 * length), length * min(1, a.IntN(4)), a.picks(3, 3), a.floats(3 * Unit)}
			for j := range odds {
				r.Data[length-1-j] = odd[a.IntN(len(odd))]
			}
			return r
		}
		s.Along = a.IntN(2)
		number := func(odds int) *Register {
			r := register(Unit, odds)
			for j := 0; s.Along == 1 && j < len(r.Data); j++ {
				r.Data[j] = r.Data[j|(Unit-1)]
			}
			return r
		}
		for k, kernel := range []Kernel{
			p.ResidualAlong, p.ResidualAcross, p.Combine, p.AddScaled, p.Scale, p.Times, p.Quotient, p.Root,
			p.Magnitude, p.Signs, p.Least, p.OverRoot, p.PlusSquare, p.NumberSum, p.NumberDifference, p.NumberProduct,
			p.NumberQuotient, p.NumberLeast, p.NumberGreatest, p.NumberRoot,
		} {
			out, odds := &Register{Data: a.floats(3 * s.Length), Stride: Unit}, min(7, 1+3*k)
			u, v := register(s.Length, odds), register(s.Length, odds)
			kernel(&Instruction{out, u, v, number(k / 13 * 7), number(k / 13 * 7)}, s)
		}
	},
	"fused": func(p *Path, a *arena) {
		s := &Shape{Groups: 1 + a.IntN(3), Length: Unit * (1 + a.IntN(12))}
		vector := func() *Register { return &Register{a.positive(3 * s.Length), s.Length, []uint32{0, 1, 2}, nil} }
		number := func() *Register { return &Register{Data: a.positive(3 * Unit), Stride: Unit * a.IntN(2)} }
		in := func(out, u, v *Register) Instruction { return Instruction{out, u, v, number(), number()} }
		w, m, v, g := vector(), vector(), vector(), vector()
		g.Picks = a.picks(3, 3)
		unread := &Register{Floats(3 * s.Length), s.Length, w.Picks, nil}
		p.MomentsThenAdd([]Instruction{in(m, m, g), in(v, v, g), in(unread, m, v), in(w, w, unread)}, s)
		p.CombineThenAdd([]Instruction{in(m, g, m), in(w, w, m)}, s)
		p.AddTwice([]Instruction{in(unread, w, g), in(w, unread, m)}, s)
		p.CopyUnits(a.floats(3*Unit), a.floats(60), 3, Unit, 20)
	},
	"samples": func(p *Path, a *arena) {
		m := a.model()
		rows := &Register{Data: m.Rows, Stride: m.Stride, Labels: m.Y}
		batch, width := 1+a.IntN(11), 2*(1+a.IntN(m.Width/2))
		var picks [Unit][]uint32
		for l := range picks {
			picks[l] = a.picks(batch+4, m.Width)
		}
		across := &Register{Data: a.floats(batch * Unit * width), Stride: Unit * width, Labels: a.floats(batch * Unit)}
		p.Gather(across, rows, &picks, batch, width)
		out, z := a.floats(12*m.Width), a.floats(12*m.Width)
		k := 1 + a.IntN(12)%len(p.BatchGradient)
		for at := 0; at < len(z); at += k * m.Width {
			p.BatchGradient[k-1](out[at:], z[at:], rows, picks[0][:batch], m.Width)
		}
	},
	"chains": func(p *Path, a *arena) {
		d := 1 + a.IntN(6)
		steps := 1 + a.IntN(5)
		batch := 1 + a.IntN(3)
		stride := Lanes * (steps*batch + 2)
		s := &Samples{a.floats(stride * (d + 1)), d, stride, make([]float64, Lanes*batch)}
		p.ChainsFull(s, a.tiles(d, true), steps)
		s.Dots = s.Dots[:Lanes]
		p.ChainsPlain(s, a.tiles(d, false), steps)
		small := p.ChainsPlain
		if d <= len(p.ChainsSmall) {
			small = p.ChainsSmall[d-1]
		}
		small(s, a.tiles(d, false), steps)
	},
	"summaries": func(p *Path, a *arena) {
		d := 1 + a.IntN(4)
		tiles := a.tiles(d, false)
		form := make([][3]float64, d)
		for j := range form {
			form[j] = [3]float64(a.floats(3))
		}
		x := Blocks(2 * len(tiles))
		y := x[len(tiles):]
		p.Weigh(tiles, form, a.floats(Lanes*len(tiles)))
		p.Measure(tiles, d, x)
		p.Rescale(tiles, d)
		for range 3 {
			for n := range tiles {
				copy(tiles[n].State, a.floats(Lanes))
				tiles[n].Exponent[a.IntN(Lanes)] += 600
			}
			p.Measure(tiles, d, y)
			speeds := slices.Clone(y)
			p.Rates(x, speeds, 750)
			y[0].Set(2, Sample(math.NaN(), 0))
			p.Halve(x, 2)
			p.Join(y, x, 4)
			a.keepBlocks(slices.Concat(x, speeds))
		}
	},
}

// sameBits tells 0 from −0, and takes any NaN for any other.
func sameBits(x, y float64) bool {
	return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
}

func TestEveryPathGivesTheTwinsBits(t *testing.T) {
	for name, exercise := range exercises {
		for seed := range uint64(60) {
			var want []float64
			for _, p := range slices.Backward(Paths) {
				a := &arena{rand.New(rand.NewPCG(seed, 1)), make([]float64, 0, 1<<17)}
				exercise(p, a)
				if want == nil {
					want = a.memory
				}
				for i, v := range a.memory {
					if !sameBits(v, want[i]) {
						t.Fatalf("%s on %s, seed %d: value %d is %v, the twin has %v", name, p.Name, seed, i, v,
							want[i])
					}
				}
			}
		}
	}
}

func TestAVX2CodeUsesNothingOfAVX512(t *testing.T) {
	source, err := os.ReadFile("kernels_amd64.s")
	if err != nil {
		t.Fatal(err)
	}
	foreign := regexp.MustCompile(`\b([XY](1[6-9]|[23]\d)|Z\d+|K[0-7]|VPROLQ|VPTERNLOGQ|BCST)\b`)
	seen := 0
	for _, function := range strings.Split(string(source), "\nTEXT ") {
		if name, _, _ := strings.Cut(function, "("); strings.HasSuffix(name, "AVX2") {
			seen++
			if found := foreign.FindString(function); found != "" {
				t.Errorf("%s uses %s", name, found)
			}
		}
	}
	if seen == 0 {
		t.Fatal("found no AVX2 function")
	}
}

func TestNormalsHaveFullPrecision(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		x := make([]float64, 2*Lanes)
		u, v := r.Uint64()>>(12+r.IntN(50)), r.Uint64()>>12
		if r.IntN(2) == 0 {
			u = mantissa - u
		}
		x[0], x[Lanes] = math.Float64frombits(u), math.Float64frombits(v)
		On.Gaussian(x, []float64{1})
		radius := math.Sqrt(-2 * math.Log1p(-float64(u)/(1<<52)))
		sin, cos := math.Sincos(float64(v) / (1 << 52) * math.Pi / 2)
		if math.Hypot(x[0]-radius*cos, x[Lanes]-radius*sin) > 1e-15*radius {
			t.Fatalf("words %#x, %#x give (%v, %v), want (%v, %v)", u, v, x[0], x[Lanes], radius*cos, radius*sin)
		}
	}
}

func TestRowsOfNormalsFollowBoxAndMuller(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	x := make([]float64, 2*Lanes)
	for range 2000 {
		u, v, signs := r.Uint64()>>(24+r.IntN(41)), r.Uint64()>>42, r.Uint64N(4)
		if r.IntN(2) == 0 {
			u = 1<<40 - 1 - u
		}
		var g Generators
		g[3][0] = bits.RotateLeft64(signs>>1<<63|v<<41|signs&1<<40|u, -23) // which makes that the next word
		On.GaussianRow(&g, x, slices.Repeat([]float64{3}, len(x)))
		radius := 3 * math.Sqrt(-2*math.Log1p(-float64(u)/(1<<40)))
		sin, cos := math.Sincos((float64(v) + 0.5) / (1 << 22) * math.Pi / 2)
		first, second := radius*cos*(1-float64(signs&2)), radius*sin*(1-2*float64(signs&1))
		if !(math.Hypot(x[0]-first, x[Lanes]-second) <= 1e-11*radius) {
			t.Fatalf("fields %#x, %#x give (%v, %v), want (%v, %v)", u, v, x[0], x[Lanes], first, second)
		}
	}
}

func TestXoshiroKnownAnswers(t *testing.T) {
	var got uint64
	s0, s1, s2, s3 := uint64(1), uint64(2), uint64(3), uint64(4)
	for _, want := range []uint64{41943041, 58720359, 3588806011781223, 3591011842654386} {
		got, s0, s1, s2, s3 = Xoshiro(s0, s1, s2, s3)
		if got != want {
			t.Fatalf("got %d, want %d", got, want)
		}
	}
}

func TestRootsAreCorrectlyRoundedEvenNextToATie(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	// One doubt sends a whole pass of 32 down the slow way, so each hard value stands among easy ones.
	x := slices.Repeat([]float64{4}, 1<<21)
	for pass := range len(x) / 32 {
		j := 32*pass + r.IntN(32)
		switch near := math.Ldexp(1, pass/4%40-20); pass % 4 {
		case 0:
			x[j] = math.Float64frombits(math.Float64bits(near) + r.Uint64N(200) - 100)
		case 1:
			root := 1 + r.Float64()
			x[j] = root * math.Nextafter(root, 2)
		case 2:
			x[j] = math.Ldexp(1+r.Float64(), pass/4%2100-1076)
		default:
			x[j] = r.ExpFloat64()
		}
	}
	got := Floats(len(x))
	one := &Register{Data: slices.Repeat([]float64{1}, Unit)}
	values := &Register{Data: x, Picks: []uint32{0}}
	On.Root(&Instruction{&Register{Data: got}, values, values, one, one}, &Shape{Groups: 1, Length: len(x)})
	for j, v := range x {
		if got[j] != math.Sqrt(v) {
			t.Fatalf("the root of %x is %x, not %x", v, math.Sqrt(v), got[j])
		}
	}
}
