if(has_arrow)
  set(parquet Parquet::parquet_shared EXCEPT parquet_absent.cpp)
else()
  # As in ingest/sources.
  set_source_files_properties(parquet_absent.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  set(parquet EXCEPT parquet_writer.cpp)
endif()

rankfold_module(output PUBLIC rankfold_platform PRIVATE rankfold_sources ${parquet})
