#!/usr/bin/env bash
# Trains in as many turns as it takes: near the end of its time, the job writes a checkpoint and
# puts itself back in the queue. A failure or scancel ends it for good.
#
#   sbatch requeue.sbatch RATINGS MODEL.h5 [options of rankfold train]
#
# Set RANKFOLD if the program is not on PATH, SLURM_MPI_TYPE if your MPI needs another --mpi type
# than pmix (MPICH often needs pmi2), or LAUNCHER=mpirun to start it with Open MPI's or MPICH's own.

#SBATCH --job-name=rankfold
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=64
#SBATCH --cpus-per-task=1
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
# Warn this script 300 seconds before the end. That must cover one sweep and one checkpoint.
#SBATCH --signal=B:USR1@300
set -euo pipefail

ratings=${1:?give RATINGS and MODEL.h5}
model=${2:?give RATINGS and MODEL.h5}
shift 2

# srun does not inherit --cpus-per-task in every version of Slurm, and mpirun may bind all of a
# rank's threads to one core unless told otherwise.
export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}
# Two mpiruns on one node can remove each other's session folder, unless each job has its own.
export OMPI_MCA_orte_tmpdir_base=${TMPDIR:-/tmp}/ompi-job-$SLURM_JOB_ID
# Without --kill-on-bad-exit, the other ranks would wait for ever for one that was killed.
case ${LAUNCHER:-srun} in
  srun) launch=(srun --mpi="${SLURM_MPI_TYPE:-pmix}" --kill-on-bad-exit=1
    --cpus-per-task="$OMP_NUM_THREADS") ;;
  mpirun) launch=(mpirun --bind-to none) ;;
  *) echo "LAUNCHER must be srun or mpirun" >&2; exit 2 ;;
esac

# The launcher runs in the background, because bash holds traps back during a foreground command.
"${launch[@]}" "${RANKFOLD:-rankfold}" train "$ratings" -o "$model" "$@" &
launcher=$!
trap 'kill -USR1 "$launcher" 2>/dev/null || true' USR1

# A signal cuts a wait short, so the status counts only once the launcher has gone.
while kill -0 "$launcher" 2>/dev/null; do wait "$launcher" || true; done
status=0
wait "$launcher" || status=$?

# A busy controller drops requests now and then.
patiently() {
  local pause
  for pause in 1 2 4 8 16; do
    "$@" && return
    sleep "$pause"
  done
  "$@"
}

# 75 means that at least one more sweep is safe in a checkpoint, so the turns come to an end.
# scancel can cause a 75 too, and requeueing would bring the cancelled job back.
if ((status == 75)); then
  if ! state=$(patiently squeue -h -j "$SLURM_JOB_ID" -o %T); then
    echo "Slurm does not answer, so job $SLURM_JOB_ID is not requeued; submit it again" >&2
  elif [[ $state == *RUNNING* ]]; then
    echo "Requeueing job $SLURM_JOB_ID after turn $((${SLURM_RESTART_COUNT:-0} + 1))"
    patiently scontrol requeue "$SLURM_JOB_ID" || echo "Requeueing failed; submit the job again" >&2
  fi
fi
exit "$status"
