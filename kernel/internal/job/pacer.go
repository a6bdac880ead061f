package job

import (
	"context"
	"runtime"
)

// Millisecond is about that much work, in multiplies. Assembly cannot be pre-empted, so no call gets more.
const Millisecond = 1 << 24

// Turn is the work between two looks at the world outside. Tests lower it.
var Turn = Millisecond

// patience is how many turns a cancelled computation may go on for, to reach a point at which it can be saved.
const patience = 256

// Pacer counts the work of a computation. Once in every Turn it lets other goroutines run, and tells the
// computation whether to stop.
type Pacer struct {
	// Loops has the variables that a snapshot of the computation needs.
	Loops Loops
	// Pause, if set, is called wherever a snapshot can be taken, and last with stopping set if ctx has ended.
	Pause func(stopping bool)

	ctx context.Context
	// work has been done since the last turn, and turns have passed since the last save point.
	work, turns int
	// begun is set at the first save point, which may be the very one that a snapshot was taken at.
	begun bool
}

// NewPacer watches ctx.
func NewPacer(ctx context.Context) *Pacer { return &Pacer{ctx: ctx} }

// Count records work at a point where the variables are not fit to be saved, and reports whether to go on.
func (p *Pacer) Count(multiplies int) bool {
	p.work += multiplies
	if p.work < Turn {
		return !p.Loops.Mismatched
	}
	p.turns += p.work / Turn
	p.work = 0
	runtime.Gosched()
	return !p.Loops.Mismatched && (p.turns < patience || p.ctx.Err() == nil)
}

// CountAtSavePoint records work at a point from which every loop could resume, and reports whether to go on.
func (p *Pacer) CountAtSavePoint(multiplies int) bool {
	p.Count(multiplies)
	if p.begun && p.Loops.skipping == 0 {
		p.Loops.Steps++
	}
	p.begun = !p.Loops.Restoring()
	if p.turns == 0 || p.Loops.Mismatched {
		return !p.Loops.Mismatched
	}
	p.turns = 0
	stopping := p.ctx.Err() != nil
	if p.Pause != nil && !p.Loops.Restoring() {
		p.Pause(stopping)
	}
	return !stopping
}
