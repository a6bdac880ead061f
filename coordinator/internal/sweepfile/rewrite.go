package sweepfile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Rewrite returns a sweep's text with its overrides applied. If there are any, comments and layout are lost.
func Rewrite(text string, overrides []string) ([]byte, error) {
	if len(overrides) == 0 {
		return []byte(text), nil
	}
	root, err := (&treeReader{name: "the sweep", numbered: true}).read(text)
	if err != nil {
		return nil, err
	}
	for _, argument := range overrides {
		if err := override(root, argument); err != nil {
			return nil, err
		}
	}
	return yaml.Marshal(root.toYAML())
}

func (n *node) toYAML() *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode, Value: n.text}
	switch n.kind {
	case empty:
		y.Value = "null"
	case scalar:
		if isNull(y) || strings.HasPrefix(n.text, "<<") {
			y.Style = yaml.DoubleQuotedStyle
		}
	case list:
		y.Kind = yaml.SequenceNode
		for _, item := range n.items {
			y.Content = append(y.Content, item.toYAML())
		}
		if !slices.ContainsFunc(n.items, func(item *node) bool { return item.kind != scalar }) {
			y.Style = yaml.FlowStyle
		}
	case mapping:
		y.Kind = yaml.MappingNode
		for _, f := range n.fields {
			y.Content = append(y.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: f.typed}, f.value.toYAML())
		}
	}
	return y
}
