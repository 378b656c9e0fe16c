rankfold_mpi_tests(text
  SOURCES checks_test.cpp features_test.cpp forms_test.cpp reading.cpp refusals_test.cpp shares_test.cpp writer_test.cpp
  LINK rankfold_ingest ZLIB::ZLIB ${ZSTD_LIBRARY})
target_compile_definitions(text_mpi_tests PRIVATE TEST_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(text_mpi_tests SYSTEM PRIVATE ${ZSTD_INCLUDE_DIR})
