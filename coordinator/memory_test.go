package coordinator

import (
	"strings"
	"testing"
)

func TestAVectorMeasureTooLongForAMessageIsRefused(t *testing.T) {
	text := "{experiment: risk, repeats: 2, measures: {error: w - wstar}, " +
		"grid: {sampling: fresh, d: 1000000, eta: 1e-7, t: [1, 2, 3, 4, 5]}}"
	_, _, err := Load(Source{Text: strings.NewReader(text)})
	wantError(t, err, "at most 4 checkpoints")
}
