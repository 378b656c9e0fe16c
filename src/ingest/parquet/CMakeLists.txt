# Debian has no Arrow. Without it, the program refuses Parquet and says how to get it.
find_package(Parquet CONFIG QUIET)
if(Parquet_FOUND AND Parquet_VERSION VERSION_GREATER_EQUAL 20)
  message(STATUS "Parquet: Arrow ${Parquet_VERSION}")
  rankfold_module(parquet PUBLIC rankfold_columns PRIVATE Parquet::parquet_shared EXCEPT absent.cpp)
else()
  message(STATUS "Parquet: left out, because Arrow 20 or later was not found")
  rankfold_module(parquet PUBLIC rankfold_columns EXCEPT arrow_file.cpp features.cpp source.cpp)
endif()
