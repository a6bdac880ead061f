package sweepfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// This file reads the keys that ask about single runs: measures, keep and quantiles.

// quantileColumn matches the column of a quantile or of its error, and gives the name that it is a quantile of.
var quantileColumn = regexp.MustCompile(`^(.+)_q\d+(_\d+)?(_se)?$`)

// readRunKeys reads them once the other keys are known.
func (f *File) readRunKeys(root *node) (err error) {
	for _, key := range root.fields {
		if !slices.Contains([]string{"measures", "keep", "quantiles"}, key.key) {
			continue
		}
		switch {
		case f.Experiment == pb.Experiment_EXPERIMENT_MIXING:
			err = key.Errorf("%s belongs to the risk experiment: mixing follows the distance between two chains, "+
				"and has no run with an iterate or a risk of its own; remove it", key.key)
		case key.key == "measures":
			err = f.readMeasures(key)
		case key.key == "keep":
			err = f.readKeep(key)
		default:
			f.Quantiles, err = readNumbers(key)
		}
		if err != nil {
			return err
		}
	}
	switch {
	case f.Quantiles == nil:
	case root.find("keep") < 0:
		f.Keep = f.Repeats
		f.KeepAt = f.Quantiles.Place
	case f.Keep == 0 && f.Repeats > 0:
		return f.KeepAt.Errorf("keep is 0, but quantiles are those of the kept runs; " +
			"raise keep, or remove it to keep all")
	}
	return nil
}

func (f *File) readKeep(key field) error {
	f.KeepAt = key.Place
	f.Keep = f.Repeats
	if strings.EqualFold(key.value.text, "all") {
		return nil
	}
	keep, err := readWhole(key, 0, maxRepeats)
	if err != nil {
		return fmt.Errorf("%w, or keep: all", err)
	}
	f.Keep = min(keep, f.Repeats)
	return nil
}

// isStatistic reports whether the tables of this file have such a column for a measure's error or for a quantile.
func (f *File) isStatistic(name string) bool {
	isMeasure := func(name string) bool {
		return slices.ContainsFunc(f.Measures, func(m *Measure) bool { return m.Name == name })
	}
	if of, ok := strings.CutSuffix(name, "_se"); ok && isMeasure(of) {
		return true
	}
	parts := quantileColumn.FindStringSubmatch(name)
	return f.Quantiles != nil && parts != nil && (parts[1] == "risk" || parts[1] == "train_loss" || isMeasure(parts[1]))
}
