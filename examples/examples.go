// Package examples embeds the sweep files that "sgdsweep example" lists.
package examples

import "embed"

// Files holds NAME.yaml for each example. The first line of each is a comment that says what it shows.
//
//go:embed *.yaml
var Files embed.FS
