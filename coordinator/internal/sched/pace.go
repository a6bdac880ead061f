package sched

import (
	"time"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

const (
	// A shard takes about shardSeconds. Shorter ones lose less to a crash and balance the end better;
	// longer ones spare the coordinator. Towards the end they shrink, down to leastSeconds.
	shardSeconds, leastSeconds = 1.0, 0.03
	// When the store falls behind, a shard lengthens to storeWaitsPerShard times what a result waits for it, up to
	// mostSeconds. It lengthens no further once fewer than harmlessResultRate results arrive in a second, since
	// their number is then not what slows the store.
	storeWaitsPerShard, mostSeconds, harmlessResultRate = 60, 30.0, 100
	// No machine is taken to beat the cost model by more than maxSpeed. What goes faster has stopped early,
	// as diverging cells do, and says nothing of other cells.
	maxSpeed = 3
	// A shard of such cells has at most maxGrowth times the work of the last one that stopped early.
	maxGrowth = 4
)

// speed is estimated seconds of work for each real one. It starts low, so that a first shard is short.
func (w *worker) speed() float64 { return min(maxSpeed, (w.estimated+0.005)/(w.measured+0.02)) }

// taskCells names the cells of a task on their dataset, whichever repeats it has.
type taskCells struct {
	family      *pb.Family
	first, last *pb.Rule
	rules       int
	dataset     uint32
}

func cellsOf(t *pb.Task) taskCells {
	rules := t.GetRules()
	return taskCells{t.GetFamily(), rules[0], rules[len(rules)-1], len(rules), t.GetDataset()}
}

// measure learns from a shard that a worker has computed in full.
func (s *Scheduler) measure(w *worker, sh *shard, seconds float64) {
	const fade = 0.7
	w.estimated = fade*w.estimated + sh.work + sh.setup
	w.measured = fade*w.measured + seconds
	w.steps = fade*w.steps + sh.steps
	if len(sh.GetTasks()) > 1 {
		return
	}
	cells := cellsOf(sh.GetTasks()[0])
	if sh.work > max(shardSeconds, maxSpeed*seconds) {
		s.earlyStopSpeed[cells] = min(sh.work/seconds, maxGrowth*sh.work/shardSeconds)
	} else {
		delete(s.earlyStopSpeed, cells)
	}
}

// Stored takes note of how long an accepted result took to become durable. Its thread was idle for that long.
func (s *Scheduler) Stored(wait time.Duration) {
	s.storeWait += (wait.Seconds() - s.storeWait) / float64(max(1, s.threads))
}

// budget is the estimated seconds of work to put in a shard that will be computed at some speed.
func (s *Scheduler) budget(speed float64) float64 {
	forStore := min(storeWaitsPerShard*s.storeWait, mostSeconds, float64(s.threads)/harmlessResultRate)
	seconds := max(shardSeconds, forStore)
	if s.threads <= 1 {
		return seconds * speed
	}
	least := leastSeconds + (seconds-shardSeconds)/6
	return min(seconds*speed, max(s.workPerThread()/2, least*speed))
}

// workPerThread is one thread's share of all the work that waits.
func (s *Scheduler) workPerThread() float64 { return s.queued / float64(s.threads) }

// discountPause extends every lease by the time in which the coordinator itself stood still, as on a sleeping
// laptop. It could hear no worker then, and its own threads stood still with it.
func (s *Scheduler) discountPause(now time.Time) {
	last := s.lastTick
	s.lastTick = now
	pause := now.Sub(last) - s.lease/4
	if last.IsZero() || pause <= 0 {
		return
	}
	postpone := func(t *time.Time, latest time.Time) {
		if *t = t.Add(pause); t.After(latest) {
			*t = latest
		}
	}
	for _, w := range s.workers {
		postpone(&w.seen, now)
	}
	for _, sh := range s.shards {
		for i := range sh.holders {
			h := &sh.holders[i]
			postpone(&h.deadline, now.Add(s.lease))
			h.due = h.due.Add(pause)
		}
	}
}
