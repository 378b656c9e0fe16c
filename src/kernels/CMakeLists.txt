rankfold_module(kernels
  PUBLIC rankfold_core
  PRIVATE hwy::hwy hwy::hwy_contrib)
# Highway compiles a file once for each instruction set, by having it include itself.
set_target_properties(rankfold_kernels PROPERTIES UNITY_BUILD OFF)
# With this pass, g++ keeps each whole-number sum in two registers, and copies it at every step.
set_source_files_properties(sieve.cpp PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-tree-pre>)
if(RANKFOLD_SANITIZE OR RANKFOLD_QUICK)
  target_compile_options(rankfold_kernels PRIVATE -O1)
endif()

rankfold_unit_tests(kernels SOURCES tests/kernels_test.cpp LINK Eigen3::Eigen)
