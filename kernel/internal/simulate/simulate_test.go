package simulate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/kernel/internal/exact"
	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/observe"
	"github.com/sgdsweep/sgdsweep/kernel/internal/problem"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simd"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simulate/general"
	"github.com/sgdsweep/sgdsweep/kernel/internal/summary"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// means returns, for each rule, the mean of every recorded value over a task's repeats. The peaks are left at 0,
// since each form has its own. The values of the kept runs follow.
func means(t *testing.T, ds *problem.Dataset, task *pb.Task) [][]float64 {
	length := observe.RecordOf(task.GetFamily()).Len()
	tree := summary.NewTree(len(task.GetRules()), length, task.GetFirst())
	Repeats(job.NewPacer(t.Context()), ds, task, tree)
	all := make([][]float64, len(task.GetRules()))
	for rule := range all {
		for q := range length {
			var stat summary.Stat
			for _, s := range tree.Summaries(rule) {
				stat = stat.With(summary.Of(s, q))
			}
			all[rule] = append(all[rule], stat.Average())
		}
		if first, ok := observe.RecordOf(task.GetFamily()).Index(observe.Peak, 0); ok {
			clear(all[rule][first:][:len(task.GetFamily().GetCheckpoints())])
		}
		all[rule] = append(all[rule], tree.Runs[rule]...)
	}
	return all
}

// naiveMeans is [means] for one rule. It also returns GD's risks, if the cell has them.
func naiveMeans(ds *problem.Dataset, task *pb.Task, r *pb.Rule) (values, gdRisks []float64) {
	f := task.GetFamily()
	used := feature.Of(f) | feature.OfRule(r)
	record := observe.RecordOf(f)
	values = make([]float64, record.Len())
	var repeats []*naive
	for repeat := task.GetFirst(); repeat < task.GetEnd(); repeat++ {
		repeats = append(repeats, newNaive(ds, f, r).sampled(repeat))
	}
	kept := make([][]float64, len(repeats))
	gd := newNaive(ds, f, r)
	var centre *naive
	if observe.Centred(f, used) {
		centre = gd
	}
	for k, t := range f.GetCheckpoints() {
		if exact.For(used).GD {
			gd.advance(t)
			gdRisks = append(gdRisks, gd.distance(gd.ds.Wstar)+gd.ds.Floor)
		}
		for i, n := range repeats {
			n.advance(t)
			for name, value := range n.quantities(centre) {
				index, _ := record.Index(name, k)
				if name == observe.SampledRisk && centre == nil {
					value += n.ds.Floor - ds.For(used).Floor // of held-out rows, which the rotated dataset keeps apart
				}
				values[index] += value / float64(len(repeats))
			}
			kept[i] = append(kept[i], n.word(pb.Operation_OPERATION_RISK)[0])
			if loss, ok := n.quantities(nil)[observe.TrainLoss]; ok {
				kept[i] = append(kept[i], loss)
			}
			for m, measure := range f.GetMeasures().GetMeasures() {
				for j := range record.Width(m) {
					values[record.Measure(m, k)+j] += n.measure(measure.GetProgram())[j] / float64(len(repeats))
				}
				if measure.GetProgram() != nil && !measure.GetVector() {
					kept[i] = append(kept[i], n.measure(measure.GetProgram())[0])
				}
			}
		}
	}
	for i := range kept {
		if task.GetFirst()+uint64(i) < task.GetKeep() {
			values = append(values, kept[i]...)
		}
	}
	return values, gdRisks
}

// agree compares squared distances between vectors that are themselves right to about 1e-12.
func agree(x, y []float64) bool {
	return slices.EqualFunc(x, y, func(x, y float64) bool {
		return math.Abs(x-y) <= 1e-9*math.Abs(y)+1e-12*math.Sqrt(math.Abs(y))+1e-24
	})
}

// checkLayouts holds a trajectory that runs alone, along the lanes, against itself among others.
func checkLayouts(t *testing.T, name string, ds *problem.Dataset, task *pb.Task) {
	diverging := proto.CloneOf(task.GetRules()[0])
	diverging.Eta = 1e40
	last := func(rules []*pb.Rule, first uint64) *pb.Summary {
		tree := summary.NewTree(len(rules), observe.RecordOf(task.GetFamily()).Len(), first)
		some := &pb.Task{Family: task.GetFamily(), Rules: rules, First: first, End: 11}
		Repeats(job.NewPacer(t.Context()), ds, some, tree)
		nodes := tree.Summaries(0)
		return nodes[len(nodes)-1]
	}
	if !proto.Equal(last(task.GetRules()[:1], 10), last(append(task.GetRules(), diverging), 0)) {
		t.Errorf("%s: a trajectory has other bits alone than beside others, some of which diverge", name)
	}
}

func TestAcceleratorsFollowTheGeneralPathAndThatANaiveLoop(t *testing.T) {
	all := Paths
	defer func() { Paths, simd.On = all, simd.Paths[0] }()
	taken := map[string]int{}
	var drawn feature.Set
	for seed := range uint64(400) {
		task, ds := randomTask(rand.New(rand.NewPCG(seed, 20)))
		f := task.GetFamily()
		name := fmt.Sprintf("seed %d (%v)", seed, feature.Of(f))
		Paths = all[len(all)-1:]
		want := means(t, ds, task)
		for _, i := range slices.Compact([]int{0, len(want) - 1}) {
			r := task.GetRules()[i]
			drawn |= feature.Of(f) | feature.OfRule(r)
			values, gdRisks := naiveMeans(ds, task, r)
			if !agree(want[i], values) {
				t.Errorf("%s, rule %v: the general path gives\n%v, and a naive loop\n%v", name, r, want[i], values)
			}
			got := exact.Values(job.NewPacer(t.Context()), ds, f, r, false).GetRisk()
			if !agree(got.GetGdRisk(), gdRisks) {
				t.Errorf("%s, rule %v: gd_risk is\n%v, and in a naive loop\n%v", name, r, got.GetGdRisk(), gdRisks)
			}
		}
		for _, simd.On = range slices.Backward(simd.Paths) {
			if !slices.EqualFunc(means(t, ds, task), want, slices.Equal) {
				t.Errorf("%s: the general path has other bits on %s", name, simd.On.Name)
			}
		}
		checkLayouts(t, name, ds, task)
		for _, path := range all[:len(all)-1] {
			Paths = append(Paths[:0:0], path, &general.Path)
			c := NewChooser(f)
			c.HasGram = ds.For(c.Features).Gram != nil
			if !slices.ContainsFunc(task.GetRules(), func(r *pb.Rule) bool { return c.Path(r) == path }) {
				continue
			}
			taken[path.Name]++
			if got := means(t, ds, task); !slices.EqualFunc(got, want, agree) {
				t.Errorf("%s: %s gives\n%v, and the general path\n%v", name, path.Name, got, want)
			}
		}
	}
	for _, path := range all[:len(all)-1] {
		if taken[path.Name] < 3 {
			t.Errorf("only %d tasks took %s", taken[path.Name], path.Name)
		}
	}
	if drawn != general.Path.Accepts {
		t.Errorf("no task had %v", general.Path.Accepts&^drawn)
	}
}

// CI runs this under the race detector.
func TestThreadsMayShareTheDatasetOfARandomTask(t *testing.T) {
	for seed := range uint64(200) {
		task, ds := randomTask(rand.New(rand.NewPCG(seed, 20)))
		var got [2][][]float64
		var threads sync.WaitGroup
		for i := range got {
			threads.Go(func() { got[i] = means(t, ds, task) })
		}
		threads.Wait()
		if !slices.EqualFunc(got[0], got[1], slices.Equal) {
			t.Errorf("seed %d: the threads' results differ", seed)
		}
	}
}
