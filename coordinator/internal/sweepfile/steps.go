package sweepfile

import (
	"maps"
	"slices"
	"strings"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/formula"
	"github.com/sgdsweep/sgdsweep/proto/parameter"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// dialects has what the formulas of some parameters may use beyond other formulas.
var dialects = map[string]formula.Dialect{
	"noise_law": formula.Noise,
	"schedule": {Words: abbreviations(map[string]string{
		"constant": "1",
		"linear":   "1 - (step-1)/horizon",
		"cosine":   "(1 + cos(pi*(step-1)/horizon))/2",
		"wsd":      "min(1, 5*(1 - (step-1)/horizon))",
		"halving":  "2^-floor((step-1)*log2(horizon)/horizon)",
	})},
	"average": {Calls: map[string]int{"ema": 1}, Words: abbreviations(map[string]string{
		"none":    "1",
		"uniform": "1/step",
		"tail":    "1/max(1, step - floor(horizon/2))",
	})},
}

func abbreviations(texts map[string]string) map[string]*formula.Formula {
	words := map[string]*formula.Formula{}
	for word, text := range texts {
		f, err := formula.Parse(text)
		if err != nil {
			panic(err)
		}
		words[word] = f
	}
	return words
}

// StepWords lists the words of schedule or average. Other names have none.
func StepWords(name string) []string { return slices.Sorted(maps.Keys(dialects[name].Words)) }

// HasSteps reports whether the file has schedule, average, updates or a batch that changes, which give step and
// horizon their meaning.
func (f *File) HasSteps() bool {
	return f.hasUpdates || f.batchReadsStep || slices.Contains(f.Names, "schedule") ||
		slices.Contains(f.Names, "average")
}

// linkBatches marks the values of batch that read step, unless that is an axis.
func (f *File) linkBatches() error {
	for _, e := range f.entries() {
		if e.Name != "batch" || slices.Contains(f.Names, "step") {
			continue
		}
		e.Uses = nil
		for _, item := range e.Items {
			item.ReadsStep = item.Formula != nil && slices.Contains(item.Uses, "step")
			if item.ReadsStep && f.Experiment == pb.Experiment_EXPERIMENT_MIXING {
				return item.Errorf("a batch that reads step %s", oneFixedUpdate)
			}
			if item.ReadsStep {
				f.batchReadsStep = true
				item.Uses = slices.DeleteFunc(item.Uses, func(name string) bool { return name == "step" })
			}
			e.Uses = union(e.Uses, item.Uses)
		}
	}
	return nil
}

// readStepItem reads a value of schedule or average. It always has a formula, and step is not among its Uses.
func readStepItem(p parameter.Parameter, n *node) (*Item, error) {
	if n.kind == mapping {
		return nil, n.Errorf("%s takes words and formulas, not a map or a range; "+
			"list them, or sweep an axis that the formula uses", p.Name)
	}
	if word := strings.ToLower(n.text); word == "true" || word == "false" {
		return nil, n.Errorf("%s is %s; write a formula of step, or one of %s",
			p.Name, word, strings.Join(StepWords(p.Name), ", "))
	}
	item, err := readItem(p, n)
	switch {
	case err != nil:
		return nil, err
	case item.Formula == nil && p.Name == "average" && item.Number != 1:
		return nil, n.Errorf("average is %s, which could be the weight of the past or of the newest iterate; "+
			"write ema(%[1]s) to keep that share of the past at each step", item.Text)
	case item.Formula == nil:
		item.Formula = formula.Constant(item.Number)
	}
	item.Uses = slices.DeleteFunc(item.Uses, func(name string) bool { return name == "step" })
	return item, nil
}
