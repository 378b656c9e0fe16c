# The command, the C++ library and the Python package as one conda package:
#   rattler-build build --recipe recipe --channel conda-forge --output-dir build-recipe
package:
  name: rankfold
  version: 0.3.0

source:
  path: ..

build:
  script:
    content:
      - cmake -S . -B build-package -G Ninja $CMAKE_ARGS $MORE_CMAKE_ARGS
        -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_PREFIX_PATH="$PREFIX" -DCMAKE_INSTALL_LIBDIR=lib
        -DPython_EXECUTABLE="$PYTHON" -DRANKFOLD_PYTHON=REQUIRED
      - cmake --build build-package --parallel "$CPU_COUNT"
      - cmake --install build-package --strip
    env:
      MORE_CMAKE_ARGS: ${{ env.get("RANKFOLD_CMAKE_ARGS", default="") }}

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - cmake >=3.22
    - ninja
  host:
    - python
    - pandas # So that the Python is one which has it.
    - pybind11
    - openmpi
    - hdf5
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
    - libarrow
    - libparquet
  run:
    - python
    - numpy >=1.23
    - pandas >=1.5

tests:
  - script:
      - rankfold generate --users 100 --items 50 --ratings 1000 -o ratings.parquet
      - rankfold train ratings.parquet -o model.h5
      - python -c "import rankfold; assert len(rankfold.load('model.h5').recommend('1', top=3, include_seen=True)) == 3"

about:
  summary: Distributed factorisation of rating matrices
