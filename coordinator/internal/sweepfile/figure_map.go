package sweepfile

import "slices"

// mapKeysOfFigure are the keys that only a heat map has, and sharedKeysOfFigure those that curves have too.
var (
	mapKeysOfFigure    = []string{"z", "zlabel", "zlim", "zscale"}
	sharedKeysOfFigure = []string{"table", "x", "y", "where", "best", "panel", "legend", "title", "xlabel", "ylabel",
		"xlim", "ylim", "xscale", "yscale", "size"}
)

// checkMap refuses the keys of curves in a heat map, and those of a heat map without z.
func (g *Figure) checkMap(keys []field) error {
	for _, key := range keys {
		ofMap := slices.Contains(mapKeysOfFigure, key.key)
		switch {
		case g.Z == nil && ofMap:
			return key.Errorf("figure %s has %s but no z; add z for a heat map, or remove %[2]s", g.Name, key.key)
		case g.Z == nil:
		case !ofMap && !slices.Contains(sharedKeysOfFigure, key.key):
			return key.Errorf("figure %s is a heat map, which has no curves; remove %s or z", g.Name, key.key)
		case key.key == "best" && key.value.find("show") >= 0:
			return key.Errorf("figure %s is a heat map, which has no curves; remove show or z", g.Name)
		case key.key == "y" && len(g.Y) > 1:
			return key.Errorf("figure %s is a heat map and has %d formulas of y; keep one", g.Name, len(g.Y))
		}
	}
	return nil
}

func (f *File) hasHeatMap() bool {
	return slices.ContainsFunc(f.Figures, func(g *Figure) bool { return g.Z != nil })
}
