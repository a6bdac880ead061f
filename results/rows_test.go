package results_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sgdsweep/sgdsweep/coordinator"
	"github.com/sgdsweep/sgdsweep/results"
)

func ExampleStore_Rows() {
	// From w = 0 to w* = 1 on one Gaussian input without noise, the risk of SGD is (1 - 2η + 3η²)^t / 2.
	const text = "{experiment: risk, grid: {sampling: fresh, d: 1, wstar: 1, noise_sd: 0, eta: [0.1, 0.5], t: 2}}"
	ctx := context.Background()
	sweep, _, err := coordinator.Load(coordinator.Source{Name: "study", Text: strings.NewReader(text)})
	if err != nil {
		panic(err)
	}
	dir, err := os.MkdirTemp("", "study")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	config := coordinator.RunConfig{Config: coordinator.Config{Sweep: sweep, Dir: dir}}
	if _, err := coordinator.Run(ctx, config); err != nil {
		panic(err)
	}

	store, err := results.OpenReadOnly(dir)
	if err != nil {
		panic(err)
	}
	defer func() { _ = store.Close() }()
	for row, err := range store.Rows(ctx, "curves") {
		if err != nil {
			panic(err)
		}
		fmt.Printf("eta = %s: %.5f\n", row.Text("eta"), row.Number("exact_risk"))
	}
	// Output:
	// eta = 0.1: 0.34445
	// eta = 0.5: 0.28125
}

func TestRowsHaveTheFieldsOfTheExport(t *testing.T) {
	const risk = "{experiment: risk, repeats: 3, datasets: 2, grid: {n: [4, 8], d: 2, eta: [0.1, 1e9], t: [1, 90]}, " +
		`cases: [{label: 'a, "b"'}, {beta: 0.5}]}`
	const mixing = "{experiment: mixing, repeats: 3, grid: {d: 2, eta: [0.1, 0.2], t: [5, 9]}}"
	for text, tables := range map[string][]string{
		risk:   {"curves", "theory", "BEST", "complexity", "scaling", "datasets"},
		mixing: {"curves", "rates", "theory"},
	} {
		s := reportStore(t, t.TempDir(), text, true)
		for _, table := range tables {
			var out bytes.Buffer
			_, err := s.Export(t.Context(), table, &out)
			reportCheck(t, err)
			want, err := csv.NewReader(&out).ReadAll()
			reportCheck(t, err)
			rows := allRows(t, s, table)
			if len(rows) == 0 || len(rows) != len(want)-1 || !slices.Equal(rows[0].Columns(), want[0]) {
				t.Fatalf("%s has the rows %v, and CSV has %v", table, rows, want)
			}
			for i, row := range rows {
				for k, column := range want[0] {
					field, x := want[i+1][k], row.Number(column)
					isNumber := field != "" && !slices.Contains([]string{"label", "method", "at_edge"}, column)
					if row.Text(column) != field || isNumber == math.IsNaN(x) ||
						isNumber && results.Number(x) != field {
						t.Errorf("%s, row %d: %s is %q and %v, not %q", table, i, column, row.Text(column), x, field)
					}
				}
			}
			for range s.Rows(t.Context(), table) {
				break // Go panics if anything more is yielded
			}
		}
	}
}

func TestRowsEndWithTheirError(t *testing.T) {
	s := reportStore(t, t.TempDir(), "{experiment: mixing, grid: {d: 1, eta: 0.1, t: 5}}", false)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for table, want := range map[string]error{"best": results.ErrInput, "curves": context.Canceled} {
		var errs []error
		for _, err := range s.Rows(ctx, table) {
			errs = append(errs, err)
		}
		if len(errs) != 1 || !errors.Is(errs[0], want) {
			t.Errorf("%s yields the errors %v; want %v", table, errs, want)
		}
	}
}

func allRows(t *testing.T, s *results.Store, table string) (rows []results.Row) {
	t.Helper()
	for row, err := range s.Rows(t.Context(), table) {
		reportCheck(t, err)
		rows = append(rows, row)
	}
	return rows
}

func TestAnEarlierReleasesSweepGetsTheBetaOfItsTypedUpdate(t *testing.T) {
	const text = "{experiment: risk, repeats: 2, updates: {shrink: 'w = beta*w - eta*grad(w)'}, " +
		"grid: {n: 4, d: 2, update: shrink, eta: 0.1, alpha: 0.5, beta: 1/3, t: 5}}"
	dir := t.TempDir()
	reportCheck(t, reportStore(t, dir, text, true).Close())
	sweep, _, err := coordinator.Load(coordinator.Source{Name: "sweep.yaml", Text: strings.NewReader(text)})
	reportCheck(t, err)
	sweep.Cells[0].StatedRule = nil
	s, err := results.Open(t.Context(), dir, sweep, nil, nil)
	reportCheck(t, err)
	reportCheck(t, s.Close())
	s, err = results.OpenReadOnly(dir)
	reportCheck(t, err)
	if best := allRows(t, s, "best")[0]; best.Number("alpha") != 0 || best.Number("beta") != 1.0/3 {
		t.Errorf("the update reads a beta of 1/3 and no alpha, and its best is %v", best)
	}
	reportCheck(t, s.Close())
}
