# The calls of include/rankfold. Whatever links them sees none of the modules behind them.
rankfold_module(api PUBLIC rankfold_comm MPI::MPI_CXX PRIVATE rankfold_training)

# The installed library. It exports only those calls, so that its users need MPI and nothing else.
add_library(rankfold_library SHARED $<TARGET_OBJECTS:rankfold_api>)
target_link_libraries(rankfold_library PUBLIC MPI::MPI_CXX PRIVATE rankfold_training)
target_include_directories(rankfold_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(rankfold_library PUBLIC cxx_std_20)
target_link_options(rankfold_library PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(rankfold_library PROPERTIES
  OUTPUT_NAME rankfold EXPORT_NAME rankfold
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# The manual's example, so that the compiler's warnings and the linters see it too.
if(RANKFOLD_TESTS)
  add_library(rankfold_example OBJECT ${PROJECT_SOURCE_DIR}/docs/example/train_from_memory.cpp)
  target_link_libraries(rankfold_example PRIVATE rankfold_library)
endif()
