// Package sweepfile reads a sweep file and its --set overrides, and evaluates nothing.
//
// [Read] returns a [File]: the settings, and an [Entry] for each parameter or axis in the grid and
// in each case. An entry is a list of [Item] values, of which any may be a [Range]. All carry their
// [Place], so later stages can point at the line. [Schema] describes the same format to editors.
// An [Update] is a list of assignments, which compiles to a program once a cell gives its constants.
// A [Measure] is a formula of a run's state, which compiles likewise for each update.
// A [Figure] has formulas and names, which mean nothing until they meet a table.
//
// YAML is first turned into a small tree of raw text (tree.go), because decoding would read 010 as 8
// and 1.5 as 1, and would miss a key given twice. Overrides edit that tree before it is interpreted.
package sweepfile
