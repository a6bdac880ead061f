# The user's defaults for these commands would hide our jobs from them, or name another cluster.
unset "${!SQUEUE_@}" "${!SCANCEL_@}" SLURM_CLUSTERS

say() { echo "sgdsweep: $*" >&2; }

# stop ends the program. ending is "limit" near the time limit, and "signal" once Slurm has ended the job.
stop() {
  if [ "$ending" != signal ]; then ending=$1; fi
  if [ -n "$child" ]; then kill -TERM "$child" 2>/dev/null; fi
}
ending= child=
trap 'stop signal' TERM INT
trap 'stop limit' USR1

# supervise runs the program to its end and sets code. It is a child, as the script has work to do after it.
supervise() {
  "$@" &
  child=$!
  if [ -n "$ending" ]; then stop "$ending"; fi
  while kill -0 "$child" 2>/dev/null; do wait "$child"; done
  wait "$child"
  code=$? child=
}

# requeue JOB REASON [DEPENDENCY] returns only if Slurm refuses. Slurm takes a dependency only for a job that is back
# in the queue, so scontrol must outlive the signal that follows the requeueing.
requeue() {
  if [ "$ending" = signal ]; then exit 143; fi
  say "$2, so job $1 goes back into the queue"
  (
    trap '' TERM
    scontrol requeue "$1" || exit 1
    if [ -n "$3" ]; then scontrol update JobId="$1" Dependency="$3"; fi
    exit 0
  )
  if (($? != 1)); then exit 143; fi
}
