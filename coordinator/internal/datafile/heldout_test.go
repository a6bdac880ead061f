package datafile

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

func loadPair(t *testing.T, train, test string, options Options) (*pb.Data, Account, error) {
	dir := t.TempDir()
	for name, text := range map[string]string{"train": train, "test": test} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(filepath.Join(dir, "train"), options, HeldOut{Path: filepath.Join(dir, "test")})
}

func TestATestFileHasTheTrainingFilesColumns(t *testing.T) {
	const named = "a,b,y\n1,0,3\n"
	for _, c := range []struct {
		train, test string
		want        []float64
	}{
		{named, "Y, b ,A\n9,5,4\n", []float64{1, 0, 3, 4, 5, 9}},
		{named, "4,5,9\n", []float64{1, 0, 3, 4, 5, 9}},
		{"3 1:1\n", "9 1:4 2:5\n", []float64{1, 0, 3, 4, 5, 9}},
		{"3 0:1 1:2\n", "9 1:5\n", []float64{1, 2, 3, 0, 5, 9}},
	} {
		data, _, err := loadPair(t, c.train, c.test, Options{Scale: None})
		if err != nil || !slices.Equal(data.GetValues(), c.want) || data.GetTestRows() != 1 {
			t.Errorf("%q and %q give %v, %v", c.train, c.test, data, err)
		}
	}
	for test, want := range map[string]string{
		"a,c,y\n4,5,9\n":     `lacks column 2 ("b")`,
		"a,b,c,y\n4,5,6,9\n": `has column 3 ("c"), which`,
		"4,9\n":              "has 1 input and",
		"a,b,y\n4,1e99,9\n":  "once scaled",
	} {
		if _, _, err := loadPair(t, named, test, Options{Scale: None}); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", test, err, want)
		}
	}
}

func TestDropNeedsItsColumnInOnlyOneOfTwoFiles(t *testing.T) {
	for _, c := range [][3]string{
		{"a,y\n1,3\n", "a,y,note\n4,9,seen\n", "note"},
		{"id,a,y\nx,1,3\n", "a,y\n4,9\n", "id"},
		{"1,3\n", "4,9,7\n", "3"},
		{"3 1:1\n", "9 1:4 2:5\n", "2"},
	} {
		data, _, err := loadPair(t, c[0], c[1], Options{Scale: None, Drop: []string{c[2]}})
		if err != nil || !slices.Equal(data.GetValues(), []float64{1, 3, 4, 9}) {
			t.Errorf("%q gives %v, %v", c, data, err)
		}
	}
}

func TestTheWholeCauseIsNamedWhereTwoFilesDiffer(t *testing.T) {
	const named = "a,b,y\n1,0,3\n"
	for _, c := range []struct {
		train, test string
		Options
		want string
	}{
		{named, "a,b\n4,NA\n5,6\n", Options{}, `lacks the target, column 3 ("y")`},
		{named, "a,b\n4,5\n", Options{Target: "y"}, `lacks the target, column 3 ("y")`},
		{"1,0,3\n", "4,5\n", Options{Target: "3"}, "lacks the target, column 3"},
		{named, "c,d,a,y\n4,5,6,9\n", Options{}, "add drop: [b, c, d]"},
		{named, named, Options{Drop: []string{"z"}}, `drop is "z", but there is no such column`},
		{named, "4,9\n", Options{Drop: []string{"a"}}, "no header"},
	} {
		if _, _, err := loadPair(t, c.train, c.test, c.Options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gives %v, want %s", c.test, err, c.want)
		}
	}
}

func TestLIBSVMFilesThatMayCountDifferentlyAreWarnedOf(t *testing.T) {
	for _, c := range [][3]string{
		{"3 1:1 2:2\n", "9 0:4 1:5\n", "test has the index 0 and train has not"},
		{"3 0:1 1:2\n", "9 1:4 2:5\n", "train has the index 0 and test has not"},
		{"3 0:1 1:2\n", "9 0:0 1:5\n", ""},
		{"3 1:1 2:2\n", "9 2:5\n", ""},
	} {
		_, account, err := loadPair(t, c[0], c[1], Options{Scale: None})
		if got, _, _ := strings.Cut(strings.Join(account.Warnings, ""), ","); err != nil || got != c[2] {
			t.Errorf("%q gives %q, %v", c, account.Warnings, err)
		}
	}
}

func TestScalingIsFittedToTheTrainingRows(t *testing.T) {
	data, account, err := loadPair(t, "a,k,y\n1,7,10\n5,7,30\n", "a,k,y\n9,8,60\n", Options{})
	if err != nil || !slices.Equal(data.GetValues(), []float64{-1, -1, 1, 1, 3, 4}) {
		t.Fatalf("got %v, %v", data, err)
	}
	notes := strings.Join(account.Notes, "\n")
	if !strings.Contains(notes, "2 training rows") || !strings.Contains(notes, "1 more row from test") {
		t.Error(notes)
	}
}

// drawTen returns the numbers of the held-out rows, of ten.
func drawTen(t *testing.T, seed uint64) []float64 {
	all := []float64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}
	train := &Table{Values: slices.Clone(all), columns: make([]column, 1)}
	test, err := train.draw(0.3, seed)
	if err != nil {
		t.Fatal(err)
	}
	both := slices.Sorted(slices.Values(slices.Concat(train.Values, test.Values)))
	if !slices.Equal(both, all) || test.rows() != 3 {
		t.Fatalf("seed %d splits into %v and %v", seed, train.Values, test.Values)
	}
	return test.Values
}

func TestAShareHoldsOutEveryRowEquallyOften(t *testing.T) {
	const seeds = 4000
	var counts [10]float64
	for seed := range uint64(seeds) {
		for _, row := range drawTen(t, seed) {
			counts[int(row)]++
		}
	}
	for row, count := range counts {
		if math.Abs(count-0.3*seeds) > 4*math.Sqrt(0.3*0.7*seeds) {
			t.Errorf("row %d was held out for %g of %d seeds", row, count, seeds)
		}
	}
}

// Stored results are filed under the rows that were drawn.
func TestTheDrawOfASeedNeverChanges(t *testing.T) {
	if got := drawTen(t, 1); !slices.Equal(got, []float64{5, 8, 9}) {
		t.Errorf("seed 1 holds out %v", got)
	}
}
