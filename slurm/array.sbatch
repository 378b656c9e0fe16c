#!/usr/bin/env bash
# Trains one model for each lambda, as FOLDER/lambda-VALUE.h5. Add --holdout or --validation to
# compare them. Submitted again, finished tasks do nothing and the others resume.
#
#   sbatch array.sbatch RATINGS FOLDER [options of rankfold train]
#
# Set RANKFOLD if the program is not on PATH, SLURM_MPI_TYPE if your MPI needs another --mpi type
# than pmix (MPICH often needs pmi2), or LAUNCHER=mpirun to start it with Open MPI's or MPICH's own.

#SBATCH --job-name=rankfold
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=64
#SBATCH --time=01:00:00
# One task for each of the lambdas below, counted from 0.
#SBATCH --array=0-3
set -euo pipefail

ratings=${1:?give RATINGS and FOLDER}
folder=${2:?give RATINGS and FOLDER}
shift 2

lambdas=(0.5 0.8 1.2 2)
lambda=${lambdas[SLURM_ARRAY_TASK_ID]:?there are more tasks than lambdas}

export OMP_NUM_THREADS=1
# Two mpiruns on one node can remove each other's session folder, unless each job has its own.
export OMPI_MCA_orte_tmpdir_base=${TMPDIR:-/tmp}/ompi-job-$SLURM_JOB_ID
# Without --kill-on-bad-exit, the other ranks would wait for ever for one that was killed.
case ${LAUNCHER:-srun} in
  srun) launch=(srun --mpi="${SLURM_MPI_TYPE:-pmix}" --kill-on-bad-exit=1) ;;
  mpirun) launch=(mpirun) ;;
  *) echo "LAUNCHER must be srun or mpirun" >&2; exit 2 ;;
esac

mkdir -p "$folder"
"${launch[@]}" "${RANKFOLD:-rankfold}" train "$ratings" -o "$folder/lambda-$lambda.h5" \
  --lambda "$lambda" "$@"
