package risk

import (
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel/internal/feature"
	"github.com/sgdsweep/sgdsweep/kernel/internal/job"
	"github.com/sgdsweep/sgdsweep/kernel/internal/simulate/stepping"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// overshooting is what cannot bring back an iterate that too large a step has thrown out.
var overshooting = feature.SyntheticProblems&^feature.Named("latent") | feature.Samplings |
	feature.Named("n", "batch", "average", "ridge")

// UntilOverflow is a task's cost without the steps that come after a trajectory has surely overflowed.
//
// That is foreseen only for plain SGD on drawn inputs, at twice the step size at which a sample overshoots its own
// fit, even without its largest coordinate. The iterate then gains a factor of about e in trace/lmax steps.
func (Experiment) UntilOverflow(t *pb.Task, cost job.Cost) job.Cost {
	const (
		logOfLargest = 710
		// noticed is the steps after which the kernel has seen an overflow.
		noticed = stepping.SettlePeriod
		// fewRows may all be short, by chance.
		fewRows = 8
	)
	f := t.GetFamily()
	p := f.GetProblem()
	variances := p.GetSpectrum().GetValues()
	mayBeShort := p.GetN() > 0 && p.GetN() < fewRows
	if !overshooting.Covers(feature.Of(f)) || mayBeShort || cost.Steps <= 2*noticed || len(t.GetRules()) == 0 {
		return cost
	}
	var trace float64
	for _, v := range variances {
		trace += v
	}
	lmax := slices.Max(variances)
	life := min((noticed+logOfLargest*trace/lmax)/cost.Steps, 1)
	var longest, sum float64
	for _, r := range t.GetRules() {
		share := 1.0
		if overshooting.Covers(feature.OfRule(r)) && r.GetEta()*(trace-lmax) >= 4*float64(f.GetBatch()) {
			share = life
		}
		longest = max(longest, share)
		sum += share
	}
	cost.Draw *= longest
	cost.Repeat *= sum / float64(len(t.GetRules()))
	return cost
}
