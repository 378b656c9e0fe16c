add_subdirectory(sources)
add_subdirectory(plan)
add_subdirectory(decode)

rankfold_module(ingest
  PUBLIC rankfold_decode rankfold_store rankfold_output
  PRIVATE nlohmann_json::nlohmann_json)
