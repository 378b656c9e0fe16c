# shellcheck shell=bash
# Sourced by the scripts that build. The two toolchains do not mix, so each has its own folders.

# Whether the environment of environment.yml is active, and not just any conda environment.
in_conda() {
  [[ -n ${CONDA_PREFIX:-} && -x $CONDA_PREFIX/bin/mpicxx && -d $CONDA_PREFIX/include/hwy ]]
}

# build PRESET [options of cmake --build]: configures and builds, and sets $build to the folder.
build() {
  build=build
  if in_conda; then build+=-conda; fi
  [[ $1 == release || $1 == test ]] || build+=-$1
  cmake --preset "$1" -B "$build" >/dev/null
  cmake --build "$build" --parallel "$(nproc)" "${@:2}"
}
