package kernel

import (
	"crypto/sha256"
	"encoding/binary"
	"math"

	"github.com/sgdsweep/sgdsweep/proto/parameter"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// NumericsVersion rises with every change that moves a bit of any result.
const NumericsVersion = 3

// ID identifies a family, or a rule within one. Stores file their results under it.
type ID [12]byte

func hashID(canonical []byte) ID {
	sum := sha256.Sum256(canonical)
	return ID(sum[:len(ID{})])
}

// ProblemID hashes what decides a problem's datasets.
func ProblemID(p *pb.Problem) ID { return hashID(parameter.Encode(make([]byte, 0, 256), p)) }

// FamilyID hashes a family's resolved parameters and the numerics version of its results.
func FamilyID(family *pb.Family, numerics uint32) ID {
	canonical := make([]byte, 0, 256)
	if numerics != 0 {
		canonical = append(canonical, "numerics="...)
		canonical = binary.BigEndian.AppendUint64(canonical, uint64(numerics))
	}
	return hashID(parameter.Encode(canonical, family))
}

// RuleID hashes the parameters that tell the cells of one family apart.
func RuleID(r *pb.Rule) ID { return hashID(parameter.Encode(make([]byte, 0, 64), r)) }

// NewVector returns values with their digest.
func NewVector(values []float64) *pb.Vector {
	return &pb.Vector{Digest: hashValues(0, values)[:16], Values: values}
}

// DataDigest identifies a table by its shape and values.
func DataDigest(data *pb.Data) []byte {
	return hashValues(uint64(data.GetTestRows())<<32|uint64(data.GetD()), data.GetValues())
}

func hashValues(shape uint64, values []float64) []byte {
	h := sha256.New()
	buf := binary.BigEndian.AppendUint64(make([]byte, 0, 512), shape)
	for _, v := range values {
		if len(buf) == cap(buf) {
			h.Write(buf)
			buf = buf[:0]
		}
		if v == 0 {
			v = 0 // and not -0
		}
		buf = binary.BigEndian.AppendUint64(buf, math.Float64bits(v))
	}
	h.Write(buf)
	return h.Sum(nil)
}
