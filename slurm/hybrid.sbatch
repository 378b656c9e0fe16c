#!/usr/bin/env bash
# Trains with a few ranks on each node and several threads in each. This is the layout for more than
# about 4,000 cores, or little memory per core. Start with one rank for each NUMA domain.
#
#   sbatch hybrid.sbatch RATINGS MODEL.h5 [options of rankfold train]
#
# Set RANKFOLD if the program is not on PATH, SLURM_MPI_TYPE if your MPI needs another --mpi type
# than pmix (MPICH often needs pmi2), or LAUNCHER=mpirun to start it with Open MPI's or MPICH's own.

#SBATCH --job-name=rankfold
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --cpus-per-task=8
#SBATCH --time=01:00:00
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

"${launch[@]}" "${RANKFOLD:-rankfold}" train "$ratings" -o "$model" "$@"
