package job

import (
	"cmp"
	"io"
)

// Loops is the stack of the nested loops that are under way. A snapshot has a frame for each.
//
// A loop declares its variables with [Loops.Keep]. To resume, the same code runs again: each loop gets its variables
// back as it is declared, and so the outer loops lead straight to where the innermost one was.
type Loops struct {
	// Steps counts the save points that have been passed, those before the snapshot included.
	Steps uint64
	// Mismatched is set if a frame did not fit its variables. The computation must then be discarded.
	Mismatched bool

	running  []loop
	skipping int
	// saved has that many frames yet to be restored. The header of the first has been read into next.
	saved  io.Reader
	frames int
	next   frame
}

// frame comes before the variables of one loop.
type frame struct {
	Name [16]byte
	Size int64
}

type loop struct {
	name      [16]byte
	variables func(*Tape)
}

// Resume reads the start of what [Loops.Save] wrote. The rest is read as the loops are declared.
func (s *Loops) Resume(saved io.Reader) {
	s.saved = saved
	s.read(&s.Steps, &s.frames, &s.next)
}

func (s *Loops) read(variables ...any) {
	const longestHeader = 64
	tape := &Tape{Restoring: true, from: s.saved, size: longestHeader}
	tape.Hold(variables...)
	s.Mismatched = s.Mismatched || tape.err != nil
}

// Restoring reports whether some loop has yet to get its variables back.
func (s *Loops) Restoring() bool { return s.frames > 0 }

// Keep puts a loop's variables in every snapshot until end is called. If the next saved frame has that name, they
// are restored first.
func (s *Loops) Keep(name string, variables func(*Tape)) (end func()) {
	if s.skipping > 0 {
		return func() {}
	}
	l := loop{variables: variables}
	copy(l.name[:], name)
	if s.Restoring() && !s.Mismatched && s.next.Name == l.name {
		tape := &Tape{Restoring: true, from: s.saved, size: s.next.Size}
		variables(tape)
		s.Mismatched = tape.err != nil || tape.size != 0
		s.frames--
		if s.Restoring() {
			s.read(&s.next)
		}
	}
	s.running = append(s.running, l)
	return func() { s.running = s.running[:len(s.running)-1] }
}

// Skip leaves the loops that begin before end is called out of every snapshot. Their steps are then no progress.
func (s *Loops) Skip() (end func()) {
	s.skipping++
	return func() { s.skipping-- }
}

// Save writes the loops from the outermost on, straight from their variables.
func (s *Loops) Save(to io.Writer) error {
	tape := &Tape{to: to}
	tape.Hold(&s.Steps, new(len(s.running)))
	for _, l := range s.running {
		var measured Tape
		l.variables(&measured)
		tape.err = cmp.Or(tape.err, measured.err)
		tape.Hold(frame{l.name, measured.size})
		l.variables(tape)
	}
	return tape.err
}
