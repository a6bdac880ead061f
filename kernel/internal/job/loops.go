package job

// Loops is the stack of the nested loops that are under way. A snapshot has a frame for each.
//
// A loop declares its variables with [Loops.Keep]. To resume, the same code runs again: each loop gets its variables
// back as it is declared, and so the outer loops lead straight to where the innermost one was.
type Loops struct {
	// Saved has the frames that have yet to be restored, the outermost first.
	Saved []Frame
	// Mismatched is set if a frame did not fit its variables. The computation must then be discarded.
	Mismatched bool

	running []loop
}

// Frame is the saved variables of one loop.
type Frame struct {
	Name  string
	State []byte
}

type loop struct {
	name      string
	variables func(*Tape)
}

// Keep puts a loop's variables in every snapshot until end is called. If the next saved frame has that name, they
// are restored first.
func (s *Loops) Keep(name string, variables func(*Tape)) (end func()) {
	if len(s.Saved) > 0 && s.Saved[0].Name == name {
		tape := &Tape{Restoring: true, bytes: s.Saved[0].State}
		variables(tape)
		s.Mismatched = s.Mismatched || tape.failed || len(tape.bytes) > 0
		s.Saved = s.Saved[1:]
	}
	s.running = append(s.running, loop{name, variables})
	return func() { s.running = s.running[:len(s.running)-1] }
}

// Snapshot saves the loops from the outermost on, as far as they fit in so many bytes.
func (s *Loops) Snapshot(room int) (frames []Frame) {
	for _, l := range s.running {
		tape := &Tape{room: room}
		l.variables(tape)
		if tape.failed {
			break
		}
		room -= len(tape.bytes)
		frames = append(frames, Frame{l.name, tape.bytes})
	}
	return frames
}
