coordinator=$1
# One task of an array has the array's own number as its SLURM_JOB_ID.
self=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
# A try ends after so many seconds without contact.
patience=30
tries=2
# Gang scheduling suspends a job for half a minute at a time, which is worth waiting for.
suspended_tries=4
suspended_for=0

# look sets state. A coordinator that is reading its data runs, but does not serve yet.
look() {
  case $(squeue --noheader --all --states=all --jobs="$coordinator" --format=%T 2>&1) in
    *PENDING* | *REQUEUE* | *HOLD* | *SPECIAL_EXIT*) state=pending ;;
    *SUSPENDED* | *STOPPED*) state=suspended ;;
    *RUNNING*) if grep -qs STATE_RUNNING "$posted"; then state=serving; else state=starting; fi ;;
    "" | *"Invalid job id"* | *COMPLETED* | *CANCELLED* | *FAIL* | *TIMEOUT* | *OUT_OF_MEMORY* | *PREEMPTED* | \
      *DEADLINE*) state=ended ;;
    *) state=unknown ;;
  esac
}

# wait_in_queue gives up the node. Slurm starts the job again once the coordinator has started or been cancelled.
wait_in_queue() { requeue "$self" "$1" "after:$coordinator"; }

look
while [ "$state" != ended ]; do
  began=$SECONDS before=$state
  supervise "${command[@]}" --wait "${patience}s"
  took=$((SECONDS - began))
  if [ "$code" -eq 0 ]; then break; fi
  if [ "$ending" = signal ]; then exit 143; fi
  # A worker that fails sooner has been turned away.
  if [ -z "$ending" ] && ((code != 1 || took < patience)); then exit "$code"; fi
  look
  # Slurm has no way to wait in the queue for a job to be resumed.
  if [ "$before $state" != "suspended suspended" ]; then
    suspended_for=0
  elif [ -n "$ending" ] || ((++suspended_for == suspended_tries)); then
    say "giving up: the coordinator, job $coordinator, is suspended; once resumed, it goes on without this worker"
    exit 1
  fi
  if [ -n "$ending" ]; then
    wait_in_queue "its time limit or the coordinator's is near"
    exit 1
  fi
  # Idle workers must not hold the nodes that the coordinator is waiting for.
  if [ "$state" = pending ]; then wait_in_queue "the coordinator is held or waiting for a node"; fi
  if ((took > 2 * patience)); then
    tries=20 # There was contact, so this is an outage and no firewall.
  elif [ "$before $state" = "serving serving" ] && ((--tries == 0)); then
    say "giving up: the coordinator, job $coordinator, is serving, but $SLURMD_NODENAME cannot reach it;" \
      "if a firewall parts the nodes, use \"sgdsweep run --part\", which needs no network"
    exit 1
  fi
done
if [ "$state" = ended ]; then say "the coordinator, job $coordinator, has ended"; fi
scancel --state=PENDING "$SLURM_ARRAY_JOB_ID"
