package coordinator

import (
	"os"
	"path/filepath"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
)

// StatusFile is the name of the file in an output folder where the latest run posted its status, as JSON,
// for the hosts that cannot call it. It has a state only while the run serves, and a progress only once
// the run has stored a result. The Slurm scripts look for those two.
const StatusFile = ".sgdsweep-status.json"

const postEvery = 5 * time.Second

// Posted returns the status in a folder's [StatusFile]. Its run may have died since.
func Posted(dir string) (*pb.StatusResponse, error) {
	text, err := os.ReadFile(filepath.Join(dir, StatusFile))
	if err != nil {
		return nil, err
	}
	status := &pb.StatusResponse{}
	return status, protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(text, status)
}

func (c *Coordinator) keepPostingStatus() {
	for {
		c.post(pb.State_STATE_RUNNING)
		select {
		case <-c.serving.Done():
			return
		case <-time.After(postEvery):
		}
	}
}

func (c *Coordinator) post(state pb.State) {
	status := c.Status()
	status.State = state
	// A run does not end for want of this file. A disk that is full fails the next commit.
	_ = results.WriteFile(filepath.Join(c.config.Dir, StatusFile), 0o666, func(f *os.File) error {
		text, err := protojson.Marshal(status)
		if err == nil {
			_, err = f.Write(text)
		}
		return err
	})
}
