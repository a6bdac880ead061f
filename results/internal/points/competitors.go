package points

import (
	"slices"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// MostThin is the most curves of a group, or competitors under best, that a panel shows.
const MostThin = 200

// competitors has the rows that competed for one curve, with a list for each value of the axes that best is over.
// It keeps one list more than can be shown, so that the caption can tell that some are left out.
type competitors struct {
	lists [][]Point
	byKey map[string]int
}

// competingColumns are those that tell competitors apart. What follows from an axis may change along one of them.
func (c *Collector) competingColumns() (columns []column) {
	for _, name := range c.spec.GetBest().GetOver() {
		k := findColumn(c.sweep, c.table.Place, name)
		follows := slices.ContainsFunc(c.sweep.GetColumns(), func(p *pb.Column) bool {
			return p.GetName() == name && !p.GetAxis() && !p.GetLabel()
		})
		if !follows && (name != "t" || !slices.Contains(usedByX(c.sweep, c.spec), "t")) {
			columns = append(columns, k)
		}
	}
	return columns
}

// keepCompetitor keeps the point of the row that is being taken.
func (c *Collector) keepCompetitor(to *competitors, p Point) {
	var key []byte
	for _, k := range c.competing {
		key = append(key, k.text(c.sweep, p.Cell, &c.row)...)
		key = append(key, 0)
	}
	i, known := to.byKey[string(key)]
	if !known {
		if len(to.lists) > MostThin {
			return
		}
		if to.byKey == nil {
			to.byKey = map[string]int{}
		}
		i = len(to.lists)
		to.byKey[string(key)] = i
		to.lists = append(to.lists, nil)
	}
	to.lists[i] = append(to.lists[i], p)
}

// early counts the first points of a frontier that win only because t was rounded down: less than half a step later
// a better cell has its first row.
func early(frontier []Point, rivals []candidate) (count int) {
	firstT := map[int]float64{}
	for _, r := range slices.Backward(rivals) {
		firstT[r.Cell] = r.T
	}
	for k, p := range frontier {
		start := frontier[0]
		if !(start.T > 0) || p.X > start.X*(start.T+0.5)/start.T {
			break
		}
		if p.T == firstT[p.Cell] {
			count = k
		}
	}
	return count
}
