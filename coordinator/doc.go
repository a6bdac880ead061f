// Package coordinator turns a sweep file into cells, deals them out over gRPC and stores what comes back.
//
// [Load] reads a file. [Start] opens the output folder and serves workers, local threads among them,
// and [Coordinator.Wait] returns when every result is durable. The coordinator does no heavy numerics
// and starts no process: placing and restarting workers is left to Slurm or Kubernetes.
package coordinator
