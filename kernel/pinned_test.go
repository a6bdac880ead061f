package kernel

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// seededData is a table of rows × d inputs and a target.
func seededData(rows, d int) *pb.Data {
	r := rand.New(rand.NewPCG(5, 6))
	data := &pb.Data{D: uint32(d)}
	for range rows * (d + 1) {
		data.Values = append(data.Values, r.Float64()-0.5)
	}
	return data
}

// onData moves a family to a table.
func onData(f *pb.Family, data *pb.Data) *pb.Family {
	rows := len(data.GetValues()) / int(data.GetD()+1)
	f.Problem = &pb.Problem{
		Experiment: f.GetProblem().GetExperiment(), N: f.GetProblem().GetN(), D: data.GetD(),
		Data: &pb.DataRef{Digest: DataDigest(data), Rows: uint32(rows)},
	}
	return f
}

func edited(f *pb.Family, edit func(*pb.Family)) *pb.Family {
	edit(f)
	return f
}

// If one of these moves, so have the results of released stores: raise NumericsVersion.
func TestEveryPathHasItsPinnedBits(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("other compilers fuse multiplies and adds")
	}
	tall := seededData(30, 4)
	wide := seededData(6, 11)
	held := seededData(30, 4)
	held.TestRows = 5
	times := []uint64{0, 3, 50, 170}
	batched := func(f *pb.Family) { f.Batch = 3 }
	mixed := func(f *pb.Family) {
		f.Problem.Laws = allLaws
		f.Problem.Kurtosis = 2
	}
	fixedTarget := func(f *pb.Family) { f.Problem.Wstar = NewVector(powerLaw(20, -1)) }
	particles := func(f *pb.Family) { f.Particles = 21 }
	for _, c := range []struct {
		name   string
		family *pb.Family
		data   *pb.Data
		want   string
	}{
		{"Gram", riskFamily(13, 20, replacement, times...), nil, "718d547571ee"},
		{"GramBatch", edited(riskFamily(13, 20, replacement, times...), batched), nil, "7d0d6db0fc08"},
		{"GramEarly", riskFamily(256, 300, replacement, 1, 20, 600), nil, "35005a3f0c67"},
		{"FixedTarget", edited(riskFamily(13, 20, replacement, times...), fixedTarget), nil, "b3ebb9dc10b6"},
		{"Primal", riskFamily(20, 11, replacement, times...), nil, "fce529c5ff80"},
		{"PrimalBatch", edited(riskFamily(20, 11, replacement, times...), batched), nil, "202aaca12e06"},
		{"Reshuffle", riskFamily(13, 20, pb.Sampling_SAMPLING_RESHUFFLE, times...), nil, "effdf3c870a1"},
		{"ShuffleOnce", riskFamily(20, 11, pb.Sampling_SAMPLING_SHUFFLE_ONCE, times...), nil, "bbdec9598468"},
		{"Cyclic", riskFamily(5, 3, pb.Sampling_SAMPLING_CYCLIC, times...), nil, "badf97852157"},
		{"FreshLaws", edited(riskFamily(0, 5, fresh, times...), mixed), nil, "12fe7711bc54"},
		{"FreshBatch", edited(riskFamily(0, 30, fresh, times...), batched), nil, "acfd4099a2f8"},
		{"FreshWide", riskFamily(0, 500, fresh, times...), nil, "763333ab2e1a"},
		{"Tail", scheduled(riskFamily(0, 5, fresh, times...), rootDecay, tail(40)), nil, "ae076d86d0ea"},
		{"GramEMA", scheduled(riskFamily(13, 20, replacement, times...), rootDecay, ema(0.5)), nil, "7cf922959e43"},
		{"DataSubset", onData(riskFamily(12, 4, replacement, times...), tall), tall, "e7fa648f12b8"},
		{"DataFresh", onData(riskFamily(0, 4, fresh, times...), tall), tall, "05dd355fc092"},
		{"DataWide", onData(riskFamily(6, 11, replacement, times...), wide), wide, "538bd13f1ff0"},
		{"Features", featuresFamily(9, 6, 20, -2, replacement, times...), nil, "ac5dc0d3ed74"},
		{"HeldOut", heldOutFamily(held, 25, replacement, times...), held, "87d157165897"},
		{"Signed", updated(featuresFamily(0, 6, 20, -2, fresh, times...), signed()), nil, "5a65896aa54e"},
		{"TypedRule", updated(riskFamily(0, 70, fresh, times...), typedRule(testRules[1], true)), nil, "61a54d950496"},
		{"Mixing", edited(mixingFamily(powerLaw(5, -1), times...), mixed), nil, "bc6cc23db56b"},
		{"MixingBatch", edited(mixingFamily(powerLaw(40, -1), times...), batched), nil, "2ba2fa91acc9"},
		{"MixingData", onData(mixingFamily(powerLaw(4, -1), times...), tall), tall, "26ed5e44dd31"},
		{"Particles", edited(mixingFamily(example8, times...), particles), nil, "0709653bcf31"},
	} {
		var table *Table
		if c.data != nil {
			table = NewTable(c.data)
		}
		task := &pb.Task{
			Family: c.family, Dataset: 1, End: 21, Exact: true,
			Rules: []*pb.Rule{{Eta: 0.05}, {Eta: 0.02, Alpha: 1, Beta: 0.7}, {Eta: 0.05, Ridge: 0.1}},
		}
		sampling := c.family.GetSampling()
		task.Costly = (sampling == replacement || sampling == fresh) && c.family.GetProblem().GetN() < 100
		result := Prepare(c.family.GetProblem(), task.GetDataset(), table).Run(t.Context(), task)
		encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(result)
		if got := fmt.Sprintf("%.6x", sha256.Sum256(encoded)); got != c.want || err != nil {
			t.Errorf("%s has the hash %s, want %s (%v)", c.name, got, c.want, err)
		}
	}
}
