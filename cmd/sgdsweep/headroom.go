package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// headroom is how much garbage may gather on top of a large heap. Go's default is as much again as is in use,
// which a sweep of a million cells cannot spare. Less would cost more time in collecting.
const headroom = 224 << 20

// smallHeap is the size below which Go's default would collect several times in the first moments of a command.
const smallHeap = 4 << 20

// gcPercent is the setting of the collector for so many bytes in use. Its floor keeps the collector's work linear.
func gcPercent(live uint64) int {
	garbage := min(max(live, 3*smallHeap), headroom)
	return int(max(25, 100*garbage/max(live, smallHeap)))
}

// limitHeadroom follows the heap from one collection to the next, unless the user has set GOGC.
func limitHeadroom() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*int), func(struct{}) { limitHeadroom() }, struct{}{})
}
