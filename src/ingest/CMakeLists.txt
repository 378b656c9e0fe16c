add_subdirectory(columns)
add_subdirectory(text)
add_subdirectory(parquet)

rankfold_module(ingest
  PUBLIC rankfold_text rankfold_parquet rankfold_store rankfold_output
  PRIVATE nlohmann_json::nlohmann_json)
