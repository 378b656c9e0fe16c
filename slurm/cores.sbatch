#!/usr/bin/env bash
# Trains with one rank on each core, which is the layout to start with. The ranks of a node share
# the exchanged factor. If time runs out, the job leaves a checkpoint and exits 75: submit it again
# to go on.
#
#   sbatch cores.sbatch RATINGS MODEL.h5 [options of rankfold train]
#
# Set RANKFOLD if the program is not on PATH, SLURM_MPI_TYPE if your MPI needs another --mpi type
# than pmix (MPICH often needs pmi2), or LAUNCHER=mpirun to start it with Open MPI's or MPICH's own.

#SBATCH --job-name=rankfold
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=64
#SBATCH --time=01:00:00
set -euo pipefail

ratings=${1:?give RATINGS and MODEL.h5}
model=${2:?give RATINGS and MODEL.h5}
shift 2

export OMP_NUM_THREADS=1
# Two mpiruns on one node can remove each other's session folder, unless each job has its own.
export OMPI_MCA_orte_tmpdir_base=${TMPDIR:-/tmp}/ompi-job-$SLURM_JOB_ID
# Without --kill-on-bad-exit, the other ranks would wait for ever for one that was killed.
case ${LAUNCHER:-srun} in
  srun) launch=(srun --mpi="${SLURM_MPI_TYPE:-pmix}" --kill-on-bad-exit=1) ;;
  mpirun) launch=(mpirun) ;;
  *) echo "LAUNCHER must be srun or mpirun" >&2; exit 2 ;;
esac

"${launch[@]}" "${RANKFOLD:-rankfold}" train "$ratings" -o "$model" "$@"
