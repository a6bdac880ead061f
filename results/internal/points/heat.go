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
