package folder

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"

	"github.com/sgdsweep/sgdsweep/results/phase"
)

// digest is empty unless path is a regular file that can be read before ctx ends. So whoever would act on an
// empty one must look at ctx first.
func digest(ctx context.Context, path string) string {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = f.Close() }()
	progress := phase.From(ctx).Begin("checking " + info.Name())
	defer progress.End()
	const stretch = 1 << 24
	sum := sha256.New()
	for done := 0.0; err == nil && ctx.Err() == nil; done += stretch {
		progress.Reach(done, float64(info.Size()))
		_, err = io.CopyN(sum, f, stretch)
	}
	if !errors.Is(err, io.EOF) {
		return ""
	}
	return hex.EncodeToString(sum.Sum(nil))
}
