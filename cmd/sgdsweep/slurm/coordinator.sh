workers() { cat "$record$SLURM_JOB_ID"; }
snapshots() { find "$dir/snapshots" -type f -name '*.snapshot' -printf '%f %s %T@\n' 2>/dev/null | sort; }

# advanced tells whether this allocation stored a result or wrote a snapshot. The program writes one only when it has
# more steps than the one that it replaces. A snapshot that was removed, or left half written, does not count.
advanced() { grep -qs '"progress":' "$posted" || [ -n "$(comm -13 <(echo "$before") <(snapshots))" ]; }

# The workers stop first, and get the 5 s that they may need to hand in their work.
# The subshell keeps scancel out of $!, which supervise may be about to read.
trap '(scancel --batch --signal=USR1 --state=RUNNING "$(workers)" &); sleep 5; stop limit' USR1

rm -f "$posted"
before=$(snapshots)
address=$(scontrol show node "$SLURMD_NODENAME" | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p')
supervise "${command[@]}" --listen :0 --advertise "$address"

if [ "$code" -eq 143 ]; then
  # After SIGTERM the job may be requeued, so the workers stay.
  if [ "$ending" != limit ]; then exit 143; fi
  code=1
  if advanced; then
    requeue "$SLURM_JOB_ID" "the time limit is near"
    say "Slurm would not requeue the job; submit the same command again to carry on"
  else
    say "stopping: a whole allocation of $SECONDS s stored no result and no snapshot;" \
      "submit again with a longer --time"
  fi
fi
scancel "$(workers)"
exit "$code"
