package risk

import (
	"github.com/sgdsweep/sgdsweep/kernel/internal/random"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// picker yields the rows that one repeat trains on.
type picker struct {
	sampling pb.Sampling
	n        int
	stream   random.Stream
	// order is the epoch's walk through the rows, and next the place in it. It is nil with replacement.
	order []uint32
	next  int
}

// independent reports whether every row is drawn anew, so that the mean iterate is that of GD.
func independent(s pb.Sampling) bool {
	return s == pb.Sampling_SAMPLING_REPLACEMENT || s == pb.Sampling_SAMPLING_FRESH
}

func newPicker(sampling pb.Sampling, n int, stream random.Stream) picker {
	p := picker{sampling: sampling, n: n, stream: stream}
	if !independent(sampling) {
		p.order = random.Identity(n)
		if sampling != pb.Sampling_SAMPLING_CYCLIC {
			p.stream.Shuffle(p.order)
		}
	}
	return p
}

func (p *picker) fill(out []uint32) {
	if p.order == nil {
		p.stream.Fill(out, uint32(p.n))
		return
	}
	for len(out) > 0 {
		if p.next == p.n {
			p.next = 0
			if p.sampling == pb.Sampling_SAMPLING_RESHUFFLE {
				p.stream.Shuffle(p.order)
			}
		}
		taken := copy(out, p.order[p.next:])
		out, p.next = out[taken:], p.next+taken
	}
}
