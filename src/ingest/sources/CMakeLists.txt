find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)

if(has_arrow)
  set(parquet Parquet::parquet_shared EXCEPT parquet/absent.cpp)
else()
  # In an object of its own, which the linker leaves out where python/binding/pyarrow.cpp stands in.
  set_source_files_properties(parquet/absent.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  set(parquet EXCEPT parquet/parquet.cpp)
endif()

rankfold_module(sources
  PUBLIC rankfold_platform
  PRIVATE ZLIB::ZLIB ${ZSTD_LIBRARY} nlohmann_json::nlohmann_json absl::strings ${parquet})
target_include_directories(rankfold_sources SYSTEM PRIVATE ${ZSTD_INCLUDE_DIR} ${FAST_FLOAT_INCLUDE_DIR})
