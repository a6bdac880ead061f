// Package points turns the rows of a table into the curves of a figure: it applies where and best, interpolates
// frontiers, fits lines, and writes the points as CSV. Before a run, a [Draft] works out which
// columns separate the curves, and predicts them from the cells. The package draws nothing.
package points

// Point is one point of a curve. SE is NaN where y has no standard error, and Freedom is its degrees of freedom.
type Point struct {
	X, Y, SE, Freedom float64
	// Low and High are the edges of the band, if the figure gives formulas for them.
	Low, High float64
	// Cell is that of the point's row, and under best the winner's.
	Cell int
	// T is NaN where the point is interpolated, or its table has no t.
	T float64
	// Diverged is set where the row's risk has passed its cell's ceiling, so that it must not stretch an axis.
	Diverged bool
}

// Line is a least-squares fit on the figure's axes, with natural logarithms, over x from Least to Most.
type Line struct {
	Points                        int
	Slope, SlopeSE, Intercept, R2 float64
	Least, Most                   float64
	// SlopeSE measures the scatter about the line. Sampling is the slope's error over the draw of the datasets.
	Sampling SamplingError
	// Doubt says why the fit is poor, or is empty.
	Doubt string
}

// SamplingError is a standard error with its degrees of freedom. Those are 0 if the error is not known.
type SamplingError struct{ SE, Freedom float64 }

// Curve is the points of one formula of y, for one value of each column that separates curves.
type Curve struct {
	// Series indexes the figure's y, and Key has the text of each separating column.
	Series int
	Key    []string
	// MapY is the y of a row of a heat map, whose points have z in Y.
	MapY float64
	// Points rise in X.
	Points []Point
	// Early counts the first points of a frontier that lack their rivals only because t was rounded.
	Early int
	// Competitors has the points of each curve that competed under best, if the figure shows them.
	Competitors [][]Point
	// Fit is nil unless one was asked for and could be made.
	Fit *Line

	entrants []entrant
}
