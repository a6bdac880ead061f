package main

import (
	"fmt"
	"os"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// showProgress draws a bar on a terminal, and otherwise writes a line now and then, until hide is called.
func showProgress(status func() *pb.StatusResponse) (hide func()) {
	began, stop, stopped := time.Now(), make(chan struct{}), make(chan struct{})
	line := func(s *pb.StatusResponse) string {
		text := fmt.Sprintf("%3.0f%%, %s of %s", 100*s.GetProgress(), comma(s.GetRepeatsDone()), count(s.GetRepeatsTotal(), "repeat"))
		if n := len(s.GetWorkers()); n != 1 {
			text += ", " + count(uint64(n), "worker")
		}
		if p := s.GetProgress(); p > 0 {
			text += ", " + duration(time.Since(began).Seconds()*(1-p)/p) + " left"
		}
		return text
	}
	// A log gets a line after 10 s, and then ever fewer.
	pause := func() time.Duration { return min(max(10*time.Second, time.Since(began)/4), 10*time.Minute) }
	show, finish := func(s *pb.StatusResponse) { fmt.Fprintln(os.Stderr, line(s)) }, func() {}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		const whole = 1 << 20
		bars := mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(24))
		bar := bars.AddBar(whole+1, mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return line(status()) })))
		pause = func() time.Duration { return 200 * time.Millisecond }
		show = func(s *pb.StatusResponse) { bar.SetCurrent(int64(s.GetProgress() * whole)) }
		finish = func() {
			bar.Abort(true)
			bars.Wait()
		}
	}
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stop:
				finish()
				return
			case <-time.After(pause()):
				show(status())
			}
		}
	}()
	return func() {
		close(stop)
		<-stopped
	}
}
