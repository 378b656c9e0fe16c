rankfold_module(core
  PUBLIC fmt::fmt Boost::serialization
  PRIVATE OpenMP::OpenMP_CXX absl::flat_hash_map absl::flat_hash_set absl::strings absl::time)
target_include_directories(rankfold_core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

rankfold_unit_tests(core SOURCES tests/core_test.cpp)
