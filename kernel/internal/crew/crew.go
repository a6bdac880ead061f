// Package crew lets threads that have nothing to do help with a large loop of another.
package crew

import (
	"sync"
	"sync/atomic"
)

// worthSharing is the multiplies that take about as long as to wake a thread twice.
const worthSharing = 1 << 19

// idle counts the threads that have been offered to the process, less those at work.
var idle atomic.Int64

// Offer adds threads until withdraw is called.
func Offer(threads int) (withdraw func()) {
	idle.Add(int64(threads))
	return func() { idle.Add(-int64(threads)) }
}

// Work counts the caller as one at work until done is called.
func Work() (done func()) { return Offer(-1) }

// Each calls do for 0 to n − 1, which take so many multiplies in all. The calls must not depend on each other, since
// any may be made by a helper.
func Each(n, multiplies int, do func(i int)) {
	if multiplies < worthSharing {
		for i := range n {
			do(i)
		}
		return
	}
	var next atomic.Int64
	step := func() bool {
		i := int(next.Add(1) - 1)
		if i < n {
			do(i)
		}
		return i < n
	}
	var helpers sync.WaitGroup
	for more := true; more; more = step() {
		// The calls that are left are counted once, or a helper that began at once would be counted twice.
		for left := n - int(next.Load()); left > 1 && hire(); left-- {
			helpers.Go(func() {
				defer idle.Add(1)
				for wanted := true; wanted; {
					wanted = step() && idle.Load() >= 0 // or its thread has found work of its own
				}
			})
		}
	}
	helpers.Wait()
}

func hire() bool {
	n := idle.Load()
	return n > 0 && idle.CompareAndSwap(n, n-1)
}
