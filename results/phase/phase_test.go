package phase

import (
	"math"
	"testing"
)

func TestAPhaseIsListedUntilItEnds(t *testing.T) {
	outer := Begin("outer")
	inner := Begin("inner").Expect(3)
	outer.Reach(1, 4)
	outer.Say("a quarter")
	open := Open()
	if len(open) != 2 || open[0].Share != 0.25 || open[0].Detail != "a quarter" || !math.IsNaN(open[0].Expected) ||
		open[1].Expected != 3 || !math.IsNaN(open[1].Share) {
		t.Errorf("open are %v", open)
	}
	outer.End()
	outer.End()
	if open := Open(); len(open) != 1 || open[0].Name != "inner" {
		t.Errorf("after the outer one's end, open are %v", open)
	}
	inner.End()
}

func TestEachRunHasItsOwnList(t *testing.T) {
	var first, second List
	defer From(With(t.Context(), &first)).Begin("first").End()
	defer From(With(t.Context(), &second)).Begin("second").End()
	defer From(t.Context()).Begin("process").End()
	for name, open := range map[string][]State{"first": first.Open(), "second": second.Open(), "process": Open()} {
		if len(open) != 1 || open[0].Name != name {
			t.Errorf("the list of the %s has %v", name, open)
		}
	}
}
