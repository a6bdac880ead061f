// Package memory finds how much memory the process may use.
package memory

import (
	"math"
	"os"
	"strings"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Limit is the bytes that this process may use: the least of the machine's, its control group's, and on Linux
// what RLIMIT_DATA and RLIMIT_AS leave. The tasks that srun starts on one node share the first two equally.
func Limit() uint64 {
	tasks := uint64(1 + strings.Count(os.Getenv("SLURM_GTIDS"), ","))
	return max(min(resourceRoom(), granted()/tasks), 1) // callers read 0 as no limit
}

// granted is the lesser of the machine's memory and the control group's. Finding the group takes a while.
var granted = sync.OnceValue(func() uint64 {
	least := unlimited
	for _, source := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if limit, err := source(); err == nil {
			least = min(least, limit)
		}
	}
	return least
})

const unlimited uint64 = math.MaxInt64
