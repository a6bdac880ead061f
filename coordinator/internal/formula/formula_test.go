package formula

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/sgdsweep/sgdsweep/proto/program"
)

var names = map[string]float64{"n": 8, "d": 20, "i": 4}

func bind(name string) Func { return func() float64 { return names[name] } }

// built is the value of a formula as a program, in which each name is an input.
func built(f *Formula) float64 {
	var b program.Builder
	var inputs [][]float64
	v, _ := f.Build(&b, func(name string, _ []program.Value) (program.Value, error) {
		inputs = append(inputs, []float64{names[name]})
		return b.Input(len(inputs) - 1), nil
	})
	out := []float64{0}
	program.NewEvaluator(b.Program(v), 1).Run(out, inputs...)
	return out[0]
}

func TestASumIsANameThatHoldsItsSummand(t *testing.T) {
	for text, want := range values {
		f, err := Parse("sum(" + text + ")")
		if err != nil {
			t.Fatal(err)
		}
		summand, _ := Summand(f.Names[0])
		if f, err = Parse(summand); err != nil || f.Compile(bind)() != want {
			t.Errorf("%s became %s: %v", text, summand, err)
		}
	}
}

var values = map[string]float64{
	"-2^2": -4, "i^-2": 0.0625, "2**3": 8, "2^3^2": 512, "1/2": 0.5, "010": 10, "+n": 8, "2*N": 16,
	"cos(pi)": -1, "(-2)^2": 4, "(2^3)^2": 64, "n - (d - i)": -8,
	"i^-(1+1)*2": 0.125, "1 − 2×n": -15, "pi": math.Pi, "1e3 + .5": 1000.5,
	"4611686018427387904*4": 1 << 64, "floor(log10(1000))": 3, "log(exp(1))": 1, "log2(n)": 3,
	"min(d, n, 9) + max(1, 2)": 10, "SQRT(abs(-i))": 2, "ceil(0.1) + round(2.5)": 4,
	"floor(0.29*100)": 29, "ceil(0.07*100)": 7, "floor(-0.07*100)": -7, "floor(3 - 1e-10)": 2, "ceil(3 + 1e-10)": 4,
	"floor(1e12 - 0.5)": 1e12 - 1, "ceil(1e12 + 0.25)": 1e12 + 1, "floor(0.29*1e12)": 29e10, "floor(1/0)": math.Inf(1),
	"(d > n) + (d >= 21)*2 + (n != 8)*4": 1, "-(i < n < d)": -1, "(n and 3) + (0 or -2) + (not 0)": 3, "not n > d": 1,
	"if(n > d, 0/0, 5)": 5, "IF(n - 7, 1, 0/0)": 1, "if(0/0, 1, 2)": 1, "if(0.1*3 == 0.3 && !(i > 4), 1, 2)^2": 1,
	"mod(d, n)": 4, "mod(-d, 3)": 1, "mod(d, -3)": -1, "mod(0.3, 0.1)": 0, "mod(5.5, 2)": 1.5,
}

func TestFormulasHaveTheirValues(t *testing.T) {
	for text, want := range values {
		if f, err := Parse(text); err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := f.Compile(bind)(); got != want || built(f) != want {
			t.Errorf("%s = %v, want %v", text, got, want)
		}
	}
}

func TestConditionsHaveTheirValues(t *testing.T) {
	for text, want := range map[string]float64{
		"d > n": 1, "d <= n": 0, "d == 20 and n != 8": 0, "d < n OR n >= 8": 1, "not d < n": 1,
		"not (d > n || n > d)": 0, "i < n < d": 1, `i == "i" && n ≤ 8`: 1,
		"0.1*3 == 0.3": 1, "0.1*3 != 0.3": 0, "0.1*3 <= 0.3": 1, "0.1*3 > 0.3": 0, "0.3 < 0.1*3": 0, "0.3 >= 0.1*3": 1,
		"1 + 1e-11 > 1": 1, "1e-300 > 0": 1, "1e12 - 1 < 1e12": 1, "1e12 + 1 == 1e12": 0, "exp(log(1e30)) == 1e30": 1,
		"1/0 == 1e308": 0, "1/0 == -1/0": 0, "1/0 == 1/0": 1, "0/0 == 0/0": 0,
	} {
		if f, err := ParseCondition(text); err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := f.Compile(bind)(); got != want || built(f) != want {
			t.Errorf("%s = %v, want %v", text, got, want)
		}
	}
}

func TestNamesAreListedOnce(t *testing.T) {
	f, err := Parse("C*sqrt(n)/c + pi")
	if err != nil || !slices.Equal(f.Names, []string{"c", "n"}) {
		t.Fatalf("got %v, %v", f, err)
	}
}

func TestOtherSyntaxIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"n // 2": "floor(a/b)", "n /* 2 */": "comment", "2 n": "every operator", "(1+n": "brackets",
		"n +": "ends too soon", "n % 2": "operators are", "n in d": "does not give a number", "1..5": "a range is",
		"ln(n)": "log is the natural", "len(n)": "no function len",
		"sqrt(1, 2)": "one argument", "min(1)": "two or more",
		"if(n, 1)": "if(condition, value", "mod(1)": "2 arguments", "n[1]": "updates and measures",
		"not n + 1 > d": "unclear",
		"sqrt":          "is a function", "n.x": "not arithmetic", `"n"`: "not arithmetic",
		"n ? 1 : 2":              "not arithmetic",
		"2*99999999999999999999": "exponent", strings.Repeat("(", 5000): "limit is 4096",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want %q", text, err, want)
		}
	}
	for text, want := range map[string]string{
		"d = n": "==", "d - n": "not a condition", "d > n and 1": "not a condition",
	} {
		if _, err := ParseCondition(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range values {
		f.Add(text, false)
		f.Add("not d > "+text, true)
	}
	f.Fuzz(func(_ *testing.T, text string, condition bool) {
		if parsed, err := (Dialect{Condition: condition}).Parse(text); err == nil {
			parsed.Compile(bind)()
		}
	})
}
