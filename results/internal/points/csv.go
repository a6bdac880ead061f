package points

import (
	"bufio"
	"encoding/csv"
	"io"
	"math"
	"slices"
	"strconv"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/tables"
)

// FitsFile is the name of the file that [WriteFits] fills.
const FitsFile = "fits.csv"

// WriteCSV writes the points of the collector's curves, each after the parameters of its row.
func (c *Collector) WriteCSV(w io.Writer, curves []Curve) error {
	out := csv.NewWriter(bufio.NewWriterSize(w, 1<<16)) // it keeps an error until the end
	var line []string
	var parameters, keys []int
	for k, column := range c.sweep.GetColumns() {
		if c.table.StartsWith(column) {
			parameters = append(parameters, k)
			line = append(line, column.GetName())
		}
	}
	// A column such as method tells rows apart as a parameter does.
	for k, name := range c.spec.GetSeparating() {
		if name != "t" && !slices.Contains(line, name) {
			keys = append(keys, k)
			line = append(line, name)
		}
	}
	line = append(line, "t", "series", "x", "y", "y_se")
	if c.mapY != nil {
		line = append(line, "z", "z_se")
	}
	if c.low != nil {
		line = append(line, "low", "high")
	}
	_ = out.Write(line)
	for _, curve := range curves {
		series := seriesText(c.spec, curve)
		for _, p := range curve.Points {
			line = line[:0]
			for _, k := range parameters {
				line = append(line, label(c.sweep, p.Cell, k))
			}
			for _, k := range keys {
				line = append(line, curve.Key[k])
			}
			line = append(line, tables.FormatNumber(p.T), series)
			line = appendNumbers(line, p.X)
			if c.mapY != nil {
				line = appendNumbers(line, curve.MapY, math.NaN())
			}
			line = appendNumbers(line, p.Y, p.SE)
			if c.low != nil {
				line = appendNumbers(line, p.Low, p.High)
			}
			_ = out.Write(line)
		}
	}
	out.Flush()
	return out.Error()
}

// WriteFits writes a row for each curve of the figures that ask for a fit. curves follows the sweep's figures.
func WriteFits(w io.Writer, sweep *pb.Sweep, curves [][]Curve) error {
	specs := sweep.GetFigures()
	var axes []string
	for _, spec := range specs {
		for _, name := range spec.GetSeparating() {
			if spec.GetFit() != nil && !slices.Contains(axes, name) {
				axes = append(axes, name)
			}
		}
	}
	results := []string{"series", "points", "slope", "slope_se", "intercept", "r2"}
	if sweep.GetDatasets() > 1 {
		results = append(results, "slope_sampling_se")
	}
	lines := [][]string{slices.Concat([]string{"figure"}, axes, results)}
	for i, spec := range specs {
		if spec.GetFit() == nil {
			continue
		}
		for _, curve := range curves[i] {
			line := make([]string, 1+len(axes))
			line[0] = spec.GetName()
			for k, name := range spec.GetSeparating() {
				line[1+slices.Index(axes, name)] = curve.Key[k]
			}
			fit := curve.Fit
			if fit == nil {
				fit = &Line{Slope: math.NaN(), SlopeSE: math.NaN(), Intercept: math.NaN(), R2: math.NaN()}
			}
			line = append(line, seriesText(spec, curve), strconv.Itoa(fit.Points))
			line = appendNumbers(line, fit.Slope, fit.SlopeSE, fit.Intercept, fit.R2)
			if sweep.GetDatasets() > 1 {
				line = appendNumbers(line, fit.Sampling.value())
			}
			lines = append(lines, line)
		}
	}
	return csv.NewWriter(w).WriteAll(lines)
}

// seriesText is a curve's formula, in brackets if it starts with a sign, which a spreadsheet would take for its own.
func seriesText(spec *pb.Figure, curve Curve) string {
	text := spec.GetY()[curve.Series].GetText()
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return "(" + text + ")"
	}
	return text
}

func appendNumbers(line []string, numbers ...float64) []string {
	for _, v := range numbers {
		line = append(line, tables.FormatNumber(v))
	}
	return line
}
