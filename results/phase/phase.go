// Package phase keeps a list of what a run is busy with, for a display of progress.
//
// Work that may be long calls [List.Begin], and perhaps says how far it has come. Nothing is printed here: whoever
// wants a display polls [List.Open]. A run finds its list in its context, where [With] has put it. Work that was
// given none shares the list of the process, which [Begin] and [Open] use.
package phase

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"
)

// State is what is known of a phase at one moment.
type State struct {
	// Name says what is being done, as in "reading rates.csv". Detail may be empty.
	Name, Detail string
	Began        time.Time
	// Share is the part that is done, and Expected the seconds that the whole should take. Each is NaN if unknown.
	Share, Expected float64
}

// Phase is work under way. Its methods are safe for concurrent use, and cheap enough for each row of a loop.
type Phase struct {
	list  *List
	state State
}

// List has the phases of one run. The zero value is empty and ready, and nil stands for the list of the process.
type List struct {
	mu   sync.Mutex
	open []*Phase
}

var ofProcess List

type contextKey struct{}

// With returns a context whose work lists its phases in l.
func With(ctx context.Context, l *List) context.Context {
	return context.WithValue(ctx, contextKey{}, l)
}

// From returns the list that [With] has put in a context, or nil.
func From(ctx context.Context) *List {
	l, _ := ctx.Value(contextKey{}).(*List)
	return l
}

// Begin is [List.Begin] for the list of the process.
func Begin(name string) *Phase { return ofProcess.Begin(name) }

// Open is [List.Open] for the list of the process.
func Open() []State { return ofProcess.Open() }

// Begin lists a phase until its End.
func (l *List) Begin(name string) *Phase {
	l = cmp.Or(l, &ofProcess)
	p := &Phase{l, State{Name: name, Began: time.Now(), Share: math.NaN(), Expected: math.NaN()}}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open = append(l.open, p)
	return p
}

// Open returns the phases under way, the oldest first.
func (l *List) Open() []State {
	l = cmp.Or(l, &ofProcess)
	l.mu.Lock()
	defer l.mu.Unlock()
	states := make([]State, len(l.open))
	for i, p := range l.open {
		states[i] = p.state
	}
	return states
}

// lock locks the phase's list, and returns it for the caller to unlock.
func (p *Phase) lock() *List {
	l := cmp.Or(p.list, &ofProcess)
	l.mu.Lock()
	return l
}

// Reach says that so much of a total is done.
func (p *Phase) Reach(done, total float64) {
	defer p.lock().mu.Unlock()
	p.state.Share = min(done/total, 1)
}

// Say sets the detail.
func (p *Phase) Say(detail string) {
	defer p.lock().mu.Unlock()
	p.state.Detail = detail
}

// Expect gives an estimate in seconds, for work that cannot tell how far it has come. It returns p.
func (p *Phase) Expect(seconds float64) *Phase {
	defer p.lock().mu.Unlock()
	p.state.Expected = seconds
	return p
}

// End takes the phase off the list. Further calls do nothing.
func (p *Phase) End() {
	l := p.lock()
	defer l.mu.Unlock()
	l.open = slices.DeleteFunc(l.open, func(other *Phase) bool { return other == p })
}
