package parameter

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// A field without a declaration would be left out of identities, so distinct cells would share their results.
func TestEveryFieldIsDeclared(t *testing.T) {
	// Encode and Check know these by name.
	settings := []string{"experiment", "seed", "data", "problem", "measures", "noise_formula", "batch_schedule"}
	for k, m := range []proto.Message{&pb.Problem{}, &pb.Family{}, &pb.Rule{}} {
		fields := m.ProtoReflect().Descriptor().Fields()
		for i := range fields.Len() {
			field := fields.Get(i)
			known := slices.ContainsFunc(byLevel[k+1], func(p *Parameter) bool { return p.field == field })
			if !known && !slices.Contains(settings, string(field.Name())) {
				t.Errorf("%s has no row in declared.go", field.FullName())
			}
		}
	}
}

func TestEveryNumberOfTheRuleTellsRulesApart(t *testing.T) {
	base := &pb.Rule{Eta: 1}
	for _, p := range byLevel[OfRule] {
		if p.field.Message() != nil {
			continue
		}
		other := proto.CloneOf(base)
		p.SetNumber(other, 2)
		if slices.Equal(Encode(nil, base), Encode(nil, other)) {
			t.Errorf("%s is not in the identity", p.Name)
		}
		if sorted := SortRules([]*pb.Rule{other, base, proto.CloneOf(other)}); len(sorted) != 2 || sorted[0] != base {
			t.Errorf("rules that differ in %s sort as %v", p.Name, sorted)
		}
		if SetsOnly(other, "eta") != (p.Name == "eta") {
			t.Errorf("%v is taken for plain SGD, or the reverse", other)
		}
	}
}

func TestRulesSortByValue(t *testing.T) {
	want := []*pb.Rule{{Eta: 2, Beta: -3}, {Eta: 2, Beta: -0.5}, {Eta: 1}, {Eta: 2}, {Eta: 1, Beta: 0.5}}
	given := slices.Clone(want)
	slices.Reverse(given)
	if got := SortRules(given); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func soundSweep() *pb.Sweep {
	spectrum := &pb.Vector{Digest: []byte{1}, Values: []float64{1, 2}}
	problem := &pb.Problem{Experiment: risk, D: 2, N: 3, Spectrum: spectrum, Laws: []pb.Law{pb.Law_LAW_UNIFORM}}
	return &pb.Sweep{
		Experiment: risk, Datasets: 1, Vectors: []*pb.Vector{spectrum},
		Families: []*pb.Family{
			{Problem: problem, Checkpoints: []uint64{0, 5}, Batch: 1, Sampling: pb.Sampling_SAMPLING_CYCLIC},
		},
		Cells: []*pb.Cell{{Rule: &pb.Rule{Eta: 0.1}}},
	}
}

func TestMalformedSweepsAreRefused(t *testing.T) {
	if err := Check(soundSweep(), nil); err != nil {
		t.Fatal(err)
	}
	for want, spoil := range map[string]func(*pb.Sweep, *pb.Family){
		"no cells":              func(s *pb.Sweep, _ *pb.Family) { s.Cells = nil },
		"0 datasets":            func(s *pb.Sweep, _ *pb.Family) { s.Datasets = 0 },
		"0 laws":                func(_ *pb.Sweep, f *pb.Family) { f.Problem.Laws = nil },
		"law is number 9":       func(_ *pb.Sweep, f *pb.Family) { f.Problem.Laws[0] = 9 },
		"batch is 0":            func(_ *pb.Sweep, f *pb.Family) { f.Batch = 0 },
		"experiment is 7":       func(_ *pb.Sweep, f *pb.Family) { f.Problem.Experiment = 7 },
		"experiment is EXP":     func(_ *pb.Sweep, f *pb.Family) { f.Problem = nil },
		"0 checkpoints":         func(_ *pb.Sweep, f *pb.Family) { f.Checkpoints = nil },
		"must rise":             func(_ *pb.Sweep, f *pb.Family) { f.Checkpoints = []uint64{5, 5} },
		"spectrum has 0 values": func(_ *pb.Sweep, f *pb.Family) { f.Problem.Spectrum.Values = nil },
		"spectrum is -1":        func(_ *pb.Sweep, f *pb.Family) { f.Problem.Spectrum.Values[1] = -1 },
		"not among":             func(s *pb.Sweep, _ *pb.Family) { s.Vectors = nil },
		"needs data":            func(_ *pb.Sweep, f *pb.Family) { f.Problem.Data = &pb.DataRef{Rows: 9} },
		"eta is 0":              func(s *pb.Sweep, _ *pb.Family) { s.Cells[0].Rule = nil },
		"of family 1":           func(s *pb.Sweep, _ *pb.Family) { s.Cells[0].Family = 1 },
		"its labels":            func(s *pb.Sweep, _ *pb.Family) { s.Columns = []*pb.Column{{}} },
	} {
		sweep := soundSweep()
		spoil(sweep, sweep.GetFamilies()[0])
		if err := Check(sweep, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMapVectorsLeavesTheOriginalAlone(t *testing.T) {
	f := soundSweep().GetFamilies()[0]
	mapped := MapVectors(f, func(v *pb.Vector) *pb.Vector { return &pb.Vector{Digest: v.GetDigest()} })
	if !proto.Equal(f, soundSweep().GetFamilies()[0]) || mapped.GetProblem().GetSpectrum().GetValues() != nil {
		t.Errorf("the original is %v and the copy %v", f, mapped)
	}
	if !slices.Equal(Encode(nil, f), Encode(nil, mapped)) {
		t.Error("the copy has another identity")
	}
}
