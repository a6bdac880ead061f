//go:build cluster

package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sgdsweep/sgdsweep/worker"
)

// particles is a sweep whose repeats each have a state of 960 bytes or more a particle.
func particles(repeats, count, steps int) string {
	return fmt.Sprintf("{experiment: mixing, repeats: %d, grid: {d: 40, particles: %d, eta: 0.001, beta: 0.5, t: %d}}",
		repeats, count, steps)
}

// peakMB is the most memory that a running process has held.
func (p *process) peakMB() int {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid)))
	return must(strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))) / 1000
}

// savedFiles describes the snapshots in out/s.
func (l lab) savedFiles() map[string]os.FileInfo {
	files := map[string]os.FileInfo{}
	for _, path := range must(filepath.Glob(l.path("out/s/snapshots/*.snapshot"))) {
		if info, err := os.Stat(path); err == nil {
			files[path] = info
		}
	}
	return files
}

// awaitSaved waits until so many snapshots of at least so many MB differ from those before, and returns them all.
func (l lab) awaitSaved(count int, megabytes int64, before map[string]os.FileInfo) map[string]os.FileInfo {
	for end := time.Now().Add(4 * time.Minute); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		now, further := l.savedFiles(), 0
		for path, info := range now {
			if info.Size() >= megabytes*1e6 && (before[path] == nil || info.ModTime().After(before[path].ModTime())) {
				further++
			}
		}
		if further >= count {
			return now
		}
	}
	l.Fatalf("%d snapshots of %d MB were not saved", count, megabytes)
	return nil
}

// slowLink relays to the coordinator of out/s at 100 Mbit/s in each direction, and writes slow.json to join through it.
func (l lab) slowLink() {
	target := must(worker.ReadJoin(l.path("out/s/join.json"))).GetAddress()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	l.Cleanup(func() { must(0, listener.Close()) })
	l.write("slow.json", strings.ReplaceAll(l.read("out/s/join.json"), target, listener.Addr().String()))
	relay := func(to, from net.Conn) {
		const chunk, perChunk = 125_000, 10 * time.Millisecond
		limit := time.NewTicker(perChunk)
		defer limit.Stop()
		for range limit.C {
			if _, err := io.CopyN(to, from, chunk); err != nil {
				_ = to.Close() // the other direction may have closed it
				return
			}
		}
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", target); err == nil {
				go relay(near, far)
				go relay(far, near)
			}
		}
	}()
}

// A snapshot replaces another only with more steps, so the second worker must have gone on from the first one's.
func TestClusterLargeStatesOfFiftyThreadsPassThroughASmallCoordinator(t *testing.T) {
	l := newLab(t)
	l.write("s.yaml", particles(50, 50_000, 100_000))
	var saved map[string]os.FileInfo
	for range 2 {
		head := l.start("run", "s.yaml", "--threads", "0", "--snapshot", "5s", "--lease", "2m")
		w := l.start("worker", "out/s/join.json", "--threads", "50")
		l.awaitSaved(50, 64, saved)
		t.Logf("the coordinator took %d MB and the worker %d", head.peakMB(), w.peakMB())
		if head.peakMB() >= 300 {
			t.Error("the coordinator was to stay under 300 MB")
		}
		w.kill()
		head.kill()
		saved = l.savedFiles()
	}
}

func TestClusterLargeStatesResumeOverASlowLink(t *testing.T) {
	l := newLab(t)
	l.write("s.yaml", particles(8, 50_000, 100_000))
	p := l.start("run", "s.yaml", "--threads", "8", "--snapshot", "2s")
	l.awaitSaved(8, 64, nil)
	p.kill()
	saved := l.savedFiles()
	must(0, os.Remove(l.path("out/s/join.json")))
	l.start("run", "s.yaml", "--threads", "0", "--snapshot", "2s")
	l.await("the join file", func() bool { _, err := worker.ReadJoin(l.path("out/s/join.json")); return err == nil })
	l.slowLink()
	began := time.Now()
	l.start("worker", "slow.json", "--threads", "8", "--wait", "20s")
	l.awaitSaved(8, 64, saved)
	t.Logf("all eight had resumed and saved again after %s", time.Since(began))
}

func TestClusterLargeStateOfAGigabyteSurvivesAKill(t *testing.T) {
	l := newLab(t)
	l.write("s.yaml", particles(1, 1_100_000, 12))
	whole := l.start("run", "s.yaml", "--threads", "1", "--out", "want")
	var saved map[string]os.FileInfo
	for range 2 {
		p := l.start("run", "s.yaml", "--threads", "1", "--snapshot", "300ms")
		saved = l.awaitSaved(1, 1000, saved)
		t.Logf("the run took %d MB", p.peakMB())
		p.kill()
	}
	last := l.start("run", "s.yaml", "--threads", "1")
	<-whole.ended
	<-last.ended
	whole.exit(0)
	last.exit(0)
	l.same("out/s", "want")
}

// The first sweep's state is particles, and the second's is over 192 MB of GD's iterates.
func TestClusterLargeStatesAreSavedWithinTwiceTheMemory(t *testing.T) {
	for megabytes, sweep := range map[int64]string{
		140: particles(1, 150_000, 200),
		193: "{experiment: risk, repeats: 1, grid: {sampling: fresh, d: 1e6, spectrum: 1/i, eta: 0.01, " +
			"schedule: cosine, t: {from: 10, to: 3000, points: 25, scale: log}}}",
	} {
		l := newLab(t)
		l.write("s.yaml", sweep)
		peakKB := func(dir, interval string) int64 {
			head := l.start("run", "s.yaml", "--out", dir, "--threads", "0", "--snapshot", interval)
			w := l.start("worker", dir+"/join.json", "--threads", "1")
			if dir == "out/s" {
				l.awaitSaved(1, megabytes, nil)
			}
			head.exit(0)
			return w.exit(0).ProcessState.SysUsage().(*syscall.Rusage).Maxrss
		}
		without, with := peakKB("want", "1h"), peakKB("out/s", "300ms")
		t.Logf("the worker took %d MB with snapshots and %d MB without", with/1000, without/1000)
		if with >= 2*without {
			t.Error("it was to stay under twice as much")
		}
		l.same("out/s", "want")
	}
}

func TestClusterWhatIsAcceptedRunsUnderTheTightestLimit(t *testing.T) {
	for _, sweep := range []string{
		particles(1, 150_000, 60),
		"{experiment: risk, repeats: 1, measures: {error: (w - wstar)^2}, " +
			"grid: {sampling: fresh, d: 1e5, spectrum: i^-2, eta: 0.01, t: {from: 1, to: 10, step: 1}}}",
		`{experiment: risk, repeats: 1, updates: {adam: "g = grad(w)\nm = 0.9*m + 0.1*g\nv = 0.999*v + 0.001*g^2\n` +
			`w = w - eta*m/(sqrt(v) + eps)"}, grid: {sampling: fresh, d: 4, update: adam, eta: 0.01, t: 10, ` +
			"eps: {from: 1e-9, to: 1, points: 40000, scale: log}}}",
	} {
		l := newLab(t)
		l.write("s.yaml", sweep)
		for kilobytes := 400_000; !l.has("out/s/curves.csv"); kilobytes += 50_000 {
			command := fmt.Sprintf(`ulimit -d %d; exec "$0" run s.yaml --threads 1 --snapshot 300ms`, kilobytes)
			p := l.spawn("sh", "-c", command, binary)
			<-p.ended
			if l.has("out") {
				p.exit(0)
			} else {
				p.exit(2, "of memory")
			}
		}
	}
}
