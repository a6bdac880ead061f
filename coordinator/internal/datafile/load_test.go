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

func load(content string, options Options) (*pb.Data, Account, error) {
	t, err := read("f", strings.NewReader(content), maxBytes, options)
	if err != nil {
		return nil, Account{}, err
	}
	return t.scaled(options.Scale, nil)
}

// Each form spells the same table.
var (
	want  = []float64{1.5, 0, 3, 4, 1250, -6, 7, 8.25, 9}
	plain = "1.5,0,3\n4,1250,-6\n7,8.25,9\n"
	forms = []struct {
		name, text string
		Options
	}{
		{name: "no header", text: plain},
		{name: "header", text: "a,b,y\n" + plain},
		{name: "quotes and spaces", text: `"a", "b", "y"` + "\n\"1.5\", 0 ,3\n4, 1.25E3, −6\n7, 8.25, +9"},
		{name: "byte-order mark and CRLF", text: "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n")},
		{name: "CR", text: strings.ReplaceAll(plain, "\n", "\r")},
		{name: "UTF-16", text: "\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00"},
		{name: "decimal commas", text: "a;b;y\n1,5;0;3\n4;1.250;-6\n7;8,25;9\n"},
		{name: "quoted decimal commas", text: "\"1,5\",0,3\n4,1250,-6\n7,\"8,25\",9\n"},
		{name: "thousands", text: "1.5,0,3\n4,\"1,250\",-6\n7,8.25,9\n"},
		{name: "tabs", text: "col a\tcol b\ty\n" + strings.ReplaceAll(plain, ",", "\t")},
		{name: "runs of spaces", text: "  1.5   0  3 \n 4 1250 -6\n7  8.25\t9\n"},
		{name: "spaces and decimal commas", text: "1,5 0 3\n4,0 1250 -6\n7 8,25 9\n"},
		{name: "titles", text: "Trial 7\n3,2,\n\n,,\na,b,y\n" + plain},
		{name: "title without header", text: "Results of 2024,,\n" + plain},
		{name: "comments", text: "# a 5\" disc\n1.5,0,3\n# note, 2\n\n4,1250,-6\n,,\n7,8.25,9\n"},
		{name: "units", text: "a,b,y\nm,kg,s\n" + plain, Options: Options{Target: "y"}},
		{name: "numpy header", text: "# a,b,y\n" + plain, Options: Options{Target: "y"}},
		{name: "trailing delimiters", text: "a,b,y\n" + strings.ReplaceAll(plain, "\n", ",\n")},
		{name: "pandas", text: ",a,b,y\n7,1.5,0,3\n2,4,1250,-6\n5,7,8.25,9\n"},
		{name: "pandas without names", text: ",0,1,2\n0,1.5,0,3\n1,4,1250,-6\n2,7,8.25,9\n"},
		{name: "pandas after concat", text: ",0,1,0\n7,1.5,0,3\n1,4,1250,-6\n2,7,8.25,9\n"},
		{name: "pandas with one name", text: ",0,1,y\n0,1.5,0,3\n1,4,1250,-6\n2,7,8.25,9\n",
			Options: Options{Target: "y"}},
		{
			name: "ARFF", Options: Options{Target: "the rent"},
			text: "% Flats, made up\n\n@RELATION f\n@attribute a real\n% 1,2,3\n@attribute b {0,1,2}\n" +
				"@ATTRIBUTE 'the rent' real\n@data\n% first, second\n" + plain + "%\n",
		},
		{name: "R write.csv", text: "\"\",\"a\",\"b\",\"y\"\n\"1\",1.5,0,3\n\"2\",4,1250,-6\n\"3\",7,8.25,9\n"},
		{name: "R write.table", text: "\"a\" \"b\" \"y\"\n\"4\" 1.5 0 3\n\"2\" 4 1250 -6\n\"9\" 7 8.25 9\n"},
		{name: "target and drop by name", text: "Y,a,Home Town,b\n3,1.5,x,0\n-6,4,y z,1250\n9,7,,8.25\n",
			Options: Options{Target: "y", Drop: []string{"home town"}}},
		{name: "target and drop by number", text: "3,1.5,5,0\n-6,4,5,1250\n9,7,5,8.25\n",
			Options: Options{Target: "1", Drop: []string{"3"}}},
		{
			name: "missing", text: "a,b,y\nNA,1,1\n1,nan,1\n" + plain + "1,1,?\n1,,1\n#N/A,1,1\n",
			Options: Options{DropMissing: true},
		},
		{name: "a column named true", text: "a,b,true\n" + plain, Options: Options{Target: "true"}},
		{name: "header of numbers", text: "Trial 7\n0,1,2\n" + plain, Options: Options{Header: Yes}},
		{name: "header of years", text: "2021,2022,y\n" + plain, Options: Options{Header: Yes, Target: "y"}},
		{name: "index under years", text: ",2021,2022,2023\n0,1.5,0,3\n1,4,1250,-6\n2,7,8.25,9\n",
			Options: Options{Header: Yes}},
		{name: "R row names with gaps", text: "a b y\n2 1.5 0 3\n5 4 1250 -6\n9 7 8.25 9\n",
			Options: Options{Header: Yes}},
		{name: "labels with #", text: "id,a,b,y\n#1,1.5,0,3\n\"#2\",4,1250,-6\nc,7,8.25,9\n",
			Options: Options{Comment: No, Drop: []string{"id"}}},
		{name: "gzip", text: gzipped("a,b,y\n" + plain)},
		{name: "bzip2", text: plainInBzip2},
		{name: "npy", text: npyFile("<f8", "False", "3, 3", want)},
		{name: "npy in gzip, big-endian", text: gzipped(npyFile(">f8", "False", "3, 3", want))},
		{name: "npy from Python 2", text: npyFile("<f8", "False", "3L, 3L", want)},
		{name: "npy 3.0", text: strings.Replace(npyFile("<f8", "False", "3, 3", want),
			"\x01\x00v\x00", "\x03\x00v\x00\x00\x00", 1)},
		{name: "npy in float16", text: npyFile("<f2", "False", "3, 3",
			[]uint16{0x3e00, 0, 0x4200, 0x4400, 0x64e2, 0xc600, 0x4700, 0x4820, 0x4880})},
		{name: "npy by columns", text: npyFile("<f4", "True", "3, 3", []float32{1.5, 4, 7, 0, 1250, 8.25, 3, -6, 9})},
		{
			name: "npy with target, drop and missing",
			text: npyFile("<f8", "False", "4, 4",
				[]float64{3, 1.5, 5, 0, 1, math.NaN(), 5, 1, -6, 4, 5, 1250, 9, 7, math.NaN(), 8.25}),
			Options: Options{Target: "1", Drop: []string{"3"}, DropMissing: true},
		},
		{name: "LIBSVM", text: "# trial\n3 1:1.5\n-6 qid:2 1:4 2:1250 # note\n\n9 2:8.25 1:7\n"},
		{name: "LIBSVM from 0", text: "3 0:1.5\n-6 0:4 1:1250\n9 0:7 1:8.25\n"},
		{name: "LIBSVM with drop and missing", text: "1 1:? 3:5\n3 1:1.5 2:1\n-6 1:4 3:1250\n9 1:7 3:8.25\n",
			Options: Options{Drop: []string{"2"}, DropMissing: true}},
	}
)

func TestEveryFormGivesTheSameTable(t *testing.T) {
	for _, form := range forms {
		form.Scale = None
		data, account, err := load(form.text, form.Options)
		if warned := account.Warnings != nil; warned != (form.name == "units") {
			t.Errorf("%s: warnings %q", form.name, account.Warnings)
		}
		if err != nil || data.GetD() != 2 || !slices.Equal(data.GetValues(), want) {
			t.Errorf("%s: got %v, %v", form.name, data, err)
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for _, c := range []struct {
		text string
		Options
		want string
	}{
		{text: "", want: "no rows of numbers"},
		{text: "a,b\n", want: "no rows of numbers"},
		{text: "1\n2\n", want: "no rows of numbers"},
		{text: "PK\x03\x04\x00", want: "a zip archive, as .xlsx"},
		{text: "PAR1\x15\x00", want: "is Parquet"},
		{text: `[{"a": 1, "y": 2}]`, want: "is JSON"},
		{text: gzipped(strings.Repeat("\x00", 257) + "ustar"), want: "a tar archive"},
		{text: gzipped(plain)[:30], want: "cannot be read to its end"},
		{text: "1\x00,\x002\x00", want: "UTF-16 without its mark"},
		{text: "a,b,pay\xe9\n" + plain, Options: Options{Target: "payé"}, want: "Line 1 is not UTF-8"},
		{text: plain + "Total,1,2\n", want: `f:4: column 1 has "Total"; if the row sums up others`},
		{text: "400,410,y\n" + plain, want: "set header: true"},
		{text: "a,b,y\nm,kg,s\n" + plain, Options: Options{Header: Yes}, want: `f:2: column 1 ("a") has "m"`},
		{text: "a,b,y\n" + plain, Options: Options{Header: No}, want: `f:1: column 1 has "a"`},
		{text: "1,2\n", Options: Options{Header: Yes}, want: "no header with rows under it"},
		{text: plain, Options: Options{DecimalComma: Yes}, want: "decimal asks for a decimal comma"},
		{text: plain + "true,1,2\n", want: `f:4: column 1 has "true"`},
		{text: "1 1:2\n", Options: Options{Header: Yes}, want: "remove header: true"},
		{text: npyFile("<f8", "False", "3,", want), want: "shape [3]"},
		{text: npyFile("<c16", "False", "3, 3", want), want: "astype(float)"},
		{text: npyFile("<f8", "False", "4, 3", want), want: "has 96 bytes, but the file holds 72"},
		{text: npyFile("<f8", "False", "4611686018427387904, 4", want), want: "the limit is 536870912"},
		{text: npyFile("<f8", "False", "100000000, 4", want), want: "the limit is 1 GiB"},
		{text: npyFile("<f8", "False", "1, 2", []float64{1, math.NaN()}), want: "f:1: column 2 has a missing value"},
		{text: npyFile("<f8", "False", "1, 2", []float64{1, math.Inf(1)}), want: "not a finite number"},
		{text: npyFile("<f8", "False", "3, 3", want)[:20], want: ".npy header"},
		{text: "\x93NUMPY\x02\x00\xff\xff\xff\xff", want: ".npy header"},
		{text: "a,b,y\n1,x,3\n4,z,6\n", want: `f:2: column 2 ("b") holds text, such as "x"; add drop: [b]`},
		{text: "s,a,f #,h,y\nx,1,u,NA,3\nz,4,v,gas,6\n",
			want: `f:2: 3 columns hold text, such as "x" in column 1 ("s"); add drop: [s, "f #", h]`},
		{text: "0,1,y\n" + plain, Options: Options{Target: "y"}, want: "set header: true"},
		{text: ",2021,2023\n0,1.5,3\n1,4,6\n", want: "set header: true"},
		{text: "@relation f\n@attribute a real\n@data\n" + plain, want: "f:4: the ARFF file declares 1 attribute"},
		{text: "@relation f\n@attribute a real\n@data\n{0 1, 2 3}\n", want: "sparse ARFF"},
		{text: npyFile("<f2", "False", "1, 2", []uint16{1, 0xfc00}), want: "has -Inf"},
		{text: npyFile("<f2", "False", "1, 2", []uint16{1, 0x7e00}), want: "column 2 has a missing value"},
		{text: "a,b,y\n1,2,3\n1,2,6\n", want: "every input is constant"},
		{text: "1,0.3\n2,0.30000000000000004\n", want: "the target, column 2, is constant"},
		{text: "a,y\n1,$2\n3,$4\n", Options: Options{Target: "y"}, want: "choose another target"},
		{text: "1,2,3\n4,5,3\n", want: "the target, column 3, is constant"},
		{text: plain + "1,2\n", want: "f:4: the row has 2 fields and the others have 3"},
		{text: "1,2\n" + plain, want: "f:1: the row has 2 fields"},
		{text: plain + "1,2,3,4\n", want: "f:4: the row has 4 fields"},
		{text: "1,,3\n" + plain, want: "f:1: column 2 has a missing value"},
		{text: "1,2o,3\n" + plain, want: `f:1: column 2 has "2o"`},
		{text: plain + "1,Inf,3\n", want: "not a finite number"},
		{text: plain + "#DIV/0!,1,3\n", want: "not a finite number"},
		{text: plain + "1,\"2,3\n4,5,6\n", want: "f:4: field 2 has a stray or unclosed quote"},
		{text: "1,\"1,234\"\n2,5\n", want: `f:1: the comma in "1,234" may mark decimals or thousands`},
		{text: "1,5;2\n2.5;3\n", want: "f:2: column 1 has \"2.5\", but earlier numbers have a decimal comma"},
		{text: "0,1,2\n0.5,1.5,2.5\n", want: "may be a header or data"},
		{text: "a,b\n" + plain, want: "f:1: the header has 2 names but the rows have 3"},
		{text: ",b,y\n" + plain, want: "1.5 is no row number"},
		{text: "1e200,1\n-1e200,2\n", want: "variance of column 1"},
		{text: "1,?\n?,2\n", Options: Options{DropMissing: true}, want: "every row"},
		{text: plain, Options: Options{Target: "y"}, want: "no header"},
		{text: "a,b,y\n" + plain, Options: Options{Drop: []string{"z"}}, want: "one of a, b, y"},
		{text: "a,a,y\n" + plain, Options: Options{Target: "a"}, want: "several columns"},
		{text: plain, Options: Options{Target: "1", Drop: []string{"1"}}, want: "is dropped"},
		{text: plain, Options: Options{Drop: []string{"1", "2"}}, want: "no input"},
		{text: "1 999999999:1\n", want: "999999999 inputs and the limit is 1000000"},
		{text: strings.Repeat("1 999999:1\n", 600), want: "the limit is 536870912"},
		{text: "1 1:2 1:3\n", want: "index 1 is given twice"},
		{text: "1 1:2 x\n", want: "not a LIBSVM pair"},
		{text: "1 1:2\n", Options: Options{Target: "2"}, want: "its label"},
	} {
		_, _, err := load(c.text, c.Options)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestAHeaderOfNumbersIsNeverReadAsDataInSilence(t *testing.T) {
	for _, text := range []string{",2021,2023\n0,1.5,3\n1,4,6\n", "0,1,0\n1.5,2.5,3\n4,5,6\n"} {
		_, account, err := load(text, Options{DropMissing: true})
		if err != nil || !strings.Contains(strings.Join(account.Warnings, ""), "may be a header") {
			t.Errorf("%q gives %q, %v", text, account.Warnings, err)
		}
	}
}

func TestScales(t *testing.T) {
	// The first column standardises to -1, -1, 1, 1 and the second to -√2, 0, 0, √2.
	for scale, norm := range map[Scale]float64{MaxNorm: math.Sqrt(3), UnitTrace: math.Sqrt2} {
		data, _, err := load("1,0,10\n1,5,30\n3,5,10\n3,10,30\n", Options{Scale: scale})
		if err != nil {
			t.Fatal(err)
		}
		for k, x := range []float64{-1 / norm, -math.Sqrt2 / norm, -1, -1 / norm, 0, 1} {
			if got := data.GetValues()[k]; math.Abs(got-x) > 1e-15 {
				t.Errorf("scale %d: value %d is %v, want %v", scale, k, got, x)
			}
		}
	}
}

func TestPublicDataSetsLoadAsTheyAre(t *testing.T) {
	dir := os.Getenv("SGDSWEEP_TEST_DATA")
	if dir == "" {
		t.Skip("set SGDSWEEP_TEST_DATA to a folder with the public data sets named below")
	}
	for name, c := range map[string]struct {
		Options
		rows, d int
	}{
		"boston_house_prices.csv": {Options{Target: "medv"}, 506, 13},
		"housing.data":            {Options{}, 506, 13},
		"housing_scale":           {Options{}, 506, 13},
		"winequality-red.csv":     {Options{Drop: []string{"Citric Acid"}}, 1599, 10},
		"housing.csv": {
			Options{Target: "median_house_value", Drop: []string{"ocean_proximity"}, DropMissing: true}, 20433, 8,
		},
	} {
		data, account, err := Load(filepath.Join(dir, name), c.Options, HeldOut{})
		if err != nil || int(data.GetD()) != c.d || len(data.GetValues()) != c.rows*(c.d+1) {
			t.Errorf("%s: %d values with d = %d, %v", name, len(data.GetValues()), data.GetD(), err)
		}
		if account.Warnings != nil {
			t.Errorf("%s: warned of %q", name, account.Warnings)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, form := range forms {
		f.Add(form.text, form.Target, form.DropMissing)
	}
	f.Fuzz(func(t *testing.T, text, target string, dropMissing bool) {
		data, _, err := load(text, Options{Target: target, DropMissing: dropMissing})
		if err != nil {
			return
		}
		if n := len(data.GetValues()); data.GetD() == 0 || n == 0 || n%int(data.GetD()+1) != 0 {
			t.Fatalf("%d values with d = %d", n, data.GetD())
		}
		if slices.ContainsFunc(data.GetValues(), func(x float64) bool { return math.IsNaN(x - x*0.5) }) {
			t.Fatal("a value is not finite")
		}
	})
}
