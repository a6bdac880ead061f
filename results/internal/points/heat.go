package points

import (
	"google.golang.org/protobuf/proto"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// asRows returns the figure whose curves are the rows of a heat map: z against x, at each value of y.
func asRows(spec *pb.Figure) *pb.Figure {
	rows := proto.CloneOf(spec)
	rows.Y = []*pb.RowFormula{spec.GetZ()}
	// Tiles show any value, whatever the scales.
	rows.XAxis = &pb.FigureAxis{Linear: true}
	rows.YAxis = &pb.FigureAxis{Linear: true}
	return rows
}

// mapY returns the y of a heat map, and nil for any other figure.
func mapY(spec *pb.Figure) *pb.RowFormula {
	if spec.GetZ() == nil {
		return nil
	}
	return spec.GetY()[0]
}

// mapYOf returns the y of a heat map in the row that is being taken, and 0 for any other figure.
func (c *Collector) mapYOf(cell int) float64 {
	if c.mapY == nil {
		return 0
	}
	return c.mapY.of(cell, &c.row)
}

// checkMapLimits warns if xlim and ylim leave none of a heat map's tiles.
func (c *Collector) checkMapLimits(rows []Curve) (warnings []string) {
	within := func(v float64, limits []float64) bool {
		return len(limits) == 0 || sameX(v, max(limits[0], min(v, limits[1])))
	}
	for _, row := range rows {
		for _, p := range row.Points {
			if within(p.X, c.mapLimits[0]) && within(row.MapY, c.mapLimits[1]) {
				return nil
			}
			warnings = []string{"figure " + c.spec.GetName() + " has no tile within xlim and ylim; widen them"}
		}
	}
	return warnings
}
