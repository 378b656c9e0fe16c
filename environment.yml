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
  - hdf5 =*=mpi_openmpi*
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
  # The tests, and rankfold-plot
  - gtest
  - gmock
  - rapidcheck
  - python
  - pytest
  - numpy
  - h5py
  - matplotlib-base
  - pandas
  - pyarrow-core
