package kernel

import (
	"crypto/sha256"
	"encoding/binary"
	"math"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// NumericsVersion rises with every change that moves a bit of any result.
const NumericsVersion = 1

// ID identifies a family, or a rule within one. Stores file their results under it.
type ID [12]byte

// fields is a canonical encoding of named values. A value at its default is left out,
// so a parameter added later changes the identity of no older cell.
type fields []byte

func (f fields) word(name string, v, unset uint64) fields {
	if v == unset {
		return f
	}
	return binary.BigEndian.AppendUint64(append(append(f, name...), '='), v)
}

func (f fields) number(name string, v, unset float64) fields {
	return f.word(name, bitsOf(v), bitsOf(unset))
}

func (f fields) digest(name string, d []byte) fields {
	return append(f.word(name, uint64(len(d)), 0), d...)
}

func (f fields) id() ID {
	sum := sha256.Sum256(f)
	return ID(sum[:len(ID{})])
}

// bitsOf gives 0 and -0 the same bits.
func bitsOf(v float64) uint64 {
	if v == 0 {
		return 0
	}
	return math.Float64bits(v)
}

func (f fields) problem(p *pb.Problem) fields {
	f = f.word("experiment", uint64(p.GetExperiment()), 0).
		word("seed", p.GetSeed(), 0).
		word("d", uint64(p.GetD()), 0).
		word("n", uint64(p.GetN()), 0).
		digest("spectrum", p.GetSpectrum().GetDigest()).
		number("kurtosis", p.GetKurtosis(), 0).
		number("noise_sd", p.GetNoiseSd(), 1).
		number("prior_sd", p.GetPriorSd(), 1).
		digest("wstar", p.GetWstar().GetDigest()).
		digest("data", p.GetData().GetDigest())
	for _, law := range p.GetLaws() {
		f = f.word("law", uint64(law), 0)
	}
	return f
}

// FamilyID hashes a family's resolved parameters and the numerics version of its results.
func FamilyID(family *pb.Family, numerics uint32) ID {
	f := make(fields, 0, 256).word("numerics", uint64(numerics), 0).
		problem(family.GetProblem()).
		word("batch", uint64(family.GetBatch()), 1).
		word("sampling", uint64(family.GetSampling()), uint64(pb.Sampling_SAMPLING_REPLACEMENT)).
		digest("start", family.GetStart().GetDigest()).
		word("particles", uint64(family.GetParticles()), 1).
		number("epsilon", family.GetEpsilon(), 0.001)
	for _, t := range family.GetCheckpoints() {
		f = f.word("t", t, math.MaxUint64)
	}
	return f.id()
}

// RuleID hashes the parameters that tell the cells of one family apart.
func RuleID(r *pb.Rule) ID {
	return make(fields, 0, 64).
		number("eta", r.GetEta(), 0).
		number("alpha", r.GetAlpha(), 0).
		number("beta", r.GetBeta(), 0).
		number("ridge", r.GetRidge(), 0).id()
}

// NewVector returns values with their digest.
func NewVector(values []float64) *pb.Vector {
	return &pb.Vector{Digest: hashValues(0, values)[:16], Values: values}
}

// DataDigest identifies a table by its shape and values.
func DataDigest(data *pb.Data) []byte {
	return hashValues(uint64(data.GetD()), data.GetValues())
}

func hashValues(shape uint64, values []float64) []byte {
	h := sha256.New()
	buf := binary.BigEndian.AppendUint64(make([]byte, 0, 512), shape)
	for _, v := range values {
		if len(buf) == cap(buf) {
			h.Write(buf)
			buf = buf[:0]
		}
		buf = binary.BigEndian.AppendUint64(buf, bitsOf(v))
	}
	h.Write(buf)
	return h.Sum(nil)
}

// ProblemID hashes what decides a problem's datasets.
func ProblemID(p *pb.Problem) ID { return make(fields, 0, 256).problem(p).id() }
