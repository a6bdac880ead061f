package coordinator

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
)

// JoinFile is the name of the file in an output folder that workers need.
const JoinFile = "join.json"

// KeysFile is the name of the file in an output folder with its certificate and key. It is never replaced.
const KeysFile = "identity.pem"

// accessKeys is a folder's certificate and token. It is kept in the folder, so a copy of the
// join file outlives a restart.
type accessKeys struct {
	certificate        tls.Certificate
	token, fingerprint string
	// made is set if the folder had none before.
	made bool
}

func loadKeys(dir string) (accessKeys, error) {
	path := filepath.Join(dir, KeysFile)
	_, err := os.Lstat(path)
	made := errors.Is(err, fs.ErrNotExist)
	if made {
		if err := results.WriteFile(path, 0o600, writeKeys); err != nil {
			return accessKeys{}, err
		}
	}
	certificate, err := tls.LoadX509KeyPair(path, path)
	if err != nil {
		return accessKeys{}, fmt.Errorf("%s: %w; delete it to make a new one, and hand out the new join file",
			path, err)
	}
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	token := sha256.Sum256(append([]byte("sgdsweep token"), key...))
	fingerprint := sha256.Sum256(certificate.Certificate[0])
	return accessKeys{certificate, hex.EncodeToString(token[:]), hex.EncodeToString(fingerprint[:]), made}, err
}

// removeUnsharedKeys removes the credentials of a run with local threads, if it made them and no other process
// has used them. The folder can then be handed to somebody else.
func (c *Coordinator) removeUnsharedKeys() error {
	c.mu.Lock()
	shared := c.severalWorkers
	c.mu.Unlock()
	if shared || !c.madeKeys {
		return nil
	}
	for _, name := range []string{JoinFile, KeysFile} {
		if err := os.Remove(filepath.Join(c.config.Dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func writeKeys(f *os.File) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	// Workers trust the fingerprint alone, so the name and the dates decide nothing.
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "sgdsweep"}, NotBefore: time.Now(), NotAfter: time.Now().AddDate(100, 0, 0),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return errors.Join(err, pem.Encode(f, &pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.Encode(f, &pem.Block{Type: "PRIVATE KEY", Bytes: private}))
}

// listen opens the port asked for. Without one it tries the folder's last, so that workers with a
// copy of the join file find a restarted coordinator.
func listen(dir, address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(cmp.Or(address, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	last := &pb.Join{}
	text, err := os.ReadFile(filepath.Join(dir, JoinFile))
	if err == nil && json.Unmarshal(text, last) == nil && (port == "0" || port == "") {
		_, lastPort, _ := net.SplitHostPort(last.GetAddress())
		if l, err := net.Listen("tcp", net.JoinHostPort(host, lastPort)); err == nil {
			return l, nil
		}
	}
	return net.Listen("tcp", net.JoinHostPort(host, port))
}

// join describes a listener to workers. advertise is a host, or a host and port.
func (keys accessKeys) join(l net.Listener, advertise string) (*pb.Join, error) {
	bound := l.Addr().(*net.TCPAddr)
	local := bound.IP.String()
	port := strconv.Itoa(bound.Port)
	public := local
	if bound.IP.IsUnspecified() {
		var err error
		if public, err = os.Hostname(); err != nil {
			return nil, err
		}
		local = "127.0.0.1"
	}
	if _, _, noPort := net.SplitHostPort(advertise); noPort != nil {
		advertise = net.JoinHostPort(cmp.Or(advertise, public), port)
	}
	return &pb.Join{
		Address: advertise, Local: net.JoinHostPort(local, port), Token: keys.token, Fingerprint: keys.fingerprint,
	}, nil
}

func writeJoin(dir string, join *pb.Join) error {
	text, err := json.MarshalIndent(join, "", "  ")
	if err != nil {
		return err
	}
	return results.WriteInFolder(dir, JoinFile, 0o600, append(text, '\n'))
}
