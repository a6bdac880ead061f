package coordinator

import (
	"bufio"
	"context"
	"crypto/subtle"
	"crypto/tls"
	"net"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"
)

// maxMessage is well above the largest report that the scheduler lets a shard have.
const maxMessage = 256 << 20

// newServer returns a server that admits only holders of the token, over TLS, but for health checks.
func newServer(keys accessKeys) *grpc.Server {
	config := &tls.Config{Certificates: []tls.Certificate{keys.certificate}, MinVersion: tls.VersionTLS13}
	return grpc.NewServer(
		grpc.StaticStreamWindowSize(streamWindow), grpc.StaticConnWindowSize(16*streamWindow),
		grpc.Creds(tlsOrPlain{credentials.NewTLS(config)}),
		// A tap sees streams and unary calls alike, and before any of their messages is read.
		grpc.InTapHandle(keys.admit),
		grpc.MaxRecvMsgSize(maxMessage),
		grpc.WaitForHandlers(true),
		grpc.ConnectionTimeout(3*time.Second), // Stop waits for handshakes
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{
			MinTime: 5 * time.Second, PermitWithoutStream: true,
		}),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 30 * time.Second, Timeout: 20 * time.Second}),
	)
}

func (keys accessKeys) admit(ctx context.Context, call *tap.Info) (context.Context, error) {
	if strings.HasPrefix(call.FullMethodName, "/"+grpc_health_v1.Health_ServiceDesc.ServiceName+"/") {
		return ctx, nil
	}
	if p, ok := peer.FromContext(ctx); !ok || p.AuthInfo.AuthType() != "tls" {
		return nil, status.Error(codes.Unauthenticated, "only health checks may come without TLS")
	}
	given := strings.Join(call.Header.Get("authorization"), ",")
	if subtle.ConstantTimeCompare([]byte(given), []byte("Bearer "+keys.token)) != 1 {
		return nil, status.Error(codes.Unauthenticated, "wrong token; use the join.json of this coordinator's folder")
	}
	return ctx, nil
}

// tlsOrPlain is TLS that lets plain connections in as well, because Kubernetes' gRPC probes speak no TLS.
type tlsOrPlain struct {
	credentials.TransportCredentials
}

func (p tlsOrPlain) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	const tlsHandshake = 0x16
	peeked := peekedConn{conn, bufio.NewReaderSize(conn, 16)}
	if first, err := peeked.reader.Peek(1); err == nil && first[0] != tlsHandshake {
		return insecure.NewCredentials().ServerHandshake(peeked)
	}
	return p.TransportCredentials.ServerHandshake(peeked)
}

type peekedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
