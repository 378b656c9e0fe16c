find_package(Parquet CONFIG QUIET)
if(Parquet_FOUND AND Parquet_VERSION VERSION_GREATER_EQUAL 20)
  set(parquet Parquet::parquet_shared EXCEPT parquet_absent.cpp)
else()
  set(parquet EXCEPT parquet_writer.cpp)
endif()

rankfold_module(output PUBLIC rankfold_platform PRIVATE rankfold_sources ${parquet})
