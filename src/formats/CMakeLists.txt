add_subdirectory(columns)
add_subdirectory(text)
add_subdirectory(parquet)
add_subdirectory(hdf5)

rankfold_module(formats
  PUBLIC rankfold_text rankfold_parquet rankfold_hdf5
  PRIVATE nlohmann_json::nlohmann_json)
