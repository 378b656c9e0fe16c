# The calls of include/rankfold. Whatever links them sees none of the modules behind them.
if(MPI_FOUND)
  set(mpi MPI::MPI_CXX)
else()
  set(mpi_only mpi_context.cpp)
endif()
rankfold_module(api PUBLIC rankfold_comm ${mpi} PRIVATE rankfold_training EXCEPT ${mpi_only})

# The installed library. It exports only those calls, so that its users need MPI and nothing else.
add_library(rankfold_library SHARED $<TARGET_OBJECTS:rankfold_api>)
target_link_libraries(rankfold_library PUBLIC ${mpi} PRIVATE rankfold_training)
target_include_directories(rankfold_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(rankfold_library PUBLIC cxx_std_20)
target_link_options(rankfold_library PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(rankfold_library PROPERTIES
  OUTPUT_NAME rankfold EXPORT_NAME rankfold
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(NOT MPI_FOUND)
  target_compile_definitions(rankfold_api PUBLIC RANKFOLD_WITHOUT_MPI)
  target_compile_definitions(rankfold_library PUBLIC RANKFOLD_WITHOUT_MPI)
endif()

# The manual's example, so that the compiler's warnings and the linters see it too.
if(RANKFOLD_TESTS AND MPI_FOUND)
  add_library(rankfold_example OBJECT ${PROJECT_SOURCE_DIR}/docs/example/train_from_memory.cpp)
  target_link_libraries(rankfold_example PRIVATE rankfold_library)
endif()
