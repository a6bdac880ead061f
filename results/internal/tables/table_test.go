package tables

import (
	"math"
	"slices"
	"strings"
	"testing"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/naming"
)

func TestColumnsFollowTheSweepAndHiddenOnesStayOutOfCSV(t *testing.T) {
	optional := numberColumn("half", func(*uint64) float64 { return 0.5 })
	optional.when = (*pb.Sweep).GetExact
	d := &declaration[uint64]{name: "example", parameters: naming.Every, columns: []column[uint64]{
		hiddenColumn("secret", func(*uint64) float64 { return 7 }),
		optional,
		countColumn("t", func(n *uint64) uint64 { return *n }),
	}}
	if got := d.table(nil).Columns; !slices.Equal(got, []string{"t"}) {
		t.Errorf("every sweep has %v", got)
	}
	for exact, want := range map[bool]string{
		false: "t\n18446744073709551615\n",
		true:  "half,t\n0.5,18446744073709551615\n",
	} {
		sweep := &pb.Sweep{Exact: exact, Cells: []*pb.Cell{{}}}
		var out strings.Builder
		toCSV, flush := csvConsumer(sweep, d.table(sweep), &out)
		var secret float64
		toFigure := Consumer{Table: "example", Take: func(row Row) { secret = row.Number("secret") }}
		set := &Set{Grid: naming.NewGrid(sweep)}
		steps := uint64(math.MaxUint64)
		d.emitter(set.newStream(t.Context(), []Consumer{toCSV, toFigure}))(0, &steps)
		if err := flush(); err != nil || out.String() != want || secret != 7 {
			t.Errorf("exact = %v: %q, a hidden %v and %v; want %q and 7", exact, out.String(), secret, err, want)
		}
	}
}
