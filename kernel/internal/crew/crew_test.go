package crew

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"
)

func TestEveryCallIsMadeOnceAndHelpersGoBack(t *testing.T) {
	for _, offered := range []int{-1, 0, 1, 7} {
		withdraw := Offer(offered)
		for _, n := range []int{0, 1, 2, 100} {
			calls := make([]int, n)
			var busy atomic.Int64
			Each(n, worthSharing, func(i int) {
				if busy.Add(1) > int64(1+max(offered, 0)) {
					t.Errorf("more threads work than the %d offered allow", offered)
				}
				calls[i]++
				busy.Add(-1)
			})
			if !slices.Equal(calls, slices.Repeat([]int{1}, n)) || idle.Load() != int64(offered) {
				t.Errorf("%d threads offered: the calls were %v, and %d are idle", offered, calls, idle.Load())
			}
		}
		withdraw()
	}
}

// The calls wait for each other, so each needs a thread of its own. They are so many that the first helpers begin
// while others are still being hired.
func TestIdleThreadsHelp(t *testing.T) {
	const threads = 1000
	defer Offer(threads)()
	defer Work()()
	for range 10 {
		waiting, release := context.WithTimeout(t.Context(), time.Minute)
		var calls atomic.Int64
		Each(threads, worthSharing, func(int) {
			if calls.Add(1) == threads {
				if idle.Load() != 0 {
					t.Errorf("%d threads count as idle while all should work", idle.Load())
				}
				release()
			}
			<-waiting.Done()
		})
		release()
		if errors.Is(waiting.Err(), context.DeadlineExceeded) {
			t.Fatal("some calls had no thread, although enough were idle")
		}
	}
}
