package grid

import (
	"strings"
	"testing"
)

func TestCopiesOfAnUpdateAreRefusedBeforeTheyFillTheMemory(t *testing.T) {
	const text = `experiment: risk
updates:
  clipped: w = w - eta*grad(w)/max(c, norm(grad(w)))
grid: {sampling: fresh, d: 3, t: 10, eta: 0.1, update: clipped, c: {from: 1, to: 2, points: 1000}}
`
	for memory, refused := range map[uint64]bool{3e5: true, 3e6: false} {
		_, _, err := Load(Source{Name: "s.yaml", Text: strings.NewReader(text), Memory: memory})
		if refused != (err != nil) || refused && !strings.Contains(err.Error(), "each value of a constant") {
			t.Errorf("with %d bytes, the error is %v", memory, err)
		}
	}
}
