package worker

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// maxMessage is well above the largest shard.
const maxMessage = 256 << 20

// errUnfinished marks a join file that may be on its way, as under "ssh HOST cat join.json > join.json".
var errUnfinished = errors.New("is empty or cut short")

// ReadJoin reads a join file.
func ReadJoin(path string) (*pb.Join, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	join := &pb.Join{}
	err = json.NewDecoder(bytes.NewReader(text)).Decode(join)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("%s %w", path, errUnfinished)
	}
	if err != nil || !usable(join) {
		return nil, fmt.Errorf("%s is not a join file with address, token and fingerprint; "+
			"give the join.json of the run's output folder", path)
	}
	return join, nil
}

func usable(join *pb.Join) bool {
	return join.GetAddress() != "" && join.GetToken() != "" && join.GetFingerprint() != ""
}

// Client is a connection to a coordinator, which it knows by the certificate that the join file pins.
type Client struct {
	pb.CoordinatorServiceClient
	snapshots pb.SnapshotStreamServiceClient
	conn      *grpc.ClientConn
	// wrongCertificate is set on meeting another certificate, which gRPC reports as a mere outage.
	wrongCertificate atomic.Bool
}

// Dial prepares a connection to an address. Nothing is sent before the first call.
func Dial(address string, join *pb.Join) (c *Client, err error) {
	c = &Client{}
	pinned := &tls.Config{
		MinVersion:         tls.VersionTLS13,
		InsecureSkipVerify: true, // the pin below takes the place of an authority
		VerifyConnection: func(state tls.ConnectionState) error {
			sum := sha256.Sum256(state.PeerCertificates[0].Raw)
			if !strings.EqualFold(hex.EncodeToString(sum[:]), join.GetFingerprint()) {
				c.wrongCertificate.Store(true)
				return errors.New("wrong certificate")
			}
			return nil
		},
	}
	c.conn, err = grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(credentials.NewTLS(pinned)),
		grpc.WithPerRPCCredentials(bearer(join.GetToken())),
		grpc.WithNoProxy(), // a cluster's HTTPS_PROXY is not meant for its own nodes
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessage)),
		// A fixed window bounds what each download holds in memory.
		grpc.WithStaticStreamWindowSize(1<<20), grpc.WithStaticConnWindowSize(16<<20),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 10 * time.Second}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{
				BaseDelay: 100 * time.Millisecond, Multiplier: 1.5, Jitter: 0.2, MaxDelay: time.Second,
			},
			MinConnectTimeout: 5 * time.Second,
		}),
	)
	if err != nil {
		return nil, err
	}
	c.CoordinatorServiceClient = pb.NewCoordinatorServiceClient(c.conn)
	c.snapshots = pb.NewSnapshotStreamServiceClient(c.conn)
	return c, nil
}

// Close ends the connection.
func (c *Client) Close() error { return c.conn.Close() }

type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

func (bearer) RequireTransportSecurity() bool { return true }
