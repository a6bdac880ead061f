package latex

import "testing"

func TestAnEstimateEndsWhereItsErrorDoes(t *testing.T) {
	for _, c := range [][3]string{
		{"0.123456", "0.00234", `$0.1235 \pm 0.0023$`},
		{"-1.00213", "0.0996", `$-1.00 \pm 0.10$`},
		{"1.23456e-07", "2.1e-09", `$(1.235 \pm 0.021) \times 10^{-7}$`},
		{"12346", "678", `$(1.235 \pm 0.068) \times 10^{4}$`},
		{"1.23456789e-05", "", `$1.23457 \times 10^{-5}$`},
		{"0.5", "0", `$0.5$`},
		{"inf", "1", `$\infty$`},
		{"", "", ""},
	} {
		if got := estimate(c[0], c[1]); got != c[2] {
			t.Errorf("%s with the error %s is %s, want %s", c[0], c[1], got, c[2])
		}
	}
}
