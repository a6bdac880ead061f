package report

import (
	"math"
	"testing"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/chart"
	"github.com/sgdsweep/sgdsweep/results/internal/points"
)

func TestABandOfTwoDatasetsDoesNotFloodALogPanel(t *testing.T) {
	curve := points.Curve{Points: []points.Point{{X: 1, Y: 2, SE: 0.5, Freedom: 1}}}
	s := curveFigure{spec: &pb.Figure{}}
	if p := s.chartPoints(curve)[0]; p.Edges != nil || math.Abs(p.Err-0.5*12.706) > 1e-3 {
		t.Errorf("a linear axis has the point %+v", p)
	}
	s.Y.Log = true
	p := s.chartPoints(curve)[0]
	if p.Edges == nil || p.Edges.High != 2+p.Err || math.Abs(p.Edges.Low*p.Edges.High-4) > 1e-12 {
		t.Errorf("a log axis has the edges %+v, want them as far below 2 as above", p.Edges)
	}
	s.spec.Band = &pb.Band{}
	if p := s.chartPoints(curve)[0]; p != (chart.Point{X: 1, Y: 2}) {
		t.Errorf("band: false leaves the point %+v", p)
	}
}

func TestAFrontierIsDrawnWithoutItsEarlyPoints(t *testing.T) {
	s := curveFigure{spec: &pb.Figure{}}
	drawn := s.chartPoints(points.Curve{Points: []points.Point{{X: 800, Y: 9}, {X: 1000, Y: 2}}, Early: 1})
	if len(drawn) != 1 || drawn[0].X != 1000 {
		t.Errorf("got %v", drawn)
	}
}
