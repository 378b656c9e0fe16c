rankfold_module(hdf5
  PUBLIC rankfold_models rankfold_platform
  PRIVATE HDF5::HDF5 MPI::MPI_CXX nlohmann_json::nlohmann_json)
target_compile_definitions(rankfold_hdf5 PRIVATE RANKFOLD_VERSION="${PROJECT_VERSION}")
