# The whole toolchain, for people without root:
#   conda env create -f environment.yml && conda activate rankfold
# For MPICH, put "mpich" wherever this file says "openmpi".
name: rankfold
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The build
  - gcc
  - gxx
  - binutils
  - cmake >=3.22
  - make
  - openmpi
  - hdf5 =*=mpi_openmpi* # Any build does; this one keeps the parallel kind tested.
  - libboost-devel
  - eigen
  - libhwy
  - libabseil
  - cli11
  - fmt
  - nlohmann_json
  - xxhash
  - fast_float
  - zlib
  - zstd
  - libparquet
  # The Python package
  - python >=3.11
  - pybind11
  - numpy
  - pandas
  - mpi4py
  - pip
  # The tests, and rankfold-plot
  - gtest
  - gmock
  - rapidcheck
  - pytest
  - h5py
  - matplotlib-base
  - scipy
  - pyarrow-core
