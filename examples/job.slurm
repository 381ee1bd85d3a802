#!/bin/bash
# Runs bjd under Slurm, and requeues the job from its checkpoint until the solve has ended.
#
#   sbatch job.slurm MATRIX [bjd's options]
#
# This script has not run under Slurm, only against stand-ins for srun and scontrol.
# CHECKPOINT names the file, which all nodes must see; set it to go on from an earlier job.
#
#SBATCH --job-name=bjd
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=16
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
# The signal goes to the ranks. Leave time for an outer iteration, the checkpoint and the output.
#SBATCH --signal=USR1@600
set -u
checkpoint=${CHECKPOINT:-bjd-$SLURM_JOB_ID.checkpoint}
max_restarts=20
export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}

saved_at() {
  stat --dereference --format=%y -- "$checkpoint" 2>/dev/null
}

before=$(saved_at)
# All ranks end with status 3, and killing the slower ones would hide it. But after an error on one
# rank the others may wait for ever, hence --wait.
srun --cpus-per-task="$OMP_NUM_THREADS" --kill-on-bad-exit=0 --wait=60 \
  bjd "$@" -bjd_checkpoint "$checkpoint"
status=$?

if ((status != 3)); then
  exit $status
elif [[ $(saved_at) == "$before" ]]; then
  echo "Not requeued: this run did not save $checkpoint" >&2
elif ((${SLURM_RESTART_COUNT:-0} >= max_restarts)); then
  echo "Not requeued: $max_restarts restarts are used up; the search is in $checkpoint" >&2
else
  scontrol requeue "$SLURM_JOB_ID"
fi
exit 3
