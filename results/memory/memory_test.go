package memory

import "testing"

func TestTheTasksOfSrunShareTheLimit(t *testing.T) {
	defer func(original func() uint64) { granted = original }(granted)
	granted = func() uint64 { return 12 << 20 }
	for tasks, want := range map[string]uint64{"": 12 << 20, "5": 12 << 20, "4,5,6": 4 << 20} {
		t.Setenv("SLURM_GTIDS", tasks)
		if got := Limit(); got != want {
			t.Errorf("with the tasks %q on the node, each may use %d bytes, want %d", tasks, got, want)
		}
	}
}
