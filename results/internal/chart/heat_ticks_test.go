package chart

import (
	"math"
	"testing"
)

func TestTilesOfALogRangeGetRoundTicks(t *testing.T) {
	var values []float64
	for k := range 30 {
		values = append(values, 0.005*math.Pow(100, float64(k)/29))
	}
	found := false
	for _, tick := range roundTicks(values, 10, 20) {
		want := (0.5 + 29*math.Log(0.1/0.005)/math.Log(100)) / 30
		found = found || tick.text == "0.1" && math.Abs(tick.at-want) < 1e-9
	}
	if !found {
		t.Error("0.1 has no tick at its place")
	}
	if ticks := roundTicks([]float64{0.01, 0.05, 0.2}, 50, 20); ticks != nil {
		t.Errorf("short values should label their own tiles, and got %v", ticks)
	}
}
