rankfold_module(store
  PUBLIC rankfold_models rankfold_platform
  PRIVATE HDF5::HDF5 nlohmann_json::nlohmann_json)
target_compile_definitions(rankfold_store PRIVATE RANKFOLD_VERSION="${PROJECT_VERSION}")
