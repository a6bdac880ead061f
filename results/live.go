package results

import (
	"context"
	"sync"
	"time"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/internal/folder"
	"github.com/sgdsweep/sgdsweep/results/internal/report"
)

// LivePage returns a function that writes report.html with a run's status and its figures so far. One goroutine may
// call it while another commits. [Store.Publish] replaces the page, and the function then writes no more.
func (s *Store) LivePage(version string) func(context.Context, *pb.StatusResponse) error {
	live := &report.Live{Dir: s.records.Dir(), Version: version, Began: time.Now(), Tables: s.tables}
	s.page.Lock()
	defer s.page.Unlock()
	s.page.final = false
	return func(ctx context.Context, status *pb.StatusResponse) error {
		s.page.Lock()
		defer s.page.Unlock()
		if s.page.final {
			return nil
		}
		return live.Write(ctx, status, time.Now())
	}
}

// pageState keeps a live page from replacing the final one.
type pageState struct {
	sync.Mutex
	final bool
}

// commitFinal commits a batch that holds the final page.
func (p *pageState) commitFinal(ctx context.Context, batch *folder.Batch) error {
	p.Lock()
	defer p.Unlock()
	err := batch.Commit(ctx)
	p.final = err == nil
	return err
}
