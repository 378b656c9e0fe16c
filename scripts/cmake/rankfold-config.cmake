# Provides rankfold::rankfold to find_package(rankfold).

include(CMakeFindDependencyMacro)
if("@MPI_FOUND@" STREQUAL TRUE)
  find_dependency(MPI COMPONENTS CXX)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/rankfold-targets.cmake)
