// Package sgdsweepv1 holds the messages that cross the wire and rest in the store.
//
// A [Sweep] is a list of cells, each a [Family] and a [Rule]. The coordinator deals out a [Shard]
// of [Task] values; a worker answers with [Summary] and [Exact] records, which the store keeps as
// they are. Run "buf generate" after editing a .proto file.
package sgdsweepv1
