package coordinator

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/sgdsweep/sgdsweep/coordinator/internal/sched"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

func loadText(t *testing.T, text string) *pb.Sweep {
	t.Helper()
	sweep, _, err := Load(Source{Name: "s.yaml", Text: strings.NewReader(text)})
	if err != nil {
		t.Fatal(err)
	}
	return sweep
}

// joinTerms puts a separator between the texts that a format gives for the numbers from 1 to count.
func joinTerms(format, separator string, count int) string {
	terms := make([]string, count)
	for k := range terms {
		terms[k] = fmt.Sprintf(format, k+1)
	}
	return strings.Join(terms, separator)
}

func liveBytes() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func TestValuesOfAConstantInALongUpdateTakeWhatIsPlanned(t *testing.T) {
	text := "experiment: risk\nrepeats: 1\nupdates:\n  long: |\n    g = grad(w)\n" +
		joinTerms("    g = g + c/(%d + abs(g))\n", "", 98) + "    w = w - eta*g\n" +
		"grid: {sampling: fresh, d: 10, update: long, eta: 0.001, c: {from: 0.1, to: 0.9, points: 300}, t: 10}"
	before := liveBytes()
	sweep := loadText(t, text)
	held := liveBytes() - before
	instructions := 0.0
	for _, f := range sweep.GetFamilies() {
		instructions += sched.Instructions(f)
	}
	if instructions < 1e5 || held > instructionBytes*instructions {
		t.Errorf("%g instructions hold %g bytes", instructions, held)
	}
	if f := must(Plan(sweep, nil)); f.CoordinatorBytes < 4e7+held || f.CoreSeconds < 2e-6*instructions {
		t.Errorf("%g instructions are planned at %g bytes and %g s", instructions, f.CoordinatorBytes, f.CoreSeconds)
	}
}

// Each count is of scalar operations that the sweep cannot do without, and each price is less than one takes.
func TestAPlanPricesScalarArithmetic(t *testing.T) {
	schedule := `schedule: "(` + joinTerms("cos(step/%d)^2", "+", 40) + `)/40"`
	momenta := `updates: {u: "g = grad(w)\n` + joinTerms(`m%[1]d = 0.%[1]d*m%[1]d + g\n`, "", 4) +
		`w = w - eta*(m1 + m2 + m3 + m4)"}`
	for _, c := range []struct {
		name, keys         string
		count, nanoseconds float64
	}{
		{"cosines in exact values", "repeats: 0, grid: {sampling: fresh, d: 10, t: 1e6, " + schedule, 40e6, 10},
		{"cosines on a training set", "repeats: 1, grid: {n: 20, d: 10, t: 1e6, " + schedule, 3 * 40e6, 10},
		{
			"multiplies of five states on 150 nodes",
			momenta + ", repeats: 0, grid: {sampling: fresh, d: 1000, spectrum: 1/i, update: u, t: 1e5",
			1e5 * 150 * 5 * 5 * 5 * 2, 1,
		},
		{
			"powers in a measure",
			"measures: {m: sum(abs(w)^1.7)}, repeats: 1e5, grid: {sampling: fresh, d: 1000, t: 1", 1e8, 20,
		},
	} {
		sweep := loadText(t, "{experiment: risk, "+c.keys+", eta: 0.001}}")
		if got, least := must(Plan(sweep, nil)).CoreSeconds, c.count*c.nanoseconds*1e-9; got < least {
			t.Errorf("%g %s are planned at %g s, and take at least %g s", c.count, c.name, got, least)
		}
	}
}

func TestOneRepeatOfAVectorMeasureIsPricedAsOneSummary(t *testing.T) {
	const values = 1e6
	sweep := loadText(t, "{experiment: risk, repeats: 1, measures: {m: w^2}, "+
		"grid: {sampling: fresh, d: 1e4, eta: 1e-5, t: {from: 1, to: 100, step: 1}}}")
	// A value has 32 bytes in the summary and in its message.
	if bytes := Largest(sweep).Bytes; bytes < 2*32*values || bytes > 8*32*values {
		t.Errorf("%g values are planned at %g bytes", values, bytes)
	}
}
