# Everything comes from the system: compute nodes are often offline, so the build downloads nothing.

# conda's libraries do not mix with the system's, so its compiler gets only its own. The builder of
# a conda package sees to that by root paths.
if(DEFINED ENV{CONDA_PREFIX} AND NOT CMAKE_FIND_ROOT_PATH)
  set(conda_prefix $ENV{CONDA_PREFIX})
  cmake_path(IS_PREFIX conda_prefix ${CMAKE_CXX_COMPILER} NORMALIZE compiler_is_condas)
  if(compiler_is_condas)
    list(APPEND CMAKE_PREFIX_PATH ${conda_prefix})
    list(APPEND CMAKE_IGNORE_PREFIX_PATH / /usr /usr/local)
  endif()
endif()

set(MPI_CXX_SKIP_MPICXX ON)

find_package(MPI REQUIRED COMPONENTS CXX)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
# Any build of HDF5 does, but the header of a parallel one includes MPI's.
target_link_libraries(HDF5::HDF5 INTERFACE MPI::MPI_CXX)
find_package(Boost CONFIG REQUIRED COMPONENTS serialization)
find_package(Eigen3 CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)

# Debian's modules belong to its own interpreter, which need not be the first on PATH.
if(NOT Python_EXECUTABLE)
  find_program(first_python python3 NO_CACHE)
  foreach(python ${first_python} /usr/bin/python3)
    execute_process(COMMAND ${python} -c "import importlib.util as u; assert u.find_spec('pandas')"
                    RESULT_VARIABLE failed ERROR_QUIET)
    if(NOT failed)
      set(Python_EXECUTABLE ${python} CACHE FILEPATH "The interpreter of the package and the tests")
      break()
    endif()
  endforeach()
endif()
if(RANKFOLD_PYTHON)
  find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
  if(Python_FOUND)
    find_package(pybind11 2.10 CONFIG QUIET)
  endif()
  if(pybind11_FOUND)
    message(STATUS "Python package: for ${Python_EXECUTABLE}")
  elseif(RANKFOLD_PYTHON STREQUAL REQUIRED OR RANKFOLD_TESTS)
    message(FATAL_ERROR "The Python package needs Python 3.11 or later with its headers, and pybind11.")
  else()
    message(STATUS "Python package: left out, for lack of Python 3.11, its headers or pybind11")
  endif()
endif()

if(RANKFOLD_TESTS)
  find_package(GTest CONFIG REQUIRED)
  find_package(rapidcheck CONFIG REQUIRED)
endif()
