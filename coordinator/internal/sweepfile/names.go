package sweepfile

import (
	"strings"

	"github.com/sgdsweep/sgdsweep/proto/parameter"
)

// DefaultEntry returns what a file that leaves a parameter out means by it, or nil.
func DefaultEntry(p parameter.Parameter, at Place) *Entry {
	if p.Default == "" {
		return nil
	}
	e, err := readEntry(p.Name, at, &node{Place: at, kind: scalar, text: p.Default})
	if err != nil {
		panic(err)
	}
	return e
}

// Canonical returns the one spelling of a key or name.
func Canonical(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	if name == "gamma" {
		return "eta"
	}
	return name
}

func parameterNames() []string {
	names := []string{"gamma", "label", "horizon"}
	for _, p := range parameter.All() {
		names = append(names, p.Name)
	}
	return names
}
