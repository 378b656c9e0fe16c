rankfold_module(decode PUBLIC rankfold_plan PRIVATE absl::flat_hash_map nlohmann_json::nlohmann_json)

# scripts/fuzz builds this with Clang. It is declared for any compiler so that the linter sees it.
add_executable(text_fuzzer EXCLUDE_FROM_ALL tests/fuzzer.cpp)
target_link_libraries(text_fuzzer PRIVATE rankfold_decode)
target_link_options(text_fuzzer PRIVATE -fsanitize=fuzzer)
