rankfold_module(comm PUBLIC rankfold_core PRIVATE MPI::MPI_CXX)
