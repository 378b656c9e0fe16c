# What scripts/wheel builds with. The wheel uses the system's glibc and libstdc++, so the compiler and
# the libraries are old ones that ask little of those.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc 12.*
  - gxx 12.*
  - binutils
  - sysroot_linux-64 2.28.*
  - cmake
  - ninja
  - scikit-build-core
  - auditwheel
  - patchelf >=0.18
  - wheel
  - pybind11
  - hdf5-static =*=nompi* # The shared one would bring curl, OpenSSL and Kerberos along.
  - boost-cpp 1.78.*
  - eigen 3.4.*
  - libhwy 1.1.*
  - libabseil-static
  - cli11
  - fmt 10.*
  - nlohmann_json
  - xxhash
  - fast_float
  - zlib
  - zstd
