find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)

# Debian has no Arrow. Without it, the program refuses Parquet and says how to get it.
find_package(Parquet CONFIG QUIET)
if(Parquet_FOUND AND Parquet_VERSION VERSION_GREATER_EQUAL 20)
  message(STATUS "Parquet: Arrow ${Parquet_VERSION}")
  set(parquet Parquet::parquet_shared EXCEPT parquet/absent.cpp)
else()
  message(STATUS "Parquet: left out, because Arrow 20 or later was not found")
  set(parquet EXCEPT parquet/parquet.cpp)
endif()

rankfold_module(sources
  PUBLIC rankfold_platform
  PRIVATE ZLIB::ZLIB ${ZSTD_LIBRARY} nlohmann_json::nlohmann_json absl::strings ${parquet})
target_include_directories(rankfold_sources SYSTEM PRIVATE ${ZSTD_INCLUDE_DIR} ${FAST_FLOAT_INCLUDE_DIR})
