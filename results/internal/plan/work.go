package plan

import (
	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Work sums up tasks by the cost model.
type Work struct {
	Seconds, Steps float64
	// Share is the fraction of the whole sweep or part that these tasks make up. Compare sets it.
	Share float64
	// exacts counts the cells, on each dataset, whose exact values are among them.
	exacts uint64
}

// Add counts tasks in.
func (w *Work) Add(tasks []*pb.Task) {
	for _, t := range tasks {
		cost := kernel.Estimate(t.GetFamily(), t.GetRules(), t.GetCostly())
		repeats := t.GetEnd() - t.GetFirst()
		w.Seconds += cost.Work(len(t.GetRules()), repeats, t.GetExact())
		w.Steps += cost.Steps * float64(len(t.GetRules())) * float64(repeats)
		if t.GetExact() {
			w.exacts += uint64(len(t.GetRules()))
		}
	}
}

// Compare sets Share, given the counts of the survey that found the tasks. The whole work of a part or of a
// precision run is not known from the sweep, so there all repeats count alike.
func (w *Work) Compare(l *Layout, counts Counts) {
	if w.Seconds == 0 {
		return
	}
	if (l.Part != nil || l.Sweep.GetPrecision() > 0) && counts.Done < counts.Total {
		w.Share = 1 - float64(counts.Done)/float64(counts.Total)
		return
	}
	if counts.Done == 0 && w.exacts == uint64(len(l.Sweep.GetCells()))*uint64(l.Sweep.GetDatasets()) {
		w.Share = 1
		return
	}
	whole := 0.0
	for _, f := range l.families {
		rules := l.rulesOf(&f)
		whole += kernel.Estimate(f.message, rules, l.Sweep.GetExact()).Work(len(rules), l.Sweep.GetRepeats(), true)
	}
	whole *= float64(l.Sweep.GetDatasets()) / float64(max(1, l.Part.GetCount()))
	w.Share = min(1, w.Seconds/whole)
}
