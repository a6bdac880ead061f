// Package random gives every stream of random numbers an address.
//
// An [Address] is made of the seed, a purpose, the problem's size and the dataset; with a repeat's
// number it fixes a stream. Workers, shards and update rules never enter, so a retry cannot move a
// result, and cells that differ only in their rule see the same samples.
package random

import (
	"crypto/sha256"
	"encoding/binary"
	"math/bits"

	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Purpose keeps streams apart. Its values are part of the numerics.
type Purpose uint64

// What a stream may be for.
const (
	Inputs Purpose = iota + 1
	Target
	Noise
	Subset
	Steps
	Particles
	Resampling
	Projection
	// Each draw of a formula has its own [Purpose.Numbered] of these two.
	LabelDraws
	UpdateDraws
)

// Numbered is the purpose of the k-th of several draws.
func (p Purpose) Numbered(k int) Purpose { return p + Purpose(k)<<8 }

// Address is a family of streams, one for each repeat.
type Address [4]uint64

// At hashes an address.
func At(p *pb.Problem, dataset uint32, purpose Purpose) (a Address) {
	var text [40]byte
	for i, v := range [...]uint64{p.GetSeed(), uint64(purpose), uint64(p.GetN()), uint64(p.GetD()), uint64(dataset)} {
		binary.BigEndian.PutUint64(text[8*i:], v)
	}
	sum := sha256.Sum256(text[:])
	for i := range a {
		a[i] = binary.BigEndian.Uint64(sum[8*i:])
	}
	return a
}

// Stream is a xoshiro256++ generator.
type Stream struct{ state [4]uint64 }

// Stream starts a repeat's stream: each word of its state is that output of a SplitMix64 sequence.
func (a Address) Stream(repeat uint64) (s Stream) {
	for i, z := range a {
		z += repeat * 0x9e3779b97f4a7c15
		z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
		z = (z ^ z>>27) * 0x94d049bb133111eb
		s.state[i] = z ^ z>>31
	}
	return s
}

// lanes gives lane l the stream of repeat first + l.
func (a Address) lanes(first uint64) (g simd.Generators) {
	for l := range uint64(simd.Lanes) {
		for i, w := range a.Stream(first + l).state {
			g[i][l] = w
		}
	}
	return g
}

func (s *Stream) word() (w uint64) {
	w, s.state[0], s.state[1], s.state[2], s.state[3] = simd.Xoshiro(s.state[0], s.state[1], s.state[2], s.state[3])
	return w
}

// Float is uniform in [0, 1).
func (s *Stream) Float() float64 { return float64(s.word()>>11) * 0x1p-53 }

// Shuffle permutes order uniformly: Fisher–Yates, two swaps to a word, with Lemire's rejection.
func (s *Stream) Shuffle(order []uint32) {
	s0, s1, s2, s3 := s.state[0], s.state[1], s.state[2], s.state[3]
	for n := uint64(len(order)); n > 1; {
		var w uint64
		w, s0, s1, s2, s3 = simd.Xoshiro(s0, s1, s2, s3)
		first, rest := bits.Mul64(w, n)
		second, rest := bits.Mul64(rest, n-1)
		if span := n * (n - 1); rest < span && rest < -span%span {
			continue
		}
		order[n-1], order[first] = order[first], order[n-1]
		order[n-2], order[second] = order[second], order[n-2]
		n -= 2
	}
	s.state = [4]uint64{s0, s1, s2, s3}
}

// Identity returns 0, 1, …, n−1.
func Identity(n int) []uint32 {
	order := make([]uint32, n)
	for i := range order {
		order[i] = uint32(i)
	}
	return order
}
