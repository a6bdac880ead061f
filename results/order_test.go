package results_test

import (
	"bytes"
	"testing"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// In any other order, each commit would rewrite a page of the store for each cell.
func TestEachKindOfALargeFamilyIsDealtInTheOrderOfItsKeys(t *testing.T) {
	const text = "{experiment: risk, repeats: 1, grid: {n: 2, d: 2, t: 1, beta: [0, 0.5, 0.9], " +
		"eta: {from: 0.01, to: 0.1, points: 3000}}}"
	s := reportStore(t, t.TempDir(), text, false)
	var rules []*pb.Rule
	reportCheck(t, s.Pending(func(tasks []*pb.Task) { rules = append(rules, tasks[0].GetRules()...) }))
	if len(rules) != 9000 {
		t.Fatalf("%d rules are dealt", len(rules))
	}
	var last kernel.ID
	for i, r := range rules {
		id := kernel.RuleID(r)
		if plain := r.GetBeta() == 0; plain != (i < 3000) || i != 3000 && bytes.Compare(last[:], id[:]) >= 0 {
			t.Fatalf("%v is out of order at %d", r, i)
		}
		last = id
	}
}
