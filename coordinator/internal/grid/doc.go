// Package grid expands a sweep file into its cells. [Load] is the whole interface.
//
// Each case gets a scope: one variable for every parameter and axis, linked to the variables that its
// formulas read (scope.go). A cell is one choice on each axis (walk.go). Values are computed when they
// are asked for and kept until an axis behind them moves (value.go), so a cell that where leaves out
// (where.go) is never judged, and a slow axis costs nothing in the inner loop. A sum is a variable too
// (sum.go), and the value of schedule or average is a program (steps.go), as is that of a batch that changes
// (batch.go). Measures are compiled for each family (measure.go).
//
// Load goes over the cases twice. The first pass allocates no cells: it counts them against the limits
// (limits.go) and classes the columns (columns.go). The second builds the sweep (build.go, family.go).
//
// Last, the names in each figure are looked up (figure.go) and its formulas become programs (figure_formula.go).
// Package results then works out its curves, and says whether it can be drawn.
package grid
