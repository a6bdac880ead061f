// Package formula reads the arithmetic of a sweep file, such as c/trace or d > n.
//
// [Parse], [ParseCondition] and [Dialect.Parse] check a text, turn it into a tree of the operations of package
// program (term.go), and list the names in it. [Formula.Compile] binds those names and returns a [Func], and
// [Formula.Build] adds the formula to a program (compile.go). Only the parser of expr-lang/expr is used: its
// evaluator has integers that wrap, and is too slow for a formula that runs once for each of a million coordinates.
//
// Comparisons and logic are in condition.go. In the dialects [Update] and [Measure], a name may be a vector, and
// [Formula.OnVectors] checks the types (vector.go). Draws and means over the batch are in sample.go.
//
// A call of sum is a name like any other, spelt as the whole call. [Summand] tells the caller what to add up, and
// [Formula.ExpandSums] turns the sums that are no constants into operations.
package formula
