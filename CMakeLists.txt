cmake_minimum_required(VERSION 3.22)
project(rankfold VERSION 0.3.0 LANGUAGES C CXX
        DESCRIPTION "Distributed factorisation of rating matrices")

option(RANKFOLD_TESTS "Build the tests" OFF)
option(RANKFOLD_BENCHMARKS "Build the kernel benchmarks" OFF)
option(RANKFOLD_WERROR "Treat compiler warnings as errors" OFF)
option(RANKFOLD_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(RANKFOLD_QUICK "Compile quickly: optimise the kernels a little, and nothing else" OFF)
option(RANKFOLD_ASSERTIONS "Check assertions, as RANKFOLD_SANITIZE always does" OFF)

set(RANKFOLD_MPI REQUIRED CACHE STRING "Build with MPI: OFF, ON if it is found, or REQUIRED")
set(RANKFOLD_PYTHON ON CACHE STRING "Build the Python package: OFF, ON if it can be, or REQUIRED")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/scripts/cmake)
include(Dependencies)
include(Modules)

if(RANKFOLD_TESTS)
  enable_testing()
endif()

# In dependency order: a module may use only those before it.
foreach(module core kernels comm platform data solvers exchange models store output ingest
               inference training api cli)
  add_subdirectory(src/${module})
endforeach()

if(pybind11_FOUND)
  add_subdirectory(python)
endif()
if(RANKFOLD_TESTS AND MPI_FOUND)
  add_subdirectory(mpi_tests)
endif()
if(RANKFOLD_BENCHMARKS)
  add_subdirectory(bench)
endif()

include(Install)
