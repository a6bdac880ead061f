package worker

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sgdsweep/sgdsweep/kernel"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results/phase"
)

// maxValues is the most that a data file may have. A task that claims more gets no room in advance.
const maxValues = 1 << 29

// tableCache holds the sweep's real inputs, which arrive over the wire.
type tableCache struct {
	mu     sync.Mutex
	digest []byte
	table  *kernel.Table
}

func (t *tableCache) get(ctx context.Context, l *link, p *pb.Problem) (*kernel.Table, error) {
	ref := p.GetData()
	if ref == nil {
		return nil, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if bytes.Equal(t.digest, ref.GetDigest()) {
		return t.table, nil
	}
	fetching := phase.From(ctx).Begin("fetching the data")
	defer fetching.End()
	size := (int(ref.GetRows()) + int(ref.GetTestRows())) * (int(p.GetD()) + 1)
	data := &pb.Data{Values: make([]float64, 0, min(size, maxValues))}
	err := l.call(ctx, func(ctx context.Context, c *Client) error {
		data.Values = data.Values[:0]
		stream, err := c.FetchData(ctx, &pb.FetchDataRequest{Digest: ref.GetDigest()})
		for err == nil {
			var piece *pb.FetchDataResponse
			if piece, err = stream.Recv(); err == nil {
				data.D = piece.GetRows().GetD()
				data.Values = append(data.Values, piece.GetRows().GetValues()...)
				fetching.Reach(float64(len(data.Values)), float64(size))
			}
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
		data.TestRows = ref.GetTestRows()
		if !bytes.Equal(kernel.DataDigest(data), ref.GetDigest()) {
			return status.Error(codes.DataLoss, "the data does not match its digest")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	fetching.End()
	defer phase.From(ctx).Begin("decomposing the data").Expect(kernel.EstimateTable(ref, p.GetD()).Setup).End()
	t.digest = ref.GetDigest()
	t.table = kernel.NewTable(data)
	return t.table, nil
}
