find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)

rankfold_module(text
  PUBLIC rankfold_columns
  PRIVATE ZLIB::ZLIB ${ZSTD_LIBRARY} nlohmann_json::nlohmann_json absl::strings)
target_include_directories(rankfold_text SYSTEM PRIVATE ${ZSTD_INCLUDE_DIR})

# scripts/fuzz builds this with Clang. It is declared for any compiler so that the linter sees it.
add_executable(text_fuzzer EXCLUDE_FROM_ALL tests/fuzzer.cpp)
target_link_libraries(text_fuzzer PRIVATE rankfold_text)
target_link_options(text_fuzzer PRIVATE -fsanitize=fuzzer)
