rankfold_module(platform PUBLIC rankfold_comm PRIVATE rankfold_kernels absl::strings)
