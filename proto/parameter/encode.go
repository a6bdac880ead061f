package parameter

import (
	"bytes"
	"encoding/binary"
	"math"
	"reflect"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Encode appends the canonical form of a Problem, a Family with its problem, or a Rule: equal for messages that
// mean the same, and never changed by a later release. Stores file their results under hashes of it.
func Encode(to []byte, m proto.Message) []byte {
	switch m := m.(type) {
	case *pb.Problem:
		to = appendWord(to, "experiment", uint64(m.GetExperiment()))
		if m.GetSeed() != 0 {
			to = appendWord(to, "seed", m.GetSeed())
		}
		to = appendLevel(to, OfProblem, fieldsOf(m))
		to = appendProgram(to, "noise_formula", m.GetNoiseFormula())
		return appendDigest(to, "data", m.GetData().GetDigest())
	case *pb.Family:
		to = appendLevel(Encode(to, m.GetProblem()), OfFamily, fieldsOf(m))
		return appendMeasures(appendProgram(to, "batch_schedule", m.GetBatchSchedule()), m.GetMeasures())
	}
	return appendLevel(to, OfRule, fieldsOf(m))
}

func appendLevel(to []byte, level Level, fields reflect.Value) []byte {
	for _, p := range byLevel[level] {
		switch v := fields.Field(p.index); {
		case p.isVector:
			to = appendDigest(to, p.Name, v.Interface().(*pb.Vector).GetDigest())
		case p.IsUpdate:
			to = appendUpdate(to, p.Name, v.Interface().(*pb.Update))
		case p.OfStep:
			to = appendProgram(to, p.Name, v.Interface().(*pb.Program))
		case v.Kind() == reflect.Slice:
			for k := range v.Len() {
				to = p.appendNumber(to, number(v.Index(k)))
			}
		default:
			to = p.appendNumber(to, number(v))
		}
	}
	return to
}

// appendNumber leaves the omitted value out, so a parameter added later changes the identity of no older cell.
func (p *Parameter) appendNumber(to []byte, x float64) []byte {
	switch {
	case x == p.omitted:
		return to
	case p.Whole || p.Words != nil || x == 0:
		return appendWord(to, p.Name, uint64(x))
	}
	return appendWord(to, p.Name, math.Float64bits(x))
}

func appendWord(to []byte, name string, word uint64) []byte {
	to = append(to, name...)
	to = append(to, '=')
	return binary.BigEndian.AppendUint64(to, word)
}

func appendDigest(to []byte, name string, digest []byte) []byte {
	if len(digest) == 0 {
		return to
	}
	return append(appendWord(to, name, uint64(len(digest))), digest...)
}

func appendProgram(to []byte, name string, p *pb.Program) []byte {
	if p == nil {
		return to
	}
	to = appendWord(to, name, uint64(len(p.GetInstructions())))
	for _, in := range p.GetInstructions() {
		to = binary.BigEndian.AppendUint16(to, uint16(in.GetOperation()))
		to = binary.BigEndian.AppendUint64(to, math.Float64bits(in.GetNumber()))
		for _, operand := range in.GetOperands() {
			to = binary.BigEndian.AppendUint32(to, operand)
		}
	}
	return to
}

func appendUpdate(to []byte, name string, u *pb.Update) []byte {
	to = appendProgram(to, name, u.GetProgram())
	for k, next := range u.GetNext() {
		to = appendWord(to, map[bool]string{false: "number", true: "vector"}[u.GetVector()[k]], uint64(next))
	}
	if u.GetWeights() != 0 {
		to = appendWord(to, "weights", uint64(u.GetWeights()))
	}
	return to
}

func appendMeasures(to []byte, m *pb.Measures) []byte {
	for k, measure := range m.GetMeasures() {
		to = appendProgram(appendWord(to, "measure", uint64(k)), "formula", measure.GetProgram())
	}
	return appendUpdate(to, "measured", m.GetUpdate())
}

// SortRules returns the distinct rules, ordered by their last parameter first and by eta last. That brings together
// those that can share a kernel.
func SortRules(rules []*pb.Rule) []*pb.Rule {
	type keyed struct {
		key  []byte
		rule *pb.Rule
	}
	list := make([]keyed, len(rules))
	for i, r := range rules {
		list[i] = keyed{sortKey(r), r}
	}
	slices.SortFunc(list, func(a, b keyed) int { return bytes.Compare(a.key, b.key) })
	list = slices.CompactFunc(list, func(a, b keyed) bool { return bytes.Equal(a.key, b.key) })
	sorted := make([]*pb.Rule, len(list))
	for i := range list {
		sorted[i] = list[i].rule
	}
	return sorted
}

// RuleKind has a bit for each parameter that a rule does not leave at 0, and the highest for the last.
// Rules of one kind can share a kernel.
func RuleKind(r *pb.Rule) (kind uint32) {
	fields := fieldsOf(r)
	for k, p := range byLevel[OfRule] {
		if number(fields.Field(p.index)) != 0 {
			kind |= 1 << k
		}
	}
	return kind
}

func sortKey(r *pb.Rule) []byte {
	fields := fieldsOf(r)
	key := make([]byte, 0, 8*len(byLevel[OfRule]))
	for _, p := range slices.Backward(byLevel[OfRule]) {
		// Read as unsigned integers, these bits rise with the number, and -0 is 0.
		x := number(fields.Field(p.index))
		bits := math.Float64bits(x) | 1<<63
		if x < 0 {
			bits = ^bits
		}
		key = binary.BigEndian.AppendUint64(key, bits)
	}
	return key
}
