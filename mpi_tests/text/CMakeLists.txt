rankfold_mpi_tests(text
  SOURCES forms_test.cpp reading.cpp refusals_test.cpp shares_test.cpp writer_test.cpp
  LINK rankfold_formats ZLIB::ZLIB)
