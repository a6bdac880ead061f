package main

import (
	"os"
	"os/signal"
	"syscall"
	"testing"
)

// allowHangUps has the programs that a test starts hear SIGHUP, even if the tests run under nohup.
func allowHangUps(t *testing.T) {
	heard := make(chan os.Signal, 1)
	signal.Notify(heard, syscall.SIGHUP)
	t.Cleanup(func() { signal.Stop(heard) })
}

func TestAHangUpStopsARunUnlessItIsIgnored(t *testing.T) {
	allowHangUps(t)
	l := filesLab(t)
	plain := l.start("run", "s.yaml", "--out", "plain", "--threads", "0")
	detached := l.spawn("nohup", binary, "run", "s.yaml", "--out", "detached", "--threads", "0")
	l.await("the runs", func() bool { return l.credentials("plain")+l.credentials("detached") == 4 })
	plain.signal(syscall.SIGHUP).exit(129, "the same command carries on")
	detached.signal(syscall.SIGHUP)
	l.ok("worker", "detached/join.json")
	detached.exit(0)
}

// credentials counts the private files in a folder.
func (l lab) credentials(dir string) (n int) {
	for _, name := range []string{"join.json", "identity.pem"} {
		if _, err := os.Stat(l.path(dir + "/" + name)); err == nil {
			n++
		}
	}
	return n
}

func TestAFinishedRunRemovesOnlyCredentialsThatNobodyElseNeeds(t *testing.T) {
	l := filesLab(t)
	l.ok("run", "s.yaml", "--out", "alone")
	l.ok("run", "s.yaml", "--out", "alone")
	l.ok("run", "s.yaml", "--out", "listening", "--listen", "127.0.0.1:0")
	l.ok("run", "s.yaml", "--out", "earlier", "--listen", "127.0.0.1:0")
	l.ok("run", "s.yaml", "--out", "earlier")

	remote := l.start("run", "s.yaml", "--out", "remote", "--threads", "0")
	l.ok("worker", "remote/join.json")
	remote.exit(0)

	l.write("long.yaml", "{experiment: risk, repeats: 400, grid: {n: 50, d: 50, eta: 0.001, t: 100000}}")
	helped := l.start("run", "long.yaml", "--out", "helped", "--threads", "1")
	l.await("the run", func() bool { return l.credentials("helped") == 2 })
	l.ok("worker", "helped/join.json", "--threads", "1")
	helped.exit(0)

	for dir, want := range map[string]int{"alone": 0, "listening": 2, "earlier": 2, "remote": 2, "helped": 2} {
		if got := l.credentials(dir); got != want {
			t.Errorf("%s has %d private files, want %d", dir, got, want)
		}
	}
}
