package grid

// slabLength is how many messages are allocated together. The garbage collector then scans a million cells in order.
const slabLength = 256

// slab hands out messages from arrays of slabLength.
type slab[T any] struct{ free []T }

// next returns an empty message. It returns the same one again until keep is called.
func (s *slab[T]) next() *T {
	if len(s.free) == 0 {
		s.free = make([]T, slabLength)
	}
	clear(s.free[:1])
	return &s.free[0]
}

// keep gives the last message to the caller for good.
func (s *slab[T]) keep() { s.free = s.free[1:] }
