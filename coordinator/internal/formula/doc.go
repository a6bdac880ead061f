// Package formula reads the arithmetic of a sweep file, such as c/trace or d > n.
//
// [Parse] and [ParseCondition] check a text and list the names in it. [Formula.Compile] binds those
// names and returns a [Func]. Only the parser of expr-lang/expr is used: its evaluator has integers
// that wrap, and is too slow for a formula that runs once for each of a million coordinates.
package formula
