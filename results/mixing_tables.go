package results

import (
	"fmt"
	"math"
	"slices"

	"github.com/sgdsweep/sgdsweep/kernel"
)

var mixingPasses = []pass{{[]table{
	{name: "curves", shown: everyColumn, columns: "t repeats log10_distance log10_distance_se ess exact_log10_distance"},
	{name: "rates", shown: everyColumn, columns: "t_from t_to repeats empirical_rate ess lyapunov_rate lyapunov_rate_se " +
		"mean_square_rate mean_square_rate_se exact_rate"},
	{name: "theory", shown: everyColumn, columns: "spectral_radius pseudospectral_radius block_radius lemma7_bound"},
}, mixingCells}}

var (
	unstable   = concern{0, "cell", "diverged in mean square: exact_rate is negative"}
	thinChains = concern{1, "cell", "had a low ess: a few paths carry the mean distance, so it and empirical_rate cannot be believed; " +
		"set particles: 1000 to estimate the mean-square rate"}
	extinct    = concern{3, "cell", "lost every particle of some repeats, as the chains met exactly, so mean_square_rate is empty; raise particles"}
	thinSwarms = concern{2, "cell", "had a low ess even with particles; raise particles"}
)

// mixingFindings has every cell's rates, for the figures.
type mixingFindings struct{ rates []kernel.MixingRates }

func mixingCells(r *reading, sheets []*sheet) error {
	curves, rates, theory := sheets[0], sheets[1], sheets[2]
	fastest := 0
	for i := range r.sweep.GetCells() {
		c, err := r.cell(i)
		if err != nil {
			return err
		}
		points, rate := kernel.MixingCurve(c.family, c.datasets[0])
		for k, p := range points {
			curves.row(i).whole(c.family.GetCheckpoints()[k], c.repeats).number(p.Log10Distance, p.SE, p.ESS, p.Exact).end()
		}
		rates.row(i).whole(rate.From, rate.To, c.repeats).
			number(rate.Empirical, rate.ESS, rate.Lyapunov, rate.LyapunovSE, rate.MeanSquare, rate.MeanSquareSE, rate.Exact).end()
		if e := c.datasets[0].Exact.GetMixing(); e != nil {
			theory.row(i).number(e.GetSpectralRadius(), e.GetPseudospectralRadius(), e.GetBlockRadius(), e.GetLemma7Bound()).end()
		} else {
			theory.row(i).text("", "", "", "").end()
		}
		if rate.Exact < 0 {
			r.note(unstable, i, everyColumn)
		}
		if slices.ContainsFunc(points, func(p kernel.MixingPoint) bool { return thin(p.ESS, c.repeats) }) {
			if c.family.GetParticles() > 1 {
				r.note(thinSwarms, i, everyColumn)
			} else {
				r.note(thinChains, i, everyColumn)
			}
		}
		if c.family.GetParticles() > 1 && rate.Met > 0 && rate.Met < c.repeats {
			r.note(extinct, i, everyColumn)
		}
		r.noteStop(i, c)
		r.mixing.rates = append(r.mixing.rates, rate)
		if best := r.mixing.rates[fastest].Exact; rate.Exact > best || math.IsNaN(best) {
			fastest = i
		}
	}
	if rate := r.mixing.rates[fastest].Exact; !math.IsNaN(rate) {
		text := fmt.Sprintf("Best exact rate: %.4g at %s", rate, ruleText(r.sweep.GetCells()[fastest].GetRule()))
		if name := r.name(fastest, groupColumn); name != "" {
			text += ", for " + name
		}
		r.headline = append(r.headline, text+".")
	}
	return nil
}
