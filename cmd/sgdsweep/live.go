package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/sgdsweep/sgdsweep/coordinator"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
	"github.com/sgdsweep/sgdsweep/worker"
)

// dialLive returns the coordinator that is running in a folder and its status, or nil if none answers.
func dialLive(ctx context.Context, dir string) (*worker.Client, *pb.StatusResponse) {
	join, err := worker.ReadJoin(filepath.Join(dir, coordinator.JoinFile))
	if err != nil || !results.Owned(dir) {
		return nil, nil
	}
	for _, address := range slices.Compact([]string{join.GetLocal(), join.GetAddress()}) {
		client, err := worker.Dial(address, join)
		if err != nil {
			continue
		}
		brief, cancel := context.WithTimeout(ctx, 2*time.Second)
		status, err := client.Status(brief, &pb.StatusRequest{})
		if cancel(); err == nil {
			return client, status
		}
		_ = client.Close() // it fails only if closed already
	}
	return nil, nil
}

func refuseLive(ctx context.Context, dir string) error {
	client, _ := dialLive(ctx, dir)
	if client == nil {
		return nil
	}
	return errors.Join(fmt.Errorf("%s is locked by another coordinator, which is running now; wait for it to end, "+
		"add workers with \"sgdsweep worker %s\", or use another folder", dir, filepath.Join(dir, coordinator.JoinFile)), client.Close())
}

// readFolder calls live if a run has the folder, and stored if none has. A run that is starting or
// ending holds the store without answering, so that is given a few tries.
func readFolder(ctx context.Context, dir string, live func(*worker.Client, *pb.StatusResponse) error, stored func(*results.Store) error) error {
	return interruptible(ctx, func() error {
		for try := 1; ; try++ {
			if client, status := dialLive(ctx, dir); client != nil {
				return errors.Join(live(client, status), client.Close())
			}
			store, err := results.OpenReadOnly(dir)
			if err == nil {
				return errors.Join(stored(store), store.Close())
			}
			if !errors.Is(err, results.ErrLocked) || try == 4 {
				return err
			}
		}
	})
}

// readStored is readFolder for a command that needs the store itself.
func readStored(ctx context.Context, dir string, stored func(*results.Store) error) error {
	return readFolder(ctx, dir, func(*worker.Client, *pb.StatusResponse) error {
		return fmt.Errorf("%s is locked by a running sweep; wait for it to end, or use status and export, which work meanwhile", dir)
	}, stored)
}
