package coordinator

import (
	"fmt"
	"time"

	"github.com/sgdsweep/sgdsweep/proto/parameter"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
)

// inputError is a fault in what the caller gave.
type inputError struct{ error }

func (inputError) Is(target error) bool { return target == results.ErrInput }

func badInput(format string, args ...any) error { return inputError{fmt.Errorf(format, args...)} }

func checkSweep(sweep *pb.Sweep, data *pb.Data) error {
	if err := parameter.Check(sweep, data); err != nil {
		return inputError{err}
	}
	if err := checkSummaries(sweep); err != nil {
		return inputError{err}
	}
	return nil
}

func (c Config) check() error {
	switch {
	case c.Dir == "":
		return badInput("Dir is empty; name the output folder")
	case c.Lease != 0 && c.Lease < time.Millisecond:
		return badInput("Lease is %s; give at least 1ms, or 0 for %s", c.Lease, defaultLease)
	case c.Snapshot != 0 && c.Snapshot < time.Millisecond:
		return badInput("Snapshot is %s; give at least 1ms, or 0 for %s", c.Snapshot, defaultSnapshot)
	case c.Part != nil && (c.Part.GetIndex() < 1 || c.Part.GetIndex() > c.Part.GetCount()):
		return badInput("Part is %d of %d; give an index from 1 to the count", c.Part.GetIndex(), c.Part.GetCount())
	}
	return checkSweep(c.Sweep, c.Data)
}
