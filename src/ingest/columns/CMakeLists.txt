rankfold_module(columns
  PUBLIC rankfold_data rankfold_platform absl::flat_hash_map
  PRIVATE absl::strings)
target_include_directories(rankfold_columns SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE_DIR})
